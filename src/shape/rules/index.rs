//! Operators that select elements by index or by value.

use crate::base::index;
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::{Content, Shape};
use crate::shape::scalar::Scalar;

fn gathered_shape(c: &Call<'_>, axis: i64) -> Option<(usize, Shape)> {
    let data = c.shape(0)?;
    let indices = c.shape(1)?;
    let axis = c.axis(axis, data.len())?;
    let shape = [&data[..axis], indices, &data[axis + 1..]].concat();
    Some((axis, shape.into()))
}

pub fn gather(c: &mut Call<'_>) -> Option<()> {
    let (axis, shape) = gathered_shape(c, c.int_or("axis", 0))?;
    c.set(0, &shape)?;
    let len = c.dim(0, axis as i64).constant()? as usize;
    let in_range = |&index: &i64| {
        let mismatch = || {
            c.fail(
                format!("index {index} is outside an axis of {len}"),
                &[Operand::element(1, index.into()), c.at(0, axis as i64)],
            )
        };
        index::wrapped(index, len).or_else(mismatch)
    };
    let indices: Vec<_> = c.numbers(1)?.iter().map(in_range).collect::<Option<_>>()?;
    c.fold_moved(|from, _| Some(index::gathered(from, axis, &indices)))
}

pub fn gather_quantised(c: &mut Call<'_>) -> Option<()> {
    let (_, mut shape) = gathered_shape(c, c.int_or("gather_axis", 0))?;
    if c.input(0).dtype? == DType::UInt8 {
        *shape.last_mut()? =
            c.d.mul(*shape.last()?, c.d.floor_div(8, c.int_or("bits", 4)));
    }
    c.set(0, &shape)
}

pub fn gather_elements(c: &mut Call<'_>) -> Option<()> {
    c.set(0, c.shape(1)?)?;
    let axis = c.axis(c.int_or("axis", 0), c.rank(0)?)?;
    if !c.has_elements(0) {
        return None;
    }
    let indices = c.numbers(1)?;
    c.fold_moved(|from, to| index::gathered_elements(from, axis, to, &indices))
}

pub fn gather_nd(c: &mut Call<'_>) -> Option<()> {
    let data = c.shape(0)?;
    let (depth, lead) = c.shape(1)?.split_last()?;
    let indexed =
        usize::try_from(depth.constant()?.checked_add(c.int_or("batch_dims", 0))?).ok()?;
    c.expect_rank_from(0, indexed)?;
    c.set(0, &[lead, &data[indexed..]].concat())
}

/// ScatterND, whose updates hold one slice of the data for each list of indices.
pub fn scatter_slices(c: &mut Call<'_>) -> Option<()> {
    check_slices(c);
    scatter(c)
}

fn check_slices(c: &Call<'_>) -> Option<()> {
    c.expect_rank_from(1, 1)?;
    let lists = c.rank(1)? - 1;
    let indexed = usize::try_from(c.dim(1, -1).constant()?).ok()?;
    c.expect_rank_from(0, indexed)?;
    let axes = |slot, range: std::ops::Range<usize>| range.map(move |axis| c.at(slot, axis as i64));
    let wanted: Vec<_> = axes(1, 0..lists)
        .chain(axes(0, indexed..c.rank(0)?))
        .collect();
    let rank = c.rank(2)?;
    if rank != wanted.len() {
        let message = format!("the updates need {} axes but have {rank}", wanted.len());
        return c.fail(message, &[0, 1, 2].map(Operand::whole));
    }
    let mut pairs = wanted.into_iter().zip(axes(2, 0..rank));
    let (wanted, given) = pairs.find(|(a, b)| c.d.equal(a.size, b.size) == Some(false))?;
    c.unify("the sizes of the slices and their updates", wanted, given)
        .map(drop)
}

/// Only assignment into a vector is folded, which is how exporters change one entry of a shape.
pub fn scatter(c: &mut Call<'_>) -> Option<()> {
    c.set(0, c.shape(0)?)?;
    if let Some(axis) = c.int("axis") {
        c.axis(axis, c.rank(0)?)?;
    }
    if c.rank(0)? != 1 || c.text("reduction").is_some_and(|mode| mode != "none") {
        return None;
    }
    let mut elements = c.array(0)?.1.to_vec();
    let indices = c.numbers(1)?;
    let updates = c.partial_elements(2)?;
    for (&index, &update) in indices.iter().zip(updates.iter()) {
        let at = index::wrapped(index, elements.len())?;
        elements[at] = update;
    }
    c.fold(0, elements)
}

fn count_true(c: &Call<'_>, slot: usize) -> Option<Dim> {
    if let Content::Filled(value) = &c.input(slot).content {
        return Some(if value.is_true(c.d)? {
            c.count(slot)
        } else {
            Dim::ZERO
        });
    }
    c.elements(slot)?
        .iter()
        .map(|element| element.is_true(c.d).map(i64::from))
        .sum::<Option<i64>>()
        .map(Dim::from)
}

pub fn compress(c: &mut Call<'_>) -> Option<()> {
    let kept = |len| match count_true(c, 1) {
        Some(count) if c.d.at_most(c.count(1), len) => count,
        _ => Dim::UNKNOWN,
    };
    let Some(axis) = c.int("axis") else {
        return c.set(0, &[kept(c.count(0))]);
    };
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(axis, shape.len())?;
    shape[axis] = kept(shape[axis]);
    c.set(0, &shape)
}

pub fn non_zero(c: &mut Call<'_>) -> Option<()> {
    // Runtimes disagree about a scalar.
    let rank = c.rank(0).filter(|&rank| rank > 0).map(|rank| rank as i64);
    c.set(0, &[rank.into(), count_true(c, 0).unwrap_or(Dim::UNKNOWN)])?;
    let (_, elements) = c.array(0)?;
    if rank != Some(1) {
        return None;
    }
    let d = c.d;
    let found = (0..elements.len()).filter(|&at| elements[at].is_true(d) == Some(true));
    c.fold(0, found.map(|at| Scalar::Int((at as i64).into())))
}

pub fn unique(c: &mut Call<'_>) -> Option<()> {
    let found = c.d.fresh();
    c.set(1, &[found])?;
    c.set(3, &[found])?;
    let Some(axis) = c.int("axis") else {
        c.set(2, &[c.count(0)])?;
        return c.set(0, &[found]);
    };
    c.set(2, &[c.dim(0, axis)])?;
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(axis, shape.len())?;
    shape[axis] = found;
    c.set(0, &shape)
}

pub fn top_k(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(c.int_or("axis", -1), shape.len())?;
    if c.has(1)
        && let Some(count) = c.count(1).constant()
    {
        c.expect_items("k", 1, count as usize, 1)?;
    }
    let k = if c.has(1) {
        c.scalar(1).dim()
    } else {
        c.int("k").into()
    };
    if c.d.less(shape[axis], k) {
        let message = format!(
            "k is more than the axis holds, {} against {}",
            c.d.text(k),
            c.d.text(shape[axis])
        );
        return c.fail(message, &[Operand::element(1, k), c.at(0, axis as i64)]);
    }
    shape[axis] = k.known().unwrap_or_else(|| c.d.fresh());
    c.set(0, &shape)?;
    c.set(1, &shape)
}

pub fn non_max_suppression(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[Dim::UNKNOWN, 3.into()])
}
