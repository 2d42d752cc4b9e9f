//! What computes a single node.

use super::datum::Content;
use crate::base::error::Result;

/// An ONNX model of one node, with its arguments.
pub struct Step<'a> {
    /// Alike nodes give equal bytes, so an engine can keep what it has compiled.
    pub model: Vec<u8>,
    /// In the order of the model's inputs.
    pub inputs: Vec<&'a Content>,
    /// It draws random numbers, and must start from its seed each time.
    pub has_state: bool,
}

pub trait Engine {
    /// With its version.
    fn name(&self) -> String;

    /// The model's outputs, in order.
    fn run(&self, step: Step<'_>) -> Result<Vec<Content>>;
}
