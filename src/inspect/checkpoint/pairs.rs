//! The weights of both sides, and the pairs among them so far.

use super::fold::Fold;
use super::weight::Weight;

/// Indices of the two sides.
pub const OURS: usize = 0;
pub const THEIRS: usize = 1;

pub struct Pair {
    pub ours: usize,
    pub theirs: usize,
    pub evidence: Evidence,
    /// What the exporter has done to the checkpoint's tensor.
    pub fold: Option<Fold>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    Name,
    /// Their samples are alike, or they are the last two left.
    Similarity,
    /// The two are no pair after all if their elements differ.
    Equality,
}

pub struct Pairs<'m> {
    /// Parts come behind the whole tensors.
    pub weights: [Vec<Weight<'m>>; 2],
    pub is_taken: [Vec<bool>; 2],
    /// By weight, whether it was split, so that its parts stand for it.
    pub is_split: [Vec<bool>; 2],
    pub list: Vec<Pair>,
}

impl<'m> Pairs<'m> {
    pub fn new(weights: [Vec<Weight<'m>>; 2]) -> Self {
        let none = weights.each_ref().map(|side| vec![false; side.len()]);
        Self {
            weights,
            is_taken: none.clone(),
            is_split: none,
            list: Vec::new(),
        }
    }

    pub fn add(&mut self, [ours, theirs]: [usize; 2], evidence: Evidence) {
        self.is_taken[OURS][ours] = true;
        self.is_taken[THEIRS][theirs] = true;
        self.list.push(Pair {
            ours,
            theirs,
            evidence,
            fold: None,
        });
    }

    /// Returns the part's index.
    pub fn add_part(&mut self, side: usize, whole: usize, part: Weight<'m>) -> usize {
        self.is_split[side][whole] = true;
        self.is_taken[side][whole] = true;
        self.is_split[side].push(false);
        self.is_taken[side].push(false);
        self.weights[side].push(part);
        self.weights[side].len() - 1
    }

    pub fn have_one_length(&self, [ours, theirs]: [usize; 2]) -> bool {
        self.weights[OURS][ours].count() == self.weights[THEIRS][theirs].count()
    }

    /// The weights of one side that have no partner yet.
    pub fn free(&self, side: usize) -> impl Iterator<Item = (usize, &Weight<'m>)> {
        let all = self.weights[side].iter().enumerate();
        all.filter(move |&(index, _)| !self.is_taken[side][index])
    }
}
