//! Element types that follow from the kernel which the converter chose.

use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;

/// The second part of the chosen kernel's code, such as `fp32_to_int8` or `int8_out`.
fn variant<'a>(c: &Call<'a>) -> &'a str {
    c.text("__@kernel_type_attr@__")
        .and_then(|code| code.split('/').nth(1))
        .unwrap_or_default()
}

fn precision(name: &str) -> Option<DType> {
    match name {
        "fp32" => Some(DType::Float32),
        "fp16" => Some(DType::Float16),
        "int8" => Some(DType::Int8),
        "uint8" => Some(DType::UInt8),
        "int32" => Some(DType::Int32),
        "int64" => Some(DType::Int64),
        _ => None,
    }
}

/// An int8 kernel's variant says what it returns.
pub fn set_computed(c: &mut Call<'_>, shape: &[Dim]) -> Option<()> {
    if let Some(dtype) = variant(c)
        .strip_suffix("out")
        .and_then(|name| precision(name.trim_end_matches('_')))
    {
        c.set_dtype(0, Some(dtype));
    }
    c.set(0, shape)
}

pub fn calibrate(c: &mut Call<'_>) -> Option<()> {
    let conversion = variant(c).split_once("_to_");
    c.set_dtype(0, conversion.and_then(|(_, to)| precision(to)));
    c.set(0, c.shape(0)?)
}
