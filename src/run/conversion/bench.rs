//! Converts a model to one scheme after another, and runs the results on the user's samples.

use std::time::Duration;

use hashbrown::HashSet;

use crate::base::error::{Error, Result};
use crate::ir::NodeId;
use crate::loader::LoadedModel;
use crate::rewrite::precision::{Converter, Layer, Scheme};
use crate::run::attempts::{self, Attempt};
use crate::run::inputs::{Samples, Subject};
use crate::run::report::{NoSession, OutputFigures, Report};
use crate::run::wording::Gate;
use crate::run::{Feeder, Mode, RunRequest};
use crate::shape::Overrides;

/// What a conversion is busy with. Each has a progress of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Calibrating,
    /// With the number of layers that are kept in float for a budget.
    Converting(Scheme, usize),
    Checking(Scheme),
    Ranking(Scheme),
    Timing(Scheme),
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Calibrating => write!(f, "calibrating"),
            Self::Converting(scheme, 0) => write!(f, "converting to {scheme}"),
            Self::Converting(scheme, kept) => {
                write!(f, "converting to {scheme}, with {kept} kept in float")
            }
            Self::Checking(scheme) => write!(f, "checking {scheme}"),
            Self::Ranking(scheme) => write!(f, "finding the layers that {scheme} harms most"),
            Self::Timing(scheme) => write!(f, "timing {scheme}"),
        }
    }
}

/// Runs or compares models, here or in a worker process.
type Perform<'a> = dyn Fn(&[&LoadedModel], &RunRequest, Feeder<'_>) -> Result<Report> + 'a;

/// What a conversion is given besides the model.
#[derive(Clone, Copy)]
pub struct Means<'a> {
    pub samples: &'a Samples,
    /// They size the inputs, and are not written.
    pub overrides: &'a Overrides,
    pub perform: &'a Perform<'a>,
    pub stage: &'a dyn Fn(Stage),
    pub progress: &'a dyn Fn(f64) -> bool,
}

/// One result.
pub struct Trial {
    pub scheme: Scheme,
    pub model: LoadedModel,
    /// With external data.
    pub bytes: u64,
    /// These have the ids of the prepared model.
    pub kept: Vec<NodeId>,
    pub converted: Vec<Layer>,
    pub judged: Option<Attempt>,
    /// The median run of the original, and of this.
    pub times: Option<[Duration; 2]>,
}

impl Trial {
    pub fn outputs(&self) -> &[OutputFigures] {
        let found = self
            .judged
            .as_ref()
            .and_then(|it| it.report.comparison.as_ref());
        found.map_or(&[], |found| &found.outputs)
    }

    /// Of the worst output.
    pub fn decibels(&self) -> Option<f64> {
        self.outputs()
            .iter()
            .map(OutputFigures::decibels)
            .reduce(f64::min)
    }

    pub fn agreement(&self) -> Option<f64> {
        self.outputs()
            .iter()
            .filter_map(OutputFigures::agreement)
            .reduce(f64::min)
    }

    pub fn time_ratio(&self) -> Option<f64> {
        self.times
            .map(|[original, own]| own.div_duration_f64(original))
    }

    pub fn meets(&self, gate: Gate) -> bool {
        self.outputs()
            .iter()
            .all(|output| gate.miss(output).is_none())
    }
}

/// The bytes of the file and of the external data that it reads.
pub fn stored_bytes(model: &LoadedModel) -> u64 {
    let external = model.tensors().filter(|tensor| tensor.location().is_some());
    external
        .map(|tensor| tensor.byte_count())
        .fold(model.source.len(), u64::saturating_add)
}

pub struct Bench<'a> {
    pub model: &'a LoadedModel,
    pub means: Means<'a>,
    pub converter: Converter<'a>,
}

impl Bench<'_> {
    /// Runs the model, with the `result` beside it.
    pub fn run(&self, stage: Stage, result: Option<&LoadedModel>, mode: Mode) -> Result<Attempt> {
        let Means {
            samples,
            overrides,
            perform,
            ..
        } = self.means;
        (self.means.stage)(stage);
        let models = Vec::from_iter([self.model].into_iter().chain(result));
        let none = Overrides::new();
        let subjects = models
            .iter()
            .zip([overrides, &none])
            .map(|(&model, overrides)| Subject { model, overrides });
        let attempt = attempts::until_it_runs(
            &Vec::from_iter(subjects),
            samples,
            &mode,
            &|request, feeder| perform(&models, request, feeder),
        )?;
        attempts::require_complete(&models, samples, &attempt.fed, &attempt.report).map_err(
            |error| match &attempt.report.failure {
                Some(failure) if failure.side as usize > 0 => error.at("the result does not run"),
                _ => error,
            },
        )?;
        Ok(attempt)
    }

    /// `for_budget` of the `kept` layers were chosen by a search.
    pub fn convert(
        &mut self,
        scheme: Scheme,
        kept: &HashSet<NodeId>,
        for_budget: usize,
    ) -> Result<Trial> {
        (self.means.stage)(Stage::Converting(scheme, for_budget));
        let lowered = self.converter.convert(scheme, kept, self.means.progress)?;
        Ok(Trial {
            scheme,
            bytes: stored_bytes(&lowered.model),
            model: lowered.model,
            kept: lowered.kept,
            converted: lowered.converted,
            judged: None,
            times: None,
        })
    }

    pub fn judge(&self, trial: &mut Trial) -> Result<()> {
        let attempt = self.run(
            Stage::Checking(trial.scheme),
            Some(&trial.model),
            Mode::Judge,
        )?;
        if let Some(failed @ NoSession::Failed(failure)) = attempt
            .report
            .comparison
            .as_ref()
            .and_then(|it| it.no_session.as_ref())
        {
            let which = ["the model", "the result"][failure.side as usize];
            return Err(Error::input(failed.clone().into_failure().cause).at(which));
        }
        trial.judged = Some(attempt);
        Ok(())
    }

    /// Does nothing for a result that no session has run.
    pub fn time(&self, trial: &mut Trial) -> Result<()> {
        if trial
            .outputs()
            .iter()
            .any(|output| output.session.is_some())
        {
            let timings = self
                .run(Stage::Timing(trial.scheme), Some(&trial.model), Mode::Time)?
                .report
                .timings;
            let medians = timings
                .iter()
                .map(|timing| Duration::from_secs_f64(timing.median() / 1000.0));
            trial.times = Vec::from_iter(medians).try_into().ok();
        }
        Ok(())
    }
}
