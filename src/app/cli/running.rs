//! What `run` and `compare` share: their inputs, the run itself, and the head of their reports.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::Args;
use serde::Serialize;

use super::output::json::Typed;
use super::output::table;
use super::progress::Meter;
use crate::app::engine;
use crate::app::model_file::source_name;
use crate::base::text::{printable, wrap};
use crate::loader::LoadedModel;
use crate::run::inputs::{Fed, Request, Source, Subject};
use crate::run::report::{Failure, Report};
use crate::run::{Mode, Position, RunRequest, attempts, wording};

const PROSE_COLUMNS: usize = 100;
const LEAST_PATIENCE: Duration = Duration::from_secs(10);
const MAX_SLOWDOWN: u32 = 100;

#[derive(Args, Clone, Default)]
pub struct InputArgs {
    /// One input, as a .npy file or a literal such as 7 or [[101,2023,102]]
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    input: Vec<(String, String)>,
    /// All inputs, as a .npz file or a folder with input_0.pb and so on, or the only one as .npy
    #[arg(long, value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// The seed of the inputs that are made up
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// A path or a text may hold a `=`, so the first one splits.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once('=')
        .ok_or("expected a name, then = and a file or a literal");
    parts.map(|(name, value)| (name.into(), value.into()))
}

impl InputArgs {
    pub fn request(&self) -> Request {
        Request {
            assignments: self.input.clone(),
            bundles: self.inputs.clone(),
            seed: self.seed,
            ..Request::default()
        }
    }

    pub fn perform<'m>(&self, models: &'m [&'m LoadedModel], mode: Mode) -> Result<Outcome<'m>> {
        let subjects: Vec<_> = models.iter().copied().map(Subject::of).collect();
        let jobs = Jobs::on(models);
        let perform = |order: &RunRequest| jobs.perform(order);
        let attempt = attempts::until_it_runs(&subjects, &self.request(), &mode, &perform)?;
        Ok(Outcome {
            models,
            fed: attempt.fed,
            report: attempt.report,
        })
    }
}

/// Does jobs on the same models, each with a progress bar.
pub struct Jobs<'m> {
    models: &'m [&'m LoadedModel],
    /// How long the first that ran to its end took.
    usual_time: Cell<Option<Duration>>,
}

impl<'m> Jobs<'m> {
    pub fn on(models: &'m [&'m LoadedModel]) -> Self {
        Self {
            models,
            usual_time: None.into(),
        }
    }

    /// Some kernels never end on an empty tensor, so a job fails if it takes far too long.
    pub fn perform(&self, order: &RunRequest) -> crate::base::error::Result<Report> {
        let meter = Meter::of_shares();
        let start = Instant::now();
        let limit = self
            .usual_time
            .get()
            .map(|usual| LEAST_PATIENCE + usual * MAX_SLOWDOWN);
        let overdue_at = Cell::new(None);
        let report = engine::perform(self.models, order.clone(), &|position| {
            if limit.is_some_and(|limit| start.elapsed() > limit) {
                overdue_at.set(position);
            }
            overdue_at.get().is_none()
                && meter.reach(position.map_or(0.0, |position| position.share))
        });
        if let Some(Position { side, node, .. }) = overdue_at.get() {
            return Ok(Report {
                failure: Some(Failure::new(side, Some(node), "it does not come to an end")),
                ..Report::default()
            });
        }
        if limit.is_none() && report.as_ref().is_ok_and(|report| report.failure.is_none()) {
            self.usual_time.set(Some(start.elapsed()));
        }
        report
    }
}

pub struct Outcome<'m> {
    pub models: &'m [&'m LoadedModel],
    pub fed: Vec<Fed>,
    pub report: Report,
}

#[derive(Serialize)]
pub struct InputJson<'o> {
    name: &'o str,
    #[serde(flatten)]
    typed: Typed,
    /// How, or null for one that was given.
    made_up: Option<&'o str>,
}

#[derive(Serialize)]
pub struct FailureJson<'o> {
    /// 0, or 1 for the other model.
    model: usize,
    node: Option<&'o str>,
    message: &'o str,
    /// The made-up inputs that may be the cause.
    made_up: &'o [String],
}

impl Outcome<'_> {
    pub fn write_findings(&self, out: &mut dyn Write) -> io::Result<()> {
        for finding in wording::findings(self.models[0], &self.report) {
            wrap(&finding.text, PROSE_COLUMNS)
                .iter()
                .try_for_each(|line| writeln!(out, "{line}"))?;
        }
        Ok(())
    }

    pub fn write_inputs(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Run by {} on:", printable(&self.report.engine))?;
        let row = |fed: &Fed| {
            [
                fed.name.clone(),
                fed.known.to_string(),
                fed.source.to_string(),
            ]
        };
        table(out, "  ", || self.fed.iter().map(row))
    }

    pub fn inputs_json(&self) -> Vec<InputJson<'_>> {
        let inputs = self.fed.iter().map(|fed| InputJson {
            name: &fed.name,
            typed: (&fed.known).into(),
            made_up: match &fed.source {
                Source::MadeUp(how) => Some(how),
                _ => None,
            },
        });
        inputs.collect()
    }

    pub fn failure_json(&self) -> Option<FailureJson<'_>> {
        let failure = self.report.failure.as_ref()?;
        let model = failure.side as usize;
        Some(FailureJson {
            model,
            node: failure.node.map(|node| node.of(self.models[model]).label()),
            message: &failure.cause,
            made_up: &failure.made_up,
        })
    }

    /// `paths` are those of the models.
    pub fn ensure_complete(&self, paths: &[&Path]) -> Result<()> {
        self.report.failure.as_ref().map_or(Ok(()), |failure| {
            let side = failure.side as usize;
            let text = wording::failure(self.models[side], failure);
            Err(anyhow!("{}: {text}", source_name(paths[side])))
        })
    }
}
