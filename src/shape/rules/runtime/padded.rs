//! Attention over whole sequences: with their padding or without it, and its position biases.

use super::set_width;
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;

pub fn remove_padding(c: &mut Call<'_>) -> Option<()> {
    let [batch, length, hidden] = c.ranked(0)?;
    c.set(0, &[Dim::UNKNOWN, hidden])?;
    c.set(1, &[batch, length])?;
    c.set(2, &[c.d.add(batch, 1)])?;
    c.set(3, &[Dim::ONE])
}

pub fn restore_padding(c: &mut Call<'_>) -> Option<()> {
    let [batch, length] = c.ranked(1)?;
    c.set(0, &[batch, length, c.dim(0, -1)])
}

pub fn packed_projected(c: &mut Call<'_>) -> Option<()> {
    let width = match c.ints("qkv_hidden_sizes") {
        Some(&[_, _, value]) => value.into(),
        _ => c.d.floor_div(c.dim(1, 1), 3),
    };
    c.set(0, &[c.dim(0, 0), width])
}

pub fn packed_multi_head(c: &mut Call<'_>) -> Option<()> {
    let width = match c.shape(0) {
        Some(&[_, heads, _, size]) => c.d.mul(heads, size),
        _ => c.dim(2, -1),
    };
    c.set(0, &[c.dim(0, 0), width])
}

/// Queries, keys and values each have a weight of their own.
pub fn separately_projected(c: &mut Call<'_>) -> Option<()> {
    set_width(c, 0, c.dim(7, 1))
}

pub fn relative_bias(c: &mut Call<'_>) -> Option<()> {
    let queries = c.scalar(1).dim();
    let keys = c.scalar(2).dim();
    c.set(0, &[Dim::ONE, c.dim(0, 1), queries, keys])
}

pub fn gated_relative_bias(c: &mut Call<'_>) -> Option<()> {
    // Packed queries come with each token's place in the padded batch.
    let padded = if c.has(6) { 6 } else { 0 };
    let length = c.dim(padded, 1);
    let heads = c.int("num_heads").into();
    c.set(0, &[c.dim(padded, 0), heads, length, length])
}

pub fn normalise_and_rotate(c: &mut Call<'_>) -> Option<()> {
    if c.flag("output_fp16") {
        c.set_dtype(0, Some(DType::Float16));
    }
    let [batch, length, heads, stride] = c.ranked(0)?;
    let size = match c.int_or("input_width", 0) {
        0 => stride,
        size => size.into(),
    };
    let width = c.d.mul(heads, size);
    if c.flag("flatten_batch") {
        c.set(0, &[Dim::ONE, c.d.mul(batch, length), width])?;
    } else {
        c.set(0, &[batch, length, width])?;
    }
    c.set(1, &[batch, length, heads, size])
}

pub fn rotate_queries_and_keys(c: &mut Call<'_>) -> Option<()> {
    super::copy_shape(c, 0, 1)?;
    super::copy_shape(c, 1, 3)
}
