//! `onnxtui simplify`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Run;
use crate::app::cli::args::{ModelArgs, OutputArgs};
use crate::app::cli::output;
use crate::app::cli::output::written::Origin;
use crate::app::cli::running::VerifyArgs;
use crate::app::cli::writing::{WriteRequest, load, would_spoil, write};
use crate::app::model_file::source_name;
use crate::inspect::check::{self, Requirements};
use crate::ir::Problem;
use crate::loader::LoadedModel;
use crate::rewrite::simplify::simplify;

/// Fold what is constant, and remove what does nothing
#[derive(Args)]
pub struct Simplify {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    verify: VerifyArgs,
}

impl Run for Simplify {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = load(&self.model, &self.output)?;
        let simplified =
            simplify(model, model.overrides()).with_context(|| source_name(self.model.path()))?;
        if has_become_invalid(model, &simplified.model)
            || would_spoil(model, &simplified.model, &self.output)
        {
            return Ok(ExitCode::FAILURE);
        }
        let Some(notes) = self.verify.judge([model, &simplified.model], &[])? else {
            return Ok(ExitCode::FAILURE);
        };
        let origin = Origin::Simplified {
            before: model,
            tally: &simplified.tally,
        };
        let request = WriteRequest {
            args: &self.model,
            output: &self.output,
            origin,
            also_read: self.verify.inputs.request().files(),
        };
        write(out, request, &simplified.model, notes)
    }
}

/// A runtime checks more of a model the more of it is constant. It says so if that shows an error.
fn has_become_invalid(original: &LoadedModel, result: &LoadedModel) -> bool {
    let first_error = |model| {
        let problems = check::graph(model, &Requirements::default());
        problems.into_iter().find(Problem::is_error)
    };
    let Some(error) = first_error(result) else {
        return false;
    };
    if first_error(original).is_some() {
        return false;
    }
    output::say(output::problem_line(result, &error));
    output::say("nothing is written, since the simplified model would have this error");
    true
}
