//! `onnxtui compare`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::json::{self, Scalar, double};
use crate::app::cli::output::{table, unless_closed};
use crate::app::cli::running::{FailureJson, InputArgs, InputJson, Outcome};
use crate::base::text::{counted, printable, rounded};
use crate::ir::Model;
use crate::run::report::{Comparison, Pair, Suspect};
use crate::run::wording::{self, Conversion, decibels};
use crate::run::{GOOD_DECIBELS, Mode};

/// More pairs than this would push the verdict off the screen.
const MAX_PAIRS_UNASKED: usize = 30;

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
        let models = [&first, &other];
        let good_decibels = self.min_sqnr.unwrap_or(GOOD_DECIBELS);
        let outcome = self
            .inputs
            .perform(&models, Mode::Compare { good_decibels })?;
        let found = outcome.report.comparison.clone().unwrap_or_default();
        unless_closed(match self.model.json {
            true => self.write_json(out, &outcome, &found),
            false => self.write_text(out, &outcome, &found),
        })?;
        outcome.ensure_complete(&[self.model.path(), &self.other])?;
        ensure!(
            found.worst_output().is_some(),
            "the two models have no output of the same shape"
        );
        let is_low = |worst: &Pair| worst.total.decibels() < good_decibels;
        // A gate must not pass an output that it has not seen.
        let is_unseen = found.unpaired_outputs.iter().any(|output| output.is_fault);
        let fails =
            self.min_sqnr.is_some() && (found.worst_output().is_some_and(is_low) || is_unseen);
        Ok(ExitCode::from(u8::from(fails)))
    }
}

impl Compare {
    fn write_text(
        &self,
        out: &mut dyn Write,
        outcome: &Outcome<'_>,
        found: &Comparison,
    ) -> io::Result<()> {
        let model = outcome.models[0];
        outcome.write_findings(out)?;
        let suspects = wording::named_suspects(found);
        if suspects.len() > 1 {
            writeln!(out)?;
            let header = ["worst steps", "by itself", "outputs, with this alone"].map(String::from);
            let row = |suspect: &Suspect| {
                [
                    wording::place(suspect.value.of(model)),
                    decibels(suspect.local_decibels),
                    decibels(suspect.harm_decibels),
                ]
            };
            table(out, "  ", || {
                std::iter::once(header.clone()).chain(suspects.iter().map(row))
            })?;
        }
        let nodes = wording::nodes_to_exclude([model, outcome.models[1]], found);
        if let Some(conversion) = Conversion::of(outcome.models[1]).filter(|_| !nodes.is_empty()) {
            writeln!(
                out,
                "\n{}\n  {}",
                conversion.advice(),
                printable(&conversion.argument(&nodes))
            )?;
        }
        writeln!(out)?;
        outcome.write_inputs(out)?;
        writeln!(out)?;
        self.write_pairs(out, [model, outcome.models[1]], &found.pairs)
    }

    fn write_pairs(
        &self,
        out: &mut dyn Write,
        models: [&Model; 2],
        pairs: &[Pair],
    ) -> io::Result<()> {
        let lists_all = self.all || self.local || pairs.len() <= MAX_PAIRS_UNASKED;
        let if_local = |text: String| if self.local { text } else { String::new() };
        let row = |pair: &Pair| {
            let value = pair.value.of(models[0]);
            let partner = pair.partner.of(models[1]).name();
            [
                wording::name(value),
                value
                    .producer()
                    .map_or("input", |(node, _)| node.op_type())
                    .into(),
                decibels(pair.total.decibels()),
                if_local(decibels(pair.local.decibels())),
                pair.total
                    .cosine()
                    .map(|cosine| format!("{cosine:.6}"))
                    .unwrap_or_default(),
                rounded(pair.total.largest_difference(), 3),
                if partner == value.name() { "" } else { partner }.into(),
            ]
        };
        let mut header = [
            "value",
            "op",
            "SQNR",
            "by itself",
            "cosine",
            "largest difference",
            "partner",
        ]
        .map(String::from);
        header[3] = if_local(header[3].clone());
        let listed = || pairs.iter().filter(|pair| lists_all || pair.is_output);
        table(out, "", || {
            std::iter::once(header.clone()).chain(listed().map(row))
        })?;
        if !lists_all {
            writeln!(
                out,
                "\n--all lists all {}, and --local adds each step's own error.",
                counted(pairs.len(), "pair")
            )?;
        }
        Ok(())
    }

    fn write_json(
        &self,
        out: &mut dyn Write,
        outcome: &Outcome<'_>,
        found: &Comparison,
    ) -> io::Result<()> {
        let model = outcome.models[0];
        let pairs = found.pairs.iter().map(|pair| {
            let value = pair.value.of(model);
            PairJson {
                name: value.name(),
                graph: value.graph().path(),
                other: pair.partner.of(outcome.models[1]).name(),
                node: value.producer().map(|(node, _)| node.label()),
                largest_difference: double(pair.total.largest_difference()),
                sqnr_db: double(pair.total.decibels()),
                cosine: pair.total.cosine().map(double),
                local_sqnr_db: self.local.then(|| double(pair.local.decibels())),
            }
        });
        let suspects = wording::named_suspects(found)
            .iter()
            .map(|suspect| SuspectJson {
                name: suspect.value.of(model).name(),
                local_sqnr_db: double(suspect.local_decibels),
                output_sqnr_db: double(suspect.harm_decibels),
            });
        let unpaired = found
            .unpaired_outputs
            .iter()
            .map(|output| output.value.of(model).name());
        let whole = CompareJson {
            engine: &outcome.report.engine,
            inputs: outcome.inputs_json(),
            culprit: found.culprit().map(|value| value.of(model).name()),
            suspects: suspects.collect(),
            nodes_to_exclude: wording::nodes_to_exclude([model, outcome.models[1]], found),
            unpaired_outputs: unpaired.collect(),
            error: outcome.failure_json(),
            pairs: pairs.collect(),
        };
        json::line(out, &whole)
    }
}

#[derive(Serialize)]
struct PairJson<'m> {
    name: &'m str,
    graph: String,
    other: &'m str,
    node: Option<&'m str>,
    largest_difference: Scalar,
    sqnr_db: Scalar,
    cosine: Option<Scalar>,
    local_sqnr_db: Option<Scalar>,
}

#[derive(Serialize)]
struct SuspectJson<'m> {
    name: &'m str,
    local_sqnr_db: Scalar,
    output_sqnr_db: Scalar,
}

#[derive(Serialize)]
struct CompareJson<'m> {
    engine: &'m str,
    inputs: Vec<InputJson<'m>>,
    culprit: Option<&'m str>,
    suspects: Vec<SuspectJson<'m>>,
    nodes_to_exclude: Vec<String>,
    unpaired_outputs: Vec<&'m str>,
    error: Option<FailureJson<'m>>,
    pairs: Vec<PairJson<'m>>,
}
