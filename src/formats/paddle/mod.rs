//! Reads Paddle Lite's `.nb` file. Each version's encoding is read into one plain program, which is
//! then lowered.

mod flatbuffer;
mod kernel;
mod lower;
mod sequential;
#[cfg(test)]
mod tests;
pub mod weights;

use super::flat::Image;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::ir::builder::Builder;
use crate::ir::{DType, StoredValue, TensorType};
use sequential::Bytes;

const VERSION_TEXT: std::ops::Range<usize> = 2..18;

#[derive(Default)]
struct Block {
    ops: Vec<Op>,
    /// The tensor variables, by name.
    types: Vec<(Vec<u8>, TensorType)>,
}

/// A port's name and its arguments.
type Port = (Vec<u8>, Vec<Vec<u8>>);

struct Op {
    kind: Vec<u8>,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    attributes: Vec<(Vec<u8>, StoredValue)>,
}

struct Weight {
    name: Vec<u8>,
    dtype: Option<DType>,
    dims: Vec<i64>,
    data: Span,
}

/// The converter's version, up to the first NUL; what follows that is garbage.
fn converter(head: &[u8]) -> Option<&[u8]> {
    head.get(VERSION_TEXT.start..head.len().min(VERSION_TEXT.end))?
        .split(|&byte| byte == 0)
        .next()
}

/// There is no magic number, but no ONNX file starts with a small number and a zero.
pub fn recognises(head: &[u8]) -> bool {
    matches!(head, [0..=7, 0, ..])
        && converter(head)
            .is_some_and(|text| !text.is_empty() && text.iter().all(u8::is_ascii_graphic))
}

pub fn read(image: &Image) -> Result<Builder> {
    let mut rest = Bytes(&image.bytes);
    let meta_version = u16::from_le_bytes(rest.array()?);
    rest.take(VERSION_TEXT.len() as u64)?;
    let program = rest.counted()?;
    let (blocks, weights) = match meta_version {
        0 => (
            sequential::blocks(Bytes(program))?,
            sequential::weights(image, rest)?,
        ),
        1 => (
            flatbuffer::blocks(image, program)?,
            flatbuffer::weight_list(image, rest.0)?,
        ),
        2 => (
            flatbuffer::blocks(image, program)?,
            flatbuffer::weight_records(image, rest)?,
        ),
        _ => {
            return Err(Error::unsupported(format!(
                "Paddle Lite meta_version {meta_version} is not supported, only 0 to 2"
            )));
        }
    };
    let mut builder = lower::lower(blocks, weights)?;
    let converter = crate::base::text::decode(converter(&image.bytes).unwrap_or_default());
    builder.metadata = vec![
        ("producer".into(), format!("Paddle Lite opt {converter}")),
        ("meta_version".into(), meta_version.to_string()),
    ];
    Ok(builder)
}
