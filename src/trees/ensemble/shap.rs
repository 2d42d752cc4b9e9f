//! Exact interventional SHAP values.
//!
//! For one row and one background row, a leaf is reached by exactly the coalitions that hold every
//! player at which the walk followed the row, and none at which it followed the background. Such a
//! game has closed-form Shapley values, so one walk that forks wherever the two rows part gives
//! them all.

use super::Ensemble;
use super::forest::{Forest, Link};
use super::head::Aggregate;
use crate::base::error::{Error, Result};

const MAX_FORKS_ON_A_PATH: usize = 1000;
/// A true tree visits each split at most once. Splits that share children can be visited
/// exponentially often.
const VISITS_PER_SPLIT: usize = 64;

/// So many background rows go through one tree before the next, which keeps both in the cache.
const BLOCK_ROWS: usize = 256;

/// For each raw score: the background's mean, and what each player adds to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contributions {
    pub bias: Vec<f64>,
    pub players: Vec<Vec<f64>>,
}

struct CoalitionGame<'a> {
    forest: &'a Forest,
    /// The player that each feature belongs to.
    players: &'a [usize],
    /// The explained row, then the background row.
    rows: [&'a [f64]; 2],
    /// For each player that the walk has forked on, which row it follows.
    follows: Vec<Option<usize>>,
    forked: Vec<usize>,
    visits_left: usize,
    /// The SHAP values so far, by target and then by player.
    shares: Vec<Vec<f64>>,
}

impl CoalitionGame<'_> {
    /// `counts` players follow each row so far, and `weight` is
    /// `counts[0]! counts[1]! / (counts[0] + counts[1])!`.
    fn walk(&mut self, mut link: Link, counts: [f64; 2], weight: f64) -> Option<()> {
        loop {
            self.visits_left = self.visits_left.checked_sub(1)?;
            let split = match link {
                Link::Split(split) => &self.forest.splits[split as usize],
                Link::Leaf(leaf) => {
                    for vote in self.forest.votes_of(leaf) {
                        let share = [
                            weight * vote.weight / counts[0],
                            -weight * vote.weight / counts[1],
                        ];
                        let shares = &mut self.shares[vote.target as usize];
                        for &player in &self.forked {
                            shares[player] += share[self.follows[player].unwrap_or(0)];
                        }
                    }
                    return Some(());
                }
            };
            let player = self.players[split.feature as usize];
            let next = self.rows.map(|row| split.next(row));
            match self.follows[player] {
                Some(side) => link = next[side],
                None if next[0] == next[1] => link = next[0],
                None if self.forked.len() == MAX_FORKS_ON_A_PATH => return None,
                None => {
                    self.forked.push(player);
                    for side in 0..2 {
                        self.follows[player] = Some(side);
                        let mut counts = counts;
                        counts[side] += 1.0;
                        self.walk(
                            next[side],
                            counts,
                            weight * counts[side] / (counts[0] + counts[1]),
                        )?;
                    }
                    self.follows[player] = None;
                    return self.forked.pop().map(drop);
                }
            }
        }
    }
}

impl Ensemble {
    /// Explains the raw scores of `row`. `background` holds one or more rows of the same width, and
    /// `players` maps each feature to one of `player_count` players.
    pub fn contributions(
        &self,
        row: &[f64],
        background: &[f64],
        players: &[usize],
        player_count: usize,
    ) -> Result<Contributions> {
        let forest = &self.forest;
        let head = &self.head;
        let trees = match head.aggregate {
            Aggregate::Sum => 1,
            Aggregate::Average => forest.trees.len(),
            Aggregate::Min | Aggregate::Max => {
                return Err(Error::unsupported(
                    "contributions need trees that add up, and these take a minimum or a maximum",
                ));
            }
        };
        let follows = vec![None; player_count];
        let shares = vec![vec![0.0; player_count]; head.targets];
        let mut game = CoalitionGame {
            forest,
            players,
            rows: [row, row],
            follows,
            forked: Vec::new(),
            visits_left: 0,
            shares,
        };
        let mut sums = vec![0.0; head.targets];
        let width = row.len().max(1);
        let scale = 1.0 / (background.len() / width * trees).max(1) as f64;
        for block in background.chunks(BLOCK_ROWS * width) {
            let mut visits_left =
                [VISITS_PER_SPLIT * (forest.splits.len() + forest.trees.len()); BLOCK_ROWS];
            for tree in &forest.trees {
                for (other, visits_left) in block.chunks_exact(width).zip(&mut visits_left) {
                    game.rows[1] = other;
                    game.visits_left = *visits_left;
                    game.walk(tree.root, [0.0; 2], 1.0).ok_or_else(|| {
                        Error::limit(format!("tree {} has too many paths to explain", tree.id))
                    })?;
                    *visits_left = game.visits_left;
                    for vote in forest.votes_of(forest.leaf(tree.root, other)) {
                        sums[vote.target as usize] += vote.weight;
                    }
                }
            }
        }
        let scores: Vec<_> = if head.is_binary() {
            vec![head.decision(head.voted[1])]
        } else {
            (0..head.targets)
                .map(|target| (target, head.base(target)))
                .collect()
        };
        Ok(Contributions {
            bias: scores
                .iter()
                .map(|&(target, base)| sums[target] * scale + base)
                .collect(),
            players: scores
                .iter()
                .map(|&(target, _)| {
                    game.shares[target]
                        .iter()
                        .map(|share| share * scale)
                        .collect()
                })
                .collect(),
        })
    }
}
