//! The memory that a run needs, so that one which cannot fit is refused before it starts.

use crate::inspect::cost::Cost;
use crate::loader::LoadedModel;
use crate::shape::Shapes;

/// An input is encoded, sent, received and decoded on its way to the engine's process.
const COPIES_OF_AN_INPUT: u64 = 5;

/// The widest point of the graph, the inputs' copies, and the largest weight with the engine's copy
/// of it. Sizes that depend on data are left out.
pub fn needed(model: &LoadedModel, shapes: &Shapes) -> u64 {
    let bytes_of = |value| {
        let known = shapes.type_of(value);
        let mut sizes = known.shape()?.iter().map(|size| size.fixed());
        let count = sizes.try_fold(1_u64, |count, size| Some(count.saturating_mul(size?)))?;
        Some(count.saturating_mul(known.dtype()?.bits().into()) / 8)
    };
    let cost = Cost::new(model, shapes);
    let peak = cost.peak().bytes(&cost.dims);
    // The peak is no number if it overflows, or has a size that depends on data.
    let largest_value = || model.main_graph().defined().filter_map(bytes_of).max();
    let activations = peak
        .constant()
        .map(|bytes| bytes as u64)
        .max(largest_value());
    let weight = model.weights().map(|(_, tensor)| tensor.byte_count()).max();
    let inputs = model.main_graph().inputs().filter_map(bytes_of);
    let inputs = inputs.fold(0, u64::saturating_add);
    let sum = activations
        .unwrap_or(0)
        .saturating_add(inputs.saturating_mul(COPIES_OF_AN_INPUT))
        .saturating_add(weight.unwrap_or(0).saturating_mul(2));
    sum.min(u64::MAX / 8)
}
