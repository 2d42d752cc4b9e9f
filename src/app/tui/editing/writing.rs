//! Asks where to save the model or to extract a part of it.

use super::Dialog;
use super::jobs::{Part, WriteRequest};
use crate::app::tui::event::Effect;
use crate::app::tui::field::Field;
use crate::app::tui::jobs::Job;
use crate::app::tui::layout::Tab;
use crate::app::tui::state::Explorer;
use crate::base::error::{ErrorKind, Result};
use crate::base::text::join;
use crate::inspect::outline::{Kind, Subject};
use crate::rewrite::write::{SaveOptions, Saved};

pub struct WritePrompt {
    pub title: String,
    pub field: Field,
    pub all_shapes: bool,
    /// The file exists, and the user has been told.
    pub overwrites: bool,
    pub progress: Option<f64>,
    pub part: Part,
    /// The epoch that the ids in `part` belong to.
    epoch: u64,
    then_quits: bool,
}

impl Explorer {
    fn ask_where(&mut self, title: String, part: Part, then_quits: bool) {
        if let Err(error) = crate::rewrite::write::require_format(self.model()) {
            return self.notice = Some(error.to_string());
        }
        let path = &self.files.request.path;
        let suffix = if part == Part::Whole {
            "edited.onnx"
        } else {
            "part.onnx"
        };
        let proposal = if crate::app::model_file::is_stdin(path) {
            suffix.into()
        } else {
            path.with_extension(suffix)
        };
        let field = Field::new(proposal.to_string_lossy());
        let prompt = WritePrompt {
            title,
            field,
            all_shapes: false,
            overwrites: false,
            progress: None,
            part,
            epoch: self.epoch,
            then_quits,
        };
        self.dialog = Some(Dialog::Write(prompt));
    }

    pub fn ask_where_to_save(&mut self, then_quits: bool) {
        let title = if self.axes.overrides.is_empty() {
            "Save as"
        } else {
            "Save with the axes as they are set, as"
        };
        self.ask_where(title.into(), Part::Whole, then_quits);
    }

    fn selected_part(&self) -> Option<(Part, String)> {
        let model = self.model();
        let kind = self.tree.kind();
        match (self.subject(), kind) {
            (Some(Subject::Node(id)), _) => Some((
                Part::Nodes(model.node(id).graph().id(), vec![id]),
                model.node(id).label().into(),
            )),
            (Some(Subject::Value(id)), _) => Some((
                Part::UpTo(id),
                format!("all that computes {}", model.value(id).name()),
            )),
            _ if self.tab != Tab::Graph => None,
            (_, Kind::Graph(graph)) => Some((Part::Graph(graph), self.full_name(kind))),
            (_, Kind::Scope { last, .. }) => {
                let nodes = self
                    .tree
                    .outline
                    .nodes_within(self.tree.selected())
                    .collect();
                Some((
                    Part::Nodes(model.node(last).graph().id(), nodes),
                    self.full_name(kind),
                ))
            }
            _ => None,
        }
    }

    pub fn ask_where_to_extract(&mut self) {
        match self.selected_part() {
            Some((part, name)) => self.ask_where(format!("Extract {name} to"), part, false),
            None => {
                self.notice =
                    Some("select a node, a scope, a subgraph or a value to extract".into());
            }
        }
    }

    pub(super) fn write(&mut self) {
        let Some(Dialog::Write(prompt)) = &mut self.dialog else {
            return;
        };
        let Some(path) = prompt.field.path() else {
            return;
        };
        if prompt.epoch != self.epoch && prompt.part != Part::Whole {
            return self.dialog = None;
        }
        prompt.progress = Some(0.0);
        prompt.field.error = None;
        let options = SaveOptions::new()
            .overwrite(prompt.overwrites)
            .all_shapes(prompt.all_shapes);
        let opened = self.opened.clone();
        let overrides = self.axes.overrides.clone();
        let part = prompt.part.clone();
        self.run(Job::Write(WriteRequest {
            opened,
            overrides,
            part,
            path,
            options,
        }));
    }

    pub(super) fn written(&mut self, outcome: Result<Saved>) {
        let Some(Dialog::Write(prompt)) = &mut self.dialog else {
            return self.notice =
                Some(outcome.map_or_else(|error| error.to_string(), |_| "written".into()));
        };
        match outcome {
            Ok(saved) => {
                let data = saved
                    .data_path()
                    .map(|path| format!(" and {}", path.display()))
                    .unwrap_or_default();
                let wrote = format!("wrote {}{data}", prompt.field.text().trim());
                self.notice = Some(join([&wrote].into_iter().chain(saved.notes()), "; "));
                if prompt.part == Part::Whole {
                    self.editing.saved = self.editing.edits().to_vec();
                }
                self.effects
                    .extend(prompt.then_quits.then_some(Effect::Quit(0)));
                self.dialog = None;
            }
            Err(error) => {
                prompt.progress = None;
                prompt.overwrites = error.kind() == ErrorKind::Exists;
                let advice = if prompt.overwrites {
                    "; Enter again overwrites it"
                } else {
                    ""
                };
                prompt.field.error = Some(format!("{error}{advice}"));
            }
        }
    }
}
