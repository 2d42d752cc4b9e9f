//! Elementwise kernels. Floats are computed as doubles and rounded after each step, which for the basic operations
//! gives exactly the float32 result.

use std::cmp::Ordering;

use super::array::{Array, Cell, Data, broadcast_shape, checked_count};
use super::operands::{Operands, Outputs};
use crate::base::error::{Error, Result};
use crate::ir::{Attributes, DType};

type Function = fn(f64) -> f64;

/// A function of one number, and whether it returns `bool`.
pub fn function(op: &str) -> Option<(Function, bool)> {
    let function: Function = match op {
        "Not" => |x| f64::from(x == 0.0),
        "IsNaN" => |x| f64::from(x.is_nan()),
        "Abs" => f64::abs,
        "Ceil" => f64::ceil,
        "Exp" => f64::exp,
        "Floor" => f64::floor,
        "Log" => f64::ln,
        "Neg" => |x| -x,
        "Reciprocal" => f64::recip,
        "Relu" => |x| if x < 0.0 { 0.0 } else { x },
        "Round" => f64::round_ties_even,
        "Sigmoid" => |x| 1.0 / (1.0 + (-x).exp()),
        "Sign" => |x| if x == 0.0 { 0.0 } else { x.signum() },
        "Softplus" => |x| x.max(0.0) + (-x.abs()).exp().ln_1p(),
        "Sqrt" => f64::sqrt,
        "Tanh" => f64::tanh,
        _ => return None,
    };
    Some((function, matches!(op, "Not" | "IsNaN")))
}

#[derive(Clone, Copy)]
pub enum Operation {
    /// On floats, and on integers.
    Arithmetic(fn(f64, f64) -> f64, fn(i64, i64) -> Option<i64>),
    /// True for these orderings.
    Comparison(&'static [Ordering]),
}

pub fn operation(op: &str) -> Option<Operation> {
    use Operation::{Arithmetic, Comparison};
    Some(match op {
        "Add" | "Sum" | "Mean" => Arithmetic(|a, b| a + b, |a, b| Some(a.wrapping_add(b))),
        "Sub" => Arithmetic(|a, b| a - b, |a, b| Some(a.wrapping_sub(b))),
        "Mul" => Arithmetic(|a, b| a * b, |a, b| Some(a.wrapping_mul(b))),
        "Div" => Arithmetic(|a, b| a / b, i64::checked_div),
        "Pow" => Arithmetic(f64::powf, |a, b| Some((a as f64).powf(b as f64) as i64)),
        "Max" => Arithmetic(
            |a, b| if a < b || b.is_nan() { b } else { a },
            |a, b| Some(a.max(b)),
        ),
        "Min" => Arithmetic(
            |a, b| if a > b || b.is_nan() { b } else { a },
            |a, b| Some(a.min(b)),
        ),
        "And" => Arithmetic(f64::min, |a, b| Some(a & b)),
        "Or" => Arithmetic(f64::max, |a, b| Some(a | b)),
        "Xor" => Arithmetic(|a, b| (a - b).abs(), |a, b| Some(a ^ b)),
        "Equal" => Comparison(&[Ordering::Equal]),
        "Less" => Comparison(&[Ordering::Less]),
        "LessOrEqual" => Comparison(&[Ordering::Less, Ordering::Equal]),
        "Greater" => Comparison(&[Ordering::Greater]),
        "GreaterOrEqual" => Comparison(&[Ordering::Greater, Ordering::Equal]),
        _ => return None,
    })
}

fn unknown_operator() -> Error {
    Error::unsupported("the operator cannot be run")
}

pub fn unary(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let (function, tests) = function(o.node.op_type()).ok_or_else(unknown_operator)?;
    let dtype = if tests { DType::Bool } else { input.dtype };
    Ok(vec![Array::floats(
        dtype,
        input.shape.clone(),
        input.numbers()?.iter().map(|&value| function(value)),
    )])
}

fn combine(op: &str, left: &Array, right: &Array) -> Result<Array> {
    let shape = broadcast_shape([&*left.shape, &right.shape])?;
    let left = left.broadcast_to(&shape)?;
    let right = right.broadcast_to(&shape)?;
    Ok(
        match (
            operation(op).ok_or_else(unknown_operator)?,
            &left.data,
            &right.data,
        ) {
            (Operation::Comparison(wanted), ..) => {
                let order = |pair| match pair {
                    (Cell::Int(a), Cell::Int(b)) => Some(a.cmp(&b)),
                    (Cell::Text(a), Cell::Text(b)) => Some(a.cmp(&b)),
                    (a, b) => a.number().partial_cmp(&b.number()),
                };
                Array::ints(
                    DType::Bool,
                    shape,
                    left.cells()
                        .zip(right.cells())
                        .map(order)
                        .map(|order| order.is_some_and(|order| wanted.contains(&order)).into()),
                )
            }
            (Operation::Arithmetic(_, on_integers), Data::Int(a), Data::Int(b)) => {
                let values: Option<Vec<_>> =
                    a.iter().zip(b).map(|(&a, &b)| on_integers(a, b)).collect();
                Array::ints(
                    left.dtype,
                    shape,
                    values.ok_or_else(|| Error::input("an integer is divided by zero"))?,
                )
            }
            (Operation::Arithmetic(on_floats, _), ..) => Array::floats(
                left.dtype,
                shape,
                left.numbers()?
                    .iter()
                    .zip(&*right.numbers()?)
                    .map(|(&a, &b)| on_floats(a, b)),
            ),
        },
    )
}

pub fn binary(o: &Operands<'_>) -> Outputs {
    let inputs = o.all()?;
    let op = o.node.op_type();
    let result = inputs[1..]
        .iter()
        .try_fold(inputs[0].clone(), |so_far, next| combine(op, &so_far, next))?;
    Ok(vec![if op == "Mean" {
        combine(
            "Div",
            &result,
            &Array::floats(result.dtype, Vec::new(), [inputs.len() as f64]),
        )?
    } else {
        result
    }])
}

pub fn clip(o: &Operands<'_>) -> Outputs {
    let mut result = o.input(0)?.clone();
    for (slot, name, op) in [(1, "min", "Max"), (2, "max", "Min")] {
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
        // The processor's conversion, which onnxruntime uses, gives the lowest integer for whatever does not fit.
        Data::Float(values) if matches!(to, DType::Int32 | DType::Int64) => {
            let lowest = i64::MIN >> (64 - to.bits());
            Array::ints(
                to,
                shape,
                values.iter().map(|&value| {
                    if value.abs() < -(lowest as f64) {
                        value as i64
                    } else {
                        lowest
                    }
                }),
            )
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
