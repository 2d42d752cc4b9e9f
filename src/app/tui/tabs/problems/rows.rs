//! The problems as rows, with those that are alike folded into one.

use std::sync::Arc;

use hashbrown::HashSet;

use crate::inspect::check::{Alike, gathered};
use crate::ir::{Model, Problem};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Row {
    /// A group by its position. One of a single problem cannot be opened.
    Group(usize),
    Member {
        group: usize,
        problem: usize,
    },
}

impl Row {
    fn group(self) -> usize {
        match self {
            Self::Group(group) | Self::Member { group, .. } => group,
        }
    }
}

#[derive(Default)]
pub struct Rows {
    problems: Arc<[Problem]>,
    groups: Vec<Alike>,
    open: HashSet<usize>,
    rows: Vec<Row>,
}

impl Rows {
    pub fn follows(&self, problems: &Arc<[Problem]>) -> bool {
        Arc::ptr_eq(&self.problems, problems)
    }

    pub fn follow(&mut self, model: &Model, problems: &Arc<[Problem]>) {
        if !self.follows(problems) {
            *self = Self {
                problems: problems.clone(),
                groups: gathered(model, problems),
                ..Self::default()
            };
            self.list();
        }
    }

    fn list(&mut self) {
        self.rows.clear();
        for (group, Alike(members)) in self.groups.iter().enumerate() {
            self.rows.push(Row::Group(group));
            if self.open.contains(&group) {
                self.rows.extend(
                    members
                        .iter()
                        .map(|&problem| Row::Member { group, problem }),
                );
            }
        }
    }

    pub fn all(&self) -> &[Row] {
        &self.rows
    }

    /// Those that a row stands for.
    pub fn problems(&self, index: usize) -> impl ExactSizeIterator<Item = &Problem> {
        let members = match self.rows.get(index) {
            Some(Row::Group(group)) => self.groups[*group].0.as_slice(),
            Some(Row::Member { problem, .. }) => std::slice::from_ref(problem),
            None => &[],
        };
        members.iter().map(|&problem| &self.problems[problem])
    }

    pub fn is_open(&self, index: usize) -> bool {
        self.rows
            .get(index)
            .is_some_and(|row| self.open.contains(&row.group()))
    }

    /// Returns the row on which the cursor then belongs.
    pub fn set_open(&mut self, index: usize, is_open: bool) -> usize {
        let Some(group) = self
            .rows
            .get(index)
            .map(|row| row.group())
            .filter(|&group| self.groups[group].0.len() > 1)
        else {
            return index;
        };
        if is_open {
            self.open.insert(group);
        } else {
            self.open.remove(&group);
        }
        self.list();
        let head = self.rows.iter().position(|&row| row == Row::Group(group));
        head.filter(|_| !is_open).unwrap_or(index)
    }
}
