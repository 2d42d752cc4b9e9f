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
use crate::app::cli::running::{BudgetArgs, InputArgs};
use crate::app::model_file::source_name;

/// Judge a converted model on your samples, and find the nodes that hurt it
#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    model: ModelArgs,
    /// The converted model. Without it, MODEL's default session is compared with its plain run
    other: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
    /// Also give the error that each step adds by itself, and list every pair
    #[arg(long)]
    local: bool,
    /// List every pair, however many there are
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    budget: BudgetArgs,
}

impl Run for Compare {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let options = CompareOptions {
            min_sqnr: self.budget.min_sqnr,
            min_agreement: self.budget.min_agreement,
            local: self.local,
            all: self.all,
        };
        let inputs = self.inputs.request();
        let pair;
        let report = match &self.other {
            Some(other) => {
                pair = self.model.file().load_pair(other, &|_| {})?;
                self.inputs.with_runtime(|runtime| {
                    runtime.compare(&pair[0], &pair[1], &inputs, &options)
                })?
            }
            None => {
                let model = self.model.load()?;
                self.inputs
                    .with_runtime(|runtime| runtime.compare_session(model, &inputs, &options))?
            }
        };
        unless_closed(self.model.print(out, &report, |out| report.write_text(out)))?;
        let passes = report
            .passes()
            .map_err(|error| match (report.failure(), &self.other) {
                (Some(failure), Some(other)) if failure.model == 1 => error.at(source_name(other)),
                (Some(_), _) => error.at(source_name(self.model.path())),
                (None, _) => error,
            })?;
        Ok(ExitCode::from(u8::from(self.budget.is_set() && !passes)))
    }
}
