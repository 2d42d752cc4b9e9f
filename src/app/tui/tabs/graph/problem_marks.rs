//! Where in the tree the problems are.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::base::problem::Severity;
use crate::inspect::outline::{Outline, Place};
use crate::ir::Problem;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mark {
    item: usize,
    problem: usize,
}

#[derive(Default)]
pub struct ProblemMarks {
    outline: Option<Arc<Outline>>,
    problems: Arc<[Problem]>,
    /// Sorted.
    marks: Vec<Mark>,
}

impl ProblemMarks {
    pub fn refresh(&mut self, outline: &Arc<Outline>, problems: &Arc<[Problem]>) {
        let is_same_outline = self.outline.as_ref().map(Arc::as_ptr) == Some(Arc::as_ptr(outline));
        if !is_same_outline || !Arc::ptr_eq(&self.problems, problems) {
            *self = Self {
                marks: marks(outline, problems),
                outline: Some(outline.clone()),
                problems: problems.clone(),
            };
        }
    }

    pub fn at(&self, item: usize) -> impl Iterator<Item = &Problem> {
        self.within(item..item + 1)
    }

    pub fn worst_within(&self, items: Range<usize>) -> Option<Severity> {
        self.within(items).map(Problem::severity).min()
    }

    fn within(&self, items: Range<usize>) -> impl Iterator<Item = &Problem> {
        let [first, end] = [items.start, items.end]
            .map(|item| self.marks.partition_point(|mark| mark.item < item));
        self.marks[first..end]
            .iter()
            .map(|mark| &self.problems[mark.problem])
    }
}

/// A problem marks its node. A weight or an output is marked with its first problem too.
fn marks(outline: &Outline, problems: &[Problem]) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut of_values = HashMap::new();
    for (problem, found) in problems.iter().enumerate() {
        if let Some(item) = found.node().map(|node| outline.item_of_node(node)) {
            marks.push(Mark { item, problem });
        }
        if let Some(value) = found.value {
            of_values.entry(value).or_insert(problem);
        }
    }
    if !of_values.is_empty() {
        for (item, entry) in outline.items.iter().enumerate() {
            if let Place::Initializer(value) | Place::Output(value) = entry.place
                && let Some(&problem) = of_values.get(&value)
            {
                marks.push(Mark { item, problem });
            }
        }
    }
    marks.sort_unstable();
    marks
}
