//! What samples have shown of a model's values. A converter says which it wants, and a run fills
//! them in.

use std::collections::BTreeMap;

use half::bf16;
use serde::{Deserialize, Serialize};

use super::matrix::{decode, further, reach};
use crate::ir::{DType, ValueId};
use crate::weights::{Array, count_of};

/// A histogram's bin is a float's sign, exponent and first four bits.
const DROPPED_BITS: u32 = 19;
/// Only a mask's fill is larger, and no scale can take that in.
pub const MAX_SCALED: f32 = 1e9;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Calibration {
    /// The largest magnitude of every float32 value, unless that is not wanted.
    pub(super) reaches: Option<BTreeMap<ValueId, f32>>,
    /// The inputs of products.
    pub(super) rows: BTreeMap<ValueId, Rows>,
    /// The inputs and the results of convolutions.
    pub(super) maps: BTreeMap<ValueId, FeatureMap>,
}

impl Calibration {
    pub fn is_wanted(&self) -> bool {
        self.reaches.is_some() || !self.rows.is_empty() || !self.maps.is_empty()
    }

    pub fn observe(&mut self, value: ValueId, array: &Array) {
        let (rows, map) = (self.rows.get_mut(&value), self.maps.get_mut(&value));
        let is_wanted = self.reaches.is_some() || rows.is_some() || map.is_some();
        if !is_wanted
            || !matches!(array.dtype, DType::Float32 | DType::Float16)
            || array.count() == 0
        {
            return;
        }
        let mut numbers = Vec::new();
        decode(array.dtype, array.bytes(), &mut numbers);
        if let Some(reaches) = &mut self.reaches {
            let known = reaches.entry(value).or_default();
            *known = further(*known, reach(&numbers));
        }
        if let Some(rows) = rows
            && array.dims.last() == Some(&(rows.least.len() as i64))
        {
            rows.add(&numbers);
        }
        if let Some(map) = map {
            map.add(&array.dims, &numbers);
        }
    }

    pub(super) fn rows_of(&self, value: ValueId) -> Option<&Rows> {
        self.rows.get(&value).filter(|rows| rows.seen > 0)
    }

    pub(super) fn map_of(&self, value: ValueId) -> Option<&FeatureMap> {
        let is_usable = |map: &&FeatureMap| map.pixels > 0 && map.reach < MAX_SCALED;
        self.maps.get(&value).filter(is_usable)
    }
}

/// A value whose last axis holds the channels.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rows {
    /// For each channel. The range takes in 0.
    pub least: Vec<f32>,
    pub most: Vec<f32>,
    pub reach: f32,
    seen: usize,
    max_kept: usize,
    /// A fair draw from all rows, in bfloat16.
    #[serde(with = "serde_bytes")]
    kept: Vec<u8>,
}

impl Rows {
    pub fn new(channels: usize, max_kept: usize) -> Self {
        Self {
            least: vec![0.0; channels],
            most: vec![0.0; channels],
            reach: 0.0,
            seen: 0,
            max_kept,
            kept: Vec::new(),
        }
    }

    fn add(&mut self, numbers: &[f32]) {
        self.reach = further(self.reach, reach(numbers));
        let mut random = fastrand::Rng::with_seed(self.seen as u64);
        for row in numbers.chunks_exact(self.least.len()) {
            for ((least, most), &number) in self.least.iter_mut().zip(&mut self.most).zip(row) {
                (*least, *most) = (least.min(number), most.max(number));
            }
            self.seen += 1;
            let place = if self.seen <= self.max_kept {
                self.kept.resize(2 * self.seen * row.len(), 0);
                self.seen - 1
            } else {
                random.usize(..self.seen)
            };
            if let Some(kept) = self.kept.chunks_exact_mut(2 * row.len()).nth(place) {
                for (pair, &number) in kept.as_chunks_mut().0.iter_mut().zip(row) {
                    *pair = bf16::from_f32(number).to_le_bytes();
                }
            }
        }
    }

    /// The rows that were kept, one after another.
    pub fn drawn(&self) -> impl Iterator<Item = f32> {
        let pairs = self.kept.as_chunks().0.iter();
        pairs.map(|&pair| bf16::from_le_bytes(pair).to_f32())
    }
}

/// A value whose second axis holds the channels.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FeatureMap {
    reach: f32,
    /// The range takes in 0.
    pub least: f32,
    pub most: f32,
    /// For each channel, over so many elements.
    sums: Vec<f64>,
    pixels: u64,
    histogram: Vec<u64>,
}

impl FeatureMap {
    fn add(&mut self, dims: &[i64], numbers: &[f32]) {
        let [batch, channels, ref spatial @ ..] = *dims else {
            return;
        };
        let plane = count_of(spatial);
        self.reach = further(self.reach, reach(numbers));
        self.pixels += batch as u64 * plane as u64;
        self.sums.resize(channels as usize, 0.0);
        self.histogram.resize(1 << (32 - DROPPED_BITS), 0);
        for (plane, channel) in numbers
            .chunks_exact(plane)
            .zip((0..channels as usize).cycle())
        {
            for &number in plane {
                (self.least, self.most) = (self.least.min(number), self.most.max(number));
                self.sums[channel] += f64::from(number);
                self.histogram[(number.to_bits() >> DROPPED_BITS) as usize] += 1;
            }
        }
    }

    pub fn means(&self) -> Vec<f32> {
        let mean = |sum: &f64| (sum / self.pixels as f64) as f32;
        self.sums.iter().map(mean).collect()
    }

    /// The middle of each bin that is not empty, with its count.
    pub fn bins(&self) -> impl Iterator<Item = (f32, u64)> {
        let middle = |bin: u32| f32::from_bits((2 * bin + 1) << (DROPPED_BITS - 1));
        let bins = (0..).zip(&self.histogram).filter(|(_, count)| **count > 0);
        bins.map(move |(bin, &count)| (middle(bin).clamp(self.least, self.most), count))
    }
}
