//! Convolutions and pools: a window that slides over the spatial axes.

use crate::ir::Attributes;
use crate::ops::{self, Property};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;

/// A pool's window may overhang its input, and its result may be empty.
#[derive(Clone, Copy, PartialEq)]
pub enum WindowKind {
    Conv,
    Pool,
}

/// The window along one axis.
struct Window {
    /// The distance that the window covers, from its first tap to its last.
    effective_kernel: Dim,
    stride: i64,
    pad_before: i64,
    padding: Dim,
    /// `auto_pad` is one of the SAME modes.
    same: bool,
    dilated: bool,
}

fn setting(c: &Call<'_>, name: &str, index: usize, default: i64) -> i64 {
    c.ints(name)
        .and_then(|values| values.get(index).copied())
        .unwrap_or(default)
}

impl Window {
    fn along(c: &Call<'_>, axis: usize, axes: usize, kernel: Dim) -> Self {
        let mode = c.text("auto_pad").unwrap_or_default();
        let pad = |index| {
            if mode == "VALID" {
                0
            } else {
                setting(c, "pads", index, 0)
            }
        };
        Self {
            effective_kernel: c.d.add(
                c.d.mul(c.d.sub(kernel, 1), setting(c, "dilations", axis, 1)),
                1,
            ),
            stride: setting(c, "strides", axis, 1),
            pad_before: pad(axis),
            padding: c.d.add(pad(axis), pad(axis + axes)),
            same: mode.starts_with("SAME"),
            dilated: kernel != 1 && setting(c, "dilations", axis, 1) != 1,
        }
    }

    /// The number of places that the window takes on `input`.
    fn output_length(&self, c: &Call<'_>, input: Operand, kind: WindowKind) -> Option<Dim> {
        let pools = kind == WindowKind::Pool;
        let d = c.d;
        if self.same {
            // onnxruntime and the specification disagree about the padding of a dilated pool.
            return Some(if pools && self.dilated {
                Dim::UNKNOWN
            } else {
                d.ceil_div(input.size, self.stride)
            });
        }
        let slack = d.sub(d.add(input.size, self.padding), self.effective_kernel);
        let output_length = if c.flag("ceil_mode") {
            // The last window may not start in the padding.
            d.min(
                d.add(d.ceil_div(slack, self.stride), 1),
                d.ceil_div(d.add(input.size, self.pad_before), self.stride),
            )
        } else if pools && self.stride > 1 {
            self.overhanging_length(c, slack)
        } else {
            d.add(d.floor_div(slack, self.stride), 1)
        };
        if d.less(output_length, i64::from(!pools)) {
            let message = format!(
                "the window is larger than the padded input, {} against {}",
                d.text(self.effective_kernel),
                d.text(d.add(input.size, self.padding))
            );
            return c.fail(message, &[input]);
        }
        // A pool of a short input may be empty.
        if !pools || c.strict.is_none() {
            c.assume_at_least(output_length, 1);
        }
        Some(output_length)
    }

    /// onnxruntime rounds towards zero, so a pool's window may overhang a short input by less than
    /// its stride. With more overhang the result is empty.
    fn overhanging_length(&self, c: &Call<'_>, slack: Dim) -> Dim {
        let d = c.d;
        if slack.constant().is_some() {
            return d.add(d.truncating_div(slack, self.stride.into()), 1);
        }
        let unless_empty = d.max(d.add(d.floor_div(slack, self.stride), 1), 1);
        if c.strict.is_none() {
            return unless_empty;
        }
        d.min(unless_empty, d.max(d.add(slack, self.stride), 0))
    }

    /// The number of places by onnx's inference, which lets the last window start in the padding.
    fn length_by_onnx(&self, c: &Call<'_>, input: Dim) -> Dim {
        if !c.flag("ceil_mode") || input.constant().is_none() {
            return Dim::UNKNOWN;
        }
        let d = c.d;
        let slack = if self.same {
            d.max(
                d.mul(d.sub(d.ceil_div(input, self.stride), 1), self.stride),
                d.sub(input, self.effective_kernel),
            )
        } else {
            d.sub(d.add(input, self.padding), self.effective_kernel)
        };
        d.add(d.ceil_div(slack, self.stride), 1)
    }

    /// The length that this many places cover, less the padding.
    fn span(&self, c: &Call<'_>, output_length: Dim) -> Dim {
        c.d.sub(
            c.d.add(
                c.d.mul(c.d.sub(output_length, 1), self.stride),
                self.effective_kernel,
            ),
            self.padding,
        )
    }
}

fn channels_last(c: &Call<'_>) -> bool {
    c.flag("channels_last")
        || c.node.is(Property::ChannelsLast)
        || c.node.domain() == ops::CHANNELS_LAST
}

/// The input's shape, its channel axis and its spatial axes.
fn image(
    c: &Call<'_>,
    kernel_rank: Option<usize>,
) -> Option<(Shape, usize, std::ops::Range<usize>)> {
    let shape = c
        .shape(0)
        .map(Shape::from)
        .or_else(|| Some(Shape::from_elem(Dim::UNKNOWN, kernel_rank? + 2)))?;
    let spatial = kernel_rank.unwrap_or(shape.len().saturating_sub(2));
    if shape.len() != spatial + 2 {
        return c.fail(
            format!("needs {} axes but gets {}", spatial + 2, shape.len()),
            &[Operand::whole(0)],
        );
    }
    Some(if channels_last(c) {
        (shape, spatial + 1, 1..spatial + 1)
    } else {
        (shape, 1, 2..spatial + 2)
    })
}

fn kernel(c: &Call<'_>, weights: usize) -> Option<Shape> {
    c.list("kernel_shape", usize::MAX)
        .or_else(|| Some(c.shape(weights)?.get(2..)?.into()))
}

pub fn slide(c: &Call<'_>, kernel: &[Dim], kind: WindowKind) -> Option<(Shape, usize)> {
    let (mut shape, channels, spatial) = image(c, Some(kernel.len()))?;
    for (index, axis) in spatial.enumerate() {
        let window = Window::along(c, index, kernel.len(), kernel[index]);
        let output_length = window.output_length(c, c.at(0, axis as i64), kind)?;
        shape[axis] = c.unless_disputed(output_length, window.length_by_onnx(c, shape[axis]));
    }
    Some((shape, channels))
}

/// The kernel's shape, checked against the weights' sizes.
fn weighted_kernel(c: &Call<'_>, weights: usize) -> Option<Shape> {
    let kernel = kernel(c, weights)?;
    let may_be_turned = c.node.is(Property::ChannelsLast) || c.node.domain() == ops::CHANNELS_LAST;
    if c.rank(weights) == Some(kernel.len() + 2) && !may_be_turned {
        for (axis, &size) in (2..).zip(&kernel) {
            c.unify(
                "kernel_shape and the weight's sizes",
                Operand::setting(size),
                c.at(weights, axis),
            )?;
        }
    }
    Some(kernel)
}

/// `B` is the slot of the bias.
pub fn conv<const W: usize, const B: usize>(c: &mut Call<'_>) -> Option<()> {
    let (mut shape, channels) = slide(c, &weighted_kernel(c, W)?, WindowKind::Conv)?;
    c.expect_length("the counts of filters and biases", B, c.at(W, 0))?;
    let expected = c
        .at(W, 1)
        .with_size(c.d.mul(c.dim(W, 1), c.int_or("group", 1)));
    c.unify("the channel counts", c.at(0, channels as i64), expected)?;
    shape[channels] = c.dim(W, 0);
    c.set(0, &shape)
}

/// A convolution whose input at `SLOT` has a value for each place of the window.
pub fn conv_with_map<const B: usize, const SLOT: usize>(c: &mut Call<'_>) -> Option<()> {
    conv::<1, B>(c)?;
    let shape = c.outputs.first()?.shape.clone()?;
    if c.rank(SLOT) == Some(shape.len()) {
        for (axis, &size) in (0..).zip(&shape).skip(2) {
            let result = c.at(0, axis).with_size(size);
            c.unify(
                "the sizes of the result and of what goes with it",
                result,
                c.at(SLOT, axis),
            )?;
        }
    }
    Some(())
}

pub fn pool(c: &mut Call<'_>) -> Option<()> {
    let (shape, _) = slide(c, &kernel(c, usize::MAX)?, WindowKind::Pool)?;
    c.set(0, &shape)?;
    c.set(1, &shape)
}

pub fn global_pool(c: &mut Call<'_>) -> Option<()> {
    let (mut shape, _, spatial) = image(c, None)?;
    shape[spatial].fill(Dim::ONE);
    c.set(0, &shape)
}

pub fn conv_transpose<const W: usize>(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &transposed_shape(c, W)?)
}

pub fn transposed_shape(c: &Call<'_>, weights: usize) -> Option<Shape> {
    let d = c.d;
    let kernel = weighted_kernel(c, weights)?;
    let (mut shape, channels, spatial) = image(c, Some(kernel.len()))?;
    c.unify(
        "the channel counts",
        c.at(0, channels as i64),
        c.at(weights, 0),
    )?;
    shape[channels] = d.mul(c.dim(weights, 1), c.int_or("group", 1));
    super::rearrange::exact_quotient(c, channels as i64, c.int_or("group", 1).into())?;
    let asked = c
        .ints("output_shape")
        .and_then(|sizes| sizes.get(sizes.len().checked_sub(kernel.len())?..));
    for (index, axis) in spatial.enumerate() {
        let window = Window::along(c, index, kernel.len(), kernel[index]);
        let full = d.add(
            window.span(c, shape[axis]),
            setting(c, "output_padding", index, 0),
        );
        shape[axis] = match asked {
            Some(sizes) => {
                let unpadded = d.add(window.span(c, shape[axis]), window.padding);
                if let Some(beyond) = d.add(unpadded, window.stride).constant()
                    && sizes[index] >= beyond
                {
                    let message = format!(
                        "output_shape asks for {}, and this input reaches less than {beyond}",
                        sizes[index]
                    );
                    c.note_kernel_limit(message, &[c.at(0, axis as i64)]);
                }
                sizes[index].into()
            }
            // Padding cannot be negative, so a window shorter than its stride falls short of the
            // nominal size.
            None if window.same => {
                let unpadded = d.add(full, window.padding);
                let by_onnx = d.sub(
                    unpadded,
                    d.max(d.sub(window.effective_kernel, window.stride), 0),
                );
                c.unless_disputed(d.min(d.mul(shape[axis], window.stride), unpadded), by_onnx)
            }
            None => full,
        };
    }
    Some(shape)
}

pub fn unpool(c: &mut Call<'_>) -> Option<()> {
    let kernel = kernel(c, usize::MAX)?;
    let (mut shape, _, spatial) = image(c, Some(kernel.len()))?;
    let asked = c.sizes(2).filter(|sizes| sizes.len() == shape.len());
    for (index, axis) in spatial.enumerate() {
        shape[axis] = match &asked {
            Some(sizes) => sizes[axis],
            None if c.has(2) => Dim::UNKNOWN,
            None => Window::along(c, index, kernel.len(), kernel[index]).span(c, shape[axis]),
        };
    }
    c.set(0, &shape)
}

/// There is a column for each place of the window, and it holds whole windows.
fn check_columns(c: &Call<'_>, block: Dim) -> Option<()> {
    super::rearrange::exact_quotient(c, 1, block)?;
    let (image, kernel) = c.sizes(1).zip(c.sizes(2))?;
    let mut count = Dim::ONE;
    for (axis, (&size, &taps)) in image.iter().zip(&kernel).enumerate() {
        let window = Window::along(c, axis, kernel.len(), taps);
        let output_length = window.output_length(c, Operand::element(1, size), WindowKind::Conv)?;
        count = c.d.mul(count, output_length);
    }
    let output_length = Operand::setting(count.constant().into());
    c.unify(
        "the counts of windows and of columns",
        output_length,
        c.at(0, 2),
    )?;
    Some(())
}

pub fn col_to_im(c: &mut Call<'_>) -> Option<()> {
    let block = c.sizes(2).map_or(Dim::UNKNOWN, |sizes| c.d.product(&sizes));
    check_columns(c, block);
    let channels = c.d.floor_div(c.dim(0, 1), block);
    c.set(0, &[&[c.dim(0, 0), channels], &*c.sizes(1)?].concat())
}

pub fn causal_conv(c: &mut Call<'_>) -> Option<()> {
    let [batch, _, length] = c.ranked(0)?;
    let channels = c.unify("the channel counts", c.at(0, 1), c.at(1, 0))?;
    c.set(0, &[batch, channels, length])?;
    let history = c.d.mul(c.d.sub(c.dim(1, 2), 1), c.int_or("dilation", 1));
    c.set(1, &[batch, channels, history])
}
