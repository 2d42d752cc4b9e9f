//! Bytes to IR. Nothing outside this folder tests which format a model has.

mod lookalikes;
mod onnx;

use crate::error::{ErrorKind, Result};
use crate::external::ExternalStore;
use crate::ir::{Format, Model};
use crate::source::Source;

/// Reads a model. `progress` is told now and then what share of the file is done.
pub fn read(source: Source, external: ExternalStore, progress: &dyn Fn(f64)) -> Result<Model> {
    match onnx::read(&source, progress) {
        Ok(builder) => Ok(builder.finish(Format::Onnx, source, external)),
        Err(error) if error.kind() == ErrorKind::Malformed => Err(lookalikes::explain(&source, error)),
        Err(error) => Err(error),
    }
}
