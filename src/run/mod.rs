//! Runs networks one node at a time, on an [`Engine`] that the caller brings.
//!
//! Stepping keeps only the live values in memory, and it is the only way in which an overflow of
//! float16 takes effect on a processor that computes in float32.

pub mod agreement;
pub mod attempts;
mod blame;
mod control;
mod datum;
mod engine;
pub mod inputs;
mod job;
mod lockstep;
mod masks;
mod optionals;
mod pairing;
mod recorder;
pub mod report;
mod seeds;
mod step_model;
mod stepper;
#[cfg(test)]
pub mod tests;
pub mod verify;
pub mod wording;

pub use datum::{Content, Opaque};
pub use engine::{Engine, NodeModel};
pub use job::{GOOD_DECIBELS, Mode, RunRequest, perform};
pub use stepper::Position;
