//! Positional reads of a file or of bytes in memory.

mod rope;
mod spill;
mod stamp;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use crate::base::error::{Error, Result};
pub use rope::{Piece, Rope};
pub use spill::Spill;
pub use stamp::Stamp;

/// A stream cannot be read by position, so it is held in memory. This is also protobuf's own limit.
const MAX_STREAM_BYTES: u64 = 1 << 31;

/// A run of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    pub fn new(start: u64, end: u64) -> Self {
        Self { start, end }
    }

    pub fn len(self) -> u64 {
        self.end - self.start
    }
}

/// The bytes of a model or of its external data.
#[derive(Debug)]
pub enum Source {
    File {
        file: File,
        len: u64,
        modified: Option<SystemTime>,
    },
    Bytes(Vec<u8>),
    /// The binary form of a model whose file holds text.
    FromText(Vec<u8>),
    /// Another source with changes.
    Spliced(Arc<Source>, Rope),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::io("this is a folder, not a model file"));
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::from_stream(file);
        }
        Ok(Self::File {
            file,
            len: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }

    pub fn from_stream(stream: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        if stream.take(MAX_STREAM_BYTES).read_to_end(&mut bytes)? as u64 == MAX_STREAM_BYTES {
            return Err(Error::limit(
                "a model read from a pipe must be under 2 GiB; give its path instead",
            ));
        }
        Ok(Self::Bytes(bytes))
    }

    /// Changes over changes become one layer, so that a read never passes through more.
    pub fn spliced(base: &Arc<Self>, rope: Rope) -> Self {
        match &**base {
            Self::Spliced(root, earlier) => Self::Spliced(root.clone(), rope.over(earlier)),
            _ => Self::Spliced(base.clone(), rope),
        }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::File { len, .. } => *len,
            Self::Bytes(bytes) | Self::FromText(bytes) => bytes.len() as u64,
            Self::Spliced(_, rope) => rope.len(),
        }
    }

    pub fn is_from_text(&self) -> bool {
        match self {
            Self::Spliced(base, _) => base.is_from_text(),
            _ => matches!(self, Self::FromText(_)),
        }
    }

    /// Fails if the file was rewritten since it was opened, when every stored offset is void.
    pub fn check_unchanged(&self) -> Result<()> {
        if let Self::Spliced(base, _) = self {
            return base.check_unchanged();
        }
        if let Self::File {
            file,
            len,
            modified,
        } = self
        {
            let now = file.metadata()?;
            if now.len() != *len || now.modified().ok() != *modified {
                return Err(changed());
            }
        }
        Ok(())
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File { file, .. } => read_file_at(file, offset, buffer),
            Self::Spliced(base, rope) => rope.read_at(base, offset, buffer),
            Self::Bytes(bytes) | Self::FromText(bytes) => {
                let rest = usize::try_from(offset)
                    .ok()
                    .and_then(|start| bytes.get(start..));
                rest.unwrap_or_default().read_exact(buffer)
            }
        }
    }
}

pub fn changed() -> Error {
    Error::io("the model's file has changed since it was opened")
}

/// Streams a run of bytes to `out`.
pub fn copy(
    span: Span,
    read_at: impl Fn(u64, &mut [u8]) -> io::Result<()>,
    out: &mut dyn Write,
) -> Result<()> {
    const STEP: u64 = 1 << 18;
    let mut buffer = vec![0; span.len().min(STEP) as usize];
    for start in (span.start..span.end).step_by(STEP as usize) {
        let part = &mut buffer[..STEP.min(span.end - start) as usize];
        read_at(start, part)?;
        out.write_all(part)?;
    }
    Ok(())
}

#[cfg(unix)]
pub fn read_file_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub fn read_file_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    use std::os::windows::fs::FileExt;
    let mut done = 0;
    while done < buffer.len() {
        match file.seek_read(&mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}
