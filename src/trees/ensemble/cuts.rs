//! For every threshold that is swept, the rows of a group that lie above it.

use super::keys::{NAN_KEY, key};
use super::row_set::{GROUP_ROWS, RowSet};

/// A split as `key >= least_key`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut {
    pub feature: u32,
    pub least_key: u32,
    pub missing_is_high: bool,
}

struct Feature {
    index: usize,
    /// The distinct keys in order, then padding up to a power of two.
    keys: Vec<u32>,
    key_count: usize,
    /// Where its sets start, one for each rank. The first run is for the cuts that send missing
    /// values low, and the second for those that send them high.
    first_sets: [Option<usize>; 2],
}

#[derive(Default)]
pub struct Cuts {
    features: Vec<Feature>,
    pub set_count: usize,
}

impl Cuts {
    pub fn new(mut all: Vec<Cut>) -> Self {
        all.sort_unstable_by_key(|cut| u64::from(cut.feature) << 32 | u64::from(cut.least_key));
        let mut cuts = Self::default();
        for group in all.chunk_by(|a, b| a.feature == b.feature) {
            let mut keys: Vec<_> = group.iter().map(|cut| cut.least_key).collect();
            keys.dedup();
            let key_count = keys.len();
            keys.resize((key_count + 1).next_power_of_two(), NAN_KEY);
            let first_sets = [false, true].map(|is_high| {
                group
                    .iter()
                    .any(|cut| cut.missing_is_high == is_high)
                    .then(|| {
                        let first = cuts.set_count;
                        cuts.set_count += key_count + 1;
                        first
                    })
            });
            cuts.features.push(Feature {
                index: group[0].feature as usize,
                keys,
                key_count,
                first_sets,
            });
        }
        cuts
    }

    /// Which set holds the rows above one of the cuts that this was made from.
    pub fn set_of(&self, cut: Cut) -> u32 {
        let at = self
            .features
            .partition_point(|feature| feature.index < cut.feature as usize);
        let feature = &self.features[at];
        let rank = feature.keys.partition_point(|&key| key <= cut.least_key);
        let first = feature.first_sets[usize::from(cut.missing_is_high)];
        (first.unwrap_or_default() + rank) as u32
    }

    /// Fills `sets` for one group of rows, each `width` wide.
    #[inline(always)]
    pub fn divide(&self, group: &[f64], width: usize, sets: &mut [RowSet]) {
        for feature in &self.features {
            let mut keys = [0; GROUP_ROWS];
            for (slot, row) in keys.iter_mut().zip(group.chunks_exact(width)) {
                *slot = key(row[feature.index] as f32);
            }
            let ranks = feature.ranks(&keys);
            for (first, missing_rank) in feature.first_sets.into_iter().zip([0, feature.key_count])
            {
                let Some(first) = first else { continue };
                let sets = &mut sets[first..][..=feature.key_count];
                sets.fill(RowSet::NONE);
                for row in 0..GROUP_ROWS {
                    let rank = if keys[row] == NAN_KEY {
                        missing_rank
                    } else {
                        ranks[row] as usize
                    };
                    sets[rank].insert(row);
                }
                let mut above = RowSet::NONE;
                for set in sets.iter_mut().rev() {
                    above = above | *set;
                    *set = above;
                }
            }
        }
    }
}

impl Feature {
    /// How many of the feature's keys each row reaches. It is one binary search for all rows
    /// together, so that their loads overlap.
    #[inline(always)]
    fn ranks(&self, keys: &[u32; GROUP_ROWS]) -> [u32; GROUP_ROWS] {
        let mut ranks = [0_u32; GROUP_ROWS];
        let mut step = self.keys.len() as u32 / 2;
        while step > 0 {
            for (rank, &key) in ranks.iter_mut().zip(keys) {
                let raised = *rank + step;
                *rank = std::hint::select_unpredictable(
                    self.keys[raised as usize - 1] <= key,
                    raised,
                    *rank,
                );
            }
            step /= 2;
        }
        ranks
    }
}
