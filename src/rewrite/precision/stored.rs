//! The initializers that hold a rounded weight, and the nodes that turn them back into floats.

use super::Scheme;
use super::channels::ZERO_POINT;
use super::rounded::Rounded;
use super::smoothing::Smoothing;
use super::weights::{Outputs, Role, Weight};
use crate::ir::DType;
use crate::ops::Standard::*;
use crate::rewrite::builder::{Builder, Site};
use crate::rewrite::plan::{WeightData, Wire};
use crate::weights::Array;

/// A rounded weight that the model now holds.
pub struct Stored<'a, 'm> {
    pub weight: &'a Weight<'m>,
    pub rounded: &'a Rounded,
    pub smoothing: Option<&'a Smoothing>,
    pub integers: Wire,
    pub scales: Wire,
    pub zero_points: Wire,
    pub outliers: Wire,
}

pub fn floats(dtype: DType, dims: &[usize], numbers: &[f32]) -> Array {
    let dims = dims.iter().map(|&size| size as i64).collect();
    let bytes = numbers
        .iter()
        .flat_map(|number| number.to_le_bytes())
        .collect::<Vec<_>>();
    let array = Array::of_buffer(DType::Float32, dims, bytes);
    if dtype == DType::Float32 {
        array
    } else {
        array.converted(dtype, |number| number).unwrap_or(array)
    }
}

impl<'a, 'm> Stored<'a, 'm> {
    /// The parts have the endings that onnxruntime's own tools give them.
    pub fn add(
        builder: &Builder<'m>,
        scheme: Scheme,
        weight: &'a Weight<'m>,
        rounded: &'a Rounded,
        smoothing: Option<&'a Smoothing>,
    ) -> Self {
        let value = weight.value;
        let add = |ending: &str, data: &WeightData| {
            builder.add_weight(
                value.graph(),
                &format!("{}_{ending}", value.name()),
                data.clone(),
            )
        };
        let outputs = weight.channels().1;
        let (integers, scales, zero_points, outliers) = match rounded {
            Rounded::InBlocks {
                integers,
                scales,
                zero_points,
                ..
            } => (
                add("quantized", integers),
                add("scale", scales),
                add("zero_point", zero_points),
                Wire::SKIPPED,
            ),
            Rounded::ByChannel {
                integers,
                dtype,
                scales,
                outliers,
            } => {
                // DequantizeLinear wants a zero point for each scale.
                let is_dequantised = scheme == Scheme::Int8Static
                    && weight
                        .readers
                        .iter()
                        .any(|it| !matches!(it.role, Role::Lookup | Role::Other));
                let dims = Vec::from_iter(is_dequantised.then_some(outputs as i64));
                let zero_point = if *dtype == DType::Int8 {
                    0
                } else {
                    ZERO_POINT.into()
                };
                let zero_points = Array::of_integers(
                    *dtype,
                    dims,
                    &vec![zero_point; if is_dequantised { outputs } else { 1 }],
                );
                let outliers = floats(
                    DType::Float32,
                    &[outliers.len() / outputs, outputs],
                    outliers,
                );
                (
                    add("quantized", integers),
                    add(
                        "scale",
                        &WeightData::of(&floats(DType::Float32, &[outputs], scales)),
                    ),
                    add("zero_point", &WeightData::of(&zero_points)),
                    add("outliers", &WeightData::of(&outliers)),
                )
            }
        };
        Self {
            weight,
            rounded,
            smoothing,
            integers,
            scales,
            zero_points,
            outliers,
        }
    }

    /// With a column for each output.
    pub fn by_columns(&self, site: &Site<'_, '_>) -> Wire {
        match self.weight.outputs() {
            Outputs::Columns => self.integers,
            Outputs::Rows => site.transpose(self.integers, &[1, 0]),
        }
    }

    /// `scales` must broadcast against `integers`.
    pub fn real(&self, site: &Site<'_, '_>, integers: Wire, scales: Wire) -> Wire {
        let steps = site.op(
            Sub,
            &[
                site.cast(integers, DType::Float32),
                site.number(DType::Float32, ZERO_POINT.into()),
            ],
        );
        site.convert(
            site.op(Mul, &[steps, scales]),
            DType::Float32,
            self.weight.matrix.dtype,
        )
    }

    /// The weight in float, with a row for each output. A runtime computes it once as it loads, which
    /// it does not do for a DequantizeLinear.
    pub fn restored(&self, site: &Site<'_, '_>) -> Wire {
        let mut rows = self.weight.matrix.rows as i64;
        let size = |&size: &i64| {
            if rows > 1 {
                rows /= size;
                size
            } else {
                1
            }
        };
        let dims: Vec<_> = self.weight.matrix.tensor.dims().iter().map(size).collect();
        self.real(site, self.integers, site.reshape(self.scales, &dims))
    }

    pub fn dequantised(&self, site: &Site<'_, '_>, integers: Wire, axis: i64) -> Wire {
        site.op_along(
            DequantizeLinear,
            &[integers, self.scales, self.zero_points],
            axis,
        )
    }
}
