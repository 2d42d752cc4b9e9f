//! What the command line gives the explorer.

use std::path::PathBuf;

use crate::app::model_file::ModelFile;
use crate::app::rows::Hints;
use crate::engine::Runner;
use crate::run::SessionOptions;
use crate::run::inputs::Inputs;

#[derive(Clone, Default)]
pub struct Options {
    pub model: ModelFile,
    /// A second model, to compare the first with.
    pub other: Option<PathBuf>,
    pub rows: Option<PathBuf>,
    pub background: Option<PathBuf>,
    pub hints: Hints,
    /// The inputs of a run.
    pub inputs: Inputs,
    pub session: SessionOptions,
    pub runner: Runner,
    pub ascii: bool,
    pub no_colour: bool,
    pub no_mouse: bool,
}
