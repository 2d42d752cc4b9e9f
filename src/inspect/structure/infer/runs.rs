//! Finds where a list of parts repeats itself, with the weights in it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::parts::Part;

/// The most parts in one repeat.
const MAX_PERIOD: usize = 12;

/// The greatest covers the most weights, with the shortest period.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    layers: usize,
    period: Reverse<usize>,
    /// The stretch in which each part is like the one a period later. It may end within a repeat.
    stretch: (Reverse<usize>, usize),
    /// The whole repeats.
    whole: (usize, usize),
}

impl Run {
    /// `None` if the stretch has no two whole repeats with weights.
    fn within(parts: &[&Part<'_>], stretch: Range<usize>, period: usize) -> Option<Self> {
        let slack = stretch.len() % period;
        if stretch.len() < 2 * period {
            return None;
        }
        // A transformer's layer begins with its attention.
        let begins_layer = |&start: &usize| {
            let first = parts[start..start + period]
                .iter()
                .find(|part| part.layers > 0);
            first.is_some_and(|part| part.attends)
        };
        let start = (stretch.start..=stretch.start + slack).find(begins_layer);
        let start = start.unwrap_or(stretch.start);
        let end = start + stretch.len() - slack;
        let layers = parts[start..end].iter().map(|part| part.layers).sum();
        // Bare nodes have no scope that could be folded.
        let is_foldable = period > 1 || parts[start].node().is_none();
        (layers > 0 && is_foldable).then_some(Self {
            layers,
            period: Reverse(period),
            stretch: (Reverse(stretch.start), stretch.end),
            whole: (start, end),
        })
    }

    pub fn parts(&self) -> Range<usize> {
        self.whole.0..self.whole.1
    }

    pub fn period(&self) -> usize {
        self.period.0
    }
}

/// The longest stretches of `all` in which `holds` for each position.
fn stretches(all: Range<usize>, holds: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for at in all.filter(|&at| holds(at)) {
        match found.last_mut() {
            Some(last) if last.end == at => last.end += 1,
            _ => found.push(at..at + 1),
        }
    }
    found
}

/// Runs that do not overlap, in order.
pub fn find(parts: &[&Part<'_>]) -> Vec<Run> {
    let mut candidates = BinaryHeap::new();
    for period in 1..=MAX_PERIOD.min(parts.len() / 2) {
        let recurs = |at: usize| parts[at].key == parts[at + period].key;
        for firsts in stretches(0..parts.len() - period, recurs) {
            candidates.extend(Run::within(
                parts,
                firsts.start..firsts.end + period,
                period,
            ));
        }
    }
    let mut is_taken = vec![false; parts.len()];
    let mut runs = Vec::new();
    while let Some(run) = candidates.pop() {
        if is_taken[run.parts()].contains(&true) {
            let (Reverse(start), end) = run.stretch;
            let free = stretches(start..end, |at| !is_taken[at]).into_iter();
            candidates.extend(free.filter_map(|free| Run::within(parts, free, run.period())));
        } else {
            is_taken[run.parts()].fill(true);
            runs.push(run);
        }
    }
    runs.sort_by_key(|run| run.parts().start);
    runs
}
