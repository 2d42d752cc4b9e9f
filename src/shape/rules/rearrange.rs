//! Operators that move, join, cut or repeat whole axes.

use super::elementwise::{broadcast_size, shared_dtype};
use crate::base::index;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::{Content, Shape};

pub fn transpose(c: &mut Call<'_>) -> Option<()> {
    let Some(shape) = c.shape(0) else {
        return c.set_rank(0, c.ints("perm")?.len());
    };
    let order = match c.ints("perm") {
        Some(perm) => index::permutation(perm, shape.len()).or_else(|| {
            c.fail(
                format!("perm {perm:?} is no order of {} axes", shape.len()),
                &[Operand::whole(0)],
            )
        })?,
        None => (0..shape.len()).rev().collect(),
    };
    c.set(0, &order.iter().map(|&axis| shape[axis]).collect::<Shape>())?;
    c.fold_moved(|from, _| Some(index::transposed(from, &order)))
}

/// Sets the shape, and returns the axis.
fn join_shapes(c: &mut Call<'_>, slots: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    let d = c.d;
    // onnxruntime passes over an empty input, whatever its other sizes are.
    let filled = slots.clone().filter(|&slot| {
        c.shape(slot)
            .is_some_and(|shape| !shape.contains(&Dim::ZERO))
    });
    let first = match filled.clone().next() {
        Some(first) => first,
        None if slots.clone().all(|slot| c.shape(slot).is_some()) => slots.clone().next()?,
        None => return None,
    };
    let mut shape = Shape::from(c.shape(first)?);
    let axis = c.axis(c.int_or("axis", 1), shape.len())?;
    for slot in filled.skip(1) {
        let rank = c.rank(slot)?;
        if rank != shape.len() {
            let message = format!("the ranks differ, {} against {rank}", shape.len());
            return c.fail(message, &[first, slot].map(Operand::whole));
        }
        for other in (0..shape.len()).filter(|&other| other != axis) {
            shape[other] = c.unify(
                "the sizes off the joined axis",
                Operand::axis(first, other, shape[other]),
                c.at(slot, other as i64),
            )?;
        }
    }
    let length = |slot| {
        if c.rank(slot).is_some_and(|rank| rank != shape.len()) {
            Dim::ZERO
        } else {
            c.dim(slot, axis as i64)
        }
    };
    shape[axis] = d.sum(slots.clone().map(length));
    if c.strict.is_some() {
        let inputs: Option<Vec<_>> = slots.map(|slot| c.shape(slot)).collect();
        crate::shape::strict::joined_sizes(d, &inputs?, axis, &mut shape);
    }
    c.set(0, &shape).map(|()| axis)
}

pub fn concat(c: &mut Call<'_>) -> Option<()> {
    let slots = 0..c.arity();
    shared_dtype(c, slots.clone())?;
    let axis = join_shapes(c, slots.clone())?;
    if !slots.clone().any(|slot| c.has_elements(slot)) {
        return None;
    }
    let outer = index::count(&c.foldable_output(0)?[..axis]);
    let parts: Vec<_> = slots
        .map(|slot| c.partial_elements(slot))
        .collect::<Option<_>>()?;
    c.fold(
        0,
        index::concatenated(&parts.iter().map(|part| &**part).collect::<Vec<_>>(), outer),
    )
}

pub fn quantised_concat(c: &mut Call<'_>) -> Option<()> {
    join_shapes(c, (2..c.arity()).step_by(3)).map(drop)
}

pub fn split(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = Shape::from(c.shape(0)?);
    let parts = c.outputs.len();
    let axis = c.axis(c.int_or("axis", 0), shape.len())?;
    let whole = shape[axis];
    let lengths: Vec<_> = if c.has_list("split", 1) && c.count(1) != 0 {
        let lengths = c
            .list("split", 1)
            .map_or(vec![Dim::UNKNOWN; parts], |lengths| lengths.to_vec());
        c.expect_items("split", 1, lengths.len(), parts)?;
        c.unify(
            "the axis and the sum of its parts",
            c.at(0, axis as i64),
            Operand::element(1, d.sum(lengths.iter().copied())),
        )?;
        lengths
    } else if c.int("num_outputs").is_some() {
        let each = d.ceil_div(whole, parts as i64);
        (1..parts)
            .map(|_| each)
            .chain([d.sub(whole, d.mul(each, parts as i64 - 1))])
            .collect()
    } else {
        if c.opset() < 18
            && d.rem(whole, (parts as i64).into())
                .constant()
                .is_some_and(|rest| rest != 0)
        {
            return c.fail(
                format!("{} does not divide into {parts} equal parts", d.text(whole)),
                &[c.at(0, axis as i64)],
            );
        }
        vec![d.floor_div(whole, parts as i64); parts]
    };
    let source = c.array(0);
    let mut start = 0;
    for (output, length) in lengths.into_iter().enumerate() {
        shape[axis] = length;
        c.set(output, &shape)?;
        let end = length
            .constant()
            .map_or(usize::MAX, |length| (length as usize).saturating_add(start));
        if let Some((from, elements)) = source.as_ref().filter(|(from, _)| end <= from[axis]) {
            let positions = index::gathered(from, axis, &Vec::from_iter(start..end));
            c.fold(output, positions.into_iter().map(|at| elements[at]));
        }
        start = end;
    }
    Some(())
}

pub fn reverse(c: &mut Call<'_>) -> Option<()> {
    c.expect_rank_from(0, 2)?;
    if let Some(axis @ 0..=1) = c.int("batch_axis").or(Some(1)) {
        c.expect_length("the batch size and the count of lengths", 1, c.at(0, axis))?;
    }
    c.set(0, c.shape(0)?)
}

fn fold_repeated(c: &mut Call<'_>) -> Option<()> {
    if c.foldable_output(0).is_none() && c.count(0) == 1 && c.has_elements(0) {
        c.outputs.first_mut()?.content = Content::Filled(c.scalar(0).into());
    }
    c.fold_moved(index::repeated)
}

pub fn expand(c: &mut Call<'_>) -> Option<()> {
    let from = c.shape(0)?;
    let target = c.sizes(1)?;
    let from_last = |sizes: &[Dim], back: usize| {
        sizes
            .len()
            .checked_sub(back)
            .map_or((0, Dim::ONE), |axis| (axis, sizes[axis]))
    };
    let size = |back| {
        let (axis, size) = from_last(from, back);
        let asked = Operand::element(1, from_last(&target, back).1);
        Some(broadcast_size(c, Operand::axis(0, axis, size), asked)?.size)
    };
    let rank = from.len().max(target.len());
    c.set(0, &(1..=rank).rev().map(size).collect::<Option<Shape>>()?)?;
    fold_repeated(c)
}

pub fn tile(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    c.set_rank(0, shape.len())?;
    if c.has(2) {
        let axis = c.axis(c.scalar(2).dim().constant()?, shape.len())?;
        shape[axis] = c.d.mul(shape[axis], c.scalar(1).dim());
    } else {
        let repeats = c.sizes(1)?;
        c.expect_items("repeats", 1, repeats.len(), shape.len())?;
        for (size, times) in shape.iter_mut().zip(repeats) {
            *size = c.d.mul(*size, times);
        }
    }
    c.set(0, &shape)?;
    fold_repeated(c)
}

pub fn exact_quotient(c: &Call<'_>, axis: i64, by: Dim) -> Option<Dim> {
    let size = c.dim(0, axis);
    if c.d.rem(size, by).constant().is_some_and(|rest| rest != 0) {
        return c.fail(
            format!("{} is not a multiple of {}", c.d.text(size), c.d.text(by)),
            &[c.at(0, axis)],
        );
    }
    Some(c.d.floor_div(size, by))
}

pub fn depth_to_space(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, _, height, width] = c.ranked(0)?;
    let block = c.int("blocksize")?;
    let channels = exact_quotient(c, 1, d.mul(block, block))?;
    let [height, width] = [height, width].map(|size| d.mul(size, block));
    c.set(0, &[batch, channels, height, width])
}

pub fn space_to_depth(c: &mut Call<'_>) -> Option<()> {
    let [batch, channels, ..] = c.ranked::<4>(0)?;
    let block = c.int("blocksize")?.into();
    let depth = c.d.product(&[channels, block, block]);
    let [height, width] = [exact_quotient(c, 2, block)?, exact_quotient(c, 3, block)?];
    c.set(0, &[batch, depth, height, width])
}
