//! Compares two models on a worker, and lists the result in groups that fold.

use std::sync::Arc;

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{Opened, Session};
use crate::base::error::Error;
use crate::inspect::checkpoint::{self, Checkpoint};
use crate::inspect::diff::Diff;
use crate::inspect::diff::wording::Group;
use crate::shape::Overrides;

/// A larger group starts folded.
const MAX_OPEN_MEMBERS: usize = 10;

/// A longer summary starts folded, to leave a small screen to the changes.
const MAX_OPEN_SUMMARY: usize = 7;

#[derive(Clone)]
pub struct Compare {
    sides: [Arc<Opened>; 2],
    overrides: Overrides,
    /// The second side is compared with this, if there is one.
    checkpoint: Option<Arc<Checkpoint>>,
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
            checkpoint: session
                .files()
                .checkpoint
                .as_ref()
                .map(|file| file.opened.clone()),
        }
    }

    /// Whether both compare the same versions of the same files.
    pub fn has_files_of(&self, other: &Self) -> bool {
        let mut sides = self.sides.iter().zip(&other.sides);
        let checkpoint = |compare: &Self| compare.checkpoint.as_ref().map(Arc::as_ptr);
        checkpoint(self) == checkpoint(other) && sides.all(|(own, other)| Arc::ptr_eq(own, other))
    }
}

impl PartialEq for Compare {
    fn eq(&self, other: &Self) -> bool {
        self.overrides == other.overrides && self.has_files_of(other)
    }
}

pub enum Comparing {
    Progress(f64),
    Done(Comparison),
    Failed(Error),
}

impl Job for Compare {
    type News = Comparing;

    fn perform(self, worker: &Worker<'_, Comparing>) -> Option<Comparing> {
        let models = self.sides.each_ref().map(|side| side.model());
        if let Some(other) = &self.checkpoint {
            return Some(
                match checkpoint::compare(models[1], other, &|share| {
                    worker.report(Comparing::Progress(share))
                }) {
                    Ok(found) => {
                        Comparing::Done(Comparison::new(Diff::of_checkpoint(models[1], &found)))
                    }
                    Err(_) if worker.is_superseded() => return None,
                    Err(error) => Comparing::Failed(error),
                },
            );
        }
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
    /// The summary in one line, which folds the rest of it.
    Totals,
    Summary(usize),
    Gap,
    Group(usize),
    Member {
        group: usize,
        entry: usize,
    },
}

pub struct Comparison {
    pub diff: Diff,
    pub summary: Vec<[String; 3]>,
    pub groups: Vec<Group>,
    open: Vec<bool>,
    pub shows_summary: bool,
    rows: Vec<Row>,
}

impl Comparison {
    fn new(diff: Diff) -> Self {
        let groups = diff.groups();
        let open = groups
            .iter()
            .map(|group| group.members.len() <= MAX_OPEN_MEMBERS)
            .collect();
        let summary = diff.summary();
        let mut comparison = Self {
            shows_summary: summary.len() <= MAX_OPEN_SUMMARY,
            summary,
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

    pub fn show_summary(&mut self, shows: bool) {
        self.shows_summary = shows;
        self.list();
    }

    fn list(&mut self) {
        self.rows.clear();
        if !self.summary.is_empty() {
            self.rows
                .extend((self.summary.len() > MAX_OPEN_SUMMARY).then_some(Row::Totals));
            self.rows.extend(
                (0..self.summary.len())
                    .filter(|_| self.shows_summary)
                    .map(Row::Summary),
            );
            self.rows.push(Row::Gap);
        }
        for (group, Group { members, .. }) in self.groups.iter().enumerate() {
            self.rows.push(Row::Group(group));
            if self.open[group] {
                self.rows
                    .extend(members.iter().map(|&entry| Row::Member { group, entry }));
            }
        }
    }
}
