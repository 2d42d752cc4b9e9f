//! `onnxtui cost`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;

/// Count parameters and multiply-accumulates, by scope and operator
#[derive(Args)]
pub struct CostCommand {
    #[command(flatten)]
    model: ModelArgs,
    /// How many levels of name scopes to list
    #[arg(long, value_name = "N", default_value_t = 2)]
    depth: usize,
}

impl Run for CostCommand {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let cost = model.cost(self.depth);
        self.model.print(out, &cost, |out| cost.write_text(out))?;
        out.flush()?;
        output::say_shape_problems(model);
        Ok(ExitCode::SUCCESS)
    }
}
