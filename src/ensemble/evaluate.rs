//! Runs an ensemble on many rows. Votes are added in the order of the trees, so the sums equal onnxruntime's.

use super::Ensemble;
use super::head::Aggregate;
use super::lockstep::{BLOCK_ROWS, Lockstep};

pub struct Scores {
    /// One for each row and target.
    pub scores: Vec<f64>,
    /// For each row, an index into the labels.
    pub labels: Vec<usize>,
}

/// The votes so far, for each row and target.
struct Tally<'t> {
    sums: &'t mut [f64],
    voted: &'t mut [bool],
}

fn single(value: f64) -> f64 {
    (value as f32).into()
}

impl Ensemble {
    /// `features` holds `rows` rows, each at least as wide as the forest. Without `double` they must be float32 values.
    pub fn evaluate(&self, features: &[f64], rows: usize, double: bool) -> Scores {
        self.evaluate_with(self.lockstep.as_ref().filter(|_| !double), features, rows, double)
    }

    pub(super) fn evaluate_with(
        &self,
        lockstep: Option<&Lockstep>,
        features: &[f64],
        rows: usize,
        double: bool,
    ) -> Scores {
        let (targets, width) = (self.head.targets, features.len() / rows.max(1));
        let round = |value: f64| if double { value } else { single(value) };
        let (mut scores, mut voted) = (vec![0.0; rows * targets], vec![false; rows * targets]);
        for start in (0..rows).step_by(BLOCK_ROWS) {
            let end = rows.min(start + BLOCK_ROWS);
            let block = &features[start * width..end * width];
            let mut tally = Tally {
                sums: &mut scores[start * targets..end * targets],
                voted: &mut voted[start * targets..end * targets],
            };
            match lockstep {
                Some(lockstep) => self.tally_in_lockstep(lockstep, block, end - start, &mut tally),
                None => self.forest.trees.iter().for_each(|tree| {
                    (0..end - start).for_each(|row| {
                        self.count(&mut tally, row, self.forest.leaf(tree.root, &block[row * width..]), round)
                    });
                }),
            }
        }
        let finish = |(sums, voted)| self.head.finish(sums, voted, self.forest.trees.len(), round);
        let labels = scores.chunks_exact_mut(targets).zip(voted.chunks_exact(targets)).map(finish).collect();
        Scores { scores, labels }
    }

    #[inline]
    fn count(&self, tally: &mut Tally<'_>, row: usize, leaf: u32, round: impl Fn(f64) -> f64) {
        for vote in self.forest.votes_of(leaf) {
            let at = row * self.head.targets + vote.target as usize;
            let (sum, first) = (&mut tally.sums[at], !std::mem::replace(&mut tally.voted[at], true));
            match self.head.aggregate {
                Aggregate::Sum | Aggregate::Average => *sum = round(*sum + vote.weight),
                Aggregate::Min if first || vote.weight < *sum => *sum = vote.weight,
                Aggregate::Max if first || vote.weight > *sum => *sum = vote.weight,
                Aggregate::Min | Aggregate::Max => {}
            }
        }
    }

    fn tally_in_lockstep(&self, lockstep: &Lockstep, block: &[f64], rows: usize, tally: &mut Tally<'_>) {
        let (keys, targets) = (lockstep.keys(block, rows), self.head.targets);
        let adds = matches!(self.head.aggregate, Aggregate::Sum | Aggregate::Average);
        for (index, tree) in self.forest.trees.iter().enumerate() {
            match tree.sole_target.filter(|_| adds) {
                Some(target) => lockstep.walk(index, &keys, rows, |row, position| {
                    let at = row * targets + target as usize;
                    (tally.sums[at], tally.voted[at]) =
                        ((tally.sums[at] as f32 + lockstep.weight(position)).into(), true);
                }),
                None => lockstep
                    .walk(index, &keys, rows, |row, position| self.count(tally, row, lockstep.leaf(position), single)),
            }
        }
    }
}
