//! The command with no subcommand.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::args::ExploreArgs;
use crate::tui;

pub fn run(out: &mut dyn Write, ExploreArgs { model, rows, background, csv }: ExploreArgs) -> Result<ExitCode> {
    if model.json || !std::io::stdout().is_terminal() {
        return super::listing::info(out, &model);
    }
    let title = model
        .path()
        .file_name()
        .filter(|_| !model.reads_stdin())
        .map_or("standard input".into(), |name| name.to_string_lossy().into());
    tui::run(tui::Options { title, rows, background, hints: csv.hints() }, move |progress| {
        model.load_reporting(progress)
    })?;
    Ok(ExitCode::SUCCESS)
}
