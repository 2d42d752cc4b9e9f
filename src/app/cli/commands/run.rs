//! `onnxtui run`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;

use super::Run;
use crate::api::run::RunReport;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::unless_closed;
use crate::app::cli::running::{InputArgs, with_runtime};
use crate::app::cli::{lookup, writing};
use crate::app::model_file::source_name;
use crate::formats::numpy::NPZ_COMMENT;
use crate::ir::{Model, Value};
use crate::rewrite::write::{Export, Mark, export};
use crate::run::wording;
use crate::weights::Array;

/// Run a network: every value's range, and where a NaN starts
#[derive(Args)]
pub struct RunCommand {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    inputs: InputArgs,
    /// List only this value; may be repeated
    #[arg(long, value_name = "NAME")]
    value: Vec<String>,
    /// Write the values named by --value, or else the outputs, for numpy.load
    #[arg(long, value_name = "FILE")]
    npz: Option<PathBuf>,
    /// Let --npz replace a file that it did not write
    #[arg(long, requires = "npz")]
    force: bool,
}

impl Run for RunCommand {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let named = self
            .value
            .iter()
            .map(|name| lookup::value(model.main_graph(), name, None));
        let named = named.collect::<Result<Vec<_>>>()?;
        let mut keep = named.clone();
        if self.npz.is_some() && named.is_empty() {
            keep.extend(model.main_graph().outputs());
        }
        let inputs = self.inputs.request();
        let mut report = with_runtime(|runtime| runtime.run_keeping(model, &inputs, &keep))?;
        report.list_only(&named);
        unless_closed(self.model.print(out, &report, |out| report.write_text(out)))?;
        report
            .ensure_reached(&[])
            .with_context(|| source_name(self.model.path()))?;
        report.ensure_reached(&keep)?;
        if let Some(path) = &self.npz {
            self.save(model, &report, &keep, path)
                .with_context(|| path.display().to_string())?;
        }
        Ok(ExitCode::from(u8::from(
            report.first_non_finite().is_some(),
        )))
    }
}

impl RunCommand {
    fn save(
        &self,
        model: &Model,
        report: &RunReport<'_>,
        wanted: &[Value<'_>],
        path: &Path,
    ) -> Result<()> {
        let mut arrays = BTreeMap::new();
        for &value in wanted {
            let Ok(array) = report.array(value) else {
                bail!(
                    "{} is no tensor; name the values to write with --value",
                    value.name()
                );
            };
            arrays.insert(value.id(), (wording::name(value), array));
        }
        let target = Export {
            path,
            mark: Mark::End(NPZ_COMMENT.as_bytes()),
            overwrite: self.force,
            also_read: &self.inputs.request().files(),
        };
        writing::clean_up_on_signals()?;
        let written = export(model, target, |out| {
            Array::write_npz(arrays.into_values(), out)
        });
        written.map_err(writing::with_advice)
    }
}
