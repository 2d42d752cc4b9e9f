//! The user's own onnxruntime, in this process or in one of its own.

mod child;
mod library;
mod onnxruntime;
mod parent;
mod providers;
mod values;
mod whole_model;
mod wire;

pub use child::serve_if_asked;
pub use parent::perform;

use crate::base::error::Result;
use crate::loader::LoadedModel;
use crate::run::report::Report;
use crate::run::{Feeder, Position, RunRequest};

/// A callback that is told the last position, if there is one yet. The run stops if it returns false.
pub type Watch<'a> = &'a dyn Fn(Option<Position>) -> bool;

/// As [`perform`], in this process. A cancellation waits for the end of a node.
pub fn perform_here(
    models: &[&LoadedModel],
    request: RunRequest,
    watch: Watch<'_>,
    feeder: Feeder<'_>,
) -> Result<Report> {
    let engine = onnxruntime::OnnxRuntime::find(&request)?;
    Ok(crate::run::perform(
        models,
        &request,
        &engine,
        &|position| watch(Some(position)),
        feeder,
    ))
}

/// What does a job. Tests of the explorer bring one that needs no onnxruntime.
#[derive(Clone, Copy)]
pub struct Runner(pub Perform);

type Perform = fn(&[&LoadedModel], RunRequest, Watch<'_>, Feeder<'_>) -> Result<Report>;

impl Runner {
    pub fn perform(
        self,
        models: &[&LoadedModel],
        request: RunRequest,
        watch: Watch<'_>,
        feeder: Feeder<'_>,
    ) -> Result<Report> {
        (self.0)(models, request, watch, feeder)
    }
}

impl Default for Runner {
    fn default() -> Self {
        Self(perform)
    }
}
