//! The files that the explorer reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{OpenModel, Session};
use crate::app::model_file::ModelFile;
use crate::inspect::checkpoint::Checkpoint;
use crate::rewrite::write::{files_of, is_same};
use crate::run::inputs::Inputs;

pub struct Files {
    pub model: ModelFile,
    pub other: Option<OtherModel>,
    pub checkpoint: Option<CheckpointFile>,
    /// For each file that does not hold what is showing, why that is.
    pub outdated: BTreeMap<PathBuf, String>,
    /// Files that tabs have read, such as rows, which a save must not overwrite.
    pub protected: BTreeSet<PathBuf>,
}

impl Files {
    /// The path of the second model or of the checkpoint.
    pub fn compared_path(&self) -> Option<&Path> {
        match &self.other {
            Some(other) => Some(&other.path),
            None => Some(&self.checkpoint.as_ref()?.path),
        }
    }
}

pub struct CheckpointFile {
    pub path: PathBuf,
    pub opened: Arc<Checkpoint>,
}

/// The second model of a comparison.
pub struct OtherModel {
    pub path: PathBuf,
    pub opened: Arc<OpenModel>,
}

/// All that the explorer reads besides the open model.
pub(super) struct OtherFiles {
    own: PathBuf,
    plain: Vec<PathBuf>,
    inputs: Inputs,
    other_model: Option<Arc<OpenModel>>,
}

impl OtherFiles {
    /// Looks at the file system, so call it on a worker.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths = [self.plain.clone(), self.inputs.files()].concat();
        if let Some(other) = &self.other_model {
            paths.extend(files_of(other.model()));
        }
        // A model may be opened beside itself, to be compared with its edits.
        paths.retain(|path| !is_same(path, &self.own));
        paths
    }
}

impl Session {
    pub(super) fn other_files(&self) -> OtherFiles {
        let files = &self.files;
        let of_checkpoint = files.checkpoint.iter().flat_map(|file| file.opened.files());
        OtherFiles {
            own: files.model.path.clone(),
            plain: files
                .protected
                .iter()
                .chain(of_checkpoint)
                .cloned()
                .collect(),
            inputs: self.runs.request.clone(),
            other_model: files.other.as_ref().map(|other| other.opened.clone()),
        }
    }
}
