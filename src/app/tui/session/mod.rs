//! The open model with its axes, edits and derived facts. Tabs read it, and ask for a [`Change`].

mod command_line;
mod converting;
mod differences;
pub mod digest;
mod editing;
mod files;
mod findings;
mod matches;
mod opened;
mod outbox;
mod preview;
mod reload;
mod replacement;
mod runs;
mod shapes;
pub mod times;
mod writing;

use std::path::PathBuf;
use std::sync::Arc;

pub use converting::Converting;
pub use differences::{Difference, Differences};
pub use digest::ShownAnswer;
pub use editing::{Editing, FormEdit};
pub use files::{CheckpointFile, Files, OtherModel};
pub use findings::Findings;
pub use matches::{MatchFilter, Matches};
pub use opened::OpenModel;
pub use outbox::{Outcome, RequestError};
pub use replacement::{NextModel, PreviousModel};
pub use runs::{FinishedRun, RunState, Runs};
pub use shapes::LiveShapes;
pub use writing::{Part, WriteRequest};
#[cfg(test)]
pub use writing::{Write, Writing};

use super::runtime::{Job, JobResult, Worker};
use super::widgets::cursor::Cursor;
use crate::base::error::Result;
use crate::inspect::caption::Captions;
use crate::inspect::check::Target;
use crate::inspect::outline::Outline;
use crate::ir::{FunctionId, NodeId};
use crate::loader::LoadedModel;
use crate::rewrite::precision::Scheme;
use crate::run::inputs::Inputs;
use crate::shape::{CallId, Overrides};
use crate::trees::predict::Predictor;
use outbox::Outbox;
use reload::Edits;
use runs::Purpose;

pub enum Change {
    SetOverrides(Overrides),
    /// Marks the values whose shapes follow this axis.
    FollowAxis(Option<usize>),
    /// Shows a function's body with the shapes of this call.
    ShowCall(FunctionId, CallId),
    ScanWeights,
    SetTarget(Option<Target>),
    WantDifferences(bool),
    MarkDifferences(Arc<[Difference]>),
    /// Gives weights the names that they have in the checkpoint.
    NameWeights(hashbrown::HashMap<crate::ir::ValueId, String>),
    Search(String, MatchFilter),
    ChooseMatch(Cursor),
    /// Calls the predictor's columns by a CSV file's header.
    NameColumns(Vec<String>),
    Edit(Vec<FormEdit>),
    Undo,
    Redo,
    Write(WriteRequest),
    FileChanged(PathBuf),
    /// Reads all files again, and makes the unsaved edits on the new model.
    Reload,
    ReloadWithoutEdits,
    /// A tab reads this file, so nothing may be written over it.
    Protect(PathBuf),
    SwapModels,
    SetInputs(Box<Inputs>),
    Run,
    Profile,
    CancelRun,
    Convert(Scheme),
    /// Keeps these nodes in float, or no longer does, and converts again.
    ToggleFloat(Vec<NodeId>),
    CancelConversion,
}

pub struct Session {
    opened: Arc<OpenModel>,
    /// How often the model has been replaced. Ids mean nothing in another epoch.
    epoch: u64,
    files: Files,
    editing: Editing,
    /// The share of a file that is written, while that goes on.
    writing: Option<f64>,
    shapes: LiveShapes,
    findings: Findings,
    differences: Differences,
    matches: Matches,
    runs: Runs,
    converting: Converting,
    predictor: Option<Result<Arc<Predictor>>>,
    column_names: Vec<String>,
    outbox: Outbox,
}

impl Session {
    pub fn new(opened: Arc<OpenModel>, files: Files) -> Self {
        let mut outbox = Outbox::default();
        let overrides = opened.model().overrides().clone();
        let shapes = LiveShapes::start(&opened, overrides, None, &mut outbox);
        outbox.run(BuildPredictor(opened.clone()));
        Self {
            epoch: 0,
            files,
            editing: Editing::new(opened.clone()),
            writing: None,
            shapes,
            findings: Findings::start(&opened, None, &mut outbox),
            differences: Differences::default(),
            matches: Matches::default(),
            runs: Runs::default(),
            converting: Converting::default(),
            predictor: None,
            column_names: Vec::new(),
            outbox,
            opened,
        }
    }

    pub fn opened(&self) -> &Arc<OpenModel> {
        &self.opened
    }

    pub fn model(&self) -> &LoadedModel {
        self.opened.model()
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn editing(&self) -> &Editing {
        &self.editing
    }

    /// Whether there are edits or a conversion that no file holds.
    pub fn has_unsaved(&self) -> bool {
        self.editing.has_unsaved() || self.converting.unsaved().is_some()
    }

    pub fn writing(&self) -> Option<f64> {
        self.writing
    }

    pub fn shapes(&self) -> &LiveShapes {
        &self.shapes
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    pub fn differences(&self) -> &Differences {
        &self.differences
    }

    pub fn captions<'a>(&'a self, outline: &'a Outline) -> Captions<'a> {
        self.opened.captions(outline, self.shapes.typing())
    }

    pub fn matches(&self) -> &Matches {
        &self.matches
    }

    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    pub fn converting(&self) -> &Converting {
        &self.converting
    }

    /// `None` while the trees are being read.
    pub fn predictor(&self) -> Option<&Result<Arc<Predictor>>> {
        self.predictor.as_ref()
    }

    pub fn column_names(&self) -> &[String] {
        &self.column_names
    }

    pub fn apply(&mut self, change: Change) {
        let opened = &self.opened;
        let outbox = &mut self.outbox;
        match change {
            Change::SetOverrides(overrides) => {
                self.shapes.set_overrides(opened, overrides, outbox);
                self.show_run();
            }
            Change::FollowAxis(axis) => self.shapes.follow(opened, axis, outbox),
            Change::ShowCall(function, call) => self.shapes.show_call(function, call),
            Change::ScanWeights => self.findings.scan_weights(opened, outbox),
            Change::SetTarget(target) => self.findings.set_target(opened, target, outbox),
            Change::WantDifferences(are_wanted) => self.differences.are_wanted = are_wanted,
            Change::MarkDifferences(found) => self.differences.found = Some(found),
            Change::NameWeights(names) => self.differences.real_names = names,
            Change::Search(text, match_filter) => {
                self.matches.search(opened, text, match_filter, outbox)
            }
            Change::ChooseMatch(cursor) => self.matches.choose(cursor),
            Change::NameColumns(names) => self.column_names = names,
            Change::Edit(edits) => self.editing.apply(edits, outbox),
            Change::Undo => self.editing.undo(outbox),
            Change::Redo => self.editing.redo(outbox),
            Change::Write(order) => self.write(order),
            Change::FileChanged(path) => self.file_changed(&path),
            Change::Reload => self.reload(self.keeping_edits()),
            Change::ReloadWithoutEdits => {
                self.reload(Edits::Dropped(self.editing.edits().to_vec()))
            }
            Change::Protect(path) => _ = self.files.protected.insert(path),
            Change::SwapModels => self.swap_models(),
            Change::SetInputs(request) => {
                self.runs.request = *request;
                self.show_run();
            }
            Change::Run => self.start_run(Purpose::Values),
            Change::Profile => self.start_run(Purpose::Time),
            Change::CancelRun => self.cancel_run(),
            Change::Convert(scheme) => self.convert(scheme),
            Change::ToggleFloat(nodes) => self.toggle_float(nodes),
            Change::CancelConversion => self.cancel_conversion(),
        }
    }

    /// Takes the result if it is from one of the session's own jobs.
    pub fn receive(&mut self, result: &mut JobResult) {
        self.shapes.receive(result);
        self.findings.receive(result, self.shapes.problems());
        self.matches.receive(result);
        self.receive_run(result);
        self.receive_conversion(result);
        self.editing.receive(result, &mut self.outbox);
        if let Some(reloaded) = result.take() {
            self.reloaded(reloaded);
        }
        if let Some(reopened) = result.take() {
            self.checkpoint_reopened(reopened);
        }
        if let Some(writing) = result.take() {
            self.wrote(writing);
        }
        if let Some(BuiltPredictor(predictor)) = result.take() {
            self.column_names = predictor.iter().flat_map(|it| it.column_names()).collect();
            self.predictor = Some(predictor);
        }
    }

    /// What the changes and the results so far leave for the shell to do.
    pub fn take_outcomes(&mut self) -> Vec<Outcome> {
        self.outbox.take()
    }
}

struct BuildPredictor(Arc<OpenModel>);
struct BuiltPredictor(Result<Arc<Predictor>>);

impl Job for BuildPredictor {
    type Output = BuiltPredictor;

    fn perform(self, _: &Worker<'_, BuiltPredictor>) -> Option<BuiltPredictor> {
        let predictor = Predictor::sharing(self.0.model(), self.0.ensembles());
        Some(BuiltPredictor(predictor.map(Arc::new)))
    }
}
