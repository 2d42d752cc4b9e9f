//! `onnxtui diff`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use serde::{Serialize, Serializer};

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::output::json::{self, Object, Scalar, double};
use crate::app::cli::output::table;
use crate::app::cli::progress::Meter;
use crate::base::text::{grouped, printable};
use crate::inspect::checkpoint::{self, Checkpoint};
use crate::inspect::diff::overlook::{KINDS, Tolerance};
use crate::inspect::diff::{Diff, Entry, Fate};
use clap::builder::PossibleValuesParser;

/// Show what differs from another model or a checkpoint
#[derive(Args)]
pub struct DiffCommand {
    #[command(flatten)]
    model: ModelArgs,
    /// The model to compare it with, or a checkpoint: a .safetensors file, its index or its folder
    other: PathBuf,
    /// List every change, not only the first ten of each kind
    #[arg(long)]
    all: bool,
    /// Take elements that are no further apart than this for equal
    #[arg(long, value_name = "X", value_parser = tolerance)]
    atol: Option<f64>,
    /// Leave out one kind of difference
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = PossibleValuesParser::new(KINDS))]
    ignore: Vec<String>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&number: &f64| number >= 0.0)
        .ok_or("expected a number from 0 up, such as 1e-5")
}

impl DiffCommand {
    pub(super) fn of(model: ModelArgs, other: PathBuf) -> Self {
        Self {
            model,
            other,
            all: false,
            atol: None,
            ignore: Vec::new(),
        }
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance {
            absolute: self.atol,
            ignored: self.ignore.clone(),
        }
    }

    fn with_checkpoint(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let checkpoint = Checkpoint::open(&self.other)?;
        let meter = Meter::of_shares();
        let mut comparison = checkpoint::compare(model, &checkpoint, &|share| meter.reach(share))?;
        drop(meter);
        self.tolerance().apply_to_checkpoint(&mut comparison);
        let weights = comparison.rows.iter().map(|row| WeightJson {
            name: row.weight.map(|id| model.value(id).name()),
            other: row.other.as_deref(),
            part: row.parts[0].as_deref(),
            other_part: row.parts[1].as_deref(),
            folded_with: row.norm.as_deref(),
            relation: row.relation.name(),
            largest_difference: row.largest_difference.map(double),
        });
        output::unless_closed(match self.model.json {
            true => json::line(
                out,
                &CheckpointJson {
                    weights: weights.collect(),
                },
            ),
            false => text(out, &Diff::of_checkpoint(model, &comparison), self.all),
        })?;
        if comparison.is_void && self.model.json {
            output::say(Diff::of_checkpoint(model, &comparison).tally());
        }
        Ok(ExitCode::from(u8::from(!comparison.passes())))
    }
}

#[derive(Serialize)]
struct WeightJson<'d> {
    name: Option<&'d str>,
    other: Option<&'d str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<&'d str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    other_part: Option<&'d str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folded_with: Option<&'d str>,
    relation: &'static str,
    largest_difference: Option<Scalar>,
}

#[derive(Serialize)]
struct CheckpointJson<'d> {
    weights: Vec<WeightJson<'d>>,
}

impl Run for DiffCommand {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        if Checkpoint::is_at(&self.other) {
            return self.with_checkpoint(out);
        }
        let models = self.model.file().load_pair(&self.other, &|_| {})?;
        std::thread::scope(|scope| {
            scope.spawn(|| models[1].shapes());
            models[0].shapes();
        });
        let meter = Meter::of_shares();
        let diff = Diff::new(
            models.each_ref(),
            models.each_ref().map(|model| model.shapes()),
            &|share| meter.reach(share),
        );
        drop(meter);
        let mut diff = diff.context("cancelled")?;
        self.tolerance().apply(&mut diff);
        output::unless_closed(if self.model.json {
            json(out, &diff)
        } else {
            text(out, &diff, self.all)
        })?;
        Ok(ExitCode::from(u8::from(!diff.entries.is_empty())))
    }
}

/// Of a group of like changes, unless all are asked for.
const SHOWN_MEMBERS: usize = 10;

#[derive(Serialize)]
struct ChangeJson<'d> {
    what: &'static str,
    at: Option<&'d str>,
    before: Option<&'d str>,
    after: Option<&'d str>,
}

#[derive(Serialize)]
struct EntryJson<'d> {
    label: &'d str,
    kind: &'static str,
    graph: &'d str,
    op: Option<&'d str>,
    changes: Vec<ChangeJson<'d>>,
    weights: &'d [String],
    largest_difference: Option<Scalar>,
    differing_elements: Option<u64>,
    cause: Option<&'static str>,
}

struct Entries<'d>(&'d Diff, Fate);

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(
            self.0
                .entries
                .iter()
                .filter(|entry| entry.fate == self.1)
                .map(entry_json),
        )
    }
}

fn entry_json(entry: &Entry) -> EntryJson<'_> {
    let changes = entry.changes.iter().map(|change| ChangeJson {
        what: change.aspect.name(),
        at: change.at.as_deref(),
        before: change.before.as_deref(),
        after: change.after.as_deref(),
    });
    EntryJson {
        label: &entry.label,
        kind: entry.kind,
        graph: &entry.graph,
        op: entry.op.as_deref(),
        changes: changes.collect(),
        weights: &entry.weights,
        largest_difference: entry
            .distance
            .and_then(|distance| distance.largest)
            .map(double),
        differing_elements: entry.distance.map(|distance| distance.differing),
        cause: entry.cause,
    }
}

#[derive(Serialize)]
struct DiffJson<'d> {
    summary: Object<&'d str, &'d [String; 2]>,
    operators: Object<&'d str, [usize; 2]>,
    uncompared_weights: usize,
    added: Entries<'d>,
    removed: Entries<'d>,
    changed: Entries<'d>,
}

pub fn json(out: &mut dyn Write, diff: &Diff) -> io::Result<()> {
    let report = DiffJson {
        summary: Object(
            diff.figures
                .iter()
                .map(|figure| (figure.name.as_str(), &figure.values))
                .collect(),
        ),
        operators: Object(
            diff.operators
                .iter()
                .map(|(op, counts)| (op.as_str(), *counts))
                .collect(),
        ),
        uncompared_weights: diff.uncompared,
        added: Entries(diff, Fate::Added),
        removed: Entries(diff, Fate::Removed),
        changed: Entries(diff, Fate::Changed),
    };
    json::line(out, &report)
}

pub fn text(out: &mut dyn Write, diff: &Diff, all: bool) -> io::Result<()> {
    let summary = diff.summary();
    table(out, "", || summary.iter().cloned())?;
    for (index, group) in diff.groups().iter().enumerate() {
        let gap = if index == 0 && summary.is_empty() {
            ""
        } else {
            "\n"
        };
        writeln!(out, "{gap}{} {}", group.sign(), printable(&group.title))?;
        let shown = if all {
            group.members.len()
        } else {
            SHOWN_MEMBERS
        };
        let members = || {
            group
                .members
                .iter()
                .take(shown)
                .map(|&member| &diff.entries[member])
        };
        table(out, "    ", || {
            members().map(|entry| [entry.place(), entry.gist()])
        })?;
        if group.members.len() > shown {
            writeln!(
                out,
                "    and {} more (--all lists them)",
                grouped(group.members.len() - shown)
            )?;
        }
    }
    writeln!(out, "\n{}", diff.tally())
}
