//! Adds up the votes of a float32 ensemble for many rows, each tree by the walk that suits it.

use fearless_simd::Level;

use super::evaluate::VoteSums;
use super::forest::Forest;
use super::keys::is_float32;
use super::lockstep::{Lockstep, warm};
use super::row_set::{ExitIndices, GROUP_ROWS};
use super::sweep::Sweep;

/// A large tree is fetched once for this many rows, whose keys stay in the second-level cache.
const LOCKSTEP_ROWS: usize = 16 * GROUP_ROWS;
/// Fewer rows are taken together if the trees times the groups would be more than this.
const MAX_PLACES: usize = 1 << 16;

/// Stands for no vote. Adding it changes no sum, and a vote of -0 is kept as 0, which changes none
/// either.
const NO_VOTE: f32 = -0.0;

pub struct FastEvaluator {
    sweep: Sweep,
    /// Walks the trees that are not swept whole. Without it, they get the plain walk.
    lockstep: Option<Lockstep>,
    block_rows: usize,
    /// Each leaf's weight for each target, if leaves vote for most targets and for none twice.
    table: Option<Vec<f32>>,
}

/// The sums for some rows, one target after another.
struct Block {
    len: usize,
    sums: Vec<f32>,
    voted: Vec<bool>,
}

fn table(forest: &Forest, targets: usize) -> Option<Vec<f32>> {
    let cells = forest.leaves.len() * targets;
    if cells > 4 * forest.votes.len() {
        return None;
    }
    let mut table = vec![NO_VOTE; cells];
    for (cells, leaf) in table.chunks_exact_mut(targets).zip(0..) {
        for vote in forest.votes_of(leaf) {
            let before =
                std::mem::replace(&mut cells[vote.target as usize], vote.weight as f32 + 0.0);
            if before.to_bits() != NO_VOTE.to_bits() {
                return None;
            }
        }
    }
    Some(table)
}

impl FastEvaluator {
    /// `None` if some weight is no float32.
    pub fn new(forest: &Forest, targets: usize) -> Option<Self> {
        if !forest.votes.iter().all(|vote| is_float32(vote.weight)) {
            return None;
        }
        let sweep = Sweep::new(forest);
        let sweeps_all = (0..forest.trees.len()).all(|tree| sweep.is_whole(tree));
        let (lockstep, block_rows) = if sweeps_all {
            (None, GROUP_ROWS)
        } else {
            let groups = (MAX_PLACES / forest.trees.len()).max(1);
            (
                Lockstep::new(forest),
                LOCKSTEP_ROWS.min(groups * GROUP_ROWS),
            )
        };
        Some(Self {
            sweep,
            lockstep,
            block_rows,
            table: table(forest, targets),
        })
    }

    pub fn tally(&self, level: Level, forest: &Forest, features: &[f64], tally: &mut VoteSums) {
        let rows = tally.rows;
        let width = features.len() / tally.rows;
        let targets = tally.targets;
        let trees = forest.trees.len();
        let mut sets = self.sweep.scratch();
        let mut places =
            vec![[0; GROUP_ROWS]; trees * self.block_rows.min(rows).div_ceil(GROUP_ROWS)];
        for start in (0..rows).step_by(self.block_rows) {
            let len = self.block_rows.min(rows - start);
            let mut block = Block {
                len,
                sums: vec![0.0; targets * len],
                voted: vec![false; targets * len],
            };
            let features = &features[start * width..][..len * width];
            for (index, first) in (0..len).step_by(GROUP_ROWS).enumerate() {
                let group = &features[first * width..len.min(first + GROUP_ROWS) * width];
                self.sweep
                    .walk(level, group, width, &mut sets, &mut places[index * trees..]);
            }
            self.add_trees(forest, features, &places, &mut block);
            for (row, target) in
                (0..len).flat_map(|row| (0..targets).map(move |target| (row, target)))
            {
                let from = target * len + row;
                let to = (start + row) * targets + target;
                tally.sums[to] = block.sums[from].into();
                tally.voted[to] = block.voted[from];
            }
        }
    }

    /// `places` has each row's exit from every tree, for one group of rows after another.
    fn add_trees(
        &self,
        forest: &Forest,
        features: &[f64],
        places: &[ExitIndices],
        block: &mut Block,
    ) {
        let rows = block.len;
        let width = features.len() / block.len;

        let lockstep = self
            .lockstep
            .as_ref()
            .map(|lockstep| (lockstep, lockstep.keys(features, rows)));
        let mut leaves = vec![0; rows];
        for (index, tree) in forest.trees.iter().enumerate() {
            let places = places[index..].iter().step_by(forest.trees.len());
            let is_whole = self.sweep.is_whole(index);
            let (exits, weights) = self.sweep.exits(index);
            if is_whole && let Some(target) = tree.sole_target {
                let range = target as usize * rows..(target as usize + 1) * rows;
                for (sums, places) in block.sums[range.clone()].chunks_mut(GROUP_ROWS).zip(places) {
                    for (sum, &place) in sums.iter_mut().zip(places) {
                        *sum += weights[usize::from(place)];
                    }
                }
                block.voted[range].fill(true);
                continue;
            }
            for (leaves, places) in leaves.chunks_mut(GROUP_ROWS).zip(places) {
                for (leaf, &place) in leaves.iter_mut().zip(places) {
                    *leaf = exits[usize::from(place)];
                }
            }
            match &lockstep {
                _ if is_whole => {}
                Some((lockstep, keys)) => {
                    lockstep.warm(forest, index, rows);
                    lockstep.walk(keys, &mut leaves)
                }
                None => {
                    for (row, leaf) in leaves.iter_mut().enumerate() {
                        *leaf = forest.leaf(tree.root, &features[row * width..]);
                    }
                }
            }
            self.add_votes(forest, &leaves, block);
        }
    }

    #[inline(never)]
    fn add_votes(&self, forest: &Forest, leaves: &[u32], block: &mut Block) {
        let rows = block.len;
        let targets = block.sums.len() / block.len;
        let Some(table) = &self.table else {
            for (row, vote) in leaves
                .iter()
                .enumerate()
                .flat_map(|(row, &leaf)| forest.votes_of(leaf).iter().map(move |vote| (row, vote)))
            {
                let at = vote.target as usize * rows + row;
                block.sums[at] += vote.weight as f32;
                block.voted[at] = true;
            }
            return;
        };
        if let (Some(&first), Some(&last)) = (leaves.iter().min(), leaves.iter().max()) {
            warm(
                &table[first as usize * targets..last as usize * targets],
                rows,
            );
        }
        for (target, (sums, voted)) in block
            .sums
            .chunks_exact_mut(rows)
            .zip(block.voted.chunks_exact_mut(rows))
            .enumerate()
        {
            for ((sum, voted), &leaf) in sums.iter_mut().zip(voted).zip(leaves) {
                let weight = table[leaf as usize * targets + target];
                *sum += weight;
                *voted |= weight.to_bits() != NO_VOTE.to_bits();
            }
        }
    }
}
