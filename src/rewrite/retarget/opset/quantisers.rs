//! QuantizeLinear and DequantizeLinear, which once had a single scale for a whole tensor.

use crate::ir::{Attributes, DType};
use crate::ops::Standard::*;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;

fn quantises(site: &Site<'_, '_>) -> bool {
    site.node.standard() == Some(QuantizeLinear)
}

/// The type of the integers.
fn stored_type(site: &Site<'_, '_>) -> Attempt<DType> {
    match site.node.dtype_attribute("output_dtype") {
        _ if !quantises(site) => site.dtype(0),
        Some(asked) => Ok(asked),
        None if site.node.input_at(2).is_some() => site.dtype(2),
        None => Ok(DType::UInt8),
    }
}

pub fn output_type_down(site: &mut Site<'_, '_>) -> Attempt {
    site.remove("output_dtype");
    let Some(asked) = site.node.dtype_attribute("output_dtype") else {
        return Ok(());
    };
    let own = site.dtype(1)?;
    if asked != own && asked != DType::Float32 {
        return Err(format!(
            "before opset 23, its result has the type of its scale, and not {asked}"
        ));
    }
    site.map_input(1, |site, scale| site.convert(scale, own, asked))
}

pub fn blocks_down(site: &mut Site<'_, '_>) -> Attempt {
    let block = site.node.int_or("block_size", 0);
    if block > 0 {
        let axis = site.node.int_or("axis", 1);
        let blocks = site.op(
            Div,
            &[
                site.count_to(site.size(site.input(0)?, axis)),
                site.int(block),
            ],
        );
        return by_arithmetic(site, &|site, each| {
            site.op_along(Gather, &[each, blocks], axis)
        });
    }
    if quantises(site) && site.optional(2).is_none() && stored_type(site)? != DType::UInt8 {
        let zero = site.number(stored_type(site)?, 0.0);
        let zeros = match site.rank(1)? {
            0 => zero,
            _ => site.op(Expand, &[zero, site.op(Shape, &[site.input(1)?])]),
        };
        site.set_input(2, zeros);
    }
    site.remove("output_dtype");
    Ok(())
}

pub fn axis_down(site: &mut Site<'_, '_>) -> Attempt {
    if site.shape(1)?.iter().all(|&size| size == 1) {
        site.remove("axis");
        return Ok(());
    }
    let axis = site.axis(0, site.node.int_or("axis", 1))?;
    let behind: Vec<_> = (1..(site.rank(0)? - axis) as i64).collect();
    by_arithmetic(site, &|site, each| site.unsqueeze(each, &behind))
}

/// `spread` makes scales or zero points broadcast to the tensor.
fn by_arithmetic(site: &mut Site<'_, '_>, spread: &dyn Fn(&Site<'_, '_>, Wire) -> Wire) -> Attempt {
    let stored = stored_type(site)?;
    if !stored.is_integral() {
        return Err(format!(
            "opset {} has no such scales for {stored}",
            site.builder.opset
        ));
    }
    let real = match site.node.dtype_attribute("output_dtype") {
        Some(asked) if !quantises(site) => asked,
        _ => site.dtype(1)?,
    };
    let single = |x, from| site.convert(x, from, DType::Float32);
    let scale = spread(site, single(site.input(1)?, real));
    let zero = site
        .optional(2)
        .map(|zero| spread(site, single(zero, stored)));
    let x = single(site.input(0)?, site.dtype(0)?);
    if !quantises(site) {
        let steps = zero.map_or(x, |zero| site.op(Sub, &[x, zero]));
        return site.replace(&[site.convert(site.op(Mul, &[steps, scale]), DType::Float32, real)]);
    }
    let steps = site.op(Round, &[site.op(Div, &[x, scale])]);
    let shifted = zero.map_or(steps, |zero| site.op(Add, &[steps, zero]));
    let count = 2_f64.powi(stored.bits() as i32);
    let least = if stored.is_signed_integer() {
        -count / 2.0
    } else {
        0.0
    };
    let [least, most] =
        [least, least + count - 1.0].map(|bound| site.number(DType::Float32, bound));
    site.replace(&[site.cast(site.op(Clip, &[shifted, least, most]), stored)])
}
