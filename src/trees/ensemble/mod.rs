//! The tree operators, lowered to one flat forest and evaluated as onnxruntime evaluates them.

mod cache;
mod cuts;
mod evaluate;
mod fast;
mod forest;
mod head;
mod keys;
mod lockstep;
mod lower;
mod quirks;
mod row_set;
mod shap;
mod sweep;
#[cfg(test)]
mod tests;

pub use cache::Ensembles;
#[cfg(feature = "cli")]
pub use forest::Summary;
pub use forest::{Forest, Link, Split, Test, Vote};
pub use head::{Head, Transform};
pub use shap::Contributions;

use crate::base::error::Result;
use crate::ir::Node;

/// One tree operator, ready to run.
pub struct Ensemble {
    pub forest: Forest,
    pub head: Head,
    /// Laid out when many rows first come.
    fast: std::sync::OnceLock<Option<fast::FastEvaluator>>,
}

impl Ensemble {
    pub fn is_one(node: Node<'_>) -> bool {
        node.op().ensemble().is_some()
    }

    pub fn new(node: Node<'_>) -> Result<Self> {
        let lowered = Head::of(node)
            .and_then(|head| Ok(Self::from_parts(lower::forest(node, head.targets)?, head)));
        lowered.map_err(|error| error.at(format_args!("node {}", node.label())))
    }

    fn from_parts(forest: Forest, head: Head) -> Self {
        Self {
            fast: Default::default(),
            forest,
            head,
        }
    }
}
