//! Stored tensors: what they are, and where their bytes lie.

use smallvec::SmallVec;

use super::{DType, Name, Size, Strings, TensorId, TensorType, handle};
use crate::base::source::Span;

pub struct TensorData {
    pub name: Name,
    pub dtype: Option<DType>,
    pub dims: SmallVec<[i64; 2]>,
    pub storage: Storage,
}

/// What the stored integers of a quantised weight are multiplied by, where the file says so beside
/// the graph.
pub struct Scales {
    /// One for all elements, or one for each index along `axis`.
    pub values: Box<[f32]>,
    pub axis: usize,
}

pub enum Storage {
    /// Little-endian elements in the model file.
    Raw(Span),
    /// Protobuf fields with this number, somewhere in these runs of the model file.
    Fields(u32, Box<[Span]>),
    /// Little-endian elements in another file.
    External {
        location: Name,
        offset: u64,
        length: Option<u64>,
    },
    /// Little-endian elements that were an attribute's list.
    Memory(Box<[u8]>),
    Strings(Box<Strings>),
    Sparse {
        values: TensorId,
        indices: TensorId,
    },
    /// The file's description makes no sense, for this reason.
    Broken(Box<str>),
}

handle! {
    /// A tensor whose elements the file stores. They are read only on request.
    Tensor, TensorId, tensors, TensorData
}

impl<'m> Tensor<'m> {
    /// The file that holds it, if it is external.
    pub(crate) fn location(self) -> Option<&'m str> {
        match *self.storage() {
            Storage::External { location, .. } => Some(self.model.text(location)),
            _ => None,
        }
    }

    /// The name in the file. That of a constant node's tensor is often empty.
    pub fn name(self) -> &'m str {
        self.model.text(self.data().name)
    }

    /// The element type, unless this release does not know it.
    pub fn dtype(self) -> Option<DType> {
        self.data().dtype
    }

    /// The sizes, as in the file.
    pub fn dims(self) -> &'m [i64] {
        &self.data().dims
    }

    /// The number of elements, unless a size is negative or the product overflows.
    pub fn element_count(self) -> Option<u64> {
        self.dims().iter().try_fold(1_u64, |count, &size| {
            count.checked_mul(size.try_into().ok()?)
        })
    }

    /// The element type and the shape.
    pub fn tensor_type(self) -> TensorType {
        TensorType {
            dtype: self.dtype(),
            shape: Some(self.dims().iter().copied().map(Size::declared).collect()),
        }
    }

    /// The bytes that the elements take when packed; for strings and sparse tensors, about what is
    /// stored.
    pub(crate) fn byte_count(self) -> u64 {
        match (self.storage(), self.dtype()) {
            (Storage::Sparse { values, indices }, _) => self
                .model
                .tensor(*values)
                .byte_count()
                .saturating_add(self.model.tensor(*indices).byte_count()),
            (Storage::Strings(strings), _) => strings.iter().map(|text| text.len() as u64).sum(),
            (Storage::Fields(_, runs), Some(DType::String)) => {
                runs.iter().map(|run| run.len()).sum()
            }
            (_, dtype) => {
                let bits = u64::from(dtype.map_or(0, DType::bits));
                self.element_count()
                    .unwrap_or(0)
                    .saturating_mul(bits)
                    .div_ceil(8)
            }
        }
    }

    pub(crate) fn scales(self) -> Option<&'m Scales> {
        self.model.scales.get(&self.id)
    }

    pub(crate) fn storage(self) -> &'m Storage {
        &self.data().storage
    }
}
