//! The kernels that constant masks and position tables need, and that predictions do not.

use crate::base::error::{Error, Result};
use crate::base::index;
use crate::ir::{Attributes, DType, Node};
use crate::ops::{Binary, Standard};
use crate::trees::pipeline::{
    self, Array, Cell, Operands, Outputs, broadcast_shape, checked_count, combine,
};

type Kernel = fn(&Operands<'_>) -> Outputs;

pub fn find(node: Node<'_>) -> Option<Kernel> {
    Some(match node.standard() {
        Some(Standard::Cos) => |o| map(o, f64::cos),
        Some(Standard::Sin) => |o| map(o, f64::sin),
        Some(Standard::GatherND) => gather_nd,
        Some(Standard::IsInf) => is_infinite,
        Some(Standard::MatMul) => mat_mul,
        Some(Standard::Mod) => modulo,
        Some(Standard::NonZero) => non_zero,
        Some(Standard::Pad) => pad,
        Some(Standard::Range) => range,
        Some(Standard::ScatterND) => scatter_nd,
        Some(Standard::Tile) => tile,
        Some(Standard::Trilu) => triangle,
        // Near 0 its result depends on the runtime's precision.
        Some(Standard::LogSoftmax) => return None,
        _ => return pipeline::kernel(node),
    })
}

fn misfit() -> Error {
    Error::unsupported("these inputs are left to the runtime")
}

fn map(o: &Operands<'_>, function: fn(f64) -> f64) -> Outputs {
    let input = o.input(0)?;
    let numbers = input.numbers()?;
    Ok(vec![Array::floats(
        input.dtype,
        input.shape.clone(),
        numbers.iter().copied().map(function),
    )])
}

fn is_infinite(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let numbers = input.numbers()?;
    let is_sought = |number: f64| {
        o.node.int_or(
            if number < 0.0 {
                "detect_negative"
            } else {
                "detect_positive"
            },
            1,
        ) != 0
    };
    let found = numbers
        .iter()
        .map(|&number| (number.is_infinite() && is_sought(number)).into());
    Ok(vec![Array::ints(DType::Bool, input.shape.clone(), found)])
}

fn modulo(o: &Operands<'_>) -> Outputs {
    let operation = match o.node.flag("fmod") {
        true => Binary::TruncatedMod,
        false if o.input(0)?.dtype.is_integral() => Binary::Mod,
        false => return Err(misfit()),
    };
    Ok(vec![combine(operation, o.input(0)?, o.input(1)?)?])
}

fn range(o: &Operands<'_>) -> Outputs {
    let dtype = o.input(0)?.dtype;
    let bound = |slot| {
        o.input(slot)?
            .numbers()?
            .first()
            .copied()
            .ok_or_else(misfit)
    };
    let [start, limit, step] = [bound(0)?, bound(1)?, bound(2)?];
    let len = checked_count(&[((limit - start) / step).ceil() as usize])?;
    // onnxruntime adds the step up, rounding each time.
    let items = std::iter::successors(Some(start), |item| Some(dtype.round(item + step)));
    Ok(vec![Array::floats(dtype, vec![len], items.take(len))])
}

fn tile(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let repeats = o.input(1)?.integers()?;
    let sizes = data
        .shape
        .iter()
        .zip(repeats)
        .map(|(&size, &times)| size.saturating_mul(times as usize));
    let shape: Vec<_> = sizes.collect();
    checked_count(&shape)?;
    let positions = index::repeated(&data.shape, &shape).ok_or_else(misfit)?;
    Ok(vec![data.taken(shape, &positions)])
}

fn triangle(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let [.., rows, columns] = *data.shape else {
        return Err(misfit());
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
    Ok(vec![Array::from_cells(
        data.dtype,
        data.shape.clone(),
        (0..data.len()).map(cell),
    )])
}

fn pad(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let rank = data.shape.len();
    let pads = o.list("pads", 1)?;
    if pads.len() != 2 * rank
        || o.node.input_at(3).is_some()
        || o.node.text("mode").is_some_and(|mode| mode != "constant")
    {
        return Err(misfit());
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
            let place =
                usize::try_from(((at / to[axis] % shape[axis]) as i64).checked_sub(pads[axis])?)
                    .ok()?;
            (place < data.shape[axis]).then(|| place * from[axis])
        };
        (0..rank).map(offset).sum::<Option<usize>>()
    };
    let cells = (0..count).map(|at| source(at).map_or(filler.clone(), |at| data.cell(at)));
    Ok(vec![Array::from_cells(data.dtype, shape.clone(), cells)])
}

fn non_zero(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let found: Vec<_> = (0..data.len())
        .filter(|&at| data.cell(at).number() != 0.0)
        .collect();
    let axes = index::strides(&data.shape).into_iter().zip(&data.shape);
    let places =
        axes.flat_map(|(stride, size)| found.iter().map(move |at| (at / stride % size) as i64));
    Ok(vec![Array::ints(
        DType::Int64,
        vec![data.shape.len(), found.len()],
        places,
    )])
}

/// The positions in `data` that rows of indices pick, with the shape that those have.
fn picked(data: &Array, indices: &Array) -> Result<(Vec<usize>, Vec<usize>)> {
    let (&depth, lead) = indices
        .shape
        .split_last()
        .filter(|(depth, _)| (1..=data.shape.len()).contains(depth))
        .ok_or_else(misfit)?;
    let shape = [lead, &data.shape[depth..]].concat();
    checked_count(&shape)?;
    let strides = index::strides(&data.shape);
    let mut positions = Vec::new();
    for row in indices.integers()?.chunks(depth) {
        let offset =
            |axis: usize| Some(index::wrapped(row[axis], data.shape[axis])? * strides[axis]);
        let first = (0..depth)
            .map(offset)
            .sum::<Option<usize>>()
            .ok_or_else(misfit)?;
        positions.extend(first..first + strides[depth - 1]);
    }
    Ok((positions, shape))
}

fn gather_nd(o: &Operands<'_>) -> Outputs {
    let data = Some(o.input(0)?)
        .filter(|_| !o.node.flag("batch_dims"))
        .ok_or_else(misfit)?;
    let (positions, shape) = picked(data, o.input(1)?)?;
    Ok(vec![data.taken(shape, &positions)])
}

fn scatter_nd(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let updates = o.input(2)?;
    let (positions, shape) = picked(data, o.input(1)?)?;
    if shape != updates.shape
        || o.node
            .text("reduction")
            .is_some_and(|reduction| reduction != "none")
    {
        return Err(misfit());
    }
    let mut cells: Vec<_> = data.cells().collect();
    for (at, update) in positions.into_iter().zip(updates.cells()) {
        cells[at] = update;
    }
    Ok(vec![Array::from_cells(
        data.dtype,
        data.shape.clone(),
        cells,
    )])
}

fn mat_mul(o: &Operands<'_>) -> Outputs {
    let [left, right] = [o.input(0)?, o.input(1)?];
    let (Some((left_lead, &[rows, inner])), Some((right_lead, &[other_inner, columns]))) = (
        left.shape.split_last_chunk(),
        right.shape.split_last_chunk(),
    ) else {
        return pipeline::kernel(o.node).ok_or_else(misfit)?(o);
    };
    let lead = broadcast_shape([left_lead, right_lead])?;
    let [a_at, b_at] = [left_lead, right_lead]
        .map(|own| index::repeated(own, &lead).filter(|_| inner == other_inner));
    let (a_at, b_at) = a_at.zip(b_at).ok_or_else(misfit)?;
    let [a, b] = [left.numbers()?, right.numbers()?];
    let dot = |at: usize| {
        let batch = at / (rows * columns);
        let row = &a[(a_at[batch] * rows + at / columns % rows) * inner..][..inner];
        let first = b_at[batch] * inner * columns + at % columns;
        row.iter().enumerate().fold(0.0, |sum, (step, item)| {
            sum + item * b[first + step * columns]
        })
    };
    let shape = [&lead[..], &[rows, columns]].concat();
    let count = checked_count(&shape)?;
    Ok(vec![Array::floats(left.dtype, shape, (0..count).map(dot))])
}
