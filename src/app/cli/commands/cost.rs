//! `onnxtui cost`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::output::{json, table};
use crate::base::text::{byte_size, grouped, join, magnitude, width};
use crate::inspect::caption::Aliases;
use crate::inspect::cost::{Cost, Figures, Group};
use crate::inspect::summary::Totals;
use crate::ir::Model;
use crate::loader::LoadedModel;
use crate::shape::dim::Dim;

/// A longer total is given by its largest term.
const MAX_EXPRESSION: usize = 100;

/// Count parameters and multiply-accumulates, by scope and operator
#[derive(Args)]
pub struct CostCommand {
    #[command(flatten)]
    model: ModelArgs,
    /// How many levels of name scopes to list
    #[arg(long, value_name = "N", default_value_t = 2)]
    depth: usize,
}

impl Run for CostCommand {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let cost = Cost::new(model, model.shapes());
        if self.model.json {
            json(out, model, &cost, self.depth)
        } else {
            text(out, model, &cost, self.depth)
        }?;
        out.flush()?;
        output::say_shape_problems(model);
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Serialize)]
struct Row {
    name: String,
    nodes: usize,
    parameters: u64,
    bytes: u64,
    macs: serde_json::Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    macs_is_partial: bool,
}

#[derive(Serialize)]
struct CostJson<'m> {
    parameters: u64,
    bytes: u64,
    macs: serde_json::Value,
    macs_is_partial: bool,
    uncounted: Vec<&'m str>,
    peak_activation_bytes: serde_json::Value,
    peak_node: Option<&'m str>,
    peak_is_partial: bool,
    scopes: Vec<Row>,
    operators: Vec<Row>,
}

pub fn json(out: &mut dyn Write, model: &Model, cost: &Cost<'_>, depth: usize) -> io::Result<()> {
    let size = |size: Dim| {
        size.constant().map_or_else(
            || size.known().map(|size| cost.dims.text(size)).into(),
            Into::into,
        )
    };
    let row = |group: Group| Row {
        name: group.name,
        nodes: group.nodes,
        parameters: group.figures.parameters,
        bytes: group.figures.bytes,
        macs: size(group.figures.macs.counted),
        macs_is_partial: group.figures.macs.is_partial,
    };
    let Totals {
        parameters, bytes, ..
    } = Totals::of(model);
    let peak = cost.peak().bytes(&cost.dims);
    let node = cost.peak().node();
    let report = CostJson {
        parameters,
        bytes,
        macs: size(cost.total_macs().counted),
        macs_is_partial: cost.total_macs().is_partial,
        uncounted: cost.uncounted.iter().copied().collect(),
        peak_activation_bytes: peak
            .known()
            .map_or_else(|| cost.peak_expression().into(), size),
        peak_node: node.map(|node| model.node(node).label()),
        peak_is_partial: cost.peak_is_partial,
        scopes: cost.by_scope(depth).into_iter().map(row).collect(),
        operators: cost.by_operator().into_iter().map(row).collect(),
    };
    json::line(out, &report)
}

pub fn text(
    out: &mut dyn Write,
    model: &LoadedModel,
    cost: &Cost<'_>,
    depth: usize,
) -> io::Result<()> {
    let totals = Totals::of(model);
    let aliases = Aliases::of(model.axes());
    let brief = |macs| aliases.brief(&cost.dims.table(), macs);
    let macs =
        cost.total_macs().words(
            |total| match aliases.shorten(&cost.dims.count_text(total)) {
                whole if whole.len() <= MAX_EXPRESSION => whole,
                _ => format!("{}; fix the axes, or see --json", brief(total)),
            },
        );
    let facts = [
        [
            "parameters".into(),
            format!(
                "{} ({})",
                grouped(totals.parameters),
                byte_size(totals.bytes)
            ),
        ],
        ["MACs".into(), macs],
        [
            "peak activations".into(),
            aliases.shorten(&cost.peak().text(model, &cost.dims)),
        ],
        ["not counted".into(), join(&cost.uncounted, ", ")],
        [
            "axes".into(),
            aliases.legend(|name| !model.overrides().axes.contains_key(name)),
        ],
    ];
    table(out, "", || {
        facts.iter().filter(|[_, value]| !value.is_empty()).cloned()
    })?;

    for (title, groups) in [
        ("scope", cost.by_scope(depth)),
        ("operator", cost.by_operator()),
    ] {
        if groups.is_empty() {
            continue;
        }
        let macs: Vec<_> = groups
            .iter()
            .map(|group| group.figures.macs.brief(brief))
            .collect();
        let columns = macs.iter().map(|text| width(text)).fold(7, usize::max);
        let line = |name: &str, [nodes, parameters, bytes, macs]: [&str; 4]| {
            [
                name.to_owned(),
                format!("{nodes:>7} {parameters:>7} {bytes:>9} {macs:>columns$}"),
            ]
        };
        let row = |(group, macs): (&Group, &String)| {
            let Figures {
                parameters, bytes, ..
            } = group.figures;
            line(
                &group.name,
                [
                    &grouped(group.nodes),
                    &magnitude(parameters),
                    &byte_size(bytes),
                    macs,
                ],
            )
        };
        let heading = line(title, ["nodes", "params", "bytes", "MACs"]);
        writeln!(out)?;
        table(out, "", || {
            [heading.clone()]
                .into_iter()
                .chain(groups.iter().zip(&macs).map(row))
        })?;
    }
    Ok(())
}
