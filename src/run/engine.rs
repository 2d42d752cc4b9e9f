//! What computes a single node.

use super::datum::{Content, Opaque};
use crate::base::error::Result;
use crate::weights::Array;

/// An ONNX model of one node, with its arguments.
pub struct NodeModel<'a> {
    /// Alike nodes give equal bytes, so an engine can keep what it has compiled.
    pub model: Vec<u8>,
    /// In the order of the model's inputs.
    pub inputs: Vec<&'a Content>,
    /// The node draws random numbers, and must start from its seed each time.
    pub has_state: bool,
}

pub trait Engine {
    /// With its version.
    fn name(&self) -> String;

    /// The model's outputs, in order. A model that does not load gives an error of the kind
    /// `Unsupported`.
    fn run(&self, step: NodeModel<'_>) -> Result<Vec<Content>>;

    /// The tensors of a sequence, or the keys and the values of its maps.
    fn tensors_in(&self, _container: &Opaque) -> Option<Vec<Array>> {
        None
    }
}
