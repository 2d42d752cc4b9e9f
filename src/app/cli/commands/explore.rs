//! `onnxtui` with no subcommand.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::diff::DiffCommand;
use super::info::Info;
use super::{Run, require_no_command};
use crate::app::cli::args::{CsvArgs, ModelArgs};
use crate::app::cli::running::InputArgs;
use crate::app::tui;
use crate::engine::Runner;

#[derive(Args)]
pub struct Explore {
    #[command(flatten)]
    model: ModelArgs,
    /// A second model or a .safetensors checkpoint, to compare it with
    other: Option<PathBuf>,
    /// Load rows into the prediction pane from this CSV file
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// Compute contributions against the rows of this CSV file
    #[arg(long, value_name = "FILE")]
    background: Option<PathBuf>,
    #[command(flatten)]
    csv: CsvArgs,
    #[command(flatten)]
    inputs: InputArgs,
    /// Draw with ASCII characters only
    #[arg(long)]
    ascii: bool,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    no_mouse: bool,
}

impl Run for Explore {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.clone();
        require_no_command(model.path())?;
        if model.json || !std::io::stdout().is_terminal() {
            return match self.other.clone() {
                Some(other) => DiffCommand::of(model, other).run(out),
                None => Info { model }.run(out),
            };
        }
        let outcome = tui::run(tui::Options {
            model: model.file(),
            other: self.other.clone(),
            rows: self.rows.clone(),
            background: self.background.clone(),
            hints: self.csv.hints(),
            inputs: self.inputs.request(),
            session: self.inputs.session(),
            runner: Runner::default(),
            ascii: self.ascii,
            no_colour: std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()),
            no_mouse: self.no_mouse,
        });
        // A worker may still be saving, however the explorer ended.
        crate::rewrite::write::abandon();
        outcome
    }
}
