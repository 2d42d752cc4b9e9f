//! The later normalisations, in the patterns that runtimes fuse again.

use crate::formats::onnx::encode::NewAttribute::Float;
use crate::ir::{Attributes, DType};
use crate::ops::Standard::*;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;

const MAX_GROUPS: i64 = 1 << 20;

/// The first input in the type that its statistics are taken in, and that type.
fn stashed(site: &Site<'_, '_>) -> Attempt<(Wire, DType)> {
    let own = site.dtype(0)?;
    let stash = if own.bits() < 32 { DType::Float32 } else { own };
    Ok((site.convert(site.input(0)?, own, stash), stash))
}

fn trailing_axes(site: &Site<'_, '_>) -> Attempt<Vec<i64>> {
    match site.node.int_or("axis", -1) {
        -1 => Ok(vec![-1]),
        axis => Ok((site.axis(0, axis)? as i64 - site.rank(0)? as i64..0).collect()),
    }
}

fn epsilon(site: &Site<'_, '_>) -> f64 {
    site.node.float("epsilon").unwrap_or(1e-5)
}

fn root_mean_square(site: &Site<'_, '_>, x: Wire, dtype: DType, axes: &[i64]) -> Wire {
    let mean = site.reduce(
        ReduceMean,
        site.op(Pow, &[x, site.number(dtype, 2.0)]),
        axes,
    );
    site.op(
        Sqrt,
        &[site.op(Add, &[mean, site.number(dtype, epsilon(site))])],
    )
}

pub fn layer(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let ((x, stash), axes) = (stashed(site)?, trailing_axes(site)?);
    let mean = site.reduce(ReduceMean, x, &axes);
    let centred = site.op(Sub, &[x, mean]);
    let std_dev = root_mean_square(site, centred, stash, &axes);
    let normal = site.convert(site.op(Div, &[centred, std_dev]), stash, site.dtype(0)?);
    let scaled = site.op(Mul, &[normal, site.input(1)?]);
    let mut results = vec![
        site.optional(2)
            .map_or(scaled, |bias| site.op(Add, &[scaled, bias])),
    ];
    if site.is_read(1) || site.is_read(2) {
        let to = site
            .node
            .dtype_attribute("stash_type")
            .unwrap_or(DType::Float32);
        results
            .extend([mean, site.op(Reciprocal, &[std_dev])].map(|it| site.convert(it, stash, to)));
    }
    Ok(results)
}

pub fn rms(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (x, stash) = stashed(site)?;
    let normal = site.op(
        Div,
        &[x, root_mean_square(site, x, stash, &trailing_axes(site)?)],
    );
    Ok(vec![site.op(
        Mul,
        &[site.convert(normal, stash, site.dtype(1)?), site.input(1)?],
    )])
}

/// Before opset 21, the scale and the bias have an item for each group, and not for each channel.
pub fn group(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let groups = site.node.int_or("num_groups", 0);
    if !(1..=MAX_GROUPS).contains(&groups) {
        return Err(format!("it has {groups} groups"));
    }
    let (x, own) = (site.input(0)?, site.dtype(0)?);
    let rows = site.reshape(site.convert(x, own, DType::Float32), &[0, groups, -1]);
    let [ones, zeros] = [1.0, 0.0]
        .map(|fill| site.numbers(DType::Float32, vec![groups], &vec![fill; groups as usize]));
    let normal = site.op_with(
        InstanceNormalization,
        &[rows, ones, zeros],
        [("epsilon", Float(epsilon(site) as f32))],
    );
    let normal = site.convert(normal, DType::Float32, own);
    let restored = |y| site.op(Reshape, &[y, site.op(Shape, &[x])]);
    let affine = |y, rank: usize| {
        let behind: Vec<_> = (1..rank as i64 - 1).collect();
        let scaled = site.op(Mul, &[y, site.unsqueeze(site.input(1)?, &behind)]);
        Attempt::Ok(site.op(Add, &[scaled, site.unsqueeze(site.input(2)?, &behind)]))
    };
    if site.node.opset() < Some(21) {
        return Ok(vec![restored(affine(normal, 3)?)]);
    }
    Ok(vec![affine(restored(normal), site.rank(0)?)?])
}

pub fn replace_group(site: &mut Site<'_, '_>) -> Attempt {
    site.replace(&group(site)?)
}
