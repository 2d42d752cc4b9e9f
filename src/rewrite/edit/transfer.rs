//! Takes edits elsewhere: to another version of the model, or to a command line.

use hashbrown::HashMap;

use super::{Edit, Editor, Kind};
use crate::base::error::{Error, Result};
use crate::ir::{GraphId, Model, NodeId, Value};
use crate::loader::LoadedModel;

/// Finds in a new version of a model what an id meant in the old one.
struct Counterparts<'m> {
    old: &'m Model,
    new: &'m Model,
    graphs: HashMap<String, GraphId>,
}

impl Counterparts<'_> {
    fn graph(&self, id: GraphId) -> Result<GraphId> {
        let path = self.old.graph(id).path();
        let found = self.graphs.get(&path).copied();
        found.ok_or_else(|| Error::input(format!("the graph {path} is gone")))
    }

    /// A node with no name is labelled by its position, so its results must be the same too.
    fn node(&self, id: NodeId) -> Result<NodeId> {
        let old = self.old.node(id);
        let graph = self.graph(old.graph().id())?;
        let found = self
            .new
            .nodes_labelled(old.label())
            .into_iter()
            .find(|new| {
                let has_same_results = || {
                    new.writes()
                        .map(Value::name)
                        .eq(old.writes().map(Value::name))
                };
                new.graph().id() == graph
                    && new.qualified_op() == old.qualified_op()
                    && (!old.name().is_empty() || has_same_results())
            });
        let gone = || Error::input(format!("the node {} is gone", old.label()));
        found.map(|node| node.id()).ok_or_else(gone)
    }
}

impl Editor {
    /// The same edits, made on another version of the model.
    pub(crate) fn replay_on(&self, new: &LoadedModel) -> Result<Self> {
        let counterparts = Counterparts {
            old: &self.base,
            new,
            graphs: new
                .graphs()
                .map(|graph| (graph.path(), graph.id()))
                .collect(),
        };
        let mut editor = new.edit()?;
        for Edit(kind) in &self.edits {
            let mut kind = kind.clone();
            match &mut kind {
                Kind::OpType(node, _) | Kind::Input(node, ..) | Kind::Attribute(node, ..) => {
                    *node = counterparts.node(*node)?;
                }
                Kind::Rename(graph, ..) | Kind::Constant(graph, ..) => {
                    *graph = counterparts.graph(*graph)?
                }
            }
            editor.apply(Edit(kind))?;
        }
        Ok(editor)
    }
}

impl Edit {
    /// The option of `onnxtui save` that makes it, and the option's values.
    pub(crate) fn words(&self, model: &Model) -> Vec<String> {
        let node = |&id: &NodeId| model.node(id).graph().qualify(model.node(id).label());
        let value = |&graph: &GraphId, name: &str| model.graph(graph).qualify(name);
        let (option, subject, rest) = match &self.0 {
            Kind::OpType(id, op_type) => ("--set-op", node(id), vec![op_type]),
            Kind::Input(id, port, value) => ("--set-input", node(id), vec![port, value]),
            Kind::Attribute(id, name, Some(text)) => ("--set-attr", node(id), vec![name, text]),
            Kind::Attribute(id, name, None) => ("--remove-attr", node(id), vec![name]),
            Kind::Rename(graph, old, new) => ("--rename", value(graph, old), vec![new]),
            Kind::Constant(graph, name, text) => ("--set-const", value(graph, name), vec![text]),
        };
        [option.into(), subject]
            .into_iter()
            .chain(rest.into_iter().cloned())
            .collect()
    }
}
