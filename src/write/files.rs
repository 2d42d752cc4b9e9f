//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn is_same(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// A hidden file beside its destination. Dropping it removes it.
pub struct Pending {
    file: NamedTempFile,
    path: PathBuf,
    overwrite: bool,
}

impl Pending {
    pub fn new(path: &Path, overwrite: bool) -> Result<Self> {
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(Error::input("this is a folder or a device; give the name of a file"));
        }
        if !overwrite && path.symlink_metadata().is_ok() {
            return Err(Error::exists("the file exists"));
        }
        // tempfile's own files are private, but a model should get the permissions of any new file.
        let create = |path: &Path| File::create_new(path);
        let file = tempfile::Builder::new().prefix(".onnxtui-").suffix(".tmp").make_in(folder_of(path), create)?;
        old.map(|old| file.as_file().set_permissions(old.permissions())).transpose()?;
        Ok(Self { file, path: path.into(), overwrite })
    }

    pub fn fill(&self, write: impl FnOnce(&mut dyn io::Write) -> Result<()>) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, self.file.as_file());
        write(&mut out)?;
        Ok(out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?)
    }

    pub fn publish(self) -> Result<()> {
        let moved =
            if self.overwrite { self.file.persist(&self.path) } else { self.file.persist_noclobber(&self.path) };
        Ok(moved.map(drop).map_err(|failure| failure.error)?)
    }
}
