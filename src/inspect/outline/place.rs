//! What a row of the outline stands for.

use crate::inspect::structure::{Group, ScopeId, Structure};
use crate::ir::{FunctionId, GraphId, Model, NodeId, Value, ValueId, ValueKind};

/// What can be edited or extracted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Node(NodeId),
    Value(ValueId),
}

impl Subject {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn name(self, model: &Model) -> &str {
        match self {
            Self::Node(id) => model.node(id).label(),
            Self::Value(id) => model.value(id).name(),
        }
    }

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
    Inputs,
    Nodes,
    Outputs,
    Functions,
    Initializers,
    Metadata,
}

impl Section {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Inputs => "inputs",
            Self::Nodes => "nodes",
            Self::Outputs => "outputs",
            Self::Functions => "functions",
            Self::Initializers => "initializers",
            Self::Metadata => "metadata",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Inputs,
    Outputs,
}

impl Side {
    pub fn groups(self, structure: &Structure) -> &[Group] {
        match self {
            Self::Inputs => &structure.input_groups,
            Self::Outputs => &structure.output_groups,
        }
    }

    pub fn place(self, value: ValueId) -> Place {
        match self {
            Self::Inputs => Place::Input(value),
            Self::Outputs => Place::Output(value),
        }
    }
}

/// A run of numbered sibling scopes that have the same structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeats {
    pub first: ScopeId,
    /// The last scope of the run.
    pub end: ScopeId,
    pub count: u32,
    /// The node that gives their result.
    pub last: NodeId,
}

/// Minor nodes in a row, each of which reads an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chain {
    pub first: NodeId,
    pub last: NodeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// With the number of things in it.
    Section(Section, u32),
    /// An entry of the model's metadata. `None` is the imported opsets.
    Metadata(Option<u32>),
    Input(ValueId),
    Output(ValueId),
    /// By its place among the groups of that side.
    Group(Side, u32),
    Initializer(ValueId),
    Node(NodeId),
    /// Where several scopes share the row, the innermost. `last` gives its result.
    Scope {
        id: ScopeId,
        last: NodeId,
    },
    Repeats(Repeats),
    Chain(Chain),
    Graph(GraphId),
    Function(FunctionId),
}

impl Place {
    /// Where a value comes into being.
    pub fn definition(value: Value<'_>) -> Option<Self> {
        match value.kind() {
            ValueKind::Input => Some(Self::Input(value.id())),
            ValueKind::Initializer => Some(Self::Initializer(value.id())),
            _ => value.producer().map(|(node, _)| Self::Node(node.id())),
        }
    }

    /// A value that nothing defines is shown where it is first used.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn of_value(value: Value<'_>) -> Self {
        let first_reader = || Some(Self::Node(value.consumers().next()?.0.id()));
        Self::definition(value)
            .or_else(first_reader)
            .unwrap_or(Self::Output(value.id()))
    }

    pub fn subject(self) -> Option<Subject> {
        match self {
            Self::Node(id) => Some(Subject::Node(id)),
            Self::Input(id) | Self::Output(id) | Self::Initializer(id) => Some(Subject::Value(id)),
            _ => None,
        }
    }

    /// Whether the place is several nodes of one graph.
    pub fn is_block(self) -> bool {
        matches!(self, Self::Scope { .. }) || self.is_synthetic()
    }

    /// Whether the place only gathers rows of one scope, and is no level of the model itself.
    pub fn is_synthetic(self) -> bool {
        matches!(self, Self::Repeats(_) | Self::Chain(_))
    }

    /// The place's node, or the last of its nodes.
    pub fn last_node(self) -> Option<NodeId> {
        match self {
            Self::Node(last)
            | Self::Scope { last, .. }
            | Self::Repeats(Repeats { last, .. })
            | Self::Chain(Chain { last, .. }) => Some(last),
            _ => None,
        }
    }

    /// The place's value or results. A scope has the results of its last node.
    pub fn values(self, model: &Model) -> impl Iterator<Item = Value<'_>> {
        let subject = self.last_node().map(Subject::Node).or(self.subject());
        subject
            .into_iter()
            .flat_map(|subject| subject.values(model))
    }
}
