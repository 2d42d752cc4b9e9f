//! Leaves out the differences that the user does not care about.

use super::{Aspect, Diff, Entry};
use crate::base::error::{Error, Result};
use crate::inspect::checkpoint::{Comparison, Relation};

/// What `--ignore` takes: kinds of changes, kinds of things, and relations to a checkpoint.
pub const KINDS: &[&str] = &[
    "name",
    "attribute",
    "default",
    "wiring",
    "values",
    "type",
    "position",
    "notes",
    "op",
    "equal-constant",
    "output-name",
    "node",
    "weight",
    "input",
    "output",
    "function",
    "opset",
    "metadata",
    "quantisation",
    "absent",
];

/// The differences that a diff leaves out.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tolerance {
    pub(crate) absolute: Option<f64>,
    pub(crate) ignored: Vec<String>,
}

impl Tolerance {
    /// Leaves out none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes elements that are no further apart than this for equal.
    pub fn absolute(mut self, difference: f64) -> Self {
        self.absolute = Some(difference);
        self
    }

    /// Leaves out one kind of difference, by a name that `diff --ignore` takes, such as `name`.
    pub fn ignore(mut self, kind: &str) -> Result<Self> {
        if !KINDS.contains(&kind) {
            let kinds = KINDS.join(", ");
            return Err(Error::input(format!("\"{kind}\" is none of {kinds}")));
        }
        self.ignored.push(kind.into());
        Ok(self)
    }

    fn ignores(&self, kind: &str) -> bool {
        self.ignored.iter().any(|ignored| ignored == kind)
    }

    fn covers(&self, largest: Option<f64>) -> bool {
        largest
            .zip(self.absolute)
            .is_some_and(|(largest, allowed)| largest.is_finite() && largest <= allowed)
    }

    /// Whether anything is left of the entry.
    fn trim(&self, entry: &mut Entry) -> bool {
        let is_close = self.covers(entry.distance.and_then(|distance| distance.largest));
        let had_changes = !entry.changes.is_empty();
        entry.changes.retain(|change| match change.aspect {
            Aspect::Values if is_close => false,
            Aspect::OutputName if self.ignores(Aspect::Name.name()) => false,
            aspect => !self.ignores(aspect.name()),
        });
        let is_emptied = had_changes
            && entry.changes.is_empty()
            && entry.change_kind == super::ChangeKind::Changed;
        !(is_emptied
            || self.ignores(entry.kind)
            || entry.cause.is_some() && self.ignores("quantisation"))
    }

    pub(crate) fn apply(&self, diff: &mut Diff) {
        diff.entries.retain_mut(|entry| self.trim(entry));
    }

    /// Where nothing was compared, all that is absent stays listed.
    pub(crate) fn apply_to_checkpoint(&self, comparison: &mut Comparison) {
        if comparison.has_no_match {
            return;
        }
        let rows = &mut comparison.rows;
        rows.retain(|row| match row.relation {
            Relation::Absent => !self.ignores(Relation::Absent.name()),
            Relation::Differs => !self.ignores(Aspect::Values.name()),
            _ => true,
        });
        for row in rows {
            if row.relation == Relation::Differs && self.covers(row.largest_difference) {
                row.relation = Relation::Equal;
            }
        }
    }
}
