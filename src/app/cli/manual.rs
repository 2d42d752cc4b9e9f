//! Help, completions and the manual page, all from the definitions of the arguments.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::args::{Cli, EXAMPLES};

/// What a call with no arguments gets.
pub fn greeting() -> ExitCode {
    let command = Cli::command();
    let names =
        crate::base::text::join(command.get_subcommands().map(clap::Command::get_name), " ");
    let about = command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    let usage = "Usage: onnxtui MODEL [OTHER]\n       onnxtui COMMAND MODEL ...";
    let _ = writeln!(
        std::io::stderr(),
        "{about}\n\n{usage}\n\n{EXAMPLES}\n\nCommands:\n  {names}\n\n--help says more, also after a command."
    );
    ExitCode::from(2)
}

pub fn completions(out: &mut dyn Write, shell: clap_complete::Shell) -> Result<ExitCode> {
    // clap panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "onnxtui", &mut script);
    out.write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each command.
pub fn page(out: &mut dyn Write) -> Result<ExitCode> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let main = Man::new(command.clone());
    for render in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        render(&main, out)?;
    }
    for subcommand in command.get_subcommands() {
        writeln!(out, ".SH \"COMMAND {}\"", subcommand.get_name())?;
        let part = Man::new(subcommand.clone());
        let mut text = Vec::new();
        for render in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
        ] {
            render(&part, &mut text)?;
        }
        for line in String::from_utf8_lossy(&text).lines() {
            writeln!(
                out,
                "{}",
                if line.starts_with(".SH") { ".PP" } else { line }
            )?;
        }
    }
    writeln!(
        out,
        ".SH EXAMPLES\n.nf\n{}\n.fi",
        EXAMPLES
            .trim_start_matches("Examples:\n")
            .replace('-', "\\-")
    )?;
    writeln!(
        out,
        ".SH \"EXIT STATUS\"\n0 when done; 1 when check finds an error, diff a difference or find nothing; 2 on failure."
    )?;
    writeln!(
        out,
        ".SH ENVIRONMENT\n.TP\nNO_COLOR\nIf it is set and not empty, nothing is coloured."
    )?;
    Ok(ExitCode::SUCCESS)
}
