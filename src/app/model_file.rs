//! A model as the command line names it, which the explorer may have to open more than once.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::external::ExternalData;
use crate::base::source::Source;
use crate::loader::{LoadedModel, Loader};
use crate::shape::Overrides;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn source_name(path: &Path) -> String {
    if is_stdin(path) {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// Without its folders.
pub fn file_name(path: &Path) -> String {
    match path.file_name() {
        Some(name) if !is_stdin(path) => name.to_string_lossy().into(),
        _ => source_name(path),
    }
}

#[derive(Clone, Default)]
pub struct ModelFile {
    /// `-` is standard input.
    pub path: PathBuf,
    pub overrides: Overrides,
    pub external_data: ExternalData,
}

impl ModelFile {
    pub fn load(&self, progress: &dyn Fn(f64)) -> Result<LoadedModel> {
        let loader = Loader::new()
            .overrides(self.overrides.clone())
            .external_data(self.external_data.clone());
        if self.path.is_dir() {
            let models = crate::app::folder::models(&self.path);
            let offer = if models.is_empty() {
                " with no models in it".into()
            } else {
                format!(
                    "; its models are {}",
                    crate::base::text::some_of(models.iter().map(|model| model.path.display()))
                )
            };
            return Err(Error::io(format!("this is a folder{offer}")).at(self.path.display()));
        }
        if !is_stdin(&self.path) {
            return loader.load_path_reporting(&self.path, progress);
        }
        let loaded = Source::from_stream(std::io::stdin())
            .and_then(|source| loader.load(source, None, progress));
        loaded.map_err(|error| error.at(source_name(&self.path)))
    }

    /// `path`, to be opened in the same way but with no overrides.
    pub fn plain(&self, path: &Path) -> Self {
        Self {
            path: path.into(),
            overrides: Overrides::new(),
            external_data: self.external_data.clone(),
        }
    }

    /// Each override goes to the models that have its axis or input, and must fit at least one.
    pub fn load_pair(&self, other: &Path, progress: &dyn Fn(f64)) -> Result<[LoadedModel; 2]> {
        if is_stdin(&self.path) && is_stdin(other) {
            return Err(Error::input(
                "only one of the two models can come from standard input",
            ));
        }
        let first = self.plain(&self.path).load(progress)?;
        let second = self.plain(other).load(progress)?;
        let in_first = first.applicable(&self.overrides);
        let in_second = second.applicable(&self.overrides);
        let mut own = self.overrides.clone();
        own.axes.retain(|name, _| {
            in_first.axes.contains_key(name) || !in_second.axes.contains_key(name)
        });
        own.shapes.retain(|name, _| {
            in_first.shapes.contains_key(name) || !in_second.shapes.contains_key(name)
        });
        Ok([
            first
                .with_overrides(own)
                .map_err(|error| error.at(source_name(&self.path)))?,
            second.with_overrides(in_second)?,
        ])
    }
}
