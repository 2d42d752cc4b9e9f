//! Kernels that work along an axis.

use std::cmp::Ordering;

use super::array::WideArray;
use super::operands::{Operands, Outputs, index, indices};
use crate::base::error::Error;
use crate::base::index;
use crate::ir::{Attributes, DType};

pub struct Reduction {
    /// The result for no elements.
    start: f64,
    /// The first element takes the place of `start`, even if it is NaN.
    keeps_first: bool,
    step: fn(f64, f64) -> f64,
    /// Told the total, and how many elements there were.
    finish: fn(f64, f64) -> f64,
}

impl Reduction {
    const fn new(start: f64, step: fn(f64, f64) -> f64) -> Self {
        Self {
            start,
            keeps_first: false,
            step,
            finish: |total, _| total,
        }
    }

    pub fn run(&self, o: &Operands<'_>) -> Outputs {
        let data = o.input(0)?;
        let axes = indices(&o.list("axes", 1)?, data.shape.len())?;
        // With nothing to collapse, each element is still squared, or loses its sign.
        let (kept, shape) = if axes.is_empty() && o.node.flag("noop_with_empty_axes") {
            (data.shape.clone(), data.shape.clone())
        } else {
            collapsed(o, &data.shape, &axes)
        };
        let mut totals = vec![self.start; index::count(&kept)];
        let places = index::repeated(&kept, &data.shape).unwrap_or_default();
        let mut is_open = vec![self.keeps_first; totals.len()];
        for (at, &value) in places.into_iter().zip(&*data.numbers()?) {
            totals[at] = if std::mem::take(&mut is_open[at]) {
                value
            } else {
                data.dtype.round((self.step)(totals[at], value))
            };
        }
        let count = (data.len() / totals.len().max(1)) as f64;
        let results = totals.into_iter().map(|total| (self.finish)(total, count));
        Ok(vec![WideArray::floats(data.dtype, shape, results)])
    }
}

pub const SUM: Reduction = Reduction::new(0.0, |total, x| total + x);
pub const MEAN: Reduction = Reduction {
    finish: |total, count| total / count,
    ..SUM
};
pub const PRODUCT: Reduction = Reduction::new(1.0, |total, x| total * x);
pub const MAX: Reduction = Reduction {
    keeps_first: true,
    ..Reduction::new(f64::NEG_INFINITY, |best, x| if x > best { x } else { best })
};
pub const MIN: Reduction = Reduction {
    keeps_first: true,
    ..Reduction::new(f64::INFINITY, |best, x| if x < best { x } else { best })
};
pub const L1: Reduction = Reduction::new(0.0, |total, x| total + x.abs());
pub const SQUARES: Reduction = Reduction::new(0.0, |total, x| total + x * x);
pub const L2: Reduction = Reduction {
    finish: |total, _| total.sqrt(),
    ..SQUARES
};

/// The shape with these axes collapsed, and the same without them unless the node keeps them.
pub fn collapsed(o: &Operands<'_>, shape: &[usize], axes: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let stays = |axis: &usize| !axes.is_empty() && !axes.contains(axis);
    let kept = (0..shape.len()).map(|axis| if stays(&axis) { shape[axis] } else { 1 });
    let kept: Vec<_> = kept.collect();
    if o.node.int_or("keepdims", 1) != 0 {
        return (kept.clone(), kept);
    }
    let staying = (0..shape.len()).filter(stays);
    (kept, staying.map(|axis| shape[axis]).collect())
}

/// Replaces each line along `axis` with one of `len` numbers.
fn map_lines(
    values: &[f64],
    shape: &[usize],
    axis: usize,
    len: usize,
    map: impl Fn(Vec<f64>) -> Vec<f64>,
) -> Vec<f64> {
    let (outer, old_len, inner) = index::lanes(shape, axis);
    let mut mapped = vec![0.0; outer * len * inner];
    for (before, after) in
        (0..outer).flat_map(|before| (0..inner).map(move |after| (before, after)))
    {
        let line = map((0..old_len)
            .map(|at| values[(before * old_len + at) * inner + after])
            .collect());
        for (at, value) in line.into_iter().take(len).enumerate() {
            mapped[(before * len + at) * inner + after] = value;
        }
    }
    mapped
}

/// The same array, with each line along `axis` replaced by one as long.
fn with_lines_replaced(
    data: &WideArray,
    axis: usize,
    map: impl Fn(Vec<f64>) -> Vec<f64>,
) -> Outputs {
    let values = map_lines(&data.numbers()?, &data.shape, axis, data.shape[axis], map);
    Ok(vec![data.with_floats(values)])
}

/// The position of the element that is `wanted` against all the others.
pub fn arg(o: &Operands<'_>, wanted: Ordering) -> Outputs {
    let data = o.input(0)?;
    let axis = o.axis(0, data.shape.len())?;

    let last = o.node.flag("select_last_index");
    let best = |line: Vec<f64>| {
        let beats = |at: usize, best: usize| {
            line[at].partial_cmp(&line[best]) == Some(wanted) || last && line[at] == line[best]
        };
        vec![(0..line.len()).fold(0, |best, at| if beats(at, best) { at } else { best }) as f64]
    };
    let (_, shape) = collapsed(o, &data.shape, &[axis]);
    let places = map_lines(&data.numbers()?, &data.shape, axis, 1, best);
    Ok(vec![WideArray::floats(DType::Int64, shape, places)])
}

pub fn log_softmax(o: &Operands<'_>, then: fn(f64) -> f64) -> Outputs {
    let data = o.input(0)?;
    // Before opset 13, all the axes from `axis` on count as one.
    let flattens = o.node.opset().is_some_and(|opset| opset < 13);
    let axis = o.axis(if flattens { 1 } else { -1 }, data.shape.len())?;
    let shape = if flattens {
        [&data.shape[..axis], &[index::count(&data.shape[axis..])]].concat()
    } else {
        data.shape.clone()
    };
    let normalise = |line: Vec<f64>| {
        let highest = line.iter().copied().fold(f64::MIN, f64::max);
        let sum: f64 = line.iter().map(|value| (value - highest).exp()).sum();
        let log_sum = sum.ln();
        let logs = line.iter().map(|value| value - highest - log_sum);
        logs.map(then).collect()
    };
    let values = map_lines(&data.numbers()?, &shape, axis, shape[axis], normalise);
    Ok(vec![data.with_floats(values)])
}

pub fn cumulative_sum(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let axis = o.list("axis", 1)?.first().copied().unwrap_or(0);
    let axis = index(axis, data.shape.len())?;
    let reverse = o.node.flag("reverse");
    let exclusive = o.node.flag("exclusive");
    let accumulate = |mut line: Vec<f64>| {
        let len = line.len();
        let mut total = 0.0;
        for at in (0..len).map(|at| if reverse { len - 1 - at } else { at }) {
            let before = total;
            total = data.dtype.round(total + line[at]);
            line[at] = if exclusive { before } else { total };
        }
        line
    };
    with_lines_replaced(data, axis, accumulate)
}

pub fn top_k(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let axis = o.axis(-1, data.shape.len())?;
    let mut shape = data.shape.clone();
    let k = o.list("k", 1)?.first().map(|&k| usize::try_from(k));
    let k = k.and_then(Result::ok).filter(|&k| k <= shape[axis]);
    shape[axis] = k.ok_or_else(|| Error::malformed("k does not fit the axis"))?;
    let wants_largest = o.node.int_or("largest", 1) != 0;
    // NaN ranks above every number.
    let ascending = |a: f64, b: f64| a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
    let ranking = |line: Vec<f64>| {
        let mut order: Vec<_> = (0..line.len()).collect();
        if wants_largest {
            order.sort_by(|&a, &b| ascending(line[b], line[a]));
        } else {
            order.sort_by(|&a, &b| ascending(line[a], line[b]));
        }
        order.into_iter().map(|at| at as f64).collect()
    };
    let places = map_lines(&data.numbers()?, &data.shape, axis, shape[axis], ranking);
    let picked = WideArray::floats(DType::Int64, shape.clone(), places);
    let positions =
        index::gathered_elements(&data.shape, axis, &shape, picked.integers()?).unwrap_or_default();
    Ok(vec![data.taken(shape, &positions), picked])
}

pub fn lp_normalise(o: &Operands<'_>) -> Outputs {
    let data = o.input(0)?;
    let power = o.node.int_or("p", 2) as f64;
    let axis = o.axis(-1, data.shape.len())?;
    let normalise = |line: Vec<f64>| {
        let sum: f64 = line.iter().map(|value| value.abs().powf(power)).sum();
        let norm = sum.powf(power.recip());
        line.iter()
            .map(|value| if norm == 0.0 { 0.0 } else { value / norm })
            .collect()
    };
    with_lines_replaced(data, axis, normalise)
}
