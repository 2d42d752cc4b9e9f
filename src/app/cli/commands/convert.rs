//! `onnxtui convert`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::Run;
use crate::api::convert::ConvertOptions;
use crate::app::cli::args::{ModelArgs, OutputArgs};
use crate::app::cli::progress::Meter;
use crate::app::cli::running::{BudgetArgs, InputArgs};
use crate::app::cli::writing::{clean_up_on_signals, load, with_advice};
use crate::app::cli::{lookup, output};
use crate::app::model_file::source_name;
use crate::rewrite::precision::Scheme;
use crate::rewrite::write::require_writable;

/// Lower the precision to float16, 8 bits or 4 bits, and check the result
#[derive(Args)]
#[command(mut_arg("output", |file| file.required(false)))]
pub struct Convert {
    #[command(flatten)]
    model: ModelArgs,
    /// The scheme. Without it, every scheme is tried, and a budget chooses the smallest result
    #[arg(long, value_name = "SCHEME", value_parser = scheme())]
    to: Option<Scheme>,
    /// Keep this node in float; may be repeated
    #[arg(long, value_name = "NODE")]
    keep: Vec<String>,
    #[command(flatten)]
    output: Option<OutputArgs>,
    #[command(
        flatten,
        next_help_heading = "A budget, for which the most harmful nodes are kept in float"
    )]
    budget: BudgetArgs,
    #[command(flatten, next_help_heading = "Samples")]
    inputs: InputArgs,
}

fn scheme() -> impl TypedValueParser<Value = Scheme> {
    let names = Scheme::ALL
        .iter()
        .map(|scheme| PossibleValue::new(scheme.name()).help(scheme.purpose()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Scheme>())
}

impl Run for Convert {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let inputs = self.inputs.request();
        let model = match &self.output {
            Some(output) => {
                ensure!(
                    self.to.is_some() || self.budget.is_set(),
                    "say what to write: a scheme with --to, or a budget such as --min-sqnr 30. Without -o, convert compares all schemes"
                );
                let model = load(&self.model, output)?;
                // The conversion may take minutes, and would be lost.
                require_writable(model, &output.output, &output.options(inputs.files()))
                    .map_err(with_advice)?;
                model
            }
            None => self.model.load()?,
        };
        let keep = self
            .keep
            .iter()
            .map(|label| Ok(lookup::node(model, label)?.id()));
        let options = ConvertOptions {
            scheme: self.to,
            min_sqnr: self.budget.min_sqnr,
            min_agreement: self.budget.min_agreement,
            keep: keep.collect::<Result<_>>()?,
        };
        let converted = self
            .inputs
            .with_runtime(|runtime| runtime.convert(model, &inputs, &options));
        let mut report = converted.with_context(|| source_name(self.model.path()))?;
        report.notes().iter().for_each(output::say);
        let miss = report.miss();
        if let (Some(output), None) = (&self.output, &miss) {
            clean_up_on_signals()?;
            let options = output.options(inputs.files());
            let saved = Meter::during(|progress| {
                report.save_with(&output.output, &options, &|share| _ = progress(share))
            });
            saved
                .map_err(with_advice)?
                .notes()
                .iter()
                .for_each(output::say);
        }
        self.model
            .print(out, &report, |out| report.write_text(out))?;
        let Some(miss) = miss else {
            return Ok(ExitCode::SUCCESS);
        };
        output::say(format!("nothing is written, since {miss}"));
        Ok(ExitCode::FAILURE)
    }
}
