//! Keeps large new bytes in a temporary file, so that memory does not grow with them.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use super::{Piece, Rope, Span};
use crate::base::error::Result;

const MAX_BYTES_IN_MEMORY: u64 = 1 << 14;

/// The file has no name, and goes when the last rope that uses it does.
#[derive(Default)]
pub struct Spill(Option<Appender>);

/// Writes by position, since on Windows each read of the file moves its cursor.
struct Appender {
    file: Arc<File>,
    end: u64,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::write_at(&*self.file, bytes, self.end)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_write(&*self.file, bytes, self.end)?;
        self.end += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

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
        self.append(write)
            .map_err(|error| error.at("while keeping new weights in a temporary file"))
    }

    fn append(&mut self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Rope> {
        let appender = match &mut self.0 {
            Some(appender) => appender,
            none => none.insert(Appender {
                file: tempfile::tempfile()?.into(),
                end: 0,
            }),
        };
        let start = appender.end;
        let mut out = BufWriter::new(&mut *appender);
        write(&mut out)?;
        out.flush()?;
        drop(out);
        let span = Span::new(start, appender.end);
        let piece = Piece::Spilled(appender.file.clone(), span);
        Ok(Rope::of(piece, span.len()))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Seek;

    use super::*;
    use crate::base::source::Source;

    #[test]
    fn a_read_that_moves_the_cursor_does_not_disturb_the_next_write() {
        let len = 2 * MAX_BYTES_IN_MEMORY as usize;
        let mut spill = Spill::default();
        let first = spill.keep(len as u64, |out| Ok(out.write_all(&vec![1; len])?));
        let mut file = spill.0.as_ref().unwrap().file.clone();
        let second = spill.keep(len as u64, |out| {
            file.rewind()?;
            Ok(out.write_all(&vec![2; len])?)
        });
        let mut both = first.unwrap();
        both.append(second.unwrap());
        let mut found = vec![0; 2 * len];
        let source = Source::Spliced(Source::Bytes(Vec::new()).into(), both);
        source.read_at(0, &mut found).unwrap();
        assert!(found == [vec![1; len], vec![2; len]].concat());
    }
}
