//! Compares two models on a worker, and lists the result in groups that fold.

use std::sync::Arc;

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{OpenModel, Session};
use crate::app::tui::widgets::fold_list::{Fold, StoredList};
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
    sides: [Arc<OpenModel>; 2],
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
        let checkpoint = session.files().checkpoint.as_ref();
        Self {
            sides: sides.map(Arc::clone),
            overrides: session.shapes().overrides().clone(),
            checkpoint: checkpoint.map(|file| file.opened.clone()),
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
    Done(Box<Comparison>),
    Failed(Error),
}

impl Job for Compare {
    type Output = Comparing;

    fn perform(self, worker: &Worker<'_, Comparing>) -> Option<Comparing> {
        let models = self.sides.each_ref().map(|side| side.model());
        let report = |share| worker.report(Comparing::Progress(share));
        let diff = if let Some(other) = &self.checkpoint {
            match checkpoint::compare(models[1], other, &report) {
                Ok(found) => Diff::of_checkpoint(models[1], &found),
                Err(_) if worker.is_superseded() => return None,
                Err(error) => return Some(Comparing::Failed(error)),
            }
        } else {
            let [first, second] =
                models.map(|model| model.shapes_under(&model.applicable(&self.overrides)).ok());
            Diff::new(models, [&*first?, &*second?], &report)?
        };
        Some(Comparing::Done(Comparison::new(diff).into()))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum DiffRow {
    /// The summary in one line, which folds the rest of it.
    Totals,
    Summary(usize),
    Gap,
    Group(usize),
    /// By its place among the diff's entries.
    Member(usize),
}

pub struct Comparison {
    pub diff: Diff,
    pub summary: Vec<[String; 3]>,
    pub groups: Vec<Group>,
    pub list: StoredList<DiffRow>,
}

impl Comparison {
    fn new(diff: Diff) -> Self {
        let (summary, groups) = (diff.summary(), diff.groups());
        let mut tree = Vec::new();
        if summary.len() > MAX_OPEN_SUMMARY {
            tree.push((DiffRow::Totals, 0, Fold::Closed));
        }
        let depth = tree.len();
        tree.extend((0..summary.len()).map(|line| (DiffRow::Summary(line), depth, Fold::Leaf)));
        if !summary.is_empty() {
            tree.push((DiffRow::Gap, 0, Fold::Leaf));
        }
        for (group, Group { members, .. }) in groups.iter().enumerate() {
            let fold = Fold::open_if(members.len() <= MAX_OPEN_MEMBERS);
            tree.push((DiffRow::Group(group), 0, fold));
            tree.extend(
                members
                    .iter()
                    .map(|&entry| (DiffRow::Member(entry), 1, Fold::Leaf)),
            );
        }
        Self {
            diff,
            summary,
            groups,
            list: StoredList::new(tree),
        }
    }
}
