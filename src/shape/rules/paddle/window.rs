//! Ops that slide a window over an image. `RANK` counts the batch and the channels too.

use super::kernel::set_computed;
use super::ports::size_of;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;

fn channels_first<const RANK: usize>(c: &Call<'_>) -> Option<[Dim; RANK]> {
    let shape = c.ranked(0)?;
    match c.text("data_format") {
        Some("NHWC" | "NDHWC") => None,
        _ => Some(shape),
    }
}

fn setting(c: &Call<'_>, name: &str, axis: usize) -> Option<i64> {
    c.ints(name)?.get(axis).copied()
}

/// How a window moves along one spatial axis.
struct Sliding {
    stride: i64,
    /// The padding of both ends together.
    padding: Dim,
    pads_to_same: bool,
}

impl Sliding {
    fn of(c: &Call<'_>, axis: usize, spatial_axes: usize) -> Option<Self> {
        let algorithm = c.text("padding_algorithm");
        let paddings = c.ints("paddings")?;
        let padding = if algorithm == Some("VALID") {
            Dim::ZERO
        } else if paddings.len() == 2 * spatial_axes {
            c.d.add(paddings[2 * axis], paddings[2 * axis + 1])
        } else {
            c.d.mul(*paddings.get(axis)?, 2)
        };
        Some(Self {
            stride: setting(c, "strides", axis)?,
            padding,
            pads_to_same: algorithm == Some("SAME"),
        })
    }

    /// The number of places for a window that spans `effective_kernel`.
    fn output_length(&self, c: &Call<'_>, size: Dim, effective_kernel: Dim) -> Dim {
        let d = c.d;
        if self.pads_to_same {
            return d.ceil_div(size, self.stride);
        }
        let slack = d.sub(d.add(size, self.padding), effective_kernel);
        d.add(d.floor_div(slack, self.stride), 1)
    }
}

fn effective_kernel(c: &Call<'_>, kernel: Dim, axis: usize) -> Dim {
    let dilation = setting(c, "dilations", axis).unwrap_or(1);
    c.d.add(c.d.mul(c.d.sub(kernel, 1), dilation), 1)
}

pub fn conv<const RANK: usize>(c: &mut Call<'_>) -> Option<()> {
    let mut shape = channels_first::<RANK>(c)?;
    let filter = c.ranked::<RANK>(1)?;
    let taken = c.d.mul(filter[1], c.int_or("groups", 1));
    c.unify(
        "the channel counts",
        c.at(0, 1),
        c.at(1, 1).with_size(taken),
    )?;
    shape[1] = filter[0];
    for (axis, size) in shape[2..].iter_mut().enumerate() {
        let sliding = Sliding::of(c, axis, RANK - 2)?;
        *size = sliding.output_length(c, *size, effective_kernel(c, filter[axis + 2], axis));
    }
    set_computed(c, &shape)
}

pub fn conv_transpose(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = channels_first::<4>(c)?;
    let filter = c.ranked::<4>(1)?;
    c.unify("the channel counts", c.at(0, 1), c.at(1, 0))?;
    shape[1] = d.mul(filter[1], c.int_or("groups", 1));
    for (axis, size) in shape[2..].iter_mut().enumerate() {
        let sliding = Sliding::of(c, axis, 2)?;
        *size = if sliding.pads_to_same {
            Dim::UNKNOWN
        } else {
            Dim::from(setting(c, "output_size", axis)).or(d.sum([
                d.mul(d.sub(*size, 1), sliding.stride),
                effective_kernel(c, filter[axis + 2], axis),
                d.neg(sliding.padding),
                setting(c, "output_padding", axis).unwrap_or(0).into(),
            ]))
        };
    }
    set_computed(c, &shape)
}

fn pooled(c: &Call<'_>, size: Dim, kernel: i64, sliding: &Sliding) -> Dim {
    let d = c.d;
    let rounded_up = |padding: Dim| {
        let slack = d.sub(d.add(size, padding), kernel);
        d.add(d.ceil_div(slack, sliding.stride), 1)
    };
    let rounded_down = sliding.output_length(c, size, kernel.into());
    match (sliding.pads_to_same, c.flag("ceil_mode")) {
        // The padding is never negative, so a window narrower than its stride may leave a rest.
        (true, true) if kernel < sliding.stride => d.max(rounded_down, rounded_up(Dim::ZERO)),
        (true, _) => rounded_down,
        // The division is C++'s, so a window may overhang a short input.
        (false, true) => d.max(rounded_up(sliding.padding), 1),
        (false, false) => d.max(rounded_down, 1),
    }
}

pub fn pool<const RANK: usize>(c: &mut Call<'_>) -> Option<()> {
    let mut shape = channels_first::<RANK>(c)?;
    for (axis, size) in shape[2..].iter_mut().enumerate() {
        let sliding = Sliding::of(c, axis, RANK - 2)?;
        let kernel = setting(c, "ksize", axis)?;
        *size = if c.flag("global_pooling") {
            Dim::ONE
        } else if c.flag("adaptive") {
            kernel.into()
        } else {
            pooled(c, *size, kernel, &sliding)
        };
    }
    c.set(0, &shape)
}

/// Paddle Lite ignores `global_pooling` here, and pads the width as it does the height. Paddle
/// does neither, so such sizes stay open.
pub fn pool_with_index(c: &mut Call<'_>) -> Option<()> {
    let is_padded_evenly = c
        .ints("paddings")?
        .windows(2)
        .all(|pair| pair[0] == pair[1]);
    if is_padded_evenly && !c.flag("global_pooling") {
        return pool::<4>(c);
    }
    c.set(0, &[c.dim(0, 0), c.dim(0, 1), Dim::UNKNOWN, Dim::UNKNOWN])
}

/// A convolution with a window of one, which lists the nonzero weights of each output channel.
pub fn sparse_conv(c: &mut Call<'_>) -> Option<()> {
    let mut shape = channels_first::<4>(c)?;
    shape[1] = size_of(c, "OcNonZeros", 0);
    for (axis, size) in shape[2..].iter_mut().enumerate() {
        *size = Sliding::of(c, axis, 2)?.output_length(c, *size, Dim::ONE);
    }
    set_computed(c, &shape)
}

/// The windows of an image, each as a vector.
struct Patches {
    batch: Dim,
    per_image: Dim,
    length: Dim,
}

impl Patches {
    /// The paddings are those of both starts, then those of both ends.
    fn of(c: &Call<'_>, kernel_attribute: &str) -> Option<Self> {
        let d = c.d;
        let [batch, channels, height, width] = c.ranked(0)?;
        let mut patches = Self {
            batch,
            per_image: Dim::ONE,
            length: channels,
        };
        for (axis, size) in [height, width].into_iter().enumerate() {
            let kernel = setting(c, kernel_attribute, axis)?.into();
            let before = setting(c, "paddings", axis)?;
            let after = setting(c, "paddings", axis + 2)?;
            let sliding = Sliding {
                stride: setting(c, "strides", axis)?,
                padding: d.add(before, after),
                pads_to_same: false,
            };
            let output_length = sliding.output_length(c, size, effective_kernel(c, kernel, axis));
            patches.per_image = d.mul(patches.per_image, output_length);
            patches.length = d.mul(patches.length, kernel);
        }
        Some(patches)
    }
}

pub fn unfold(c: &mut Call<'_>) -> Option<()> {
    let patches = Patches::of(c, "kernel_sizes")?;
    c.set(0, &[patches.batch, patches.length, patches.per_image])
}

pub fn image_to_sequence(c: &mut Call<'_>) -> Option<()> {
    let patches = Patches::of(c, "kernels")?;
    let has_size_of_each_image = c.has(1);
    let rows = if has_size_of_each_image {
        Dim::UNKNOWN
    } else {
        c.d.mul(patches.batch, patches.per_image)
    };
    c.set(0, &[rows, patches.length])
}

/// There is a channel for each displacement of the second image against the first.
pub fn correlation(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, _, height, width] = c.ranked(0)?;
    let farthest = c.int("max_displacement")?;
    let shifts = d.add(d.mul(d.floor_div(farthest, c.int("stride2")), 2), 1);
    let border = d.add(d.floor_div(d.sub(c.int("kernel_size"), 1), 2), farthest);
    let growth = d.mul(d.sub(c.int("pad_size"), border), 2);
    let [height, width] =
        [height, width].map(|size| d.ceil_div(d.add(size, growth), c.int("stride1")));
    c.set(0, &[batch, d.mul(shifts, shifts), height, width])
}
