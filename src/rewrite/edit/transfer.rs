//! Takes edits elsewhere: to another version of the model, or to a command line.

use super::{Edit, Editor, Kind, ModelEdit, PortEdit, ValueEdit};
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

impl Editor {
    /// Makes the same edits on another version of the model, whose nodes are found by their labels.
    /// The old file may be gone by now.
    pub fn replay_on(&self, new: &LoadedModel) -> Result<Self> {
        let mut editor = new.edit()?;
        for (edit, record) in self.edits().iter().zip(&self.records) {
            let mut kind = edit.0.clone();
            match (&mut kind, &record.node) {
                (Kind::Node(node, _), Some(mark)) => {
                    *node = record.node_in(editor.subject(), mark)?
                }
                (Kind::Value(graph, ..), _) => *graph = record.graph_in(editor.subject())?,
                _ => {}
            }
            editor.apply(Edit(kind))?;
        }
        Ok(editor)
    }

    pub(super) fn record(&self, edit: &Edit) -> Record {
        let subject = self.subject();
        let (node, graph, name) = match &edit.0 {
            &Kind::Node(id, _) => {
                let node = subject.node(id);
                (Some(node), Some(node.graph()), self.label(id))
            }
            Kind::Value(id, name, _) => {
                let graph = subject.graph(*id);
                (None, Some(graph), graph.qualify(name))
            }
            Kind::Port(name, _) => (None, None, name.clone()),
            Kind::Model(_) => (None, None, String::new()),
        };
        Record {
            words: edit.words(&name),
            graph: graph.map(Graph::path).unwrap_or_default(),
            node: node.map(NodeMark::of),
            stage: self.stage_number(),
        }
    }

    /// The options of `onnxtui save` that make the edits, with their values.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn words(&self) -> impl Iterator<Item = &String> {
        self.records.iter().flat_map(|record| &record.words)
    }

    /// A node goes by its label in the file, if it is there.
    fn label(&self, id: NodeId) -> String {
        let node = self.original(id).unwrap_or(self.subject().node(id));
        node.graph().qualify(node.label())
    }
}

impl Edit {
    /// The input that it turns into a constant, and the constant's text.
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub(crate) fn binding(&self) -> Option<(&str, &str)> {
        match &self.0 {
            Kind::Port(name, PortEdit::Bind(text)) => Some((name, text)),
            _ => None,
        }
    }

    /// The old name and the new, if it renames a value of `graph`.
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub(crate) fn renaming(&self, graph: GraphId) -> Option<[&str; 2]> {
        match &self.0 {
            Kind::Value(own, old, ValueEdit::Rename(new)) if *own == graph => Some([old, new]),
            _ => None,
        }
    }

    /// The name of the batch that it frees.
    pub(crate) fn freed_batch(&self) -> Option<&str> {
        match &self.0 {
            Kind::Model(ModelEdit::FreeBatch(name, _)) => Some(name),
            _ => None,
        }
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn is_simplify(&self) -> bool {
        matches!(self.0, Kind::Model(ModelEdit::Simplify(_)))
    }
}
