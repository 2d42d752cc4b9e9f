//! The nodes that read a rounded weight, in the forms that onnxruntime runs on its fast kernels.

use hashbrown::HashMap;

use super::Scheme;
use super::blocks::BLOCK;
use super::calibration::Calibration;
use super::feature_maps::Rounding;
use super::grid::Grid;
use super::rounded::{Rounded, bias_of, drift};
use super::stored::{Stored, floats};
use super::weights::{Reader, Role};
use crate::formats::onnx::encode::NewAttribute::Int;
use crate::ir::{Attributes, DType, GraphId, Value, ValueId};
use crate::ops::MICROSOFT;
use crate::ops::Standard::*;
use crate::ops::kernels::BLOCK_PRODUCT;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::{Operator, WeightData, Wire};
use crate::weights::Array;

/// With this, onnxruntime's n-bit product rounds each block of its input to 8 bits and is much faster.
const INTEGER_ACCURACY: i64 = 4;

/// What several readers in one graph share.
#[derive(PartialEq, Eq, Hash)]
enum Shared {
    Restored,
    /// An input of products, with the number of its smoothing.
    Quantised(Option<usize>),
    Outliers(usize),
    FeatureMap,
}

pub struct Writer<'a> {
    scheme: Scheme,
    calibration: &'a Calibration,
    rounding: &'a Rounding,
    shared: HashMap<(ValueId, GraphId, Shared), [Wire; 3]>,
}

fn rounded_to(site: &Site<'_, '_>, x: Wire, grid: Grid) -> Wire {
    let scale = site.number(DType::Float32, grid.scale.into());
    let zero_point = site.constant(Array::of_integers(
        DType::UInt8,
        Vec::new(),
        &[grid.zero_point.into()],
    ));
    let integers = site.op(QuantizeLinear, &[x, scale, zero_point]);
    site.op(DequantizeLinear, &[integers, scale, zero_point])
}

impl<'a> Writer<'a> {
    pub fn new(scheme: Scheme, calibration: &'a Calibration, rounding: &'a Rounding) -> Self {
        Self {
            scheme,
            calibration,
            rounding,
            shared: HashMap::new(),
        }
    }

    fn once(
        &mut self,
        site: &Site<'_, '_>,
        value: Value<'_>,
        what: Shared,
        make: impl FnOnce() -> Wire,
    ) -> Wire {
        let entry = self
            .shared
            .entry((value.id(), site.node.graph().id(), what));
        entry.or_insert_with(|| [make(); 3])[0]
    }

    /// `reads` are the node's uses of rounded weights.
    pub fn rewrite(
        &mut self,
        site: &mut Site<'_, '_>,
        reads: &[(Reader<'_>, &Stored<'_, '_>)],
    ) -> Attempt {
        let (node, rounding) = (site.node, self.rounding);
        if rounding.integer_nodes.contains(&node.id()) {
            for (slot, value) in node.inputs().map(|port| port.value()).enumerate() {
                if let Some(&grid) = rounding.grids.get(&value.id())
                    && !rounding.results.contains(&value.id())
                {
                    let rounded = self.once(site, value, Shared::FeatureMap, || {
                        rounded_to(site, Wire::Old(value.id()), grid)
                    });
                    site.set_input(slot, rounded);
                }
            }
        }
        for (reader, stored) in reads {
            match reader.role {
                Role::Product(_) => self.product(site, stored)?,
                Role::Filter => self.convolution(site, stored)?,
                Role::Lookup => {
                    let ids = site.input(1)?;
                    site.set_input(0, stored.integers);
                    site.map_result(0, |site, rows| {
                        let scales = site.unsqueeze(site.op(Gather, &[stored.scales, ids]), &[-1]);
                        Ok(stored.real(site, rows, scales))
                    })?;
                }
                Role::Other => self.restore(site, stored, reader.slot),
            }
        }
        for (slot, result) in node.outputs().map(|port| port.value().id()).enumerate() {
            if rounding.results.contains(&result) {
                site.map_result(slot, |site, exact| {
                    Ok(rounded_to(site, exact, rounding.grids[&result]))
                })?;
            }
        }
        Ok(())
    }

    fn restore(&mut self, site: &mut Site<'_, '_>, stored: &Stored<'_, '_>, slot: usize) {
        let restored = self.once(site, stored.weight.value, Shared::Restored, || {
            stored.restored(site)
        });
        site.set_input(slot, restored);
    }

    fn convolution(&mut self, site: &mut Site<'_, '_>, stored: &Stored<'_, '_>) -> Attempt {
        let (node, input) = (site.node, site.value(0)?);
        let Rounded::ByChannel { scales, .. } = stored.rounded else {
            return Err("its filters are rounded in blocks".into());
        };
        let corrected = || -> crate::base::error::Result<_> {
            let Some((map, bias)) = self.calibration.map_of(input.id()).zip(bias_of(
                &site.builder.known,
                node,
                scales.len(),
            )?) else {
                return Ok(None);
            };
            let drift = drift(stored.weight, node, scales, &map.means())?;
            Ok(Some(Vec::from_iter(
                bias.iter().zip(drift).map(|(bias, drift)| bias + drift),
            )))
        };
        let bias = corrected().map_err(|error| error.to_string())?;
        let stem = node.input_at(2).map_or_else(
            || format!("{}_bias", stored.weight.value.name()),
            |own| own.name().into(),
        );
        let add = |ending, array: Array| {
            site.builder.add_weight(
                node.graph(),
                &format!("{stem}_{ending}"),
                WeightData::of(&array),
            )
        };
        match bias {
            Some(bias) if self.rounding.integer_nodes.contains(&node.id()) => {
                let of_input = self.rounding.grids[&input.id()].scale;
                let scales: Vec<_> = scales
                    .iter()
                    .map(|scale| (scale * of_input).max(f32::MIN_POSITIVE))
                    .collect();
                let steps: Vec<_> = bias
                    .iter()
                    .zip(&scales)
                    .map(|(bias, scale)| i64::from((bias / scale).round() as i32))
                    .collect();
                let integers = add(
                    "quantized",
                    Array::of_integers(DType::Int32, vec![steps.len() as i64], &steps),
                );
                let scales = add("scale", floats(DType::Float32, &[scales.len()], &scales));
                site.set_input(1, stored.dequantised(site, stored.integers, 0));
                site.set_input(2, site.op_along(DequantizeLinear, &[integers, scales], 0));
            }
            bias => {
                let bias = bias.map(|bias| {
                    add(
                        "corrected",
                        floats(stored.weight.matrix.dtype, &[bias.len()], &bias),
                    )
                });
                bias.into_iter().for_each(|bias| site.set_input(2, bias));
                self.restore(site, stored, 1);
            }
        }
        Ok(())
    }

    /// The node stays, with its name, as the one that multiplies. A Gemm's other work follows it.
    fn product(&mut self, site: &mut Site<'_, '_>, stored: &Stored<'_, '_>) -> Attempt {
        let (node, dtype) = (site.node, stored.weight.matrix.dtype);
        let (x, addend) = (site.input(0)?, site.optional(2));
        ["alpha", "beta", "transA", "transB"]
            .into_iter()
            .for_each(|name| site.remove(name));
        match self.scheme {
            Scheme::Int8 | Scheme::Int8Static => self.integer_product(site, stored)?,
            _ => self.block_product(site, stored, x),
        }
        site.map_result(0, |site, y| {
            let times = |x, name| match node.float(name) {
                Some(factor) if factor != 1.0 => site.op(Mul, &[x, site.number(dtype, factor)]),
                _ => x,
            };
            let y = times(y, "alpha");
            Ok(addend.map_or(y, |addend| site.op(Add, &[y, times(addend, "beta")])))
        })
    }

    fn block_product(&mut self, site: &mut Site<'_, '_>, stored: &Stored<'_, '_>, x: Wire) {
        let (inputs, outputs) = stored.weight.channels();
        let dtype = stored.weight.matrix.dtype;
        let bits = match *stored.rounded {
            Rounded::InBlocks { bits, .. } => {
                site.inputs = vec![x, stored.integers, stored.scales, stored.zero_points];
                bits
            }
            // A table's rows are blocks already, which all have the row's scale.
            Rounded::ByChannel { .. } if inputs.is_multiple_of(BLOCK) => {
                let dims = [outputs, inputs / BLOCK, BLOCK].map(|size| size as i64);
                let scales =
                    site.unsqueeze(site.convert(stored.scales, DType::Float32, dtype), &[1]);
                site.inputs = vec![
                    x,
                    site.reshape(stored.integers, &dims),
                    site.op(Expand, &[scales, site.ints(&dims[..2])]),
                ];
                8
            }
            Rounded::ByChannel { .. } => {
                site.inputs = vec![x, site.transpose(stored.restored(site), &[1, 0])];
                site.operator = Some(MatMul);
                return;
            }
        };
        site.foreign = Some(Operator {
            domain: MICROSOFT.into(),
            name: BLOCK_PRODUCT.into(),
            opset: 1,
        });
        for (name, size) in [
            ("K", inputs),
            ("N", outputs),
            ("bits", bits),
            ("block_size", BLOCK),
        ] {
            site.set(name, Int(size as i64));
        }
        // Beside weights of 4 bits, the input's rounding does not show.
        if self.scheme == Scheme::Int4Weights {
            site.set_int("accuracy_level", INTEGER_ACCURACY);
        }
    }

    fn integer_product(&mut self, site: &mut Site<'_, '_>, stored: &Stored<'_, '_>) -> Attempt {
        let (input, dtype, smoothing) =
            (site.value(0)?, stored.weight.matrix.dtype, stored.smoothing);
        let (inputs, outputs) = stored.weight.channels();
        let x = Wire::Old(input.id());
        let side = smoothing
            .filter(|it| !it.outliers.is_empty())
            .map(|smoothing| {
                let channels: Vec<_> = smoothing
                    .outliers
                    .iter()
                    .map(|&channel| channel as i64)
                    .collect();
                let picked = || {
                    site.convert(
                        site.op_along(Gather, &[x, site.ints(&channels)], -1),
                        dtype,
                        DType::Float32,
                    )
                };
                site.op(
                    MatMul,
                    &[
                        self.once(site, input, Shared::Outliers(smoothing.group), picked),
                        stored.outliers,
                    ],
                )
            });
        // onnxruntime joins a MatMul of these shapes and its bias into a Gemm in float.
        let shape = site.shape(0).ok();
        let fixed: Option<Vec<_>> = shape
            .as_ref()
            .and_then(|sizes| sizes.iter().map(|size| size.constant()).collect());
        let is_matrix =
            shape.is_some_and(|sizes| sizes.len() == 2) || site.node.standard() == Some(Gemm);
        let flattened = fixed.filter(|sizes| {
            self.scheme == Scheme::Int8Static && sizes.len() > 2 && !sizes.contains(&0)
        });

        let key = (
            input.id(),
            site.node.graph().id(),
            Shared::Quantised(smoothing.map(|it| it.group)),
        );
        let rows = self.calibration.rows_of(input.id());
        let [quantised, scale, zero_point] = *self.shared.entry(key).or_insert_with(|| {
            let mut x = site.convert(x, dtype, DType::Float32);
            if let Some(smoothing) = smoothing {
                let factors =
                    WeightData::of(&floats(DType::Float32, &[inputs], &smoothing.factors));
                let stem = format!("{}_smoothing", stored.weight.value.name());
                x = site.op(
                    Mul,
                    &[
                        x,
                        site.builder.add_weight(site.node.graph(), &stem, factors),
                    ],
                );
            }
            if self.scheme == Scheme::Int8 {
                return site.op_with_results(DynamicQuantizeLinear, &[x]);
            }
            if flattened.is_some() {
                x = site.reshape(x, &[-1, inputs as i64]);
            }
            // No sample has reached a product without rows, so its input stays in float.
            [rows.map_or(x, |rows| {
                let factor = |channel: usize| {
                    smoothing
                        .and_then(|it| it.factors.get(channel))
                        .unwrap_or(&1.0)
                };
                let smoothed = |ends: &[f32], pick| {
                    ends.iter()
                        .zip(0..)
                        .map(|(end, channel)| end * factor(channel))
                        .fold(0.0, pick)
                };
                let [least, most]: [fn(f32, f32) -> f32; 2] = [f32::min, f32::max];
                rounded_to(
                    site,
                    x,
                    Grid::over(smoothed(&rows.least, least), smoothed(&rows.most, most)),
                )
            }); 3]
        });
        let integers = stored.by_columns(site);
        if self.scheme == Scheme::Int8 {
            site.operator = Some(MatMulInteger);
            site.inputs = vec![quantised, integers, zero_point, stored.zero_points];
        } else {
            site.operator = Some(if is_matrix || flattened.is_some() {
                Gemm
            } else {
                MatMul
            });
            site.inputs = vec![quantised, stored.dequantised(site, integers, 1)];
        }
        site.map_result(0, |site, mut y| {
            if self.scheme == Scheme::Int8 {
                y = site.op(
                    Mul,
                    &[
                        site.cast(y, DType::Float32),
                        site.op(Mul, &[scale, stored.scales]),
                    ],
                );
            }
            if let Some(sizes) = flattened {
                y = site.reshape(y, &[&sizes[..sizes.len() - 1], &[outputs as i64]].concat());
            }
            let y = side.map_or(y, |side| site.op(Add, &[y, side]));
            Ok(site.convert(y, DType::Float32, dtype))
        })
    }
}
