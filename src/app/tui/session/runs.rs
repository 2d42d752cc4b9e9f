//! Running the model, or comparing it with the other one, and what the last run found.

use std::sync::Arc;

use super::opened::Opened;
use super::{Outcome, Session};
use crate::app::engine::{Runner, Watch};
use crate::app::tui::keys::{self, Walk};
use crate::app::tui::runtime::{Job, News, Task, Worker};
use crate::base::error::Result;
use crate::inspect::caption::FoundSizes;
use crate::ir::{Model, Problem};
use crate::loader::LoadedModel;
use crate::run::attempts::{self, Attempt};
use crate::run::digest::Digest;
use crate::run::inputs::{Fed, Request, Source, Subject};
use crate::run::report::{Report, Side};
use crate::run::wording::{self, Conversion};
use crate::run::{GOOD_DECIBELS, Mode, Position, RunRequest};
use crate::shape::Overrides;

#[derive(Default)]
pub struct Runs {
    runner: Runner,
    pub request: Request,
    /// Counts the runs, since one that is cancelled may have spoken already.
    serial: u64,
    pub stage: Stage,
    pub last: Option<Arc<Ran>>,
}

#[derive(Default)]
pub enum Stage {
    #[default]
    Idle,
    /// With the node that it has reached.
    Running(Option<Position>),
    /// Why it could not start.
    Refused(String),
}

/// A run that has ended, with all that it takes to make it again.
pub struct Ran {
    pub setup: Setup,
    order: RunRequest,
    pub engine: String,
    pub fed: Vec<Fed>,
    pub digest: Digest,
    pub problems: Arc<[Problem]>,
    pub sizes: Arc<FoundSizes>,
    /// The argument that keeps a converter off the worst steps.
    pub exclusion: Option<String>,
}

#[derive(Clone)]
pub struct Setup {
    runner: Runner,
    /// The open model, and the other one if there is one.
    opened: Vec<Arc<Opened>>,
    pub overrides: Overrides,
    pub request: Request,
}

impl Runs {
    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running(_))
    }
}

impl Setup {
    fn models(&self) -> Vec<&LoadedModel> {
        self.opened.iter().map(|opened| opened.model()).collect()
    }

    fn run(self, watch: Watch<'_>) -> Result<Ran> {
        let models = self.models();
        let mode = match models.len() {
            1 => Mode::Survey { keep: Vec::new() },
            _ => Mode::Compare {
                good_decibels: GOOD_DECIBELS,
            },
        };
        // The other model takes its sizes from the inputs that it shares.
        let overrides = [&self.overrides, &Overrides::default()];
        let subjects = models
            .iter()
            .zip(overrides)
            .map(|(&model, overrides)| Subject { model, overrides });
        let perform = |order: &RunRequest| self.runner.perform(&models, order.clone(), watch);
        let Attempt {
            order, fed, report, ..
        } = attempts::until_it_runs(&Vec::from_iter(subjects), &self.request, &mode, &perform)?;
        let plain: Vec<&Model> = models.iter().map(|&model| &**model).collect();
        let digest = Digest::of(&plain, &report);
        let once = report.values.iter().filter(|seen| seen.times == 1);
        let sizes = once.filter_map(|seen| Some((seen.value.id(), seen.form.dims()?.to_vec())));
        Ok(Ran {
            exclusion: exclusion(&plain, &report),
            sizes: Arc::new(sizes.collect()),
            problems: digest.problems.clone().into(),
            digest,
            engine: report.engine,
            fed,
            order,
            setup: self,
        })
    }
}

fn exclusion(models: &[&Model], report: &Report) -> Option<String> {
    let nodes = wording::nodes_to_exclude(models.try_into().ok()?, report.comparison.as_ref()?);
    let conversion = Conversion::of(models.get(1)?).filter(|_| !nodes.is_empty())?;
    Some(conversion.argument(&nodes))
}

impl Ran {
    /// On the same inputs. It takes long, so call it on a worker.
    pub fn again(&self, mode: Mode, watch: Watch<'_>) -> Result<Report> {
        let order = RunRequest {
            mode,
            feeds: self.order.feeds.clone(),
        };
        self.setup
            .runner
            .perform(&self.setup.models(), order, watch)
    }

    fn notice(&self) -> String {
        let is_made_up = self
            .fed
            .iter()
            .any(|fed| matches!(fed.source, Source::MadeUp(_)));
        let inputs = if is_made_up {
            "on made-up inputs"
        } else {
            "on the given inputs"
        };
        let verdict = self
            .digest
            .findings
            .first()
            .map_or("", |finding| &finding.text);
        match self.problems.len() {
            0 => format!("{inputs}: {verdict}"),
            _ => format!(
                "{inputs}, {} goes there: {verdict}",
                keys::name(Walk::NextProblem)
            ),
        }
    }
}

struct Perform {
    serial: u64,
    setup: Setup,
}

struct Progress {
    serial: u64,
    step: Step,
}

enum Step {
    Reached(Option<Position>),
    Ended(Result<Box<Ran>>),
}

impl Job for Perform {
    type News = Progress;

    fn perform(self, worker: &Worker<'_, Progress>) -> Option<Progress> {
        let serial = self.serial;
        let watch = |position| {
            worker.report(Progress {
                serial,
                step: Step::Reached(position),
            })
        };
        let step = Step::Ended(self.setup.run(&watch).map(Box::new));
        Some(Progress { serial, step })
    }
}

impl Session {
    pub fn prepare_runs(&mut self, runner: Runner, request: Request) {
        self.runs.runner = runner;
        self.runs.request = request;
    }

    pub(super) fn start_run(&mut self) {
        let other = self.files.other.iter().map(|other| &other.opened);
        let setup = Setup {
            runner: self.runs.runner,
            opened: std::iter::once(&self.opened)
                .chain(other)
                .cloned()
                .collect(),
            overrides: self.shapes.overrides().clone(),
            request: self.runs.request.clone(),
        };
        self.runs.serial += 1;
        self.runs.stage = Stage::Running(None);
        self.outbox.run(Perform {
            serial: self.runs.serial,
            setup,
        });
    }

    pub(super) fn cancel_run(&mut self) {
        if self.runs.is_running() {
            self.outbox
                .push(Outcome::Run(Task::cancelling::<Perform>()));
        }
        self.runs.serial += 1;
        self.runs.stage = Stage::Idle;
    }

    /// For when either model has been replaced.
    pub(super) fn forget_run(&mut self) {
        self.cancel_run();
        self.runs.last = None;
        self.show_run();
    }

    pub(super) fn receive_run(&mut self, news: &mut News) {
        let Some(progress) =
            news.take_if(|progress: &Progress| progress.serial == self.runs.serial)
        else {
            return;
        };
        self.runs.stage = match progress.step {
            Step::Reached(position) => Stage::Running(position),
            Step::Ended(Err(error)) => Stage::Refused(error.to_string()),
            Step::Ended(Ok(ran)) => {
                self.outbox.notify(ran.notice());
                self.runs.last = Some(ran.into());
                self.show_run();
                Stage::Idle
            }
        };
    }

    /// The last run, unless the axes or the inputs have changed since.
    pub fn current_run(&self) -> Option<&Arc<Ran>> {
        self.runs.last.as_ref().filter(|ran| {
            ran.setup.overrides == *self.shapes.overrides()
                && ran.setup.request == self.runs.request
        })
    }

    /// Outside the Run tab, which says when it is stale, only a current run shows.
    pub(super) fn show_run(&mut self) {
        let ran = self.current_run().cloned();
        self.shapes.found = ran.as_ref().map(|ran| ran.sizes.clone());
        self.findings
            .set_of_run(ran.map(|ran| ran.problems.clone()).unwrap_or_default());
    }

    /// The share of the run that is done, and the node that it is at.
    pub fn run_progress(&self) -> Option<(f64, &str)> {
        let Stage::Running(position) = self.runs.stage else {
            return None;
        };
        Some(position.map_or((0.0, ""), |position| {
            let other = self
                .files
                .other
                .as_ref()
                .filter(|_| position.side == Side::Other);
            let model = other.map_or(self.model(), |other| other.opened.model());
            (position.share, position.node.of(model).label())
        }))
    }
}
