//! Writes one tensor to a file for numpy.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use super::files::{Pending, data_files, is_same};
use crate::base::error::{Error, Result};
use crate::ir::Tensor;

const MAGIC: &[u8] = b"\x93NUMPY";

/// Scripts write over their last export, or into an empty file that they have just made.
fn is_expendable(path: &Path) -> Result<bool> {
    let mut head = Vec::new();
    File::open(path)?
        .take(MAGIC.len() as u64)
        .read_to_end(&mut head)?;
    Ok(head.is_empty() || head == MAGIC)
}

pub fn save_npy(tensor: Tensor<'_>, path: &Path, overwrite: bool) -> Result<()> {
    let model = tensor.model;
    let mut sources = data_files(model)
        .into_iter()
        .chain(model.external.model_path.clone());
    if sources.any(|source| is_same(&source, path)) {
        return Err(Error::input("this would overwrite the model"));
    }
    // A pipe or a device holds nothing that could be lost.
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        let mut out = BufWriter::new(File::create(path)?);
        tensor.write_npy(&mut out)?;
        return Ok(out.flush()?);
    }
    if !overwrite && path.exists() && !is_expendable(path)? {
        return Err(Error::exists("the file exists, and is no .npy file"));
    }
    let file = Pending::new(path, true)?;
    file.fill(|mut out| tensor.write_npy(&mut out))?;
    Pending::publish([file].into_iter())
}
