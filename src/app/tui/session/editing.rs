//! The list of edits, with undo and redo.

use std::sync::Arc;

use super::outbox::Outbox;
use super::succession::Cause;
use super::{Opened, Outcome, Refusal, Successor};
use crate::app::tui::keys::{self, Action};
use crate::app::tui::runtime::{Job, News, Worker};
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
    base: Arc<Opened>,
    editor: Option<Editor>,
    /// From the base to the model as edited.
    ids: Option<Arc<IdMap>>,
    undone: Vec<Edit>,
    /// The edits as they were when last saved.
    saved: Vec<Edit>,
    is_busy: bool,
}

impl Editing {
    pub(super) fn new(base: Arc<Opened>) -> Self {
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
    pub fn base(&self) -> &Arc<Opened> {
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
        self.editor.as_ref().filter(|_| self.has_unsaved())
    }

    /// Goes on from another version of the file, and returns that as edited.
    pub(super) fn resume(&mut self, base: Arc<Opened>, replayed: Replayed) -> Arc<Opened> {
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
        let state = if self.has_unsaved() {
            "unsaved"
        } else {
            "saved"
        };
        (count > 0).then(|| format!("{}, {state}", counted(count, "edit")))
    }

    pub(super) fn mark_saved(&mut self, edits: Vec<Edit>) {
        self.saved = edits;
    }

    pub(super) fn apply(&mut self, edits: Vec<FormEdit>, outbox: &mut Outbox) {
        self.start(Step::Apply(edits), outbox);
    }

    pub(super) fn undo(&mut self, outbox: &mut Outbox) {
        match self.edits() {
            [] => outbox.notify("nothing to undo"),
            _ => self.start(Step::Undo, outbox),
        }
    }

    pub(super) fn redo(&mut self, outbox: &mut Outbox) {
        match self.undone.last() {
            Some(edit) => self.start(Step::Redo(edit.clone()), outbox),
            None => outbox.notify("nothing to redo"),
        }
    }

    fn start(&mut self, step: Step, outbox: &mut Outbox) {
        self.is_busy = true;
        outbox.run(TakeStep {
            base: self.base.clone(),
            editor: self.editor.clone(),
            ids: self.ids.clone(),
            step,
        });
    }

    pub(super) fn receive(&mut self, news: &mut News, outbox: &mut Outbox) {
        let Some(outcome) = news.take::<Result<Stepped, Refusal>>() else {
            return;
        };
        self.is_busy = false;
        match outcome {
            Ok(stepped) => self.accept(stepped, outbox),
            Err(refusal) => outbox.push(Outcome::Refused(refusal)),
        }
    }

    fn accept(&mut self, stepped: Stepped, outbox: &mut Outbox) {
        let Stepped {
            step,
            editor,
            opened,
            from_base,
            from_former,
            mut notes,
        } = stepped;
        let has_simplified =
            matches!(&step, Step::Apply(edits) if edits.iter().any(|made| made.edit.is_simplify()));
        match step {
            Step::Apply(_) => {
                self.undone.clear();
                notes.push(format!(
                    "edited; {} undoes, {} saves",
                    keys::name(Action::Undo),
                    keys::name(Action::Save)
                ));
            }
            Step::Undo => {
                self.undone.extend(self.edits().last().cloned());
                notes.push(format!("undone; {} redoes", keys::name(Action::Redo)));
            }
            Step::Redo(_) => {
                self.undone.pop();
                notes.push("redone".into());
            }
        }
        self.editor = Some(editor);
        self.ids = Some(from_base.into());
        outbox.notify(notes.join("; "));
        outbox.push(Outcome::Replace(Successor::new(
            opened,
            Cause::Edit(from_former),
        )));
        if has_simplified {
            outbox.push(Outcome::Simplified);
        }
    }
}

/// Edits that have been made again, on a new version of the file.
pub struct Replayed {
    editor: Editor,
    opened: Arc<Opened>,
    ids: IdMap,
}

impl Replayed {
    pub fn of(editor: &Editor, base: &Opened) -> crate::base::error::Result<Self> {
        let editor = editor.replay_on(base.model())?;
        let (model, ids) = editor.model_with_ids()?;
        Ok(Self {
            editor,
            opened: Opened::new(model),
            ids,
        })
    }
}

enum Step {
    Apply(Vec<FormEdit>),
    Undo,
    Redo(Edit),
}

struct TakeStep {
    base: Arc<Opened>,
    editor: Option<Editor>,
    ids: Option<Arc<IdMap>>,
    step: Step,
}

struct Stepped {
    step: Step,
    editor: Editor,
    opened: Arc<Opened>,
    from_base: IdMap,
    from_former: IdMap,
    notes: Vec<String>,
}

impl TakeStep {
    fn attempt(self) -> Result<Stepped, Refusal> {
        let at = |row| move |error| Refusal { error, row };
        let mut editor = match self.editor {
            Some(editor) => editor,
            None => self.base.model().edit().map_err(at(None))?,
        };
        let mut notes = Vec::new();
        match &self.step {
            Step::Apply(edits) => {
                for FormEdit { row, edit } in edits {
                    notes.extend(editor.apply(edit.clone()).map_err(at(Some(*row)))?);
                }
            }
            Step::Undo => drop(editor.undo()),
            Step::Redo(edit) => drop(editor.apply(edit.clone()).map_err(at(None))?),
        }
        let (model, from_base) = editor.model_with_ids().map_err(at(None))?;
        if let Some(first) = check::new_errors(self.base.model(), &model).first() {
            notes.insert(
                0,
                format!("now invalid: {}", first.message().trim_end_matches('.')),
            );
        }
        let from_former = self
            .ids
            .map_or_else(|| from_base.clone(), |former| former.to(&from_base));
        Ok(Stepped {
            step: self.step,
            editor,
            opened: Opened::new(model),
            from_base,
            from_former,
            notes,
        })
    }
}

impl Job for TakeStep {
    type News = Result<Stepped, Refusal>;

    fn perform(self, _: &Worker<'_, Self::News>) -> Option<Self::News> {
        Some(self.attempt())
    }
}
