//! Writes a file that is made from a model and is not one: arrays for numpy, or a drawing.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::files::AtomicFile;
use super::sources::{is_own_file, require_unread};
use crate::base::error::{Error, Result};
use crate::ir::Model;

/// What tells an earlier export from other files, which may be somebody's only copy.
#[derive(Clone, Copy)]
pub enum Mark<'a> {
    Start(&'a [u8]),
    End(&'a [u8]),
    None,
}

#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub path: &'a Path,
    pub mark: Mark<'a>,
    /// Whether a file without the mark may be lost.
    pub overwrite: bool,
    /// The files that the command reads besides the model.
    pub also_read: &'a [PathBuf],
}

impl Export<'_> {
    /// Scripts write over their last export, or into an empty file that they have just made.
    fn may_be_overwritten(self) -> Result<bool> {
        let mut file = File::open(self.path)?;
        let len = file.metadata()?.len();
        let (mark, start) = match self.mark {
            _ if len == 0 => return Ok(true),
            Mark::Start(mark) => (mark, 0),
            Mark::End(mark) => (mark, len.saturating_sub(mark.len() as u64)),
            Mark::None => return Ok(false),
        };
        let mut found = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.take(mark.len() as u64).read_to_end(&mut found)?;
        Ok(found == mark)
    }
}

pub fn export(
    model: &Model,
    target: Export<'_>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let path = target.path;
    // A pipe or a device holds nothing that could be lost.
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        let mut out = BufWriter::new(File::create(path)?);
        write(&mut out)?;
        return Ok(out.flush()?);
    }
    if is_own_file(model, path) {
        return Err(Error::input("this would overwrite the model"));
    }
    require_unread(model, target.also_read, path)?;
    if !target.overwrite && path.exists() && !target.may_be_overwritten()? {
        return Err(Error::exists(match target.mark {
            Mark::None => "the file exists",
            _ => "the file exists, and is no earlier output of this kind",
        }));
    }
    let file = AtomicFile::new(path, true)?;
    file.fill(write)?;
    AtomicFile::publish([file].into_iter())
}
