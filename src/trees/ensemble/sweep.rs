//! The fast walk for small trees and the top levels of large ones: every split is tried on 256 rows
//! at once, with a bit for each.
//!
//! A tree's exits are numbered from low to high, and each holds the rows for which it is the lowest
//! that they can still reach. With parents before children, the rows at a split are those that its
//! lowest exit holds. So a split moves some of them with two vector instructions, however lopsided
//! the tree is.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::cuts::{Cut, Cuts};
use super::forest::{Forest, Link, Test};
use super::keys::threshold_key;
use super::lockstep::{child_position, root_position};
use super::row_set::{ExitIndices, RowSet, transpose_bits};

const MAX_EXITS: usize = 256;
/// A tree with more leaves than that is swept down to this depth.
const TOP_LEVELS: usize = 8;

#[derive(Clone, Copy)]
struct SweepStep {
    /// The set of the rows that go to the high child.
    above: u32,
    lowest_exit: u8,
    lowest_high_exit: u8,
}

struct SweptTree {
    steps: Range<usize>,
    first_exit: usize,
    is_whole: bool,
}

#[derive(Default)]
pub struct Sweep {
    cuts: Cuts,
    steps: Vec<SweepStep>,
    trees: Vec<SweptTree>,
    /// This and `weights` are padded, so that any byte can index a tree's part.
    exits: Vec<u32>,
    weights: Vec<f32>,
}

/// A leaf or a split, with its position for the lockstep walk.
#[derive(Clone, Copy)]
struct NodeId {
    link: Link,
    position: u32,
}

/// A split's cut, and its low and high child.
fn ordered(forest: &Forest, index: u32) -> Option<(Cut, [NodeId; 2])> {
    let split = &forest.splits[index as usize];
    let at = threshold_key(split.threshold)?;
    let (least_key, true_is_high) = match split.test {
        Test::LessOrEqual => (at + 1, false),
        Test::Less => (at, false),
        Test::GreaterOrEqual => (at, true),
        Test::Greater => (at + 1, true),
        _ => return None,
    };
    let children = [!true_is_high, true_is_high].map(|answer| NodeId {
        link: split.children[usize::from(answer)],
        position: child_position(index, answer),
    });
    let cut = Cut {
        feature: split.feature,
        least_key,
        missing_is_high: split.missing_is_true == true_is_high,
    };
    Some((cut, children))
}

struct TopSplit {
    cut: Cut,
    depth: u8,
    lowest_exit: u8,
    lowest_high_exit: u8,
}

/// The part of a tree that is swept.
#[derive(Default)]
struct TreeTop {
    splits: Vec<TopSplit>,
    /// Where it ends, from low to high.
    exits: Vec<NodeId>,
}

impl TreeTop {
    /// `None` if it gets more exits than a byte tells apart.
    fn grow(&mut self, forest: &Forest, node: NodeId, depth: usize, levels: usize) -> Option<()> {
        let inner = match node.link {
            Link::Split(index) if depth < levels => ordered(forest, index),
            _ => None,
        };
        let Some((cut, [low, high])) = inner else {
            self.exits.push(node);

            return Some(());
        };
        let place = Some(self.splits.len()).filter(|count| count + 1 < MAX_EXITS)?;
        self.splits.push(TopSplit {
            cut,
            depth: depth as u8,
            lowest_exit: self.exits.len() as u8,
            lowest_high_exit: 0,
        });
        self.grow(forest, low, depth + 1, levels)?;
        self.splits[place].lowest_high_exit = self.exits.len() as u8;
        self.grow(forest, high, depth + 1, levels)
    }
}

impl Sweep {
    pub fn new(forest: &Forest) -> Self {
        let mut sweep = Self::default();
        let mut all = Vec::new();
        for (index, tree) in forest.trees.iter().enumerate() {
            let root = NodeId {
                link: tree.root,
                position: root_position(forest, index),
            };
            let grown = |levels| {
                let mut top = TreeTop::default();
                top.grow(forest, root, 0, levels).map(|()| top)
            };
            // Trees that share their splits could unfold to far more than the file holds.
            let top = if all.len() > forest.splits.len() {
                grown(0)
            } else {
                grown(MAX_EXITS).or_else(|| grown(TOP_LEVELS))
            };
            let TreeTop { mut splits, exits } = top.unwrap_or_default();
            let is_whole = exits.iter().all(|exit| exit.link.split().is_none());
            sweep.trees.push(SweptTree {
                steps: all.len()..all.len() + splits.len(),
                first_exit: sweep.exits.len(),
                is_whole,
            });
            // Level by level, a step seldom has to wait for the one before.
            splits.sort_by_key(|split| split.depth);
            all.append(&mut splits);
            for NodeId { link, position } in exits {
                let leaf = match link {
                    Link::Leaf(leaf) if is_whole => Some(leaf),
                    _ => None,
                };
                let vote = leaf.and_then(|leaf| forest.votes_of(leaf).first());
                sweep.exits.push(leaf.unwrap_or(position));
                sweep
                    .weights
                    .push(vote.map_or(0.0, |vote| vote.weight as f32));
            }
        }
        sweep.exits.extend([0; MAX_EXITS]);
        sweep.weights.extend([0.0; MAX_EXITS]);

        let cuts = Cuts::new(all.iter().map(|split| split.cut).collect());
        let step = |split: &TopSplit| SweepStep {
            above: cuts.set_of(split.cut),
            lowest_exit: split.lowest_exit,
            lowest_high_exit: split.lowest_high_exit,
        };
        Self {
            steps: all.iter().map(step).collect(),
            cuts,
            ..sweep
        }
    }

    /// Whether the sweep gets to all of the tree's leaves.
    pub fn is_whole(&self, tree: usize) -> bool {
        self.trees[tree].is_whole
    }

    /// The room that [`walk`](Self::walk) works in.
    pub fn scratch(&self) -> Vec<RowSet> {
        vec![RowSet::NONE; self.cuts.set_count]
    }

    /// Takes one group of rows, each `width` wide, through every tree in turn. `places` gets, for each
    /// tree, every row's place among its [`exits`](Self::exits).
    pub fn walk(
        &self,
        level: Level,
        group: &[f64],
        width: usize,
        sets: &mut [RowSet],
        places: &mut [ExitIndices],
    ) {
        dispatch!(level, _ => self.cuts.divide(group, width, sets));
        let mut held = [RowSet::NONE; MAX_EXITS];
        for (tree, places) in self.trees.iter().zip(places) {
            let steps = &self.steps[tree.steps.clone()];
            *places = dispatch!(level, _ => sweep(steps, sets, &mut held));
        }
    }

    /// A whole tree's leaves with the first weight of each, or else the positions at which the
    /// lockstep walk takes over.
    pub fn exits(&self, tree: usize) -> (&[u32], &[f32]) {
        let first = self.trees[tree].first_exit;
        (
            &self.exits[first..][..MAX_EXITS],
            &self.weights[first..][..MAX_EXITS],
        )
    }
}

#[inline(always)]
fn sweep(steps: &[SweepStep], sets: &[RowSet], held: &mut [RowSet; MAX_EXITS]) -> ExitIndices {
    held[0] = RowSet::ALL;
    for step in steps {
        let rows = held[usize::from(step.lowest_exit)];
        let high = rows & sets[step.above as usize];
        held[usize::from(step.lowest_exit)] = rows ^ high;
        held[usize::from(step.lowest_high_exit)] = high;
    }
    // The odd exits give the last binary digit. Joined with their neighbours, they give the next.
    let mut count = steps.len() + 1;
    let mut digits = [RowSet::NONE; 8];
    for digit in &mut digits {
        let mut odd = RowSet::NONE;
        for pair in 0..(count / 2).min(MAX_EXITS / 2) {
            odd = odd | held[2 * pair + 1];
            held[pair] = held[2 * pair] | held[2 * pair + 1];
        }
        if count % 2 == 1 {
            held[count / 2] = held[count - 1];
        }
        *digit = odd;
        count = count.div_ceil(2);
    }
    transpose_bits(digits)
}
