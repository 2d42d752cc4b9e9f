//! Rounds a weight to 8 bits, with a scale for each output channel.
//!
//! Without VNNI, a processor adds two products of a signed weight in 16 bits, where they may saturate.
//! So weights are unsigned, around 128. Only convolutions are much faster with signed ones, and there
//! the scale is widened until no two neighbours can saturate.

use super::matrix::{Matrix, extend_reaches, further, nearest, reach};
use super::weights::Outputs;
use crate::base::error::Result;
use crate::base::source::{Rope, Spill};
use crate::ir::DType;

pub const ZERO_POINT: u8 = 128;
const MAX_STEPS: f32 = 127.0;
/// A channel of zeros needs a scale too, whose reciprocal is finite.
const LEAST_SCALE: f32 = 1e-30;

pub struct ByChannel<'a> {
    pub matrix: Matrix<'a>,
    pub outputs: Outputs,
    /// What each input channel is multiplied by first.
    pub gains: Option<Vec<f32>>,
}

/// The steps from 0 that stand for a number.
#[inline(always)]
pub fn steps(number: f32, scale: f32) -> f32 {
    nearest(number / scale)
}

impl ByChannel<'_> {
    fn for_each_row(&self, mut visit: impl FnMut(usize, &[f32]) -> Result<()>) -> Result<()> {
        self.matrix.for_each_row(|index, row| {
            match (&self.gains, self.outputs) {
                (None, _) => {}
                (Some(gains), Outputs::Columns) => {
                    row.iter_mut().for_each(|number| *number *= gains[index])
                }
                (Some(gains), Outputs::Rows) => row
                    .iter_mut()
                    .zip(gains)
                    .for_each(|(number, gain)| *number *= gain),
            }
            visit(index, row)
        })
    }

    /// The least that hold every element.
    pub fn scales(&self) -> Result<Vec<f32>> {
        let mut reaches = Vec::new();
        self.for_each_row(|_, row| {
            if self.outputs == Outputs::Rows {
                reaches.push(reach(row));
            } else {
                extend_reaches(&mut reaches, row);
            }
            Ok(())
        })?;
        Ok(reaches
            .iter()
            .map(|reach| (reach / MAX_STEPS).max(LEAST_SCALE))
            .collect())
    }

    /// In the weight's own order.
    pub fn integers(&self, scales: &[f32], dtype: DType, spill: &mut Spill) -> Result<Rope> {
        let sign = if dtype == DType::Int8 { ZERO_POINT } else { 0 };
        let level = |number, scale| (steps(number, scale) + f32::from(ZERO_POINT)) as u8 ^ sign;
        let mut bytes = Vec::new();
        spill.keep(self.matrix.count() as u64, |out| {
            self.for_each_row(|index, row| {
                bytes.clear();
                match self.outputs {
                    Outputs::Rows => {
                        bytes.extend(row.iter().map(|&number| level(number, scales[index])))
                    }
                    Outputs::Columns => bytes.extend(
                        row.iter()
                            .zip(scales)
                            .map(|(&number, &scale)| level(number, scale)),
                    ),
                }
                Ok(out.write_all(&bytes)?)
            })
        })
    }
}

/// Widens the scales of signed filters. A kernel takes their elements with the input channels last.
pub fn avoid_saturation(filters: Matrix<'_>, scales: &mut [f32]) -> Result<()> {
    let channels = filters.tensor.dims()[1] as usize;
    let plane = filters.columns / channels;
    filters.for_each_row(|output, row| {
        let at = |place: usize| row[place % channels * plane + place / channels];
        let pairs = (1..row.len())
            .step_by(2)
            .map(|place| at(place - 1) + at(place));
        scales[output] = scales[output].max(pairs.fold(0.0, further) / MAX_STEPS);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::join;
    use crate::loader::Loader;

    #[test]
    fn no_two_neighbours_in_a_signed_filter_can_saturate() {
        for (seed, channels, plane) in [(1, 3, 9), (2, 8, 1), (3, 4, 9)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let exact: Vec<_> = (0..6 * channels * plane)
                .map(|_| random.f32() - 0.3)
                .collect();
            let text = format!(
                r#"<ir_version: 8, opset_import: ["": 17]> g () => (w) <float[6,{channels},{plane}] w = {{{}}}> {{}}"#,
                join(&exact, ",")
            );
            let model = Loader::new().load_bytes(text).unwrap();
            let matrix = Matrix::of(model.tensors().next().unwrap(), 1).unwrap();
            let mut scales = ByChannel {
                matrix,
                outputs: Outputs::Rows,
                gains: None,
            }
            .scales()
            .unwrap();
            avoid_saturation(matrix, &mut scales).unwrap();
            for (filter, scale) in exact.chunks(channels * plane).zip(scales) {
                let channels_last =
                    (0..plane).flat_map(|pixel| filter.iter().skip(pixel).step_by(plane));
                let integers: Vec<_> = channels_last
                    .map(|number| (number / scale).round_ties_even())
                    .collect();
                assert!(
                    integers
                        .chunks(2)
                        .all(|pair| 255.0 * pair.iter().sum::<f32>().abs() <= i16::MAX.into())
                );
            }
        }
    }
}
