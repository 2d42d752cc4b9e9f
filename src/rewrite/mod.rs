//! Changes to a model, and writing the result.

pub mod edit;
pub mod write;

pub use edit::{Edit, Editor};
pub use write::{Cut, Draft, SaveOptions, Saved};
