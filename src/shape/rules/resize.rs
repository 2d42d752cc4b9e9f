//! Operators that resample images.

use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;
use crate::shape::scalar::Scalar;

fn scaled(c: &Call<'_>, size: Dim, scale: Scalar) -> Dim {
    let d = c.d;
    match (size.constant(), scale) {
        // onnxruntime multiplies in float32, and onnx in float64.
        (Some(size), Scalar::Float(scale)) if scale > 0.0 && scale < 1e9 => {
            let by_runtime = (size as f32 * scale as f32) as i64;
            c.unless_disputed(by_runtime.into(), ((size as f64 * scale) as i64).into())
        }
        // A scale computed from free sizes has been rounded, unless it divides by a power of two.
        _ => match scale.ratio() {
            Some((numerator, denominator))
                if denominator
                    .constant()
                    .is_some_and(|value| value.count_ones() == 1) =>
            {
                d.floor_div(d.mul(size, numerator), denominator)
            }
            _ => shrunk_evenly(c, size, scale).unwrap_or(Dim::UNKNOWN),
        },
    }
}

/// A multiple of 300 times a float that is a hair above 1/300 rounds down to the exact quotient.
fn shrunk_evenly(c: &Call<'_>, size: Dim, scale: Scalar) -> Option<Dim> {
    let Scalar::Float(scale) = scale else {
        return None;
    };
    let divisor = scale.recip().round();
    let is_just_above = divisor.recip() as f32 == scale as f32 && scale * divisor >= 1.0;
    if !is_just_above {
        return None;
    }
    c.d.exact_div(size, (divisor as i64).into())
}

fn scales(c: &Call<'_>) -> Option<Vec<Scalar>> {
    let float = |&scale: &f32| Scalar::Float(scale.into());
    if let (Some(height), Some(width)) = (
        c.attribute_value("height_scale"),
        c.attribute_value("width_scale"),
    ) {
        let scales = [1.0, 1.0, height.float()?, width.float()?];
        return Some(scales.iter().map(float).collect());
    }
    match c.attribute_value("scales") {
        Some(scales) => Some(scales.floats()?.iter().map(float).collect()),
        None => Some(
            c.partial_elements(if c.arity() == 2 { 1 } else { 2 })?
                .to_vec(),
        ),
    }
}

/// The sizes that fit `asked` with one scale for all axes.
fn keeping_aspect(sizes: &[Dim], asked: &[Dim], pick: fn(f32, f32) -> f32) -> Option<Shape> {
    let floats = |sizes: &[Dim]| {
        sizes
            .iter()
            .map(|size| Some(size.constant()? as f32))
            .collect::<Option<Vec<_>>>()
    };
    let sizes = floats(sizes)?;
    let asked = floats(asked)?;
    let scale = asked
        .iter()
        .zip(&sizes)
        .map(|(asked, size)| asked / size)
        .reduce(pick)?;
    let scaled = |size: &f32| Dim::from((size * scale).round() as i64);
    Some(sizes.iter().map(scaled).collect())
}

pub fn resize(c: &mut Call<'_>) -> Option<()> {
    let uses_sizes = c.has(3) && c.count(3) != 0;
    let is_filled = |slot| c.has(slot) && c.d.less(0, c.count(slot));
    if is_filled(2) && is_filled(3) {
        let both = [2, 3].map(Operand::whole);
        return c.fail("takes scales or sizes, but gets both".into(), &both);
    }
    // From opset 11, the second input is the region.
    let first = if c.arity() == 2 { 1 } else { 2 };
    if !(first..4).any(|slot| c.has(slot))
        && c.node
            .attribute("scales")
            .or(c.node.attribute("height_scale"))
            .is_none()
    {
        return c.fail("needs scales or sizes, but gets neither".into(), &[]);
    }
    let Some(mut shape) = c.shape(0).map(Shape::from) else {
        let sizes = c.sizes(3)?;
        if !uses_sizes
            || c.node.has_attribute("axes")
            || c.text("keep_aspect_ratio_policy").is_some()
        {
            return None;
        }
        return c.set(0, &sizes);
    };
    let axes = match c.list("axes", usize::MAX) {
        Some(axes) => c.axes(&axes, shape.len())?,
        None => (0..shape.len()).collect(),
    };
    let scales = if uses_sizes { None } else { scales(c) };
    if let Some(scales) = &scales {
        let slot = c.arity().min(3).saturating_sub(1);
        c.expect_items("scales", slot, scales.len(), axes.len())?;
    } else if uses_sizes
        && let Some(sizes) = c.sizes(3)
        && !sizes.is_empty()
    {
        c.expect_items("sizes", 3, sizes.len(), axes.len())?;
    }
    let is_positive = |scale: &Scalar| !matches!(*scale, Scalar::Float(scale) if scale <= 0.0);
    if !scales.iter().flatten().all(is_positive) {
        return c.fail("each scale must be above 0".into(), &[]);
    }
    let old: Shape = axes.iter().map(|&axis| shape[axis]).collect();
    let new = match c.text("keep_aspect_ratio_policy") {
        _ if !uses_sizes => scales.as_ref().map(|scales| {
            let pairs = old.iter().zip(scales);
            pairs
                .map(|(&size, &scale)| scaled(c, size, scale))
                .collect()
        }),
        Some("not_larger") => c
            .sizes(3)
            .and_then(|asked| keeping_aspect(&old, &asked, f32::min)),
        Some("not_smaller") => c
            .sizes(3)
            .and_then(|asked| keeping_aspect(&old, &asked, f32::max)),
        _ => c.sizes(3),
    };
    for (index, &axis) in axes.iter().enumerate() {
        shape[axis] = new
            .as_ref()
            .filter(|new| new.len() == axes.len())
            .map_or(Dim::UNKNOWN, |new| new[index]);
    }
    let is_resized = |axis: usize| {
        let listed = axes.iter().position(|&listed| listed == axis);
        match listed.and_then(|index| scales.as_ref()?.get(index)) {
            Some(scale) => scale.number().is_some_and(|scale| scale != 1.0),
            None => c.d.equal(c.dim(0, axis as i64), shape[axis]) == Some(false),
        }
    };
    if let Some(limit) = interpolation_limit(c, shape.len(), is_resized) {
        c.note_kernel_limit(limit.into(), &[Operand::whole(0)]);
    }
    c.set(0, &shape)
}

/// onnxruntime interpolates only along the spatial axes of the usual layouts.
fn interpolation_limit(
    c: &Call<'_>,
    rank: usize,
    is_resized: impl Fn(usize) -> bool,
) -> Option<&'static str> {
    match (c.text("mode")?, rank) {
        ("linear" | "cubic", 4) if is_resized(0) || is_resized(1) && is_resized(3) => {
            Some("it can interpolate only the height and the width of NCHW or NHWC")
        }
        ("linear", 5) if is_resized(0) || is_resized(1) => {
            Some("it cannot interpolate the batch or the channels")
        }
        ("linear", 0 | 1 | 6..) => Some("linear interpolation needs 2 to 5 axes"),
        ("cubic", 0 | 1 | 3 | 5..) => Some("cubic interpolation needs 2 or 4 axes"),
        _ => None,
    }
}

pub fn upsample(c: &mut Call<'_>) -> Option<()> {
    let shrinks = |scale: &Scalar| scale.number().is_some_and(|scale| scale < 1.0);
    if scales(c).unwrap_or_default().iter().any(shrinks) {
        return c.fail("each scale must be at least 1".into(), &[]);
    }
    resize(c)
}

pub fn roi_pool(c: &mut Call<'_>) -> Option<()> {
    let [height, width] = match c.ints("pooled_shape") {
        Some(sizes) => sizes.try_into().ok()?,
        None => [c.int_or("output_height", 1), c.int_or("output_width", 1)],
    };
    c.set(0, &[c.dim(1, 0), c.dim(0, 1), height.into(), width.into()])
}

pub fn grid_sample(c: &mut Call<'_>) -> Option<()> {
    let (_, grid) = c.shape(1)?.split_last()?;
    let batch = c.unify("the batch sizes", c.at(0, 0), c.at(1, 0))?;
    c.set(0, &[&[batch, c.dim(0, 1)], grid.get(1..)?].concat())
}

pub fn affine_grid(c: &mut Call<'_>) -> Option<()> {
    let sizes = c.sizes(1)?;
    let spatial = sizes.get(2..)?;
    let batch = sizes[0].or(c.dim(0, 0));
    let coordinates = Dim::from(spatial.len() as i64);
    c.set(0, &[&[batch], spatial, &[coordinates]].concat())
}

pub fn decode_image(c: &mut Call<'_>) -> Option<()> {
    let channels = if c.text("pixel_format") == Some("Grayscale") {
        1
    } else {
        3
    };
    c.set(0, &[Dim::UNKNOWN, Dim::UNKNOWN, channels.into()])
}
