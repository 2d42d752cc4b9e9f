//! Reads pieces of a weight, as real numbers.

use std::ops::{ControlFlow, Range};

use super::weight::Weight;
use crate::base::error::Result;
use crate::base::source::changed;
use crate::inspect::dequantise::{Dequantiser, Numbers};
use crate::ir::Storage;

/// A smaller tensor is read once, whole.
const MAX_HELD: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Orientation {
    AsStored,
    Transposed,
}

/// Reads one weight and its parts. It holds the scales, so it is kept only while it is used.
pub struct Reader {
    pub real: Option<Dequantiser>,
    held: Option<Vec<f64>>,
}

impl Reader {
    pub fn of(weight: &Weight<'_>) -> Result<Self> {
        let real = weight.is_quantised.then(|| Dequantiser::find(weight.value));
        Self::with(weight, real.flatten())
    }

    pub fn with(weight: &Weight<'_>, real: Option<Dequantiser>) -> Result<Self> {
        let mut reader = Self { real, held: None };
        let count = weight.shape.iter().product();
        if count <= MAX_HELD {
            reader.held = Some(reader.run(weight, 0..count)?);
        }
        Ok(reader)
    }

    /// The elements at these flat positions of the whole tensor.
    pub fn run(&self, weight: &Weight<'_>, range: Range<u64>) -> Result<Vec<f64>> {
        if let Some(all) = &self.held {
            return Ok(all[range.start as usize..range.end as usize].to_vec());
        }
        let numbers = Numbers::of(weight.tensor, self.real.as_ref());
        let mut all = Vec::new();
        let read = numbers.read(range.clone(), &mut |some| {
            all.extend_from_slice(some);
            ControlFlow::Continue(())
        });
        read.map_err(|error| error.at(weight.value.name()))?;
        if all.len() as u64 != range.end - range.start {
            return Err(changed().at(weight.value.name()));
        }
        Ok(all)
    }

    /// A rectangle of the weight's matrix, row by row.
    pub fn tile(
        &self,
        weight: &Weight<'_>,
        rows: Range<u64>,
        columns: Range<u64>,
    ) -> Result<Vec<f64>> {
        let wanted = columns.end - columns.start;
        let first = weight.position(rows.start, columns.start);
        let stride = weight.position(rows.start + 1, columns.start) - first;
        let span = first..weight.position(rows.end - 1, columns.end - 1) + 1;
        if wanted == stride {
            return self.run(weight, span);
        }
        if matches!(weight.tensor.storage(), Storage::Fields(..)) && self.held.is_none() {
            // Such a tensor can only be read from its first element on.
            let all = self.run(weight, span)?;
            let lines = all.chunks(stride as usize);
            return Ok(lines
                .flat_map(|line| &line[..wanted as usize])
                .copied()
                .collect());
        }
        let starts = span.step_by(stride as usize);
        let lines = starts.map(|start| self.run(weight, start..start + wanted));
        Ok(lines.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The elements at these positions of the weight's matrix, or of its transposition.
    pub fn line(
        &self,
        weight: &Weight<'_>,
        orientation: Orientation,
        range: Range<u64>,
    ) -> Result<Vec<f64>> {
        let [_, width] = weight.matrix_as(orientation);
        let mut all = Vec::new();
        for row in range.start / width..range.end.div_ceil(width) {
            let start = row * width;
            let along = range.start.saturating_sub(start)..width.min(range.end - start);
            all.extend(match orientation {
                Orientation::AsStored => self.tile(weight, row..row + 1, along)?,
                Orientation::Transposed => self.tile(weight, along, row..row + 1)?,
            });
        }
        Ok(all)
    }
}
