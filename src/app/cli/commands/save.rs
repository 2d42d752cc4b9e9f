//! `onnxtui save`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Run;
use crate::app::cli::args::{ModelArgs, OutputArgs};
use crate::app::cli::edit_args::EditArgs;
use crate::app::cli::writing::{load, write};
use crate::app::model_file::source_name;

/// Write the model with its overrides and edits applied
#[derive(Args)]
pub struct Save {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    edits: EditArgs,
}

impl Run for Save {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = load(&self.model, &self.output)?;
        let mut editor = model.edit()?;
        let notes = self
            .edits
            .apply(model, &mut editor)
            .with_context(|| source_name(self.model.path()))?;
        let edited = (!editor.edits().is_empty())
            .then(|| editor.model())
            .transpose()?;
        write(
            out,
            &self.model,
            &self.output,
            edited.as_ref().unwrap_or(model),
            None,
            notes,
        )
    }
}
