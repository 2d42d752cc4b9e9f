//! Ops that sum up axes.

use super::ports::list;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;

/// Paddle Lite returns one element, not a scalar, when no axis is left.
pub fn at_least_a_vector(sizes: impl Iterator<Item = Dim>) -> Shape {
    Some(sizes.collect::<Shape>())
        .filter(|shape| !shape.is_empty())
        .unwrap_or_else(|| Shape::from_elem(Dim::ONE, 1))
}

pub fn along_axes(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    let axes = if c.flag("reduce_all") {
        Default::default()
    } else {
        c.axes(&list(c, "dim", &[])?, shape.len())?
    };
    let size = |axis| {
        if axes.is_empty() || axes.contains(&axis) {
            c.flag("keep_dim").then_some(Dim::ONE)
        } else {
            Some(shape[axis])
        }
    };
    c.set(0, &at_least_a_vector((0..shape.len()).filter_map(size)))
}

pub fn accumulate(c: &mut Call<'_>) -> Option<()> {
    if c.flag("flatten") {
        return c.set(0, &[c.count(0)]);
    }
    c.set(0, c.shape(0)?)
}
