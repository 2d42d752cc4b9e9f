//! A weight of either side, as a matrix of real numbers with a few of them at hand.

use std::ops::{ControlFlow, Range};

use super::Checkpoint;
use crate::base::error::Result;
use crate::base::text::join;
use crate::inspect::dequantise::{Dequantiser, WEIGHT_SUFFIX};
use crate::inspect::structure::Structure;
use crate::ir::{DType, Model, Node, Storage, Tensor, Value, ValueKind};
use crate::ops::{Family, Trait};

const SAMPLE: u64 = 32;
/// A weight may pass through a Cast, a Transpose and a DequantizeLinear on its way to its layer.
const MAX_HOPS: usize = 4;

pub struct Weight<'m> {
    pub value: Value<'m>,
    pub tensor: Tensor<'m>,
    pub real: Option<Dequantiser>,
    /// The sizes, but for those that are 1.
    pub dims: Vec<u64>,
    /// Elements from the middle, where an embedding has no row of padding.
    pub sample: Vec<f64>,
    /// The same of its transposition, for a checkpoint's matrix.
    pub turned_sample: Option<Vec<f64>>,
    /// It is worth a row even if the other side lacks it, which an exporter's constant is not.
    pub is_learned: bool,
    /// What its layer's scope suggests that it was called.
    pub likely_name: Option<String>,
    /// It is the right side of a product, which PyTorch stores transposed.
    pub is_right_factor: bool,
}

impl<'m> Weight<'m> {
    /// `None` for what holds no real numbers.
    fn new(value: Value<'m>, real: Option<Dequantiser>) -> Result<Option<Self>> {
        let is_dense = |tensor: &Tensor<'_>| !matches!(tensor.storage(), Storage::Sparse { .. });
        let is_real = |tensor: &Tensor<'_>| {
            tensor
                .dtype()
                .is_none_or(|dtype| dtype != DType::String && !dtype.is_complex())
        };
        let Some(tensor) = value
            .tensor()
            .filter(is_dense)
            .filter(is_real)
            .filter(|tensor| tensor.element_count() > Some(0))
        else {
            return Ok(None);
        };
        let mut weight = Self {
            value,
            tensor,
            real,
            dims: tensor
                .dims()
                .iter()
                .map(|&size| size as u64)
                .filter(|&size| size != 1)
                .collect(),
            sample: Vec::new(),
            turned_sample: None,
            is_learned: false,
            likely_name: None,
            is_right_factor: false,
        };
        let [rows, columns] = weight.matrix();
        let first = rows / 2 * columns;
        weight.sample = weight.numbers(first..first + columns.min(SAMPLE))?;
        Ok(Some(weight))
    }

    pub fn count(&self) -> u64 {
        self.dims.iter().product()
    }

    /// Its rows and columns. A vector is one row.
    pub fn matrix(&self) -> [u64; 2] {
        let rows = if self.dims.len() > 1 { self.dims[0] } else { 1 };
        [rows, self.count() / rows]
    }

    /// Without what a quantiser has appended.
    pub fn name(&self) -> &'m str {
        self.value.name().trim_end_matches(WEIGHT_SUFFIX)
    }

    pub fn numbers(&self, range: Range<u64>) -> Result<Vec<f64>> {
        let mut all = Vec::with_capacity((range.end - range.start) as usize);
        let mut numbers = Vec::new();
        let read = self.tensor.read(range.clone(), &mut |chunk| {
            chunk.numbers_into(&mut numbers);
            all.extend_from_slice(&numbers);
            ControlFlow::Continue(())
        });
        read.map_err(|error| error.at(self.value.name()))?;
        if let Some(real) = &self.real {
            all.iter_mut()
                .zip(range)
                .for_each(|(number, at)| *number = real.apply(at, *number));
        }
        Ok(all)
    }
}

/// The first node that computes with the value, and the position at which it reads it.
fn layer(value: Value<'_>) -> Option<(Node<'_>, usize)> {
    let passes_on = |&(node, slot): &(Node<'_>, usize)| {
        slot == 0
            && [Trait::Forwards, Trait::Quantises, Trait::Dequantises]
                .iter()
                .any(|&kind| node.is(kind))
    };
    let next = |reader: &(Node<'_>, usize)| {
        passes_on(reader).then(|| reader.0.writes().next().map(Value::id))?
    };
    let mut reader = value.consumers().next()?;
    for _ in 0..MAX_HOPS {
        let Some(passed) = next(&reader) else { break };
        reader = value.model.value(passed).consumers().next()?;
    }
    Some(reader)
}

pub fn of_model(model: &Model) -> Result<Vec<Weight<'_>>> {
    let scopes = Structure::of(model).scopes;
    let mut weights = Vec::new();
    for (value, tensor) in model.weights() {
        let is_integral = tensor.dtype().is_some_and(DType::is_integral);
        let real = is_integral.then(|| Dequantiser::find(value)).flatten();
        let has_real_numbers = real.is_some() || !is_integral;
        let Some(mut weight) = Weight::new(value, real)? else {
            continue;
        };
        let layer = layer(value);
        let name = value.name();
        let is_quantisers = ["_scale", "_zero_point"]
            .iter()
            .any(|suffix| name.ends_with(suffix));
        let is_a_modules = name.contains('.') && !name.starts_with('/');
        let feeds_layer = layer
            .is_some_and(|(node, _)| node.op().family == Family::Layer || node.is(Trait::LooksUp));
        weight.is_learned = value.kind() == ValueKind::Initializer
            && has_real_numbers
            && weight.count() > 1
            && !is_quantisers
            && (is_a_modules || feeds_layer);
        if let Some((node, slot)) = layer.filter(|_| weight.is_learned) {
            let role = if weight.dims.len() > 1 {
                "weight"
            } else {
                "bias"
            };
            weight.likely_name = Some(format!(
                "{}.{role}",
                join(scopes.path(scopes.home(node.id())), ".")
            ));
            weight.is_right_factor = slot > 0 && node.is(Trait::MatrixProduct);
        }
        weights.push(weight);
    }
    Ok(weights)
}

pub fn of_checkpoint(checkpoint: &Checkpoint) -> Result<Vec<Weight<'_>>> {
    let mut weights = Vec::new();
    for value in checkpoint.weights() {
        let Some(mut weight) = Weight::new(value, None)? else {
            continue;
        };
        if let [rows, columns] = *weight.dims {
            let element =
                |row| weight.numbers(row * columns + columns / 2..row * columns + columns / 2 + 1);
            weight.turned_sample = Some(
                (0..rows.min(SAMPLE))
                    .map(element)
                    .collect::<Result<Vec<_>>>()?
                    .concat(),
            );
        }
        // BatchNormalization counts its batches, and embeddings keep a list of positions.
        weight.is_learned = !["num_batches_tracked", "position_ids"]
            .iter()
            .any(|buffer| value.name().ends_with(buffer));
        weights.push(weight);
    }
    Ok(weights)
}
