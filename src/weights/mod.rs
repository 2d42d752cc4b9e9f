//! Reads the elements of stored tensors, on request and in chunks.

mod element;
mod fields;
mod npy;
mod raw;
mod read;

pub use element::Element;
pub(crate) use element::{Chunk, chunk_width, number};
pub(crate) use npy::START as NPY_START;
