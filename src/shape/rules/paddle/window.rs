//! Ops that slide a window over an image. `RANK` counts the batch and the channels too.

use super::kernel::set_computed;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;

fn channels_first<const RANK: usize>(c: &Call<'_>) -> Option<[Dim; RANK]> {
    let is_channels_last = matches!(c.text("data_format"), Some("NHWC" | "NDHWC"));
    c.ranked(0).filter(|_| !is_channels_last)
}

fn setting(c: &Call<'_>, name: &str, axis: usize) -> Option<i64> {
    c.ints(name)?.get(axis).copied()
}

/// How a window moves along one spatial axis.
struct Stepping {
    stride: i64,
    /// That of both ends together.
    padding: Dim,
    pads_to_same: bool,
}

impl Stepping {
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

    /// The number of places for a window that spans `reach`.
    fn places(&self, c: &Call<'_>, size: Dim, reach: Dim) -> Dim {
        let d = c.d;
        if self.pads_to_same {
            return d.ceil_div(size, self.stride);
        }
        let slack = d.sub(d.add(size, self.padding), reach);
        d.add(d.floor_div(slack, self.stride), 1)
    }
}

fn reach(c: &Call<'_>, kernel: Dim, axis: usize) -> Dim {
    let dilation = setting(c, "dilations", axis).unwrap_or(1);
    c.d.add(c.d.mul(c.d.sub(kernel, 1), dilation), 1)
}

pub fn conv<const RANK: usize, const TRANSPOSED: bool>(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = channels_first::<RANK>(c)?;
    let filter = c.ranked::<RANK>(1)?;

    let of_all_groups = d.mul(filter[1], c.int_or("groups", 1));
    let taken = if TRANSPOSED {
        c.at(1, 0)
    } else {
        c.at(1, 1).with_size(of_all_groups)
    };
    c.agree("the channel counts", c.at(0, 1), taken)?;
    shape[1] = if TRANSPOSED { of_all_groups } else { filter[0] };

    for axis in 0..RANK - 2 {
        let stepping = Stepping::of(c, axis, RANK - 2)?;
        let size = shape[axis + 2];
        let reach = reach(c, filter[axis + 2], axis);
        shape[axis + 2] = if !TRANSPOSED {
            stepping.places(c, size, reach)
        } else if stepping.pads_to_same {
            Dim::UNKNOWN
        } else {
            Dim::from(setting(c, "output_size", axis)).or(d.sum([
                d.mul(d.sub(size, 1), stepping.stride),
                reach,
                d.neg(stepping.padding),
                setting(c, "output_padding", axis).unwrap_or(0).into(),
            ]))
        };
    }
    set_computed(c, &shape)
}

fn pooled(c: &Call<'_>, size: Dim, kernel: i64, stepping: &Stepping) -> Dim {
    let d = c.d;
    let rounded_up = |padding: Dim| {
        let slack = d.sub(d.add(size, padding), kernel);
        d.add(d.ceil_div(slack, stepping.stride), 1)
    };
    let rounded_down = stepping.places(c, size, kernel.into());
    match (stepping.pads_to_same, c.flag("ceil_mode")) {
        // The padding is never negative, so a window narrower than its stride may leave a rest.
        (true, true) if kernel < stepping.stride => d.max(rounded_down, rounded_up(Dim::ZERO)),
        (true, _) => rounded_down,
        // The division is C++'s, so a window may overhang a short input.
        (false, true) => d.max(rounded_up(stepping.padding), 1),
        (false, false) => d.max(rounded_down, 1),
    }
}

pub fn pool<const RANK: usize>(c: &mut Call<'_>) -> Option<()> {
    let mut shape = channels_first::<RANK>(c)?;
    for (axis, size) in shape[2..].iter_mut().enumerate() {
        let stepping = Stepping::of(c, axis, RANK - 2)?;
        let kernel = setting(c, "ksize", axis)?;
        *size = if c.flag("global_pooling") {
            Dim::ONE
        } else if c.flag("adaptive") {
            kernel.into()
        } else {
            pooled(c, *size, kernel, &stepping)
        };
    }
    c.set(0, &shape)
}
