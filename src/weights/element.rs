//! From bit patterns to numbers.

use std::fmt;

use crate::ir::{DType, Strings};

/// One element of a tensor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Element {
    /// A `bool`.
    Bool(bool),
    /// Any integer type but `uint64`.
    Int(i64),
    /// A `uint64`.
    UInt(u64),
    /// A `float32`, or any narrower float.
    Float(f32),
    /// A `float64`.
    Double(f64),
    /// The real and imaginary parts.
    Complex(f64, f64),
    /// A string. Bytes that are not UTF-8 appear as `\xNN`.
    Text(String),
}

impl Element {
    /// The element as a real number, if it is one.
    pub fn to_f64(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(u8::from(value).into()),
            Self::Int(value) => Some(value as f64),
            Self::UInt(value) => Some(value as f64),
            Self::Float(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            Self::Complex(..) | Self::Text(_) => None,
        }
    }

    /// The element as an `i64`, if it is an integer that fits or a `bool`.
    pub fn to_i64(&self) -> Option<i64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::UInt(value) => value.try_into().ok(),
            _ => None,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |value: f64| value == 0.0 || (1e-5..1e16).contains(&value.abs());
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::UInt(value) => write!(f, "{value}"),
            Self::Float(value) if plain(f64::from(*value)) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:e}"),
            Self::Double(value) if plain(*value) => write!(f, "{value}"),
            Self::Double(value) => write!(f, "{value:e}"),
            Self::Complex(real, imaginary) => write!(f, "{real:?}{imaginary:+?}i"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// Consecutive elements of a tensor.
#[derive(Clone, Copy)]
pub enum Chunk<'a> {
    /// Little-endian bit patterns. Types narrower than a byte take one byte each.
    Numbers(DType, &'a [u8]),
    Strings(&'a Strings),
}

/// The bytes that an element takes in a [`Chunk`].
pub fn chunk_width(dtype: DType) -> usize {
    (dtype.bits() as usize / 8).max(1)
}

impl Chunk<'_> {
    /// Replaces `numbers` with the elements: magnitudes if they are complex, and nothing for
    /// strings.
    pub fn numbers_into(self, numbers: &mut Vec<f64>) {
        numbers.clear();
        match self {
            Self::Numbers(DType::Float32, bytes) => numbers.extend(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&bytes| f64::from(f32::from_le_bytes(bytes))),
            ),
            _ => self.for_each(|element| {
                numbers.extend(if let Element::Complex(real, imaginary) = element {
                    Some(real.hypot(imaginary))
                } else {
                    element.to_f64()
                });
            }),
        }
    }

    /// Like [`numbers_into`](Self::numbers_into), but a complex element gives both its parts.
    pub fn components_into(self, numbers: &mut Vec<f64>) {
        match self {
            Self::Numbers(DType::Complex64, bytes) => Self::Numbers(DType::Float32, bytes),
            Self::Numbers(DType::Complex128, bytes) => Self::Numbers(DType::Float64, bytes),
            other => other,
        }
        .numbers_into(numbers);
    }

    pub fn for_each(self, visit: impl FnMut(Element)) {
        match self {
            Self::Numbers(dtype, bytes) => bytes
                .chunks_exact(chunk_width(dtype))
                .map(|bytes| number(dtype, bytes))
                .for_each(visit),
            Self::Strings(strings) => strings
                .iter()
                .map(|bytes| Element::Text(crate::base::text::decode(bytes).into()))
                .for_each(visit),
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub fn number(dtype: DType, bytes: &[u8]) -> Element {
    let bits = little_endian(bytes);
    let single = |bits: u64| f32::from_bits(bits as u32);
    match dtype {
        DType::Bool => Element::Bool(bits != 0),
        DType::UInt64 => Element::UInt(bits),
        DType::Float32 => Element::Float(single(bits)),
        DType::Float64 => Element::Double(f64::from_bits(bits)),
        DType::Float16 => Element::Float(half::f16::from_bits(bits as u16).to_f32()),
        DType::BFloat16 => Element::Float(single(bits << 16)),
        DType::Complex64 => Element::Complex(single(bits).into(), single(bits >> 32).into()),
        DType::Complex128 => Element::Complex(
            f64::from_bits(bits),
            f64::from_bits(little_endian(&bytes[8..])),
        ),
        _ if dtype.is_integral() => Element::Int(dtype.wrap(bits as i64)),
        _ => Element::Float(narrow_float(dtype, bits as u8)),
    }
}

/// The floats of eight bits or fewer.
fn narrow_float(dtype: DType, bits: u8) -> f32 {
    let (mantissa_bits, bias) = match (dtype, bits) {
        (DType::Float8E8M0 | DType::Float8E4M3Fn, 0xff)
        | (DType::Float8E4M3Fn, 0x7f)
        | (DType::Float8E4M3Fnuz | DType::Float8E5M2Fnuz, 0x80) => return f32::NAN,
        (DType::Float8E8M0, _) => return 2_f64.powi(i32::from(bits) - 127) as f32,
        (DType::Float8E5M2, _) => return half::f16::from_bits(u16::from(bits) << 8).to_f32(),
        (DType::Float8E4M3Fn, _) => (3, 7),
        (DType::Float8E4M3Fnuz, _) => (3, 8),
        (DType::Float8E5M2Fnuz, _) => (2, 16),
        (DType::Float6E2M3, _) => (3, 1),
        (DType::Float6E3M2, _) => (2, 3),
        _ => (1, 1),
    };
    let sign = 1 << (dtype.bits().clamp(1, 8) - 1);
    let exponent = i32::from((bits & (sign - 1)) >> mantissa_bits);
    let mantissa = bits & ((1 << mantissa_bits) - 1) | u8::from(exponent > 0) << mantissa_bits;
    let magnitude = f32::from(mantissa) * 2_f32.powi(exponent.max(1) - bias - mantissa_bits);
    if bits & sign == 0 {
        magnitude
    } else {
        -magnitude
    }
}
