//! Runs an ensemble on many rows. Votes are added in the order of the trees, so the sums equal
//! onnxruntime's.

use fearless_simd::Level;

use super::Ensemble;
use super::fast::FastEvaluator;
use super::head::Aggregate;
use crate::ir::DType;

/// Fewer rows do not repay laying the trees out for the fast walks.
const MIN_FAST_ROWS: usize = 32;
/// The rows that take one tree in turn in the plain walk, while it is in the cache.
const PLAIN_ROWS: usize = 512;

pub struct Scores {
    /// One for each row and target.
    pub scores: Vec<f64>,
    /// For each row, an index into the labels.
    pub labels: Vec<usize>,
}

/// The votes so far, for each row and target.
pub struct VoteSums {
    pub rows: usize,
    pub targets: usize,
    pub sums: Vec<f64>,
    pub voted: Vec<bool>,
}

impl Ensemble {
    /// `features` holds `rows` rows, each at least as wide as the forest. Unless they are
    /// doubles, they must be float32 values.
    pub fn evaluate(&self, features: &[f64], rows: usize, dtype: DType) -> Scores {
        self.evaluate_with(
            (rows >= MIN_FAST_ROWS && dtype != DType::Float64).then(Level::new),
            features,
            rows,
            dtype,
        )
    }

    /// Does now what the first large batch would do.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn lay_out(&self) {
        self.fast();
    }

    fn fast(&self) -> Option<&FastEvaluator> {
        let adds = matches!(self.head.aggregate, Aggregate::Sum | Aggregate::Average);
        let lay_out = || adds.then(|| FastEvaluator::new(&self.forest, self.head.targets))?;
        self.fast.get_or_init(lay_out).as_ref()
    }

    /// With no `level` of vector instructions, it takes the plain walk.
    pub(super) fn evaluate_with(
        &self,
        level: Option<Level>,
        features: &[f64],
        rows: usize,
        dtype: DType,
    ) -> Scores {
        let targets = self.head.targets;

        let double = dtype == DType::Float64;
        let round = |value: f64| if double { value } else { (value as f32).into() };
        let mut tally = VoteSums {
            rows,
            targets,
            sums: vec![0.0; rows * targets],
            voted: vec![false; rows * targets],
        };
        match level.and_then(|level| Some((level, self.fast()?))) {
            Some((level, fast)) => fast.tally(level, &self.forest, features, &mut tally),
            None => self.tally_plainly(features, &mut tally, round),
        }
        let finish = |(sums, voted)| {
            self.head
                .finish(sums, voted, self.forest.trees.len(), round)
        };
        let labels = tally
            .sums
            .chunks_exact_mut(targets)
            .zip(tally.voted.chunks_exact(targets))
            .map(finish)
            .collect();
        Scores {
            scores: tally.sums,
            labels,
        }
    }

    fn tally_plainly(&self, features: &[f64], tally: &mut VoteSums, round: impl Fn(f64) -> f64) {
        let rows = tally.rows;
        let width = features.len() / tally.rows.max(1);
        for (start, tree) in (0..rows)
            .step_by(PLAIN_ROWS)
            .flat_map(|start| self.forest.trees.iter().map(move |tree| (start, tree)))
        {
            for row in start..rows.min(start + PLAIN_ROWS) {
                for vote in self
                    .forest
                    .votes_of(self.forest.leaf(tree.root, &features[row * width..]))
                {
                    let at = row * tally.targets + vote.target as usize;
                    let sum = &mut tally.sums[at];
                    let first = !std::mem::replace(&mut tally.voted[at], true);
                    match self.head.aggregate {
                        Aggregate::Sum | Aggregate::Average => *sum = round(*sum + vote.weight),
                        Aggregate::Min if first || vote.weight < *sum => *sum = vote.weight,
                        Aggregate::Max if first || vote.weight > *sum => *sum = vote.weight,
                        Aggregate::Min | Aggregate::Max => {}
                    }
                }
            }
        }
    }
}
