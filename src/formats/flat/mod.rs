//! What the two flatbuffer formats share.

mod image;
mod locate_weights;

pub use generated::{ort, paddle};
pub use image::Image;
pub use locate_weights::{FieldPath, WeightLocator};

use crate::base::error::Error;

// The generated code implements unsafe traits of planus. Ours calls only its safe, bounds-checked
// interface.
#[allow(
    unsafe_code,
    clippy::all,
    clippy::unwrap_used,
    clippy::panic,
    dead_code,
    unused_imports,
    missing_docs
)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/flatbuffers.rs"));
}

impl From<planus::Error> for Error {
    fn from(error: planus::Error) -> Self {
        Self::malformed(format!("the file is damaged or truncated: {error}"))
    }
}
