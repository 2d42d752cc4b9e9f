//! Later operators, computed with those of opset 11.

use std::f64::consts::{FRAC_2_PI, SQRT_2, TAU};

use super::forms::places_of;
use crate::formats::onnx::encode::NewAttribute::{Float, Int, Ints};
use crate::ir::{Attributes, DType};
use crate::ops::Standard::*;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;

/// `Not(Less)` would be true for NaN.
pub fn or_equal(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let strictly = if site.node.standard() == Some(GreaterOrEqual) {
        Greater
    } else {
        Less
    };
    Ok(vec![site.op(
        Or,
        &[
            site.op(strictly, &site.inputs),
            site.op(Equal, &site.inputs),
        ],
    )])
}

pub fn celu(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (x, dtype) = (site.input(0)?, site.dtype(0)?);
    let alpha = site.number(dtype, site.node.float("alpha").unwrap_or(1.0));
    let [zero, one] = [0.0, 1.0].map(|number| site.number(dtype, number));
    let growth = site.op(Sub, &[site.op(Exp, &[site.op(Div, &[x, alpha])]), one]);
    let negative = site.op(Min, &[zero, site.op(Mul, &[alpha, growth])]);
    Ok(vec![site.op(Add, &[site.op(Relu, &[x]), negative])])
}

pub fn hard_swish(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let x = site.input(0)?;
    let gate = site.op_with(
        HardSigmoid,
        &[x],
        [("alpha", Float(1.0 / 6.0)), ("beta", Float(0.5))],
    );
    Ok(vec![site.op(Mul, &[x, gate])])
}

pub fn mish(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let x = site.input(0)?;
    Ok(vec![
        site.op(Mul, &[x, site.op(Tanh, &[site.op(Softplus, &[x])])]),
    ])
}

/// A gated unit multiplies its activation by a second input.
fn gated(site: &Site<'_, '_>, activation: Wire) -> Vec<Wire> {
    vec![
        site.optional(1)
            .map_or(activation, |other| site.op(Mul, &[activation, other])),
    ]
}

pub fn swish(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let x = site.input(0)?;
    let scaled = match site.node.float("alpha") {
        None | Some(1.0) => x,
        Some(alpha) => site.op(Mul, &[x, site.number(site.dtype(0)?, alpha)]),
    };
    Ok(gated(site, site.op(Mul, &[x, site.op(Sigmoid, &[scaled])])))
}

/// In the order that runtimes fuse again.
pub fn gelu(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let own = site.dtype(0)?;
    // For a negative input, 16 bits leave little of the sum with 1.
    let dtype = if own.bits() < 32 { DType::Float32 } else { own };
    let x = site.convert(site.input(0)?, own, dtype);
    let with = |operator, left, right| site.op(operator, &[left, site.number(dtype, right)]);
    let curve = if site.node.text("approximate") == Some("tanh") {
        let inner = site.op(Add, &[x, with(Mul, with(Pow, x, 3.0), 0.044715)]);
        site.op(Tanh, &[with(Mul, inner, FRAC_2_PI.sqrt())])
    } else {
        site.op(Erf, &[with(Div, x, SQRT_2)])
    };
    let result = with(Mul, site.op(Mul, &[x, with(Add, curve, 1.0)]), 0.5);
    Ok(gated(site, site.convert(result, dtype, own)))
}

/// Near 0, the quotient makes up for what the sum with 1 has rounded away.
pub fn log1p(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (x, one) = (site.input(0)?, site.number(site.dtype(0)?, 1.0));
    let sum = site.op(Add, &[x, one]);
    let (log, back) = (site.op(Log, &[sum]), site.op(Sub, &[sum, one]));
    let corrected = site.op(Mul, &[log, site.op(Div, &[x, back])]);
    let large = site.op(Where, &[site.op(Equal, &[back, x]), log, corrected]);
    Ok(vec![
        site.op(Where, &[site.op(Equal, &[sum, one]), x, large]),
    ])
}

/// With `t = tanh(x / 2)`, it is `2t / (1 - t)`, which keeps its digits near 0.
pub fn expm1(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (x, dtype) = (site.input(0)?, site.dtype(0)?);
    let [one, two] = [1.0, 2.0].map(|number| site.number(dtype, number));
    let half = site.op(Tanh, &[site.op(Div, &[x, two])]);
    let small = site.op(
        Div,
        &[site.op(Mul, &[two, half]), site.op(Sub, &[one, half])],
    );
    let large = site.op(Sub, &[site.op(Exp, &[x]), one]);
    Ok(vec![site.op(
        Where,
        &[site.op(Less, &[site.op(Abs, &[x]), one]), small, large],
    )])
}

pub fn cast_like(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    Ok(vec![site.cast(site.input(0)?, site.dtype(1)?)])
}

pub fn bernoulli(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (chances, dtype) = (site.input(0)?, site.dtype(0)?);
    let draws = match site.node.float("seed") {
        Some(seed) => site.op_with(
            RandomUniformLike,
            &[chances],
            [("seed", Float(seed as f32))],
        ),
        None => site.op(RandomUniformLike, &[chances]),
    };
    let to = site.node.dtype_attribute("dtype").unwrap_or(dtype);
    Ok(vec![site.cast(site.op(Less, &[draws, chances]), to)])
}

/// A product with a mask would turn infinities into NaN.
pub fn trilu(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let x = site.input(0)?;
    let mut rows = site.unsqueeze(site.count_to(site.size(x, -2)), &[1]);
    if let Some(diagonal) = site.optional(1) {
        rows = site.op(Add, &[rows, diagonal]);
    }
    let outside = if site.node.int_or("upper", 1) == 0 {
        Greater
    } else {
        Less
    };
    let is_dropped = site.op(outside, &[site.count_to(site.size(x, -1)), rows]);
    Ok(vec![site.op(
        Where,
        &[is_dropped, site.number(site.dtype(0)?, 0.0), x],
    )])
}

pub fn window(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let node = site.node;
    let weights = match node.standard() {
        Some(BlackmanWindow) => vec![0.42, -0.5, 0.08],
        Some(HannWindow) => vec![0.5, -0.5],
        _ if node.opset() < Some(29) => vec![25.0 / 46.0, -21.0 / 46.0],
        _ => vec![
            node.float("alpha").unwrap_or(0.54),
            -node.float("beta").unwrap_or(0.46),
        ],
    };
    let number = |value| site.number(DType::Float32, value);
    let size = site.cast(site.input(0)?, DType::Float32);
    let period = match node.int_or("periodic", 1) {
        0 => site.op(Sub, &[size, number(1.0)]),
        _ => size,
    };
    let shares = site.op(
        Div,
        &[site.op(Range, &[number(0.0), size, number(1.0)]), period],
    );
    let mut sum = number(weights[0]);
    for (turns, &weight) in weights.iter().enumerate().skip(1) {
        let wave = site.op(Cos, &[site.op(Mul, &[shares, number(TAU * turns as f64)])]);
        sum = site.op(Add, &[sum, site.op(Mul, &[wave, number(weight)])]);
    }
    let to = node
        .dtype_attribute("output_datatype")
        .unwrap_or(DType::Float32);
    Ok(vec![site.convert(sum, DType::Float32, to)])
}

/// A negative pad crops. Both halves of an odd difference are rounded towards 0 at the start.
pub fn center_crop_pad(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (x, rank) = (site.input(0)?, site.rank(0)?);
    let axes = site
        .node
        .ints("axes")
        .map_or((0..rank as i64).collect(), <[i64]>::to_vec);
    let places = places_of(site, &axes)?.into_iter().enumerate();
    let places: Vec<_> = places
        .map(|(axis, place)| place.map_or(axis, |place| rank + place))
        .collect();
    let shape = site.op(Shape, &[x]);
    let asked = site.convert(site.input(1)?, site.dtype(1)?, DType::Int64);
    let growth = site.op(
        Sub,
        &[site.pick(site.join(&[shape, asked]), &places), shape],
    );
    let starts = site.op(Div, &[growth, site.int(2)]);
    Ok(vec![site.op(
        Pad,
        &[x, site.join(&[starts, site.op(Sub, &[growth, starts])])],
    )])
}

pub fn causal_conv(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let dilation = site.node.int_or("dilation", 1);
    let history = (site.fixed_size(1, 2)? - 1).saturating_mul(dilation);
    let (x, weight) = (site.input(0)?, site.input(1)?);
    let padded = match site.optional(3) {
        Some(state) => site.op_along(Concat, &[state, x], 2),
        None => site.op(Pad, &[x, site.ints(&[0, 0, history, 0, 0, 0])]),
    };
    let inputs = Vec::from_iter([padded, weight].into_iter().chain(site.optional(2)));
    let settings = [
        ("group", Int(site.fixed_size(1, 0)?)),
        ("dilations", Ints(vec![dilation])),
    ];
    let mut result = site.op_with(Conv, &inputs, settings);
    if matches!(site.node.text("activation"), Some("silu" | "swish")) {
        result = site.op(Mul, &[result, site.op(Sigmoid, &[result])]);
    }
    let start = if history > 0 { -history } else { i64::MAX };
    Ok(vec![result, site.slice(padded, 2, start, i64::MAX)])
}
