//! Small operators on tensors of any kind.

use super::{copy_shape, leading};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;
use crate::shape::rules::{elementwise, reduce};

pub fn expand_dims(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let rank = shape.len() + 1;
    let Some(axis) = c.scalar(1).dim().constant() else {
        return c.set_rank(0, rank);
    };
    shape.insert(c.axis(axis, rank)?, Dim::ONE);
    c.set(0, &shape)
}

pub fn unfold(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(c.int_or("dim", -1), shape.len())?;
    let size = Dim::from(c.int("size"));
    if d.less(shape[axis], size) {
        let message = format!(
            "the window is larger than the input, {} against {}",
            d.text(size),
            d.text(shape[axis])
        );
        return c.fail(message, &[c.at(0, axis as i64)]);
    }
    let slack = d.sub(shape[axis], size);
    shape[axis] = d.add(d.floor_div(slack, c.int_or("step", 1)), 1);
    shape.push(size);
    c.set(0, &shape)
}

pub fn unique(c: &mut Call<'_>) -> Option<()> {
    let found = c.d.fresh();
    c.set(0, &[found])?;
    c.set(1, &[c.count(0)])?;
    c.set(2, &[found])
}

pub fn dynamic_time_warping(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[2.into(), Dim::UNKNOWN])
}

pub fn scalar(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[])
}

/// The second operand is in `SLOT`.
pub fn broadcast_with<const SLOT: usize>(c: &mut Call<'_>) -> Option<()> {
    let shape = elementwise::broadcast(c, [(0, c.shape(0)?), (SLOT, c.shape(SLOT)?)])?;
    c.set(0, &shape)
}

/// With one input, its halves are the gate and what is gated.
pub fn gate(c: &mut Call<'_>) -> Option<()> {
    if c.has(1) {
        elementwise::same(c)
    } else {
        elementwise::halve_last(c)
    }
}

pub fn dropout_with_bits(c: &mut Call<'_>) -> Option<()> {
    c.set_rank(1, 1)?;
    copy_shape(c, 0, 0)
}

pub fn sum_integers(c: &mut Call<'_>) -> Option<()> {
    let widened = match c.input(0).dtype {
        Some(DType::Int8) => Some(DType::Int32),
        Some(DType::UInt8) => Some(DType::UInt32),
        _ => None,
    };
    c.set_dtype(0, widened);
    reduce::reduce(c)
}

pub fn rfft(c: &mut Call<'_>) -> Option<()> {
    let frequencies = c.d.add(c.d.floor_div(c.dim(0, -1), 2), 1);
    c.set(0, &[leading(c)?, &[frequencies, 2.into()]].concat())
}

pub fn irfft(c: &mut Call<'_>) -> Option<()> {
    let (&frequencies, outer) = leading(c)?.split_last()?;
    let length = c.d.mul(c.d.sub(frequencies, 1), 2);
    c.set(0, &[outer, &[length]].concat())
}

pub fn to_block_floats(c: &mut Call<'_>) -> Option<()> {
    let rank = c.rank(0).map(|rank| rank as i64).into();
    c.set_rank(0, 1)?;
    (1..3).try_for_each(|output| c.set(output, &[rank]))
}

pub fn from_block_floats(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &c.sizes(1)?)
}

pub fn fill(c: &mut Call<'_>) -> Option<()> {
    if let Some(shape) = c.list("shape", usize::MAX) {
        return c.set(0, &shape);
    }
    // The sizes are then the elements of a float tensor.
    if c.flag("input_as_shape") {
        return None;
    }
    let extra = c.list("extra_shape", usize::MAX).unwrap_or_default();
    c.set(0, &[c.shape(0)?, &extra].concat())
}
