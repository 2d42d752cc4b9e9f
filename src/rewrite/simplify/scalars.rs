//! Turns a constant list of one number into a scalar where an operator's schema asks for one.
//!
//! onnxruntime takes such a list while it is computed, but refuses to load a constant one.

use super::compute;
use super::pass::{PassContext, Simplification};
use crate::base::error::Result;
use crate::ir::Node;
use crate::ops::Standard::{
    BlackmanWindow, DFT, HammingWindow, HannWindow, MelWeightMatrix, Range, STFT,
};

fn scalar_slots(node: Node<'_>) -> &'static [usize] {
    match node.standard() {
        Some(Range) => &[0, 1, 2],
        Some(BlackmanWindow | HammingWindow | HannWindow) => &[0],
        Some(DFT) => &[1],
        Some(MelWeightMatrix) => &[0, 1],
        Some(STFT) => &[1, 3],
        _ => &[],
    }
}

pub fn from_lists(pass: &mut PassContext<'_, '_>) -> Result<()> {
    let facts = pass.facts;
    for node in facts.nodes() {
        for &slot in scalar_slots(node) {
            if let Some(input) = node.input_at(slot)
                && let Some(list) = facts.constant(input)
                && list.dims() == [1]
                && list.dtype().is_some_and(compute::is_supported)
                && let Some(mut scalar) = compute::read(list)
            {
                scalar.shape.clear();
                let data = compute::encode(&scalar, pass.spill)?;
                let stem = format!("{}_scalar", input.name());
                let scalar = pass.wiring.add_weight(node.graph(), &stem, data);
                pass.wiring.plan.set_input(node, slot, scalar);
                pass.note(Simplification::Folded);
            }
        }
    }
    Ok(())
}
