//! What differs from another model, or from a checkpoint.

use std::io::{self, Write};
use std::path::Path;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::serialise::{Object, optional_number};
use super::text::table;
use crate::base::error::{Error, Result};
use crate::base::text::{grouped, printable};
use crate::base::threads;
use crate::inspect::Progress;
use crate::inspect::checkpoint::{self, Checkpoint};
use crate::inspect::diff::tolerance::Tolerance;
use crate::inspect::diff::{ChangeKind, Diff, Entry};
use crate::loader::LoadedModel;

const SHOWN_MEMBERS: usize = 10;

/// How much of a long list the text shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// The first few, and how many more there are.
    Brief,
    /// All of it.
    All,
}

/// What [`LoadedModel::diff`] found.
pub struct DiffReport(Diff);

/// A node, a weight, a port or another part that differs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiffEntry<'d> {
    /// Its label or name.
    pub label: &'d str,
    /// What it is, such as `node`, `weight` or `input`.
    pub kind: &'static str,
    /// The path of its graph.
    pub graph: &'d str,
    /// A node's operator.
    pub op: Option<&'d str>,
    /// What has changed in it.
    pub changes: Vec<DiffChange<'d>>,
    /// The weights that come or go with a node.
    pub weights: &'d [String],
    /// How far apart its elements are at most.
    #[serde(serialize_with = "optional_number")]
    pub largest_difference: Option<f64>,
    /// How many of them differ.
    pub differing_elements: Option<u64>,
    /// What explains it, such as `quantised`.
    pub cause: Option<&'static str>,
}

/// One change in a [`DiffEntry`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiffChange<'d> {
    /// Its kind, such as `attribute`, `wiring` or `values`.
    pub what: &'static str,
    /// The attribute or the port.
    pub at: Option<&'d str>,
    /// The first model's side, in words.
    pub before: Option<&'d str>,
    /// The other model's.
    pub after: Option<&'d str>,
}

/// What [`LoadedModel::diff_checkpoint`] found.
pub struct CheckpointReport<'m> {
    model: &'m LoadedModel,
    pub(crate) comparison: checkpoint::Comparison,
}

/// A weight of the model with its partner in the checkpoint. Either may be absent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckpointEntry<'d> {
    /// Its name in the model.
    pub name: Option<&'d str>,
    /// Its name in the checkpoint.
    pub other: Option<&'d str>,
    /// The slice of the model's weight that is meant, such as `[:, 0:384]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<&'d str>,
    /// The slice of the checkpoint's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_part: Option<&'d str>,
    /// The BatchNormalization that is folded into it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folded_with: Option<&'d str>,
    /// `equal`, `transposed`, `cast`, `folded`, `quantised`, `absent` or `differs`.
    pub relation: &'static str,
    /// After transposing, folding and dequantising. `None` if the shapes differ.
    #[serde(serialize_with = "optional_number")]
    pub largest_difference: Option<f64>,
}

impl LoadedModel {
    /// Matches the nodes of two models, and lists what differs. It reads the weights of both.
    ///
    /// ```
    /// use onnxtui::{Edit, Loader, Tolerance};
    ///
    /// let model = Loader::new().load_path("assets/tagger.onnx")?;
    /// let mut editor = model.edit()?;
    /// editor.apply(Edit::op_type(model.find("op:Relu")[0].id(), "Tanh"))?;
    /// let diff = model.diff(&editor.model()?, &Tolerance::new())?;
    /// assert_eq!(diff.changed().next().unwrap().changes[0].after, Some("Tanh"));
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn diff(&self, other: &Self, tolerance: &Tolerance) -> Result<DiffReport> {
        self.diff_reporting(other, tolerance, &|_| true)
    }

    pub(crate) fn diff_reporting(
        &self,
        other: &Self,
        tolerance: &Tolerance,
        progress: Progress<'_>,
    ) -> Result<DiffReport> {
        let shapes = threads::join(|| self.shapes(), || other.shapes());
        let diff = Diff::new([self, other], [shapes.0, shapes.1], progress);
        let mut diff = diff.ok_or_else(|| Error::input("cancelled"))?;
        tolerance.apply(&mut diff);
        Ok(DiffReport(diff))
    }

    /// Pairs the weights with those of a `.safetensors` file, its index or its folder.
    ///
    /// ```no_run
    /// let model = onnxtui::Loader::new().load_path("model.onnx")?;
    /// assert!(model.diff_checkpoint("model.safetensors", &onnxtui::Tolerance::new())?.passes());
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn diff_checkpoint(
        &self,
        path: impl AsRef<Path>,
        tolerance: &Tolerance,
    ) -> Result<CheckpointReport<'_>> {
        self.diff_checkpoint_reporting(path.as_ref(), tolerance, &|_| true)
    }

    pub(crate) fn diff_checkpoint_reporting(
        &self,
        path: &Path,
        tolerance: &Tolerance,
        progress: Progress<'_>,
    ) -> Result<CheckpointReport<'_>> {
        let mut comparison = checkpoint::compare(self, &Checkpoint::open(path)?, progress)?;
        tolerance.apply_to_checkpoint(&mut comparison);
        Ok(CheckpointReport {
            model: self,
            comparison,
        })
    }
}

impl CheckpointReport<'_> {
    /// Whether every weight has a partner that explains it.
    pub fn passes(&self) -> bool {
        self.comparison.passes()
    }

    /// The faults first, with the largest difference at their head.
    pub fn weights(&self) -> impl Iterator<Item = CheckpointEntry<'_>> {
        self.comparison.rows.iter().map(|row| CheckpointEntry {
            name: row.weight.map(|id| self.model.value(id).name()),
            other: row.other.as_deref(),
            part: row.parts[0].as_deref(),
            other_part: row.parts[1].as_deref(),
            folded_with: row.norm.as_deref(),
            relation: row.relation.name(),
            largest_difference: row.largest_difference,
        })
    }

    /// Writes what `onnxtui diff` prints.
    pub fn write_text(&self, out: &mut dyn Write, listing: Listing) -> io::Result<()> {
        DiffReport(Diff::of_checkpoint(self.model, &self.comparison)).write_text(out, listing)
    }
}

impl Serialize for CheckpointReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("weights", Vec::from_iter(self.weights()))])
    }
}

fn described(entry: &Entry) -> DiffEntry<'_> {
    let changes = entry.changes.iter().map(|change| DiffChange {
        what: change.aspect.name(),
        at: change.at.as_deref(),
        before: change.before.as_deref(),
        after: change.after.as_deref(),
    });
    DiffEntry {
        label: &entry.label,
        kind: entry.kind,
        graph: &entry.graph,
        op: entry.op.as_deref(),
        changes: changes.collect(),
        weights: &entry.weights,
        largest_difference: entry.distance.and_then(|distance| distance.largest),
        differing_elements: entry.distance.map(|distance| distance.differing),
        cause: entry.cause,
    }
}

impl Serialize for DiffReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let figures = self
            .0
            .figures
            .iter()
            .map(|figure| (&figure.name, &figure.values));
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("summary", &Object(figures.collect()))?;
        map.serialize_entry("operators", &Object(self.0.operators.clone()))?;
        map.serialize_entry("uncompared_weights", &self.0.uncompared)?;
        map.serialize_entry("added", &Vec::from_iter(self.added()))?;
        map.serialize_entry("removed", &Vec::from_iter(self.removed()))?;
        map.serialize_entry("changed", &Vec::from_iter(self.changed()))?;
        map.end()
    }
}

impl DiffReport {
    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.0.entries.is_empty()
    }

    /// What only the other model has.
    pub fn added(&self) -> impl Iterator<Item = DiffEntry<'_>> {
        self.entries(ChangeKind::Added)
    }

    /// What only the first model has.
    pub fn removed(&self) -> impl Iterator<Item = DiffEntry<'_>> {
        self.entries(ChangeKind::Removed)
    }

    /// What both have, and not alike.
    pub fn changed(&self) -> impl Iterator<Item = DiffEntry<'_>> {
        self.entries(ChangeKind::Changed)
    }

    fn entries(&self, change_kind: ChangeKind) -> impl Iterator<Item = DiffEntry<'_>> {
        self.0
            .entries
            .iter()
            .filter(move |entry| entry.change_kind == change_kind)
            .map(described)
    }

    /// Writes what `onnxtui diff` prints.
    pub fn write_text(&self, out: &mut dyn Write, listing: Listing) -> io::Result<()> {
        let diff = &self.0;
        let summary = diff.summary();
        table(out, "", || summary.iter().cloned())?;
        for (index, group) in diff.groups().iter().enumerate() {
            let gap = if index == 0 && summary.is_empty() {
                ""
            } else {
                "\n"
            };
            writeln!(out, "{gap}{} {}", group.sign(), printable(&group.title))?;
            let shown = if listing == Listing::All {
                usize::MAX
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
}
