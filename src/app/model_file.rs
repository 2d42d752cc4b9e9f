//! A model as the command line names it, which the explorer may have to open more than once.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::external::ExternalData;
use crate::base::source::Source;
use crate::inspect::caption::Aliases;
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

/// An axis may go by the short name that the screen shows for it.
fn with_full_names(overrides: &Overrides, models: &[&LoadedModel]) -> Overrides {
    let mut full = overrides.clone();
    for (short, size) in &overrides.axes {
        let mut axes = models.iter().flat_map(|model| model.axes());
        if axes.any(|axis| axis.name() == short) {
            continue;
        }
        let name_in =
            |model: &&LoadedModel| Aliases::of(model.axes()).name(short).map(String::from);
        if let Some(name) = models.iter().find_map(name_in) {
            full.axes.remove(short);
            full.axes.insert(name, size.clone());
        }
    }
    full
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
        let model = self.open(progress)?;
        let overrides = with_full_names(&self.overrides, &[&model]);
        model
            .with_overrides(overrides)
            .map_err(|error| error.at(source_name(&self.path)))
    }

    /// Without its overrides.
    fn open(&self, progress: &dyn Fn(f64)) -> Result<LoadedModel> {
        let loader = Loader::new().external_data(self.external_data.clone());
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
        let first = self.open(progress)?;
        let second = self.plain(other).load(progress)?;
        let mut own = with_full_names(&self.overrides, &[&first, &second]);
        let in_first = first.applicable(&own);
        let in_second = second.applicable(&own);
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

/// A name for a file that is made from the model: its own, with another ending.
pub fn proposed_path(model: &Path, ending: &str) -> PathBuf {
    if is_stdin(model) {
        ending.into()
    } else {
        model.with_extension(ending)
    }
}
