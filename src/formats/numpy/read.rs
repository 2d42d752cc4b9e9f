//! Reads arrays as numpy saves them.

use std::io::{Read, Seek};

use npyz::{Endianness, NpyHeader, Order, TypeChar};

use crate::base::error::{Error, Result};
use crate::base::index;
use crate::base::memory::ensure_available;
use crate::ir::DType;
use crate::weights::{Array, chunk_width, count_of};

/// numpy itself refuses a header of more than 10,000 bytes.
const MAX_HEADER_BYTES: usize = 1 << 16;
/// The signature, the version and the header's length.
const PREAMBLE_BYTES: u64 = 12;

/// Whether numpy itself has the type. The package ml_dtypes adds the others.
fn is_in_numpy(dtype: DType) -> bool {
    match dtype {
        DType::BFloat16 => false,
        _ if dtype.is_float() => dtype.bits() >= 16,
        _ => dtype == DType::String || dtype.bits() >= 8,
    }
}

#[cfg_attr(not(feature = "run"), expect(dead_code))]
pub fn type_in_python(dtype: DType) -> String {
    match dtype {
        DType::String => "str".into(),
        DType::Float4E2M1 => "ml_dtypes.float4_e2m1fn".into(),
        DType::Float8E8M0 => "ml_dtypes.float8_e8m0fnu".into(),
        _ if is_in_numpy(dtype) => format!("\"{dtype}\""),
        _ => format!("ml_dtypes.{dtype}"),
    }
}

/// The arrays with their names. `wanted` gives for each name what [`read_npy`] takes.
pub fn read_npz(
    file: impl Read + Seek,
    wanted: impl Fn(&str) -> Option<DType>,
) -> Result<Vec<(String, Array)>> {
    let malformed = |error| {
        Error::malformed(format!(
            "this is no .npz file or folder of test data ({error})"
        ))
    };
    let mut archive = zip::ZipArchive::new(file).map_err(malformed)?;
    let count = archive.len();
    let read = |index| {
        let member = archive.by_index(index).map_err(malformed)?;
        let name = member.name().map_err(malformed)?.into_owned();
        let name = name.strip_suffix(".npy").unwrap_or(&name);
        let array = read_npy(member, wanted(name)).map_err(|error| error.at(name))?;
        Ok((name.into(), array))
    };
    (0..count).map(read).collect()
}

/// A file does not say which type of ml_dtypes it holds, so that is taken to be the `wanted` one.
pub fn read_npy(mut file: impl Read, wanted: Option<DType>) -> Result<Array> {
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
    let dtype = match element.type_char() {
        TypeChar::RawData => {
            wanted.filter(|&dtype| !is_in_numpy(dtype) && chunk_width(dtype) == size)
        }
        _ => DType::all().find(|dtype| dtype.name() == name),
    };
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
        return Ok(Array::of_unpacked(dtype, dims, bytes));
    }
    let strings = bytes
        .chunks(width)
        .map(|padded| text(padded, element.type_char()));
    Ok(Array::of_strings(dims, strings.collect()))
}

/// The header's claimed length is checked first, since the parser would allocate it.
fn header(file: &mut impl Read) -> Result<NpyHeader> {
    let mut start = Vec::new();
    file.by_ref().take(PREAMBLE_BYTES).read_to_end(&mut start)?;
    let end = match start[..] {
        [_, _, _, _, _, _, 2 | 3, _, a, b, c, d] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        [_, _, _, _, _, _, _, _, a, b, ..] => 10 + usize::from(u16::from_le_bytes([a, b])),
        _ => 0,
    };
    if !start.starts_with(super::NPY_START) || end > MAX_HEADER_BYTES {
        return Err(Error::malformed(
            "this is no .npy file; numpy.save writes one",
        ));
    }
    let rest = end.saturating_sub(start.len());
    file.take(rest as u64).read_to_end(&mut start)?;
    // ml_dtypes saves float8_e5m2 as a float of one byte, which the parser does not know.
    if let Some(at) = memchr::memmem::find(&start, b"f1'") {
        start[at] = b'V';
    }
    NpyHeader::from_reader(&start[..])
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

fn text(padded: &[u8], kind: TypeChar) -> Vec<u8> {
    let mut text = padded.to_vec();
    if kind == TypeChar::UnicodeStr {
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
