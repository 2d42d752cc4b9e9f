//! The elements of tensors: read on request and in chunks, held as arrays, and encoded.

mod array;
mod distance;
mod element;
mod encode;
mod fields;
mod raw;
mod read;

pub use array::{Array, Primitive};
pub(crate) use array::{Buffer, count_of};
pub(crate) use distance::{Distance, Mismatch};
pub use element::Element;
pub(crate) use element::{Chunk, chunk_width, number};
pub(crate) use encode::encode;
pub(crate) use read::{TensorRef, continue_if};
