//! Streams a range of a tensor's elements, wherever they are stored.

use std::ops::{ControlFlow, Range};

use super::array::{Array, count_of};
use super::element::{Chunk, Element, chunk_width};
use super::fields::Entries;
use crate::base::error::{Error, Result};
use crate::base::external::ExternalFile;
use crate::base::text::grouped;
use crate::ir::{DType, Storage, Strings, Tensor};

/// Small enough to stay in the processor's cache.
const CHUNK_ELEMENTS: u64 = 32 * 1024;

type Visit<'v> = &'v mut dyn FnMut(Chunk<'_>) -> ControlFlow<()>;

fn too_short(has: u64, needs: u64, unit: &str) -> Error {
    Error::malformed(format!(
        "its data is too short: {} {unit} where its shape needs {}",
        grouped(has),
        grouped(needs)
    ))
}

fn steps(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range
        .step_by(CHUNK_ELEMENTS as usize)
        .map(move |start| start..end.min(start.saturating_add(CHUNK_ELEMENTS)))
}

/// Elements that can be read in chunks, from a model's file or from memory.
#[derive(Clone, Copy)]
pub enum TensorRef<'a> {
    Stored(Tensor<'a>),
    Array(&'a Array),
}

impl<'a> From<Tensor<'a>> for TensorRef<'a> {
    fn from(tensor: Tensor<'a>) -> Self {
        Self::Stored(tensor)
    }
}

impl<'a> TensorRef<'a> {
    pub fn dtype(self) -> Result<DType> {
        match self {
            Self::Stored(tensor) => tensor.known_dtype(),
            Self::Array(array) => Ok(array.dtype),
        }
    }

    pub fn dims(self) -> &'a [i64] {
        match self {
            Self::Stored(tensor) => tensor.dims(),
            Self::Array(array) => &array.dims,
        }
    }

    /// As [`Tensor::read`].
    pub fn read(self, range: Range<u64>, visit: Visit<'_>) -> Result<()> {
        let array = match self {
            Self::Stored(tensor) => return tensor.read(range, visit),
            Self::Array(array) => array,
        };
        let _ =
            steps(range.start..range.end.min(count_of(&array.dims) as u64)).try_for_each(|step| {
                array.with_chunk(step.start as usize..step.end as usize, &mut *visit)
            });
        Ok(())
    }

    pub fn elements(self, range: Range<u64>) -> Result<Vec<Element>> {
        let mut elements = Vec::new();
        self.read(range, &mut |chunk| {
            chunk.for_each(|element| elements.push(element));
            ControlFlow::Continue(())
        })?;
        Ok(elements)
    }

    /// Gives `visit` all chunks, until it fails.
    pub fn try_for_each(
        self,
        mut visit: impl FnMut(Chunk<'_>) -> std::io::Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        self.read(0..u64::MAX, &mut |chunk| {
            outcome = visit(chunk);
            continue_if(outcome.is_ok())
        })?;
        Ok(outcome?)
    }
}

pub fn continue_if(goes_on: bool) -> ControlFlow<()> {
    if goes_on {
        ControlFlow::Continue(())
    } else {
        ControlFlow::Break(())
    }
}

impl<'m> Tensor<'m> {
    /// Reads the elements in `range`, in row-major order. The range is cut to the tensor's end.
    ///
    /// ```
    /// # let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
    /// let table = model.main_graph().initializers().find_map(|value| value.tensor()).unwrap();
    /// assert_eq!(table.elements(0..5)?.len(), 5);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn elements(self, range: Range<u64>) -> Result<Vec<Element>> {
        TensorRef::Stored(self).elements(range)
    }

    pub(crate) fn known_dtype(self) -> Result<DType> {
        self.dtype()
            .ok_or_else(|| Error::malformed("its data type is unknown"))
    }

    /// Fails for a sparse tensor of more elements, which may claim any size whatever its file holds.
    pub(crate) fn limit_expansion(self, max_elements: u64) -> Result<()> {
        let is_sparse = matches!(self.storage(), Storage::Sparse { .. });
        if is_sparse
            && self
                .element_count()
                .is_none_or(|count| count > max_elements)
        {
            return Err(Error::limit(format!(
                "a sparse tensor may expand to at most {max_elements} elements"
            )));
        }
        Ok(())
    }

    /// Gives the elements in `range` to `visit`, a chunk at a time, until it breaks.
    pub(crate) fn read(self, range: Range<u64>, visit: Visit<'_>) -> Result<()> {
        if let Storage::Broken(cause) = self.storage() {
            return Err(Error::malformed(&**cause));
        }
        let dtype = self.known_dtype()?;
        let count = self
            .element_count()
            .filter(|count| count.checked_mul(128).is_some());
        let count = count.ok_or_else(|| Error::malformed("its shape is negative or too large"))?;
        let range = range.start.min(count)..range.end.min(count);
        let needs = self.byte_count();
        let source = &self.model.source;
        match self.storage() {
            Storage::Raw(span) if span.len() < needs => Err(too_short(span.len(), needs, "bytes")),
            Storage::Raw(span) => {
                source.check_unchanged()?;
                read_packed(
                    dtype,
                    range,
                    |offset, buffer| source.read_at(span.start + offset, buffer),
                    visit,
                )
            }
            Storage::External { offset, .. } => match self.open_external()? {
                Some(file) => read_packed(
                    dtype,
                    range,
                    |at, buffer| file.read_at(offset + at, buffer),
                    visit,
                ),
                None => Ok(()),
            },
            Storage::Memory(bytes) => read_packed(
                dtype,
                range,
                |offset, buffer| std::io::Read::read_exact(&mut &bytes[offset as usize..], buffer),
                visit,
            ),
            Storage::Strings(strings) if (strings.iter().len() as u64) < count => {
                Err(too_short(strings.iter().len() as u64, count, "elements"))
            }
            Storage::Strings(strings) => {
                let part = range.map(|at| strings.get(at as usize)).collect();
                let _ = visit(Chunk::Strings(&part));
                Ok(())
            }
            Storage::Fields(number, runs) => {
                source.check_unchanged()?;
                read_fields(
                    Entries::new(source, *number, runs),
                    dtype,
                    range,
                    count,
                    visit,
                )
            }
            Storage::Sparse { values, indices } => self.read_sparse(
                dtype,
                self.model.tensor(*values),
                self.model.tensor(*indices),
                range,
                visit,
            ),
            Storage::Broken(_) => Ok(()),
        }
    }

    /// Whether the model's file holds more elements than the shape has. Typed fields must be
    /// counted one by one, so only those of a small tensor are.
    pub(crate) fn has_surplus(self) -> bool {
        let Some((dtype, count)) = self.dtype().zip(self.element_count()) else {
            return false;
        };
        match self.storage() {
            Storage::Raw(span) => span.len() > self.byte_count(),
            Storage::Fields(number, runs) if count < CHUNK_ELEMENTS && dtype.bits() >= 8 => {
                let entries = Entries::new(&self.model.source, *number, runs);
                let one_more = count..count + 1;
                read_fields(entries, dtype, one_more, count, &mut |_| {
                    ControlFlow::Break(())
                })
                .is_ok()
            }
            _ => false,
        }
    }

    /// Opens the file of an external tensor, and checks that it is long enough.
    pub(crate) fn open_external(self) -> Result<Option<ExternalFile<'m>>> {
        let &Storage::External {
            location,
            offset,
            length,
        } = self.storage()
        else {
            return Ok(None);
        };
        let location = self.model.text(location);
        let open = || {
            let file = self.model.external.open(location)?;
            let has = file
                .size()?
                .saturating_sub(offset)
                .min(length.unwrap_or(u64::MAX));
            if has < self.byte_count() {
                Err(too_short(has, self.byte_count(), "bytes"))
            } else {
                Ok(Some(file))
            }
        };
        open().map_err(|error| error.at(format_args!("external data \"{location}\"")))
    }

    /// The position of each stored value of a sparse tensor.
    fn sparse_positions(self, indices: Tensor<'_>, stored: u64) -> Result<Vec<u64>> {
        let misfit = || Error::malformed("its sparse indices do not fit its shape");
        let flat = [self.element_count().unwrap_or(0) as i64];
        let sizes = if indices.dims().len() == 2 {
            self.dims()
        } else {
            &flat
        };
        if stored == 0 {
            return Ok(Vec::new());
        }
        if indices.element_count() != stored.checked_mul(sizes.len() as u64) || sizes.is_empty() {
            return Err(misfit());
        }
        let position = |coordinates: &[Element]| {
            coordinates
                .iter()
                .zip(sizes)
                .try_fold(0, |position, (coordinate, &size)| {
                    let coordinate = coordinate
                        .to_i64()
                        .filter(|coordinate| (0..size).contains(coordinate))?;
                    Some(position * size as u64 + coordinate as u64)
                })
        };
        indices
            .elements(0..u64::MAX)?
            .chunks(sizes.len())
            .map(position)
            .collect::<Option<_>>()
            .ok_or_else(misfit)
    }

    fn read_sparse(
        self,
        dtype: DType,
        values: Tensor<'_>,
        indices: Tensor<'_>,
        range: Range<u64>,
        visit: Visit<'_>,
    ) -> Result<()> {
        if dtype == DType::String {
            return Err(Error::unsupported(
                "sparse tensors of strings are not supported",
            ));
        }
        let width = chunk_width(dtype);
        let mut stored = Vec::new();
        values.read(0..u64::MAX, &mut |chunk| {
            if let Chunk::Numbers(_, bytes) = chunk {
                stored.extend_from_slice(bytes);
            }
            ControlFlow::Continue(())
        })?;
        let positions = self.sparse_positions(indices, (stored.len() / width) as u64)?;
        let mut entries: Vec<_> = positions
            .into_iter()
            .zip(stored.chunks_exact(width))
            .collect();
        entries.sort_by_key(|&(position, _)| position);
        for step in steps(range) {
            let mut dense = vec![0; (step.end - step.start) as usize * width];
            let first = entries.partition_point(|&(position, _)| position < step.start);
            for (position, bytes) in entries[first..]
                .iter()
                .take_while(|(position, _)| *position < step.end)
            {
                dense[(position - step.start) as usize * width..][..width].copy_from_slice(bytes);
            }
            if visit(Chunk::Numbers(dtype, &dense)).is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn read_packed(
    dtype: DType,
    range: Range<u64>,
    read_at: impl Fn(u64, &mut [u8]) -> std::io::Result<()>,
    visit: Visit<'_>,
) -> Result<()> {
    let bits = u64::from(dtype.bits());
    let mut bytes = Vec::new();
    for step in steps(range) {
        let first_byte = step.start * bits / 8;
        bytes.resize(((step.end * bits).div_ceil(8) - first_byte) as usize, 0);
        read_at(first_byte, &mut bytes)?;
        if bits < 8 {
            let unpack = |index: u64| {
                let at = (index * bits / 8 - first_byte) as usize;
                let pair = u16::from_le_bytes([bytes[at], bytes.get(at + 1).copied().unwrap_or(0)]);
                (pair >> (index * bits % 8)) as u8 & ((1 << bits) - 1)
            };
            bytes = step.map(unpack).collect();
        }
        if visit(Chunk::Numbers(dtype, &bytes)).is_break() {
            break;
        }
    }
    Ok(())
}

/// Entries have no fixed width, so they are read from the first on.
fn read_fields(
    mut entries: Entries<'_>,
    dtype: DType,
    range: Range<u64>,
    count: u64,
    visit: Visit<'_>,
) -> Result<()> {
    let width = chunk_width(dtype);
    let mut bytes = Vec::new();
    for step in steps(0..range.end) {
        let len = (step.end - step.start) as usize;
        let skipped = (range.start.clamp(step.start, step.end) - step.start) as usize;
        let mut strings = Strings::default();
        let chunk = if dtype == DType::String {
            for index in 0..len {
                let text = entries
                    .next_string()?
                    .ok_or_else(|| too_short(step.start + index as u64, count, "elements"))?;
                if index >= skipped {
                    strings.push(text);
                }
            }
            Chunk::Strings(&strings)
        } else {
            bytes.clear();
            entries.append(dtype, len * width, &mut bytes)?;
            let wanted = bytes.get(skipped * width..len * width);
            Chunk::Numbers(
                dtype,
                wanted.ok_or_else(|| {
                    too_short(step.start + (bytes.len() / width) as u64, count, "elements")
                })?,
            )
        };
        if skipped < len && visit(chunk).is_break() {
            break;
        }
    }
    Ok(())
}
