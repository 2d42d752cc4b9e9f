//! Ops that sum up axes.

use super::ports::{list, named_dtype};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;
use crate::shape::rules::reduce::reduced;

/// The major and the minor version of the converter, which some builds replace with a commit.
fn release(c: &Call<'_>) -> Option<[u32; 2]> {
    let (_, producer) = c
        .node
        .model
        .metadata()
        .find(|&(key, _)| key == "producer")?;
    let (_, version) = producer.rsplit_once(" v")?;
    let mut numbers = version.split(|letter: char| !letter.is_ascii_digit());
    Some([numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?])
}

/// Where no axis is left, releases before 2.14 return one element instead of a scalar.
fn set_reduced(c: &mut Call<'_>, shape: &[Dim]) -> Option<()> {
    if shape.is_empty() && release(c).is_none_or(|release| release < [2, 14]) {
        return c.set(0, &[Dim::ONE]);
    }
    c.set(0, shape)
}

pub fn along_axes(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    let axes = if c.flag("reduce_all") || shape.is_empty() {
        Default::default()
    } else {
        c.axes(&list(c, "dim", &[])?, shape.len())?
    };
    let is_reduced = |axis| axes.is_empty() || axes.contains(&axis);
    set_reduced(c, &reduced(shape, c.flag("keep_dim"), is_reduced))
}

pub fn accumulate(c: &mut Call<'_>) -> Option<()> {
    if c.flag("flatten") {
        return c.set(0, &[c.count(0)]);
    }
    c.set(0, c.shape(0)?)
}

pub fn whole(c: &mut Call<'_>) -> Option<()> {
    set_reduced(c, &[])
}

fn along_one_axis(c: &Call<'_>, keeps_axis: bool) -> Option<Shape> {
    let shape = c.shape(0).filter(|shape| !shape.is_empty())?;
    let axis = c.axis(c.int("axis")?, shape.len())?;
    Some(reduced(shape, keeps_axis, |other| other == axis))
}

pub fn norm(c: &mut Call<'_>) -> Option<()> {
    match (c.flag("asvector"), c.flag("keepdim")) {
        // Releases disagree about the rank.
        (true, true) => None,
        (true, false) => whole(c),
        (false, keeps_axis) => set_reduced(c, &along_one_axis(c, keeps_axis)?),
    }
}

/// Paddle Lite ignores `flatten`, and returns a scalar for a vector in every release.
pub fn arg_max(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "dtype").or(Some(DType::Int64)));
    c.set(0, &along_one_axis(c, c.flag("keepdims"))?)
}
