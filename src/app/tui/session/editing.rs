//! The list of edits, with undo and redo.

use std::sync::Arc;

use super::outbox::Outbox;
use super::replacement::Cause;
use super::{NextModel, OpenModel, Outcome, RequestError};
use crate::app::tui::keys::{self, Action};
use crate::app::tui::runtime::{Job, JobResult, Worker};
use crate::base::text::counted;
use crate::inspect::check;
use crate::ir::{NodeId, ValueId};
use crate::rewrite::{Edit, Editor, IdMap};

/// An edit, with the row of the form that it comes from.
pub struct FormEdit {
    pub row: usize,
    pub edit: Edit,
}

pub struct Editing {
    base: Arc<OpenModel>,
    editor: Option<Editor>,
    /// From the base to the model as edited.
    ids: Option<Arc<IdMap>>,
    undone: Vec<Edit>,
    /// The edits as they were when last saved.
    saved: Vec<Edit>,
    is_busy: bool,
}

impl Editing {
    pub(super) fn new(base: Arc<OpenModel>) -> Self {
        Self {
            base,
            editor: None,
            ids: None,
            undone: Vec::new(),
            saved: Vec::new(),
            is_busy: false,
        }
    }

    /// The model as its file has it.
    pub fn base(&self) -> &Arc<OpenModel> {
        &self.base
    }

    pub fn edits(&self) -> &[Edit] {
        self.editor.as_ref().map_or(&[], Editor::edits)
    }

    /// Where a value of the base is in the model as edited.
    pub fn current(&self, value: ValueId) -> Option<ValueId> {
        self.ids
            .as_ref()
            .map_or(Some(value), |ids| ids.value(value))
    }

    pub fn current_node(&self, node: NodeId) -> Option<NodeId> {
        self.ids.as_ref().map_or(Some(node), |ids| ids.node(node))
    }

    /// The options of `onnxtui save` that make the edits.
    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        self.editor.iter().flat_map(Editor::words)
    }

    /// An edit is being made, undone or redone.
    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    pub fn has_unsaved(&self) -> bool {
        !self.edits().is_empty() && self.edits() != self.saved
    }

    pub(super) fn unsaved(&self) -> Option<&Editor> {
        if !self.has_unsaved() {
            return None;
        }
        self.editor.as_ref()
    }

    /// Goes on from another version of the file, and returns that as edited.
    pub(super) fn resume(&mut self, base: Arc<OpenModel>, replayed: Replayed) -> Arc<OpenModel> {
        *self = Self {
            editor: Some(replayed.editor),
            ids: Some(replayed.ids.into()),
            ..Self::new(base)
        };
        replayed.opened
    }

    /// `2 edits, unsaved`.
    pub fn status(&self) -> Option<String> {
        let count = self.edits().len();
        let un = if self.has_unsaved() { "un" } else { "" };
        (count > 0).then(|| format!("{}, {un}saved", counted(count, "edit")))
    }

    pub(super) fn mark_saved(&mut self, edits: Vec<Edit>) {
        self.saved = edits;
    }

    pub(super) fn apply(&mut self, edits: Vec<FormEdit>, outbox: &mut Outbox) {
        self.start(EditCommand::Apply(edits), outbox);
    }

    pub(super) fn undo(&mut self, outbox: &mut Outbox) {
        match self.edits() {
            [] => outbox.notify("nothing to undo"),
            _ => self.start(EditCommand::Undo, outbox),
        }
    }

    pub(super) fn redo(&mut self, outbox: &mut Outbox) {
        match self.undone.last() {
            Some(edit) => self.start(EditCommand::Redo(edit.clone()), outbox),
            None => outbox.notify("nothing to redo"),
        }
    }

    fn start(&mut self, command: EditCommand, outbox: &mut Outbox) {
        self.is_busy = true;
        outbox.run(EditJob {
            base: self.base.clone(),
            editor: self.editor.clone(),
            ids: self.ids.clone(),
            command,
        });
    }

    pub(super) fn receive(&mut self, result: &mut JobResult, outbox: &mut Outbox) {
        let Some(outcome) = result.take::<Result<EditResult, RequestError>>() else {
            return;
        };
        self.is_busy = false;
        match outcome {
            Ok(edited) => self.accept(edited, outbox),
            Err(failure) => outbox.push(Outcome::Failed(failure)),
        }
    }

    fn accept(&mut self, edited: EditResult, outbox: &mut Outbox) {
        let (command, mut notes) = (edited.command, edited.notes);
        let has_simplified = matches!(&command, EditCommand::Apply(edits) if edits.iter().any(|made| made.edit.is_simplify()));
        match command {
            EditCommand::Apply(_) => {
                self.undone.clear();
                let [undo, save] = [Action::Undo, Action::Save].map(keys::name);
                notes.push(format!("edited; {undo} undoes, {save} saves"));
            }
            EditCommand::Undo => {
                self.undone.extend(self.edits().last().cloned());
                notes.push(format!("undone; {} redoes", keys::name(Action::Redo)));
            }
            EditCommand::Redo(_) => {
                self.undone.pop();
                notes.push("redone".into());
            }
        }
        self.editor = Some(edited.editor);
        self.ids = Some(edited.from_base.into());
        outbox.notify(notes.join("; "));
        let cause = Cause::Edit(edited.from_previous);
        outbox.push(Outcome::Replace(NextModel::new(edited.opened, cause)));
        if has_simplified {
            outbox.push(Outcome::Simplified);
        }
    }
}

/// Edits that have been made again, on a new version of the file.
pub struct Replayed {
    editor: Editor,
    opened: Arc<OpenModel>,
    ids: IdMap,
}

impl Replayed {
    pub fn of(editor: &Editor, base: &OpenModel) -> crate::base::error::Result<Self> {
        let editor = editor.replay_on(base.model())?;
        let (model, ids) = editor.model_with_ids()?;
        Ok(Self {
            editor,
            opened: OpenModel::new(model),
            ids,
        })
    }
}

enum EditCommand {
    Apply(Vec<FormEdit>),
    Undo,
    Redo(Edit),
}

struct EditJob {
    base: Arc<OpenModel>,
    editor: Option<Editor>,
    ids: Option<Arc<IdMap>>,
    command: EditCommand,
}

struct EditResult {
    command: EditCommand,
    editor: Editor,
    opened: Arc<OpenModel>,
    from_base: IdMap,
    from_previous: IdMap,
    notes: Vec<String>,
}

impl EditJob {
    fn attempt(self) -> Result<EditResult, RequestError> {
        let at = |row| move |error| RequestError { error, row };
        let mut editor = match self.editor {
            Some(editor) => editor,
            None => self.base.model().edit().map_err(at(None))?,
        };
        let mut notes = Vec::new();
        match &self.command {
            EditCommand::Apply(edits) => {
                for FormEdit { row, edit } in edits {
                    notes.extend(editor.apply(edit.clone()).map_err(at(Some(*row)))?);
                }
            }
            EditCommand::Undo => drop(editor.undo()),
            EditCommand::Redo(edit) => drop(editor.apply(edit.clone()).map_err(at(None))?),
        }
        let (model, from_base) = editor.model_with_ids().map_err(at(None))?;
        if let Some(first) = check::new_errors(self.base.model(), &model).first() {
            let message = first.message().trim_end_matches('.');
            notes.insert(0, format!("now invalid: {message}"));
        }
        let from_previous = self
            .ids
            .map_or_else(|| from_base.clone(), |previous| previous.to(&from_base));
        Ok(EditResult {
            command: self.command,
            editor,
            opened: OpenModel::new(model),
            from_base,
            from_previous,
            notes,
        })
    }
}

impl Job for EditJob {
    type Output = Result<EditResult, RequestError>;

    fn perform(self, _: &Worker<'_, Self::Output>) -> Option<Self::Output> {
        Some(self.attempt())
    }
}
