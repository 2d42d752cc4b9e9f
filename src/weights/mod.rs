//! The elements of tensors: read on request and in chunks, held as arrays, and encoded.

mod array;
mod distance;
mod element;
mod encode;
mod fields;
mod raw;
mod read;

#[cfg(feature = "run")]
pub(crate) use array::Buffer;
pub(crate) use array::count_of;
pub use array::{Array, Primitive};
pub(crate) use distance::Distance;
#[cfg(feature = "run")]
pub(crate) use distance::Mismatch;
pub use element::Element;
pub(crate) use element::{Chunk, chunk_width, number};
pub(crate) use encode::encode;
pub(crate) use read::{TensorRef, continue_if};
