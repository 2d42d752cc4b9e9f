//! The operators of onnxruntime's own domains.

mod table;

pub(super) use table::MICROSOFT;
