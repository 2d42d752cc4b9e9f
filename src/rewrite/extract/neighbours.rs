//! The element type of a value that inference cannot see, as its readers tell it.

use hashbrown::HashSet;

use crate::ir::{DType, Node, Value};
use crate::ops::{Container, Family, Ports, Property};
use crate::shape::Shapes;

/// The element types that a port takes, as bits.
fn accepted(ports: &Ports, slot: usize) -> Option<u32> {
    Some(ports.rule(slot)?.types.mask(Container::Tensor))
}

/// The values that must have the same type as the node's input at `slot`. Ports that accept the
/// same types share one, except in the operators that convert or mix them.
fn of_same_type(node: Node<'_>, slot: usize) -> Option<Vec<Value<'_>>> {
    let signature = node.operator().signature.as_ref()?;
    let own = accepted(&signature.inputs, slot)?;
    let mixes = [
        Property::Converts,
        Property::Quantises,
        Property::Dequantises,
        Property::ComputesOnIntegers,
    ];
    if node.op().family == Family::Control || mixes.into_iter().any(|mix| node.is(mix)) {
        return None;
    }
    let mut values = Vec::new();
    for (rules, ids) in [
        (&signature.inputs, node.input_ids()),
        (&signature.outputs, node.output_ids()),
    ] {
        let alike = (0..ids.len()).filter(|&at| accepted(rules, at) == Some(own));
        values.extend(alike.map(|at| node.model.value(ids[at])));
    }
    values.retain(|value| !value.is_skipped());
    Some(values)
}

fn only_accepted(node: Node<'_>, slot: usize) -> Option<DType> {
    let bits = accepted(&node.operator().signature.as_ref()?.inputs, slot)?;
    if !bits.is_power_of_two() {
        return None;
    }
    DType::from_onnx(bits.trailing_zeros().into())
}

pub fn dtype_of(value: Value<'_>, shapes: &Shapes) -> Option<DType> {
    let mut pending = vec![value];
    let mut seen: HashSet<_> = [value.id()].into();
    while let Some(value) = pending.pop() {
        if let Some(dtype) = shapes.view(None).fact(value).dtype {
            return Some(dtype);
        }
        for (node, slot) in value.consumers() {
            if let Some(dtype) = only_accepted(node, slot) {
                return Some(dtype);
            }
            let linked = of_same_type(node, slot).unwrap_or_default();
            pending.extend(linked.into_iter().filter(|other| seen.insert(other.id())));
        }
    }
    None
}
