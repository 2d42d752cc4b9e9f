//! Runs networks one node at a time, on an [`Engine`] that the caller brings.
//!
//! Stepping keeps only the live values in memory, and it is the only way in which an overflow of
//! float16 takes effect on a processor that computes in float32. Whole sessions show what is deployed.

pub mod advice;
pub mod agreement;
mod answers;
pub mod attempts;
mod batches;
mod blame;
mod causes;
mod compare;
mod control;
pub mod conversion;
mod datum;
mod engine;
pub mod figures;
pub mod inputs;
mod job;
mod lockstep;
mod masks;
mod optionals;
pub mod outputs;
mod pairing;
mod perform;
pub mod profile;
mod recorder;
pub mod report;
mod seeds;
mod sessions;
mod step_model;
mod stepper;
#[cfg(test)]
pub mod tests;
pub mod verify;
pub mod wording;

pub use datum::{Content, Opaque};
pub use engine::{Engine, NamedInput, NodeModel, Optimisation, Session, SessionOptions};
pub use job::{Feeder, Feeds, GOOD_DECIBELS, Mode, RunRequest};
pub use perform::perform;
pub use stepper::Position;
