//! Compares two models on a worker, and lists the result in groups that fold.

use std::sync::Arc;

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{Opened, Session};
use crate::inspect::diff::Diff;
use crate::inspect::diff::wording::Group;
use crate::shape::Overrides;

/// A larger group starts folded.
const MAX_OPEN_MEMBERS: usize = 10;

#[derive(Clone)]
pub struct Compare {
    sides: [Arc<Opened>; 2],
    overrides: Overrides,
}

impl Compare {
    pub fn of(session: &Session) -> Self {
        let sides = match &session.files().other {
            Some(other) => [session.opened(), &other.opened],
            None => [session.editing().base(), session.opened()],
        };
        Self {
            sides: sides.map(Arc::clone),
            overrides: session.shapes().overrides().clone(),
        }
    }
}

impl PartialEq for Compare {
    fn eq(&self, other: &Self) -> bool {
        let mut sides = self.sides.iter().zip(&other.sides);
        self.overrides == other.overrides && sides.all(|(own, other)| Arc::ptr_eq(own, other))
    }
}

pub enum Comparing {
    Progress(f64),
    Done(Comparison),
}

impl Job for Compare {
    type News = Comparing;

    fn perform(self, worker: &Worker<'_, Comparing>) -> Option<Comparing> {
        let models = self.sides.each_ref().map(|side| side.model());
        let [first, second] =
            models.map(|model| model.shapes_under(&model.applicable(&self.overrides)).ok());
        let diff = Diff::new(models, [&*first?, &*second?], &|share| {
            worker.report(Comparing::Progress(share))
        })?;
        Some(Comparing::Done(Comparison::new(diff)))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Row {
    Summary(usize),
    Gap,
    Group(usize),
    Member { group: usize, entry: usize },
}

pub struct Comparison {
    pub diff: Diff,
    pub summary: Vec<[String; 3]>,
    pub groups: Vec<Group>,
    open: Vec<bool>,
    rows: Vec<Row>,
}

impl Comparison {
    fn new(diff: Diff) -> Self {
        let groups = diff.groups();
        let open = groups
            .iter()
            .map(|group| group.members.len() <= MAX_OPEN_MEMBERS)
            .collect();
        let mut comparison = Self {
            summary: diff.summary(),
            diff,
            groups,
            open,
            rows: Vec::new(),
        };
        comparison.list();
        comparison
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn is_open(&self, group: usize) -> bool {
        self.open[group]
    }

    /// Returns the group's row.
    pub fn set_open(&mut self, group: usize, open: bool) -> usize {
        self.open[group] = open;
        self.list();
        self.rows
            .iter()
            .position(|&row| row == Row::Group(group))
            .unwrap_or(0)
    }

    fn list(&mut self) {
        self.rows = (0..self.summary.len()).map(Row::Summary).collect();
        self.rows.push(Row::Gap);
        for (group, Group { members, .. }) in self.groups.iter().enumerate() {
            self.rows.push(Row::Group(group));
            if self.open[group] {
                self.rows
                    .extend(members.iter().map(|&entry| Row::Member { group, entry }));
            }
        }
    }
}
