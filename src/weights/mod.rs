//! Reads the elements of stored tensors, on request and in chunks.

mod element;
mod fields;
mod npy;
mod read;

pub use element::Element;
