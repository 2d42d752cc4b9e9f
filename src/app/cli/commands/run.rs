//! `onnxtui run`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use hashbrown::HashSet;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::json::{self, Scalar, double};
use crate::app::cli::output::{table, unless_closed};
use crate::app::cli::running::{FailureJson, InputArgs, InputJson, Outcome};
use crate::app::cli::{lookup, writing};
use crate::base::text::{counted, grouped, rounded};
use crate::formats::numpy::{NPZ_COMMENT, write_npz};
use crate::inspect::statistics::Statistics;
use crate::ir::{Model, Value};
use crate::rewrite::write::{Export, Mark, export};
use crate::run::report::{Kept, ValueRef, ValueStats};
use crate::run::{Mode, wording};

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
        let mode = Mode::Survey {
            keep: keep.iter().map(|value| value.id().into()).collect(),
        };
        let models = [model];
        let outcome = self.inputs.perform(&models, mode)?;
        let wanted: HashSet<ValueRef> = named.iter().map(|value| value.id().into()).collect();
        let is_listed = |stats: &&ValueStats| wanted.is_empty() || wanted.contains(&stats.value);
        let listed: Vec<_> = outcome.report.values.iter().filter(is_listed).collect();
        unless_closed(match self.model.json {
            true => write_json(out, &outcome, &listed),
            false => write_text(out, &outcome, &listed),
        })?;
        outcome.ensure_complete(&[self.model.path()])?;
        let was_reached = |value: &&Value<'_>| {
            outcome
                .report
                .values
                .iter()
                .any(|stats| stats.value.id() == value.id())
        };
        if let Some(missed) = keep.iter().find(|value| !was_reached(value)) {
            bail!(
                "with these inputs, the run does not reach {}",
                wording::name(*missed)
            );
        }
        if let Some(path) = &self.npz {
            self.save(model, &outcome.report.kept, &keep, path)
                .with_context(|| path.display().to_string())?;
        }
        Ok(ExitCode::from(u8::from(
            outcome.report.first_non_finite.is_some(),
        )))
    }
}

impl RunCommand {
    fn save(&self, model: &Model, kept: &[Kept], wanted: &[Value<'_>], path: &Path) -> Result<()> {
        let is_kept = |value: &&Value<'_>| kept.iter().any(|kept| kept.value.id() == value.id());
        if let Some(other) = wanted.iter().find(|value| !is_kept(value)) {
            bail!(
                "{} is no tensor; name the values to write with --value",
                other.name()
            );
        }
        let target = Export {
            path,
            mark: Mark::End(NPZ_COMMENT.as_bytes()),
            overwrite: self.force,
            also_read: &self.inputs.request().files(),
        };
        writing::clean_up_on_signals()?;
        let arrays = kept
            .iter()
            .map(|kept| (wording::name(kept.value.of(model)), &kept.array));
        let written = export(model, target, |out| write_npz(arrays, out));
        written.map_err(writing::with_advice)
    }
}

fn write_text(
    out: &mut dyn Write,
    outcome: &Outcome<'_>,
    listed: &[&ValueStats],
) -> io::Result<()> {
    let model = outcome.models[0];
    outcome.write_inputs(out)?;
    writeln!(out)?;
    let header = [
        "value", "op", "type", "min", "max", "mean", "std", "zeros", "",
    ]
    .map(String::from);
    table(out, "", || {
        std::iter::once(header.clone()).chain(listed.iter().map(|stats| row(model, stats)))
    })?;
    // The verdict comes last, where it stays on the screen.
    writeln!(out)?;
    outcome.write_findings(out)
}

fn row(model: &Model, stats: &ValueStats) -> [String; 9] {
    let value = stats.value.of(model);
    let figure = |pick: fn(&Statistics) -> f64| {
        let of = stats.statistics.filter(|of| of.finite > 0);
        of.map(|of| rounded(pick(&of), 4)).unwrap_or_default()
    };
    let mut notes = Vec::from_iter(stats.statistics.as_ref().map(wording::non_finite));
    if stats.would_overflow_half() {
        notes.push("too large for float16".into());
    }
    if stats.times > 1 {
        notes.push(format!("over {}", counted(stats.times as usize, "run")));
    }
    notes.retain(|note| !note.is_empty());
    [
        wording::name(value),
        value
            .producer()
            .map_or(value.kind().name(), |(node, _)| node.op_type())
            .into(),
        stats.form.to_string(),
        figure(|of| of.min),
        figure(|of| of.max),
        figure(|of| of.mean),
        figure(Statistics::std_dev),
        stats
            .statistics
            .map(|of| grouped(of.zeros))
            .unwrap_or_default(),
        notes.join(", "),
    ]
}

#[derive(Serialize)]
struct ValueJson<'m> {
    name: &'m str,
    graph: String,
    node: Option<&'m str>,
    dtype: Option<&'static str>,
    shape: Option<&'m [i64]>,
    min: Option<Scalar>,
    max: Option<Scalar>,
    mean: Option<Scalar>,
    std: Option<Scalar>,
    zeros: u64,
    nans: u64,
    infinities: u64,
}

#[derive(Serialize)]
struct RunJson<'m> {
    engine: &'m str,
    inputs: Vec<InputJson<'m>>,
    first_non_finite: Option<&'m str>,
    too_large_for_float16: Vec<&'m str>,
    error: Option<FailureJson<'m>>,
    values: Vec<ValueJson<'m>>,
}

fn write_json(
    out: &mut dyn Write,
    outcome: &Outcome<'_>,
    listed: &[&ValueStats],
) -> io::Result<()> {
    let model = outcome.models[0];
    let report = &outcome.report;
    let values = listed.iter().map(|stats| {
        let value = stats.value.of(model);
        let of = stats.statistics.unwrap_or(Statistics::EMPTY);
        let finite = |number| (of.finite > 0).then(|| double(number));
        ValueJson {
            name: value.name(),
            graph: value.graph().path(),
            node: value.producer().map(|(node, _)| node.label()),
            dtype: stats.form.dtype().map(|dtype| dtype.name()),
            shape: stats.form.dims(),
            min: finite(of.min),
            max: finite(of.max),
            mean: finite(of.mean),
            std: finite(of.std_dev()),
            zeros: of.zeros,
            nans: of.nans,
            infinities: of.infinities,
        }
    });
    let too_large = report
        .values
        .iter()
        .filter(|stats| stats.would_overflow_half());
    let whole = RunJson {
        engine: &report.engine,
        inputs: outcome.inputs_json(),
        first_non_finite: report.first_non_finite.map(|value| value.of(model).name()),
        too_large_for_float16: too_large
            .map(|stats| stats.value.of(model).name())
            .collect(),
        error: outcome.failure_json(),
        values: values.collect(),
    };
    json::line(out, &whole)
}
