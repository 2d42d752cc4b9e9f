//! Reads the elements of stored tensors, on request and in chunks.

mod element;
mod fields;
mod read;

pub(crate) use element::Chunk;
pub use element::Element;
