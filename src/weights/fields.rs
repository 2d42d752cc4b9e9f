//! Elements stored in protobuf's typed fields, packed or not, in any number of runs.

use crate::base::error::Result;
use crate::base::source::{Source, Span};
use crate::base::wire::Reader;
use crate::ir::DType;

/// Steps through the entries of all fields with one number.
pub struct Entries<'s> {
    reader: Reader<'s>,
    number: u32,
    runs: std::slice::Iter<'s, Span>,
    run: Span,
    payload: Span,
}

impl<'s> Entries<'s> {
    pub fn new(source: &'s Source, number: u32, runs: &'s [Span]) -> Self {
        let reader = Reader::new(source, runs.last().map_or(0, |run| run.end));
        Self {
            reader,
            number,
            runs: runs.iter(),
            run: Span::default(),
            payload: Span::default(),
        }
    }

    fn next_payload(&mut self) -> Result<Option<Span>> {
        loop {
            match self.reader.field(&mut self.run)? {
                Some(field) if field.number == self.number => return Ok(Some(field.payload)),
                Some(_) => {}
                None => match self.runs.next() {
                    Some(&run) => self.run = run,
                    None => return Ok(None),
                },
            }
        }
    }

    pub fn next_string(&mut self) -> Result<Option<&[u8]>> {
        self.next_payload()?
            .map(|span| self.reader.bytes(span))
            .transpose()
    }

    /// Appends up to `count` bytes in the layout of a chunk, and maybe the rest of one entry. Fewer
    /// means the end.
    pub fn append(&mut self, dtype: DType, count: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let goal = bytes.len() + count;
        while bytes.len() < goal {
            if self.payload.len() == 0 {
                let Some(payload) = self.next_payload()? else {
                    break;
                };
                self.payload = payload;
            } else if matches!(dtype, DType::Float32 | DType::Float64) || dtype.is_complex() {
                let end = self
                    .payload
                    .end
                    .min(self.payload.start + (goal - bytes.len()) as u64);
                bytes.extend_from_slice(self.reader.bytes(Span {
                    start: self.payload.start,
                    end,
                })?);
                self.payload.start = end;
            } else {
                let entry = self.reader.varint(&mut self.payload)?;
                match dtype.bits() {
                    // An entry is one byte's worth of elements, except for the six-bit floats.
                    bits @ (2 | 4) => bytes.extend(
                        (0..8 / bits).map(|at| (entry >> (at * bits)) as u8 & ((1 << bits) - 1)),
                    ),
                    _ => bytes.extend_from_slice(
                        &entry.to_le_bytes()[..super::element::chunk_width(dtype)],
                    ),
                }
            }
        }
        Ok(())
    }
}
