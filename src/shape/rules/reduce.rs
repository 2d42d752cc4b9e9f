//! Operators that collapse or accumulate along axes.

use crate::base::index;
use crate::ir::Attributes;
use crate::ops::Binary;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::{Shape, without_axes};
use crate::shape::scalar::Scalar;

/// `shape` with the reduced axes set to 1 or dropped.
pub fn reduced(shape: &[Dim], keeps_axes: bool, is_reduced: impl Fn(usize) -> bool) -> Shape {
    if !keeps_axes {
        return without_axes(shape, is_reduced);
    }
    let size = |(axis, &size)| if is_reduced(axis) { Dim::ONE } else { size };
    shape.iter().enumerate().map(size).collect()
}

fn collapse(c: &mut Call<'_>, listed: &[Dim]) -> Option<()> {
    let shape = c.shape(0)?;
    let keeps = c.int_or("keepdims", 1) != 0;
    if shape.is_empty() {
        return c.set(0, &[]);
    }
    let Some(axes) = c.axes(listed, shape.len()) else {
        let dropped = if keeps { 0 } else { listed.len() };
        return c.set_rank(0, shape.len().checked_sub(dropped)?);
    };
    let is_reduced = |axis| axes.is_empty() || axes.contains(&axis);
    c.set(0, &reduced(shape, keeps, is_reduced))
}

pub fn reduce(c: &mut Call<'_>) -> Option<()> {
    let keeps = c.int_or("keepdims", 1) != 0;
    let listed = if c.has_list("axes", 1) {
        c.list("axes", 1)
    } else {
        Some(Shape::new())
    };
    let Some(listed) = listed else {
        if !keeps {
            return None;
        }
        return c.set_rank(0, c.rank(0)?);
    };
    if listed.is_empty() && c.flag("noop_with_empty_axes") {
        return c.set(0, c.shape(0)?);
    }
    if listed.is_empty() && !keeps {
        c.set(0, &[])?;
    }
    collapse(c, &listed)?;
    let d = c.d;
    let op = c.node.op().binary()?;
    let (from, elements) = c.array(0)?;
    let to = c.foldable_output(0)?;
    let axes = c.axes(&listed, from.len().max(1))?;
    let kept: Vec<_> = (0..from.len())
        .map(|axis| {
            if axes.is_empty() || axes.contains(&axis) {
                1
            } else {
                from[axis]
            }
        })
        .collect();
    let mut folded = vec![None; index::count(&to)];
    for (at, &element) in index::repeated(&kept, &from)?
        .into_iter()
        .zip(elements.iter())
    {
        let so_far: &mut Option<Scalar> = folded.get_mut(at)?;
        *so_far = Some(so_far.map_or(element, |so_far| so_far.binary(d, op, element)));
    }
    let identity = Scalar::Int(match op {
        Binary::Add => Dim::ZERO,
        Binary::Mul => Dim::ONE,
        _ => Dim::UNKNOWN,
    });
    c.fold(0, folded.into_iter().map(|sum| sum.unwrap_or(identity)))
}

pub fn quantised_mean(c: &mut Call<'_>) -> Option<()> {
    collapse(c, &c.list("axes", usize::MAX).unwrap_or_default())
}

pub fn arg(c: &mut Call<'_>) -> Option<()> {
    collapse(c, &[c.int_or("axis", 0).into()])
}

pub fn cumulative(c: &mut Call<'_>) -> Option<()> {
    c.set(0, c.shape(0)?)?;
    if let Some(axis) = c.scalar(1).dim().constant() {
        c.axis(axis, c.rank(0)?)?;
    }
    if c.rank(0)? != 1 || c.flag("exclusive") || c.flag("reverse") {
        return None;
    }
    let op = c.node.op().binary()?;
    let mut elements = c.array(0)?.1.to_vec();
    for index in 1..elements.len() {
        elements[index] = elements[index - 1].binary(c.d, op, elements[index]);
    }
    c.fold(0, elements)
}

pub fn loss(c: &mut Call<'_>) -> Option<()> {
    c.unify("the batch sizes", c.at(0, 0), c.at(1, 0))?;
    if let Some(scores) = c.shape(0) {
        c.set(1, scores)?;
    }
    match c.text("reduction") {
        Some("none") => c.set(0, c.shape(1)?),
        _ => c.set(0, &[]),
    }
}
