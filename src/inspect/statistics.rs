//! A tensor's statistics and histogram, in constant memory.

use super::Progress;
use super::dequantise::Numbers;
use crate::base::error::Result;
use crate::ir::Storage;
use crate::weights::{TensorRef, continue_if};

pub const BINS: usize = 240;

/// Bounds and moments are of the finite elements; of their magnitudes, if they are complex.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Statistics {
    pub finite: u64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The sum of squared deviations from the mean.
    m2: f64,
    /// The smallest magnitude that is not zero.
    pub tiniest: f64,
    pub zeros: u64,
    pub nans: u64,
    pub infinities: u64,
}

impl Statistics {
    pub const EMPTY: Self = Self {
        finite: 0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
        mean: 0.0,
        m2: 0.0,
        tiniest: f64::INFINITY,
        zeros: 0,
        nans: 0,
        infinities: 0,
    };

    /// As numpy's `std` gives it, with no correction for sampling.
    pub fn std_dev(&self) -> f64 {
        (self.m2 / self.finite as f64).sqrt()
    }

    /// Counts each of `values` `times` times. Merging whole chunks keeps the deviation accurate
    /// beside a large mean.
    pub fn add(&mut self, values: &[f64], times: u64) {
        let mut sum = fold(values, 0.0, |sum, value| sum + value, |a, b| a + b);
        let mut values = std::borrow::Cow::from(values);
        if !sum.is_finite() {
            self.nans += values.iter().filter(|value| value.is_nan()).count() as u64 * times;
            self.infinities +=
                values.iter().filter(|value| value.is_infinite()).count() as u64 * times;
            values.to_mut().retain(|value| value.is_finite());
            sum = values.iter().sum();
        }
        if values.is_empty() {
            return;
        }
        let lesser = |a: f64, b: f64| if b < a { b } else { a };
        let greater = |a: f64, b: f64| if b > a { b } else { a };
        self.min = fold(&values, self.min, lesser, lesser);
        self.max = fold(&values, self.max, greater, greater);
        self.tiniest = fold(
            &values,
            self.tiniest,
            |least, value| {
                lesser(
                    least,
                    if value == 0.0 {
                        f64::INFINITY
                    } else {
                        value.abs()
                    },
                )
            },
            lesser,
        );
        self.zeros += values.iter().filter(|&&value| value == 0.0).count() as u64 * times;

        let mean = sum / values.len() as f64;
        let m2 = fold(
            &values,
            0.0,
            |m2, value| m2 + (value - mean) * (value - mean),
            |a, b| a + b,
        );
        let old = self.finite as f64;
        let new = (values.len() as u64 * times) as f64;
        let shift = mean - self.mean;
        self.m2 += m2 * times as f64
            + if old > 0.0 {
                shift * shift * old * new / (old + new)
            } else {
                0.0
            };
        self.mean += shift * (new / (old + new));
        self.finite += values.len() as u64 * times;
    }
}

/// A fold in independent lanes, which the compiler can turn into vector instructions. `start` goes
/// into every lane.
fn fold(
    values: &[f64],
    start: f64,
    step: impl Fn(f64, f64) -> f64,
    merge: impl Fn(f64, f64) -> f64,
) -> f64 {
    let mut lanes = [start; 8];
    let (groups, rest) = values.as_chunks::<8>();
    for group in groups {
        lanes = std::array::from_fn(|lane| step(lanes[lane], group[lane]));
    }
    rest.iter()
        .copied()
        .fold(lanes.into_iter().fold(start, merge), step)
}

/// Gives `visit` all the numbers, with how often each occurs. Returns whether it got to the end.
fn scan(
    mut source: Numbers<'_>,
    progress: Progress<'_>,
    mut visit: impl FnMut(&[f64], u64),
) -> Result<bool> {
    if let TensorRef::Stored(tensor) = source.tensor
        && let Storage::Sparse { values, .. } = tensor.storage()
    {
        // The zeros are not walked through, since a tiny file can claim any number of them.
        tensor.elements(0..1)?;
        let count = source.count();
        source = Numbers::of(tensor.model.tensor(*values), None);
        if let Some(zeros @ 1..) = count.checked_sub(source.count()) {
            visit(&[0.0], zeros);
        }
    }
    let count = source.count();
    let mut done = 0;
    let mut wanted = true;
    source.read(0..u64::MAX, &mut |numbers| {
        visit(numbers, 1);
        done += numbers.len() as u64;
        wanted = progress(done as f64 / count as f64);
        continue_if(wanted)
    })?;
    Ok(wanted)
}

/// `None` if it was cancelled.
pub fn statistics(source: Numbers<'_>, progress: Progress<'_>) -> Result<Option<Statistics>> {
    let mut statistics = Statistics::EMPTY;
    Ok(scan(source, progress, |values, times| {
        statistics.add(values, times);
    })?
    .then_some(statistics))
}

/// The counts in [`BINS`] equal bins from the least finite element to the greatest.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn histogram(
    source: Numbers<'_>,
    of: &Statistics,
    progress: Progress<'_>,
) -> Result<Option<Vec<u64>>> {
    let mut bins = vec![0; BINS];
    let scale = BINS as f64 / (of.max / 2.0 - of.min / 2.0);
    let count = |values: &[f64], times| {
        for value in values.iter().filter(|value| value.is_finite()) {
            bins[(((value / 2.0 - of.min / 2.0) * scale) as usize).min(BINS - 1)] += times;
        }
    };
    Ok(scan(source, progress, count)?.then_some(bins))
}
