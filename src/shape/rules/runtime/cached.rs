//! Attention over a cache of keys and values, and the choice of the keys to attend to.

use super::{copy_shape, sequence_count, set_width};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;

/// The queries of all heads together. Without an input for keys, the first also holds keys and
/// values.
fn query_width(c: &Call<'_>) -> Dim {
    let d = c.d;
    if c.has(1) {
        return c.dim(0, -1);
    }
    let query_heads = Dim::from(c.int("num_heads"));
    let all_heads = d.add(query_heads, d.mul(c.int("kv_num_heads"), 2));
    d.mul(query_heads, d.floor_div(c.dim(0, -1), all_heads))
}

/// The caches are buffers that keep their shapes.
pub fn with_shared_buffers(c: &mut Call<'_>) -> Option<()> {
    copy_shape(c, 1, 3)?;
    copy_shape(c, 2, 4)?;
    let width = match c.int_or("v_head_size", 0) {
        0 => query_width(c),
        size => c.d.mul(c.int("num_heads"), size),
    };
    set_width(c, 0, width)
}

pub fn block_sparse(c: &mut Call<'_>) -> Option<()> {
    c.keep_for_cost(7);
    with_shared_buffers(c)
}

pub fn selected(c: &mut Call<'_>) -> Option<()> {
    if c.flag("output_bf16") {
        c.set_dtype(0, Some(DType::BFloat16));
    }
    c.set(3, &[Dim::ONE])?;
    with_shared_buffers(c)
}

/// One new token attends to a buffer of earlier ones, or to an encoder's keys.
pub fn decoder_masked(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, length, width] = c.ranked(0)?;
    let width = if c.has(1) {
        width
    } else {
        d.floor_div(width, 3)
    };
    c.set(0, &[batch, length, width])?;
    copy_shape(c, 1, 5)?;
    copy_shape(c, 2, 6)?;
    let keys = if c.has(5) {
        d.add(c.scalar(7).dim(), length)
    } else {
        c.dim(1, -2)
    };
    c.set(3, &[batch, c.int("num_heads").into(), length, keys])?;
    // Only the declaration gives the scores' element type, and it selects the kernel.
    let scores = c.node.outputs().nth(3)?.value();
    c.set_dtype(3, scores.declared_type()?.dtype());
    Some(())
}

/// DecoderAttention, whose boolean inputs decide at run time whether the caches grow.
pub fn decoder_attention(c: &mut Call<'_>) -> Option<()> {
    let [length, batch, hidden] = c.ranked(0)?;
    let heads = Dim::from(c.int("num_heads"));
    let cache = [batch, heads, Dim::UNKNOWN, c.d.floor_div(hidden, heads)];
    c.set(0, &[length, batch, hidden])?;
    (1..3).try_for_each(|output| c.set(output, &cache))
}

/// What an indexer picks for each query.
#[derive(Clone, Copy, PartialEq)]
enum Picks {
    Tokens,
    CompressedBlocks,
}

impl Picks {
    fn of(c: &Call<'_>) -> Option<Self> {
        match c.text("policy_mode")? {
            "qsa" => Some(Self::Tokens),
            "csa" => Some(Self::CompressedBlocks),
            _ => None,
        }
    }

    fn capacity(self, c: &Call<'_>) -> Dim {
        match self {
            Self::Tokens => {
                let unfinished_block = c.d.sub(c.int("compress_ratio"), 1);
                c.d.add(c.int("token_budget"), unfinished_block)
            }
            Self::CompressedBlocks => c.int("index_topk").into(),
        }
    }
}

pub fn indexer(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let picks = Picks::of(c)?;
    let [batch, length, _] = c.ranked(0)?;
    let head_size = c.dim(2, 0);
    let is_buffer = c.has(12);
    let keys = match picks {
        _ if is_buffer => c.dim(7, 1),
        Picks::Tokens => d.add(c.dim(7, 1), length),
        Picks::CompressedBlocks => Dim::UNKNOWN,
    };
    c.set(0, &[batch, length, picks.capacity(c)])?;
    c.set(1, &[batch, keys, head_size])?;
    c.set(2, &[2.into(), batch, Dim::UNKNOWN, d.mul(head_size, 2)])
}

pub fn packed_indexer(c: &mut Call<'_>) -> Option<()> {
    let tokens = c.dim(0, 0);
    let batch = sequence_count(c, 6);
    // The schema does not say when the padded width takes the place of the capacity.
    let capacity = match c.int("max_output_entries") {
        Some(_) => Dim::UNKNOWN,
        None => Picks::of(c)?.capacity(c),
    };
    c.set(0, &[tokens, capacity])?;
    c.set(1, &[tokens])?;
    for (output, slot) in (2..6).zip(12..) {
        copy_shape(c, output, slot)?;
    }
    let updates = c.int_or("state_update_capacity", 0);
    c.set(6, &[batch, updates.into(), c.dim(2, 0)])?;
    c.set(7, &[tokens])?;
    c.set(8, &[batch])
}

pub fn merge_selections(c: &mut Call<'_>) -> Option<()> {
    let queries = c.dim(2, 0);
    c.set(0, &[queries, c.int("max_output_entries").into()])?;
    (1..3).try_for_each(|output| c.set(output, &[queries]))
}
