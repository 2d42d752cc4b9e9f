//! Takes edits elsewhere: to another version of the model, or to a command line.

use super::{Edit, Editor, Kind, Structural};
use crate::base::error::{Error, Result};
use crate::ir::{GraphId, Model, NodeId, Value};
use crate::loader::LoadedModel;

/// Finds in a new version of a model what an id meant in the old one.
struct Counterparts<'m> {
    old: &'m Model,
    new: &'m Model,
}

impl Counterparts<'_> {
    fn graph(&self, id: GraphId) -> Result<GraphId> {
        let path = self.old.graph(id).path();
        let found = self
            .new
            .graphs()
            .find(|graph| graph.path() == path)
            .map(|graph| graph.id());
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
        let mut old = self.restarted();
        let mut editor = new.edit()?;
        for edit in self.edits() {
            let counterparts = Counterparts {
                old: old.subject(),
                new: editor.subject(),
            };
            let mut kind = edit.0.clone();
            match &mut kind {
                Kind::OpType(node, _)
                | Kind::Input(node, ..)
                | Kind::Attribute(node, ..)
                | Kind::Structural(Structural::Remove(node)) => {
                    *node = counterparts.node(*node)?;
                }
                Kind::Rename(graph, ..) | Kind::Constant(graph, ..) => {
                    *graph = counterparts.graph(*graph)?
                }
                Kind::Structural(_) => {}
            }
            editor.apply(Edit(kind))?;
            old.apply(edit.clone())?;
        }
        Ok(editor)
    }

    /// The options of `onnxtui save` that make the edits, with their values.
    pub(crate) fn words(&self) -> impl Iterator<Item = &String> {
        self.words.iter().flatten()
    }

    /// A node goes by its label in the file, if it is there.
    fn label(&self, id: NodeId) -> String {
        let (origin, ids) = self.origin();
        let before = ids
            .and_then(|ids| ids.node_before(id))
            .map(|id| origin.node(id));
        let node = before.unwrap_or(self.subject().node(id));
        node.graph().qualify(node.label())
    }

    pub(super) fn words_for(&self, edit: &Edit) -> Vec<String> {
        let value = |&graph: &GraphId, name: &str| self.subject().graph(graph).qualify(name);
        let (option, subject, rest) = match &edit.0 {
            Kind::OpType(id, op_type) => ("--set-op", self.label(*id), vec![op_type]),
            Kind::Input(id, port, value) => ("--set-input", self.label(*id), vec![port, value]),
            Kind::Attribute(id, name, Some(text)) => {
                ("--set-attr", self.label(*id), vec![name, text])
            }
            Kind::Attribute(id, name, None) => ("--remove-attr", self.label(*id), vec![name]),
            Kind::Rename(graph, old, new) => ("--rename", value(graph, old), vec![new]),
            Kind::Constant(graph, name, text) => ("--set-const", value(graph, name), vec![text]),
            Kind::Structural(change) => return self.structural_words(change),
        };
        [option.into(), subject]
            .into_iter()
            .chain(rest.into_iter().cloned())
            .collect()
    }

    fn structural_words(&self, change: &Structural) -> Vec<String> {
        let (option, value) = match change {
            &Structural::Remove(id) => ("--remove", self.label(id)),
            Structural::AddOutput(name) => ("--add-output", name.clone()),
            Structural::RemoveOutput(name) => ("--remove-output", name.clone()),
            Structural::InputType(name, dtype) => ("--input-type", format!("{name}={dtype}")),
            Structural::OutputType(name, dtype) => ("--output-type", format!("{name}={dtype}")),
            Structural::Bind(name, text) => ("--bind", format!("{name}={text}")),
            Structural::Prune => return vec!["--prune".into()],
            Structural::Simplify(overrides) => {
                return [overrides.words(), vec!["--simplify".into()]].concat();
            }
        };
        vec![option.into(), value]
    }
}

impl Edit {
    /// The input that it turns into a constant, and the constant's text.
    pub(crate) fn binding(&self) -> Option<(&str, &str)> {
        match &self.0 {
            Kind::Structural(Structural::Bind(name, text)) => Some((name, text)),
            _ => None,
        }
    }

    /// The old name and the new, if it renames a value of `graph`.
    pub(crate) fn renaming(&self, graph: GraphId) -> Option<[&str; 2]> {
        match &self.0 {
            Kind::Rename(own, old, new) if *own == graph => Some([old, new]),
            _ => None,
        }
    }

    pub(crate) fn is_simplify(&self) -> bool {
        matches!(self.0, Kind::Structural(Structural::Simplify(_)))
    }
}
