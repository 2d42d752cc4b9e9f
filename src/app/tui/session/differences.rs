//! The nodes in which the model differs from the other one, or from its file.

use std::sync::Arc;

use crate::inspect::diff::ChangeKind;
use crate::ir::{NodeId, ValueId};
use hashbrown::HashMap;

#[derive(Clone, Copy)]
pub struct Difference {
    pub node: NodeId,
    pub change_kind: ChangeKind,
}

/// A comparison reads weights, so it is made only for a tab that shows it.
#[derive(Default)]
pub struct Differences {
    pub are_wanted: bool,
    pub found: Option<Arc<[Difference]>>,
    /// What the checkpoint calls the weights that the exporter has renamed.
    pub real_names: HashMap<ValueId, String>,
}
