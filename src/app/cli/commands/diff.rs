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
use crate::inspect::diff::{Diff, Entry, Fate};

/// Show what differs between two models; exits 1 if anything does
#[derive(Args)]
pub struct DiffCommand {
    #[command(flatten)]
    pub(super) model: ModelArgs,
    /// The model to compare it with
    pub(super) other: PathBuf,
    /// List every change, not only the first ten of each kind
    #[arg(long)]
    pub(super) all: bool,
}

impl Run for DiffCommand {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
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
        let diff = diff.context("cancelled")?;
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
    for group in diff.groups() {
        writeln!(out, "\n{} {}", group.fate.sign(), printable(&group.title))?;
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
