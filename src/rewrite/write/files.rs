//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::base::error::{Error, Result};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Whether writing to one replaces the other, even if it is not there yet. That is not so for hard
/// links, since a file is replaced by its name.
pub fn is_same(a: &Path, b: &Path) -> bool {
    let [a, b] = [a, b].map(|path| path.canonicalize().unwrap_or_else(|_| destination(path)));
    let [here, there] = [folder_of(&a), folder_of(&b)];
    // A folder may be mounted in two places.
    a.file_name() == b.file_name()
        && here.is_dir()
        && there.is_dir()
        && (here == there || same_file::is_same_file(here, there).unwrap_or(false))
}

/// What a link leads to, even if that is not there yet. Writing there keeps the link.
fn destination(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    let chain = std::iter::successors(Some(path.into()), follow);
    chain.take(MAX_LINKS).last().unwrap_or_default()
}

/// The hidden files that are being written, for an exit that runs no destructors.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the hidden files, and blocks all further writing. Only for a process that is about to
/// end.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn abandon() {
    let paths = unfinished();
    for path in paths.iter() {
        let _ = std::fs::remove_file(path);
    }
    std::mem::forget(paths);
}

struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

/// A hidden file beside its destination. Dropping it removes it.
pub struct AtomicFile {
    file: NamedTempFile,
    path: PathBuf,
    overwrite: bool,
    listed: Listed,
}

impl AtomicFile {
    pub fn new(path: &Path, overwrite: bool) -> Result<Self> {
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(Error::input(
                "this is a folder or a device; give the name of a file",
            ));
        }
        if !overwrite && path.symlink_metadata().is_ok() {
            return Err(Error::exists("the file exists"));
        }
        let path = &destination(path);
        // tempfile's own files are private, but a model should get the permissions of any new file.
        let create = |path: &Path| File::create_new(path);
        let mut paths = unfinished();
        let file = tempfile::Builder::new()
            .prefix(".onnxtui-")
            .suffix(".tmp")
            .make_in(folder_of(path), create)?;
        paths.push(file.path().into());
        drop(paths);
        let listed = Listed(file.path().into());
        old.map(|old| file.as_file().set_permissions(old.permissions()))
            .transpose()?;
        Ok(Self {
            file,
            path: path.into(),
            overwrite,
            listed,
        })
    }

    pub fn fill(&self, write: impl FnOnce(&mut dyn io::Write) -> Result<()>) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, self.file.as_file());
        write(&mut out)?;
        let file = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        Ok(file.sync_all()?)
    }

    /// A signal waits until all have their names, so that a model and its data stay a pair.
    pub fn publish(all: impl Iterator<Item = Self>) -> Result<()> {
        let (moves, _listed): (Vec<_>, Vec<_>) = all
            .map(|one| ((one.file, one.path, one.overwrite), one.listed))
            .unzip();
        let _held = unfinished();
        for (file, path, overwrite) in moves {
            let mut hidden = file.into_temp_path();
            if overwrite {
                // Unlike tempfile's `persist`, this replaces an open file on Windows too.
                std::fs::rename(&hidden, path)?;
                hidden.disable_cleanup(true);
            } else {
                hidden
                    .persist_noclobber(path)
                    .map_err(|failure| failure.error)?;
            }
        }
        Ok(())
    }
}
