//! Writes a tensor's elements as ONNX's `raw_data` holds them.

use std::io::Write;

use super::element::Chunk;
use crate::base::error::Result;
use crate::base::source::{Span, copy};
use crate::ir::{Storage, Tensor};

impl Tensor<'_> {
    /// Whether it is in the model's file in a form that [`write_raw`](Self::write_raw) takes.
    pub(crate) fn has_raw_form(self) -> bool {
        match self.storage() {
            Storage::Raw(span) => span.len() >= self.byte_count(),
            // An entry takes at least one byte for every eight that it stands for.
            Storage::Fields(_, runs) => {
                self.dtype().is_some_and(|dtype| dtype.bits() >= 8)
                    && self.byte_count() / 8 <= runs.iter().map(|run| run.len()).sum()
            }
            _ => false,
        }
    }

    /// Writes exactly [`byte_count`](Self::byte_count) bytes.
    pub(crate) fn write_raw(self, out: &mut dyn Write) -> Result<()> {
        let from = |start: u64| Span {
            start,
            end: start + self.byte_count(),
        };
        match (self.storage(), self.open_external()?) {
            (Storage::Raw(span), _) => copy(
                from(span.start),
                |at, buffer| self.model.source.read_at(at, buffer),
                out,
            ),
            (&Storage::External { offset, .. }, Some(file)) => {
                copy(from(offset), |at, buffer| file.read_at(at, buffer), out)
            }
            _ => {
                let mut written = Ok(());
                let read = self.read(0..u64::MAX, &mut |chunk| {
                    if let Chunk::Numbers(_, bytes) = chunk {
                        written = out.write_all(bytes);
                    }
                    super::continue_if(written.is_ok())
                });
                read.map_err(|error| error.at(format_args!("tensor {}", self.name())))?;
                Ok(written?)
            }
        }
    }
}
