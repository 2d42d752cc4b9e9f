//! Makes a model fit another opset, IR version, release or batch.
//!
//! Each conversion either gives a model that returns the same, or names every node in its way.

pub mod batch;
mod conversion;
mod inline;
pub mod ir_version;
pub mod opset;
pub mod release;

pub use conversion::Converted;
#[cfg(feature = "run")]
pub use {conversion::nodes, inline::inline};
