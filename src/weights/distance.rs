//! How far apart two tensors are. Each caller brings its own tolerance.

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

const LANES: usize = 4;

/// Sums over the elements of `a`, which is taken as right, and `b`. Two NaNs are equal, and so are
/// two infinities of one sign.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Distance {
    pub a_squares: f64,
    b_squares: f64,
    error_squares: f64,
    largest: f64,
    pub mismatch: Option<Mismatch>,
}

/// A difference that has no size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mismatch {
    /// An element is finite on one side alone, or is not finite in two different ways.
    NotFinite,
    Text,
    Sizes,
}

impl From<Mismatch> for Distance {
    fn from(mismatch: Mismatch) -> Self {
        Self {
            mismatch: Some(mismatch),
            ..Self::default()
        }
    }
}

#[cfg_attr(not(feature = "run"), expect(dead_code))]
impl Distance {
    pub fn of(a: &[f64], b: &[f64]) -> Self {
        Self::of_finite(a, b, f64::from).unwrap_or_else(|| {
            let mut distance = Self::default();
            a.iter().zip(b).for_each(|(&a, &b)| _ = distance.add(a, b));
            distance
        })
    }

    /// A faster way for the bytes of float32 elements. `None` unless all are finite.
    pub fn of_singles(a: &[[u8; 4]], b: &[[u8; 4]]) -> Option<Self> {
        dispatch!(Level::new(), _ => Self::of_finite(a, b, |bytes| f32::from_le_bytes(bytes).into()))
    }

    /// Adds one pair, and returns how far apart it is: infinitely, if just one is a NaN.
    #[inline]
    pub fn add(&mut self, a: f64, b: f64) -> f64 {
        if !a.is_finite() || !b.is_finite() {
            if !Self::differ(a, b) {
                return 0.0;
            }
            self.mismatch = Some(Mismatch::NotFinite);
            return f64::INFINITY;
        }
        let error = (a - b).abs();
        self.a_squares += a * a;
        self.b_squares += b * b;
        self.error_squares += error * error;
        self.largest = self.largest.max(error);
        error
    }

    pub fn differ(a: f64, b: f64) -> bool {
        a != b && !(a.is_nan() && b.is_nan())
    }

    /// Adds in independent lanes, which the compiler can turn into vector instructions.
    #[inline(always)]
    fn of_finite<T: Copy>(a: &[T], b: &[T], widen: impl Fn(T) -> f64) -> Option<Self> {
        let [mut a_squares, mut b_squares, mut errors, mut largest] = [[0.0_f64; LANES]; 4];
        let mut take = |a: &[f64; LANES], b: &[f64; LANES]| {
            for lane in 0..LANES {
                let error = (a[lane] - b[lane]).abs();
                a_squares[lane] += a[lane] * a[lane];
                b_squares[lane] += b[lane] * b[lane];
                errors[lane] += error * error;
                largest[lane] = if error > largest[lane] {
                    error
                } else {
                    largest[lane]
                };
            }
        };
        let (a_groups, a_rest) = a.as_chunks::<LANES>();
        let (b_groups, b_rest) = b.as_chunks::<LANES>();
        for (a, b) in a_groups.iter().zip(b_groups) {
            take(&a.map(&widen), &b.map(&widen));
        }
        let padded =
            |rest: &[T]| std::array::from_fn(|lane| rest.get(lane).copied().map_or(0.0, &widen));
        take(&padded(a_rest), &padded(b_rest));
        let sums = Self {
            a_squares: a_squares.iter().sum(),
            b_squares: b_squares.iter().sum(),
            error_squares: errors.iter().sum(),
            largest: largest.into_iter().fold(0.0, f64::max),
            mismatch: None,
        };
        (sums.a_squares + sums.b_squares)
            .is_finite()
            .then_some(sums)
    }
    pub fn merge(&mut self, other: Self) {
        self.a_squares += other.a_squares;
        self.b_squares += other.b_squares;
        self.error_squares += other.error_squares;
        self.largest = self.largest.max(other.largest);
        self.mismatch = self.mismatch.or(other.mismatch);
    }

    /// The signal-to-quantisation-noise ratio.
    pub fn decibels(&self) -> f64 {
        if self.is_broken() || self.error_squares.is_infinite() {
            f64::NEG_INFINITY
        } else if self.error_squares == 0.0 {
            f64::INFINITY
        } else {
            10.0 * (self.a_squares / self.error_squares).log10()
        }
    }

    pub fn is_broken(&self) -> bool {
        self.mismatch.is_some()
    }

    pub fn largest_difference(&self) -> f64 {
        if self.is_broken() {
            f64::INFINITY
        } else {
            self.largest
        }
    }

    /// `None` where a side is all zeros, or is broken.
    pub fn cosine(&self) -> Option<f64> {
        let product = (self.a_squares + self.b_squares - self.error_squares) / 2.0;
        let cosine = product / (self.a_squares.sqrt() * self.b_squares.sqrt());
        (cosine.is_finite() && !self.is_broken()).then(|| cosine.clamp(-1.0, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::Distance;

    #[test]
    fn chunks_and_single_pairs_give_the_same_figures() {
        let mut random = fastrand::Rng::with_seed(2);
        let odd = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        for _ in 0..500 {
            let count = random.usize(..20);
            let mut number = || *odd.get(random.usize(..60)).unwrap_or(&random.i8(..).into());
            let pairs: Vec<_> = (0..count).map(|_| (number(), number())).collect();
            let (a, b): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            let mut single = Distance::default();
            let largest = pairs
                .iter()
                .map(|&(a, b)| single.add(a, b))
                .fold(0.0, f64::max);
            let whole = Distance::of(&a, &b);
            assert_eq!(
                (whole.largest_difference(), whole.decibels()),
                (largest, single.decibels())
            );
            let is_one_sided = pairs.iter().any(|(a, b)| a.is_nan() != b.is_nan());
            assert!(!is_one_sided || largest == f64::INFINITY);
        }
    }
}
