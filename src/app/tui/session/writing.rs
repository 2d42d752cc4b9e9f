//! Saves the model, or a part of it.

use std::path::PathBuf;
use std::sync::Arc;

use super::files::OtherFiles;
use super::{OpenModel, Outcome, RequestError, Session};
use crate::app::keeping;
use crate::app::tui::runtime::{Job, Worker};
use crate::base::error::{Error, Result};
use crate::base::text::join;
use crate::ir::{GraphId, NodeId, ValueId};
use crate::loader::LoadedModel;
use crate::rewrite::{Cut, Draft, Edit, SaveOptions, Saved};
use crate::shape::Overrides;

#[derive(Clone, PartialEq)]
pub enum Part {
    Whole,
    /// The other model, which was converted from this one.
    Conversion,
    Nodes(GraphId, Vec<NodeId>),
    Graph(GraphId),
    /// All that computes the value.
    UpTo(ValueId),
}

pub struct WriteRequest {
    pub part: Part,
    pub path: PathBuf,
    /// The path as the user gave it.
    pub typed: String,
    pub options: SaveOptions,
    pub then_quits: bool,
}

pub struct Write {
    order: WriteRequest,
    /// The model as its file has it, and as edited.
    base: Arc<OpenModel>,
    opened: Arc<OpenModel>,
    overrides: Overrides,
    edits: Vec<Edit>,
    other_files: OtherFiles,
}

pub enum Writing {
    Progress(f64),
    Done(Box<Write>, Saved),
    Failed(Error),
}

impl Write {
    fn attempt(&self, progress: &dyn Fn(f64)) -> Result<Saved> {
        let model = self.opened.model();
        let (part, path) = (&self.order.part, &self.order.path);
        if *part == Part::Whole {
            let declared = model.applicable(&self.overrides.of_inputs(model.axes()));
            let result = LoadedModel::new(model.shared_model()).with_overrides(declared)?;
            if let Some(objection) = keeping::objection(self.base.model(), &result, path) {
                return Err(objection);
            }
        }
        let cut = match part {
            Part::Whole | Part::Conversion => None,
            Part::Nodes(graph, nodes) => Some(Cut::of_nodes(model.graph(*graph), nodes)?),
            Part::Graph(graph) => Some(Cut::of_graph(model.graph(*graph))?),
            Part::UpTo(value) => Some(Cut::between(model, &[], &[*value])?),
        };
        let options = &self
            .order
            .options
            .clone()
            .protecting(self.other_files.paths());
        if *part == Part::Conversion {
            return Draft::new(model, &Overrides::new(), None, options)?
                .standing_alone()
                .save(path, options, progress);
        }
        Draft::new(model, &self.overrides, cut.as_ref(), options)?.save(path, options, progress)
    }
}

impl Job for Write {
    type Output = Writing;
    const OUTLIVES_MODEL: bool = true;

    fn perform(self, worker: &Worker<'_, Writing>) -> Option<Writing> {
        let report = |share| _ = worker.report(Writing::Progress(share));
        Some(match self.attempt(&report) {
            Ok(saved) => Writing::Done(self.into(), saved),
            Err(error) => Writing::Failed(error),
        })
    }
}

impl Session {
    pub(super) fn write(&mut self, order: WriteRequest) {
        self.writing = Some(0.0);
        let opened = match &self.files.other {
            Some(other) if order.part == Part::Conversion => other.opened.clone(),
            _ => self.opened.clone(),
        };
        self.outbox.run(Write {
            order,
            other_files: self.other_files(),
            base: self.editing.base().clone(),
            opened,
            overrides: self.shapes.overrides().clone(),
            edits: self.editing.edits().to_vec(),
        });
    }

    pub(super) fn wrote(&mut self, result: Writing) {
        self.writing = None;
        match result {
            Writing::Progress(share) => self.writing = Some(share),
            Writing::Failed(error) => self
                .outbox
                .push(Outcome::Failed(RequestError { error, row: None })),
            Writing::Done(write, saved) => {
                let Write {
                    order,
                    edits,
                    opened,
                    ..
                } = *write;
                if order.part == Part::Whole {
                    self.editing.mark_saved(edits);
                }
                if let Some((other, converted)) = self
                    .files
                    .other
                    .as_mut()
                    .zip(self.converting.result.as_mut())
                    && Arc::ptr_eq(&other.opened, &opened)
                {
                    (other.path, converted.is_saved) = (order.path, true);
                }
                let mut wrote = format!("wrote {}", order.typed);
                if let Some(data) = saved.data_path() {
                    wrote += &format!(" and {}", data.display());
                }
                self.outbox
                    .notify(join([&wrote].into_iter().chain(saved.notes()), "; "));
                self.outbox.push(Outcome::Written {
                    then_quits: order.then_quits,
                });
            }
        }
    }
}
