//! `predict`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::args::PredictArgs;
use super::batch::{self, Batch, Job};
use crate::app::report::prediction::{self, Style};

pub fn run(out: &mut dyn Write, args: &PredictArgs) -> Result<ExitCode> {
    let predictor = batch::predictor(args)?;
    let style = match (args.model.json, std::io::stdout().is_terminal()) {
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
    .run(out, args)?;
    Ok(ExitCode::SUCCESS)
}
