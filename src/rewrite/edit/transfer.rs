//! Takes edits elsewhere: to another version of the model, or to a command line.

use super::{Edit, Editor, Kind, Structural};
use crate::base::error::{Error, Result};
use crate::ir::{Graph, GraphId, Model, Node, NodeId, Value};
use crate::loader::LoadedModel;

/// What is kept of an edit, so that it can be made elsewhere without the model's file.
#[derive(Clone, Debug)]
pub struct Record {
    /// The options of `onnxtui save` that make it.
    words: Vec<String>,
    /// The path of the graph that it is made in, if it names one or a node.
    graph: String,
    node: Option<NodeMark>,
    /// Tells the models apart whose ids the edits have.
    pub stage: usize,
}

/// What a node is known by in another version of the model.
#[derive(Clone, Debug)]
struct NodeMark {
    label: String,
    op: String,
    /// A node with no name is labelled by its position, so its results must be the same too.
    results: Option<Vec<String>>,
}

impl NodeMark {
    fn of(node: Node<'_>) -> Self {
        let results = || node.writes().map(|value| value.name().into()).collect();
        Self {
            label: node.label().into(),
            op: node.qualified_op().into(),
            results: node.name().is_empty().then(results),
        }
    }

    fn fits(&self, node: Node<'_>) -> bool {
        let has = |results: &Vec<String>| node.writes().map(Value::name).eq(results);
        node.qualified_op() == self.op && self.results.as_ref().is_none_or(has)
    }
}

impl Record {
    fn graph_in(&self, model: &Model) -> Result<GraphId> {
        let found = model.graphs().find(|graph| graph.path() == self.graph);
        let gone = || Error::input(format!("the graph {} is gone", self.graph));
        found.map(|graph| graph.id()).ok_or_else(gone)
    }

    fn node_in(&self, model: &Model, mark: &NodeMark) -> Result<NodeId> {
        let graph = self.graph_in(model)?;
        let mut labelled = model.nodes_labelled(&mark.label).into_iter();
        let found = labelled.find(|&node| node.graph().id() == graph && mark.fits(node));
        let gone = || Error::input(format!("the node {} is gone", mark.label));
        found.map(|node| node.id()).ok_or_else(gone)
    }
}

impl Kind {
    fn node_mut(&mut self) -> Option<&mut NodeId> {
        match self {
            Self::OpType(node, _)
            | Self::Input(node, ..)
            | Self::Attribute(node, ..)
            | Self::Structural(Structural::Remove(node)) => Some(node),
            _ => None,
        }
    }

    fn graph_mut(&mut self) -> Option<&mut GraphId> {
        match self {
            Self::Rename(graph, ..) | Self::Constant(graph, ..) => Some(graph),
            _ => None,
        }
    }
}

impl Editor {
    /// The same edits, made on another version of the model. The old file may be gone by now.
    pub(crate) fn replay_on(&self, new: &LoadedModel) -> Result<Self> {
        let mut editor = new.edit()?;
        for (edit, record) in self.edits().iter().zip(&self.records) {
            let mut kind = edit.0.clone();
            if let Some((node, mark)) = kind.node_mut().zip(record.node.as_ref()) {
                *node = record.node_in(editor.subject(), mark)?;
            }
            if let Some(graph) = kind.graph_mut() {
                *graph = record.graph_in(editor.subject())?;
            }
            editor.apply(Edit(kind))?;
        }
        Ok(editor)
    }

    pub(super) fn record(&self, edit: &Edit) -> Record {
        let subject = self.subject();
        let mut kind = edit.0.clone();
        let node = kind.node_mut().map(|id| subject.node(*id));
        let graph = kind.graph_mut().map(|id| subject.graph(*id));
        let graph = graph.or(node.map(Node::graph));
        Record {
            words: self.words_for(edit),
            graph: graph.map(Graph::path).unwrap_or_default(),
            node: node.map(NodeMark::of),
            stage: self.stage_number(),
        }
    }

    /// The options of `onnxtui save` that make the edits, with their values.
    pub(crate) fn words(&self) -> impl Iterator<Item = &String> {
        self.records.iter().flat_map(|record| &record.words)
    }

    /// A node goes by its label in the file, if it is there.
    fn label(&self, id: NodeId) -> String {
        let node = self.original(id).unwrap_or(self.subject().node(id));
        node.graph().qualify(node.label())
    }

    fn words_for(&self, edit: &Edit) -> Vec<String> {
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
