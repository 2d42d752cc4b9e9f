//! The command with no subcommand.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::args::ExploreArgs;

pub fn run(out: &mut dyn Write, args: ExploreArgs) -> Result<ExitCode> {
    super::listing::info(out, &args.model)
}
