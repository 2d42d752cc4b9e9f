//! Follows the model's file, and carries the user's place over to another version of the model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::axes::AxesPane;
use super::editing::Editing;
use super::jobs::{Job, Opened};
use super::layout::Pane;
use super::state::Explorer;
use crate::app::model_file::ModelFile;
use crate::base::error::{Error, Result};

/// Where the models come from.
#[derive(Clone)]
pub struct Files {
    pub request: ModelFile,
    pub other: Option<(PathBuf, Arc<Opened>)>,
    /// Why what is showing is not what the file holds.
    pub outdated: Option<String>,
}

pub struct Reload {
    request: ModelFile,
    path: PathBuf,
    had_opsets: bool,
}

impl Reload {
    pub fn perform(self) -> (PathBuf, Result<Box<Opened>>) {
        let loaded = self
            .request
            .load_plain(&self.path, &|_| {})
            .and_then(|model| {
                // The imports are written last, and a file that ends just before them still reads as a model.
                if self.had_opsets && model.opsets().next().is_none() {
                    return Err(Error::malformed("the file ends before its opsets"));
                }
                model
                    .source
                    .check_unchanged()
                    .map(|()| Opened::new(model).into())
            });
        (self.path, loaded)
    }
}

impl Explorer {
    pub fn file_changed(&mut self, path: &Path) {
        let is_own = path == self.files.request.path;
        let had_opsets = |opened: &Opened| opened.model.opsets().next().is_some();
        let reload = |had_opsets| Reload {
            request: self.files.request.clone(),
            path: path.into(),
            had_opsets,
        };
        let other = self.files.other.as_ref().filter(|(other, _)| other == path);
        let jobs = [
            is_own.then(|| Job::Reload(reload(had_opsets(&self.opened)))),
            other.map(|(_, other)| Job::ReloadOther(reload(had_opsets(other)))),
        ];
        for job in jobs.into_iter().flatten() {
            self.run(job);
        }
    }

    /// Drops the edits, if there are any.
    pub fn reload_now(&mut self) {
        if crate::app::model_file::is_stdin(&self.files.request.path) {
            return self.notice =
                Some("the model came from standard input, so it cannot be read again".into());
        }
        self.editing.discard();
        self.file_changed(&self.files.request.path.clone());
    }

    pub fn reloaded(&mut self, path: &Path, loaded: Result<Box<Opened>>) {
        let name = super::file_name(path);
        let opened: Arc<Opened> = match loaded {
            Ok(opened) => opened.into(),
            Err(error) => {
                return self.files.outdated = Some(format!(
                    "Showing the last good model. {name}: {}",
                    error.cause()
                ));
            }
        };
        self.files.outdated = None;
        self.notice = Some(format!("reloaded {name}"));
        if let Some((_, other)) = self.files.other.as_mut().filter(|(other, _)| other == path) {
            *other = opened.clone();
        }
        if path != self.files.request.path {
            return;
        }
        if self.editing.has_unsaved() || self.editing.is_busy {
            self.files.outdated = Some(format!(
                "R drops your edits and reloads {name}, which has changed. Saving them may fail."
            ));
            self.notice = None;
        } else {
            let before = self.axes.overrides.clone();
            self.editing = Editing::new(opened.clone());
            self.switch_to(opened, false);
            let now = &self.axes.overrides;
            let axes = before
                .axes
                .keys()
                .filter(|&name| !now.axes.contains_key(name));
            let lost = crate::base::text::some_of(
                axes.chain(
                    before
                        .shapes
                        .keys()
                        .filter(|&name| !now.shapes.contains_key(name)),
                ),
            );
            if !lost.is_empty() {
                self.notice = Some(format!(
                    "reloaded {name}; what was set for {lost} no longer applies"
                ));
            }
        }
    }

    pub fn swap_models(&mut self) {
        match &mut self.files.other {
            None => self.notice = Some("there is no second model".into()),
            Some(_) if self.editing.has_unsaved() => {
                self.notice = Some("save or undo the edits first".into());
            }
            Some((path, other)) => {
                std::mem::swap(path, &mut self.files.request.path);
                let opened = std::mem::replace(other, self.editing.base.clone());
                self.editing = Editing::new(opened.clone());
                self.switch_to(opened, false);
            }
        }
    }

    /// Ids die with their model, so all but what is listed here starts afresh. An edit leaves the structure as it is.
    pub fn switch_to(&mut self, opened: Arc<Opened>, is_edit: bool) {
        let values = self.listed_value().map(|value| value.id());
        let weight = self.selected_weight().map(|(value, _)| value.id());
        let old = std::mem::replace(
            self,
            Self::new(opened.clone(), self.screen, self.files.clone()),
        );
        let model = &opened.model;
        let before = &old.opened.model;
        self.epoch = old.epoch + 1;
        self.tab = old.tab;
        self.focus = old.focus;
        self.zoomed = old.zoomed;
        self.help = old.help;
        self.notice = old.notice;
        self.shows_cost = old.shows_cost;
        self.editing = old.editing;
        self.finder.is_open = old.finder.is_open;
        self.finder.field = old.finder.field;
        self.comparing.cursor = old.comparing.cursor;
        self.findings.cursor = old.findings.cursor;
        self.former_prediction = old
            .prediction
            .and_then(Result::ok)
            .or(old.former_prediction);
        self.dialog = old.dialog.filter(|dialog| dialog.outlives_model());
        // Jobs for the old model would pass for the new one's.
        self.effects = old
            .effects
            .into_iter()
            .filter(|effect| !matches!(effect, super::event::Effect::Run(_)))
            .collect();
        self.tree = old
            .tree
            .carried(before, opened.outline(old.tree.outline.grouping), model);
        self.axes = AxesPane::carried(old.axes, before, model, is_edit);

        let same_ids = is_edit && before.value_id_count() == model.value_id_count();
        let counterpart = |id| {
            let value = before.value(id);
            let named = || {
                model.values().find(|other| {
                    other.name() == value.name() && other.graph().path() == value.graph().path()
                })
            };
            if same_ids {
                Some(id)
            } else {
                named().map(|value| value.id())
            }
        };
        self.values = old.values;
        let row = values
            .and_then(counterpart)
            .map_or(old.values.index, |id| id.index() - 1);
        self.values.go(
            super::cursor::Motion::To(row),
            model.value_id_count() - 1,
            self.height(Pane::Values),
        );
        self.weights.carry(
            &old.weights,
            weight.and_then(counterpart),
            model,
            self.height(Pane::Weights),
        );
        if same_ids {
            self.history = old.history;
        }
        self.start(
            old.inferred
                .filter(|_| same_ids)
                .map(|inferred| inferred.shapes),
        );
    }
}
