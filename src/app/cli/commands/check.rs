//! `onnxtui check`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::gate::{GateArgs, RequirementArgs};
use crate::app::cli::output;
use crate::app::cli::progress::Meter;

/// Say whether the model loads; exits 1 if it has an error
#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    requirements: RequirementArgs,
}

impl Run for Check {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let requirements = self.requirements.read()?;
        let model = self.model.load()?;
        let mut report = Meter::during(|progress| model.check_reporting(&requirements, progress));
        for code in &self.gate.allow {
            report.allow(code.name())?;
        }
        output::unless_closed(if self.model.json {
            output::json::list(out, report.entries())
        } else {
            report.write_text(out)
        })?;
        let is_denied = report
            .problems
            .iter()
            .any(|problem| self.gate.denies(problem));
        Ok(ExitCode::from(u8::from(is_denied)))
    }
}
