//! Edits in the explorer: the list of them, undo, and the dialogs for making and writing them.

pub mod form;
pub mod jobs;
pub mod writing;

use std::sync::Arc;

use crossterm::event::KeyEvent;

use super::event::Effect;
use super::field::Field;
use super::jobs::{Job, Opened};
use super::keys::{Action, Context};
use super::layout::{Pane, Tab};
use super::state::Explorer;
use crate::base::text::{counted, join};
use crate::inspect::outline::Subject;
use crate::rewrite::edit::{Edit, Editor};
use form::Form;
use jobs::{Done, EditRequest, Step};
use writing::WritePrompt;

pub enum Dialog {
    Form(Form),
    Write(WritePrompt),
    /// Asks before unsaved edits are lost.
    Quit,
}

impl Dialog {
    pub fn contexts(&self) -> &'static [Context] {
        match self {
            Self::Form(_) => &[Context::Form, Context::Everywhere],
            Self::Write(_) => &[Context::Write, Context::Everywhere],
            Self::Quit => &[Context::Unsaved, Context::Everywhere],
        }
    }

    /// Whether it holds no ids, or has already handed them to its job.
    pub fn outlives_model(&self) -> bool {
        match self {
            Self::Form(_) => false,
            Self::Write(prompt) => prompt.progress.is_some() || prompt.part == jobs::Part::Whole,
            Self::Quit => true,
        }
    }

    fn field(&mut self) -> Option<&mut Field> {
        match self {
            Self::Form(form) => form
                .rows
                .get_mut(form.cursor.index)
                .map(|row| &mut row.field),
            Self::Write(prompt) if prompt.progress.is_none() => {
                prompt.overwrites = false;
                prompt.field.error = None;
                Some(&mut prompt.field)
            }
            _ => None,
        }
    }

    pub fn key(&mut self, key: KeyEvent) {
        if let Some(field) = self.field() {
            field.key(key);
        }
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(field) = self.field() {
            field.paste(text);
        }
    }
}

pub struct Editing {
    /// The model as its file has it.
    pub base: Arc<Opened>,
    editor: Option<Editor>,
    undone: Vec<Edit>,
    /// The edits as they were when last saved.
    saved: Vec<Edit>,
    /// What keys mean depends on a job that is under way.
    pub is_busy: bool,
}

impl Editing {
    pub fn new(base: Arc<Opened>) -> Self {
        Self {
            base,
            editor: None,
            undone: Vec::new(),
            saved: Vec::new(),
            is_busy: false,
        }
    }

    pub fn edits(&self) -> &[Edit] {
        self.editor.as_ref().map_or(&[], Editor::edits)
    }

    /// Lets the next reload drop the edits.
    pub fn discard(&mut self) {
        self.saved = self.edits().to_vec();
    }

    pub fn has_unsaved(&self) -> bool {
        !self.edits().is_empty() && self.edits() != self.saved
    }

    /// `2 edits, unsaved`.
    pub fn status(&self) -> Option<String> {
        let state = if self.has_unsaved() {
            "unsaved"
        } else {
            "saved"
        };
        (!self.edits().is_empty())
            .then(|| format!("{}, {state}", counted(self.edits().len(), "edit")))
    }
}

impl Explorer {
    /// The node or the value that the cursor is on.
    pub fn subject(&self) -> Option<Subject> {
        match self.tab {
            Tab::Graph => self.tree.kind().subject(),
            Tab::Values => self.listed_value().map(|value| Subject::Value(value.id())),
            Tab::Weights => self
                .selected_weight()
                .map(|(value, _)| Subject::Value(value.id())),
            Tab::Problems => self
                .findings
                .all
                .get(self.findings.cursor.index)?
                .node()
                .map(Subject::Node),
            Tab::Predict | Tab::Diff => None,
        }
    }

    pub fn open_form(&mut self) {
        match self.subject() {
            Some(subject) => {
                self.editing.is_busy = true;
                self.run(Job::Form(self.opened.clone(), subject));
            }
            None => self.notice = Some("select a node or a value to edit".into()),
        }
    }

    fn step(&mut self, step: Step) {
        self.editing.is_busy = true;
        self.run(Job::Edit(
            EditRequest {
                base: self.editing.base.clone(),
                editor: self.editing.editor.clone(),
                step,
            }
            .into(),
        ));
    }

    pub fn undo(&mut self) {
        match self.editing.edits() {
            [] => self.notice = Some("nothing to undo".into()),
            _ => self.step(Step::Undo),
        }
    }

    pub fn redo(&mut self) {
        match self.editing.undone.last() {
            Some(edit) => self.step(Step::Redo(edit.clone())),
            None => self.notice = Some("nothing to redo".into()),
        }
    }

    pub fn quit(&mut self) {
        let is_writing =
            matches!(&self.dialog, Some(Dialog::Write(prompt)) if prompt.progress.is_some());
        if (self.editing.has_unsaved() || is_writing) && !matches!(self.dialog, Some(Dialog::Quit))
        {
            self.dialog = Some(Dialog::Quit);
            self.help = None;
            self.notice = None;
            self.finder.is_open = false;
        } else {
            self.effects.push(Effect::Quit(0));
        }
    }

    /// Returns whether a dialog took the action.
    pub fn act_on_dialog(&mut self, action: Action) -> bool {
        let height = self.form_height();
        match (action, &mut self.dialog) {
            (Action::Quit | Action::Help, _) | (_, None) => return false,
            (_, Some(Dialog::Write(prompt))) if prompt.progress.is_some() => {}
            (Action::Back, _) => self.dialog = None,
            (Action::Move(motion), Some(Dialog::Form(form))) => form.go(motion, height),
            (Action::NextPane(by), Some(Dialog::Form(form))) => {
                form.go(super::cursor::Motion::By(by), height);
            }
            (Action::Accept, Some(Dialog::Form(form))) => match form.edits() {
                edits if edits.is_empty() => self.dialog = None,
                edits => self.step(Step::Apply(edits)),
            },
            (Action::AllShapes, Some(Dialog::Write(prompt))) => {
                prompt.all_shapes = !prompt.all_shapes;
            }
            (Action::Accept, Some(Dialog::Write(_))) => self.write(),
            (Action::Save, Some(Dialog::Quit)) => self.ask_where_to_save(true),
            _ => {}
        }
        true
    }

    /// The rows of the form that show. It leaves the upper part of the screen in sight.
    pub fn form_height(&self) -> usize {
        let rows = if let Some(Dialog::Form(form)) = &self.dialog {
            form.rows.len()
        } else {
            0
        };
        rows.min(usize::from(self.body().height / 2).max(1))
    }

    pub fn editing_done(&mut self, done: Done) {
        self.editing.is_busy &= matches!(done, Done::Writing(_) | Done::Written(..));
        match done {
            Done::Form(Ok(form)) => self.dialog = Some(Dialog::Form(form)),
            Done::Form(Err(error)) => self.notice = Some(error.to_string()),
            Done::Refused(row, error) => match &mut self.dialog {
                Some(Dialog::Form(form)) => form.refuse(row, error.cause()),
                _ => self.notice = Some(error.to_string()),
            },
            Done::Edited(edited) => {
                let verb = match edited.step {
                    Step::Apply(_) => (self.editing.undone.clear(), "edited; u undoes, w saves").1,
                    Step::Undo => {
                        (
                            self.editing
                                .undone
                                .extend(self.editing.edits().last().cloned()),
                            "undone; U redoes",
                        )
                            .1
                    }
                    Step::Redo(_) => (self.editing.undone.pop(), "redone").1,
                };
                self.editing.editor = Some(edited.editor);
                self.switch_to(edited.opened.into(), true);
                self.notice = Some(join(
                    edited.notes.iter().map(String::as_str).chain([verb]),
                    "; ",
                ));
                if !self.tabs().contains(&self.tab) {
                    self.focus_on(Pane::Tree);
                }
            }
            Done::Writing(share) => {
                if let Some(Dialog::Write(WritePrompt {
                    progress: Some(progress),
                    ..
                })) = &mut self.dialog
                {
                    *progress = share;
                }
            }
            Done::Written(written) => self.written(written),
        }
    }
}
