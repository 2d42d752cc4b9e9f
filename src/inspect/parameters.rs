//! How many parameters a weight holds.

use hashbrown::HashSet;

use crate::base::text::magnitude;
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Property;

/// The parameters in `bytes` of a weight that `node` reads at `slot`, if they are packed.
fn unpacked(node: Node<'_>, slot: usize, bytes: u64) -> Option<u64> {
    if !node.is(Property::PacksWeights(slot)) {
        return None;
    }

    let size = |name| u64::try_from(node.int(name)?).ok().filter(|&size| size > 0);
    let bits = size("bits").or(size("expert_weight_bits")).unwrap_or(4);
    let capacity = bytes.saturating_mul(8) / bits;
    // The last block of each row may be padded.
    let stated = size("K")
        .zip(size("N"))
        .map(|(rows, columns)| rows.saturating_mul(columns));
    Some(stated.map_or(capacity, |stated| stated.min(capacity)))
}

/// A weight's parameters: its elements, unless an operator reads several numbers from each byte.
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

/// What some nodes hold in weights.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParameterCount {
    pub parameters: u64,
    pub bytes: u64,
}

/// A count in three digits, or nothing for the few of a scalar or a list of sizes.
pub fn brief(parameters: u64) -> Option<String> {
    (parameters > 8).then(|| magnitude(parameters))
}

/// The weights of `nodes`, with their subgraphs and functions. Each counts once. `stored` gives the
/// weight that a value counts as.
pub fn held_by<'m>(
    nodes: impl Iterator<Item = Node<'m>>,
    stored: impl Fn(Value<'m>) -> Option<Value<'m>>,
) -> ParameterCount {
    let mut held = ParameterCount::default();
    let mut weights = HashSet::new();
    let mut functions = HashSet::new();
    let mut pending = Vec::new();
    for outer in nodes {
        let mut outer = Some(outer);
        while let Some(node) = outer.take().or_else(|| pending.pop()) {
            for value in node.reads().chain(node.writes()).filter_map(&stored) {
                if let Some(tensor) = value.tensor().filter(|tensor| weights.insert(tensor.id())) {
                    held.parameters = held.parameters.saturating_add(count(value));
                    held.bytes = held.bytes.saturating_add(tensor.byte_count());
                }
            }
            let body = node
                .function()
                .filter(|function| functions.insert(function.id()))
                .map(|function| function.body());
            for graph in node.subgraphs().chain(body) {
                pending.extend(graph.nodes());
            }
        }
    }
    held
}
