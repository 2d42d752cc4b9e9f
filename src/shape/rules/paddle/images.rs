//! Ops that resample, pad or crop images.

use super::ports::{SCALE, SHAPE, dtype_of, list, list_at, shape_of, size_of, slot};
use crate::ir::{AttributeValue, Attributes};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;
use crate::shape::rules::rearrange;
use crate::shape::scalar::Scalar;

fn scaled(c: &Call<'_>, size: Dim, scale: Scalar) -> Option<Dim> {
    let scale = scale.number().filter(|&scale| scale > 0.0 && scale < 1e9)?;
    if let Some(size) = size.constant() {
        // Paddle Lite multiplies in float32.
        return Some(((size as f32 * scale as f32) as i64).into());
    }
    let (numerator, denominator) = Scalar::Float(scale).ratio()?;
    Some(c.d.floor_div(c.d.mul(size, numerator), denominator))
}

/// The factors for the height and the width, if the node has any.
fn scales(c: &Call<'_>) -> Option<[Scalar; 2]> {
    let float = |scale: f32| Scalar::Float(scale.into());
    let written = match c.attribute_value("scale") {
        Some(AttributeValue::Float(both) | AttributeValue::Floats(&[both])) if both > 0.0 => {
            Some([both; 2].map(float))
        }
        Some(AttributeValue::Floats(&[height, width])) => Some([height, width].map(float)),
        _ => None,
    };
    let Some(slot) = slot(c, SCALE) else {
        return written;
    };
    // Kernels differ in whether the tensor beats the attribute, and in whether they read its second
    // element.
    Some(match c.elements(slot).as_deref() {
        _ if written.is_some() => [Scalar::UNKNOWN; 2],
        Some(&[both]) => [both; 2],
        Some(&[height, width]) if height == width => [height; 2],
        Some(&[height, _]) => [height, Scalar::UNKNOWN],
        _ => [Scalar::UNKNOWN; 2],
    })
}

fn interpolated(c: &Call<'_>, sizes: [Dim; 2]) -> Option<[Dim; 2]> {
    let size_ports = ["SizeTensor", "OutSize"];
    if size_ports.iter().any(|port| slot(c, port).is_some()) {
        return list_at(c, &size_ports)?.as_slice().try_into().ok();
    }
    let Some(scales) = scales(c) else {
        return Some(["out_h", "out_w"].map(|name| c.int(name).filter(|&size| size > 0).into()));
    };
    Some([0, 1].map(|axis| scaled(c, sizes[axis], scales[axis]).unwrap_or(Dim::UNKNOWN)))
}

pub fn interpolate(c: &mut Call<'_>) -> Option<()> {
    let [batch, channels, height, width] = c.ranked(0)?;
    if c.text("data_layout") == Some("NHWC") {
        return None;
    }
    let [height, width] = interpolated(c, [height, width]).unwrap_or([Dim::UNKNOWN; 2]);
    c.set(0, &[batch, channels, height, width])
}

/// Widens the axes in the order in which the paddings list them, two for each.
fn widen(c: &mut Call<'_>, mut shape: Shape, axes: &[usize]) -> Option<()> {
    // Paddle Lite does not reliably read the tensor that overrides the attribute.
    let paddings = c
        .ints("paddings")
        .filter(|paddings| paddings.len() == 2 * axes.len() && slot(c, "Paddings").is_none());
    for (index, &axis) in axes.iter().enumerate() {
        let growth = |paddings: &[i64]| c.d.add(paddings[2 * index], paddings[2 * index + 1]);
        shape[axis] = c.d.add(shape[axis], paddings.map_or(Dim::UNKNOWN, growth));
    }
    c.set(0, &shape)
}

pub fn pad(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    widen(c, shape.into(), &Vec::from_iter(0..shape.len()))
}

pub fn pad2d(c: &mut Call<'_>) -> Option<()> {
    let axes = match c.text("data_format") {
        Some("NHWC") => [1, 2],
        _ => [2, 3],
    };
    widen(c, Shape::from_slice(&c.ranked::<4>(0)?), &axes)
}

pub fn pad3d(c: &mut Call<'_>) -> Option<()> {
    let axes = match c.text("data_format") {
        Some("NDHWC") => [3, 2, 1],
        _ => [4, 3, 2],
    };
    widen(c, Shape::from_slice(&c.ranked::<5>(0)?), &axes)
}

pub fn crop(c: &mut Call<'_>) -> Option<()> {
    if slot(c, "Y").is_some() {
        return c.set(0, shape_of(c, "Y")?);
    }
    let mut shape = list(c, "shape", &[])?;
    if *shape.first()? == -1 {
        shape[0] = c.dim(0, 0);
    }
    c.set(0, &shape)
}

pub fn crop_to_tensor(c: &mut Call<'_>) -> Option<()> {
    let listed = list(c, "shape", &[SHAPE, "ShapeTensor"])?;
    let open = |&size: &Dim| if size == -1 { Dim::UNKNOWN } else { size };
    c.set(0, &listed.iter().map(open).collect::<Shape>())
}

pub fn pixel_shuffle(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, _, height, width] = c.ranked(0)?;
    if c.text("data_format") == Some("NHWC") {
        return None;
    }
    let factor = c.int("upscale_factor")?;
    let channels = rearrange::exact_quotient(c, 1, d.mul(factor, factor))?;
    c.set(
        0,
        &[batch, channels, d.mul(height, factor), d.mul(width, factor)],
    )
}

pub fn sample_grid(c: &mut Call<'_>) -> Option<()> {
    let [batch, channels, _, _] = c.ranked(0)?;
    let [height, width] = [1, 2].map(|axis| size_of(c, "Grid", axis));
    c.set(0, &[batch, channels, height, width])
}

/// Here the attribute beats the tensor.
pub fn affine_grid(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, dtype_of(c, "Theta"));
    let image = match c.list_len("output_shape") {
        0 => c.sizes(slot(c, "OutputShape")?)?,
        _ => list(c, "output_shape", &[])?,
    };
    let [_, _, height, width] = *image else {
        return None;
    };
    c.set(0, &[size_of(c, "Theta", 0), height, width, 2.into()])
}
