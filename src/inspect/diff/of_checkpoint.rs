//! The comparison with a checkpoint, in the form of a diff.

use super::{ChangeKind, Diff, Entry};
use crate::base::text::{counted, grouped, join, rounded};
use crate::inspect::checkpoint::{Comparison, Relation, WeightComparison};
use crate::ir::Model;

/// How an entry's weight stands to the checkpoint.
#[derive(Clone, Debug)]
pub struct RelationGroup {
    pub relation: Relation,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub other: Option<String>,
    pub details: Vec<String>,
}

impl RelationGroup {
    pub fn headline(&self, change_kind: ChangeKind) -> &'static str {
        match (self.relation, change_kind) {
            (Relation::Absent, ChangeKind::Added) => "only in the checkpoint",
            (Relation::Absent, _) => "only in the model",
            (Relation::Differs, _) => "with other values",
            (relation, _) => relation.name(),
        }
    }
}

/// `[:, 0:384] is query.weight`, unless the label says it all.
fn correspondence(row: &WeightComparison, label: &str) -> Option<String> {
    let (Some(_), Some(other)) = (row.weight, &row.other) else {
        return row.parts.iter().flatten().next().cloned();
    };
    match &row.parts {
        [None, None] if label.ends_with(other.as_str()) => None,
        [Some(part), _] => Some(format!("{part} is {other}")),
        [None, part] => Some(format!("is {other}{}", part.as_deref().unwrap_or_default())),
    }
}

impl Diff {
    pub fn of_checkpoint(model: &Model, comparison: &Comparison) -> Self {
        let entry = |row: &WeightComparison| {
            let weight = row.weight.map(|id| model.value(id));
            let mut entry = match (weight, &row.other) {
                (Some(weight), Some(_)) => Entry::of_value(ChangeKind::Changed, "weight", weight),
                (Some(weight), None) => Entry::of_value(ChangeKind::Removed, "weight", weight),
                (None, other) => Entry::new(
                    ChangeKind::Added,
                    "weight",
                    other.as_deref().unwrap_or_default(),
                ),
            };
            let is_mere_rounding = row.relation == Relation::Folded;
            let largest = row
                .largest_difference
                .filter(|&largest| largest != 0.0 && !is_mere_rounding);
            let details = [
                correspondence(row, &entry.label),
                row.norm
                    .as_ref()
                    .map(|norm| format!("with {norm} folded in")),
                largest.map(|largest| format!("largest difference {}", rounded(largest, 4))),
                row.largest_difference
                    .is_none()
                    .then(|| join(row.types.iter().flatten(), " against ")),
            ];
            entry.kinship = Some(RelationGroup {
                relation: row.relation,
                other: row.other.clone(),
                details: details.into_iter().flatten().collect(),
            });
            entry
        };
        Self {
            entries: comparison.rows.iter().map(entry).collect(),
            is_with_checkpoint: true,
            has_no_match: comparison.has_no_match,
            ..Self::default()
        }
    }

    /// `all 21 weights are kept`, or how many are not.
    pub(super) fn checkpoint_tally(&self) -> String {
        if self.has_no_match {
            return "nothing was compared, since the two have no trained weight in common".into();
        }
        let count = |wanted: Relation| {
            let relations = self.entries.iter().filter_map(|of| of.kinship.as_ref());
            relations.filter(|group| group.relation == wanted).count()
        };
        let [changed, absent] = [Relation::Differs, Relation::Absent].map(count);
        let kept = self.entries.len() - changed - absent;
        let faults = [(changed, "changed"), (absent, "on one side only")]
            .into_iter()
            .filter(|&(count, _)| count > 0);
        let faults = faults.map(|(count, what)| format!("{} {what}", grouped(count)));
        if changed + absent == 0 {
            format!("{} kept, none changed or missing", counted(kept, "weight"))
        } else {
            format!("{}, {} kept", join(faults, ", "), grouped(kept))
        }
    }
}
