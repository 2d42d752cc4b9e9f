//! `explain`.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::args::ExplainArgs;
use super::batch::{self, Batch, Job};
use crate::app::model_file::source_name;
use crate::app::report::explanation::Explained;
use crate::app::rows::{self, Hints, Rows};
use crate::trees::predict::{Background, Predictor};

/// One row's paths can take megabytes.
const BATCH_ROWS: usize = 4;

fn background(path: &Path, predictor: &Predictor, hints: Hints) -> Result<Background> {
    let mut rows = Rows::new(rows::open(path)?, predictor, hints)?;
    let background = rows.background(predictor)?;
    for note in rows.notes() {
        super::say(format_args!("{}: {note}", source_name(path)));
    }
    Ok(background)
}

pub fn run(
    out: &mut dyn Write,
    ExplainArgs {
        predict: args,
        background: path,
    }: &ExplainArgs,
) -> Result<ExitCode> {
    let predictor = &batch::predictor(args)?;
    let background = path
        .as_deref()
        .map(|path| {
            background(path, predictor, args.csv.hints()).with_context(|| source_name(path))
        })
        .transpose()?;
    let work = |batch: Batch<'_>, out: &mut Vec<u8>| {
        for (row, &line) in batch
            .cells
            .chunks(predictor.columns().len())
            .zip(batch.lines)
        {
            let outputs = predictor.run(row)?.row(0);
            let found = predictor.explain(row, background.as_ref())?;
            let contributions = found.contributions.transpose()?;
            let explained = Explained {
                predictor,
                names: batch.names,
                outputs: &outputs,
                features: &found.features,
                contributions: contributions.as_deref(),
            };
            if args.model.json {
                explained.json(out)
            } else {
                explained.text(out, line)
            }?;
        }
        Ok(())
    };
    Job {
        predictor,
        batch_rows: BATCH_ROWS,
        work: &work,
    }
    .run(out, args)?;
    Ok(ExitCode::SUCCESS)
}
