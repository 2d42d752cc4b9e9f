//! The fast walk for small trees and the crowns of large ones: every split is tried on 256 rows at
//! once, with vector instructions.
//!
//! A feature becomes a byte, its rank among the thresholds. A tree's leaves are numbered from low
//! to high, and each row holds the lowest leaf that it can still reach. With parents before
//! children, a row is at a split exactly when it holds that split's lowest leaf, so a split takes
//! two comparisons and a blend, however lopsided the tree is.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x32};
use hashbrown::HashMap;

use super::forest::{Forest, Link, Test};
use super::keys::{NAN_KEY, key, threshold_key};
use super::lockstep::{child_position, root_position};

pub const GROUP_ROWS: usize = 256;
const MAX_EXITS: usize = 256;
/// A tree with more leaves than that is swept down to this depth. One more level would cost more
/// than a step of the walk.
const CROWN_LEVELS: usize = 7;
/// A byte tells this many thresholds apart. A feature with more gets several columns.
const CUTS_PER_COLUMN: usize = 255;

/// One byte for each row of a group. Ranks have their top bit flipped, since x86 compares only
/// signed bytes.
pub type Bytes = [i8; GROUP_ROWS];

#[derive(Clone, Copy)]
struct Step {
    column: u32,
    /// A row whose rank is above this goes to the high child.
    rank: i8,
    lowest_leaf: i8,
    lowest_high_leaf: i8,
}

struct Column {
    first_cut: u32,
    missing_is_high: bool,
}

struct Feature {
    index: usize,
    /// The least key of each rank from 1 on, then padding up to a power of two.
    cuts: Vec<u32>,
    columns: Vec<(usize, Column)>,
}

struct Swept {
    steps: Range<usize>,
    first_exit: usize,
    /// How far the deepest leaf can be below an exit.
    depth_left: u32,
}

#[derive(Default)]
pub struct Sweep {
    features: Vec<Feature>,
    column_count: usize,
    steps: Vec<Step>,
    trees: Vec<Swept>,
    /// Both are padded, so that any byte can index a tree's part.
    exits: Vec<u32>,
    weights: Vec<f32>,
}

/// A split as `key >= cut`, which leads to the second child.
struct Ordered {
    feature: u32,
    cut: u32,
    missing_is_high: bool,
    children: [(Link, u32); 2],
}

fn ordered(forest: &Forest, index: u32) -> Option<Ordered> {
    let split = &forest.splits[index as usize];
    let at = threshold_key(split.threshold)?;
    let (cut, true_is_high) = match split.test {
        Test::LessOrEqual => (at + 1, false),
        Test::Less => (at, false),
        Test::GreaterOrEqual => (at, true),
        Test::Greater => (at + 1, true),
        _ => return None,
    };
    let children = [!true_is_high, true_is_high].map(|answer| {
        (
            split.children[usize::from(answer)],
            child_position(index, answer),
        )
    });
    Some(Ordered {
        feature: split.feature,
        cut,
        missing_is_high: split.missing_is_true == true_is_high,
        children,
    })
}

/// The part of a tree that is swept.
#[derive(Default)]
struct Crown {
    /// Each with its lowest exit, and its high child's.
    splits: Vec<(Ordered, [u8; 2])>,
    /// Where it ends, from low to high, each with its position for the lockstep walk.
    exits: Vec<(Link, u32)>,
    /// The least depth of an exit that is no leaf.
    shallowest: Option<usize>,
}

impl Crown {
    /// `None` if it gets more exits than a byte tells apart.
    fn grow(
        &mut self,
        forest: &Forest,
        (link, position): (Link, u32),
        depth: usize,
        levels: usize,
    ) -> Option<()> {
        let inner = link
            .split()
            .filter(|_| depth < levels)
            .and_then(|index| ordered(forest, index));
        let Some(split) = inner else {
            self.exits.push((link, position));
            self.shallowest = self
                .shallowest
                .into_iter()
                .chain(link.split().map(|_| depth))
                .min();
            return Some(());
        };
        let place = Some(self.splits.len()).filter(|count| count + 1 < MAX_EXITS)?;
        let [low, high] = split.children;
        self.splits.push((split, [self.exits.len() as u8; 2]));
        self.grow(forest, low, depth + 1, levels)?;
        self.splits[place].1[1] = self.exits.len() as u8;
        self.grow(forest, high, depth + 1, levels)
    }
}

impl Sweep {
    pub fn new(forest: &Forest) -> Self {
        let mut sweep = Self::default();
        let mut all = Vec::new();
        for (index, tree) in forest.trees.iter().enumerate() {
            let grown = |levels| {
                let mut crown = Crown::default();
                crown
                    .grow(forest, (tree.root, root_position(forest, index)), 0, levels)
                    .map(|()| crown)
            };
            // Trees that share their splits could unfold to far more than the file holds.
            let crown = if all.len() > forest.splits.len() {
                grown(0)
            } else {
                grown(MAX_EXITS).or_else(|| grown(CROWN_LEVELS))
            };
            let Crown {
                mut splits,
                exits,
                shallowest,
            } = crown.unwrap_or_default();
            let depth_left = shallowest.map_or(0, |depth| tree.depth - depth as u32);
            sweep.trees.push(Swept {
                steps: all.len()..all.len() + splits.len(),
                first_exit: sweep.exits.len(),
                depth_left,
            });
            all.append(&mut splits);
            for (link, position) in exits {
                let leaf = if let Link::Leaf(leaf) = link {
                    Some(leaf).filter(|_| depth_left == 0)
                } else {
                    None
                };
                sweep.exits.push(leaf.unwrap_or(position));
                sweep.weights.push(
                    leaf.and_then(|leaf| forest.votes_of(leaf).first())
                        .map_or(0.0, |vote| vote.weight as f32),
                );
            }
        }
        sweep.exits.extend([0; MAX_EXITS]);
        sweep.weights.extend([0.0; MAX_EXITS]);

        let mut cuts: Vec<_> = all
            .iter()
            .map(|(split, _)| (split.feature, split.cut))
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        for group in cuts.chunk_by(|a, b| a.0 == b.0) {
            let mut cuts: Vec<_> = group.iter().map(|&(_, cut)| cut).collect();
            cuts.resize((cuts.len() + 1).next_power_of_two(), NAN_KEY);
            sweep.features.push(Feature {
                index: group[0].0 as usize,
                cuts,
                columns: Vec::new(),
            });
        }
        let mut columns = HashMap::new();
        for (
            Ordered {
                feature,
                cut,
                missing_is_high,
                ..
            },
            [lowest, lowest_high],
        ) in all
        {
            let at = sweep
                .features
                .partition_point(|other| other.index < feature as usize);
            let rank = sweep.features[at]
                .cuts
                .partition_point(|&other| other < cut);
            let first_cut = (rank - rank % CUTS_PER_COLUMN) as u32;
            let next = columns.len();
            let column = *columns
                .entry((feature, first_cut, missing_is_high))
                .or_insert_with(|| {
                    sweep.features[at].columns.push((
                        next,
                        Column {
                            first_cut,
                            missing_is_high,
                        },
                    ));
                    next as u32
                });
            let rank = (rank % CUTS_PER_COLUMN) as i8 ^ i8::MIN;
            sweep.steps.push(Step {
                column,
                rank,
                lowest_leaf: lowest as i8,
                lowest_high_leaf: lowest_high as i8,
            });
        }
        Self {
            column_count: columns.len(),
            ..sweep
        }
    }

    /// 0 if the sweep gets to all of the tree's leaves.
    pub fn depth_left(&self, tree: usize) -> u32 {
        self.trees[tree].depth_left
    }

    /// The columns of ranks for one group of rows, each `width` wide.
    pub fn ranks(&self, level: Level, group: &[f64], width: usize) -> Vec<Bytes> {
        let mut columns = vec![[0; GROUP_ROWS]; self.column_count];
        for feature in &self.features {
            let mut keys = [0; GROUP_ROWS];
            for (slot, row) in keys.iter_mut().zip(group.chunks_exact(width)) {
                *slot = key(row[feature.index] as f32);
            }
            dispatch!(level, _ => feature.rank(&keys, &mut columns));
        }
        columns
    }

    /// For each row of a group, its place among the tree's [`exits`](Self::exits).
    pub fn walk(&self, level: Level, tree: usize, ranks: &[Bytes]) -> Bytes {
        let steps = &self.steps[self.trees[tree].steps.clone()];
        dispatch!(level, simd => sweep(simd, steps, ranks))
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

impl Feature {
    /// One binary search for all rows together, so that their loads overlap.
    #[inline(always)]
    fn rank(&self, keys: &[u32; GROUP_ROWS], columns: &mut [Bytes]) {
        let mut ranks = [0_u32; GROUP_ROWS];
        let mut step = self.cuts.len() as u32 / 2;
        while step > 0 {
            for (rank, &key) in ranks.iter_mut().zip(keys) {
                let raised = *rank + step;
                *rank = std::hint::select_unpredictable(
                    self.cuts[raised as usize - 1] <= key,
                    raised,
                    *rank,
                );
            }
            step /= 2;
        }
        for &(
            index,
            Column {
                first_cut,
                missing_is_high,
            },
        ) in &self.columns
        {
            let highest = CUTS_PER_COLUMN as u32;
            let bytes = &mut columns[index];
            let missing = if missing_is_high { highest } else { 0 };
            for row in 0..GROUP_ROWS {
                let rank = if keys[row] == NAN_KEY {
                    missing
                } else {
                    ranks[row].saturating_sub(first_cut).min(highest)
                };
                bytes[row] = rank as i8 ^ i8::MIN;
            }
        }
    }
}

#[inline(always)]
fn sweep<S: Simd>(simd: S, steps: &[Step], ranks: &[Bytes]) -> Bytes {
    const LANES: usize = 32;
    let mut held = [i8x32::splat(simd, 0); GROUP_ROWS / LANES];
    for step in steps {
        let column = &ranks[step.column as usize];
        let rank = i8x32::splat(simd, step.rank);
        let lowest = i8x32::splat(simd, step.lowest_leaf);
        let high = i8x32::splat(simd, step.lowest_high_leaf);
        for (index, leaf) in held.iter_mut().enumerate() {
            let is_above = i8x32::from_slice(simd, &column[index * LANES..][..LANES]).simd_gt(rank);
            *leaf = (is_above & leaf.simd_eq(lowest)).select(high, *leaf);
        }
    }
    let mut places = [0; GROUP_ROWS];
    for (index, leaf) in held.into_iter().enumerate() {
        leaf.store_slice(&mut places[index * LANES..][..LANES]);
    }
    places
}
