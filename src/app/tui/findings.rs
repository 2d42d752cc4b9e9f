//! All problems in one list, and where they are in the tree.

use std::ops::Range;

use super::cursor::Cursor;
use super::jobs::Job;
use super::layout::Tab;
use super::navigate::{definition, node_row};
use super::state::Explorer;
use crate::base::problem::Severity;
use crate::inspect::outline::Kind;
use crate::ir::Problem;

#[derive(Default)]
pub enum Scan {
    /// Opening a model reads no weights, so the scan waits for the Problems tab.
    #[default]
    NotStarted,
    Running(f64),
    Finished(Vec<Problem>),
}

#[derive(Default)]
pub struct Findings {
    pub structural: Vec<Problem>,
    pub scan: Scan,
    /// From inference, the structure and the scan; worst first.
    pub all: Vec<Problem>,
    /// Outline items with an index into `all`, sorted.
    by_item: Vec<(usize, usize)>,
    pub cursor: Cursor,
}

impl Findings {
    fn within(&self, items: Range<usize>) -> impl Iterator<Item = &Problem> {
        let first = self
            .by_item
            .partition_point(|&(item, _)| item < items.start);
        self.by_item[first..]
            .iter()
            .take_while(move |&&(item, _)| item < items.end)
            .map(|&(_, index)| &self.all[index])
    }

    pub fn worst_within(&self, items: Range<usize>) -> Option<Severity> {
        self.within(items).map(Problem::severity).min()
    }

    pub fn at(&self, item: usize) -> impl Iterator<Item = &Problem> {
        self.within(item..item + 1)
    }
}

impl Explorer {
    /// Call it when a source of problems or the outline has changed.
    pub fn gather_findings(&mut self) {
        let scanned = if let Scan::Finished(problems) = &self.findings.scan {
            problems.as_slice()
        } else {
            &[]
        };
        let mut all = [self.problems(), &self.findings.structural, scanned].concat();
        all.sort_by_key(Problem::severity);
        let outline = &self.tree.outline;
        let mut by_item: Vec<_> = all
            .iter()
            .enumerate()
            .filter_map(|(index, problem)| Some((outline.item_of_node(problem.node()?), index)))
            .collect();
        let of_values: hashbrown::HashMap<_, _> = all
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, problem)| Some((problem.value?, index)))
            .collect();
        if !of_values.is_empty() {
            let of_item = |(item, entry): (usize, &crate::inspect::outline::Item)| match entry.kind
            {
                Kind::Initializer(value) | Kind::Output(value) => {
                    Some((item, *of_values.get(&value)?))
                }
                _ => None,
            };
            by_item.extend(outline.items.iter().enumerate().filter_map(of_item));
        }
        by_item.sort_unstable();
        self.findings.cursor.index = self.findings.cursor.index.min(all.len().saturating_sub(1));
        self.findings.all = all;
        self.findings.by_item = by_item;
    }

    pub fn refresh_scan(&mut self) {
        if self.tab == Tab::Problems && matches!(self.findings.scan, Scan::NotStarted) {
            self.findings.scan = Scan::Running(0.0);
            self.run(Job::Scan(self.opened.clone()));
        }
    }

    pub fn go_to_finding(&mut self) {
        let Some(problem) = self.findings.all.get(self.findings.cursor.index) else {
            return;
        };
        let value_row = |id| definition(self.model().value(id)).unwrap_or(Kind::Output(id));
        if let Some(kind) = problem
            .node()
            .map(|id| node_row(self.model().node(id)))
            .or(problem.value.map(value_row))
        {
            self.go_to(kind);
        }
    }
}
