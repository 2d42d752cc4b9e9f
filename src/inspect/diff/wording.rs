//! A diff in words: its entries in groups of the same kind of change.

use hashbrown::HashMap;

use super::{Aspect, Change, ChangeKind, Diff, Entry, Figure};
use crate::base::text::{counted, grouped, join, rounded};

/// The summary lists unchanged inputs and outputs only if there are this few.
const MAX_EQUAL_PORTS: usize = 6;
/// The differences that change no result.
const HARMLESS: [Aspect; 3] = [Aspect::Default, Aspect::Notes, Aspect::EqualConstant];

pub struct Group {
    pub change_kind: ChangeKind,
    pub is_difference: bool,
    pub title: String,
    /// Indices of entries.
    pub members: Vec<usize>,
}

impl Group {
    pub fn sign(&self) -> &'static str {
        if self.is_difference {
            self.change_kind.sign()
        } else {
            "="
        }
    }
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        ["changed", "removed", "added"][self as usize]
    }

    pub fn sign(self) -> &'static str {
        ["~", "-", "+"][self as usize]
    }
}

impl Change {
    pub fn text(&self) -> String {
        let place = match (&self.at, self.aspect) {
            (None, aspect) => aspect.name().to_owned(),
            (Some(at), Aspect::Type) => format!("{at} type"),
            (Some(at), Aspect::OutputName) => format!("{at} name"),
            (Some(at), _) => at.clone(),
        };
        let [before, after] = [&self.before, &self.after].map(|text| {
            text.as_deref()
                .filter(|text| !text.is_empty())
                .unwrap_or("none")
        });
        if self.before.is_none() && self.after.is_none() {
            format!("{place} changed")
        } else {
            format!("{place}: {before} -> {after}")
        }
    }
}

impl Entry {
    fn has(&self, aspect: Aspect) -> bool {
        self.changes.iter().any(|change| change.aspect == aspect)
    }

    /// Whether every change is of one of these aspects, or is harmless.
    fn only_has(&self, aspects: &[Aspect]) -> bool {
        let is_harmless = |aspect| HARMLESS.contains(&aspect);
        let mut changed = self.changes.iter().map(|change| change.aspect);
        changed.all(|aspect| is_harmless(aspect) || aspects.contains(&aspect))
    }

    /// What the entry is, and what happened to it. Entries that agree in both form a group.
    fn headline(&self) -> (&str, String) {
        let subject = self.op.as_deref().unwrap_or(self.kind);
        if let Some(kinship) = &self.kinship {
            return (subject, kinship.headline(self.change_kind).into());
        }
        let of_op = self.changes.iter().find(|of| of.aspect == Aspect::Op);
        let new_op = of_op.and_then(|change| change.after.as_deref());
        let verb = self.change_kind.name();
        match (self.change_kind, self.cause, new_op) {
            (ChangeKind::Changed, Some(cause), Some(op)) => (subject, format!("{cause}, now {op}")),
            (ChangeKind::Changed, Some(cause), None) => (subject, cause.into()),
            (ChangeKind::Changed, None, Some(op)) => (subject, format!("turned into {op}")),
            (ChangeKind::Changed, ..) => match self.general_headline() {
                Some(what) => (self.kind, what.into()),
                None => (subject, self.changed_aspects()),
            },
            (_, Some(_), _) => (self.kind, format!("{verb} with the quantisation")),
            (_, None, _) => (subject, verb.into()),
        }
    }

    /// What happened, if it is a change whose entries are grouped whatever their operator.
    fn general_headline(&self) -> Option<&'static str> {
        use Aspect::{Default, EqualConstant, Name, OutputName, Type};
        let is_harmless = self.only_has(&[]);
        let is_renaming = self.only_has(&[Name, OutputName]);
        Some(match self.kind {
            _ if is_harmless && self.has(EqualConstant) => {
                "reading an equal constant from elsewhere"
            }
            _ if is_harmless && self.has(Default) => "with defaults spelled out or left out",
            _ if is_harmless => "with other notes",
            "weight" if self.has(Type) => "of another type or shape",
            _ if is_renaming && self.has(Name) => "renamed",
            _ if is_renaming => "with outputs renamed",
            "node" if self.only_has(&[Name, OutputName, Type]) => "with other output types",
            _ => return None,
        })
    }

    /// As in `with other attributes and wiring`.
    fn changed_aspects(&self) -> String {
        let nouns = [
            (Aspect::Attribute, "attributes"),
            (Aspect::Wiring, "wiring"),
            (Aspect::Values, "values"),
        ];
        let found = nouns.iter().filter(|&&(aspect, _)| self.has(aspect));
        let found = join(found.map(|(_, noun)| noun), " and ");
        if found.is_empty() || matches!(self.kind, "opset" | "metadata") {
            return "changed".into();
        }
        format!("with other {found}")
    }

    /// The label, with the graph in front unless that is the main one.
    pub fn place(&self) -> String {
        if self.graph.is_empty() {
            self.label.clone()
        } else {
            format!("{}>{}", self.graph, self.label)
        }
    }

    /// One line for each change.
    pub fn details(&self) -> Vec<String> {
        if let Some(kinship) = &self.kinship {
            return kinship.details.clone();
        }
        let mut lines = Vec::new();
        if let Some(distance) = self.distance {
            let [differing, count] = [distance.differing, distance.count].map(grouped);
            let mut line = format!("{differing} of {count} differ");
            if let Some(largest) = distance.largest {
                line = format!("largest difference {}, {line}", rounded(largest, 4));
            }
            if distance.is_dequantised {
                line += " once dequantised";
            }
            lines.push(line);
        }
        for change in &self.changes {
            if self.distance.is_none() || change.before.is_some() || change.after.is_some() {
                lines.push(change.text());
            }
        }
        if !self.weights.is_empty() {
            lines.push(format!("weights: {}", self.weights.join(", ")));
        }
        lines
    }

    /// The details that its group's title does not imply.
    pub fn gist(&self) -> String {
        match (self.cause, self.distance) {
            (Some(_), Some(_)) => self.details().swap_remove(0),
            (Some(_), None) if self.change_kind == ChangeKind::Changed => String::new(),
            (Some(_), None) => self.op.clone().unwrap_or_default(),
            (None, _) => join(self.details(), "; ")
                .trim_start_matches("values: ")
                .into(),
        }
    }
}

impl Diff {
    /// Changes to the structure come first, then other values from the largest down, and last what
    /// merely follows from those or changes no result.
    pub fn groups(&self) -> Vec<Group> {
        let mut indices = HashMap::new();
        let mut groups = Vec::new();
        for (member, entry) in self.entries.iter().enumerate() {
            let index = *indices
                .entry((entry.change_kind, entry.kind, entry.headline()))
                .or_insert(groups.len());
            if index == groups.len() {
                groups.push(Group {
                    change_kind: entry.change_kind,
                    is_difference: entry.is_difference(),
                    title: String::new(),
                    members: Vec::new(),
                });
            }
            groups[index].members.push(member);
        }
        for group in &mut groups {
            let first = &self.entries[group.members[0]];
            let count = group.members.len();
            group.title = match first.headline() {
                ("metadata", what) => format!("{} {what}", counted(count, "metadata field")),
                (subject, what) if subject == first.kind => {
                    format!("{} {what}", counted(count, subject))
                }
                (op, what) => format!("{} {op} {what}", grouped(count)),
            };
        }
        if !self.is_with_checkpoint {
            groups.sort_by_key(|group| {
                let first = &self.entries[group.members[0]];
                let is_changed = group.change_kind == ChangeKind::Changed;
                let is_cosmetic = is_changed && first.only_has(&[Aspect::Name, Aspect::OutputName]);
                let follows = is_changed && first.kind == "node" && first.headline().0 == "node";
                let of_rewiring = [
                    Aspect::Name,
                    Aspect::OutputName,
                    Aspect::Type,
                    Aspect::Wiring,
                ];
                let is_only_rewired =
                    is_changed && first.only_has(&of_rewiring) && first.has(Aspect::Wiring);
                let by_size =
                    (first.distance.is_some() && first.cause.is_none()).then_some(group.members[0]);
                (
                    matches!(first.kind, "opset" | "metadata"),
                    is_cosmetic,
                    follows,
                    is_only_rewired,
                    by_size,
                    group.change_kind,
                    first.kind == "weight",
                    std::cmp::Reverse(group.members.len()),
                )
            });
        }
        groups
    }

    /// The summary in one line.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn brief_summary(&self) -> String {
        let totals = self.figures.iter().rev().take(3).rev();
        let text = |figure: &Figure| match &figure.values {
            [a, b] if a == b => format!("{} {a}", figure.name),
            [a, b] => format!("{} {a} -> {b}", figure.name),
        };
        join(totals.map(text), ", ")
    }

    /// The summary's rows: a name, then what each model has. Where they agree, the second is empty.
    pub fn summary(&self) -> Vec<[String; 3]> {
        let is_equal_port =
            |figure: &&Figure| figure.name.contains(' ') && figure.values[0] == figure.values[1];
        let has_many = self.figures.iter().filter(is_equal_port).count() > MAX_EQUAL_PORTS;
        let figures = self
            .figures
            .iter()
            .filter(|figure| !(has_many && is_equal_port(figure)))
            .map(|figure| (figure.name.clone(), figure.values.clone()));
        let operators = self.operators.iter();
        let operators = operators.map(|(op, counts)| (format!("  {op}"), counts.map(grouped)));
        let row = |(name, values): (String, [String; 2])| match values {
            [a, b] if a == b => [name, a, String::new()],
            [a, b] => [name, a, format!("-> {b}")],
        };
        let mut rows: Vec<_> = figures.map(row).collect();
        // The operators go under the count of nodes, which parameters and bytes follow.
        let after_nodes = rows.len().saturating_sub(2);
        rows.splice(after_nodes..after_nodes, operators.map(row));
        rows
    }

    /// `2 changed, 1 added`.
    pub fn tally(&self) -> String {
        if self.is_with_checkpoint {
            return self.checkpoint_tally();
        }
        let mut counts = Vec::new();
        for kind in [ChangeKind::Changed, ChangeKind::Removed, ChangeKind::Added] {
            let entries = self.entries.iter();
            if let count @ 1.. = entries.filter(|entry| entry.change_kind == kind).count() {
                counts.push(format!("{} {}", grouped(count), kind.name()));
            }
        }
        let mut text = counts.join(", ");
        if text.is_empty() {
            text += "no differences";
        }
        if self.uncompared > 0 {
            let weights = counted(self.uncompared, "weight");
            text += &format!("; {weights} could not be read in either");
        }
        text
    }
}
