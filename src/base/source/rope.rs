//! A file described as runs of another file with new bytes between them, so that changing it copies
//! nothing.

use std::io;

use super::{Source, Span};
use std::fs::File;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Piece {
    New(Vec<u8>),
    Kept(Span),
    /// Bytes in a [`Spill`](super::Spill).
    Spilled(Arc<File>, Span),
    /// Bytes that whoever writes the rope out must fetch, by this index.
    Foreign(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Rope {
    /// Each with the offset at which it ends.
    pieces: Vec<(u64, Piece)>,
}

impl Rope {
    pub fn of(piece: Piece, len: u64) -> Self {
        let mut rope = Self::default();
        rope.push(piece, len);
        rope
    }

    pub fn len(&self) -> u64 {
        self.pieces.last().map_or(0, |&(end, _)| end)
    }

    fn push(&mut self, piece: Piece, len: u64) {
        let total = self.len().saturating_add(len);
        match (self.pieces.last_mut(), piece) {
            _ if len == 0 => {}
            (Some((end, Piece::Kept(last))), Piece::Kept(next)) if last.end == next.start => {
                *end = total;
                last.end = next.end;
            }
            (Some((end, Piece::New(last))), Piece::New(next)) => {
                *end = total;
                last.extend(next);
            }
            (_, piece) => self.pieces.push((total, piece)),
        }
    }

    pub fn keep(&mut self, span: Span) {
        self.push(Piece::Kept(span), span.len());
    }

    pub fn append(&mut self, more: Self) {
        let mut start = 0;
        for (end, piece) in more.pieces {
            self.push(piece, end - std::mem::replace(&mut start, end));
        }
    }

    /// This rope, which keeps runs of `base`, in terms of what that keeps runs of.
    pub fn over(self, base: &Self) -> Self {
        let mut flat = Self::default();
        let mut start = 0;
        for (end, piece) in self.pieces {
            let len = end - std::mem::replace(&mut start, end);
            match piece {
                Piece::Kept(span) => base.copy_into(span, &mut flat),
                other => flat.push(other, len),
            }
        }
        flat
    }

    fn copy_into(&self, span: Span, out: &mut Self) {
        let mut at = span.start;
        for (end, piece) in &self.pieces[self.pieces.partition_point(|&(end, _)| end <= at)..] {
            let left = end - at;
            let len = left.min(span.end - at);
            let part = |own_end: u64| Span::new(own_end - left, own_end - left + len);
            let piece = match piece {
                Piece::New(bytes) => {
                    Piece::New(bytes[bytes.len() - left as usize..][..len as usize].into())
                }
                Piece::Kept(own) => Piece::Kept(part(own.end)),
                Piece::Spilled(file, own) => Piece::Spilled(file.clone(), part(own.end)),
                Piece::Foreign(_) => piece.clone(),
            };
            out.push(piece, len);
            at += len;
            if at == span.end {
                break;
            }
        }
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().map(|(_, piece)| piece)
    }

    pub fn read_at(&self, base: &Source, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        let mut index = self.pieces.partition_point(|&(end, _)| end <= offset);
        let mut ahead = ReadAhead::default();
        while !buffer.is_empty() {
            let (end, piece) = self.pieces.get(index).ok_or(io::ErrorKind::UnexpectedEof)?;
            let left = end - offset;
            let wanted = buffer.len() as u64;
            let (part, rest) = buffer.split_at_mut(left.min(wanted) as usize);
            match piece {
                Piece::New(bytes) => {
                    part.copy_from_slice(&bytes[bytes.len() - left as usize..][..part.len()]);
                }
                Piece::Kept(span) => ahead.read(base, span.end - left, part, rest.len())?,
                Piece::Spilled(file, span) => super::read_file_at(file, span.end - left, part)?,
                Piece::Foreign(_) => return Err(io::ErrorKind::Unsupported.into()),
            }
            offset = *end;
            buffer = rest;
            index += 1;
        }
        Ok(())
    }
}

/// Serves the short runs between many small changes from one read of the file.
#[derive(Default)]
struct ReadAhead {
    start: u64,
    bytes: Vec<u8>,
}

impl ReadAhead {
    const MAX_SHORT_RUN: usize = 1 << 10;
    const MAX_BYTES: usize = 1 << 14;

    /// `to_come` bytes of the rope will be read after `part`.
    fn read(
        &mut self,
        base: &Source,
        offset: u64,
        part: &mut [u8],
        to_come: usize,
    ) -> io::Result<()> {
        let end = offset + part.len() as u64;
        if part.len() > Self::MAX_SHORT_RUN || offset < self.start || end > base.len() {
            return base.read_at(offset, part);
        }
        if end > self.start + self.bytes.len() as u64 {
            let wanted = (part.len() + to_come).min(Self::MAX_BYTES) as u64;
            self.start = offset;
            self.bytes
                .resize(wanted.min(base.len() - offset) as usize, 0);
            base.read_at(offset, &mut self.bytes)?;
        }
        part.copy_from_slice(&self.bytes[(offset - self.start) as usize..][..part.len()]);
        Ok(())
    }
}

impl From<Vec<u8>> for Rope {
    fn from(bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self::of(Piece::New(bytes), len)
    }
}
