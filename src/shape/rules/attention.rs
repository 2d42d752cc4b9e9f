//! The attention operators of ONNX and of onnxruntime.

use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;

/// Batch, heads, length and head size of an operand whose heads may be packed into its last axis.
fn heads(c: &Call<'_>, slot: usize, count: &str) -> Option<[Dim; 4]> {
    match *c.shape(slot)? {
        [batch, length, hidden] => Some([
            batch,
            c.int(count).into(),
            length,
            c.d.floor_div(hidden, c.int(count)),
        ]),
        _ => c.ranked(slot),
    }
}

fn past_length(c: &Call<'_>, slot: usize) -> Dim {
    if c.has(slot) {
        c.dim(slot, -2)
    } else {
        Dim::ZERO
    }
}

pub fn standard(c: &mut Call<'_>) -> Option<()> {
    let [batch, query_heads, length, size] = heads(c, 0, "q_num_heads")?;
    let [_, key_heads, key_length, key_size] = heads(c, 1, "kv_num_heads")?;
    let [.., value_size] = heads(c, 2, "kv_num_heads")?;
    c.unify(
        "the head sizes",
        c.at(0, -1).with_size(size),
        c.at(1, -1).with_size(key_size),
    )?;
    for (slot, name, count) in [
        (0, "q_num_heads", query_heads),
        (1, "kv_num_heads", key_heads),
    ] {
        let given = Operand::setting(c.int(name).filter(|&given| given > 0).into());
        c.unify("the counts of heads", given, c.at(slot, 1).with_size(count))?;
    }
    let total = c.d.add(past_length(c, 4), key_length);
    match c.rank(0)? {
        3 => c.set(0, &[batch, length, c.d.mul(query_heads, value_size)])?,
        _ => c.set(0, &[batch, query_heads, length, value_size])?,
    }
    c.set(1, &[batch, key_heads, total, key_size])?;
    c.set(2, &[batch, key_heads, total, value_size])?;
    c.set(3, &[batch, query_heads, length, total])
}

pub fn flex(c: &mut Call<'_>) -> Option<()> {
    let [batch, heads, length, _] = c.ranked(0)?;
    c.set(0, &[batch, heads, length, c.dim(2, -1)])
}

pub fn linear(c: &mut Call<'_>) -> Option<()> {
    let [batch, query_heads, length, key_size] = heads(c, 0, "q_num_heads")?;
    let own_value_heads = c.flag("v_num_heads");
    let count = if own_value_heads {
        "v_num_heads"
    } else {
        "kv_num_heads"
    };
    let [_, value_heads, _, value_size] = heads(c, 2, count)?;
    let output_heads = if own_value_heads {
        value_heads
    } else {
        query_heads
    };
    c.set(0, &[batch, length, c.d.mul(output_heads, value_size)])?;
    c.set(1, &[batch, value_heads, key_size, value_size])?;
    c.set(2, &[batch, length, value_heads, key_size, value_size])
}

/// Attention that projects its own queries, keys and values. `PAST` is the slot of its cache.
pub fn projected<const PAST: usize>(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, length, _] = c.ranked(0)?;
    let heads = Dim::from(c.int("num_heads"));
    c.unify("the hidden sizes", c.at(0, 2), c.at(1, 0))?;
    let hidden = match c.ints("qkv_hidden_sizes") {
        Some(&[_, _, value]) => value.into(),
        _ => d.floor_div(c.dim(1, 1).or(c.dim(2, 0)), 3),
    };
    c.set(0, &[batch, length, hidden])?;
    let added = if c.flag("past_present_share_buffer") {
        c.keep_for_cost(6);
        Dim::ZERO
    } else {
        length
    };
    let total = d.add(past_length(c, PAST), added);
    let head_size = d.floor_div(hidden, heads);
    c.set(1, &[2.into(), batch, heads, total, head_size])
}

pub fn multi_head(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let count = Dim::from(c.int("num_heads"));
    let batch = c.dim(0, 0);
    let length = c.dim(0, 1);
    let size = if c.rank(0)? == 5 {
        c.dim(0, 4)
    } else {
        d.floor_div(c.dim(0, 2), count)
    };
    let (new_length, value_size) = match (c.has(1), c.has(2)) {
        (true, true) => heads(c, 2, "num_heads")
            .map_or((Dim::UNKNOWN, Dim::UNKNOWN), |[.., length, size]| {
                (length, size)
            }),
        (true, false) => (c.dim(1, 1), size),
        _ => (length, size),
    };
    c.set(0, &[batch, length, d.mul(count, value_size)])?;
    // With a separate past length, past and present share one buffer, of which an unknown part is
    // in use.
    let shares_buffer = c.has(6) && c.has(8);
    let total = d.add(
        past_length(c, 6),
        if shares_buffer { Dim::ZERO } else { new_length },
    );
    c.set(1, &[batch, count, total, size])?;
    c.set(2, &[batch, count, total, value_size])?;
    let attended = if shares_buffer {
        d.add(c.scalar(8).dim(), new_length)
    } else {
        total
    };
    c.set(3, &[batch, count, length, attended])
}

pub fn group_query(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, length, hidden] = c.ranked(0)?;
    let query_heads = Dim::from(c.int("num_heads"));
    let key_heads = Dim::from(c.int("kv_num_heads"));
    let packed_heads = if c.has(1) {
        query_heads
    } else {
        d.add(query_heads, d.mul(key_heads, 2))
    };
    let size = d.floor_div(hidden, packed_heads);
    let width = if c.has(1) {
        hidden
    } else {
        d.mul(query_heads, size)
    };
    c.set(0, &[batch, length, width])?;
    let stored_size = match c.int_or("kv_cache_bit_width", 0) {
        0 if c.has(3) => c.unify("the head sizes", c.at(0, 2).with_size(size), c.at(3, 3))?,
        0 => size,
        _ => c.dim(3, 3),
    };
    // A cache that is already long enough is a shared buffer, and keeps its length.
    let total = c.scalar(6).dim();
    let present = if c.flag("sliding_window_cache") {
        past_length(c, 3)
    } else {
        d.max(past_length(c, 3), total)
    };
    (1..3).try_for_each(|output| c.set(output, &[batch, key_heads, present, stored_size]))?;
    c.set(3, &[batch, query_heads, length, total])
}
