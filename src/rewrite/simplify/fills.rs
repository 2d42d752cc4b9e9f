//! Makes one ConstantOfShape of a fill and the arithmetic on it, whatever its size is.

use super::compute::{self, Array};
use super::known::{made_by, result};
use super::round::Round;
use crate::formats::onnx::proto;
use crate::ir::Node;
use crate::ops::Standard::ConstantOfShape;
use crate::rewrite::plan::Wire;
use crate::shape::Content;

/// The code of an attribute that is a tensor.
const TENSOR: i32 = 4;

pub fn join(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let known = round.known;
    let output = result(node)?;
    let Content::Filled(element) = &known.fact(output)?.content else {
        return None;
    };
    let mut alike = node
        .reads()
        .filter(|&input| known.have_one_shape(input, output));
    let sizes = alike.find_map(|input| made_by(input, ConstantOfShape)?.input_at(0))?;
    let dtype = known.dtype(output)?;
    if node.subgraphs().next().is_some() || !compute::is_supported(dtype) {
        return None;
    }
    let filling = if dtype.is_integral() {
        Array::ints(dtype, vec![1], [element.dim().constant()?])
    } else {
        Array::floats(dtype, vec![1], [element.number()?])
    };
    let mut bytes = Vec::new();
    compute::write(&filling, &mut bytes).ok()?;
    let attribute = proto::Attribute {
        name: Some("value".into()),
        kind: Some(TENSOR),
        t: Some(proto::Tensor {
            dims: vec![1],
            data_type: Some(dtype.onnx_code()),
            raw_data: Some(bytes),
            ..Default::default()
        }),
        ..Default::default()
    };
    round.turn(node, ConstantOfShape, vec![Wire::Old(sizes.id())]);
    let attributes = &mut round.wiring.plan.change(node).attributes;
    attributes.insert("value".into(), Some(attribute));
    Some(())
}
