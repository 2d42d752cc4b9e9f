//! Parameters, multiply-accumulates and memory.

use std::io::{self, Write};

use serde::Serialize;

use super::text::table;
use crate::base::text::{byte_size, grouped, join, magnitude, width};
use crate::inspect::caption::Aliases;
use crate::inspect::cost::{Cost, Group};
use crate::inspect::summary::Totals;
use crate::ir::Size;
use crate::loader::LoadedModel;
use crate::shape::dim::Dim;

/// A longer total is given by its largest term.
const MAX_EXPRESSION: usize = 100;

/// What [`LoadedModel::cost`] counted. A figure that depends on a free axis is an expression.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CostReport<'m> {
    /// The elements of all weights.
    pub parameters: u64,
    /// The bytes that those take.
    pub bytes: u64,
    /// The multiply-accumulates of one run.
    pub macs: Size,
    /// Whether some could not be counted.
    pub macs_is_partial: bool,
    /// The operators that have no rule for their cost.
    pub uncounted: Vec<&'m str>,
    /// The most memory that values take at one time.
    pub peak_activation_bytes: Size,
    /// The label of the node at which they do.
    pub peak_node: Option<&'m str>,
    /// Whether the size of some value is not known.
    pub peak_is_partial: bool,
    /// The cost of each name scope.
    pub scopes: Vec<CostEntry>,
    /// The cost of each operator.
    pub operators: Vec<CostEntry>,
    #[serde(skip)]
    facts: Vec<[String; 2]>,
}

/// The cost of the nodes of one scope or operator.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CostEntry {
    /// The scope's path, or the operator.
    pub name: String,
    /// How many nodes it has.
    pub nodes: usize,
    /// The elements of their weights.
    pub parameters: u64,
    /// The bytes that those take.
    pub bytes: u64,
    /// Their multiply-accumulates.
    pub macs: Size,
    /// Whether some could not be counted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub macs_is_partial: bool,
    #[serde(skip)]
    macs_in_brief: String,
}

impl LoadedModel {
    /// Counts parameters and multiply-accumulates, by operator and by scope down to `depth` levels.
    ///
    /// ```
    /// use onnxtui::Loader;
    ///
    /// let macs = |batch: u64| -> onnxtui::Result<_> {
    ///     let loader = Loader::new().axis("batch", batch).axis("length", 9);
    ///     Ok(loader.load_path("assets/tagger.onnx")?.cost(2).macs.fixed().unwrap())
    /// };
    /// assert_eq!(macs(4)?, 4 * macs(1)?);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn cost(&self, depth: usize) -> CostReport<'_> {
        let cost = Cost::new(self, self.shapes());
        let aliases = Aliases::of(self.axes());
        let size = |size: Dim| match size.constant() {
            Some(number) => Size::declared(number),
            None => size
                .known()
                .map_or(Size::Unknown, |size| Size::Symbol(cost.dims.text(size))),
        };
        let brief = |macs| aliases.brief(&cost.dims.table(), macs);
        let entry = |group: Group| CostEntry {
            name: group.name,
            nodes: group.nodes,
            parameters: group.figures.parameters,
            bytes: group.figures.bytes,
            macs: size(group.figures.macs.counted),
            macs_is_partial: group.figures.macs.is_partial,
            macs_in_brief: group.figures.macs.brief(brief),
        };
        let totals = Totals::of(self);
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
                aliases.shorten(&cost.peak().text(self, &cost.dims)),
            ],
            ["not counted".into(), join(&cost.uncounted, ", ")],
            [
                "axes".into(),
                aliases.legend(|name| !self.overrides().axes.contains_key(name)),
            ],
        ];
        let peak = match cost.peak().bytes(&cost.dims).known() {
            Some(bytes) => size(bytes),
            None => Size::Symbol(cost.peak_expression()),
        };
        CostReport {
            parameters: totals.parameters,
            bytes: totals.bytes,
            macs: size(cost.total_macs().counted),
            macs_is_partial: cost.total_macs().is_partial,
            uncounted: cost.uncounted.iter().copied().collect(),
            peak_activation_bytes: peak,
            peak_node: cost.peak().node().map(|node| self.node(node).label()),
            peak_is_partial: cost.peak_is_partial,
            scopes: cost.by_scope(depth).into_iter().map(entry).collect(),
            operators: cost.by_operator().into_iter().map(entry).collect(),
            facts: facts
                .into_iter()
                .filter(|[_, value]| !value.is_empty())
                .collect(),
        }
    }
}

impl CostReport<'_> {
    /// Writes what `onnxtui cost` prints.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        table(out, "", || self.facts.iter().cloned())?;
        for (title, entries) in [("scope", &self.scopes), ("operator", &self.operators)] {
            if entries.is_empty() {
                continue;
            }
            let columns = entries
                .iter()
                .map(|entry| width(&entry.macs_in_brief))
                .fold(7, usize::max);
            let line = |name: &str, [nodes, parameters, bytes, macs]: [&str; 4]| {
                [
                    name.to_owned(),
                    format!("{nodes:>7} {parameters:>7} {bytes:>9} {macs:>columns$}"),
                ]
            };
            let row = |entry: &CostEntry| {
                let [nodes, parameters, bytes] = [
                    grouped(entry.nodes),
                    magnitude(entry.parameters),
                    byte_size(entry.bytes),
                ];
                line(
                    &entry.name,
                    [&nodes, &parameters, &bytes, &entry.macs_in_brief],
                )
            };
            let heading = line(title, ["nodes", "params", "bytes", "MACs"]);
            writeln!(out)?;
            table(out, "", || {
                std::iter::once(heading.clone()).chain(entries.iter().map(row))
            })?;
        }
        Ok(())
    }
}
