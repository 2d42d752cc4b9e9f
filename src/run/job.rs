//! What a run is asked for, and what all its parts share.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::advice::has_half;
use super::agreement::Renamed;
use super::datum::{Content, Datum};
use super::engine::{NamedInput, SessionOptions};
use super::recorder::{Detail, Recorder};
use super::report::{Failure, Side};
use super::step_model;
use super::stepper::{RunContext, Stepped, Stepper};
use crate::ir::{Type, Value, ValueId};
use crate::loader::LoadedModel;
use crate::rewrite::precision::Calibration;
use crate::weights::Array;

/// Outputs that reach this are as close as float32 leaves them after many steps.
pub const GOOD_DECIBELS: f64 = 80.0;

/// For each model, its inputs. The array for a sequence is its only item.
pub type Feeds = Vec<Vec<(ValueId, Array)>>;

/// Gives a later sample. With `None` the job stops, and the caller knows why.
pub type Feeder<'a> = &'a dyn Fn(usize) -> Option<Feeds>;

#[derive(Clone, Serialize, Deserialize)]
pub struct RunRequest {
    /// Those of the first sample.
    pub feeds: Feeds,
    /// Only [some modes](Mode::takes_all_samples) take more than one.
    pub sample_count: usize,
    pub mode: Mode,
    pub session: SessionOptions,
    /// What another framework gave for these outputs.
    pub expected: Vec<(ValueId, Array)>,
    /// The tokens of a text, without its padding.
    pub token_count: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Mode {
    /// The statistics of every value, and the elements of these.
    Statistics { keep: Vec<ValueId> },
    /// Two models, or one model's default session with its plain run.
    Compare { good_decibels: f64 },
    /// The elements of one value. With two models, those of its partner less its own.
    Fetch(ValueId),
    /// The time of each model. The files of the profiler go into `folder`.
    Profile {
        runs: Option<usize>,
        folder: std::path::PathBuf,
    },
    /// Whether the two models' outputs agree, and whether the other keeps the samples of `batch` apart.
    Verify {
        renames: Vec<Renamed>,
        batch: Option<String>,
    },
    /// Fills in what a converter wants to know of the model's values.
    Calibrate(Calibration),
    /// How close the two models' outputs are, and no more.
    Judge,
    /// What each step of the other model does to the first one's outputs.
    Rank,
    /// The latency of each model.
    Time,
}

impl Mode {
    pub fn takes_all_samples(&self) -> bool {
        matches!(
            self,
            Self::Compare { .. } | Self::Calibrate(_) | Self::Judge | Self::Rank
        )
    }

    /// With its private folder, which is removed when it is dropped.
    pub fn profile(runs: Option<usize>) -> std::io::Result<(Self, tempfile::TempDir)> {
        let private = tempfile::Builder::new().prefix("onnxtui-").tempdir()?;
        let folder = private.path().into();
        Ok((Self::Profile { runs, folder }, private))
    }
}

/// A request at one of its samples.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub models: &'a [&'a LoadedModel],
    pub request: &'a RunRequest,
    pub feeds: &'a Feeds,
    pub feeder: Feeder<'a>,
    pub context: &'a RunContext<'a>,
    pub recorder: &'a RefCell<Recorder>,
}

impl<'a> Job<'a> {
    pub fn on(self, feeds: &'a Feeds) -> Self {
        Self { feeds, ..self }
    }

    pub fn sample(self, index: usize) -> Stepped<Feeds> {
        match index {
            0 => Ok(self.request.feeds.clone()),
            _ => (self.feeder)(index).ok_or_else(|| failure(Side::First, "a sample is missing")),
        }
    }

    /// The other model, or the only one.
    pub fn last_side(self) -> Side {
        if self.models.len() > 1 {
            Side::Other
        } else {
            Side::First
        }
    }

    pub fn has_half(self) -> bool {
        self.models.iter().any(|model| has_half(model))
    }

    fn inputs(self, side: Side) -> Stepped<Vec<(ValueId, Datum)>> {
        let unpacked = |(input, array): &(ValueId, Array)| {
            let array = array.clone();
            let declared = self.models[side as usize].value(*input).declared_type();
            if !declared.is_some_and(Type::is_sequence) {
                return Ok((*input, array.into()));
            }
            let item = Content::Array(array);
            let results = self.context.engine.run(step_model::sequence_of(&item));
            let sequence = results.map_err(|error| failure(side, error))?.pop();
            let sequence = sequence.ok_or_else(|| failure(side, "it makes no sequence"))?;
            Ok((*input, Datum::new(sequence)))
        };
        self.feeds[side as usize].iter().map(unpacked).collect()
    }

    /// As a session takes them.
    pub fn named_inputs(self, side: Side) -> Stepped<Vec<NamedInput<'a>>> {
        let model = self.models[side as usize];
        let named = |(input, datum): (ValueId, Datum)| (model.value(input).name(), datum.content);
        Ok(self.inputs(side)?.into_iter().map(named).collect())
    }

    /// A session only fails, where stepping fails at a node.
    pub fn failure_in_steps(self, side: Side) -> Option<Failure> {
        let stepper = self.start(side, None, std::iter::empty());
        stepper.and_then(|mut stepper| stepper.finish()).err()
    }

    pub fn start(
        self,
        side: Side,
        recorder: Option<&'a RefCell<Recorder>>,
        pinned: impl Iterator<Item = ValueId>,
    ) -> Stepped<Stepper<'a>> {
        let mut stepper = Stepper::new(self.models[side as usize], side, self.context);
        stepper.recorder = recorder;
        stepper.start(&self.inputs(side)?, pinned);
        Ok(stepper)
    }

    /// Runs no more than a value of the main graph needs.
    pub fn elements(self, side: Side, value: Value<'_>) -> Stepped<Datum> {
        let value = self.models[side as usize].value(value.id());
        let recorder = RefCell::new(Recorder::new(Detail::Shapes, [value.id()]));
        let mut stepper = self.start(side, Some(&recorder), std::iter::empty())?;
        if value.graph().is_main() {
            stepper.reach(value)?;
        } else {
            stepper.finish()?;
        }
        let kept = recorder.borrow().kept(value.id()).cloned();
        let weight = || stepper.fetch(value, None).ok().flatten();
        kept.or_else(weight)
            .ok_or_else(|| failure(side, "the run does not reach it"))
    }
}

pub fn failure(side: Side, cause: impl ToString) -> Failure {
    Failure::new(side, None, cause)
}
