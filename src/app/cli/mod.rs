//! The command line.

mod analyse;
mod args;
mod batch;
mod compare;
mod edit_args;
mod explain;
mod explore;
mod listing;
mod lookup;
mod manual;
mod predict;
mod progress;
mod writing;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command};

/// Runs the `onnxtui` program with this process's arguments.
pub fn run() -> ExitCode {
    if std::env::args_os().len() < 2 {
        return manual::greeting();
    }
    let cli = Cli::parse();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    let outcome = match cli.command {
        None => explore::run(&mut out, cli.explore),
        Some(Command::Info(args)) => listing::info(&mut out, &args),
        Some(Command::Nodes(args)) => listing::nodes(&mut out, &args),
        Some(Command::Values(args)) => listing::values(&mut out, &args),
        Some(Command::Find(args)) => listing::find(&mut out, &args),
        Some(Command::Tensor(args)) => analyse::tensor(&mut out, &args),
        Some(Command::Cost(args)) => analyse::cost(&mut out, &args),
        Some(Command::Check(args)) => analyse::check(&mut out, &args),
        Some(Command::Predict(args)) => predict::run(&mut out, &args),
        Some(Command::Explain(args)) => explain::run(&mut out, &args),
        Some(Command::Diff(args)) => compare::run(&mut out, &args),
        Some(Command::Extract(args)) => writing::extract(&mut out, &args),
        Some(Command::Save(args)) => writing::save(&mut out, &args),
        Some(Command::Completions { shell }) => manual::completions(&mut out, shell),
        Some(Command::Man) => manual::page(&mut out),
    };
    let flushed = unless_closed(out.flush());
    match outcome.and_then(|code| Ok(flushed.map(|()| code)?)) {
        Ok(code) => code,
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            say(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// For a command whose exit status is a verdict, which must not depend on how much of its report is read.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// One line on standard error, which may be closed.
fn say(message: impl std::fmt::Display) {
    let _ = writeln!(
        io::stderr(),
        "onnxtui: {}",
        crate::base::text::printable(&message.to_string())
    );
}
