//! The user's own onnxruntime, in a process of its own.

mod child;
mod library;
mod onnxruntime;
mod parent;
mod wire;

pub use child::serve_if_asked;
pub use parent::perform;
