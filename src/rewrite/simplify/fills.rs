//! Makes one ConstantOfShape of a fill and the arithmetic on it, whatever its size is.

use super::compute;
use super::facts::result;
use super::pass::PassContext;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::Node;
use crate::ir::pattern::{X, op};
use crate::ops::Standard::ConstantOfShape;
use crate::rewrite::plan::Wire;
use crate::shape::Content;
use crate::weights::Array;

pub fn join(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let facts = pass.facts;
    let output = result(node)?;
    let Content::Filled(element) = &facts.fact(output)?.content else {
        return None;
    };
    let mut alike = node
        .reads()
        .filter(|&input| facts.have_one_shape(input, output));
    let ([_], [sizes]) =
        alike.find_map(|input| op(ConstantOfShape, &[X]).find(input.producer()?.0))?;
    let dtype = facts.dtype(output)?;
    if node.subgraphs().next().is_some() || !compute::is_supported(dtype) {
        return None;
    }
    let filling = if dtype.is_integral() {
        Array::of_integers(dtype, vec![1], &[element.dim().constant()?])
    } else {
        Array::of_numbers(dtype, vec![1], [element.number()?].into_iter())?
    };
    pass.replace_operator(node, ConstantOfShape, vec![Wire::Old(sizes.id())]);
    pass.set_attribute(node, "value", NewAttribute::Tensor(filling));
    Some(())
}
