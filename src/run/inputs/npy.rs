//! Reads one array as numpy saves it.

use std::io::Read;

use npyz::{Endianness, NpyHeader, Order, TypeChar};

use super::memory::ensure_available;
use crate::base::error::{Error, Result};
use crate::base::index;
use crate::ir::DType;
use crate::run::array::{Array, count_of};

/// numpy itself refuses a header of more than 10,000 bytes.
const MAX_HEADER_BYTES: usize = 1 << 16;
/// The signature, the version and the header's length.
const PREAMBLE_BYTES: u64 = 12;

pub fn read(mut file: impl Read) -> Result<Array> {
    let header = header(&mut file)?;
    let npyz::DType::Plain(element) = header.dtype() else {
        return Err(Error::unsupported(
            "it is an array of records; save each field by itself",
        ));
    };
    let size = element.size_field() as usize;
    let name = match element.type_char() {
        TypeChar::Bool => "bool".into(),
        TypeChar::Int => format!("int{}", size * 8),
        TypeChar::Uint => format!("uint{}", size * 8),
        TypeChar::Float => format!("float{}", size * 8),
        TypeChar::Complex => format!("complex{}", size * 8),
        TypeChar::ByteStr | TypeChar::UnicodeStr => "string".into(),
        _ => String::new(),
    };
    let dtype = (1..64)
        .filter_map(DType::from_onnx)
        .find(|dtype| dtype.name() == name);
    let (dtype, width) = dtype
        .zip(element.num_bytes().filter(|&width| width > 0))
        .ok_or_else(|| {
            Error::unsupported(format!(
                "ONNX has no elements of the type {element}; convert them with .astype(), to str \
                 for text"
            ))
        })?;

    let dims: Vec<_> = header
        .shape()
        .iter()
        .map(|&size| size.min(i64::MAX as u64) as i64)
        .collect();
    let length = count_of(&dims).saturating_mul(width) as u64;
    ensure_available(length)?;
    let mut bytes = Vec::new();
    if (file.take(length).read_to_end(&mut bytes)? as u64) < length {
        return Err(Error::malformed("it ends before its last element"));
    }
    if element.endianness() == Endianness::Big {
        let unit = match element.type_char() {
            TypeChar::UnicodeStr => 4,
            TypeChar::ByteStr => 1,
            TypeChar::Complex => width / 2,
            _ => width,
        };
        bytes.chunks_mut(unit).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran && length > 0 {
        bytes = by_rows(&bytes, &dims, width);
    }
    if dtype != DType::String {
        return Ok(Array::of_bytes(dtype, dims, bytes));
    }
    let is_wide = element.type_char() == TypeChar::UnicodeStr;
    let strings = bytes.chunks(width).map(|padded| text(padded, is_wide));
    Ok(Array::of_strings(dims, strings.collect()))
}

/// The header's claimed length is checked first, since the parser would allocate it.
fn header(file: &mut impl Read) -> Result<NpyHeader> {
    let mut start = Vec::new();
    file.by_ref().take(PREAMBLE_BYTES).read_to_end(&mut start)?;
    let length = match start[..] {
        [_, _, _, _, _, _, 2 | 3, _, a, b, c, d] => u32::from_le_bytes([a, b, c, d]) as usize,
        _ => 0,
    };
    if !start.starts_with(b"\x93NUMPY") || length > MAX_HEADER_BYTES {
        return Err(Error::malformed(
            "this is no .npy file; numpy.save writes one",
        ));
    }
    NpyHeader::from_reader(start.chain(file))
        .map_err(|error| Error::malformed(format!("its header cannot be read: {error}")))
}

/// numpy saves a transposed array column by column.
fn by_rows(bytes: &[u8], dims: &[i64], width: usize) -> Vec<u8> {
    let sizes: Vec<_> = dims.iter().map(|&size| size as usize).collect();
    let stride = |axis: usize| sizes[..axis].iter().product::<usize>();
    let strides: Vec<_> = (0..sizes.len()).map(stride).collect();
    let positions = index::positions(&sizes, |axis, coordinate| coordinate * strides[axis]);
    positions
        .into_iter()
        .flat_map(|at| &bytes[at * width..][..width])
        .copied()
        .collect()
}

fn text(padded: &[u8], is_wide: bool) -> Vec<u8> {
    let mut text = padded.to_vec();
    if is_wide {
        let codes = padded
            .as_chunks()
            .0
            .iter()
            .map(|&code| u32::from_le_bytes(code));
        text = codes
            .filter_map(char::from_u32)
            .collect::<String>()
            .into_bytes();
    }
    text.truncate(
        text.iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1),
    );
    text
}
