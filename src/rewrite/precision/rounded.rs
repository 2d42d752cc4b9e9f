//! A weight in the integers that a scheme stores it in.

use super::blocks::{self, BLOCK};
use super::calibration::Calibration;
use super::channels::{ByChannel, avoid_saturation, steps};
use super::feature_maps::Rounding;
use super::feedback::{Correlation, MAX_CHANNELS};
use super::smoothing::Smoothing;
use super::weights::{Outputs, Role, Weight};
use crate::base::error::Result;
use crate::base::source::{Rope, Spill};
use crate::ir::{Attributes, DType, Node};
use crate::rewrite::builder::Known;
use crate::rewrite::plan::WeightData;

/// Half the range of int32, which leaves room for the sum that a bias is added to.
const MAX_BIAS_STEPS: f32 = (1 << 30) as f32;

#[derive(Clone)]
pub enum Rounded {
    ByChannel {
        integers: WeightData,
        dtype: DType,
        scales: Vec<f32>,
        /// The exact weights of the outliers, with a row for each.
        outliers: Vec<f32>,
    },
    InBlocks {
        bits: usize,
        integers: WeightData,
        scales: WeightData,
        zero_points: WeightData,
    },
}

fn by_channel(weight: &Weight<'_>, smoothing: Option<&Smoothing>) -> Result<(Vec<f32>, Vec<f32>)> {
    let channels = smoothing.map_or(&[][..], |it| &it.outliers);
    let outputs = weight.channels().1;
    let mut outliers = vec![0.0; channels.len() * outputs];
    if !channels.is_empty() {
        weight.matrix.for_each_row(|index, row| {
            for (exact, &channel) in outliers.chunks_exact_mut(outputs).zip(channels) {
                match weight.outputs() {
                    Outputs::Rows => exact[index] = row[channel],
                    Outputs::Columns if index == channel => exact.copy_from_slice(row),
                    Outputs::Columns => {}
                }
            }
            Ok(())
        })?;
    }
    Ok((rounder(weight, smoothing).scales()?, outliers))
}

fn rounder<'m>(weight: &Weight<'m>, smoothing: Option<&Smoothing>) -> ByChannel<'m> {
    ByChannel {
        matrix: weight.matrix,
        outputs: weight.outputs(),
        gains: if weight.is_table() {
            None
        } else {
            smoothing.map(Smoothing::gains)
        },
    }
}

impl Rounded {
    pub fn by_channel(
        known: &Known<'_>,
        weight: &Weight<'_>,
        smoothing: Option<&Smoothing>,
        rounding: &Rounding,
        spill: &mut Spill,
    ) -> Result<Self> {
        let (mut scales, outliers) = by_channel(weight, smoothing)?;
        let is_signed = weight.readers.iter().all(|reader| {
            reader.role == Role::Filter && rounding.integer_nodes.contains(&reader.node.id())
        });
        let dtype = if is_signed { DType::Int8 } else { DType::UInt8 };
        if is_signed {
            avoid_saturation(weight.matrix, &mut scales)?;
        }
        // A filter that is nearly dead has a scale with which its bias would overflow.
        for reader in weight
            .readers
            .iter()
            .filter(|reader| reader.role == Role::Filter)
        {
            let grid = reader
                .node
                .input_at(0)
                .and_then(|input| rounding.grids.get(&input.id()));
            if let Some((grid, bias)) = grid.zip(bias_of(known, reader.node, scales.len())?) {
                for (scale, bias) in scales.iter_mut().zip(bias) {
                    *scale = scale.max(bias.abs() / (grid.scale * MAX_BIAS_STEPS));
                }
            }
        }
        let integers = rounder(weight, smoothing).integers(&scales, dtype, spill)?;
        Ok(Self::ByChannel {
            integers: WeightData::raw(dtype, weight.matrix.tensor.dims(), integers),
            dtype,
            scales,
            outliers,
        })
    }

    pub fn in_blocks(
        weight: &Weight<'_>,
        bits: usize,
        calibration: &Calibration,
        spill: &mut Spill,
    ) -> Result<Self> {
        let (inputs, outputs) = weight.channels();
        let seen = weight
            .product_inputs()
            .filter_map(|input| calibration.rows_of(input.id()));
        let rows: Vec<_> = seen
            .filter(|rows| rows.least.len() == inputs)
            .flat_map(|rows| rows.drawn())
            .collect();
        let correlation = if rows.is_empty() || inputs > MAX_CHANNELS {
            None
        } else {
            Correlation::of(&rows, inputs)
        };
        let rounded = blocks::quantise(weight, bits, correlation.as_ref(), spill)?;
        let data = |dtype, inner: &[usize], bytes: Rope| {
            let dims: Vec<_> = [outputs]
                .iter()
                .chain(inner)
                .map(|&size| size as i64)
                .collect();
            WeightData::raw(dtype, &dims, bytes)
        };
        let blocks = inputs.div_ceil(BLOCK);
        Ok(Self::InBlocks {
            bits,
            integers: data(DType::UInt8, &[blocks, BLOCK * bits / 8], rounded.integers),
            scales: data(weight.matrix.dtype, &[blocks], rounded.scales),
            zero_points: data(
                DType::UInt8,
                &[(blocks * bits).div_ceil(8)],
                rounded.zero_points,
            ),
        })
    }
}

/// A convolution's bias, which is 0 if it has none. `None` unless it is a constant of this length.
pub fn bias_of(known: &Known<'_>, node: Node<'_>, channels: usize) -> Result<Option<Vec<f32>>> {
    let Some(bias) = node.input_at(2) else {
        return Ok(Some(vec![0.0; channels]));
    };
    let Some(tensor) = known
        .constant(known.model.value(bias.id()))
        .filter(|tensor| tensor.dims() == [channels as i64])
    else {
        return Ok(None);
    };
    let elements = tensor.elements(0..u64::MAX)?;
    Ok(elements
        .iter()
        .map(|one| Some(one.to_f64()? as f32))
        .collect())
}

/// What rounding the filters takes from each output channel of a convolution, on average.
pub fn drift(
    weight: &Weight<'_>,
    node: Node<'_>,
    scales: &[f32],
    means: &[f32],
) -> Result<Vec<f32>> {
    let matrix = weight.matrix;
    let inputs = matrix.tensor.dims()[1] as usize;
    let per_group = (matrix.rows / node.int_or("group", 1).max(1) as usize).max(1);
    let mut drift = Vec::new();
    matrix.for_each_row(|output, row| {
        let error = |&number: &f32| number - scales[output] * steps(number, scales[output]);
        let kernels = row.chunks_exact(matrix.columns / inputs);
        let means = means.iter().skip(output / per_group * inputs);
        drift.push(
            kernels
                .zip(means)
                .map(|(kernel, mean)| mean * kernel.iter().map(error).sum::<f32>())
                .sum(),
        );
        Ok(())
    })?;
    Ok(drift)
}
