//! Attention, rotary positions and the cache's scatter, computed with the operators of opset 11.

use crate::ir::{Attributes, DType};
use crate::ops::Standard::*;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;

const MAX_HEADS: i64 = 1 << 16;

/// An input as `[batch, heads, length, size]`, and its heads.
fn by_heads(site: &Site<'_, '_>, slot: usize, attribute: &str) -> Attempt<(Wire, i64)> {
    let is_split = site.rank(slot)? == 4;
    let heads = if is_split {
        site.fixed_size(slot, 1)?
    } else {
        site.node.int_or(attribute, 0)
    };
    if !(1..=MAX_HEADS).contains(&heads) {
        return Err(format!("{} has {heads} heads", site.port(slot)));
    }
    let x = site.input(slot)?;
    if is_split {
        return Ok((x, heads));
    }
    Ok((
        site.transpose(site.reshape(x, &[0, 0, heads, -1]), &[0, 2, 1, 3]),
        heads,
    ))
}

/// In the rank of the first input.
fn joined_heads(site: &Site<'_, '_>, x: Wire) -> Attempt<Wire> {
    if site.rank(0)? == 4 {
        return Ok(x);
    }
    Ok(site.reshape(site.transpose(x, &[0, 2, 1, 3]), &[0, 0, -1]))
}

pub fn attention(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (node, dtype) = (site.node, site.dtype(0)?);
    let number = |value| site.number(dtype, value);
    let (query, heads) = by_heads(site, 0, "q_num_heads")?;
    let (key, groups) = by_heads(site, 1, "kv_num_heads")?;
    let (value, _) = by_heads(site, 2, "kv_num_heads")?;
    let cached = |slot, new| {
        site.optional(slot)
            .map_or(new, |past| site.op_along(Concat, &[past, new], 2))
    };
    let (key, value) = (cached(4, key), cached(5, value));
    let repeated = |x| {
        if heads == groups {
            return x;
        }
        let sources: Vec<_> = (0..heads).map(|head| head * groups / heads).collect();
        site.op_along(Gather, &[x, site.ints(&sources)], 1)
    };
    let scale = match node.float("scale") {
        Some(scale) => scale,
        None if site.rank(0)? == 4 => (site.fixed_size(0, 3)? as f64).sqrt().recip(),
        None => ((site.fixed_size(0, 2)? / heads) as f64).sqrt().recip(),
    };
    // Half of the scale on each side keeps the product within float16.
    let root = scale.abs().sqrt();
    let columns = site.op(
        Mul,
        &[site.transpose(repeated(key), &[0, 1, 3, 2]), number(root)],
    );
    let raw = site.op(
        MatMul,
        &[
            site.op(Mul, &[query, number(root.copysign(scale))]),
            columns,
        ],
    );
    let capped = match node.float("softcap").filter(|&cap| cap > 0.0).map(number) {
        Some(cap) => site.op(Mul, &[site.op(Tanh, &[site.op(Div, &[raw, cap])]), cap]),
        None => raw,
    };
    let bias = bias(site, query, key)?;
    let biased = bias.map_or(capped, |bias| site.op(Add, &[capped, bias]));
    let precision = node.dtype_attribute("softmax_precision").unwrap_or(dtype);
    let shares = site.op_along(Softmax, &[site.convert(biased, dtype, precision)], 3);
    let mut shares = site.convert(shares, precision, dtype);
    let may_block_a_row =
        site.optional(3).or(site.optional(6)).is_some() || node.int_or("left_window_size", -1) >= 0;
    if let Some(bias) = bias
        && may_block_a_row
    {
        let is_blocked = site.op(
            Equal,
            &[
                site.reduce(ReduceMax, bias, &[-1]),
                number(f64::NEG_INFINITY),
            ],
        );
        shares = site.op(Where, &[is_blocked, number(0.0), shares]);
    }
    let values = site.convert(repeated(value), site.dtype(2)?, dtype);
    let result = joined_heads(site, site.op(MatMul, &[shares, values]))?;
    let shown = match node.int_or("qk_matmul_output_mode", 0) {
        0 => raw,
        1 => capped,
        2 => biased,
        _ => shares,
    };
    Ok(vec![result, key, value, shown])
}

/// What is added to the scores: the mask, and minus infinity for each key that is out of reach.
fn bias(site: &Site<'_, '_>, query: Wire, key: Wire) -> Attempt<Option<Wire>> {
    let (node, dtype) = (site.node, site.dtype(0)?);
    let [open, blocked] = [0.0, f64::NEG_INFINITY].map(|value| site.number(dtype, value));
    let (length, total) = (site.size(query, 2), site.size(key, 2));
    let valid = site
        .optional(6)
        .map(|counts| site.unsqueeze(counts, &[1, 2, 3]));
    let offset = match (site.optional(4), valid) {
        (Some(past), _) => Some(site.size(past, 2)),
        (None, valid) => valid.map(|valid| site.op(Sub, &[valid, length])),
    };
    let rows = site.unsqueeze(site.count_to(length), &[1]);
    let rows = offset.map_or(rows, |offset| site.op(Add, &[rows, offset]));
    let columns = site.count_to(total);
    let shifted = |operator, by| {
        if by == 0 {
            rows
        } else {
            site.op(operator, &[rows, site.int(by)])
        }
    };
    let left = node.int_or("left_window_size", -1);
    let right = if node.flag("is_causal") {
        0
    } else {
        node.int_or("right_window_size", -1)
    };
    let limits = [
        (left >= 0).then(|| site.op(Less, &[columns, shifted(Sub, left)])),
        (right >= 0).then(|| site.op(Greater, &[columns, shifted(Add, right)])),
        valid.map(|valid| site.op(Not, &[site.op(Less, &[columns, valid])])),
    ];
    let is_out = limits
        .into_iter()
        .flatten()
        .reduce(|a, b| site.op(Or, &[a, b]));
    let of_reach = is_out.map(|is_out| site.op(Where, &[is_out, blocked, open]));
    let Some(mask) = site.optional(3) else {
        return Ok(of_reach);
    };
    let mut mask = match site.dtype(3)? {
        DType::Bool => site.op(Where, &[mask, open, blocked]),
        own => site.convert(mask, own, dtype),
    };
    if !mask_covers_all_keys(site)? {
        let lack = site.unsqueeze(site.op(Sub, &[total, site.size(mask, -1)]), &[0]);
        let pads = site.join(&[site.ints(&vec![0; 2 * site.rank(3)? - 1]), lack]);
        mask = site.op(Pad, &[mask, pads, blocked]);
    }
    Ok(Some(
        of_reach.map_or(mask, |of_reach| site.op(Add, &[mask, of_reach])),
    ))
}

/// From opset 24 on, a mask may be short.
fn mask_covers_all_keys(site: &Site<'_, '_>) -> Attempt<bool> {
    if site.node.opset() < Some(24) {
        return Ok(true);
    }
    let size = |slot, axis| Attempt::Ok(site.shape(slot)?[site.axis(slot, axis)?]);
    let past = if site.optional(4).is_some() {
        size(4, 2)?
    } else {
        0.into()
    };
    let total = site.builder.known.dims.add(past, size(1, -2)?);
    Ok(total.is_known() && total == size(3, -1)?)
}

pub fn rotary_embedding(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (x, _) = by_heads(site, 0, "num_heads")?;
    let asked = site.node.int_or("rotary_embedding_dim", 0);
    let half = if asked > 0 {
        asked / 2
    } else {
        site.fixed_size(1, -1)?
    };
    let width = half.saturating_mul(2);
    let table = |slot| {
        let all = site.input(slot)?;
        let rows = site
            .optional(3)
            .map_or(all, |positions| site.op(Gather, &[all, positions]));
        Attempt::Ok(site.unsqueeze(rows, &[1]))
    };
    let (cos, sin) = (table(1)?, table(2)?);
    let is_interleaved = site.node.flag("interleaved");
    let (first, second) = if is_interleaved {
        (
            site.slice_by(x, 3, [0, width, 2]),
            site.slice_by(x, 3, [1, width, 2]),
        )
    } else {
        (site.slice(x, 3, 0, half), site.slice(x, 3, half, width))
    };
    let real = site.op(
        Sub,
        &[site.op(Mul, &[cos, first]), site.op(Mul, &[sin, second])],
    );
    let imaginary = site.op(
        Add,
        &[site.op(Mul, &[sin, first]), site.op(Mul, &[cos, second])],
    );
    let mut parts = vec![real, imaginary];
    if is_interleaved {
        let pairs = site.op_along(
            Concat,
            &[real, imaginary].map(|it| site.unsqueeze(it, &[4])),
            4,
        );
        parts = vec![site.reshape(pairs, &[0, 0, 0, width])];
    }
    if asked > 0 {
        parts.push(site.slice(x, 3, width, i64::MAX));
    }
    let rotated = if let [only] = *parts {
        only
    } else {
        site.op_along(Concat, &parts, 3)
    };
    Ok(vec![joined_heads(site, rotated)?])
}

pub fn tensor_scatter(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (cache, update) = (site.input(0)?, site.input(1)?);
    let (axis, rank) = (
        site.axis(0, site.node.int_or("axis", -2))? as i64,
        site.rank(0)? as i64,
    );
    let others_than = |own| Vec::from_iter((0..rank).filter(|&other| other != own));
    let mut places = site.unsqueeze(site.count_to(site.size(update, axis)), &others_than(axis));
    if let Some(starts) = site.optional(2) {
        places = site.op(Add, &[places, site.unsqueeze(starts, &others_than(0))]);
    }
    if site.node.text("mode") == Some("circular") {
        places = site.op(Mod, &[places, site.size(cache, axis)]);
    }
    let places = site.op(Expand, &[places, site.op(Shape, &[update])]);
    Ok(vec![site.op_along(
        ScatterElements,
        &[cache, places, update],
        axis,
    )])
}
