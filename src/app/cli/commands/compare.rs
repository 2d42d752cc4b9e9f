//! `onnxtui compare`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::api::compare::CompareOptions;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::unless_closed;
use crate::app::cli::running::{InputArgs, with_runtime};
use crate::app::model_file::source_name;

/// Run two models, and find the step where they part
#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    model: ModelArgs,
    /// The converted model
    other: PathBuf,
    #[command(flatten)]
    inputs: InputArgs,
    /// Also give the error that each step adds by itself, and list every pair
    #[arg(long)]
    local: bool,
    /// List every pair, however many there are
    #[arg(long)]
    all: bool,
    /// Exit with 1 if an output's signal-to-noise ratio is below this
    #[arg(long, value_name = "DB", allow_negative_numbers = true, value_parser = finite)]
    min_sqnr: Option<f64>,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| !number.is_nan())
        .ok_or("expected a number of decibels, such as 30")
}

impl Run for Compare {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let [first, other] = self.model.file().load_pair(&self.other, &|_| {})?;
        let options = CompareOptions {
            min_sqnr: self.min_sqnr,
            local: self.local,
            all: self.all,
        };
        let inputs = self.inputs.request();
        let report = with_runtime(|runtime| runtime.compare(&first, &other, &inputs, &options))?;
        unless_closed(self.model.print(out, &report, |out| report.write_text(out)))?;
        let passes = report.passes().map_err(|error| match report.failure() {
            Some(failure) => error.at(source_name([self.model.path(), &self.other][failure.model])),
            None => error,
        })?;
        Ok(ExitCode::from(u8::from(self.min_sqnr.is_some() && !passes)))
    }
}
