//! A diff in words: its entries in groups of the same kind of change.

use hashbrown::HashMap;

use super::{Aspect, Change, ChangeKind, Diff, Entry, Figure};
use crate::base::text::{counted, grouped, join, rounded};

/// The summary lists unchanged inputs and outputs only if there are this few.
const MAX_EQUAL_PORTS: usize = 6;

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

    /// Differences that change no result are passed over.
    fn only_has(&self, aspects: &[Aspect]) -> bool {
        let is_idle = |aspect| {
            matches!(
                aspect,
                Aspect::Default | Aspect::Notes | Aspect::EqualConstant
            )
        };
        self.changes
            .iter()
            .all(|change| is_idle(change.aspect) || aspects.contains(&change.aspect))
    }

    /// What the entry is, and what happened to it. Entries that agree in both form a group.
    fn headline(&self) -> (&str, String) {
        let subject = self.op.as_deref().unwrap_or(self.kind);
        if let Some(kinship) = &self.kinship {
            return (subject, kinship.headline(self.change_kind).into());
        }
        let new_op = self
            .changes
            .iter()
            .find(|change| change.aspect == Aspect::Op)
            .and_then(|change| change.after.as_deref());
        match (self.change_kind, self.cause, new_op) {
            (ChangeKind::Changed, Some(cause), Some(op)) => (subject, format!("{cause}, now {op}")),
            (ChangeKind::Changed, Some(cause), None) => (subject, cause.into()),
            (ChangeKind::Changed, None, Some(op)) => (subject, format!("turned into {op}")),
            (ChangeKind::Changed, ..) if self.only_has(&[]) && self.has(Aspect::EqualConstant) => {
                (self.kind, "reading an equal constant from elsewhere".into())
            }
            (ChangeKind::Changed, ..) if self.only_has(&[]) && self.has(Aspect::Default) => {
                (self.kind, "with defaults spelled out or left out".into())
            }
            (ChangeKind::Changed, ..) if self.only_has(&[]) => {
                (self.kind, "with other notes".into())
            }
            (ChangeKind::Changed, ..) if self.kind == "weight" && self.has(Aspect::Type) => {
                (self.kind, "of another type or shape".into())
            }
            (ChangeKind::Changed, ..) if self.only_has(&[Aspect::Name, Aspect::OutputName]) => (
                self.kind,
                if self.has(Aspect::Name) {
                    "renamed"
                } else {
                    "with outputs renamed"
                }
                .into(),
            ),
            (ChangeKind::Changed, ..)
                if self.kind == "node"
                    && self.only_has(&[Aspect::Name, Aspect::OutputName, Aspect::Type]) =>
            {
                (self.kind, "with other output types".into())
            }
            (ChangeKind::Changed, ..) => {
                let nouns = [
                    (Aspect::Attribute, "attributes"),
                    (Aspect::Wiring, "wiring"),
                    (Aspect::Values, "values"),
                ];
                let found = join(
                    nouns
                        .iter()
                        .filter(|&&(aspect, _)| self.has(aspect))
                        .map(|(_, noun)| noun),
                    " and ",
                );
                (
                    subject,
                    if found.is_empty() || matches!(self.kind, "opset" | "metadata") {
                        "changed".into()
                    } else {
                        format!("with other {found}")
                    },
                )
            }
            (change_kind, Some(_), _) => (
                self.kind,
                format!("{} with the quantisation", change_kind.name()),
            ),
            (change_kind, None, _) => (subject, change_kind.name().into()),
        }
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
        let distance = self.distance.map(|distance| {
            let largest = distance
                .largest
                .map(|largest| format!("largest difference {}, ", rounded(largest, 4)))
                .unwrap_or_default();
            let manner = if distance.is_dequantised {
                " once dequantised"
            } else {
                ""
            };
            format!(
                "{largest}{} of {} differ{manner}",
                grouped(distance.differing),
                grouped(distance.count)
            )
        });
        let is_told = |change: &&Change| {
            self.distance.is_some() && change.before.is_none() && change.after.is_none()
        };
        let changes = self
            .changes
            .iter()
            .filter(|change| !is_told(change))
            .map(Change::text);
        let weights = Some(&self.weights)
            .filter(|weights| !weights.is_empty())
            .map(|weights| format!("weights: {}", join(weights, ", ")));
        distance.into_iter().chain(changes).chain(weights).collect()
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
                let is_only_rewired = is_changed
                    && first.only_has(&[
                        Aspect::Name,
                        Aspect::OutputName,
                        Aspect::Type,
                        Aspect::Wiring,
                    ])
                    && first.has(Aspect::Wiring);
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
        join(
            totals.map(
                |Figure {
                     name,
                     values: [a, b],
                 }| {
                    if a == b {
                        format!("{name} {a}")
                    } else {
                        format!("{name} {a} -> {b}")
                    }
                },
            ),
            ", ",
        )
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
        let operators = self
            .operators
            .iter()
            .map(|(op, counts)| (format!("  {op}"), counts.map(grouped)));
        let row = |(name, [a, b]): (String, [String; 2])| {
            [
                name,
                a.clone(),
                if a == b {
                    String::new()
                } else {
                    format!("-> {b}")
                },
            ]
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
        let count = |change_kind: ChangeKind| {
            (
                self.entries
                    .iter()
                    .filter(|entry| entry.change_kind == change_kind)
                    .count(),
                change_kind.name(),
            )
        };
        let counts = [ChangeKind::Changed, ChangeKind::Removed, ChangeKind::Added]
            .map(count)
            .into_iter()
            .filter(|&(count, _)| count > 0);
        let found = join(
            counts.map(|(count, change_kind)| format!("{} {change_kind}", grouped(count))),
            ", ",
        );
        let unread = (self.uncompared > 0).then(|| {
            format!(
                "; {} could not be read in either",
                counted(self.uncompared, "weight")
            )
        });
        format!(
            "{}{}",
            if found.is_empty() {
                "no differences"
            } else {
                &found
            },
            unread.unwrap_or_default()
        )
    }
}
