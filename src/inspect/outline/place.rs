//! What a row of the outline stands for.

use crate::ir::{FunctionId, GraphId, Model, NodeId, Value, ValueId, ValueKind};

/// What can be edited or extracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Node(NodeId),
    Value(ValueId),
}

impl Subject {
    /// The value itself, or the node's results.
    pub fn values(self, model: &Model) -> impl Iterator<Item = Value<'_>> {
        let (node, value) = match self {
            Self::Node(id) => (Some(model.node(id)), None),
            Self::Value(id) => (None, Some(model.value(id))),
        };
        node.into_iter().flat_map(|node| node.writes()).chain(value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Metadata,
    Inputs,
    Nodes,
    Outputs,
    Functions,
    Initializers,
}

impl Section {
    fn name(self) -> &'static str {
        match self {
            Self::Metadata => "metadata",
            Self::Inputs => "inputs",
            Self::Nodes => "nodes",
            Self::Outputs => "outputs",
            Self::Functions => "functions",
            Self::Initializers => "initializers",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// With the number of its rows.
    Section(Section, u32),
    /// An entry of the model's metadata. `None` is the imported opsets.
    Metadata(Option<u32>),
    Input(ValueId),
    Output(ValueId),
    Initializer(ValueId),
    /// The label is shown from byte `from` on.
    Node {
        id: NodeId,
        from: u32,
    },
    /// Its name is `from..to` of the label of `last`, the last of its nodes.
    Scope {
        last: NodeId,
        from: u32,
        to: u32,
        nodes: u32,
    },
    Graph(GraphId),
    Function(FunctionId),
}

impl Place {
    pub fn of_node(id: NodeId) -> Self {
        Self::Node { id, from: 0 }
    }

    /// Where a value comes into being.
    pub fn definition(value: Value<'_>) -> Option<Self> {
        match value.kind() {
            ValueKind::Input => Some(Self::Input(value.id())),
            ValueKind::Initializer => Some(Self::Initializer(value.id())),
            _ => value.producer().map(|(node, _)| Self::of_node(node.id())),
        }
    }

    /// A value that nothing defines is shown where it is first used.
    pub fn of_value(value: Value<'_>) -> Self {
        let first_reader = || {
            value
                .consumers()
                .next()
                .map(|(node, _)| Self::of_node(node.id()))
        };
        Self::definition(value)
            .or_else(first_reader)
            .unwrap_or(Self::Output(value.id()))
    }

    /// Its name within its parent.
    pub fn short_name(self, model: &Model) -> &str {
        match self {
            Self::Section(section, _) => section.name(),
            Self::Metadata(None) => "opsets",
            Self::Metadata(Some(index)) => &model.metadata[index as usize].0,
            Self::Input(value) | Self::Output(value) | Self::Initializer(value) => {
                model.value(value).name()
            }
            Self::Node { id, from } => &model.node(id).label()[from as usize..],
            Self::Scope { last, from, to, .. } => {
                model.node(last).label()[from as usize..to as usize].trim_matches('/')
            }
            Self::Graph(graph) => model.graph(graph).role(),
            Self::Function(function) => model.function(function).label(),
        }
    }

    pub fn full_name(self, model: &Model) -> String {
        match self {
            Self::Node { id, .. } => model.node(id).label().into(),
            Self::Scope { last, to, .. } => model.node(last).label()[..to as usize].into(),
            Self::Graph(graph) => model.graph(graph).path(),
            _ => self.short_name(model).into(),
        }
    }

    pub fn subject(self) -> Option<Subject> {
        match self {
            Self::Node { id, .. } => Some(Subject::Node(id)),
            Self::Input(id) | Self::Output(id) | Self::Initializer(id) => Some(Subject::Value(id)),
            _ => None,
        }
    }

    /// What it holds or gives. A scope gives the results of its last node.
    pub fn values(self, model: &Model) -> impl Iterator<Item = Value<'_>> {
        let subject = match self {
            Self::Scope { last, .. } => Some(Subject::Node(last)),
            _ => self.subject(),
        };
        subject
            .into_iter()
            .flat_map(|subject| subject.values(model))
    }
}
