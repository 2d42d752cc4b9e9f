//! The problems as rows, with similar ones folded into one.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::app::tui::widgets::fold_list::{Fold, StoredList};
use crate::inspect::check::{SimilarProblems, group_similar};
use crate::ir::{Model, Problem};

#[derive(Default)]
pub struct ProblemRows {
    problems: Arc<[Problem]>,
    /// Each row has the positions of the problems that it stands for.
    pub list: StoredList<SmallVec<[usize; 1]>>,
}

impl ProblemRows {
    pub fn are_of(&self, problems: &Arc<[Problem]>) -> bool {
        Arc::ptr_eq(&self.problems, problems)
    }

    /// Keeps the cursor.
    pub fn replace(&mut self, model: &Model, problems: Arc<[Problem]>) {
        let mut tree = Vec::new();
        for SimilarProblems(members) in group_similar(model, &problems) {
            let is_group = members.len() > 1;
            let fold = if is_group { Fold::Closed } else { Fold::Leaf };
            tree.push((members[..].into(), 0, fold));
            if is_group {
                tree.extend(
                    members
                        .iter()
                        .map(|&member| ([member].into(), 1, Fold::Leaf)),
                );
            }
        }
        let cursor = self.list.cursor;
        self.list = StoredList::new(tree);
        self.list.cursor = cursor;
        self.problems = problems;
    }

    pub fn problems(&self, row: usize) -> impl ExactSizeIterator<Item = &Problem> {
        let members = self.list.get(row).map_or(&[][..], |members| members);
        members.iter().map(|&problem| &self.problems[problem])
    }

    pub fn selected(&self) -> impl ExactSizeIterator<Item = &Problem> {
        self.problems(self.list.cursor.index)
    }
}
