//! A flatbuffer file in memory, less its weights.

use std::cell::Cell;

use memmap2::MmapMut;
use planus::{Vector, VectorRead};

use super::WeightLocator;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, Span};

/// A flatbuffer's offsets have 31 bits.
const MAX_BYTES: u64 = 1 << 31;
/// Tables may share their parts, so a small file can stand for a huge model. Real ones stay far
/// below this ratio.
const MAX_EXPANSION: usize = 32;

/// The file's bytes, held while its structure is read. A weight is then known by its offset.
pub struct Image {
    pub bytes: MmapMut,
    budget: Cell<usize>,
}

impl Image {
    pub fn of(
        source: &Source,
        locate_weights: fn(&mut WeightLocator<'_>) -> Option<()>,
    ) -> Result<Self> {
        if source.len() > MAX_BYTES {
            return Err(Error::limit("a flatbuffer model may be at most 2 GiB"));
        }
        let mut locator = WeightLocator::new(source)?;
        locate_weights(&mut locator);
        let bytes = locator.finish()?;
        Ok(Self {
            budget: (bytes.len().saturating_mul(MAX_EXPANSION)).into(),
            bytes,
        })
    }

    pub fn charge(&self, bytes: usize) -> Result<()> {
        let left = self.budget.get().checked_sub(bytes);
        self.budget.set(left.ok_or_else(|| {
            Error::malformed(
                "the file is damaged: its tables repeat one another far beyond its size",
            )
        })?);
        Ok(())
    }

    /// `part` must be a slice of `self.bytes`, or empty.
    pub fn span_of(&self, part: &[u8]) -> Span {
        let start = if part.is_empty() {
            0
        } else {
            (part.as_ptr().addr() - self.bytes.as_ptr().addr()) as u64
        };
        Span {
            start,
            end: start + part.len() as u64,
        }
    }

    /// An absent list is empty.
    pub fn list<'a, T: VectorRead<'a>>(
        &self,
        vector: planus::Result<Option<Vector<'a, T>>>,
    ) -> Result<Vec<T>> {
        let Some(vector) = vector? else {
            return Ok(Vec::new());
        };
        self.charge(vector.len() * 8)?;
        Ok(vector.iter().collect())
    }

    pub fn tables<'a, T>(
        &self,
        vector: planus::Result<Option<Vector<'a, planus::Result<T>>>>,
    ) -> Result<Vec<T>>
    where
        planus::Result<T>: VectorRead<'a>,
    {
        Ok(self
            .list(vector)?
            .into_iter()
            .collect::<planus::Result<_>>()?)
    }

    pub fn text<'a, T: AsRef<[u8]> + ?Sized>(
        &self,
        text: planus::Result<Option<&'a T>>,
    ) -> Result<&'a [u8]> {
        let bytes = text?.map_or(&[][..], AsRef::as_ref);
        self.charge(bytes.len()).map(|()| bytes)
    }

    pub fn texts<'a>(
        &self,
        vector: planus::Result<Option<Vector<'a, planus::Result<&'a str>>>>,
    ) -> Result<Vec<Vec<u8>>> {
        self.tables(vector)?
            .into_iter()
            .map(|text| Ok(self.text(Ok(Some(text)))?.to_vec()))
            .collect()
    }
}
