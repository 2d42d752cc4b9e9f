//! Where networks run, and what the results of all runs have in common.

use std::cell::Cell;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use super::text::table;
use crate::base::error::Result;
use crate::base::text::{counted, printable, wrap};
use crate::engine::{self, Runner};
use crate::inspect::Progress;
use crate::ir::{Model, Type, Value, ValueId};
use crate::loader::LoadedModel;
use crate::run::conversion::Stage;
use crate::run::inputs::{Fed, Inputs, Samples, Source, Subject};
use crate::run::report::{Failure, Report};
use crate::run::wording::{self, Gate, Setting};
use crate::run::{Feeder, Mode, Position, RunRequest, SessionOptions, attempts, outputs};

const PROSE_COLUMNS: usize = 100;
const LEAST_PATIENCE: Duration = Duration::from_secs(10);
const MAX_SLOWDOWN: u32 = 100;

/// The user's own onnxruntime, which is loaded at the first run. It is looked for in
/// `$ORT_DYLIB_PATH`, the active Python environment and the system's libraries.
#[derive(Clone, Copy)]
#[must_use]
pub struct Runtime<'p> {
    runner: Runner,
    pub(super) progress: Progress<'p>,
    pub(super) stage: &'p dyn Fn(Stage),
    pub(super) session: Option<&'p SessionOptions>,
}

impl<'p> Runtime<'p> {
    /// Runs in this process.
    ///
    /// onnxruntime sends telemetry unless `ORT_DISABLE_TELEMETRY` is 1 as it starts, so the first run
    /// sets that if need be. Set it yourself first if your other threads call C code that reads the
    /// environment.
    pub fn in_process() -> Self {
        Self {
            runner: Runner(engine::perform_here),
            progress: &|_| true,
            stage: &|_| {},
            session: None,
        }
    }

    /// Runs in a second copy of this program, so that a crash of onnxruntime is only a failed run,
    /// and a cancellation is instant. `main` must start with [`serve`](Self::serve), or the run is
    /// refused. External data must be in files.
    pub fn isolated() -> Self {
        Self {
            runner: Runner::default(),
            ..Self::in_process()
        }
    }

    /// In the copy that an [`isolated`](Self::isolated) runtime starts, this does the run and gives
    /// the status that `main` must return. Elsewhere it gives `None`.
    pub fn serve() -> Option<ExitCode> {
        engine::serve_if_asked()
    }

    /// Tells `progress` the share of a run that is done. The run stops if it returns false.
    pub fn progress(self, progress: &'p dyn Fn(f64) -> bool) -> Self {
        Self { progress, ..self }
    }

    /// Tells `stage` what a conversion turns to next. The progress then starts anew.
    #[cfg(feature = "cli")]
    pub(crate) fn stages(self, stage: &'p dyn Fn(Stage)) -> Self {
        Self { stage, ..self }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn runner(self, runner: Runner) -> Self {
        Self { runner, ..self }
    }

    /// Sets the provider, the custom operators and the threads. In this process, the threads stay
    /// those of the first run.
    pub fn session(self, options: &'p SessionOptions) -> Self {
        Self {
            session: Some(options),
            ..self
        }
    }

    pub(super) fn attempt<'m>(
        &self,
        models: Vec<&'m LoadedModel>,
        inputs: &Inputs,
        mode: Mode,
        gate: Gate,
    ) -> Result<Outcome<'m>> {
        let subjects: Vec<_> = models.iter().copied().map(Subject::of).collect();
        let samples = Samples::open(inputs, models[0])?;
        let attempt = attempts::until_it_runs(&subjects, &samples, &mode, &self.jobs_on(&models))?;
        Ok(Outcome {
            models,
            fed: attempt.fed,
            report: attempt.report,
            samples,
            session: self.session.cloned().unwrap_or_default(),
            gate,
        })
    }

    /// Some kernels never end on an empty tensor, so a job fails if it takes far longer than the
    /// first that ran to its end.
    pub(super) fn jobs_on(
        &self,
        models: &[&LoadedModel],
    ) -> impl Fn(&RunRequest, Feeder<'_>) -> Result<Report> {
        let limit = Cell::new(None);
        move |request, feeder| {
            let mut request = request.clone();
            request.session = self.session.cloned().unwrap_or_default();
            let start = Instant::now();
            let overdue_at = Cell::new(None);
            let watch = |position: Option<Position>| {
                if limit.get().is_some_and(|limit| start.elapsed() > limit) {
                    overdue_at.set(position);
                }
                overdue_at.get().is_none()
                    && (self.progress)(position.map_or(0.0, |position| position.share))
            };
            let report = self.runner.perform(models, request, &watch, feeder);
            if let Some(Position { side, node, .. }) = overdue_at.get() {
                return Ok(Report {
                    failure: Some(Failure::new(side, node, "it does not come to an end")),
                    ..Report::default()
                });
            }
            if limit.get().is_none() && report.as_ref().is_ok_and(|report| report.failure.is_none())
            {
                limit.set(Some(LEAST_PATIENCE + start.elapsed() * MAX_SLOWDOWN));
            }
            report
        }
    }
}

pub(super) struct Outcome<'m> {
    pub models: Vec<&'m LoadedModel>,
    pub fed: Vec<Fed>,
    pub report: Report,
    pub samples: Samples,
    pub session: SessionOptions,
    gate: Gate,
}

/// What one input was given.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FedInput<'o> {
    /// The input's name.
    pub name: &'o str,
    /// The element type and the shape of its array.
    #[serde(flatten)]
    pub array_type: &'o Type,
    /// How the array was made up. `None` for one that was given.
    pub made_up: Option<&'o str>,
}

/// Why a run stopped early.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunFailure<'o> {
    /// 0, or 1 for the other model of a comparison.
    pub model: usize,
    /// The label of the node at which it stopped.
    pub node: Option<&'o str>,
    /// The cause.
    pub message: &'o str,
    /// The made-up inputs that may be to blame.
    pub made_up: &'o [String],
}

pub(super) fn write_prose(out: &mut dyn Write, text: &str) -> io::Result<()> {
    wrap(text, PROSE_COLUMNS)
        .iter()
        .try_for_each(|line| writeln!(out, "{line}"))
}

impl Outcome<'_> {
    pub fn write_findings(&self, out: &mut dyn Write) -> io::Result<()> {
        let models: Vec<&Model> = self.models.iter().map(|&model| &**model).collect();
        let setting = Setting {
            models: &models,
            samples: &self.samples,
            session: &self.session,
            gate: self.gate,
        };
        for finding in wording::findings(setting, &self.report) {
            write_prose(out, &finding.text)?;
        }
        Ok(())
    }

    pub fn write_inputs(&self, out: &mut dyn Write) -> io::Result<()> {
        let provider = match &self.session.provider {
            Some(provider) => format!(" with the provider {provider}"),
            None => String::new(),
        };
        let which = match (self.samples.count(), &self.report.comparison) {
            (1, _) => String::new(),
            (count, Some(_)) => format!(" {}, of which the worst is", counted(count, "sample")),
            (count, None) => format!(" the first of {}", counted(count, "sample")),
        };
        let heading = format!("Run by {}{provider} on{which}:", self.report.engine);
        writeln!(out, "{}", printable(&heading))?;
        let inputs = || self.models[0].main_graph().inputs();
        let caches = Caches::among(inputs());
        let ids: HashMap<_, _> = inputs().map(|input| (input.name(), input.id())).collect();
        let row = |fed: &Fed| {
            let name = match ids.get(&*fed.name) {
                Some(&input) => caches.row_name(input, &fed.name)?,
                None => fed.name.clone(),
            };
            Some([name, fed.known.to_string(), fed.source.to_string()])
        };
        table(out, "  ", || self.fed.iter().filter_map(row))
    }

    pub fn inputs(&self) -> Vec<FedInput<'_>> {
        let inputs = self.fed.iter().map(|fed| FedInput {
            name: &fed.name,
            array_type: &fed.known,
            made_up: match &fed.source {
                Source::MadeUp(how) => Some(how),
                _ => None,
            },
        });
        inputs.collect()
    }

    pub fn failure(&self) -> Option<RunFailure<'_>> {
        let failure = self.report.failure.as_ref()?;
        let model = failure.side as usize;
        Some(RunFailure {
            model,
            node: failure
                .node
                .map(|node| self.models[model].node(node).label()),
            message: &failure.cause,
            made_up: &failure.made_up,
        })
    }

    pub fn ensure_complete(&self) -> Result<()> {
        attempts::require_complete(&self.models, &self.samples, &self.fed, &self.report)
    }
}

/// A decoder's caches, which take one row of a table.
pub(super) struct Caches {
    members: HashSet<ValueId>,
    first: Option<ValueId>,
    name: String,
}

impl Caches {
    pub fn among<'m>(values: impl Iterator<Item = Value<'m>>) -> Self {
        let mut all: Vec<_> = values.filter(|&value| outputs::is_cache(value)).collect();
        if all.len() < 2 {
            all.clear();
        }
        let stem = all
            .first()
            .and_then(|first| first.name().split(char::is_numeric).next());
        Self {
            members: all.iter().map(|value| value.id()).collect(),
            first: all.first().map(|value| value.id()),
            name: format!("{}* ({} caches)", stem.unwrap_or_default(), all.len()),
        }
    }

    pub fn has(&self, value: ValueId) -> bool {
        self.members.contains(&value)
    }

    /// `None` for a cache that has no row, since the first stands for it.
    pub fn row_name(&self, value: ValueId, own: &str) -> Option<String> {
        if self.first == Some(value) {
            Some(self.name.clone())
        } else {
            (!self.has(value)).then(|| own.into())
        }
    }
}
