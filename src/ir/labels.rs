//! Unique labels for nodes and functions, made on first use.

use hashbrown::{HashMap, HashSet};

use super::names::Names;
use super::{FunctionId, Model, Name, NodeId};

pub struct Labels {
    made: Names,
    /// Empty where the node's own name serves.
    nodes: Vec<Name>,
    functions: Vec<Name>,
}

/// Hands out `base`, `base_1`, `base_2` and so on, avoiding the reserved names.
#[derive(Default)]
pub struct UniqueNames<'a> {
    reserved: HashSet<&'a str>,
    given: HashSet<String>,
    next: HashMap<String, u32>,
}

impl UniqueNames<'_> {
    pub fn unique(&mut self, base: &str) -> String {
        let next = self.next.entry_ref(base).or_insert(0);
        loop {
            let label = if *next == 0 {
                base.to_owned()
            } else {
                format!("{base}_{next}")
            };
            *next += 1;
            if !label.is_empty()
                && !self.reserved.contains(label.as_str())
                && self.given.insert(label.clone())
            {
                return label;
            }
        }
    }
}

impl Labels {
    fn of(model: &Model) -> Self {
        let mut labels = Self {
            made: Names::default(),
            nodes: vec![Name::EMPTY; model.nodes.len()],
            functions: Vec::new(),
        };
        for graph in model.graphs() {
            let mut counter = UniqueNames {
                reserved: HashSet::with_capacity(graph.nodes().len()),
                ..UniqueNames::default()
            };
            let lacking: Vec<_> = graph
                .nodes()
                .filter(|node| node.name().is_empty() || !counter.reserved.insert(node.name()))
                .collect();
            for node in lacking {
                let base = if node.name().is_empty() {
                    node.qualified_op()
                } else {
                    node.name().into()
                };
                labels.nodes[node.id.index()] = labels.made.push(&counter.unique(&base));
            }
        }
        let mut counter = UniqueNames::default();
        for function in model.functions() {
            let mut base = function.name().to_owned();
            if !function.domain().is_empty() {
                base = format!("{}.{base}", function.domain());
            }
            if !function.overload().is_empty() {
                base = format!("{base}:{}", function.overload());
            }
            let label = labels.made.push(&counter.unique(&base));
            labels.functions.push(label);
        }
        labels
    }

    pub fn node(&self, id: NodeId) -> Option<&str> {
        Some(self.made.get(self.nodes[id.index()])).filter(|label| !label.is_empty())
    }

    pub fn function(&self, id: FunctionId) -> &str {
        self.made.get(self.functions[id.index()])
    }
}

impl Model {
    /// Finds the nodes' labels now, so that the first to ask for one need not wait.
    #[cfg(feature = "cli")]
    pub(crate) fn prepare_labels(&self) {
        self.labels();
    }

    pub(super) fn labels(&self) -> &Labels {
        self.labels.get_or_init(|| Labels::of(self))
    }
}
