//! What the command line gives the explorer.

use std::path::PathBuf;

use crate::app::model_file::ModelFile;
use crate::app::rows::Hints;

#[derive(Clone, Default)]
pub struct Options {
    pub model: ModelFile,
    /// A second model, to compare the first with.
    pub other: Option<PathBuf>,
    pub rows: Option<PathBuf>,
    pub background: Option<PathBuf>,
    pub hints: Hints,
    pub ascii: bool,
    pub no_colour: bool,
    pub no_mouse: bool,
}
