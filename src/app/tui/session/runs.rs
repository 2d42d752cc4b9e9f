//! Running the model, or comparing it with the other one, and what the last run found.

use std::sync::Arc;

use super::opened::OpenModel;
use super::times::Times;
use super::{Outcome, Session};
use crate::app::tui::keys::{self, Navigate};
use crate::app::tui::runtime::{Job, JobResult, Task, Worker};
use crate::app::tui::session::digest::Digest;
use crate::base::error::{Error, Result};
use crate::engine::{Runner, Watch};
use crate::inspect::caption::FoundSizes;
use crate::ir::{Model, Problem, ValueId};
use crate::loader::LoadedModel;
use crate::run::advice::{self, Conversion};
use crate::run::attempts::{self, Attempt};
use crate::run::inputs::{Fed, Inputs, Samples, Source, Subject};
use crate::run::profile::totals::Totals;
use crate::run::report::{Report, Side};
use crate::run::wording::{self, Gate, Setting};
use crate::run::{Feeder, GOOD_DECIBELS, Mode, Position, RunRequest, SessionOptions};
use crate::shape::Overrides;

#[derive(Default)]
pub struct Runs {
    pub(super) runner: Runner,
    pub(super) session: SessionOptions,
    pub request: Inputs,
    /// Counts the runs, since a cancelled one may have sent results already.
    serial: u64,
    pub state: RunState,
    pub last: Option<Arc<FinishedRun>>,
    profile: Option<(RunSetup, Arc<Times>)>,
    /// What was last done, which the outline shows.
    latest: Purpose,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Values,
    /// The values of a model that has just been converted.
    Conversion,
    Time,
}

#[derive(Default)]
pub enum RunState {
    #[default]
    Idle,
    /// With the node that the run has reached.
    Running(Option<Position>),
    /// Why the run could not start.
    Failed(String),
}

/// A run that has ended, with all that it takes to make it again.
pub struct FinishedRun {
    pub setup: RunSetup,
    run_request: RunRequest,
    pub engine: String,
    pub fed: Vec<Fed>,
    pub digest: Digest,
    pub problems: Arc<[Problem]>,
    pub sizes: Arc<FoundSizes>,
    /// The argument that keeps a converter off the worst steps.
    pub exclusion: Option<String>,
}

#[derive(Clone)]
pub struct RunSetup {
    runner: Runner,
    session: SessionOptions,
    /// The open model, and the other one if there is one.
    opened: Vec<Arc<OpenModel>>,
    pub overrides: Overrides,
    pub request: Inputs,
}

impl Runs {
    pub fn is_running(&self) -> bool {
        matches!(self.state, RunState::Running(_))
    }
}

impl RunSetup {
    fn models(&self) -> Vec<&LoadedModel> {
        self.opened.iter().map(|opened| opened.model()).collect()
    }

    fn perform(&self, request: RunRequest, watch: Watch<'_>, feeder: Feeder<'_>) -> Result<Report> {
        let session = self.session.clone();
        self.runner.perform(
            &self.models(),
            RunRequest { session, ..request },
            watch,
            feeder,
        )
    }

    fn attempt(&self, mode: &Mode, watch: Watch<'_>) -> Result<(Samples, Attempt)> {
        let models = self.models();
        // The other model takes its sizes from the inputs that it shares.
        let overrides = [&self.overrides, &Overrides::default()];
        let subjects = models
            .iter()
            .zip(overrides)
            .map(|(&model, overrides)| Subject { model, overrides });
        let perform =
            |request: &RunRequest, feeder: Feeder<'_>| self.perform(request.clone(), watch, feeder);
        let samples = Samples::open(&self.request, models[0])?;
        let attempt = attempts::until_it_runs(&Vec::from_iter(subjects), &samples, mode, &perform)?;
        Ok((samples, attempt))
    }

    fn time(&self, watch: Watch<'_>) -> Result<Times> {
        let (mode, _folder) = Mode::profile(None)?;
        let (_, Attempt { fed, report, .. }) = self.attempt(&mode, watch)?;
        let models = self.models();
        if let Some(failure) = &report.failure {
            return Err(Error::input(wording::failure(
                models[failure.side as usize],
                failure,
            )));
        }
        let profiles = report.profiles.into_iter().zip(models);
        let totals: Vec<_> = profiles
            .map(|(profile, model)| Totals::new(model, &fed, profile))
            .collect();
        Ok(Times::of(&totals, &self.session))
    }

    fn run(self, watch: Watch<'_>) -> Result<FinishedRun> {
        let models = self.models();
        let mode = match models.len() {
            1 => Mode::Statistics { keep: Vec::new() },
            _ => Mode::Compare {
                good_decibels: GOOD_DECIBELS,
            },
        };
        let (samples, attempt) = self.attempt(&mode, watch)?;
        let Attempt {
            run_request,
            fed,
            report,
            ..
        } = attempt;
        let plain: Vec<&Model> = models.iter().map(|&model| &**model).collect();
        let setting = Setting {
            models: &plain,
            samples: &samples,
            session: &self.session,
            gate: Gate::default(),
        };
        let digest = Digest::of(setting, &report);
        let once = report.values.iter().filter(|seen| seen.times == 1);
        let sizes = once.filter_map(|seen| Some((seen.value, seen.form.dims()?.to_vec())));
        Ok(FinishedRun {
            exclusion: exclusion(&plain, &report),
            sizes: Arc::new(sizes.collect()),
            problems: digest.problems.clone().into(),
            digest,
            engine: report.engine,
            fed,
            run_request,
            setup: self,
        })
    }
}

fn exclusion(models: &[&Model], report: &Report) -> Option<String> {
    let nodes = advice::nodes_to_exclude(models.try_into().ok()?, report);
    if nodes.is_empty() {
        return None;
    }
    Some(Conversion::of(models.get(1)?)?.argument(&nodes))
}

impl FinishedRun {
    /// Runs again on the same inputs. That takes long, so call it on a worker.
    pub fn again(&self, mode: Mode, watch: Watch<'_>) -> Result<Report> {
        let run_request = RunRequest {
            mode,
            ..self.run_request.clone()
        };
        self.setup.perform(run_request, watch, &|_| None)
    }

    /// The picture that an input was made of. A comparison shows differences instead.
    pub fn picture(&self, input: ValueId) -> Option<Arc<image::RgbImage>> {
        let [model] = *self.setup.models() else {
            return None;
        };
        let input = model.main_graph().inputs().find(|it| it.id() == input)?;
        match &self.fed.iter().find(|fed| fed.name == input.name())?.source {
            Source::Picture(_, picture) => Some(picture.pixels.clone()),
            _ => None,
        }
    }

    fn notice(&self) -> String {
        let is_made_up = |fed: &Fed| matches!(fed.source, Source::MadeUp(_));
        let inputs = if self.fed.iter().any(is_made_up) {
            "made-up"
        } else {
            "the given"
        };
        let findings = &self.digest.findings;
        if !self.problems.is_empty() {
            let key = keys::name(Navigate::NextProblem);
            let placed = findings.iter().find(|finding| finding.value.is_some());
            let verdict = placed
                .or(findings.first())
                .map_or("", |finding| &finding.text);
            return format!("Ran on {inputs} inputs. Press {key} to go to the cause. {verdict}");
        }
        let answer = self.digest.answers.first().map(|best| best.summary());
        let verdict = answer.or_else(|| Some(findings.first()?.text.clone()));
        format!("Ran on {inputs} inputs. {}", verdict.unwrap_or_default())
    }
}

struct RunJob {
    serial: u64,
    setup: RunSetup,
    purpose: Purpose,
}

struct Progress {
    serial: u64,
    event: RunEvent,
}

enum RunEvent {
    Reached(Option<Position>),
    Ended(Purpose, Result<Box<FinishedRun>>),
    Timed(Box<RunSetup>, Result<Arc<Times>>),
}

impl Job for RunJob {
    type Output = Progress;

    fn perform(self, worker: &Worker<'_, Progress>) -> Option<Progress> {
        let serial = self.serial;
        let watch = |position| {
            let event = RunEvent::Reached(position);
            worker.report(Progress { serial, event })
        };
        let event = match self.purpose {
            Purpose::Values | Purpose::Conversion => {
                RunEvent::Ended(self.purpose, self.setup.run(&watch).map(Box::new))
            }
            Purpose::Time => {
                let times = self.setup.time(&watch);
                RunEvent::Timed(self.setup.into(), times.map(Arc::new))
            }
        };
        Some(Progress { serial, event })
    }
}

impl Session {
    pub fn prepare_runs(&mut self, runner: Runner, request: Inputs, session: SessionOptions) {
        self.runs.session = session;
        self.runs.runner = runner;
        self.runs.request = request;
    }

    pub(super) fn start_run(&mut self, purpose: Purpose) {
        let other = self.files.other.iter().map(|other| &other.opened);
        let setup = RunSetup {
            runner: self.runs.runner,
            session: self.runs.session.clone(),
            opened: [&self.opened].into_iter().chain(other).cloned().collect(),
            overrides: self.shapes.overrides().clone(),
            request: self.runs.request.clone(),
        };
        self.runs.serial += 1;
        self.runs.state = RunState::Running(None);
        let serial = self.runs.serial;
        self.outbox.run(RunJob {
            serial,
            setup,
            purpose,
        });
    }

    pub(super) fn cancel_run(&mut self) {
        if self.runs.is_running() {
            self.outbox.push(Outcome::Run(Task::cancelling::<RunJob>()));
        }
        self.runs.serial += 1;
        self.runs.state = RunState::Idle;
    }

    /// For when either model has been replaced.
    pub(super) fn forget_run(&mut self) {
        self.cancel_run();
        self.runs.last = None;
        self.runs.profile = None;
        self.show_run();
    }

    pub(super) fn receive_run(&mut self, result: &mut JobResult) {
        let Some(progress) =
            result.take_if(|progress: &Progress| progress.serial == self.runs.serial)
        else {
            return;
        };
        self.runs.state = match progress.event {
            RunEvent::Reached(position) => RunState::Running(position),
            RunEvent::Timed(setup, Ok(times)) => {
                let [_, median] = times.figures(1.0);
                self.outbox
                    .notify(format!("a run takes {median}; the Profile tab says why"));
                (self.runs.profile, self.runs.latest) = (Some((*setup, times)), Purpose::Time);
                RunState::Idle
            }
            RunEvent::Ended(_, Err(error)) | RunEvent::Timed(_, Err(error)) => {
                RunState::Failed(error.to_string())
            }
            RunEvent::Ended(purpose, Ok(run)) => {
                self.outbox.notify(match self.conversion_notice() {
                    Some(notice) if purpose == Purpose::Conversion => notice,
                    _ => run.notice(),
                });
                (self.runs.last, self.runs.latest) = (Some(run.into()), Purpose::Values);
                self.show_run();
                RunState::Idle
            }
        };
    }

    /// The last run, unless the axes or the inputs have changed since.
    pub fn current_run(&self) -> Option<&Arc<FinishedRun>> {
        self.runs
            .last
            .as_ref()
            .filter(|run| self.is_current(&run.setup))
    }

    fn is_current(&self, setup: &RunSetup) -> bool {
        setup.overrides == *self.shapes.overrides() && setup.request == self.runs.request
    }

    pub fn last_times(&self) -> Option<&Arc<Times>> {
        Some(&self.runs.profile.as_ref()?.1)
    }

    pub fn are_times_stale(&self) -> bool {
        self.runs
            .profile
            .as_ref()
            .is_some_and(|(setup, _)| !self.is_current(setup))
    }

    /// The times, if they are current and newer than the last run.
    pub fn shown_times(&self) -> Option<&Arc<Times>> {
        if self.runs.latest != Purpose::Time || self.are_times_stale() {
            return None;
        }
        self.last_times()
    }

    /// Outside the Run tab, which says when it is stale, only a current run shows.
    pub(super) fn show_run(&mut self) {
        let run = self.current_run().cloned();
        self.shapes.found = run.as_ref().map(|run| run.sizes.clone());
        self.findings
            .set_of_run(run.map(|run| run.problems.clone()).unwrap_or_default());
    }

    /// The share of the run that is done, and the node that it is at.
    pub fn run_progress(&self) -> Option<(f64, &str)> {
        let RunState::Running(position) = self.runs.state else {
            return None;
        };
        Some(position.map_or((0.0, ""), |position| {
            let model = match &self.files.other {
                Some(other) if position.side == Side::Other => other.opened.model(),
                _ => self.model(),
            };
            let label = position
                .node
                .map_or("a whole session", |node| model.node(node).label());
            (position.share, label)
        }))
    }
}
