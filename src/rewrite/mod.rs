//! Changes to a model, and writing the result. Every change is a [`plan`] over a file that stays
//! untouched.

mod builder;
pub mod edit;
mod extract;
mod plan;
#[cfg(feature = "run")]
pub mod precision;
mod prune;
mod retarget;
mod rewiring;
pub mod simplify;
pub mod write;

pub use edit::{Edit, Editor};
#[cfg(feature = "cli")]
pub use extract::Cut;
#[cfg(feature = "cli")]
pub use plan::{IdMap, require_format, require_onnx};
#[cfg(feature = "cli")]
pub use write::Draft;
pub use write::{SaveOptions, Saved};
