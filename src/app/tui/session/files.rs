//! Where the models come from, and reading them again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::succession::Cause;
use super::{Editing, Opened, Outcome, Session, Successor};
use crate::app::model_file::{ModelFile, file_name, is_stdin};
use crate::app::tui::keys::{self, Action};
use crate::app::tui::runtime::{Job, Worker};
use crate::base::error::{Error, Result};

pub struct Files {
    pub model: ModelFile,
    pub other: Option<Other>,
    /// Why what is showing is not what the file holds.
    pub outdated: Option<String>,
}

/// The second model of a comparison.
pub struct Other {
    pub path: PathBuf,
    pub opened: Arc<Opened>,
}

struct Reload {
    file: ModelFile,
    is_other: bool,
    had_opsets: bool,
}

pub struct Reloaded {
    path: PathBuf,
    opened: Result<Arc<Opened>>,
}

impl Reload {
    fn attempt(&self) -> Result<Arc<Opened>> {
        let model = self.file.load(&|_| {})?;
        // The imports are written last, and a file that ends just before them still reads as a
        // model.
        if self.had_opsets && model.opsets().next().is_none() {
            return Err(Error::malformed("the file ends before its opsets"));
        }
        model.source.check_unchanged()?;
        Ok(Opened::new(model))
    }
}

impl Job for Reload {
    type News = Reloaded;
    const OUTLIVES_MODEL: bool = true;

    fn perform(self, _: &Worker<'_, Reloaded>) -> Option<Reloaded> {
        Some(Reloaded {
            opened: self.attempt(),
            path: self.file.path,
        })
    }

    fn lane(&self) -> usize {
        self.is_other.into()
    }
}

impl Session {
    pub(super) fn file_changed(&mut self, path: &Path) {
        let reload = |before: &Opened, is_other| Reload {
            file: self.files.model.plain(path),
            is_other,
            had_opsets: before.model().opsets().next().is_some(),
        };
        if path == self.files.model.path {
            self.outbox.run(reload(&self.opened, false));
        }
        if let Some(other) = self.files.other.as_ref().filter(|other| other.path == path) {
            self.outbox.run(reload(&other.opened, true));
        }
    }

    pub(super) fn reload(&mut self) {
        let path = self.files.model.path.clone();
        if is_stdin(&path) {
            return self
                .outbox
                .notify("the model came from standard input, so it cannot be read again");
        }
        // Edits that count as saved do not hold a reload back.
        self.editing.mark_saved(self.editing.edits().to_vec());
        self.file_changed(&path);
    }

    pub(super) fn reloaded(&mut self, Reloaded { path, opened }: Reloaded) {
        let name = file_name(&path);
        let opened = match opened {
            Ok(opened) => opened,
            Err(error) => {
                self.files.outdated = Some(format!(
                    "Showing the last good model. {name}: {}",
                    error.cause()
                ));
                return;
            }
        };
        self.files.outdated = None;
        if let Some(other) = self.files.other.as_mut().filter(|other| other.path == path) {
            other.opened = opened.clone();
        }
        if path != self.files.model.path {
            self.outbox.notify(format!("reloaded {name}"));
        } else if self.editing.has_unsaved() || self.editing.is_busy() {
            let key = keys::name(Action::Reload);
            self.files.outdated = Some(format!(
                "{key} drops your edits and reloads {name}, which has changed. Saving them may \
                 fail."
            ));
        } else {
            self.start_over(opened, Cause::Reload);
        }
    }

    pub(super) fn swap_models(&mut self) {
        match &mut self.files.other {
            None => self.outbox.notify("there is no second model"),
            Some(_) if self.editing.has_unsaved() => {
                self.outbox.notify("save or undo the edits first")
            }
            Some(other) => {
                std::mem::swap(&mut other.path, &mut self.files.model.path);
                let opened = std::mem::replace(&mut other.opened, self.editing.base().clone());
                self.start_over(opened, Cause::Swap);
            }
        }
    }

    fn start_over(&mut self, opened: Arc<Opened>, cause: Cause) {
        self.editing = Editing::new(opened.clone());
        self.outbox
            .push(Outcome::Replace(Successor::new(opened, cause)));
    }
}
