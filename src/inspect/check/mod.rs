//! Finds a model's problems, other than those that shape inference reports.

mod signature;
mod structure;
mod weights;

pub use signature::check as edited_nodes;
pub use structure::problems as structure;
pub use weights::problems as weights;
