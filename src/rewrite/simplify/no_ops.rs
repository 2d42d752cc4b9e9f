//! Finds the nodes that return one of their inputs as it is.

use super::facts::{Facts, draws_random_numbers};
use crate::base::index;
use crate::ir::pattern::{X, Y, op};
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Standard::{self, *};

/// The input that the node's first result equals.
pub fn passes_on<'m>(facts: &Facts<'m>, node: Node<'m>) -> Option<Value<'m>> {
    let operator = node.standard()?;
    let input = node.input_at(0)?;
    let output = node.outputs().next()?.value();
    let keeps_shape = || facts.have_one_shape(input, output);
    let is_no_op = match operator {
        Identity => true,
        Dropout => !draws_random_numbers(node),
        Cast | CastLike => {
            facts.dtype(input).is_some() && facts.dtype(input) == facts.dtype(output)
        }
        Expand | Flatten | Reshape | Squeeze | Tile | Unsqueeze => keeps_shape(),
        Slice => keeps_shape() && facts.list(node, "steps", 4)?.iter().all(|&step| step > 0),
        Pad => {
            matches!(&*facts.list(node, "pads", 1)?, pads @ [_, ..] if pads.iter().all(|&pad| pad == 0))
        }
        Transpose => node
            .ints("perm")?
            .iter()
            .copied()
            .eq(0..node.list_len("perm")),
        Split => node.outputs().len() == 1,
        Concat | Max | Mean | Min | Sum => node.inputs().len() == 1,
        Neg | Not => {
            let ([_, _], [source]) = op(operator, &[op(operator, &[X])]).find(node)?;
            return Some(source);
        }
        Add | And | Div | Mul | Or | Pow | Sub => return beside_neutral(facts, node, operator),
        Where => {
            let chosen = node.input_at(if facts.splat_value(input)? != 0.0 {
                1
            } else {
                2
            })?;
            return facts.have_one_shape(chosen, output).then_some(chosen);
        }
        SequenceAt => {
            let ([_, maker], [position]) =
                op(SequenceAt, &[op(SequenceConstruct, &[]), X]).find(node)?;
            let position = *facts.integers(position)?.first()?;
            return maker.input_at(index::wrapped(position, maker.inputs().len())?);
        }
        _ => false,
    };
    is_no_op.then_some(input)
}

/// `x` in `x * 1`, `0 + x` and the like, unless the constant widens it.
fn beside_neutral<'m>(facts: &Facts<'m>, node: Node<'m>, operator: Standard) -> Option<Value<'m>> {
    let neutral = if matches!(operator, Add | Or | Sub) {
        0.0
    } else {
        1.0
    };
    let output = node.writes().next()?;
    op(operator, &[X, Y])
        .matches(node)
        .find_map(|([_], [value, other])| {
            let is_scalar = other
                .tensor()
                .is_some_and(|tensor| tensor.dims().is_empty());
            let keeps_shape = is_scalar || facts.have_one_shape(value, output);
            let splat_value = facts.splat_value(other)?;
            // -0 + 0 is 0, and so is -0 - -0.
            let clears_sign = neutral == 0.0
                && splat_value.is_sign_negative() == (operator == Sub)
                && facts.dtype(other).is_none_or(DType::is_float);
            if !keeps_shape
                || splat_value != neutral
                || clears_sign && facts.sign_of_zero_matters(output)
            {
                return None;
            }
            Some(value)
        })
}
