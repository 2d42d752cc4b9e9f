//! Hands a whole model to onnxruntime, which then reads its external data by itself.

use std::path::{Path, PathBuf};

use ort::session::Session;
use ort::session::builder::SessionBuilder;

use crate::base::error::{Error, Result};
use crate::base::external::ExternalData;
use crate::base::memory::ensure_available;
use crate::base::source::Source;
use crate::base::wire::Fields;
use crate::formats::onnx::numbers::{graph, model, value_info};
use crate::ir::Format;
use crate::loader::LoadedModel;
use crate::run::advice::weight_bytes;

/// A session holds its weights twice as it loads.
const COPIES_OF_WEIGHTS: u64 = 2;
const DATA_FOLDER_KEY: &str = "session.model_external_initializers_file_folder_path";
const FIRST_WITH_DATA_FOLDER: u32 = 21;

pub enum WholeModel {
    File(PathBuf),
    /// With the folder of its external data, if it has any.
    Bytes(Vec<u8>, Option<PathBuf>),
}

impl WholeModel {
    /// `shown` is a value to add to the outputs, and `release` is 19 for onnxruntime 1.19.
    pub fn of(of: &LoadedModel, shown: Option<&str>, release: u32) -> Result<Self> {
        ensure_available(weight_bytes(of).saturating_mul(COPIES_OF_WEIGHTS))
            .map_err(|error| Error::limit(error.to_string()))?;
        let external = &of.external;
        let has_data = !external.locations.is_empty();
        if has_data && matches!(external.policy, ExternalData::Provider(_)) {
            return Err(Error::limit("the external data is not in files"));
        }
        // onnxruntime is to read no file that we would not.
        for location in external.locations.iter() {
            external
                .open(location)
                .map_err(|error| error.at(location))?;
        }
        let path = external.model_path.as_deref();
        let is_named_truly = |path: &Path| {
            (of.format() == Format::Ort) == path.extension().is_some_and(|it| it == "ort")
        };
        if let (Source::File { .. }, Some(path), None) = (&*of.source, path, shown)
            && is_named_truly(path)
        {
            of.source.check_unchanged()?;
            return Ok(Self::File(path.into()));
        }
        if has_data && release < FIRST_WITH_DATA_FOLDER {
            return Err(Error::limit(
                "an edited model with external data needs onnxruntime 1.21, or must be saved first",
            ));
        }
        if of.source.len() > i32::MAX as u64 {
            return Err(Error::limit("a model of over 2 GiB must be saved first"));
        }
        let mut bytes = vec![0; of.source.len() as usize];
        of.source.read_at(0, &mut bytes)?;
        match (shown, of.format()) {
            // Protobuf merges a second graph into the first.
            (Some(name), Format::Onnx) => {
                let output = Fields::of(graph::OUTPUT, Fields::of(value_info::NAME, name));
                bytes.extend(Fields::of(model::GRAPH, output).into_bytes());
            }
            (Some(_), _) => {
                return Err(Error::limit("only an ONNX file can be given more outputs"));
            }
            (None, _) => {}
        }
        let folder = match path {
            Some(path) if has_data => std::path::absolute(path)?.parent().map(PathBuf::from),
            _ => None,
        };
        Ok(Self::Bytes(bytes, folder))
    }

    pub fn commit(self, mut builder: SessionBuilder) -> ort::Result<Session> {
        match self {
            Self::File(path) => builder.commit_from_file(path),
            Self::Bytes(bytes, None) => builder.commit_from_memory(&bytes),
            Self::Bytes(bytes, Some(folder)) => builder
                .with_config_entry(DATA_FOLDER_KEY, folder.to_string_lossy())?
                .commit_from_memory(&bytes),
        }
    }
}
