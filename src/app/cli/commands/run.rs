//! `onnxtui run`.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;

use super::Run;
use crate::api::run::RunReport;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::unless_closed;
use crate::app::cli::running::{InputArgs, decibels};
use crate::app::cli::{lookup, writing};
use crate::app::model_file::source_name;
use crate::base::text::counted;
use crate::formats::numpy::NPZ_COMMENT;
use crate::ir::{Model, Value};
use crate::rewrite::write::{Export, Mark, export};
use crate::run::inputs::Inputs;
use crate::run::wording;
use crate::weights::Array;

/// More rows than this would push the answer off the screen.
const MAX_VALUES_UNASKED: usize = 30;

/// Run a network on a picture, a text or arrays: its answer, and where a NaN starts
#[derive(Args)]
pub struct RunCommand {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    inputs: InputArgs,
    /// The outputs that another framework gave, as .npz, or the first as .npy. Exit with 1 if one differs
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// The signal-to-noise ratio that --expect asks for
    #[arg(long, value_name = "DB", default_value_t = 60.0, requires = "expect", allow_negative_numbers = true, value_parser = decibels)]
    min_sqnr: f64,
    /// List every value on a terminal too, however many there are
    #[arg(long)]
    all: bool,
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
        let inputs = self.request();
        let mut report = self
            .inputs
            .with_runtime(|runtime| runtime.run_keeping(model, &inputs, &keep))?;
        report.list_only(&named);
        let count = report.values().count();
        unless_closed(self.model.print(out, &report, |out| {
            if self.all || count <= MAX_VALUES_UNASKED || !std::io::stdout().is_terminal() {
                return report.write_text(out);
            }
            report.write_summary(out)?;
            writeln!(
                out,
                "\n--all lists the range of all {}.",
                counted(count, "value")
            )
        }))?;
        report
            .ensure_reached(&[])
            .with_context(|| source_name(self.model.path()))?;
        report.ensure_reached(&keep)?;
        if let Some(path) = &self.npz {
            self.save(model, &report, &keep, path)
                .with_context(|| path.display().to_string())?;
        }
        Ok(ExitCode::from(u8::from(!report.passes()?)))
    }
}

impl RunCommand {
    fn request(&self) -> Inputs {
        match &self.expect {
            Some(path) => self.inputs.request().expecting(path, self.min_sqnr),
            None => self.inputs.request(),
        }
    }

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
            also_read: &self.request().files(),
        };
        writing::clean_up_on_signals()?;
        let written = export(model, target, |out| {
            Array::write_npz(arrays.into_values(), out)
        });
        written.map_err(writing::with_advice)
    }
}
