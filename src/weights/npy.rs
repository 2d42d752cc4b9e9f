//! Writes a tensor as a `.npy` file.

use std::io::Write;
use std::ops::ControlFlow;

use super::element::{Chunk, Element};
use crate::base::error::{Error, Result};
use crate::ir::{DType, Storage, Tensor};

/// A sparse tensor may claim any size, whatever the file holds.
const MAX_SPARSE_ELEMENTS: u64 = 1 << 32;

pub const START: &[u8] = b"\x93NUMPY";

impl Tensor<'_> {
    /// Types that numpy lacks are widened without loss: floats to float32, and integers to a byte.
    pub(crate) fn write_npy(self, out: &mut dyn Write) -> Result<()> {
        if matches!(self.storage(), Storage::Sparse { .. })
            && self
                .element_count()
                .is_none_or(|count| count > MAX_SPARSE_ELEMENTS)
        {
            return Err(Error::limit(format!(
                "a sparse tensor may expand to at most {MAX_SPARSE_ELEMENTS} elements"
            )));
        }
        let dtype = self
            .dtype()
            .ok_or_else(|| Error::malformed("its data type is unknown"))?;
        let widens_float =
            dtype.is_float() && !matches!(dtype, DType::Float16 | DType::Float32 | DType::Float64);
        let mut characters = 1;
        if dtype == DType::String {
            self.read(0..u64::MAX, &mut |chunk| {
                chunk
                    .for_each(|text| characters = text.to_string().chars().count().max(characters));
                ControlFlow::Continue(())
            })?;
        }
        let (kind, width) = match (dtype, super::element::chunk_width(dtype)) {
            (DType::String, _) => ('U', characters),
            (DType::Bool, width) => ('b', width),
            _ if widens_float => ('f', 4),
            (_, width) if dtype.is_integral() => {
                (if dtype.is_signed_integer() { 'i' } else { 'u' }, width)
            }
            (_, width) => (if dtype.is_complex() { 'c' } else { 'f' }, width),
        };
        let shape: String = self.dims().iter().map(|size| format!("{size},")).collect();
        let header =
            format!("{{'descr': '<{kind}{width}', 'fortran_order': False, 'shape': ({shape})}}");
        // Version 2 has 12 bytes before the header, and the data starts at a multiple of 64.
        let header =
            crate::base::text::pad(&header, (header.len() + 13).next_multiple_of(64) - 13) + "\n";
        out.write_all(
            &[
                START,
                &[2, 0],
                &(header.len() as u32).to_le_bytes()[..],
                header.as_bytes(),
            ]
            .concat(),
        )?;

        let mut written = Ok(());
        self.read(0..u64::MAX, &mut |chunk| {
            let mut write = |bytes: &[u8]| {
                written =
                    std::mem::replace(&mut written, Ok(())).and_then(|()| out.write_all(bytes));
            };
            match chunk {
                Chunk::Numbers(_, bytes) if !widens_float && dtype.bits() >= 8 => write(bytes),
                _ => chunk.for_each(|element| match element {
                    Element::Float(value) => write(&value.to_le_bytes()),
                    Element::Text(text) => {
                        for c in text.chars().chain(std::iter::repeat('\0')).take(width) {
                            write(&u32::from(c).to_le_bytes());
                        }
                    }
                    other => write(&[other.to_i64().unwrap_or(0) as u8]),
                }),
            }
            if written.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        Ok(written?)
    }
}
