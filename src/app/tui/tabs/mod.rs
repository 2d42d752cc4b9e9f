//! The tabs. Each keeps its state, keys, jobs and view to itself, and none imports another.

mod diff;
mod graph;
mod predict;
mod problems;
mod profile;
mod run;
mod values;
mod weights;

use super::component::TabKind;

/// In the order of their digits. The explorer opens on the first.
pub const ALL: &[TabKind] = &[
    graph::TAB,
    values::TAB,
    weights::TAB,
    problems::TAB,
    predict::TAB,
    diff::TAB,
    run::TAB,
    profile::TAB,
];

pub fn position(title: &str) -> usize {
    ALL.iter().position(|kind| kind.title == title).unwrap_or(0)
}
