//! The command line.

mod args;
mod batch;
pub mod commands;
mod edit_args;
mod gate;
mod lookup;
pub mod output;
mod progress;
mod running;
mod writing;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use commands::Run;

/// Runs the `onnxtui` program with this process's arguments.
pub fn run() -> ExitCode {
    if let Some(code) = crate::api::runtime::Runtime::serve() {
        return code;
    }
    if std::env::args_os().len() < 2 {
        return commands::greeting();
    }
    super::signals::survive_size_limit();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let outcome = commands::parse().and_then(|cli| cli.run(&mut out));
    let flushed = output::unless_closed(out.flush());
    match outcome.and_then(|code| Ok(flushed.map(|()| code)?)) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let is_of_output = error
                .chain()
                .next()
                .is_some_and(|outer| outer.is::<io::Error>());
            let place = if is_of_output {
                "cannot write to standard output: "
            } else {
                ""
            };
            output::say(format_args!("{place}{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    kind == Some(io::ErrorKind::BrokenPipe)
}
