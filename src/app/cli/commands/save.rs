//! `onnxtui save`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::app::cli::args::{ModelArgs, OutputArgs};
use crate::app::cli::edit_args::EditArgs;
use crate::app::cli::gate::Level;
use crate::app::cli::output;
use crate::app::cli::output::written::Origin;
use crate::app::cli::running::VerifyArgs;
use crate::app::cli::writing::{WriteRequest, load, would_spoil, write};
use crate::app::model_file::source_name;
use crate::base::error::Error;
use crate::inspect::check::{self, Requirements};
use crate::ir::Problem;
use crate::loader::LoadedModel;

/// Write the model with its overrides and edits applied
#[derive(Args)]
pub struct Save {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    edits: EditArgs,
    /// Write nothing, and exit with 1, if the result has an error or a problem of this severity
    #[arg(long, value_name = "SEVERITY", num_args = 0..=1, default_missing_value = "error")]
    deny: Option<Level>,
    #[command(flatten)]
    verify: VerifyArgs,
}

impl Run for Save {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = load(&self.model, &self.output)?;
        let mut editor = model.edit()?;
        let mut notes = match self.edits.apply(&mut editor) {
            Ok(notes) => notes,
            Err(error) if say_obstacles(&error) => return Ok(ExitCode::FAILURE),
            Err(error) => return Err(error.context(source_name(self.model.path()))),
        };
        let edited = (!editor.edits().is_empty())
            .then(|| editor.model())
            .transpose()?;
        let result = edited.as_ref().unwrap_or(model);
        if self.deny.is_some_and(|level| is_denied(result, level)) {
            return Ok(ExitCode::FAILURE);
        }
        if would_spoil(model, result, &self.output) {
            return Ok(ExitCode::FAILURE);
        }
        let Some(remarks) = self.verify.judge([model, result], editor.edits())? else {
            return Ok(ExitCode::FAILURE);
        };
        notes.extend(remarks);
        let request = WriteRequest {
            args: &self.model,
            output: &self.output,
            origin: Origin::Whole,
            also_read: self.verify.inputs.request().files(),
        };
        let status = write(out, request, result, notes)?;
        let broken = edited
            .as_ref()
            .map(|edited| check::new_errors(model, edited));
        match broken.unwrap_or_default().as_slice() {
            [] => output::say_shape_problems(result),
            errors => {
                say_each(result, errors);
                output::say(
                    "invalid-edit: the edits make the model invalid. It is written all the same; \
                     --deny would stop that",
                );
            }
        }
        Ok(status)
    }
}

/// Names the nodes that stand in the way of a conversion, if that is why it failed.
fn say_obstacles(error: &anyhow::Error) -> bool {
    let obstacles = error.downcast_ref().map_or(&[][..], Error::obstacles);
    if !obstacles.is_empty() {
        obstacles.iter().for_each(output::say);
        output::say(format!(
            "nothing is written, since these stand in the way of {error}"
        ));
    }
    !obstacles.is_empty()
}

fn say_each(model: &LoadedModel, problems: &[Problem]) {
    for check::SimilarProblems(group) in check::group_similar(model, problems) {
        let more = if group.len() > 1 {
            format!(" ({} like this)", group.len())
        } else {
            String::new()
        };
        output::say(output::problem_line(model, &problems[group[0]]) + &more);
    }
}

/// Prints the problems that deny the model.
fn is_denied(model: &LoadedModel, level: Level) -> bool {
    let mut denied = check::graph(model, &Requirements::default());
    denied.retain(|problem| level.covers(problem));
    if !denied.is_empty() {
        say_each(model, &denied);
        output::say(format!(
            "nothing is written, since the model would have {}",
            Problem::tally(&denied)
        ));
    }
    !denied.is_empty()
}
