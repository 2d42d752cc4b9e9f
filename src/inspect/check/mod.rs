//! Finds a model's problems, other than those that shape inference reports.

pub mod signature;
mod structure;
mod weights;

pub use structure::problems as structure;
pub use weights::problems as weights;
