//! Reads the selected weight: its statistics, and the part of it that the grid shows.

use std::ops::Range;

use crate::base::error::{Error, Result};
use crate::inspect::Progress;
use crate::inspect::dequantise::Dequantiser;
use crate::inspect::statistics::{Statistics, histogram, statistics};
use crate::ir::{Model, ValueId};
use crate::weights::Element;

/// Narrower rows are read in one go, since a typed field can only be read from its start.
const MAX_SPANNED_ROW: u64 = 8192;

/// A weight, as stored or as real values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    pub value: ValueId,
    pub real: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub choice: Choice,
    /// The position of the slice's first element, and the length of its rows.
    pub start: u64,
    pub width: u64,
    pub rows: Range<u64>,
    pub columns: Range<u64>,
}

pub struct Survey {
    pub statistics: Statistics,
    pub bins: Vec<u64>,
}

pub enum Surveying {
    Running(f64),
    Cancelled,
    Finished(Result<Survey>),
}

impl Choice {
    fn dequantiser(self, model: &Model) -> Result<Option<Dequantiser>> {
        let missing =
            || Error::unsupported("its scale or zero point is not stored, or does not fit it");
        self.real
            .then(|| Dequantiser::of(model.value(self.value)).ok_or_else(missing))
            .transpose()
    }

    /// `None` if it was cancelled.
    pub fn survey(self, model: &Model, progress: Progress<'_>) -> Result<Option<Survey>> {
        let (Some(tensor), real) = (model.value(self.value).tensor(), self.dequantiser(model)?)
        else {
            return Ok(None);
        };
        let Some(statistics) = statistics(tensor, real.as_ref(), &|share| progress(share / 2.0))?
        else {
            return Ok(None);
        };
        Ok(histogram(tensor, real.as_ref(), &statistics, &|share| {
            progress(0.5 + share / 2.0)
        })?
        .map(|bins| Survey { statistics, bins }))
    }
}

impl Window {
    pub fn read(&self, model: &Model) -> Result<Vec<Vec<Element>>> {
        let (Some(tensor), real) = (
            model.value(self.choice.value).tensor(),
            self.choice.dequantiser(model)?,
        ) else {
            return Ok(Vec::new());
        };
        let row_start = |row: u64| self.start.saturating_add(row.saturating_mul(self.width));
        let spanned = (self.width <= MAX_SPANNED_ROW)
            .then(|| tensor.elements(row_start(self.rows.start)..row_start(self.rows.end)))
            .transpose()?;
        let row = |row: u64| {
            let first = row_start(row).saturating_add(self.columns.start);
            let len = self.columns.end - self.columns.start;
            let mut elements = match &spanned {
                Some(all) => all
                    .iter()
                    .skip((first - row_start(self.rows.start)) as usize)
                    .take(len as usize)
                    .cloned()
                    .collect(),
                None => tensor.elements(first..first.saturating_add(len))?,
            };
            if let Some(real) = &real {
                real.apply_to(first, &mut elements);
            }
            Ok(elements)
        };
        self.rows.clone().map(row).collect()
    }
}
