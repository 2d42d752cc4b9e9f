//! Kernels that rearrange elements without computing.

use super::Lists;
use super::array::{Data, Grouping, WideArray, broadcast_shape, checked_count};
use super::operands::{Operands, Outputs, index, indices};
use crate::base::error::{Error, Result};
use crate::base::index;
use crate::ir::{Attributes, DType};

fn sizes(list: &[i64]) -> Result<Vec<usize>> {
    let size = |&size: &i64| {
        usize::try_from(size).map_err(|_| Error::malformed(format!("{size} is no size")))
    };
    list.iter().map(size).collect()
}

pub fn identity(o: &Operands<'_>) -> Outputs {
    Ok(vec![o.input(0)?.clone()])
}

pub fn shape(o: &Operands<'_>) -> Outputs {
    let shape = &o.input(0)?.shape;
    let (start, end) = (o.node.int_or("start", 0), o.node.int_or("end", i64::MAX));
    let (first, len) = index::slice_bounds(start, end, 1, shape.len() as i64);
    let (first, len) = (first as usize, len as usize);
    let sizes = shape[first..][..len].iter().map(|&size| size as i64);
    Ok(vec![WideArray::ints(DType::Int64, vec![len], sizes)])
}

pub fn constant_of_shape(o: &Operands<'_>) -> Outputs {
    let shape = sizes(o.input(0)?.integers()?)?;
    let given = o.node.attribute_value("value");
    let value = match given.and_then(|value| value.tensor()) {
        Some(id) => {
            let dtype = o.node.model.tensor(id).dtype();
            WideArray::from_elements(dtype, Vec::new(), &o.node.elements("value")?)?
        }
        None => WideArray::floats(DType::Float32, Vec::new(), [0.0]),
    };
    let positions = vec![0; checked_count(&shape)?];
    Ok(vec![value.taken(shape, &positions)])
}

pub fn reshape(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let mut target = o.list("shape", 1)?;
    if o.node.int_or("allowzero", 0) == 0 {
        for (size, &copied) in target.iter_mut().zip(&data.shape) {
            if *size == 0 {
                *size = copied as i64;
            }
        }
    }
    if let Some(open) = target.iter().position(|&size| size == -1) {
        target[open] = 1;
        target[open] = (data.len() / index::count(&sizes(&target)?).max(1)) as i64;
    }
    Ok(vec![data.reshaped(sizes(&target)?)?])
}

pub fn flatten(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let rank = data.shape.len();
    let (outer, inner) = data.shape.split_at(match o.node.int_or("axis", 1) {
        axis if axis == rank as i64 => rank,
        _ => o.axis(1, rank)?,
    });
    let shape = vec![index::count(outer), index::count(inner)];
    Ok(vec![data.reshaped(shape)?])
}

pub fn squeeze(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let axes = indices(&o.list("axes", 1)?, data.shape.len())?;
    let kept = data.shape.iter().enumerate().filter(|&(axis, &size)| {
        if axes.is_empty() {
            size != 1
        } else {
            !axes.contains(&axis)
        }
    });
    Ok(vec![data.reshaped(kept.map(|(_, &size)| size).collect())?])
}

pub fn unsqueeze(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let listed = o.list("axes", 1)?;
    let mut axes = indices(&listed, data.shape.len() + listed.len())?;
    axes.sort_unstable();
    let mut shape = data.shape.clone();
    for axis in axes {
        shape.insert(axis.min(shape.len()), 1);
    }
    Ok(vec![data.reshaped(shape)?])
}

pub fn transpose(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let listed = o.node.integers("perm")?;
    let rank = data.shape.len();
    let order = if listed.is_empty() {
        Some((0..rank).rev().collect())
    } else {
        index::permutation(&listed, rank)
    };
    let order = order.ok_or_else(|| Error::malformed("perm does not fit the input"))?;
    Ok(vec![data.transposed(&order)])
}

pub fn expand(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let shape = broadcast_shape([&*data.shape, &sizes(o.input(1)?.integers()?)?])?;
    Ok(vec![data.broadcast_to(&shape)?.into_owned()])
}

/// Takes `picked` along one axis, whose place the axes `new` then take.
pub fn along(data: &WideArray, axis: usize, picked: &[usize], new: &[usize]) -> Result<WideArray> {
    let shape = [&data.shape[..axis], new, &data.shape[axis + 1..]].concat();
    checked_count(&shape)?;
    Ok(data.taken(shape, &index::gathered(&data.shape, axis, picked)))
}

pub fn slice(o: &Operands<'_>) -> Outputs {
    let mut data = o.input(0)?.clone();
    let axes = o.list("axes", 3)?;
    let steps = o.list("steps", 4)?;
    let bounds = o.list("starts", 1)?.into_iter().zip(o.list("ends", 2)?);
    for (at, (start, end)) in bounds.enumerate() {
        let axis = index(axes.get(at).copied().unwrap_or(at as i64), data.shape.len())?;
        let step = steps.get(at).copied().unwrap_or(1);
        if step == 0 {
            return Err(Error::malformed("a step is 0"));
        }
        let (first, len) = index::slice_bounds(start, end, step, data.shape[axis] as i64);
        let picked: Vec<_> = (0..len).map(|at| (first + at * step) as usize).collect();
        data = along(&data, axis, &picked, &[picked.len()])?;
    }
    Ok(vec![data])
}

pub fn split(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let parts = o.node.outputs().len().max(1);
    let axis = o.axis(0, data.shape.len())?;
    let mut rest = 0..data.shape[axis];
    let mut lengths = sizes(&o.list("split", 1)?)?;
    lengths.resize(parts, rest.len().div_ceil(parts));
    let part = |length| {
        let picked: Vec<_> = rest.by_ref().take(length).collect();
        along(data, axis, &picked, &[picked.len()])
    };
    lengths.into_iter().map(part).collect()
}

pub fn gather(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let picked = o.input(1)?;
    let axis = o.axis(0, data.shape.len())?;
    let places = indices(picked.integers()?, data.shape[axis])?;
    Ok(vec![along(data, axis, &places, &picked.shape)?])
}

pub fn gather_elements(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let picked = o.input(1)?;
    let axis = o.axis(0, data.shape.len())?;
    let positions = index::gathered_elements(&data.shape, axis, &picked.shape, picked.integers()?)
        .ok_or_else(|| Error::malformed("an index is out of range"))?;
    Ok(vec![data.taken(picked.shape.clone(), &positions)])
}

pub fn extract_features(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let picked = o.input(1)?;
    let axis = index(-1, data.shape.len())?;
    let new = [1, picked.len()];
    let places = indices(picked.integers()?, data.shape[axis])?;
    Ok(vec![along(data, axis, &places, &new[axis.min(1)..])?])
}

pub fn join(parts: &[&WideArray], axis: usize) -> Result<WideArray> {
    let without_axis = |part: &WideArray| {
        part.shape
            .get(axis)
            .map(|_| [&part.shape[..axis], &part.shape[axis + 1..]].concat())
    };
    if let Some(odd) = parts
        .iter()
        .find(|part| without_axis(part) != without_axis(parts[0]) || part.dtype != parts[0].dtype)
    {
        return Err(Error::malformed(format!(
            "it cannot join {} {:?} and {} {:?}",
            parts[0].dtype, parts[0].shape, odd.dtype, odd.shape
        )));
    }
    let mut shape = parts[0].shape.clone();
    shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
    checked_count(&shape)?;
    let outer = index::count(&shape[..axis]);
    let mut floats = Vec::new();
    let mut ints = Vec::new();
    let mut texts = Vec::new();
    for part in parts {
        match &part.data {
            Data::Float(values) => floats.push(values.as_slice()),
            Data::Int(values) => ints.push(values.as_slice()),
            Data::Text(values) => texts.push(values.as_slice()),
        }
    }
    let data = match parts[0].data {
        Data::Float(_) => Data::Float(index::concatenated(&floats, outer)),
        Data::Int(_) => Data::Int(index::concatenated(&ints, outer)),
        Data::Text(_) => Data::Text(index::concatenated(&texts, outer)),
    };
    Ok(WideArray::of(parts[0].dtype, shape, data))
}

pub fn concat(o: &Operands<'_>) -> Outputs {
    let parts = o.all()?;
    Ok(vec![join(&parts, o.axis(1, parts[0].shape.len())?)?])
}

/// A sequence that the graph returns reads the same as its items stacked. Items that differ in
/// shape are laid side by side, row by row.
pub fn stack(o: &Operands<'_>) -> Outputs {
    let items = o.all()?;
    let joined = |shape: &dyn Fn(&WideArray) -> Vec<usize>, axis| {
        let parts = items.iter().map(|item| item.reshaped(shape(item)));
        let parts: Vec<_> = parts.collect::<Result<_>>()?;
        join(&parts.iter().collect::<Vec<_>>(), axis)
    };
    if items.iter().all(|item| item.shape == items[0].shape) {
        return Ok(vec![joined(&|item| [&[1], &*item.shape].concat(), 0)?]);
    }
    let row_shape = |item: &WideArray| item.shape.get(1..).unwrap_or_default().to_vec();
    let rows = |item: &WideArray| item.shape.first().copied().unwrap_or(1);
    let table = joined(&|item| vec![rows(item), index::count(&row_shape(item))], 1)?;
    let grouping = Grouping::Items(items.iter().map(|item| row_shape(item)).collect());
    Ok(vec![table.grouped(grouping)])
}
