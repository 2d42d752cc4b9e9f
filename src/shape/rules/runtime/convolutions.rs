//! Convolutions with padding as an input, with a state, or over the letters of words.

use super::{copy_shape, sequence_count, set_width};
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;
use crate::shape::rules::window::{self, WindowKind};

pub fn transposed_with_pads(c: &mut Call<'_>) -> Option<()> {
    let mut shape = window::transposed_shape(c, 1)?;
    let pads_itself = c
        .text("auto_pad")
        .is_some_and(|mode| mode.starts_with("SAME"));
    if c.has(2) && !pads_itself {
        let spatial = shape.get_mut(2..)?;
        let axes = spatial.len();
        let pads = c.sizes(2).filter(|pads| pads.len() == 2 * axes);
        for (axis, size) in spatial.iter_mut().enumerate() {
            *size = match &pads {
                Some(pads) => c.d.sub(*size, c.d.add(pads[axis], pads[axis + axes])),
                None => Dim::UNKNOWN,
            };
        }
    }
    c.set(0, &shape)
}

/// The schema and the kernel disagree about the order of the weight's axes, so only its first is
/// used.
pub fn with_either_weight_order(c: &mut Call<'_>) -> Option<()> {
    let mut shape = match c.list("kernel_shape", usize::MAX) {
        Some(kernel) => window::slide(c, &kernel, WindowKind::Conv)?.0,
        None => Shape::from_elem(Dim::UNKNOWN, c.rank(0)?),
    };
    *shape.first_mut()? = c.dim(0, 0);
    *shape.last_mut()? = c.dim(1, 0);
    c.set(0, &shape)
}

/// How many earlier positions a causal convolution reads.
fn history(c: &Call<'_>) -> Dim {
    c.d.mul(c.d.sub(c.dim(1, -1), 1), c.int_or("dilation", 1))
}

pub fn causal(c: &mut Call<'_>) -> Option<()> {
    let channels = c.dim(1, 0);
    match c.int_or("input_channels", 0) {
        0 => copy_shape(c, 0, 0)?,
        selected => set_width(c, 0, selected.into())?,
    }
    let capacity = c.int_or("state_update_capacity", 0);
    c.set(2, &[c.dim(0, 0), capacity.into(), channels])?;
    // The schema gives the state's shape only for one spatial axis.
    if c.int_or("ndim", 1) != 1 {
        return copy_shape(c, 1, 3);
    }
    let mut state = causal_state(c, channels)?;
    if let slots @ 1.. = c.int_or("state_window", 0) {
        state.insert(0, slots.into());
    }
    c.set(1, &state)
}

fn causal_state(c: &Call<'_>, channels: Dim) -> Option<Shape> {
    let length = match c.int_or("state_length", 0) {
        0 => history(c),
        length => length.into(),
    };
    let has_channels_last = match c.int_or("state_channels_last", -1) {
        -1 => c.flag("channels_last"),
        layout => layout != 0,
    };
    let batch = c.dim(0, 0);
    if !has_channels_last {
        return Some(Shape::from_slice(&[batch, channels, length]));
    }
    let mut state = Shape::from_slice(&[batch, length]);
    match c.shape(0)?.get(2..)? {
        [_] => state.push(channels),
        channel_axes => state.extend_from_slice(channel_axes),
    }
    Some(state)
}

pub fn packed_causal(c: &mut Call<'_>) -> Option<()> {
    let [tokens, _] = c.ranked(0)?;
    let channels = c.unify("the channel counts", c.at(0, 1), c.at(1, 0))?;
    let batch = sequence_count(c, 2).or(c.dim(4, 0));
    let capacity = c.int_or("state_update_capacity", 0);
    c.set(0, &[tokens, channels])?;
    c.set(1, &[batch, channels, history(c)])?;
    c.set(2, &[batch, capacity.into(), channels])
}

pub fn word_conv_embedding(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[c.dim(0, 0), c.dim(1, 0)])
}
