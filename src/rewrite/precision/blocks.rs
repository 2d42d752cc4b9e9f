//! Rounds a product's weight in blocks of input channels, as onnxruntime's n-bit product reads it.

use std::ops::Range;

use faer::Mat;

use super::feedback::Correlation;
use super::matrix::{Runs, nearest};
use super::weights::{Outputs, Weight};
use crate::base::error::Result;
use crate::base::source::{Rope, Spill};
use crate::ir::DType;
use crate::weights::encode;

pub const BLOCK: usize = 32;
/// The weights that are rounded together, so that memory does not grow with the layer.
const SLAB: usize = 1 << 20;
/// The shares of a block's range that are tried in 4 bits. Clipping its ends makes the steps finer.
const SHARES: [f32; 6] = [1.0, 0.96, 0.92, 0.88, 0.84, 0.78];
/// It is a normal number in float16.
const LEAST_HALF_SCALE: f32 = 1e-7;

/// Each has a row for each output.
pub struct Blocks {
    pub integers: Rope,
    pub scales: Rope,
    pub zero_points: Rope,
}

/// The steps of one block, for each output of a slab.
#[derive(Clone)]
struct Grids {
    scales: Vec<f32>,
    zero_points: Vec<f32>,
    top: f32,
}

#[inline(always)]
fn level(number: f32, scale: f32, zero_point: f32, top: f32) -> f32 {
    nearest((number / scale + zero_point).clamp(0.0, top))
}

impl Grids {
    fn over(least: &[f32], most: &[f32], share: f32, top: f32, dtype: DType) -> Self {
        let floor = if dtype == DType::Float16 {
            LEAST_HALF_SCALE
        } else {
            f32::MIN_POSITIVE
        };
        let scale = |(least, most): (&f32, &f32)| {
            dtype.round((share * (most - least) / top).max(floor).into()) as f32
        };
        let scales: Vec<_> = least.iter().zip(most).map(scale).collect();
        let zero_point = |(&least, &scale): (&f32, &f32)| level(-share * least, scale, 0.0, top);
        Self {
            zero_points: least.iter().zip(&scales).map(zero_point).collect(),
            scales,
            top,
        }
    }

    /// Those with the least squared error, which `importance` weighs for each input channel.
    fn best(
        slab: &Mat<f32>,
        block: Range<usize>,
        importance: &[f32],
        bits: usize,
        dtype: DType,
    ) -> Self {
        let (mut least, mut most) = (vec![0.0_f32; slab.nrows()], vec![0.0_f32; slab.nrows()]);
        for input in block.clone() {
            for ((least, most), &number) in least
                .iter_mut()
                .zip(&mut most)
                .zip(slab.col_as_slice(input))
            {
                (*least, *most) = (least.min(number), most.max(number));
            }
        }
        let over = |share| Self::over(&least, &most, share, ((1 << bits) - 1) as f32, dtype);
        let mut best = over(1.0);
        if bits == 8 {
            return best;
        }
        let mut least_errors = vec![f32::INFINITY; slab.nrows()];
        let mut rounded = least_errors.clone();
        for grids in SHARES.map(over) {
            let mut errors = vec![0.0; slab.nrows()];
            for input in block.clone() {
                let exact = slab.col_as_slice(input);
                rounded.copy_from_slice(exact);
                grids.round(&mut rounded);
                for ((error, exact), rounded) in errors.iter_mut().zip(exact).zip(&rounded) {
                    *error += importance[input] * (exact - rounded) * (exact - rounded);
                }
            }
            for (output, error) in errors.into_iter().enumerate() {
                if error < least_errors[output] {
                    least_errors[output] = error;
                    best.scales[output] = grids.scales[output];
                    best.zero_points[output] = grids.zero_points[output];
                }
            }
        }
        best
    }

    /// Moves each output's number to its nearest step.
    fn round(&self, numbers: &mut [f32]) {
        for ((number, &scale), &zero_point) in
            numbers.iter_mut().zip(&self.scales).zip(&self.zero_points)
        {
            *number = (level(*number, scale, zero_point, self.top) - zero_point) * scale;
        }
    }
}

/// A row for each of these outputs, and a column for each input channel.
fn read_slab(weight: &Weight<'_>, runs: Runs<'_>, outputs: Range<usize>) -> Result<Mat<f32>> {
    let (inputs, all_outputs) = weight.channels();
    let mut numbers = Vec::new();
    if weight.outputs() == Outputs::Rows {
        runs.read(outputs.start * inputs..outputs.end * inputs, &mut numbers)?;
        return Ok(faer::MatRef::from_row_major_slice(&numbers, outputs.len(), inputs).to_owned());
    }
    let mut slab = Mat::zeros(outputs.len(), inputs);
    for input in 0..inputs {
        let start = input * all_outputs;
        runs.read(start + outputs.start..start + outputs.end, &mut numbers)?;
        slab.col_as_slice_mut(input).copy_from_slice(&numbers);
    }
    Ok(slab)
}

/// `bits` is 4 or 8. With the `correlation` of its inputs, later channels make up for the errors of
/// earlier ones.
pub fn quantise(
    weight: &Weight<'_>,
    bits: usize,
    correlation: Option<&Correlation>,
    spill: &mut Spill,
) -> Result<Blocks> {
    let (inputs, outputs) = weight.channels();
    let (blocks, dtype) = (inputs.div_ceil(BLOCK), weight.matrix.dtype);
    let (row_bytes, zero_point_bytes) = (blocks * BLOCK * bits / 8, (blocks * bits).div_ceil(8));
    let importance = correlation.map_or_else(|| vec![1.0; inputs], |it| it.powers.clone());
    let pack = |row: &mut [u8], place: usize, level: f32| {
        row[place * bits / 8] |= (level as u8) << (place * bits % 8)
    };
    let (mut scales, mut zero_points) = (Vec::new(), vec![0; outputs * zero_point_bytes]);
    let step = (SLAB / inputs).max(1);
    let integers = weight.matrix.with_runs(|runs| {
        spill.keep((outputs * row_bytes) as u64, |out| {
            for start in (0..outputs).step_by(step) {
                let mut slab = read_slab(weight, runs, start..outputs.min(start + step))?;
                let grids_of = |block: usize| {
                    Grids::best(
                        &slab,
                        block * BLOCK..inputs.min((block + 1) * BLOCK),
                        &importance,
                        bits,
                        dtype,
                    )
                };
                let grids: Vec<_> = (0..blocks).map(grids_of).collect();
                if let Some(correlation) = correlation {
                    correlation.round(&mut slab, |input, numbers| {
                        grids[input / BLOCK].round(numbers)
                    });
                }
                let mut bytes = vec![0; slab.nrows() * row_bytes];
                let mut levels = Vec::new();
                for input in 0..inputs {
                    let own = &grids[input / BLOCK];
                    let numbers = slab
                        .col_as_slice(input)
                        .iter()
                        .zip(&own.scales)
                        .zip(&own.zero_points);
                    levels.clear();
                    levels.extend(numbers.map(|((&number, &scale), &zero_point)| {
                        level(number, scale, zero_point, own.top)
                    }));
                    for (row, &level) in bytes.chunks_exact_mut(row_bytes).zip(&levels) {
                        pack(row, input, level);
                    }
                }
                out.write_all(&bytes)?;
                for output in 0..slab.nrows() {
                    encode(
                        dtype,
                        grids.iter().map(|own| own.scales[output].into()),
                        &mut scales,
                    );
                    let row = &mut zero_points[(start + output) * zero_point_bytes..];
                    grids
                        .iter()
                        .enumerate()
                        .for_each(|(block, own)| pack(row, block, own.zero_points[output]));
                }
            }
            Ok(())
        })
    })?;
    let mut keep =
        |bytes: Vec<u8>| spill.keep(bytes.len() as u64, |out| Ok(out.write_all(&bytes)?));
    Ok(Blocks {
        integers,
        scales: keep(scales)?,
        zero_points: keep(zero_points)?,
    })
}
