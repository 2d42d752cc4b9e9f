//! `onnxtui explain`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Run;
use crate::app::cli::args::RowsArgs;
use crate::app::cli::batch::{self, Batch, Job};
use crate::app::cli::output;
use crate::app::model_file::source_name;
use crate::app::rows::{self, Hints, Rows};
use crate::trees::predict::{Background, Predictor};

/// Show each tree's decision path, and each feature's contribution
#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    predict: RowsArgs,
    /// Compute contributions against the rows of this CSV file
    #[arg(long, value_name = "ROWS")]
    background: Option<PathBuf>,
}

/// One row's paths can take megabytes.
const BATCH_ROWS: usize = 4;

impl Run for Explain {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let args = &self.predict;
        let predictor = &batch::predictor(args)?;
        let background = self
            .background
            .as_deref()
            .map(|path| {
                background(path, predictor, args.csv.hints()).with_context(|| source_name(path))
            })
            .transpose()?;
        if background.is_some()
            && (0..predictor.ensembles().len()).any(|at| predictor.names_leaves(at))
        {
            output::say(
                "trees whose leaves hold numbers to look up, and no scores, have no contributions",
            );
        }
        let work = |batch: Batch<'_>, out: &mut Vec<u8>| {
            for (row, &line) in batch
                .cells
                .chunks(predictor.columns().len())
                .zip(batch.lines)
            {
                let explanation =
                    predictor.explain_cells(row, batch.names.to_vec(), background.as_ref())?;
                if args.model.json {
                    explanation.check_size()?;
                    output::json::line(out, &explanation)?;
                } else {
                    write!(out, "line {line}: ")?;
                    explanation.write_text(out)?;
                }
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
}

fn background(path: &std::path::Path, predictor: &Predictor, hints: Hints) -> Result<Background> {
    let mut rows = Rows::new(rows::open(path)?, predictor, hints)?;
    let background = rows.background(predictor)?;
    for note in rows.notes() {
        output::say(format_args!("{}: {note}", source_name(path)));
    }
    Ok(background)
}
