//! Writes ONNX models, as patches over the file that they were read from.

mod declare;
mod draft;
#[cfg(feature = "cli")]
mod export;
mod files;
mod sources;
mod store;
mod target;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use super::extract::Cut;
use crate::base::error::Result;
use crate::ir::ValueId;
use crate::loader::LoadedModel;

pub use declare::value_info_entry;
pub use draft::{Draft, declared};
#[cfg(feature = "cli")]
pub use export::{Export, Mark, export};
#[cfg(feature = "cli")]
pub use files::{abandon, is_same};
#[cfg(feature = "cli")]
pub use sources::{files_of, may_hold_original};
#[cfg(feature = "cli")]
pub use target::require_writable;

/// How to write a model.
#[derive(Clone, Debug, Default)]
pub struct SaveOptions {
    overwrite: bool,
    all_shapes: bool,
    external_data: bool,
    single_file: bool,
    also_read: Vec<PathBuf>,
}

impl SaveOptions {
    /// Overwrites nothing, and declares only the shapes that must change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether files that are there already may be replaced. The model's external data never is,
    /// and its own file only by the whole model.
    #[must_use]
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Whether to declare the inferred type of every value.
    #[must_use]
    pub fn all_shapes(self, all_shapes: bool) -> Self {
        Self { all_shapes, ..self }
    }

    /// Whether the weights go to a file beside the model even if it would be under 2 GiB with them.
    #[must_use]
    pub fn external_data(self, external_data: bool) -> Self {
        Self {
            external_data,
            ..self
        }
    }

    /// Whether external data comes inside the model. Nothing is written if some is missing, or if the
    /// file would be over 2 GiB.
    #[must_use]
    pub fn single_file(self, single_file: bool) -> Self {
        Self {
            single_file,
            ..self
        }
    }

    /// The files that the caller reads besides the model. They are never replaced.
    #[must_use]
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn protecting(self, also_read: Vec<PathBuf>) -> Self {
        Self { also_read, ..self }
    }
}

/// What was written.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    data_path: Option<PathBuf>,
    notes: Vec<String>,
}

impl Saved {
    /// The file of external data, if one was written.
    pub fn data_path(&self) -> Option<&Path> {
        self.data_path.as_deref()
    }

    /// What the user should know, such as inputs that had to be added. Names are quoted as they
    /// are.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl LoadedModel {
    /// Writes the model, with its overrides as the declared shapes of its inputs. Declared shapes
    /// that overrides or [edits](Self::edit) have made stale are corrected or dropped, and all else
    /// is carried over byte for byte.
    ///
    /// The file appears whole or not at all.
    ///
    /// ```
    /// use onnxtui::{Loader, SaveOptions};
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("fixed.onnx");
    /// Loader::new().axis("batch", 1).load_path("assets/tagger.onnx")?.save(&path, &SaveOptions::new())?;
    /// assert_eq!(Loader::new().load_path(&path)?.axes().len(), 1);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>, options: &SaveOptions) -> Result<Saved> {
        Draft::new(self, self.overrides(), None, options)?.save(path.as_ref(), options, &|_| {})
    }

    /// Writes the part that computes the values `to` from the values `from` as a model of its own.
    /// Other values that it needs become inputs too, and the [notes](Saved::notes) name them.
    ///
    /// ```
    /// use onnxtui::{Loader, SaveOptions};
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("conv.onnx");
    /// let model = Loader::new().load_path("assets/tagger.onnx")?;
    /// let conv = model.main_graph().nodes().find(|node| node.op_type() == "Conv").unwrap();
    /// let from = conv.input("X").next().unwrap();
    /// let to = conv.output("Y").next().unwrap();
    /// model.extract(&[from.id()], &[to.id()], &path, &SaveOptions::new())?;
    /// assert_eq!(Loader::new().load_path(&path)?.main_graph().nodes().len(), 1);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn extract(
        &self,
        from: &[ValueId],
        to: &[ValueId],
        path: impl AsRef<Path>,
        options: &SaveOptions,
    ) -> Result<Saved> {
        let cut = Cut::between(self, from, to)?;
        let draft = Draft::new(self, self.overrides(), Some(&cut), options)?;
        draft.save(path.as_ref(), options, &|_| {})
    }
}
