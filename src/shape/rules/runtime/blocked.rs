//! Channels that lie in blocks. The shape stays NCHW, with the channels padded to whole blocks.

use crate::ir::{Attributes, Node, Value};
use crate::ops::{self, Property};
use crate::shape::call::Call;
use crate::shape::dim::Dim;

/// The block size depends on the processor, and the file does not say which it was written for.
const SMALL_BLOCK: i64 = 8;
const LARGE_BLOCK: i64 = 16;

/// How many readers are asked for the padded count of channels.
const MAX_READERS: usize = 64;

const WEIGHT_SLOT: usize = 1;
const SUMMAND_SLOT: usize = 3;

pub fn reorder_input(c: &mut Call<'_>) -> Option<()> {
    let mut shape = c.ranked::<4>(0)?;
    if c.flag("channels_last") {
        shape[1..].rotate_right(1);
    }
    shape[1] = padded(c, shape[1]);
    c.set(0, &shape)
}

fn padded(c: &Call<'_>, channels: Dim) -> Dim {
    let d = c.d;
    let in_blocks_of = |block: i64| d.mul(d.ceil_div(channels, block), block);
    let least = in_blocks_of(SMALL_BLOCK);
    let most = in_blocks_of(LARGE_BLOCK);
    if least == most && least.is_known() {
        return least;
    }
    let is_possible = |&count: &Dim| {
        [least, most]
            .iter()
            .any(|&rounded| d.equal(rounded, count) != Some(false))
    };
    expected_by_readers(c)
        .filter(is_possible)
        .unwrap_or(Dim::UNKNOWN)
}

/// The channels that a convolution behind this node is made for. Pools may lie between.
fn expected_by_readers(c: &Call<'_>) -> Option<Dim> {
    let mut pending: Vec<Value<'_>> = c.node.writes().take(1).collect();
    let mut readers_left = MAX_READERS;
    while let Some(value) = pending.pop() {
        for (reader, slot) in value.consumers() {
            readers_left = readers_left.checked_sub(1)?;
            if reader.domain() != ops::BLOCKED || reader.is(Property::UnblocksChannels) {
                continue;
            }
            if !reader.is(Property::Convolves) {
                pending.extend(reader.writes().take(1));
            } else if let Some(channels) = expected_by(c, reader, slot) {
                return Some(channels);
            }
        }
    }
    None
}

fn expected_by(c: &Call<'_>, conv: Node<'_>, slot: usize) -> Option<Dim> {
    // A computed weight may not have been inferred yet.
    let weight = conv
        .input_at(WEIGHT_SLOT)
        .filter(|weight| weight.producer().is_none())?;
    let &[filters, per_group, ..] = c.facts[weight.id().index()].sizes() else {
        return None;
    };
    let groups = match conv.attribute_value("group") {
        Some(groups) => groups.int()?,
        None => 1,
    };
    match slot {
        0 => c.d.mul(per_group, groups).known(),
        SUMMAND_SLOT => filters.known(),
        _ => None,
    }
}

pub fn reorder_output(c: &mut Call<'_>) -> Option<()> {
    let mut shape = c.ranked::<4>(0)?;
    shape[1] = c.int("channels").into();
    if c.flag("channels_last") {
        shape[1..].rotate_left(1);
    }
    c.set(0, &shape)
}

pub fn upsample(c: &mut Call<'_>) -> Option<()> {
    let mut shape = c.ranked::<4>(0)?;
    let scales = c.ints("scales")?;
    c.expect_items("scales", usize::MAX, scales.len(), shape.len())?;
    for (size, &scale) in shape.iter_mut().zip(scales) {
        *size = c.d.mul(*size, scale);
    }
    c.set(0, &shape)
}
