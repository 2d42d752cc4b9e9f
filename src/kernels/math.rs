//! Arithmetic kernels. Floats are computed as doubles and rounded after each step, which for the
//! basic operations gives exactly the float32 result.

use std::sync::Arc;

use super::array::{Cell, Data, WideArray, broadcast_shape, checked_count};
use super::operands::{Operands, Outputs, unsupported_inputs};
use crate::base::error::{Error, Result};
use crate::base::index;
use crate::ir::{Attributes, DType};
use crate::ops::Binary;

pub fn unary(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let op = o.node.op().unary().ok_or_else(unsupported_inputs)?;
    let dtype = if op.returns_bool() {
        DType::Bool
    } else {
        input.dtype
    };
    let values = input.numbers()?;
    let results = values.iter().map(|&value| op.apply(value));
    Ok(vec![WideArray::floats(dtype, input.shape.clone(), results)])
}

fn combine(op: Binary, left: &WideArray, right: &WideArray) -> Result<WideArray> {
    let shape = broadcast_shape([&*left.shape, &right.shape])?;
    let left = left.broadcast_to(&shape)?;
    let right = right.broadcast_to(&shape)?;
    let dtype = if op.orderings().is_some() {
        DType::Bool
    } else {
        left.dtype
    };
    match (&left.data, &right.data, op.orderings()) {
        (Data::Text(a), Data::Text(b), Some(wanted)) => {
            let compare = |(a, b): (&Arc<str>, &Arc<str>)| wanted.contains(&a.cmp(b)).into();
            Ok(WideArray::ints(dtype, shape, a.iter().zip(b).map(compare)))
        }
        (Data::Int(a), Data::Int(b), _) => {
            let results = a.iter().zip(b).map(|(&a, &b)| op.on_integers(a, b));
            let results: Option<Vec<_>> = results.collect();
            let results = results.ok_or_else(|| Error::input("an integer is divided by zero"))?;
            Ok(WideArray::ints(dtype, shape, results))
        }
        _ => {
            let a = left.numbers()?;
            let b = right.numbers()?;
            let results = a.iter().zip(&*b).map(|(&a, &b)| op.on_floats(a, b));
            Ok(WideArray::floats(dtype, shape, results))
        }
    }
}

fn combine_all(op: Binary, o: &Operands<'_>) -> Result<WideArray> {
    let inputs = o.all()?;
    inputs[1..]
        .iter()
        .try_fold(inputs[0].clone(), |so_far, next| combine(op, &so_far, next))
}

pub fn binary(o: &Operands<'_>) -> Outputs {
    let op = o.node.op().binary().ok_or_else(unsupported_inputs)?;
    Ok(vec![combine_all(op, o)?])
}

pub fn mean(o: &Operands<'_>) -> Outputs {
    let sum = combine_all(Binary::Add, o)?;
    let count = WideArray::floats(sum.dtype, Vec::new(), [o.inputs.len() as f64]);
    Ok(vec![combine(Binary::Div, &sum, &count)?])
}

pub fn clip(o: &Operands<'_>) -> Outputs {
    let mut result = o.input(0)?.clone();
    for (slot, name, op) in [(1, "min", Binary::Max), (2, "max", Binary::Min)] {
        let scalar = |bound| WideArray::floats(result.dtype, Vec::new(), [bound]);
        let attribute = o.node.float(name).map(scalar);
        if let Some(bound) = o.optional(slot)?.or(attribute.as_ref()) {
            result = combine(op, &result, bound)?;
        }
    }
    Ok(vec![result])
}

pub fn select(o: &Operands<'_>) -> Outputs {
    let condition = o.input(0)?;
    let yes = o.input(1)?;
    let no = o.input(2)?;
    let shape = broadcast_shape([&*condition.shape, &yes.shape, &no.shape])?;
    let condition = condition.broadcast_to(&shape)?;
    let yes = yes.broadcast_to(&shape)?;
    let no = no.broadcast_to(&shape)?;
    let pick = |(at, &holds): (usize, &i64)| match holds {
        0 => no.cell(at),
        _ => yes.cell(at),
    };
    let cells = condition.integers()?.iter().enumerate().map(pick);
    Ok(vec![WideArray::from_cells(yes.dtype, shape, cells)])
}

pub fn cast_type(o: &Operands<'_>) -> Result<DType> {
    let to = DType::from_onnx(o.node.int_or("to", 0))
        .filter(|to| !to.is_complex() && (!to.is_float() || to.bits() >= 16));
    to.ok_or_else(|| Error::unsupported("predictions cannot cast to that type"))
}

/// The processor's conversion, which onnxruntime uses, gives the lowest integer for whatever does
/// not fit.
pub fn truncated(value: f64, to: DType) -> i64 {
    let lowest = i64::MIN >> (64 - to.bits());
    if value.abs() < -(lowest as f64) {
        value as i64
    } else {
        lowest
    }
}

pub fn cast(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let to = cast_type(o)?;
    let shape = input.shape.clone();
    Ok(vec![match &input.data {
        _ if to == input.dtype || to == DType::String => {
            WideArray::from_cells(to, shape, input.cells())
        }
        Data::Int(values) if to.is_integral() => WideArray::ints(to, shape, values.iter().copied()),
        Data::Int(_) if to == DType::Float32 => {
            WideArray::floats(to, shape, input.features()?.iter().copied())
        }
        Data::Float(values) if matches!(to, DType::Int32 | DType::Int64) => {
            WideArray::ints(to, shape, values.iter().map(|&value| truncated(value, to)))
        }
        Data::Text(texts) => {
            let number = |text: &str| {
                text.parse()
                    .map(Cell::Int)
                    .or_else(|_| text.parse().map(Cell::Float))
                    .map_err(|_| Error::input(format!("\"{text}\" is not a number")))
            };
            let cells: Result<Vec<_>> = texts.iter().map(|text| number(text.trim())).collect();
            WideArray::from_cells(to, shape, cells?)
        }
        _ => WideArray::floats(to, shape, input.numbers()?.iter().copied()),
    }])
}

pub fn map(o: &Operands<'_>, function: fn(f64) -> f64) -> Outputs {
    let input = o.input(0)?;
    let numbers = input.numbers()?;
    let results = numbers.iter().copied().map(function);
    Ok(vec![input.with_floats(results)])
}

pub fn is_infinite(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let numbers = input.numbers()?;
    let seeks = ["detect_positive", "detect_negative"].map(|name| o.node.int_or(name, 1) != 0);
    let is_sought = |number: f64| seeks[usize::from(number < 0.0)];
    let found = numbers
        .iter()
        .map(|&number| (number.is_infinite() && is_sought(number)).into());
    let shape = input.shape.clone();
    Ok(vec![WideArray::ints(DType::Bool, shape, found)])
}

pub fn modulo(o: &Operands<'_>) -> Outputs {
    let operation = if o.node.flag("fmod") {
        Binary::TruncatedMod
    } else if o.input(0)?.dtype.is_integral() {
        Binary::Mod
    } else {
        return Err(unsupported_inputs());
    };
    Ok(vec![combine(operation, o.input(0)?, o.input(1)?)?])
}

pub fn range(o: &Operands<'_>) -> Outputs {
    let dtype = o.input(0)?.dtype;
    let bound = |slot| {
        let numbers = o.input(slot)?.numbers()?;
        numbers.first().copied().ok_or_else(unsupported_inputs)
    };
    let [start, limit, step] = [bound(0)?, bound(1)?, bound(2)?];
    let len = checked_count(&[((limit - start) / step).ceil() as usize])?;
    // onnxruntime adds the step up, rounding each time.
    let items = std::iter::successors(Some(start), |item| Some(dtype.round(item + step)));
    Ok(vec![WideArray::floats(dtype, vec![len], items.take(len))])
}

/// As numpy's `matmul`: a vector is one row on the left, and one column on the right.
pub fn mat_mul(o: &Operands<'_>) -> Outputs {
    let [left, right] = [o.input(0)?, o.input(1)?];
    let misfit = || {
        let (left, right) = (&left.shape, &right.shape);
        Error::malformed(format!("it cannot multiply {left:?} by {right:?}"))
    };
    let (left_batch, rows, inner) = match *left.shape {
        [ref batch @ .., rows, inner] => (batch, Some(rows), inner),
        [inner] => (&[][..], None, inner),
        [] => return Err(misfit()),
    };
    let (right_batch, columns) = match *right.shape {
        [ref batch @ .., other, columns] if other == inner => (batch, Some(columns)),
        [other] if other == inner => (&[][..], None),
        _ => return Err(misfit()),
    };
    let batch = broadcast_shape([left_batch, right_batch])?;
    let shape = [&batch, rows.as_slice(), columns.as_slice()].concat();
    let mut products = vec![0.0; checked_count(&shape)?];
    let [a_at, b_at] = [left_batch, right_batch].map(|own| index::repeated(own, &batch));
    let (a_at, b_at) = a_at.zip(b_at).ok_or_else(misfit)?;
    let [a, b] = [left.numbers()?, right.numbers()?];
    let [rows, columns] = [rows, columns].map(|size| size.unwrap_or(1));
    for (at, sums) in products.chunks_mut(columns.max(1)).enumerate() {
        let row = &a[(a_at[at / rows] * rows + at % rows) * inner..][..inner];
        let matrix = b[b_at[at / rows] * inner * columns..].chunks(columns);
        for (factor, line) in row.iter().zip(matrix) {
            sums.iter_mut()
                .zip(line)
                .for_each(|(sum, item)| *sum += factor * item);
        }
    }
    Ok(vec![WideArray::floats(left.dtype, shape, products)])
}
