//! Compares all elements of two weights, a tile at a time.

use std::ops::Range;

use super::Relation;
use super::pairing::distances;
use super::weight::Weight;
use crate::base::error::Result;
use crate::inspect::Progress;
use crate::ir::{DType, Storage};

const TILE_SIDE: u64 = 1024;
/// Converters to float16 keep a tiny number from becoming 0 by moving it up to this.
const FLOAT16_FLOOR: f64 = 1.2e-7;
/// Half a step of the integers, and a little for the scale's own rounding.
const HALF_STEP: f64 = 0.505;

pub struct Measured {
    pub relation: Relation,
    pub largest_difference: Option<f64>,
}

/// What the elements so far allow.
struct Verdict<'a, 'm> {
    ours: &'a Weight<'m>,
    dtypes: [DType; 2],
    largest: f64,
    is_explained: bool,
}

impl Verdict<'_, '_> {
    /// `at` is the position of `own` in the model's weight.
    fn add(&mut self, at: u64, own: f64, other: f64) {
        if own == other || own.is_nan() && other.is_nan() {
            return;
        }
        let gap = (own - other).abs();
        if gap > self.largest || gap.is_nan() {
            self.largest = gap;
        }
        let [own_type, other_type] = self.dtypes;
        self.is_explained = self.is_explained
            && match &self.ours.real {
                Some(real) => {
                    let own_rounding = (other_type.round(own) - own).abs();
                    gap <= HALF_STEP * (real.apply(at, 1.0) - real.apply(at, 0.0)).abs()
                        + own_rounding
                }
                None if own_type == other_type => false,
                None => {
                    own_type.round(other) == own
                        || other_type.round(own) == other
                        || own_type == DType::Float16 && gap <= FLOAT16_FLOOR
                }
            };
    }
}

fn steps(len: u64, step: u64) -> impl Iterator<Item = Range<u64>> {
    (0..len)
        .step_by(step as usize)
        .map(move |start| start..len.min(start + step))
}

fn tile(weight: &Weight<'_>, rows: Range<u64>, columns: Range<u64>) -> Result<Vec<f64>> {
    let [_, width] = weight.matrix();
    if columns == (0..width) {
        return weight.numbers(rows.start * width..rows.end * width);
    }
    let row = |row| weight.numbers(row * width + columns.start..row * width + columns.end);
    Ok(rows.map(row).collect::<Result<Vec<_>>>()?.concat())
}

/// `None` if it is cancelled.
pub fn relation(
    ours: &Weight<'_>,
    theirs: &Weight<'_>,
    progress: Progress<'_>,
) -> Result<Option<Measured>> {
    let is_transposed = match distances(ours, theirs) {
        [None, None] => {
            return Ok(Some(Measured {
                relation: Relation::Differs,
                largest_difference: None,
            }));
        }
        // A square matrix that is like neither goes by its use.
        [Some(plain), Some(turned)] if plain.min(turned) > 1.0 || plain == turned => {
            ours.is_right_factor
        }
        [Some(plain), Some(turned)] => turned < plain,
        [plain, _] => plain.is_none(),
    };
    let dtypes = [ours, theirs].map(|weight| weight.tensor.dtype().unwrap_or(DType::Float32));
    let mut verdict = Verdict {
        ours,
        dtypes,
        largest: 0.0,
        is_explained: true,
    };
    let [height, width] = ours.matrix();
    // Elements without a fixed width can only be read from the first on, so those go by whole rows.
    let is_sequential = matches!(ours.tensor.storage(), Storage::Fields(..));
    let tile_width = if is_transposed && !is_sequential {
        TILE_SIDE
    } else {
        TILE_SIDE * TILE_SIDE
    }
    .min(width);
    for rows in steps(height, TILE_SIDE * TILE_SIDE / tile_width) {
        for columns in steps(width, tile_width) {
            let own = tile(ours, rows.clone(), columns.clone())?;
            let other = match is_transposed {
                true => tile(theirs, columns.clone(), rows.clone())?,
                false => tile(theirs, rows.clone(), columns.clone())?,
            };
            let [tall, wide] = [&rows, &columns].map(|range| (range.end - range.start) as usize);
            let [down, across] = if is_transposed { [1, tall] } else { [wide, 1] };
            for (row, line) in own.chunks(wide).enumerate() {
                let first = (rows.start + row as u64) * width + columns.start;
                for (column, &number) in line.iter().enumerate() {
                    verdict.add(
                        first + column as u64,
                        number,
                        other[row * down + column * across],
                    );
                }
            }
        }
        if !progress(rows.end as f64 / height as f64) {
            return Ok(None);
        }
    }
    let relation = match () {
        _ if !verdict.is_explained => Relation::Differs,
        _ if ours.real.is_some() => Relation::Quantised,
        _ if dtypes[0] != dtypes[1] => Relation::Cast,
        _ if is_transposed => Relation::Transposed,
        _ => Relation::Equal,
    };
    Ok(Some(Measured {
        relation,
        largest_difference: Some(verdict.largest),
    }))
}
