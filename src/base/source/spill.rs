//! Keeps large new bytes in a temporary file, so that memory does not grow with them.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::sync::Arc;

use super::{Piece, Rope, Span};
use crate::base::error::{Error, Result};

const MAX_BYTES_IN_MEMORY: u64 = 1 << 14;

/// The file has no name, and goes when the last rope that uses it does.
#[derive(Default)]
pub struct Spill(Option<Arc<File>>);

impl Spill {
    /// What `write` writes, which is about `len` bytes.
    pub fn keep(
        &mut self,
        len: u64,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Rope> {
        if len <= MAX_BYTES_IN_MEMORY {
            let mut bytes = Vec::new();
            write(&mut bytes)?;
            return Ok(bytes.into());
        }
        let spill = || {
            let file = match self.0.take() {
                Some(file) => file,
                None => tempfile::tempfile()?.into(),
            };
            let file = self.0.insert(file);
            let mut out = BufWriter::new(&**file);
            let start = out.seek(std::io::SeekFrom::End(0))?;
            write(&mut out)?;
            let span = Span {
                start,
                end: out.stream_position()?,
            };
            Ok(Rope::of(Piece::Spilled(file.clone(), span), span.len()))
        };
        spill().map_err(|error: Error| error.at("while keeping new weights in a temporary file"))
    }
}
