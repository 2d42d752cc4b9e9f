//! Operators that shorten or lengthen axes at their ends.

use smallvec::SmallVec;

use crate::base::index;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::{Dim, Dims};
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;
use crate::shape::scalar::Scalar;

/// Exporters say "to the end" with any huge number; Paddle's is the smallest.
const FAR: i64 = 1_000_000_000;

/// The axes that a list names, or the first `count` if there is none.
fn listed_axes(
    c: &Call<'_>,
    slot: usize,
    count: usize,
    rank: usize,
) -> Option<SmallVec<[usize; 4]>> {
    if !c.has_list("axes", slot) {
        c.expect_rank_from(0, count)?;
        return Some((0..count).collect());
    }
    let listed = c.list("axes", slot)?;
    c.expect_items("axes", slot, listed.len(), count)?;
    c.distinct_axes(&listed, rank)
}

/// An index counted from the front, and kept within `low..=high`.
fn position(d: &Dims, index: Dim, len: Dim, low: Dim, high: Dim) -> Dim {
    match index.constant() {
        Some(FAR..) => high,
        Some(index) if index <= -FAR => low,
        _ if d.at_most(0, index) => d.min(index, high),
        // -0 is the front, not the back.
        _ if d.at_most(index, 0) => d.max(d.add(index, d.mul(len, d.min(d.neg(index), 1))), low),
        _ => {
            let wrapped = d.add(index, d.mul(len, d.when_less(index, Dim::ZERO)));
            d.max(d.min(wrapped, high), low)
        }
    }
}

pub fn slice_length(d: &Dims, start: Dim, end: Dim, step: Dim, len: Dim) -> Dim {
    if let [Some(start), Some(end), Some(step), Some(len)] =
        [start, end, step, len].map(Dim::constant)
    {
        return index::slice_bounds(start, end, step, len).1.into();
    }
    if d.less(0, step) {
        let [first, end] = [start, end].map(|index| position(d, index, len, Dim::ZERO, len));
        let is_tail = end == len && d.less(start, 0) && first != 0;
        let span = if is_tail {
            d.min(d.neg(start), len)
        } else {
            d.max(d.sub(end, first), 0)
        };
        d.ceil_div(span, step)
    } else if d.less(step, 0) {
        let last = d.sub(len, 1);
        let before_first = Dim::from(-1);
        let end = if end == i64::MAX || end == i64::from(i32::MAX) {
            before_first
        } else {
            position(d, end, len, before_first, last)
        };
        d.ceil_div(
            d.max(d.sub(position(d, start, len, Dim::ZERO, last), end), 0),
            d.neg(step),
        )
    } else {
        Dim::UNKNOWN
    }
}

pub fn slice(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    c.set_rank(0, shape.len())?;
    let starts = c.list("starts", 1)?;
    let ends = c.list("ends", 2)?;
    let steps = if c.has(4) {
        c.sizes(4)?
    } else {
        Shape::from_elem(Dim::ONE, starts.len())
    };
    c.expect_items("ends", 2, ends.len(), starts.len())?;
    c.expect_items("steps", 4, steps.len(), starts.len())?;
    if steps.contains(&Dim::ZERO) {
        return c.fail("a step cannot be 0".into(), &[Operand::whole(4)]);
    }
    let axes = listed_axes(c, 3, starts.len(), shape.len())?;
    for (index, &axis) in axes.iter().enumerate() {
        let len = c.dim(0, axis as i64);
        shape[axis] = slice_length(c.d, starts[index], ends[index], steps[index], len);
    }
    c.set(0, &shape)?;
    c.fold_moved(|from, to| {
        let mut walks = vec![(0, 1); from.len()];
        for (index, &axis) in axes.iter().enumerate() {
            let step = steps[index].constant()?;
            // The end has already decided the length.
            walks[axis] = (
                index::slice_bounds(starts[index].constant()?, 0, step, from[axis] as i64).0,
                step,
            );
        }
        let strides = index::strides(from);
        Some(index::positions(to, |axis, at| {
            (walks[axis].0 + walks[axis].1 * at as i64) as usize * strides[axis]
        }))
    })
}

pub fn pad(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    c.set_rank(0, shape.len())?;
    let amounts = c.list("pads", 1).or_else(|| c.list("paddings", 1))?;
    let padded = if c.has(3) {
        c.sizes(3)?.len()
    } else {
        shape.len()
    };
    c.expect_items("pads", 1, amounts.len(), 2 * padded)?;
    let axes = listed_axes(c, 3, padded, shape.len())?;
    for (index, &axis) in axes.iter().enumerate() {
        shape[axis] =
            c.d.sum([shape[axis], amounts[index], amounts[index + axes.len()]]);
    }
    c.set(0, &shape)?;
    // Lists of sizes are sometimes padded with a constant.
    let (&[len], &[before, after]) = (&*c.foldable_output(0)?, &*amounts) else {
        return None;
    };
    let is_constant = c.text("mode").is_none_or(|mode| mode == "constant");
    if !c.has(1) || !is_constant || !c.d.at_most(0, after) {
        return None;
    }
    let filler = if c.has(2) {
        c.scalar(2)
    } else {
        Scalar::Int(Dim::ZERO)
    };
    let elements = c.array(0)?.1;
    let before = usize::try_from(before.constant()?).ok()?;
    c.fold(
        0,
        std::iter::repeat_n(filler, before)
            .chain(elements.iter().copied())
            .chain(std::iter::repeat(filler))
            .take(len),
    )
}

pub fn center_crop_pad(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    c.set_rank(0, shape.len())?;
    let sizes = c.sizes(1)?;
    if c.ints("axes").is_none() {
        c.expect_items("shape", 1, sizes.len(), shape.len())?;
    }
    for (axis, size) in listed_axes(c, usize::MAX, sizes.len(), shape.len())?
        .into_iter()
        .zip(sizes)
    {
        shape[axis] = size;
    }
    c.set(0, &shape)
}
