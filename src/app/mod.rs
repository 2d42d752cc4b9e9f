//! The program: its commands, its explorer, and the files that they read.

pub mod cli;
mod folder;
#[cfg(feature = "fuzzing")]
#[allow(clippy::unwrap_used, missing_docs)]
pub mod fuzzing;
mod keeping;
mod model_file;
mod rows;
mod shell_words;
mod signals;
mod tui;
