//! What a node can be found by besides its names: its scope, the classes around it, and its line of
//! source. Many nodes share one such text.

use hashbrown::HashMap;

use crate::base::text::join;
use crate::inspect::structure::{Structure, source_line};
use crate::ir::{Graph, Model, NodeId};

pub struct Origins {
    /// In lowercase.
    texts: Vec<String>,
    of_nodes: HashMap<NodeId, usize>,
}

impl Origins {
    pub fn of(model: &Model, structure: &Structure) -> Self {
        let scopes = &structure.scopes;
        let mut origins = Self {
            texts: Vec::new(),
            of_nodes: HashMap::new(),
        };
        let mut known = HashMap::new();
        for node in model.graphs().flat_map(Graph::nodes) {
            let home = scopes.home(node.id());
            let source = source_line(node);
            let is_told_by_name =
                scopes[home].depth == 0 || structure.own_name(node).len() < node.label().len();
            if source.is_none() && is_told_by_name && scopes[home].class.is_none() {
                continue;
            }
            let index = *known.entry((home, source)).or_insert_with(|| {
                let path = scopes.path(home);
                let mut words = vec![join(&path, "/"), join(&path, ".")];
                words.extend(
                    scopes
                        .ancestry(home)
                        .filter_map(|scope| scopes[scope].class.as_deref())
                        .map(String::from),
                );
                words
                    .extend(source.map(|source| {
                        format!("{}:{} {}", source.file, source.number, source.code)
                    }));
                origins.texts.push(join(words, " ").to_ascii_lowercase());
                origins.texts.len() - 1
            });
            origins.of_nodes.insert(node.id(), index);
        }
        origins
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(String::as_str)
    }

    /// The index of the node's text among [`Self::texts`].
    pub fn of_node(&self, node: NodeId) -> Option<usize> {
        self.of_nodes.get(&node).copied()
    }
}
