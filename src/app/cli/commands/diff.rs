//! `onnxtui diff`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;

use super::Run;
use crate::api::diff::Listing;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::progress::Meter;
use crate::inspect::checkpoint::Checkpoint;
use crate::inspect::diff::Diff;
use crate::inspect::diff::tolerance::{KINDS, Tolerance};

/// Show what differs from another model or a checkpoint
#[derive(Args)]
pub struct DiffCommand {
    #[command(flatten)]
    model: ModelArgs,
    /// The model to compare it with, or a checkpoint: a .safetensors file, its index or its folder
    other: PathBuf,
    /// List every change, not only the first ten of each kind
    #[arg(long)]
    all: bool,
    /// Take elements that are no further apart than this for equal
    #[arg(long, value_name = "X", value_parser = tolerance)]
    atol: Option<f64>,
    /// Leave out one kind of difference
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = PossibleValuesParser::new(KINDS))]
    ignore: Vec<String>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&number: &f64| number >= 0.0)
        .ok_or("expected a number from 0 up, such as 1e-5")
}

impl DiffCommand {
    pub(super) fn of(model: ModelArgs, other: PathBuf) -> Self {
        Self {
            model,
            other,
            all: false,
            atol: None,
            ignore: Vec::new(),
        }
    }
}

impl Run for DiffCommand {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let tolerance = Tolerance {
            absolute: self.atol,
            ignored: self.ignore.clone(),
        };
        let listing = if self.all {
            Listing::All
        } else {
            Listing::Brief
        };
        let (written, passes) = if Checkpoint::is_at(&self.other) {
            let model = self.model.load()?;
            let report = Meter::during(|progress| {
                model.diff_checkpoint_reporting(&self.other, &tolerance, progress)
            })?;
            if report.comparison.has_no_match && self.model.json {
                output::say(Diff::of_checkpoint(model, &report.comparison).tally());
            }
            (
                self.model
                    .print(out, &report, |out| report.write_text(out, listing)),
                report.passes(),
            )
        } else {
            let [first, other] = self.model.file().load_pair(&self.other, &|_| {})?;
            let report =
                Meter::during(|progress| first.diff_reporting(&other, &tolerance, progress))?;
            (
                self.model
                    .print(out, &report, |out| report.write_text(out, listing)),
                report.is_empty(),
            )
        };
        output::unless_closed(written)?;
        Ok(ExitCode::from(u8::from(!passes)))
    }
}
