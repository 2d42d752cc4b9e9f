//! `onnxtui profile`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Run;
use crate::api::profile::TRACE_END;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::unless_closed;
use crate::app::cli::running::InputArgs;
use crate::app::cli::writing;
use crate::rewrite::write::{Export, Mark, export};

/// Time a model as it is deployed, and show which layers take the time
#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    model: ModelArgs,
    /// A second model, to time in turn with it
    other: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
    /// How many runs to time; by default those of about a second
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    /// Write one run as a Chrome trace, for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Let --trace replace a file that it did not write
    #[arg(long, requires = "trace")]
    force: bool,
}

impl Run for Profile {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let pair;
        let (model, other) = match &self.other {
            Some(other) => {
                pair = self.model.file().load_pair(other, &|_| {})?;
                (&pair[0], Some(&pair[1]))
            }
            None => (self.model.load()?, None),
        };
        let inputs = self.inputs.request();
        let report = self
            .inputs
            .with_runtime(|runtime| runtime.profile(model, other, &inputs, self.runs))?;
        unless_closed(self.model.print(out, &report, |out| report.write_text(out)))?;
        if let Some(path) = &self.trace {
            let mut also_read = inputs.files();
            also_read.extend(self.other.clone());
            let target = Export {
                path,
                mark: Mark::End(TRACE_END.as_bytes()),
                overwrite: self.force,
                also_read: &also_read,
            };
            writing::clean_up_on_signals()?;
            let written = export(model, target, |out| Ok(report.write_trace(out)?));
            written
                .map_err(writing::with_advice)
                .with_context(|| path.display().to_string())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
