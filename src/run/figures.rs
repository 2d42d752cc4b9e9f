//! How close one output is to another over many samples. Only sums are kept.

use serde::{Deserialize, Serialize};

use super::masks::{self, Role};
use super::outputs::{class_count, is_cache};
use crate::ir::{DType, Value};
use crate::weights::{Array, Distance, Mismatch};

/// Two logits of a healthy model may well correlate at -1.
const LEAST_PART: u64 = 32;
/// A slice belongs to the small part if it stays this far below the output's largest magnitude.
const SMALL_SHARE: f64 = 1.0 / 16.0;
const LEAST_CORRELATION: f64 = 0.25;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    pub distance: Distance,
    /// The rows of classes, and those whose largest element is in the same place.
    pub rows: u64,
    pub agreeing_rows: u64,
    pub lost: Option<Lost>,
    /// The slices with far smaller numbers than the rest, which its SQNR does not show, with their own.
    pub small_part: Option<(Slices, f64)>,
    /// With its SQNR.
    pub worst_sample: Option<(usize, f64)>,
}

impl Figures {
    pub fn agreement(&self) -> Option<f64> {
        (self.rows > 0).then(|| self.agreeing_rows as f64 / self.rows as f64)
    }
}

/// A part of an output that has no signal left.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Lost {
    /// `None` for the whole output.
    pub slices: Option<Slices>,
    pub remains: Remains,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Remains {
    Constant,
    /// One step of the scale spans it all, so a score is either 0 or too high.
    TwoNumbers,
    Unrelated,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Slices {
    pub axis: usize,
    pub count: usize,
    pub first: usize,
}

/// What a correlation needs, of the original and of the other.
#[derive(Clone, Copy)]
struct Sums {
    count: u64,
    plain: [f64; 2],
    squares: [f64; 2],
    products: f64,
    least: [f64; 2],
    most: [f64; 2],
}

impl Sums {
    const EMPTY: Self = Self {
        count: 0,
        plain: [0.0; 2],
        squares: [0.0; 2],
        products: 0.0,
        least: [f64::INFINITY; 2],
        most: [f64::NEG_INFINITY; 2],
    };

    #[inline]
    fn add(&mut self, pair: [f64; 2]) {
        // The distance reports what is not finite.
        if !(pair[0] + pair[1]).is_finite() {
            return;
        }
        self.merge(&Self {
            count: 1,
            plain: pair,
            squares: [pair[0] * pair[0], pair[1] * pair[1]],
            products: pair[0] * pair[1],
            least: pair,
            most: pair,
        });
    }

    #[inline]
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.products += other.products;
        for side in 0..2 {
            self.plain[side] += other.plain[side];
            self.squares[side] += other.squares[side];
            self.least[side] = self.least[side].min(other.least[side]);
            self.most[side] = self.most[side].max(other.most[side]);
        }
    }

    fn reach(&self) -> f64 {
        self.most[0].max(-self.least[0])
    }

    fn decibels(&self) -> f64 {
        10.0 * (self.squares[0] / (self.squares[0] + self.squares[1] - 2.0 * self.products)).log10()
    }

    fn lost(&self, slices: Option<Slices>) -> Option<Lost> {
        let count = self.count as f64;
        let spread = |side: usize| self.squares[side] - self.plain[side].powi(2) / count;
        // A spread below this is the rounding of the sums.
        let varies = self.least[0] < self.most[0] && spread(0) > 1e-10 * self.squares[0];
        let covariance = self.products - self.plain[0] * self.plain[1] / count;
        // Each term of this sum is 0 for a number at either end, and positive between them.
        let has_only_ends = |side: usize| {
            let (least, most) = (self.least[side], self.most[side]);
            let inner =
                (least + most) * self.plain[side] - self.squares[side] - count * least * most;
            inner <= 1e-9 * self.squares[side]
        };
        let remains = if self.count < LEAST_PART || !varies {
            return None;
        } else if self.least[1] == self.most[1] {
            Remains::Constant
        } else if slices.is_some() && has_only_ends(1) && !has_only_ends(0) {
            Remains::TwoNumbers
        } else if covariance < LEAST_CORRELATION * (spread(0) * spread(1)).sqrt() {
            Remains::Unrelated
        } else {
            return None;
        };
        Some(Lost { slices, remains })
    }
}

/// Takes one output's samples, one after another.
pub struct Tally<'m> {
    output: Value<'m>,
    figures: Figures,
    whole: Sums,
    /// For each axis, the sums of each slice. Empty once the axis does not count.
    axes: Option<Vec<Vec<Sums>>>,
}

impl<'m> Tally<'m> {
    pub fn new(output: Value<'m>) -> Self {
        Self {
            output,
            figures: Figures::default(),
            whole: Sums::EMPTY,
            axes: None,
        }
    }

    pub fn add(&mut self, sample: usize, original: &Array, other: &Array) {
        let is_text = |array: &Array| array.dtype == DType::String;
        let distance = if original.dims != other.dims {
            Mismatch::Sizes.into()
        } else if is_text(original) != is_text(other) {
            Mismatch::Text.into()
        } else {
            self.add_rows(original, other);
            self.add_parts(original, other);
            masks::distance(original, other, None, Role::Output)
        };
        let figures = &mut self.figures;
        figures.distance.merge(distance);
        if figures
            .worst_sample
            .is_none_or(|(_, worst)| distance.decibels() < worst)
        {
            figures.worst_sample = Some((sample, distance.decibels()));
        }
    }

    fn add_rows(&mut self, original: &Array, other: &Array) {
        let Some(classes) = class_count(self.output, original) else {
            return;
        };
        let mut row = Vec::new();
        for start in (0..original.count()).step_by(classes) {
            let [ours, theirs] = [original, other].map(|array| {
                array.numbers_into(start..start + classes, &mut row);
                let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                row.iter()
                    .position(|&value| value == largest || value.is_nan())
            });
            self.figures.rows += 1;
            self.figures.agreeing_rows += u64::from(ours == theirs);
        }
    }

    fn add_parts(&mut self, original: &Array, other: &Array) {
        let count = original.count();
        if !original.dtype.is_float() || count == 0 {
            return;
        }
        let dims: Vec<_> = original.dims.iter().map(|&size| size as usize).collect();
        let counts =
            |size: usize| size > 1 && (count / size) as u64 >= LEAST_PART && !is_cache(self.output);
        let start = |&size: &usize| vec![Sums::EMPTY; if counts(size) { size } else { 0 }];
        let axes = self
            .axes
            .get_or_insert_with(|| dims.iter().map(start).collect());
        if axes.len() != dims.len() {
            axes.clear();
        }
        for (slices, &size) in axes.iter_mut().zip(&dims) {
            if slices.len() != size || !counts(size) {
                *slices = Vec::new();
            }
        }
        // A run along the last axis lies in one slice of every other axis.
        let row = dims.last().copied().unwrap_or(1);
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for chunk in original.chunks() {
            original.numbers_into(chunk.clone(), &mut ours);
            other.numbers_into(chunk.clone(), &mut theirs);
            let mut at = chunk.start;
            while at < chunk.end {
                let end = chunk.end.min((at / row + 1) * row);
                let pairs = (at - chunk.start..end - chunk.start).map(|it| [ours[it], theirs[it]]);
                let mut run = Sums::EMPTY;
                pairs.clone().for_each(|pair| run.add(pair));
                self.whole.merge(&run);
                if let Some((last, outer)) = axes.split_last_mut() {
                    let slices = last.get_mut(at % row..).unwrap_or_default();
                    slices
                        .iter_mut()
                        .zip(pairs)
                        .for_each(|(slice, pair)| slice.add(pair));
                    let mut index = at / row;
                    for (slices, size) in outer.iter_mut().zip(&dims).rev() {
                        if let Some(slice) = slices.get_mut(index % size) {
                            slice.merge(&run);
                        }
                        index /= size;
                    }
                }
                at = end;
            }
        }
    }

    /// `None` if it has had no sample.
    pub fn close(self) -> Option<Figures> {
        let reach = self.whole.reach();
        let small_part = |(axis, slices): (usize, &Vec<Sums>)| {
            let is_small = |slice: &Sums| slice.reach() <= SMALL_SHARE * reach;
            let (mut part, mut count) = (Sums::EMPTY, 0);
            for slice in slices.iter().filter(|slice| is_small(slice)) {
                part.merge(slice);
                count += 1;
            }
            let first = slices.iter().position(is_small)?;
            Some((Slices { axis, count, first }, part))
        };
        let mut parts = Vec::new();
        // The small probabilities of a healthy classifier round to 0.
        if reach > 1.0 {
            parts.extend(
                self.axes
                    .iter()
                    .flatten()
                    .enumerate()
                    .filter_map(small_part),
            );
        }
        let lost_part = || {
            parts
                .iter()
                .find_map(|(slices, part)| part.lost(Some(*slices)))
        };
        let figures = parts
            .iter()
            .filter(|(_, part)| part.reach() <= 1.0)
            .map(|(slices, part)| (*slices, part.decibels()));
        self.figures.worst_sample?;
        Some(Figures {
            lost: self.whole.lost(None).or_else(lost_part),
            small_part: figures
                .filter(|(_, figure)| figure.is_finite())
                .min_by(|a, b| a.1.total_cmp(&b.1)),
            ..self.figures
        })
    }
}
