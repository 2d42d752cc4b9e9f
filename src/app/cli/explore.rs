//! The command with no subcommand.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::CommandFactory;

use super::args::{Cli, DiffArgs, ExploreArgs};
use crate::app::tui;
use crate::base::text::suggestion;

pub fn run(out: &mut dyn Write, args: ExploreArgs) -> Result<ExitCode> {
    let ExploreArgs {
        model,
        other,
        rows,
        background,
        csv,
        ascii,
        no_mouse,
    } = args;
    // A mistyped command would pass for a model.
    if !model.path().exists() {
        let command = Cli::command();
        let typed = model.path().to_string_lossy();
        let close = suggestion(
            &typed,
            command.get_subcommands().map(clap::Command::get_name),
        );
        ensure!(
            close.is_empty(),
            "there is no command or file \"{typed}\"{close}"
        );
    }
    if model.json || !std::io::stdout().is_terminal() {
        return match other {
            Some(other) => super::compare::run(
                out,
                &DiffArgs {
                    model,
                    other,
                    all: false,
                },
            ),
            None => super::listing::info(out, &model),
        };
    }
    let no_colour = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let outcome = tui::run(tui::Options {
        request: model.request(),
        other,
        rows,
        background,
        hints: csv.hints(),
        ascii,
        no_colour,
        no_mouse,
    });
    // A worker may still be saving, however the explorer ended.
    crate::rewrite::write::abandon();
    outcome
}
