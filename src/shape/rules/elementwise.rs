//! Operators that work element by element, with or without broadcasting.

use crate::base::index;
use crate::base::problem::Code;
use crate::ir::{Attributes, DType};
use crate::ops::Binary;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::{Content, Shape};
use crate::shape::scalar::Scalar;

pub fn same(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    (0..c.outputs.len()).try_for_each(|output| c.set(output, shape))
}

pub fn identity(c: &mut Call<'_>) -> Option<()> {
    c.set_fact(0, c.input(0).clone())
}

pub fn dropout(c: &mut Call<'_>) -> Option<()> {
    if c.opset() < 10 {
        c.set_dtype(1, c.input(0).dtype);
    }
    same(c)
}

pub fn bit_cast(c: &mut Call<'_>) -> Option<()> {
    if let (Some(from), Some(to)) = (c.input(0).dtype, c.outputs.first()?.dtype)
        && from.bits() != to.bits()
    {
        let message = format!("{from} and {to} differ in width");
        return c.fail_as(Code::InputType, message, &[Operand::whole(0)]);
    }
    same(c)
}

pub fn halve_last(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    *shape.last_mut()? = c.d.floor_div(c.dim(0, -1), 2);
    c.set(0, &shape)
}

/// Gives every element of the output this value, as its type would hold it.
fn fill(c: &mut Call<'_>, value: Scalar) -> Option<()> {
    let output = c.outputs.first_mut()?;
    output.content = Content::Filled(value.stored_as(output.dtype?).into());
    Some(())
}

/// The value of all of an input's elements, if it is a fill or has only one.
fn sole_value(c: &Call<'_>, slot: usize) -> Option<Scalar> {
    match &c.input(slot).content {
        Content::Filled(value) => Some(**value),
        _ if c.count(slot) == 1 => Some(c.scalar(slot)),
        _ => None,
    }
}

pub fn unary(c: &mut Call<'_>) -> Option<()> {
    same(c)?;
    let op = c.node.op().unary()?;
    if let Content::Filled(value) = &c.input(0).content {
        return fill(c, value.unary(c.d, op)?);
    }
    let (_, elements) = c.array(0)?;
    let folded: Option<Vec<_>> = elements
        .iter()
        .map(|element| element.unary(c.d, op))
        .collect();
    c.fold(0, folded?)
}

pub fn cast(c: &mut Call<'_>) -> Option<()> {
    // Before opset 6 the type is given by name.
    let by_name = || DType::from_onnx_name(c.text("to")?);
    c.set_dtype(0, c.dtype_attribute("to").or_else(by_name));
    convert(c)
}

/// Casts the first input to the output's type, which is set already.
pub fn convert(c: &mut Call<'_>) -> Option<()> {
    same(c)?;
    let d = c.d;
    let to = c.outputs.first()?.dtype?;
    if let Content::Filled(value) = &c.input(0).content {
        c.outputs[0].content = Content::Filled(value.cast(d, to).into());
        return Some(());
    }
    c.fold(0, c.array(0)?.1.iter().map(|element| element.cast(d, to)))
}

pub fn clip(c: &mut Call<'_>) -> Option<()> {
    same(c)?;
    let mut elements = c.array(0)?.1.to_vec();
    for (slot, name, op) in [(1, "min", Binary::Max), (2, "max", Binary::Min)] {
        let attribute = || Some(Scalar::Float(c.float(name)?));
        if let Some(bound) = c.has(slot).then(|| c.scalar(slot)).or_else(attribute) {
            for element in &mut elements {
                *element = element.binary(c.d, op, bound);
            }
        }
    }
    c.fold(0, elements)
}

/// Two sizes that broadcast. Where either may be 1, the result is the larger.
pub fn broadcast_size(c: &Call<'_>, left: Operand, right: Operand) -> Option<Operand> {
    let a = left.size;
    let b = right.size;
    if a == b || b == 1 {
        return Some(left);
    }
    if a == 1 {
        return Some(right);
    }
    let not_one = |size| c.d.equal(size, Dim::ONE) == Some(false);
    match (not_one(a), not_one(b)) {
        (true, true) => {
            let size = c.unify("the sizes to broadcast", left, right)?;
            Some(if size == a { left } else { right })
        }
        (false, false) if let Some(strict) = c.strict => {
            Some(left.with_size(strict.broadcast(c.d, a, b)))
        }
        (false, false) => {
            // 0 against 1 gives 0. A size that depends on data is not worth that correction.
            let is_filled = |size| {
                if c.d.newest_fresh(size) > 0 {
                    Dim::ONE
                } else {
                    c.d.min(size, 1)
                }
            };
            let larger = c.d.max(a, b);
            let corrected = (is_filled(a) != is_filled(b))
                .then(|| c.d.product(&[larger, is_filled(a), is_filled(b)]));
            Some(left.with_size(corrected.and_then(Dim::known).unwrap_or(larger)))
        }
        (left_decides, _) => {
            c.note_pin(left, right);
            Some(if left_decides { left } else { right })
        }
    }
}

/// Broadcasts the shapes, each of which is a prefix of the shape in the given slot.
pub fn broadcast<'s>(
    c: &Call<'_>,
    shapes: impl IntoIterator<Item = (usize, &'s [Dim])>,
) -> Option<Shape> {
    let mut from_last = smallvec::SmallVec::<[Operand; 4]>::new();
    for (slot, shape) in shapes {
        for (offset, (axis, &size)) in shape.iter().enumerate().rev().enumerate() {
            let operand = Operand::axis(slot, axis, size);
            match from_last.get_mut(offset) {
                Some(so_far) => *so_far = broadcast_size(c, *so_far, operand)?,
                None => from_last.push(operand),
            }
        }
    }
    Some(from_last.iter().rev().map(|operand| operand.size).collect())
}

fn broadcast_inputs(c: &mut Call<'_>, slots: impl Iterator<Item = usize> + Clone) -> Option<()> {
    slots.clone().try_for_each(|slot| c.shape(slot).map(drop))?;
    c.set(
        0,
        &broadcast(c, slots.filter_map(|slot| Some((slot, c.shape(slot)?))))?,
    )
}

/// An input's elements, repeated to the output's shape.
fn broadcast_elements(c: &Call<'_>, slot: usize, to: &[usize]) -> Option<Vec<Scalar>> {
    let from = crate::shape::fact::foldable(c.shape(slot)?)?;
    let elements = c.partial_elements(slot)?;
    index::repeated(&from, to)?
        .into_iter()
        .map(|at| elements.get(at).copied())
        .collect()
}

/// Gives the output the element type that the inputs in `slots` must share.
pub fn shared_dtype(c: &mut Call<'_>, slots: impl Iterator<Item = usize>) -> Option<()> {
    let mut typed = slots.filter_map(|slot| Some((slot, c.input(slot).dtype?)));
    let Some((first, dtype)) = typed.next() else {
        return Some(());
    };
    let other = typed.find(|&(_, other)| other != dtype);
    c.set_dtype(0, Some(dtype));
    match other {
        Some((slot, other)) => c.fail_as(
            Code::InputType,
            format!("the element types differ, {dtype} against {other}"),
            &[Operand::whole(first), Operand::whole(slot)],
        ),
        None => Some(()),
    }
}

pub fn arithmetic(c: &mut Call<'_>) -> Option<()> {
    shared_dtype(c, 0..c.arity())?;
    binary(c)
}

pub fn binary(c: &mut Call<'_>) -> Option<()> {
    // Before opset 7 the second operand is laid along the first one's axes.
    if c.flag("broadcast") {
        return c.set(0, c.shape(0)?);
    }
    broadcast_inputs(c, 0..c.arity())?;
    if !(0..c.arity()).all(|slot| c.has_elements(slot)) {
        return None;
    }
    let op = if c.flag("fmod") {
        Binary::TruncatedMod
    } else {
        c.node.op().binary()?
    };
    let Some(to) = c.foldable_output(0) else {
        let first = sole_value(c, 0)?;
        let value = (1..c.arity()).try_fold(first, |left, slot| {
            Some(left.binary(c.d, op, sole_value(c, slot)?))
        });
        return fill(c, value?);
    };
    let mut folded = broadcast_elements(c, 0, &to)?;
    for slot in 1..c.arity() {
        for (left, right) in folded.iter_mut().zip(broadcast_elements(c, slot, &to)?) {
            *left = left.binary(c.d, op, right);
        }
    }
    c.fold(0, folded)
}

/// Before opset 7 the slope is per channel. From then on onnxruntime broadcasts both ways.
pub fn prelu(c: &mut Call<'_>) -> Option<()> {
    if c.opset() < 7 || c.rank(1).is_none() {
        same(c)
    } else {
        broadcast_inputs(c, 0..2)
    }
}

pub fn select(c: &mut Call<'_>) -> Option<()> {
    shared_dtype(c, 1..3)?;
    broadcast_inputs(c, 0..3)?;
    if !c.has_elements(1) && !c.has_elements(2) {
        return None;
    }
    let d = c.d;
    let to = c.foldable_output(0)?;
    let conditions = broadcast_elements(c, 0, &to)?;
    let yes = broadcast_elements(c, 1, &to)?;
    let no = broadcast_elements(c, 2, &to)?;
    let pick = |(condition, (yes, no)): (Scalar, (Scalar, Scalar))| match condition.is_true(d) {
        Some(true) => yes,
        Some(false) => no,
        None if yes == no => yes,
        None => match (yes, no) {
            (Scalar::Int(yes), Scalar::Int(no)) => {
                Scalar::Int(d.choose(condition.condition(d), yes, no))
            }
            _ => Scalar::UNKNOWN,
        },
    };
    let choices = yes.into_iter().zip(no);
    c.fold(0, conditions.into_iter().zip(choices).map(pick))
}

pub fn quantised_binary(c: &mut Call<'_>) -> Option<()> {
    broadcast_inputs(c, [0, 3].into_iter())
}

pub fn quantised_select(c: &mut Call<'_>) -> Option<()> {
    broadcast_inputs(c, [0, 1, 4].into_iter())
}
