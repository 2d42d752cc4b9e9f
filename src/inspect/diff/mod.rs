//! What differs between two models.

mod compare;
mod interface;
mod matching;
mod nodes;
mod of_checkpoint;
mod quantisation;
pub mod tolerance;
mod weights;
pub mod wording;

use crate::inspect::Progress;
use crate::ir::{Graph, Node, NodeId, Value, ValueId};
use crate::loader::LoadedModel;
use crate::shape::Shapes;
#[cfg(feature = "run")]
pub use matching::Matching;
pub use of_checkpoint::RelationGroup;
pub use weights::ElementChanges;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ChangeKind {
    Changed,
    Removed,
    Added,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    Op,
    Attribute,
    Wiring,
    Values,
    Type,
    Position,
    Name,
    OutputName,
    /// An attribute that one side leaves out and the other sets to its default.
    Default,
    Notes,
    /// An input that reads another constant with the same elements, as when an optimiser merges
    /// them.
    EqualConstant,
}

impl Aspect {
    pub fn name(self) -> &'static str {
        [
            "op",
            "attribute",
            "wiring",
            "values",
            "type",
            "position",
            "name",
            "output-name",
            "default",
            "notes",
            "equal-constant",
        ][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub aspect: Aspect,
    /// The attribute or the port.
    pub at: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    /// A side is `None` if it lacks the thing, or if there is no short text for it.
    fn between(aspect: Aspect, [before, after]: [Option<String>; 2]) -> Self {
        Self {
            aspect,
            at: None,
            before,
            after,
        }
    }

    fn new(aspect: Aspect, before: impl ToString, after: impl ToString) -> Self {
        Self::between(aspect, [Some(before.to_string()), Some(after.to_string())])
    }

    fn of(aspect: Aspect, before: &str, after: &str) -> Option<Self> {
        (before != after).then(|| Self::new(aspect, before, after))
    }

    fn at(self, place: impl ToString) -> Self {
        Self {
            at: Some(place.to_string()),
            ..self
        }
    }
}

/// Something that only one model has, or that differs. It is described as the first model has it,
/// if that does.
#[derive(Clone, Debug)]
pub struct Entry {
    pub change_kind: ChangeKind,
    /// `node`, `weight`, `input`, `output`, `function`, `opset` or `metadata`.
    pub kind: &'static str,
    pub label: String,
    pub graph: String,
    pub op: Option<String>,
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub node: Option<NodeId>,
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub value: Option<ValueId>,
    pub changes: Vec<Change>,
    /// The weights that come or go with a node.
    pub weights: Vec<String>,
    pub distance: Option<ElementChanges>,
    /// `quantised` or `dequantised`, if it is part of that.
    pub cause: Option<&'static str>,
    pub kinship: Option<RelationGroup>,
}

impl Entry {
    fn new(change_kind: ChangeKind, kind: &'static str, label: &str) -> Self {
        Self {
            change_kind,
            kind,
            label: label.into(),
            graph: Default::default(),
            op: Default::default(),
            node: Default::default(),
            value: Default::default(),
            changes: Default::default(),
            weights: Default::default(),
            distance: Default::default(),
            cause: Default::default(),
            kinship: None,
        }
    }

    /// A weight that a checkpoint has too is listed, and is no difference.
    pub fn is_difference(&self) -> bool {
        self.kinship
            .as_ref()
            .is_none_or(|kinship| kinship.relation.is_fault())
    }

    fn within(self, graph: Graph<'_>) -> Self {
        Self {
            graph: graph.path(),
            ..self
        }
    }

    fn of_node(change_kind: ChangeKind, node: Node<'_>) -> Self {
        let entry = Self::new(change_kind, "node", node.label()).within(node.graph());
        Self {
            op: Some(node.qualified_op().into()),
            node: Some(node.id()),
            ..entry
        }
    }

    fn of_value(change_kind: ChangeKind, kind: &'static str, value: Value<'_>) -> Self {
        Self {
            value: Some(value.id()),
            ..Self::new(change_kind, kind, value.name()).within(value.graph())
        }
    }
}

/// One line of the summary.
pub struct Figure {
    pub name: String,
    pub values: [String; 2],
}

#[derive(Default)]
pub struct Diff {
    pub figures: Vec<Figure>,
    /// The operators whose counts differ.
    pub operators: Vec<(String, [usize; 2])>,
    pub entries: Vec<Entry>,
    /// Weights that neither model can read.
    pub uncompared: usize,
    pub is_with_checkpoint: bool,
    /// No weight has a partner in the checkpoint.
    pub has_no_match: bool,
}

impl Diff {
    /// `None` if it was cancelled.
    pub fn new(
        models: [&LoadedModel; 2],
        shapes: [&Shapes; 2],
        progress: Progress<'_>,
    ) -> Option<Self> {
        let mut diff = Self::default();
        interface::summarise(models, &mut diff);
        compare::Comparison::new(models, shapes, progress).run(&mut diff)?;
        // Entries that have no measure keep their order, ahead of the others.
        let size = |entry: &Entry| {
            let largest = entry.distance.and_then(|distance| distance.largest);
            largest.map_or(f64::INFINITY, f64::abs)
        };
        diff.entries.sort_by(|a, b| size(b).total_cmp(&size(a)));
        Some(diff)
    }
}
