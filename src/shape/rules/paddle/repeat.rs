//! Ops that add, remove or repeat whole axes.

use super::ports::{SHAPE, list, put, shape_of, slots};
use crate::base::index;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;

pub fn stack(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    for slot in 1..c.arity() {
        if c.rank(slot).is_some_and(|rank| rank != shape.len()) {
            return None;
        }
        for (axis, size) in shape.iter_mut().enumerate() {
            let so_far = Operand::axis(0, axis, *size);
            *size = c.unify("the stacked sizes", so_far, c.at(slot, axis as i64))?;
        }
    }
    let axis = c.axis(c.int_or("axis", 0), shape.len() + 1)?;
    shape.insert(axis, (c.arity() as i64).into());
    c.set(0, &shape)?;

    let outer = index::count(&c.foldable_output(0)?[..axis]);
    let parts: Vec<_> = (0..c.arity())
        .map(|slot| c.partial_elements(slot))
        .collect::<Option<_>>()?;
    let parts: Vec<_> = parts.iter().map(|part| &**part).collect();
    if outer == 0 || !(0..c.arity()).any(|slot| c.has_elements(slot)) {
        return None;
    }
    c.fold(0, index::concatenated(&parts, outer))
}

pub fn unstack(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    shape.remove(c.axis(c.int_or("axis", 0), shape.len())?);
    (0..c.outputs.len()).try_for_each(|output| c.set(output, &shape))
}

/// The shorter of the shape and the counts is filled with ones at its front.
fn repeat(c: &mut Call<'_>, counts: &[Dim]) -> Option<()> {
    let from = c.shape(0)?;
    let from_last = |sizes: &[Dim], back| {
        let axis = sizes.len().checked_sub(back);
        axis.map_or(Dim::ONE, |axis| sizes[axis])
    };
    let size = |back| c.d.mul(from_last(from, back), from_last(counts, back));
    let rank = from.len().max(counts.len());
    c.set(0, &(1..=rank).rev().map(size).collect::<Shape>())
}

pub fn tile(c: &mut Call<'_>) -> Option<()> {
    repeat(
        c,
        &list(c, "repeat_times", &["RepeatTimes", "repeat_times_tensor"])?,
    )
}

/// The first version of `expand` tiles.
pub fn expand_by_counts(c: &mut Call<'_>) -> Option<()> {
    repeat(
        c,
        &list(c, "expand_times", &["ExpandTimes", "expand_times_tensor"])?,
    )
}

pub fn expand_to_shape(c: &mut Call<'_>) -> Option<()> {
    let from = c.shape(0)?;
    let mut shape = list(c, "shape", &[SHAPE, "expand_shapes_tensor"])?;
    let added = shape.len().checked_sub(from.len())?;
    for (size, &before) in shape[added..].iter_mut().zip(from) {
        let cannot_grow = c.d.equal(before, Dim::ONE) == Some(false);
        if *size == -1 || !size.is_known() && cannot_grow {
            *size = before;
        }
    }
    c.set(0, &shape)
}

pub fn expand_as(c: &mut Call<'_>) -> Option<()> {
    c.set(0, shape_of(c, "target_tensor").or(shape_of(c, "Target"))?)
}

pub fn mesh(c: &mut Call<'_>) -> Option<()> {
    let shape: Shape = slots(c, "X").map(|slot| c.count(slot)).collect();
    put(c, "Out", &shape)
}
