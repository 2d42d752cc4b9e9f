//! Everything that may take longer than a frame, or reads a file.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::comparing;
use super::costs::{self, Costs};
use super::editing::form::Form;
use super::editing::jobs as editing;
use super::findings::Scan;
use super::prediction::jobs as prediction;
use super::reload::Reload;
use super::weights::jobs::{Choice, Surveying, Window};
use crate::app::model_file::ModelFile;
use crate::base::error::Result;
use crate::inspect::check;
use crate::inspect::outline::{Grouping, Outline, Subject};
use crate::inspect::search::{Hit, Index};
use crate::inspect::summary::Totals;
use crate::ir::Problem;
use crate::ir::{AttributeValue, TensorId};
use crate::loader::LoadedModel;
use crate::shape::{Overrides, Shapes};
use crate::trees::ensemble::{Ensemble, Summary};
use crate::trees::predict::Predictor;
use crate::weights::Element;
use std::path::{Path, PathBuf};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(80);
const PREVIEW_ELEMENTS: u64 = 4096;
const PREVIEW_TENSORS: usize = 16;
/// Stands in for the selected axis, to see where it ends up.
pub const PROBE: &str = "_probe_";

/// The model, with what workers derive from it once.
pub struct Opened {
    pub model: LoadedModel,
    pub totals: Totals,
    index: OnceLock<Index>,
    outlines: [OnceLock<Arc<Outline>>; 2],
}

impl Opened {
    pub fn new(model: LoadedModel) -> Self {
        let opened = Self {
            totals: Totals::of(&model),
            model,
            index: OnceLock::new(),
            outlines: Default::default(),
        };
        opened.outline(Grouping::ByScope);
        opened
    }

    pub fn load(
        request: &ModelFile,
        other: Option<&Path>,
        progress: &dyn Fn(f64),
    ) -> Result<(Box<Self>, Option<Box<Self>>)> {
        let Some(other) = other else {
            return Ok((Self::new(request.load(progress)?).into(), None));
        };
        let [model, other] = request
            .load_pair(other, progress)?
            .map(|model| Box::new(Self::new(model)));
        Ok((model, Some(other)))
    }

    pub fn outline(&self, grouping: Grouping) -> Arc<Outline> {
        self.outlines[grouping as usize]
            .get_or_init(|| Outline::new(&self.model, grouping).into())
            .clone()
    }

    fn inspect(&self, subject: Subject) -> Inspection {
        let mut tensors = Vec::new();
        let mut ensemble = None;
        match subject {
            Subject::Value(value) => {
                tensors.extend(self.model.value(value).tensor().map(|tensor| tensor.id()));
            }
            Subject::Node(node) if Ensemble::is_one(self.model.node(node)) => {
                ensemble = Some(
                    Ensemble::new(self.model.node(node)).map(|ensemble| ensemble.forest.summary()),
                );
            }
            Subject::Node(node) => {
                for attribute in self.model.node(node).attributes() {
                    match attribute.value() {
                        AttributeValue::Tensor(id) => tensors.push(id),
                        AttributeValue::Tensors(ids) => tensors.extend(ids),
                        _ => {}
                    }
                }
            }
        }
        let preview = |id| (id, self.model.tensor(id).elements(0..PREVIEW_ELEMENTS));
        Inspection {
            subject,
            tensors: tensors
                .into_iter()
                .take(PREVIEW_TENSORS)
                .map(preview)
                .collect(),
            ensemble,
        }
    }
}

/// What the side pane shows about the selection, and must read first.
pub struct Inspection {
    pub subject: Subject,
    pub tensors: Vec<(TensorId, Result<Vec<Element>>)>,
    pub ensemble: Option<Result<Summary>>,
}

pub struct Inferred {
    pub shapes: Arc<Shapes>,
    /// By value: its shape differs from that before the edit.
    pub changed: Vec<bool>,
    pub problems: Vec<Problem>,
}

pub enum Job {
    Infer(Arc<Opened>, Overrides, Option<Arc<Shapes>>),
    Dependents(Arc<Opened>, Overrides, usize),
    Search(Arc<Opened>, String),
    Regroup(Arc<Opened>, Grouping),
    Inspect(Arc<Opened>, Subject),
    Prepare(Arc<Opened>),
    Check(Arc<Opened>),
    Scan(Arc<Opened>),
    Cost(costs::Request),
    /// With no weight, it only cancels the one being read.
    Survey(Arc<Opened>, Option<Choice>),
    ReadGrid(Arc<Opened>, Window),
    Predict(prediction::Question),
    Contribute(prediction::Question),
    WhatIf(prediction::Question),
    LoadRows(prediction::RowsRequest),
    LoadBackground(prediction::RowsRequest),
    Pin(prediction::Question),
    Form(Arc<Opened>, Subject),
    Edit(Box<editing::EditRequest>),
    Write(editing::WriteRequest),
    Compare(comparing::Question),
    Reload(Reload),
    ReloadOther(Reload),
    /// Says that it has started, and waits to be released.
    #[cfg(test)]
    Gated(
        u8,
        Option<(std::sync::mpsc::Sender<()>, std::sync::mpsc::Receiver<()>)>,
    ),
}

pub enum Done {
    Inferred(Inferred),
    /// An axis, and by value whether its shape depends on that axis.
    Dependents(usize, Vec<bool>),
    Found(String, Vec<Hit>),
    Regrouped(Arc<Outline>),
    Inspected(Inspection),
    Prepared(Result<Arc<Predictor>>),
    Prediction(prediction::Done),
    Checked(Vec<Problem>),
    Scanned(Scan),
    Costed(Costs),
    Surveyed(Choice, Surveying),
    Grid(Window, Result<Vec<Vec<Element>>>),
    Editing(editing::Done),
    Comparing(f64),
    Compared(comparing::Answer),
    Reloaded(PathBuf, Result<Box<Opened>>),
    /// With whether it was told to stop.
    #[cfg(test)]
    Gated(u8, bool),
}

impl Done {
    /// Whether it holds no ids, and so still counts once the model has been replaced.
    pub fn outlives_model(&self) -> bool {
        matches!(
            self,
            Self::Reloaded(..)
                | Self::Editing(editing::Done::Writing(_) | editing::Done::Written(_))
        )
    }
}

impl Job {
    /// `report` takes news of progress.
    pub fn perform(self, superseded: &dyn Fn() -> bool, report: &dyn Fn(Done)) -> Option<Done> {
        let reported = std::cell::Cell::new(Instant::now());
        let progress = |news: Done| {
            if reported.get().elapsed() > PROGRESS_INTERVAL {
                reported.set(Instant::now());
                report(news);
            }
            !superseded()
        };
        Some(match self {
            #[cfg(test)]
            Self::Gated(number, gate) => {
                if let Some((started, released)) = gate {
                    started.send(()).ok()?;
                    released.recv().ok()?;
                }
                Done::Gated(number, superseded())
            }
            Self::Check(opened) => Done::Checked(check::structure(&opened.model)),
            Self::Scan(opened) => {
                Done::Scanned(Scan::Finished(check::weights(&opened.model, &|share| {
                    progress(Done::Scanned(Scan::Running(share)))
                })?))
            }
            Self::Form(opened, subject) => {
                Done::Editing(editing::Done::Form(Form::of(&opened.model, subject)))
            }
            Self::Edit(request) => Done::Editing(request.perform()),
            Self::Write(request) => {
                Done::Editing(editing::Done::Written(request.perform(&|share| {
                    _ = progress(Done::Editing(editing::Done::Writing(share)));
                })))
            }
            Self::Compare(question) => {
                Done::Compared(question.answer(&|share| progress(Done::Comparing(share)))?)
            }
            Self::Reload(reload) | Self::ReloadOther(reload) => {
                let (path, loaded) = reload.perform();
                Done::Reloaded(path, loaded)
            }
            Self::Cost(request) => Done::Costed(request.work_out(superseded)?),
            Self::Survey(opened, choice) => {
                let choice = choice?;
                let survey = choice.survey(&opened.model, &|share| {
                    progress(Done::Surveyed(choice, Surveying::Running(share)))
                });
                Done::Surveyed(choice, Surveying::Finished(survey.transpose()?))
            }
            Self::ReadGrid(opened, window) => {
                let cells = window.read(&opened.model);
                Done::Grid(window, cells)
            }
            Self::Infer(opened, overrides, before) => {
                let shapes = opened.model.shapes_under(&overrides).ok()?;
                let changed = before
                    .map(|before| shapes.changed_since(&before))
                    .unwrap_or_default();
                Done::Inferred(Inferred {
                    problems: opened.model.shape_problems(&shapes),
                    shapes,
                    changed,
                })
            }
            Self::Dependents(opened, overrides, axis) => {
                Done::Dependents(axis, opened.model.infer(&overrides).ok()?.mentioning(PROBE))
            }
            Self::Search(opened, query) => {
                let hits = opened
                    .index
                    .get_or_init(|| Index::new(&opened.model))
                    .search(&opened.model, &query);
                Done::Found(query, hits)
            }
            Self::Regroup(opened, grouping) => Done::Regrouped(opened.outline(grouping)),
            Self::Inspect(opened, subject) => Done::Inspected(opened.inspect(subject)),
            Self::Prepare(opened) => Done::Prepared(Predictor::new(&opened.model).map(Arc::new)),
            Self::Predict(question) => Done::Prediction(question.answer()),
            Self::Contribute(question) => Done::Prediction(question.contributions()?),
            Self::WhatIf(question) => Done::Prediction(question.what_if(superseded)?),
            Self::Pin(question) => Done::Prediction(question.pin()),
            Self::LoadRows(request) => Done::Prediction(request.rows()),
            Self::LoadBackground(request) => Done::Prediction(request.background()),
        })
    }
}
