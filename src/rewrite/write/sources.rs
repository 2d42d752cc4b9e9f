//! The files that a command reads, which it must not replace.

use std::path::{Path, PathBuf};

use super::files::{folder_of, is_same};
use crate::base::error::{Error, Result};
use crate::ir::Model;

/// Where a model that was redirected to standard input can be found.
const STANDARD_INPUT: &str = "/dev/stdin";

fn own_file(model: &Model) -> Option<&Path> {
    let path = model.external.model_path.as_deref()?;
    path.is_file().then_some(path)
}

/// Whether the model was read from `path`.
pub(super) fn is_own_file(model: &Model, path: &Path) -> bool {
    is_same(own_file(model).unwrap_or(STANDARD_INPUT.as_ref()), path)
}

/// Whether writing to `path` may replace the last copy of the model as it was read. Any file may be
/// that of a model which came through a pipe.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn may_hold_original(model: &Model, path: &Path) -> bool {
    match own_file(model) {
        Some(own) => is_same(own, path),
        None => path.metadata().is_ok_and(|old| old.len() > 0),
    }
}

/// The files of external data that the model named when it was opened, whether or not it still does.
fn data_files(model: &Model, target: &Path) -> Vec<PathBuf> {
    let store = &model.external;
    let mut folders = Vec::new();
    match own_file(model) {
        Some(own) => {
            folders.push(folder_of(own).to_owned());
            // Runtimes that open the file behind a link look beside that.
            folders.extend(own.canonicalize().map(|real| folder_of(&real).to_owned()));
        }
        None => folders.extend([".".into(), folder_of(target).to_owned()]),
    }
    folders.dedup();
    let mut files = Vec::new();
    for location in store.locations.iter() {
        files.extend(store.path_of(location));
        files.extend(folders.iter().map(|folder| folder.join(location)));
    }
    files
}

/// The model's own file and those of its external data.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn files_of(model: &Model) -> Vec<PathBuf> {
    let Some(own) = own_file(model) else {
        return Vec::new();
    };
    let mut files = data_files(model, own);
    files.push(own.into());
    files
}

/// Fails if `path` holds the model's external data, or is among the `others` that are being read.
pub(super) fn require_unread(model: &Model, others: &[PathBuf], path: &Path) -> Result<()> {
    let is_among = |files: &[PathBuf]| files.iter().any(|file| is_same(file, path));
    if is_among(&data_files(model, path)) {
        return Err(Error::input("this file holds the model's external data"));
    }
    if is_among(others) {
        return Err(Error::input(
            "this file is one of those being read; give another name",
        ));
    }
    Ok(())
}
