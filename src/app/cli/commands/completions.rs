//! `onnxtui completions`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory};

use super::{Cli, Run};

/// Print a script that completes arguments in a shell
#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Run for Completions {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        // clap panics if its writer fails, as a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "onnxtui", &mut script);
        out.write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
