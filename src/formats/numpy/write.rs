//! Writes tensors as numpy saves them.

use std::io::{self, Write};

use zip::write::SimpleFileOptions;

use crate::base::error::Result;
use crate::ir::DType;
use crate::weights::{Array, Chunk, Element, TensorRef, chunk_width};

const MAX_SPARSE_ELEMENTS: u64 = 1 << 32;
/// A zip file ends with its comment, by which we know our own.
pub const NPZ_COMMENT: &str = "written by onnxtui run";

/// Types that numpy lacks are widened without loss: floats to float32, and integers to a byte.
pub fn write_npy(tensor: TensorRef<'_>, out: &mut dyn Write) -> Result<()> {
    if let TensorRef::Stored(stored) = tensor {
        stored.limit_expansion(MAX_SPARSE_ELEMENTS)?;
    }
    let dtype = tensor.dtype()?;
    let widens_float =
        dtype.is_float() && !matches!(dtype, DType::Float16 | DType::Float32 | DType::Float64);
    let mut characters = 1;
    if dtype == DType::String {
        tensor.try_for_each(|chunk| {
            chunk.for_each(|text| characters = text.to_string().chars().count().max(characters));
            Ok(())
        })?;
    }
    let (kind, width) = match (dtype, chunk_width(dtype)) {
        (DType::String, _) => ('U', characters),
        (DType::Bool, width) => ('b', width),
        _ if widens_float => ('f', 4),
        (_, width) if dtype.is_integral() => {
            (if dtype.is_signed_integer() { 'i' } else { 'u' }, width)
        }
        (_, width) => (if dtype.is_complex() { 'c' } else { 'f' }, width),
    };
    let shape: String = tensor
        .dims()
        .iter()
        .map(|size| format!("{size},"))
        .collect();
    let header =
        format!("{{'descr': '<{kind}{width}', 'fortran_order': False, 'shape': ({shape})}}");
    // Version 2 has 12 bytes before the header, and the data starts at a multiple of 64.
    let header =
        crate::base::text::pad(&header, (header.len() + 13).next_multiple_of(64) - 13) + "\n";
    let length = (header.len() as u32).to_le_bytes();
    out.write_all(&[super::NPY_START, &[2, 0], &length, header.as_bytes()].concat())?;
    tensor.try_for_each(|chunk| {
        if let Chunk::Numbers(_, bytes) = chunk
            && !widens_float
            && dtype.bits() >= 8
        {
            return out.write_all(bytes);
        }
        let mut written = Ok(());
        let mut write = |bytes: &[u8]| {
            if written.is_ok() {
                written = out.write_all(bytes);
            }
        };
        chunk.for_each(|element| match element {
            Element::Float(value) => write(&value.to_le_bytes()),
            Element::Text(text) => {
                for c in text.chars().chain(std::iter::repeat('\0')).take(width) {
                    write(&u32::from(c).to_le_bytes());
                }
            }
            other => write(&[other.to_i64().unwrap_or(0) as u8]),
        });
        written
    })
}

pub fn write_npz<'a>(
    arrays: impl Iterator<Item = (String, &'a Array)>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut archive = zip::ZipWriter::new_stream(out);
    archive.set_comment(NPZ_COMMENT).map_err(io::Error::from)?;
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, array) in arrays {
        // Widening a narrow type multiplies its size by up to eight, and padding strings by any.
        let is_large =
            array.bytes().len() as u64 * 8 > u32::MAX.into() || array.dtype == DType::String;
        let started = archive.start_file(name + ".npy", options.large_file(is_large));
        started.map_err(io::Error::from)?;
        write_npy(TensorRef::Array(array), &mut archive)?;
    }
    archive.finish().map_err(io::Error::from)?;
    Ok(())
}
