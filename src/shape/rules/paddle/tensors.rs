//! Ops that convert, reshape, join or cut tensors.

use super::ports::{SHAPE, list, slots};
use crate::base::index;
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::{Shape, without_axes};
use crate::shape::rules::{elementwise, rearrange, reshape, slice};

pub fn cast(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, DType::from_paddle(c.int("out_dtype")?));
    elementwise::convert(c)
}

pub fn reshape(c: &mut Call<'_>) -> Option<()> {
    reshape::reshape_to(c, list(c, "shape", &["ShapeTensor", SHAPE])?)
}

pub fn flatten(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0).filter(|shape| !shape.is_empty())?;
    let first = c.axis(c.int("start_axis")?, shape.len())?;
    let last = c.axis(c.int("stop_axis")?, shape.len())?;
    let merged = c.d.product(shape.get(first..=last)?);
    c.set(
        0,
        &[&shape[..first], &[merged], &shape[last + 1..]].concat(),
    )
}

/// A listed axis that is not 1 stays.
pub fn squeeze(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    let axes = c.axes(&list(c, "axes", &[])?, shape.len())?;
    let goes = |axis: usize| {
        if axes.is_empty() || axes.contains(&axis) {
            c.d.equal(shape[axis], Dim::ONE)
        } else {
            Some(false)
        }
    };
    let gone: Vec<_> = (0..shape.len()).map(goes).collect::<Option<_>>()?;
    c.set(0, &without_axes(shape, |axis| gone[axis]))
}

pub fn unsqueeze(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    for axis in list(c, "axes", &["AxesTensorList", "AxesTensor"])?
        .iter()
        .take(crate::shape::fact::MAX_RANK)
    {
        shape.insert(c.axis(axis.constant()?, shape.len() + 1)?, Dim::ONE);
    }
    c.set(0, &shape)
}

pub fn transpose(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    let order = index::permutation(c.ints("axis")?, shape.len())?;
    c.set(0, &order.iter().map(|&axis| shape[axis]).collect::<Shape>())
}

pub fn concat(c: &mut Call<'_>) -> Option<()> {
    if slots(c, "AxisTensor").next().is_some() {
        return None;
    }
    rearrange::concat(c)
}

pub fn split(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(
        list(c, "axis", &["AxisTensor"])?.first()?.constant()?,
        shape.len(),
    )?;
    let whole = shape[axis];
    let sections = list(c, "sections", &["SectionsTensorList"]).unwrap_or_default();
    let rest = d.sub(
        whole,
        d.sum(sections.iter().copied().filter(|&section| section != -1)),
    );
    for output in 0..c.outputs.len() {
        shape[axis] = match c.int_or("num", 0) {
            0 => sections
                .get(output)
                .map(|&section| if section == -1 { rest } else { section })?,
            parts => d.floor_div(whole, parts),
        };
        c.set(output, &shape)?;
    }
    Some(())
}

/// Sets a slice's shape without the axes in `decrease_axis`. At least a vector is left.
pub fn set_decreased(c: &mut Call<'_>, shape: &[Dim]) -> Option<()> {
    let dropped = list(c, "decrease_axis", &[]).unwrap_or_default();
    let dropped = c.axes(&dropped, shape.len())?;
    let kept = without_axes(shape, |axis| dropped.contains(&axis));
    c.set(0, if kept.is_empty() { &[Dim::ONE] } else { &kept })
}

pub fn slice(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let starts = list(c, "starts", &["StartsTensor", "StartsTensorList"])?;
    let ends = list(c, "ends", &["EndsTensor", "EndsTensorList"])?;
    let axes = c.axes(&list(c, "axes", &[])?, shape.len())?;
    for (index, axis) in axes.into_iter().enumerate() {
        let (&start, &end) = starts.get(index).zip(ends.get(index))?;
        shape[axis] = slice::slice_length(c.d, start, end, Dim::ONE, shape[axis]);
    }
    set_decreased(c, &shape)?;
    let start = starts.first()?.constant()?;
    let end = ends.first()?.constant()?;
    c.fold_moved(|from, _| {
        let [size] = *from else { return None };
        let (first, len) = index::slice_bounds(start, end, 1, size as i64);
        Some((first as usize..(first + len) as usize).collect())
    })
}
