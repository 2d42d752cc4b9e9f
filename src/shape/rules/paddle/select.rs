//! Ops that pick elements by position or by value.

use super::ports::{list, named_dtype, number, put, put_as, shape_of, slot};
use super::tensors::set_decreased;
use crate::base::index;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;
use crate::shape::rules::slice::slice_length;

/// The indices are a list, which may come as a column.
fn gather_along(c: &mut Call<'_>, axis: Dim) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    c.set_rank(0, shape.len())?;
    let axis = c.axis(axis.constant()?, shape.len())?;
    let indices = slot(c, "Index")?;
    shape[axis] = c.dim(indices, 0);
    c.set(0, &shape)?;
    if !c.has_elements(0) {
        return None;
    }
    let indices = c.numbers(indices)?;
    c.fold_moved(|from, to| {
        let inside = |&index: &i64| usize::try_from(index).ok().filter(|&at| at < from[axis]);
        let indices: Vec<_> = indices.iter().map(inside).collect::<Option<_>>()?;
        (indices.len() == to[axis]).then(|| index::gathered(from, axis, &indices))
    })
}

pub fn gather(c: &mut Call<'_>) -> Option<()> {
    let axis = match slot(c, "Axis") {
        Some(slot) => c.scalar(slot).dim(),
        None => c.int_or("axis", 0).into(),
    };
    gather_along(c, axis)
}

pub fn index_select(c: &mut Call<'_>) -> Option<()> {
    gather_along(c, c.int("dim").into())
}

pub fn gather_nd(c: &mut Call<'_>) -> Option<()> {
    let (depth, lead) = shape_of(c, "Index")?.split_last()?;
    let indexed = usize::try_from(depth.constant()?).ok()?;
    c.expect_rank_from(0, indexed)?;
    c.set(0, &[lead, &c.shape(0)?[indexed..]].concat())
}

pub fn where_index(c: &mut Call<'_>) -> Option<()> {
    let rank = c.rank(0).filter(|&rank| rank > 0).map(|rank| rank as i64);
    c.set(0, &[Dim::UNKNOWN, rank.into()])
}

fn top_along(c: &mut Call<'_>, axis: i64) -> Option<()> {
    let mut shape = Shape::from(c.shape(0).filter(|shape| !shape.is_empty())?);
    let axis = c.axis(axis, shape.len())?;
    shape[axis] = number(c, "k", "K").known().unwrap_or_else(|| c.d.fresh());
    put(c, "Out", &shape)?;
    put(c, "Indices", &shape)
}

pub fn top_of_last(c: &mut Call<'_>) -> Option<()> {
    top_along(c, -1)
}

pub fn top(c: &mut Call<'_>) -> Option<()> {
    top_along(c, c.int_or("axis", -1))
}

pub fn sample_each_row(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[c.dim(0, 0)])
}

pub fn unique(c: &mut Call<'_>) -> Option<()> {
    let found = c.d.fresh();
    let index_type = named_dtype(c, "dtype");
    let sorts = c.flag("is_sorted");
    let (shape, candidates) = match c.ints("axis") {
        Some(&[axis, ..]) if sorts => {
            let mut shape = Shape::from(c.shape(0)?);
            let axis = c.axis(axis, shape.len())?;
            let candidates = std::mem::replace(&mut shape[axis], found);
            (shape, candidates)
        }
        _ => (Shape::from_elem(found, 1), c.count(0)),
    };
    put(c, "Out", &shape)?;
    put_as(c, "Count", index_type, &[found])?;
    if !sorts || c.flag("return_inverse") {
        put_as(c, "Index", index_type, &[candidates])?;
    }
    if c.flag("return_index") {
        put_as(c, "Indices", index_type, &[found])?;
    }
    if c.flag("return_counts") {
        put_as(c, "Counts", index_type, &[found])?;
    }
    Some(())
}

pub fn strided_slice(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let starts = list(c, "starts", &["StartsTensorList", "StartsTensor"])?;
    let ends = list(c, "ends", &["EndsTensorList", "EndsTensor"])?;
    let steps = list(c, "strides", &["StridesTensorList", "StridesTensor"])?;
    let axes = c.axes(&list(c, "axes", &[])?, shape.len())?;
    for (index, axis) in axes.into_iter().enumerate() {
        let step = *steps.get(index).filter(|&&step| step != 0)?;
        let end = match *ends.get(index)? {
            // Going backwards, -1 lies before the first element.
            end if end == -1 && c.d.less(step, 0) => i64::from(i32::MIN).into(),
            end => end,
        };
        shape[axis] = slice_length(c.d, *starts.get(index)?, end, step, shape[axis]);
    }
    set_decreased(c, &shape)
}
