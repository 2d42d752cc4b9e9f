//! Reads files again when they change, and swaps the two models.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::editing::Replayed;
use super::replacement::Cause;
use super::{Editing, NextModel, OpenModel, Outcome, Session};
use crate::app::model_file::{ModelFile, file_name, is_stdin};
use crate::app::tui::keys::{self, Action};
use crate::app::tui::runtime::{Job, Worker};
use crate::base::error::{Error, Result};
use crate::inspect::checkpoint::Checkpoint;
use crate::rewrite::{Edit, Editor};

#[derive(Clone, Copy)]
enum Side {
    Open,
    Other,
}

struct Reload {
    file: ModelFile,
    side: Side,
    had_opsets: bool,
    edits: Edits,
}

/// What becomes of the edits.
pub(super) enum Edits {
    /// The user has agreed to lose these edits.
    Dropped(Vec<Edit>),
    /// The unsaved edits, if there are any, are replayed on the new model.
    Kept(Option<Box<Editor>>),
}

pub struct Reloaded {
    path: PathBuf,
    opened: Result<Arc<OpenModel>>,
    edits: Edits,
    /// The kept edits, made on the new model.
    replayed: Option<Result<Replayed>>,
}

impl Reload {
    fn attempt(&self) -> Result<Arc<OpenModel>> {
        let model = self.file.load(&|_| {})?;
        // The imports are written last, and a file that ends just before them still reads as a
        // model.
        if self.had_opsets && model.opsets().next().is_none() {
            return Err(Error::malformed("the file ends before its opsets"));
        }
        model.source.check_unchanged()?;
        Ok(OpenModel::new(model))
    }
}

impl Job for Reload {
    type Output = Reloaded;
    const OUTLIVES_MODEL: bool = true;

    fn perform(self, _: &Worker<'_, Reloaded>) -> Option<Reloaded> {
        let opened = self.attempt();
        let replayed = match (&self.edits, &opened) {
            (Edits::Kept(Some(editor)), Ok(base)) => Some(Replayed::of(editor, base)),
            _ => None,
        };
        Some(Reloaded {
            opened,
            path: self.file.path,
            edits: self.edits,
            replayed,
        })
    }

    fn queue_id(&self) -> usize {
        self.side as usize
    }
}

struct ReopenCheckpoint(PathBuf);
pub struct ReopenedCheckpoint(Result<Checkpoint>);

impl Job for ReopenCheckpoint {
    type Output = ReopenedCheckpoint;
    const OUTLIVES_MODEL: bool = true;

    fn perform(self, _: &Worker<'_, ReopenedCheckpoint>) -> Option<ReopenedCheckpoint> {
        Some(ReopenedCheckpoint(Checkpoint::open(&self.0)))
    }
}

impl Session {
    pub(super) fn keeping_edits(&self) -> Edits {
        Edits::Kept(self.editing.unsaved().cloned().map(Box::new))
    }

    pub(super) fn file_changed(&mut self, path: &Path) {
        self.read_again(path, self.keeping_edits());
    }

    fn read_again(&mut self, path: &Path, edits: Edits) {
        let reload = |before: &OpenModel, side, edits| Reload {
            file: self.files.model.plain(path),
            side,
            had_opsets: before.model().opsets().next().is_some(),
            edits,
        };
        if path == self.files.model.path {
            self.outbox.run(reload(&self.opened, Side::Open, edits));
        }
        if let Some(other) = self.files.other.as_ref().filter(|other| other.path == path) {
            self.outbox
                .run(reload(&other.opened, Side::Other, Edits::Kept(None)));
        }
        if let Some(checkpoint) = &self.files.checkpoint
            && (checkpoint.path == path || checkpoint.opened.files().iter().any(|own| own == path))
        {
            self.outbox.run(ReopenCheckpoint(checkpoint.path.clone()));
        }
    }

    pub(super) fn reload(&mut self, edits: Edits) {
        let path = self.files.model.path.clone();
        if let Some(compared) = self.files.compared_path().map(Path::to_owned)
            && compared != path
            && !is_stdin(&compared)
            && self.converting.unsaved().is_none()
        {
            self.read_again(&compared, Edits::Kept(None));
        }
        if is_stdin(&path) {
            let notice = "the model came from standard input, so it cannot be read again";
            return self.outbox.notify(notice);
        }
        self.read_again(&path, edits);
    }

    pub(super) fn checkpoint_reopened(&mut self, ReopenedCheckpoint(opened): ReopenedCheckpoint) {
        let Some(file) = &mut self.files.checkpoint else {
            return;
        };
        let path = file.path.clone();
        match opened {
            Ok(opened) => {
                file.opened = opened.into();
                self.files.outdated.remove(&path);
                self.outbox.notify(format!("reloaded {}", file_name(&path)));
            }
            Err(error) => {
                let trouble = format!("Showing the last good checkpoint. {error}");
                self.files.outdated.insert(path, trouble);
            }
        }
    }

    pub(super) fn reloaded(&mut self, reloaded: Reloaded) {
        let path = reloaded.path;
        let name = file_name(&path);
        let opened = match reloaded.opened {
            Ok(opened) => opened,
            Err(error) => {
                let trouble = format!("Showing the last good model. {name}: {}", error.cause());
                self.files.outdated.insert(path, trouble);
                return;
            }
        };
        self.files.outdated.remove(&path);
        if let Some(other) = self.files.other.as_mut().filter(|other| other.path == path) {
            other.opened = opened.clone();
            self.forget_run();
        }
        if path != self.files.model.path {
            return self.outbox.notify(format!("reloaded {name}"));
        }
        let is_as_asked = match &reloaded.edits {
            Edits::Dropped(edits) => edits == self.editing.edits(),
            Edits::Kept(editor) => {
                editor.as_deref().map(Editor::edits) == self.editing.unsaved().map(Editor::edits)
            }
        };
        if self.editing.is_busy() || !is_as_asked {
            // The edits have changed while the file was read.
            return self.file_changed(&path);
        }
        match reloaded.replayed {
            None => self.start_over(opened, Cause::Reload),
            Some(Ok(replayed)) => {
                let edited = self.editing.resume(opened, replayed);
                self.outbox
                    .push(Outcome::Replace(NextModel::new(edited, Cause::Reload)));
            }
            Some(Err(error)) => {
                let [copy, reload] = [Action::CopyCommand, Action::Reload].map(keys::name);
                let trouble = format!(
                    "{copy} copies your edits, and {reload} can drop them. They do not fit the new \
                     {name}: {error}"
                );
                self.files.outdated.insert(path, trouble);
            }
        }
    }

    pub(super) fn swap_models(&mut self) {
        match &mut self.files.other {
            None => self.outbox.notify("there is no second model"),
            Some(_) if self.editing.has_unsaved() => {
                self.outbox.notify("save or undo the edits first")
            }
            Some(_) if self.converting.unsaved().is_some() => {
                self.outbox.notify("save the converted model first")
            }
            Some(other) => {
                std::mem::swap(&mut other.path, &mut self.files.model.path);
                let opened = std::mem::replace(&mut other.opened, self.editing.base().clone());
                self.start_over(opened, Cause::Swap);
            }
        }
    }

    fn start_over(&mut self, opened: Arc<OpenModel>, cause: Cause) {
        self.editing = Editing::new(opened.clone());
        self.outbox
            .push(Outcome::Replace(NextModel::new(opened, cause)));
    }
}
