//! Elementwise kernels. Floats are computed as doubles and rounded after each step, which for the
//! basic operations gives exactly the float32 result.

use super::array::{Array, Cell, Data, broadcast_shape, checked_count};
use super::operands::{Operands, Outputs};
use crate::base::error::{Error, Result};
use crate::ir::{Attributes, DType};
use crate::ops::Binary;

fn unknown_operator() -> Error {
    Error::unsupported("the operator cannot be run")
}

pub fn unary(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let op = o.node.op().unary().ok_or_else(unknown_operator)?;
    let dtype = if op.returns_bool() {
        DType::Bool
    } else {
        input.dtype
    };
    let values = input.numbers()?;
    let results = values.iter().map(|&value| op.apply(value));
    Ok(vec![Array::floats(dtype, input.shape.clone(), results)])
}

pub fn combine(op: Binary, left: &Array, right: &Array) -> Result<Array> {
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
            let results = a
                .iter()
                .zip(b)
                .map(|(a, b)| wanted.contains(&a.cmp(b)).into());
            Ok(Array::ints(dtype, shape, results))
        }
        (Data::Int(a), Data::Int(b), _) => {
            let results: Option<Vec<_>> = a
                .iter()
                .zip(b)
                .map(|(&a, &b)| op.on_integers(a, b))
                .collect();
            let results = results.ok_or_else(|| Error::input("an integer is divided by zero"))?;
            Ok(Array::ints(dtype, shape, results))
        }
        _ => {
            let a = left.numbers()?;
            let b = right.numbers()?;
            let results = a.iter().zip(&*b).map(|(&a, &b)| op.on_floats(a, b));
            Ok(Array::floats(dtype, shape, results))
        }
    }
}

fn combine_all(op: Binary, o: &Operands<'_>) -> Result<Array> {
    let inputs = o.all()?;
    inputs[1..]
        .iter()
        .try_fold(inputs[0].clone(), |so_far, next| combine(op, &so_far, next))
}

pub fn binary(o: &Operands<'_>) -> Outputs {
    let op = o.node.op().binary().ok_or_else(unknown_operator)?;
    Ok(vec![combine_all(op, o)?])
}

pub fn mean(o: &Operands<'_>) -> Outputs {
    let sum = combine_all(Binary::Add, o)?;
    let count = Array::floats(sum.dtype, Vec::new(), [o.inputs.len() as f64]);
    Ok(vec![combine(Binary::Div, &sum, &count)?])
}

pub fn clip(o: &Operands<'_>) -> Outputs {
    let mut result = o.input(0)?.clone();
    for (slot, name, op) in [(1, "min", Binary::Max), (2, "max", Binary::Min)] {
        let attribute = o
            .node
            .float(name)
            .map(|bound| Array::floats(result.dtype, Vec::new(), [bound]));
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
    let cells = condition
        .integers()?
        .iter()
        .enumerate()
        .map(|(at, &holds)| {
            if holds != 0 {
                yes.cell(at)
            } else {
                no.cell(at)
            }
        });
    Ok(vec![Array::from_cells(yes.dtype, shape, cells)])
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
            Array::from_cells(to, shape, input.cells())
        }
        Data::Int(values) if to.is_integral() => Array::ints(to, shape, values.iter().copied()),
        Data::Int(_) if to == DType::Float32 => {
            Array::floats(to, shape, input.features()?.iter().copied())
        }
        Data::Float(values) if matches!(to, DType::Int32 | DType::Int64) => {
            Array::ints(to, shape, values.iter().map(|&value| truncated(value, to)))
        }
        Data::Text(texts) => {
            let number = |text: &str| {
                text.parse()
                    .map(Cell::Int)
                    .or_else(|_| text.parse().map(Cell::Float))
                    .map_err(|_| Error::input(format!("\"{text}\" is not a number")))
            };
            Array::from_cells(
                to,
                shape,
                texts
                    .iter()
                    .map(|text| number(text.trim()))
                    .collect::<Result<Vec<_>>>()?,
            )
        }
        _ => Array::floats(to, shape, input.numbers()?.iter().copied()),
    }])
}

/// Only the product with one matrix or vector, which is what linear models and projections use.
pub fn mat_mul(o: &Operands<'_>) -> Outputs {
    let left = o.input(0)?;
    let right = o.input(1)?;
    let (inner, columns, shape) = match (left.shape.split_last(), right.shape.split_first()) {
        (Some((&inner, lead)), Some((&rows, rest)))
            if inner == rows && inner > 0 && rest.len() < 2 =>
        {
            (inner, right.len() / inner, [lead, rest].concat())
        }
        _ => {
            return Err(Error::unsupported(format!(
                "predictions cannot multiply {:?} by {:?}",
                left.shape, right.shape
            )));
        }
    };
    let a = left.numbers()?;
    let b = right.numbers()?;
    let dot = |at: usize| {
        (0..inner)
            .map(|step| a[at / columns * inner + step] * b[step * columns + at % columns])
            .sum()
    };
    Ok(vec![Array::floats(
        left.dtype,
        shape.clone(),
        (0..checked_count(&shape)?).map(dot),
    )])
}
