//! The state of the Diff tab: the model against a second one, or else against its own file.

use std::sync::Arc;

use super::cursor::{Cursor, Motion};
use super::jobs::{Job, Opened};
use super::keys::Action;
use super::layout::{Pane, Tab};
use super::state::Explorer;
use crate::inspect::Progress;
use crate::inspect::diff::wording::Group;
use crate::inspect::diff::{Diff, Entry, Fate};
use crate::shape::Overrides;

/// A larger group starts folded.
const MAX_OPEN_MEMBERS: usize = 10;

#[derive(Clone)]
pub struct Question {
    sides: [Arc<Opened>; 2],
    overrides: Overrides,
}

pub struct Answer {
    pub diff: Diff,
    pub summary: Vec<[String; 3]>,
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy)]
pub enum Row {
    Summary(usize),
    Gap,
    Group(usize),
    Member(usize, usize),
}

#[derive(Default)]
pub struct Comparing {
    asked: Option<Question>,
    /// The share of the weights that has been read, while that goes on.
    pub progress: Option<f64>,
    pub answer: Option<Answer>,
    pub open: Vec<bool>,
    pub rows: Vec<Row>,
    pub cursor: Cursor,
}

impl Question {
    pub fn answer(&self, progress: Progress<'_>) -> Option<Answer> {
        let [a, b] = self.sides.each_ref().map(|side| {
            side.model
                .shapes_under(&side.model.applicable(&self.overrides))
                .ok()
        });
        let diff = Diff::new(
            self.sides.each_ref().map(|side| &side.model),
            [&*a?, &*b?],
            progress,
        )?;
        Some(Answer {
            summary: diff.summary(),
            groups: diff.groups(),
            diff,
        })
    }
}

impl Comparing {
    pub fn take(&mut self, answer: Answer) {
        self.open = answer
            .groups
            .iter()
            .map(|group| group.members.len() <= MAX_OPEN_MEMBERS)
            .collect();
        self.answer = Some(answer);
        self.progress = None;
        self.list();
    }

    fn list(&mut self) {
        let Some(answer) = &self.answer else { return };
        self.rows = (0..answer.summary.len())
            .map(Row::Summary)
            .chain([Row::Gap])
            .collect();
        for (index, group) in answer.groups.iter().enumerate() {
            self.rows.push(Row::Group(index));
            self.rows.extend(
                group
                    .members
                    .iter()
                    .filter(|_| self.open[index])
                    .map(|&entry| Row::Member(index, entry)),
            );
        }
        self.cursor.index = self.cursor.index.min(self.rows.len() - 1);
    }

    pub fn selected(&self) -> Option<&Entry> {
        let &Row::Member(_, entry) = self.rows.get(self.cursor.index)? else {
            return None;
        };
        Some(&self.answer.as_ref()?.diff.entries[entry])
    }

    fn set_open(&mut self, group: usize, open: bool, height: usize) {
        self.open[group] = open;
        self.list();
        let row = self
            .rows
            .iter()
            .position(|row| matches!(row, &Row::Group(other) if other == group));
        self.cursor
            .go(Motion::To(row.unwrap_or(0)), self.rows.len(), height);
    }
}

impl Explorer {
    pub fn refresh_comparison(&mut self) {
        let sides = match &self.files.other {
            _ if self.tab != Tab::Diff => return,
            Some((_, other)) => [self.opened.clone(), other.clone()],
            None => [self.editing.base.clone(), self.opened.clone()],
        };
        let is_asked = |asked: &Question| {
            asked.overrides == self.axes.overrides
                && asked
                    .sides
                    .iter()
                    .zip(&sides)
                    .all(|(a, b)| Arc::ptr_eq(a, b))
        };
        if !self.comparing.asked.as_ref().is_some_and(is_asked) {
            let question = Question {
                sides,
                overrides: self.axes.overrides.clone(),
            };
            self.comparing.asked = Some(question.clone());
            self.comparing.progress = Some(0.0);
            self.run(Job::Compare(question));
        }
    }

    /// Returns whether the action was this tab's own.
    pub fn act_on_comparison(&mut self, action: Action) -> bool {
        let height = self.height(Pane::Diff);
        let comparing = &mut self.comparing;
        match (action, comparing.rows.get(comparing.cursor.index).copied()) {
            (Action::Swap, _) => self.swap_models(),
            (Action::Fold, Some(Row::Group(group) | Row::Member(group, _))) => {
                comparing.set_open(group, false, height);
            }
            (Action::Unfold, Some(Row::Group(group))) => comparing.set_open(group, true, height),
            (Action::Accept, Some(Row::Group(group))) => {
                comparing.set_open(group, !comparing.open[group], height);
            }
            (Action::Accept, Some(Row::Member(..))) => self.go_to_difference(),
            _ => return false,
        }
        true
    }

    fn go_to_difference(&mut self) {
        let (Some(entry), opened) = (self.comparing.selected(), self.opened.clone()) else {
            return;
        };
        // Edits keep the ids of nodes, but may shift those of values.
        let value = opened
            .model
            .values()
            .find(|value| Some(value.id()) == entry.value);
        match (entry.node, value) {
            _ if entry.fate == Fate::Added && self.files.other.is_some() => {
                self.notice = Some("only the other model has this; s swaps the two".into());
            }
            (Some(node), _) => self.go_to_node(node),
            (None, Some(value)) => self.go_to_definition(value),
            (None, None) => {}
        }
    }
}
