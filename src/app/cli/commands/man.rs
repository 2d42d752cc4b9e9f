//! `onnxtui man`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_mangen::Man;

use super::{Cli, EXPLORING, JOBS, Run};

/// Print the manual page, for `man -l -`
#[derive(Args)]
pub struct Manual;

impl Run for Manual {
    /// One page, with a section for each command.
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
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
        writeln!(out, ".SH EXAMPLES\n.nf")?;
        let exploring = EXPLORING.lines().skip(1).map(|line| line.trim().to_owned());
        let commands = JOBS.iter().flat_map(|job| job.commands);
        for example in exploring.chain(commands.map(|[_, example]| format!("onnxtui {example}"))) {
            writeln!(out, "{}", example.replace('-', "\\-"))?;
        }
        writeln!(out, ".fi")?;
        writeln!(
            out,
            ".SH \"EXIT STATUS\"\n0 when done; 1 when check finds an error, diff a difference or \
             find nothing; 2 on failure."
        )?;
        writeln!(
            out,
            ".SH ENVIRONMENT\n.TP\nNO_COLOR\nIf it is set and not empty, nothing is coloured."
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
