//! `onnxtui predict`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::app::cli::args::RowsArgs;
use crate::app::cli::batch::{self, Batch, Job};
use crate::app::cli::output::prediction::{self, Style};

/// Run a tree-ensemble model on rows of input
#[derive(Args)]
pub struct Predict {
    #[command(flatten)]
    rows: RowsArgs,
}

impl Run for Predict {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let predictor = batch::predictor(&self.rows)?;
        let style = match (self.rows.model.json, std::io::stdout().is_terminal()) {
            (true, _) => Style::Json,
            (false, true) => Style::Table,
            (false, false) => Style::Csv,
        };
        let work = |batch: Batch<'_>, out: &mut Vec<u8>| {
            Ok(prediction::write(
                out,
                &predictor.run(batch.cells)?,
                style,
                batch.is_first,
            )?)
        };
        Job {
            predictor: &predictor,
            batch_rows: predictor.batch_rows(),
            work: &work,
        }
        .run(out, &self.rows)?;
        Ok(ExitCode::SUCCESS)
    }
}
