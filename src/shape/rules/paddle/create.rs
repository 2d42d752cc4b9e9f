//! Ops that make a tensor from attributes, sizes or bounds.

use super::ports::{dtype_of, list, named_dtype, number, slot, slots};
use crate::ir::{AttributeValue, Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Content;
use crate::shape::scalar::Scalar;

pub fn shaped(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "dtype"));
    c.set(0, &list(c, "shape", &["ShapeTensor", "ShapeTensorList"])?)
}

pub fn fill(c: &mut Call<'_>) -> Option<()> {
    shaped(c)?;
    let dtype = named_dtype(c, "dtype")?;
    let written = c
        .text("str_value")
        .and_then(|text| text.parse().ok())
        .or_else(|| c.float("value"));
    let value = slots(c, "ValueTensor")
        .next()
        .map_or(written.map(Scalar::Float), |slot| Some(c.scalar(slot)))?;
    c.outputs.first_mut()?.content = Content::Filled(value.cast(c.d, dtype).into());
    Some(())
}

pub fn listed(c: &mut Call<'_>) -> Option<()> {
    shaped(c)?;
    c.foldable_output(0)?;
    let attribute = match named_dtype(c, "dtype")? {
        DType::Int32 => "int32_values",
        DType::Int64 => "int64_values",
        DType::Float32 => "fp32_values",
        _ => return None,
    };
    match c.attribute_value(attribute)? {
        AttributeValue::Ints(all) => c.fold(0, all.iter().map(|&one| Scalar::Int(one.into()))),
        AttributeValue::Floats(all) => c.fold(0, all.iter().map(|&one| Scalar::Float(one.into()))),
        _ => None,
    }
}

/// A type code of -1 stands for the input's type.
pub fn fill_like(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "dtype").or(c.input(0).dtype));
    c.set(0, c.shape(0)?)
}

pub fn fill_like_batch(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "dtype"));
    let mut shape = list(c, "shape", &[])?;
    let axis = usize::try_from(c.int_or("output_dim_idx", 0)).ok()?;
    *shape.get_mut(axis)? = match c.int_or("input_dim_idx", 0) {
        // If the input holds sequences at run time, it is their number and not that of its rows.
        ..=0 => Dim::UNKNOWN,
        copied => c.dim(0, copied),
    };
    c.set(0, &shape)
}

/// The first version takes its indices with a last axis of one.
pub fn one_hot(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "dtype"));
    let (_, kept) = c.shape(0)?.split_last()?;
    c.set(0, &[kept, &[number(c, "depth", "depth_tensor")]].concat())
}

pub fn one_hot_v2(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "dtype"));
    let depth = number(c, "depth", "depth_tensor");
    c.set(0, &[c.shape(0)?, &[depth]].concat())
}

pub fn range(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    c.set_dtype(0, dtype_of(c, "Start"));
    c.set_rank(0, 1)?;
    let start = c.scalar(slot(c, "Start")?);
    let end = c.scalar(slot(c, "End")?);
    let step = c.scalar(slot(c, "Step")?);
    let length = match (start, end, step) {
        // Paddle Lite divides in float32.
        (Scalar::Float(start), Scalar::Float(end), Scalar::Float(step)) => {
            let steps = ((end as f32 - start as f32) / step as f32).ceil();
            (0.0..1e15).contains(&steps).then_some(steps as i64).into()
        }
        _ => d.max(d.ceil_div(d.sub(end.dim(), start.dim()), step.dim()), 0),
    };
    c.set(0, &[length])
}

pub fn linspace(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "dtype"));
    c.set(0, &[c.scalar(slot(c, "Num")?).dim()])
}
