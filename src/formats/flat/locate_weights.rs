//! Finds the weights in a flatbuffer, so that everything else can be read without them.
//!
//! planus needs the file as one slice. Pages of that slice which are never written take no memory,
//! so those that hold only weights are left empty.

use std::ops::Range;

use memmap2::MmapMut;

use crate::base::error::Result;
use crate::base::source::Source;
use crate::formats::MAX_SUBGRAPH_DEPTH;

const PAGE_BYTES: usize = 4096;
const OFFSET_BYTES: usize = 4;
/// A subgraph lies in a graph, a node and an attribute.
const MAX_DEPTH: usize = 3 * MAX_SUBGRAPH_DEPTH + 8;

/// How a field of a table leads to weights. Fields count from 0, in the order of the schema.
pub enum FieldPath {
    Weights(usize),
    Table(usize, &'static [FieldPath]),
    Tables(usize, &'static [FieldPath]),
}

/// Walks a flatbuffer to its weights. At damage it stops with `None`, and leaves the error to the
/// real reader.
pub struct WeightLocator<'s> {
    source: &'s Source,
    bytes: MmapMut,
    is_fetched: Vec<bool>,
    /// By page, whether it holds nothing but weights.
    is_weights: Vec<bool>,
    /// Tables may share their parts, so the work is bounded apart from the file's structure.
    steps_left: usize,
}

impl<'s> WeightLocator<'s> {
    pub(super) fn new(source: &'s Source) -> Result<Self> {
        let len = source.len() as usize;
        let bytes = MmapMut::map_anon(len)?;
        // A huge page for each tensor's header would bring most of the weights' size back.
        #[cfg(target_os = "linux")]
        let _ = bytes.advise(memmap2::Advice::NoHugePage);
        Ok(Self {
            source,
            bytes,
            is_fetched: vec![false; len.div_ceil(PAGE_BYTES)],
            is_weights: vec![false; len.div_ceil(PAGE_BYTES)],
            steps_left: len / OFFSET_BYTES,
        })
    }

    fn fetch(&mut self, pages: Range<usize>) -> std::io::Result<()> {
        let start = pages.start * PAGE_BYTES;
        let end = self.bytes.len().min(pages.end * PAGE_BYTES);
        self.source
            .read_at(start as u64, &mut self.bytes[start..end])?;
        self.is_fetched[pages].fill(true);
        Ok(())
    }

    fn array<const N: usize>(&mut self, at: usize) -> Option<[u8; N]> {
        let end = at.checked_add(N).filter(|&end| end <= self.bytes.len())?;
        for page in at / PAGE_BYTES..end.div_ceil(PAGE_BYTES) {
            if !self.is_fetched[page] {
                self.fetch(page..page + 1).ok()?;
            }
        }
        self.bytes[at..end].try_into().ok()
    }

    /// An unsigned number of `N` bytes. No length or offset is larger than the file.
    pub fn number<const N: usize>(&mut self, at: usize) -> Option<usize> {
        let mut wide = [0; 8];
        wide[..N].copy_from_slice(&self.array::<N>(at)?);
        let number = usize::try_from(u64::from_le_bytes(wide)).ok()?;
        (number <= self.bytes.len()).then_some(number)
    }

    pub fn skip_weights(&mut self, weights: Range<usize>) -> Option<()> {
        let pages = weights.start.div_ceil(PAGE_BYTES)..weights.end / PAGE_BYTES;
        self.steps_left = self.steps_left.checked_sub(pages.len())?;
        if !pages.is_empty() {
            self.is_weights.get_mut(pages)?.fill(true);
        }
        Some(())
    }

    /// Leaves out the weights of the flatbuffer that starts at `start`.
    pub fn visit(&mut self, start: usize, paths: &[FieldPath]) -> Option<()> {
        self.visit_table(start, paths, 0)
    }

    fn follow(&mut self, offset: usize) -> Option<usize> {
        Some(offset + self.number::<OFFSET_BYTES>(offset)?)
    }

    /// Where the field is, if the table has it.
    fn field(&mut self, table: usize, number: usize) -> Option<usize> {
        let back = i32::from_le_bytes(self.array(table)?);
        let fields = table.checked_add_signed((back as isize).checked_neg()?)?;
        let entry = 4 + 2 * number;
        if entry >= self.number::<2>(fields)? {
            return None;
        }
        let offset = self.number::<2>(fields + entry)?;
        (offset > 0).then_some(table + offset)
    }

    /// Where the items of a list start, and how many there are.
    fn list(&mut self, offset: usize) -> Option<(usize, usize)> {
        let list = self.follow(offset)?;
        Some((list + OFFSET_BYTES, self.number::<OFFSET_BYTES>(list)?))
    }

    fn visit_table(&mut self, offset: usize, paths: &[FieldPath], depth: usize) -> Option<()> {
        if depth >= MAX_DEPTH {
            return None;
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        let table = self.follow(offset)?;
        for path in paths {
            let (FieldPath::Weights(number)
            | FieldPath::Table(number, _)
            | FieldPath::Tables(number, _)) = *path;
            let Some(field) = self.field(table, number) else {
                continue;
            };
            match path {
                FieldPath::Weights(_) => {
                    let (start, len) = self.list(field)?;
                    self.skip_weights(start..start + len)?;
                }
                FieldPath::Table(_, inner) => self.visit_table(field, inner, depth + 1)?,
                FieldPath::Tables(_, inner) => {
                    let (start, len) = self.list(field)?;
                    for index in 0..len {
                        self.visit_table(start + index * OFFSET_BYTES, inner, depth + 1)?;
                    }
                }
            }
        }
        Some(())
    }

    /// The file, with zeros for the pages that hold only weights.
    pub(super) fn finish(mut self) -> Result<MmapMut> {
        let is_due: Vec<_> = std::iter::zip(&self.is_fetched, &self.is_weights)
            .map(|(is_fetched, is_weights)| !is_fetched && !is_weights)
            .collect();
        let mut page = 0;
        for run in is_due.chunk_by(bool::eq) {
            if run[0] {
                self.fetch(page..page + run.len())?;
            }
            page += run.len();
        }
        Ok(self.bytes)
    }
}
