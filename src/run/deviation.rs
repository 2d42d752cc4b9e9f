//! How far one array is from another.

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use super::quantisation::Quantisation;
use super::report::MASK_FILL;
use crate::ir::DType;
use crate::weights::Array;

/// Converters clamp a mask's fill to -10,000 or so, which changes nothing that follows.
const MASKED: f64 = -5000.0;
const LANES: usize = 4;

/// Sums over the elements of `a`, which is taken as right, and `b`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Deviation {
    a_squares: f64,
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Inner,
    /// A prediction may well be below [`MASKED`], so only a true fill counts as a mask.
    Output,
}

impl Deviation {
    pub fn of_sizes_that_differ() -> Self {
        Self {
            mismatch: Some(Mismatch::Sizes),
            ..Self::default()
        }
    }

    /// The arrays must have equal shapes. `b` is dequantised if there is a `quantisation`.
    pub fn add(&mut self, a: &Array, b: &Array, quantisation: Option<Quantisation>, role: Role) {
        if a.strings() != b.strings() {
            self.mismatch = Some(Mismatch::Text);
        }
        let (mut left, mut right) = (Vec::new(), Vec::new());
        let are_singles = quantisation.is_none() && [a.dtype, b.dtype] == [DType::Float32; 2];
        for range in a.chunks() {
            if are_singles {
                let [a, b] = [a, b].map(|array| &array.bytes().as_chunks().0[range.clone()]);
                let chunk = dispatch!(Level::new(), _ => Self::of(a, b, |bytes| f32::from_le_bytes(bytes).into()));
                if chunk.is_plain() {
                    self.merge(chunk);
                    continue;
                }
            }
            a.numbers_into(range.clone(), &mut left);
            b.numbers_into(range, &mut right);
            if let Some(quantisation) = quantisation {
                right
                    .iter_mut()
                    .for_each(|number| *number = quantisation.real(*number));
            }
            let mut chunk = Self::of(&left, &right, f64::from);
            if !chunk.is_plain() {
                if leave_out_special(&mut left, &mut right, role) {
                    self.mismatch = Some(Mismatch::NotFinite);
                }
                chunk = Self::of(&left, &right, f64::from);
            }
            self.merge(chunk);
        }
    }

    /// Only a chunk that holds a large number can hold a mask.
    fn is_plain(&self) -> bool {
        self.a_squares < MASKED * MASKED && self.b_squares.is_finite()
    }

    /// It adds in independent lanes, which the compiler can turn into vector instructions.
    #[inline(always)]
    fn of<T: Copy>(a: &[T], b: &[T], widen: impl Fn(T) -> f64) -> Self {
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
        Self {
            a_squares: a_squares.iter().sum(),
            b_squares: b_squares.iter().sum(),
            error_squares: errors.iter().sum(),
            largest: largest.into_iter().fold(0.0, f64::max),
            mismatch: None,
        }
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

/// Zeroes the masked and the non-finite elements, and returns whether the latter disagree.
fn leave_out_special(a: &mut [f64], b: &mut [f64], role: Role) -> bool {
    let mut is_broken = false;
    for (a, b) in a.iter_mut().zip(b) {
        let is_fill = role == Role::Inner || *a <= MASK_FILL || a == b;
        let is_masked = *a < MASKED && *b < MASKED && is_fill;
        if is_masked || !a.is_finite() || !b.is_finite() {
            is_broken |= !is_masked && a != b && !(a.is_nan() && b.is_nan());
            (*a, *b) = (0.0, 0.0);
        }
    }
    is_broken
}
