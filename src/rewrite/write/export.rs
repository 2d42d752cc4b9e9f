//! Writes a file that is made from a model and is not one: a tensor for numpy, or a drawing.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use super::files::{Pending, data_files, is_same};
use crate::base::error::{Error, Result};
use crate::ir::{Model, Tensor};

#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub path: &'a Path,
    /// How every file of its kind starts, if they all start alike.
    pub signature: Option<&'a [u8]>,
    /// What such a file is called.
    pub kind: &'a str,
    /// Whether a file of another kind may be lost.
    pub overwrite: bool,
}

impl Export<'_> {
    /// Scripts write over their last export, or into an empty file that they have just made.
    fn is_expendable(self) -> Result<bool> {
        let mut head = Vec::new();
        File::open(self.path)?
            .take(self.signature.map_or(1, <[u8]>::len) as u64)
            .read_to_end(&mut head)?;
        Ok(head.is_empty() || Some(&head[..]) == self.signature)
    }
}

pub fn export(
    model: &Model,
    target: Export<'_>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let path = target.path;
    let mut sources = data_files(model)
        .into_iter()
        .chain(model.external.model_path.clone());
    if sources.any(|source| is_same(&source, path)) {
        return Err(Error::input("this would overwrite the model"));
    }
    // A pipe or a device holds nothing that could be lost.
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        let mut out = BufWriter::new(File::create(path)?);
        write(&mut out)?;
        return Ok(out.flush()?);
    }
    if !target.overwrite && path.exists() && !target.is_expendable()? {
        return Err(Error::exists(match target.signature {
            Some(_) => format!("the file exists, and is no {}", target.kind),
            None => "the file exists".into(),
        }));
    }
    let file = Pending::new(path, true)?;
    file.fill(write)?;
    Pending::publish([file].into_iter())
}

pub fn save_npy(tensor: Tensor<'_>, path: &Path, overwrite: bool) -> Result<()> {
    let target = Export {
        path,
        signature: Some(b"\x93NUMPY"),
        kind: ".npy file",
        overwrite,
    };
    export(tensor.model, target, |mut out| tensor.write_npy(&mut out))
}
