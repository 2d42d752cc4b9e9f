//! Kernels that pick or place elements by their coordinates, as masks and position tables need.

use super::array::{Cell, WideArray, checked_count};
use super::operands::{Operands, Outputs, unsupported_inputs};
use crate::base::error::Result;
use crate::base::index;
use crate::ir::{Attributes, DType};

pub fn tile(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let repeats = o.input(1)?.integers()?;
    let repeated = |(&size, &times): (&usize, &i64)| size.saturating_mul(times as usize);
    let shape: Vec<_> = data.shape.iter().zip(repeats).map(repeated).collect();
    checked_count(&shape)?;
    let positions = index::repeated(&data.shape, &shape).ok_or_else(unsupported_inputs)?;
    Ok(vec![data.taken(shape, &positions)])
}

pub fn triangle(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let [.., rows, columns] = *data.shape else {
        return Err(unsupported_inputs());
    };
    let diagonal = o.list("k", 1)?.first().copied().unwrap_or(0);
    let is_upper = o.node.int_or("upper", 1) != 0;
    let cell = |at: usize| {
        let offset = (at % columns) as i64 - (at / columns % rows) as i64;
        let is_kept = if is_upper {
            offset >= diagonal
        } else {
            offset <= diagonal
        };
        if is_kept { data.cell(at) } else { Cell::Int(0) }
    };
    Ok(vec![data.with_cells((0..data.len()).map(cell))])
}

pub fn pad(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let rank = data.shape.len();
    let pads = o.list("pads", 1)?;
    if pads.len() != 2 * rank
        || o.node.input_at(3).is_some()
        || o.node.text("mode").is_some_and(|mode| mode != "constant")
    {
        return Err(unsupported_inputs());
    }
    let given = o.optional(2)?.and_then(|value| value.cells().next());
    let filler = given.unwrap_or(Cell::Float(o.node.float("value").unwrap_or(0.0)));
    let padded = |axis: usize| {
        (data.shape[axis] as i64)
            .saturating_add(pads[axis])
            .saturating_add(pads[axis + rank]) as usize
    };
    let shape: Vec<_> = (0..rank).map(padded).collect();
    let count = checked_count(&shape)?;
    let [from, to] = [&data.shape, &shape].map(|shape| index::strides(shape));
    let source = |at: usize| {
        let offset = |axis: usize| {
            let place = (at / to[axis] % shape[axis]) as i64;
            let place = usize::try_from(place.checked_sub(pads[axis])?).ok()?;
            (place < data.shape[axis]).then(|| place * from[axis])
        };
        (0..rank).map(offset).sum::<Option<usize>>()
    };
    let cells = (0..count).map(|at| source(at).map_or(filler.clone(), |at| data.cell(at)));
    let padded = WideArray::from_cells(data.dtype, shape.clone(), cells);
    Ok(vec![padded])
}

pub fn non_zero(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let found: Vec<_> = (0..data.len())
        .filter(|&at| data.cell(at).number() != 0.0)
        .collect();
    let axes = index::strides(&data.shape).into_iter().zip(&data.shape);
    let places =
        axes.flat_map(|(stride, size)| found.iter().map(move |at| (at / stride % size) as i64));
    let shape = vec![data.shape.len(), found.len()];
    Ok(vec![WideArray::ints(DType::Int64, shape, places)])
}

/// The positions in `data` that rows of indices pick, with the shape that those have.
fn picked(data: &WideArray, indices: &WideArray) -> Result<(Vec<usize>, Vec<usize>)> {
    let (&depth, lead) = indices
        .shape
        .split_last()
        .filter(|(depth, _)| (1..=data.shape.len()).contains(depth))
        .ok_or_else(unsupported_inputs)?;
    let shape = [lead, &data.shape[depth..]].concat();
    checked_count(&shape)?;
    let strides = index::strides(&data.shape);
    let mut positions = Vec::new();
    for row in indices.integers()?.chunks(depth) {
        let offset =
            |axis: usize| Some(index::wrapped(row[axis], data.shape[axis])? * strides[axis]);
        let first: Option<usize> = (0..depth).map(offset).sum();
        let first = first.ok_or_else(unsupported_inputs)?;
        positions.extend(first..first + strides[depth - 1]);
    }
    Ok((positions, shape))
}

pub fn gather_nd(o: &Operands<'_>) -> Outputs {
    if o.node.flag("batch_dims") {
        return Err(unsupported_inputs());
    }
    let data = o.input(0)?;
    let (positions, shape) = picked(data, o.input(1)?)?;
    Ok(vec![data.taken(shape, &positions)])
}

pub fn scatter_nd(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let updates = o.input(2)?;
    let (positions, shape) = picked(data, o.input(1)?)?;
    if shape != updates.shape || o.node.text("reduction").is_some_and(|how| how != "none") {
        return Err(unsupported_inputs());
    }
    let mut cells: Vec<_> = data.cells().collect();
    for (at, update) in positions.into_iter().zip(updates.cells()) {
        cells[at] = update;
    }
    Ok(vec![data.with_cells(cells)])
}
