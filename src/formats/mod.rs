//! Bytes to IR or arrays, and back.

pub(crate) mod flat;
mod lookalikes;
pub mod numpy;
pub mod onnx;
mod ort;
mod paddle;
pub mod safetensors;
mod text;

use crate::base::error::{ErrorKind, Result};
use crate::base::external::ExternalStore;
use crate::base::source::Source;
use crate::ir::{Format, Model};

pub const MAX_SUBGRAPH_DEPTH: usize = 64;

/// Reads a model, telling its format by its content. `progress` is told now and then what share of
/// the file is done.
pub fn read(source: Source, external: ExternalStore, progress: &dyn Fn(f64)) -> Result<Model> {
    let mut buffer = [0; 512];
    let head = &mut buffer[..source.len().min(512) as usize];
    source.read_at(0, head)?;
    if ort::recognises(head) {
        let builder = ort::read(&flat::Image::of(&source, ort::weights::locate)?)?;
        // Fused nodes are listed last.
        return Ok(builder
            .finish(Format::Ort, source, external)
            .in_execution_order());
    }
    if paddle::recognises(head) {
        let builder = paddle::read(&flat::Image::of(&source, paddle::weights::locate)?)?;
        return Ok(builder.finish(Format::PaddleLite, source, external));
    }
    if let Some(form) = text::recognise(&source)? {
        let binary = Source::FromText(text::to_binary(&source, form)?);
        let builder = onnx::read(&binary, progress)?;
        return Ok(builder.finish(Format::Onnx, binary, external));
    }
    match onnx::read(&source, progress) {
        Ok(builder) => Ok(builder.finish(Format::Onnx, source, external)),
        Err(error) if error.kind() == ErrorKind::Malformed => {
            Err(lookalikes::explain(&source, head, error))
        }
        Err(error) => Err(error),
    }
}
