//! Compares all elements of two weights, a tile at a time.

use std::ops::Range;

use super::Relation;
use super::fold::{Computed, Fold};
use super::reader::Reader;
use super::similarity::distances;
use super::weight::Weight;
use crate::base::error::Result;
use crate::inspect::Progress;
use crate::inspect::dequantise::{Dequantiser, rounding_error};
use crate::ir::{DType, Storage};
use crate::weights::Distance;

const TILE_SIDE: u64 = 1024;
/// Converters to float16 keep a tiny number from becoming 0 by moving it up to this.
const FLOAT16_FLOOR: f64 = 1.2e-7;
/// Each step of folding rounds, and so may each tensor that goes into it.
const FOLDING_ROUNDINGS: f64 = 8.0;

pub struct Measured {
    pub relation: Relation,
    pub largest_difference: Option<f64>,
}

/// What the elements so far allow.
struct Verdict<'a> {
    real: Option<&'a Dequantiser>,
    fold: Option<&'a Fold>,
    dtypes: [DType; 2],
    distance: Distance,
    is_explained: bool,
}

impl Verdict<'_> {
    /// `positions` are those of the two numbers in their tensors.
    fn add(&mut self, positions: [u64; 2], own: f64, mut other: f64) {
        let mut slack = 0.0;
        if let Some(fold) = self.fold {
            let Computed { number, size } = fold.apply(positions[1], other);
            let [own_error, other_error] = self.dtypes.map(rounding_error);
            other = number;
            slack = FOLDING_ROUNDINGS * own_error.max(other_error) * size
                + f64::from(f32::MIN_POSITIVE);
        }
        if self.distance.add(own, other) > 0.0 {
            self.is_explained = self.is_explained && self.explains(positions[0], own, other, slack);
        }
    }

    fn explains(&self, position: u64, own: f64, other: f64, slack: f64) -> bool {
        let [own_type, other_type] = self.dtypes;
        if let Some(real) = self.real {
            let rounding = rounding_error(other_type) * other.abs();
            return real.explains(position, own, other, slack + rounding);
        }
        let gap = (own - other).abs();
        if gap <= slack {
            return true;
        }
        if own_type == other_type && self.fold.is_none() {
            return false;
        }
        own_type.round(other) == own
            || other_type.round(own) == other
            || own_type == DType::Float16 && gap <= slack + FLOAT16_FLOOR
    }
}

fn steps(len: u64, step: u64) -> impl Iterator<Item = Range<u64>> {
    (0..len)
        .step_by(step as usize)
        .map(move |start| start..len.min(start + step))
}

/// `None` if it is cancelled.
pub fn relation(
    ours: &Weight<'_>,
    theirs: &Weight<'_>,
    fold: Option<&Fold>,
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
        [Some(plain), Some(turned)]
            if fold.is_some() || plain.min(turned) > 1.0 || plain == turned =>
        {
            ours.is_right_factor
        }
        [Some(plain), Some(turned)] => turned < plain,
        [plain, _] => plain.is_none(),
    };
    let dtypes = [ours, theirs].map(|weight| weight.tensor.dtype().unwrap_or(DType::Float32));
    let [own_reader, other_reader] = [Reader::of(ours)?, Reader::of(theirs)?];
    let mut verdict = Verdict {
        real: own_reader.real.as_ref(),
        fold,
        dtypes,
        distance: Distance::default(),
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
            let own = own_reader.tile(ours, rows.clone(), columns.clone())?;
            let other = if is_transposed {
                other_reader.tile(theirs, columns.clone(), rows.clone())?
            } else {
                other_reader.tile(theirs, rows.clone(), columns.clone())?
            };
            let [tall, wide] = [&rows, &columns].map(|range| (range.end - range.start) as usize);
            let [down, across] = if is_transposed { [1, tall] } else { [wide, 1] };
            for ((at, line), row) in own.chunks(wide).enumerate().zip(rows.clone()) {
                let own_first = ours.position(row, columns.start);
                let [other_first, other_step] = if is_transposed {
                    [
                        theirs.position(columns.start, row),
                        theirs.position(1, 0) - theirs.position(0, 0),
                    ]
                } else {
                    [theirs.position(row, columns.start), 1]
                };
                for (column, &number) in line.iter().enumerate() {
                    let positions = [
                        own_first + column as u64,
                        other_first + column as u64 * other_step,
                    ];
                    verdict.add(positions, number, other[at * down + column * across]);
                }
            }
        }
        if !progress(rows.end as f64 / height as f64) {
            return Ok(None);
        }
    }
    let relation = match () {
        _ if !verdict.is_explained => Relation::Differs,
        _ if ours.is_quantised => Relation::Quantised,
        _ if fold.is_some() => Relation::Folded,
        _ if dtypes[0] != dtypes[1] => Relation::Cast,
        _ if is_transposed => Relation::Transposed,
        _ => Relation::Equal,
    };
    Ok(Some(Measured {
        relation,
        largest_difference: Some(verdict.distance.largest_difference()),
    }))
}
