//! How many parameters a weight holds.

use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Trait;

/// The parameters in `bytes` of a weight that `node` reads at `slot`, if they are packed.
fn unpacked(node: Node<'_>, slot: usize, bytes: u64) -> Option<u64> {
    node.is(Trait::PacksWeights(slot)).then_some(())?;
    let size = |name| u64::try_from(node.int(name)?).ok().filter(|&size| size > 0);
    let bits = size("bits").or(size("expert_weight_bits")).unwrap_or(4);
    let capacity = bytes.saturating_mul(8) / bits;
    // The last block of each row may be padded.
    let stated = size("K")
        .zip(size("N"))
        .map(|(rows, columns)| rows.saturating_mul(columns));
    Some(stated.map_or(capacity, |stated| stated.min(capacity)))
}

/// Its elements, unless an operator reads several numbers from each byte.
pub fn count(weight: Value<'_>) -> u64 {
    let Some(tensor) = weight.tensor() else {
        return 0;
    };
    let elements = tensor.element_count().unwrap_or(0);
    if tensor.dtype() != Some(DType::UInt8) {
        return elements;
    }
    let mut readers = weight.consumers();
    readers
        .find_map(|(node, slot)| unpacked(node, slot, elements))
        .unwrap_or(elements)
}
