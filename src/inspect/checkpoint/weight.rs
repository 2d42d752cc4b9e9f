//! A weight of either side, as a matrix of real numbers with a few of them at hand.

use std::ops::Range;

use super::Checkpoint;
use super::reader::{Orientation, Reader};
use crate::base::error::Result;
use crate::base::text::join;
use crate::inspect::dequantise::{Dequantiser, Numbers, WEIGHT_SUFFIX};
use crate::inspect::structure::Structure;
use crate::ir::{DType, Model, Node, Storage, Tensor, Value, ValueKind};
use crate::ops::{Family, Property};

pub const SAMPLE: u64 = 32;
/// A weight may pass through a Cast, a Transpose and a DequantizeLinear on its way to its layer.
const MAX_HOPS: usize = 4;
/// What onnxruntime's quantisers append to a weight's name.
const SUFFIXES: [&str; 6] = [WEIGHT_SUFFIX, "_DQ_Q4", "_DQ_Q8", "_Q2", "_Q4", "_Q8"];

#[derive(Clone)]
pub struct Weight<'m> {
    pub value: Value<'m>,
    pub tensor: Tensor<'m>,
    pub is_quantised: bool,
    /// The shape of the whole tensor, once dequantised.
    pub shape: Vec<u64>,
    pub part: Option<Part>,
    /// The sizes of the weight or part, without those that are 1.
    pub dims: Vec<u64>,
    /// Elements from the middle, where an embedding has no row of padding.
    pub sample: Vec<f64>,
    /// The sample of the transpose, for a checkpoint's matrix.
    pub transposed_sample: Option<Vec<f64>>,
    /// A learned weight is reported if the other side lacks it, which an exporter's constant is
    /// not.
    pub is_learned: bool,
    /// What its layer's scope suggests that it was called.
    pub likely_name: Option<String>,
    /// The weight is the right operand of a product, which PyTorch stores transposed.
    pub is_right_factor: bool,
}

/// A slice along one axis of a vector or a matrix that joins several weights.
#[derive(Clone)]
pub struct Part {
    pub axis: usize,
    pub range: Range<u64>,
    /// The length of the whole matrix's rows, and the position of the part's first element there.
    stride: u64,
    start: u64,
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Range { start, end } = self.range;
        write!(f, "[{}{start}:{end}]", ":, ".repeat(self.axis))
    }
}

impl<'m> Weight<'m> {
    /// `None` for what holds no real numbers. `orientations` are those to take samples of.
    fn new(
        value: Value<'m>,
        real: Option<Dequantiser>,
        orientations: &[Orientation],
    ) -> Result<Option<Self>> {
        let Some(tensor) = value.tensor() else {
            return Ok(None);
        };
        let is_real = |dtype: DType| dtype != DType::String && !dtype.is_complex();
        if matches!(tensor.storage(), Storage::Sparse { .. })
            || !tensor.dtype().is_none_or(is_real)
            || tensor.element_count().unwrap_or(0) == 0
        {
            return Ok(None);
        }
        let numbers = Numbers::of(tensor, real.as_ref());
        let shape: Vec<_> = numbers.dims().iter().map(|&size| size as u64).collect();
        let mut weight = Self {
            value,
            tensor,
            is_quantised: real.is_some(),
            dims: shape.iter().copied().filter(|&size| size != 1).collect(),
            shape,
            part: None,
            sample: Vec::new(),
            transposed_sample: None,
            is_learned: false,
            likely_name: None,
            is_right_factor: false,
        };
        let reader = Reader::with(&weight, real)?;
        weight.sample = weight.read_sample(&reader, Orientation::AsStored)?;
        if weight.dims.len() == 2 && orientations.contains(&Orientation::Transposed) {
            weight.transposed_sample = Some(weight.read_sample(&reader, Orientation::Transposed)?);
        }
        Ok(Some(weight))
    }

    fn read_sample(&self, reader: &Reader, orientation: Orientation) -> Result<Vec<f64>> {
        let [rows, columns] = self.matrix_as(orientation);
        let len = self.count().min(SAMPLE);
        let first = (rows / 2 * columns).min(self.count() - len);
        reader.line(self, orientation, first..first + len)
    }

    /// A part of a whole vector or matrix. It must be longer than 1.
    pub fn cut(&self, reader: &Reader, axis: usize, range: Range<u64>) -> Result<Self> {
        let [_, stride] = self.matrix();
        let mut part = self.clone();
        part.dims[axis] = range.end - range.start;
        part.part = Some(Part {
            axis,
            stride,
            start: range.start * self.dims[axis + 1..].iter().product::<u64>(),
            range,
        });
        part.sample = part.read_sample(reader, Orientation::AsStored)?;
        if self.transposed_sample.is_some() {
            part.transposed_sample = Some(part.read_sample(reader, Orientation::Transposed)?);
        }
        Ok(part)
    }

    pub fn count(&self) -> u64 {
        self.dims.iter().product()
    }

    /// The numbers of rows and columns. A vector is one row.
    pub fn matrix(&self) -> [u64; 2] {
        let rows = if self.dims.len() > 1 { self.dims[0] } else { 1 };
        [rows, self.count() / rows]
    }

    pub fn matrix_as(&self, orientation: Orientation) -> [u64; 2] {
        let [rows, columns] = self.matrix();
        match orientation {
            Orientation::AsStored => [rows, columns],
            Orientation::Transposed => [columns, rows],
        }
    }

    /// Where an element of its matrix lies in the whole tensor.
    pub fn position(&self, row: u64, column: u64) -> u64 {
        match &self.part {
            Some(part) => part.start + row * part.stride + column,
            None => row * self.matrix()[1] + column,
        }
    }

    /// The sizes, in an order that is the same for a matrix and its transpose.
    pub fn shape_class(&self) -> Vec<u64> {
        let mut dims = self.dims.clone();
        if dims.len() == 2 {
            dims.sort_unstable();
        }
        dims
    }

    /// Weights that hold one number throughout are alike whatever they come from.
    pub fn is_varied(&self) -> bool {
        self.sample.iter().any(|&number| number != self.sample[0])
    }

    /// The name without what a quantiser has appended.
    pub fn name(&self) -> &'m str {
        let name = self.value.name();
        let mut stems = SUFFIXES
            .iter()
            .filter_map(|suffix| name.strip_suffix(suffix));
        stems.next().unwrap_or(name)
    }
}

/// The first node that computes with the value, and the position at which it reads it.
pub fn layer(value: Value<'_>) -> Option<(Node<'_>, usize)> {
    let passes_on = [
        Property::Forwards,
        Property::Quantises,
        Property::Dequantises,
    ];
    let (mut node, mut slot) = value.consumers().next()?;
    for _ in 0..MAX_HOPS {
        if slot != 0 || !passes_on.iter().any(|&kind| node.is(kind)) {
            break;
        }
        let Some(passed) = node.writes().next() else {
            break;
        };
        (node, slot) = passed.consumers().next()?;
    }
    Some((node, slot))
}

/// Whether it is a scale or a zero point.
fn is_quantisation_parameter(value: Value<'_>) -> bool {
    let is_such = |name: &str| {
        let name = name.trim_end_matches('s');
        name.ends_with("_scale") || name.ends_with("_zero_point")
    };
    let is_read_as_such = |(node, slot): (Node<'_>, usize)| {
        let is_packing = [0, 1].iter().any(|&at| node.is(Property::PacksWeights(at)));
        let port = node.input_names().nth(slot).unwrap_or_default();
        slot > 0 && node.is(Property::Dequantises)
            || is_packing && ["scales", "zero_points"].contains(&port)
    };
    is_such(value.name()) || value.consumers().any(is_read_as_such)
}

pub fn of_model(model: &Model) -> Result<Vec<Weight<'_>>> {
    let scopes = Structure::of(model).scopes;
    let mut weights = Vec::new();
    for (value, tensor) in model.weights() {
        let is_integral = tensor.dtype().is_some_and(DType::is_integral);
        let may_be_quantised = is_integral || tensor.dtype() == Some(DType::Float4E2M1);
        let real = may_be_quantised.then(|| Dequantiser::find(value)).flatten();
        let has_real_numbers = real.is_some() || !is_integral;
        let Some(mut weight) = Weight::new(value, real, &[Orientation::AsStored])? else {
            continue;
        };
        let layer = layer(value);
        let name = value.name();
        let is_module_parameter = name.contains('.') && !name.starts_with('/');
        let feeds_layer = layer.is_some_and(|(node, _)| {
            node.op().family == Family::Layer || node.is(Property::LooksUp)
        });
        weight.is_learned = value.kind() == ValueKind::Initializer
            && has_real_numbers
            && weight.count() > 1
            && !is_quantisation_parameter(value)
            && (is_module_parameter || feeds_layer);
        if weight.is_learned
            && let Some((node, slot)) = layer
        {
            let role = if weight.dims.len() > 1 {
                "weight"
            } else {
                "bias"
            };
            let module = join(scopes.path(scopes.home(node.id())), ".");
            weight.likely_name = (!scopes.are_inferred()).then(|| format!("{module}.{role}"));
            weight.is_right_factor = slot > 0
                && (node.is(Property::MatrixProduct) || node.is(Property::Attends))
                && !node.is(Property::PacksWeights(slot));
        }
        weights.push(weight);
    }
    Ok(weights)
}

pub fn of_checkpoint(checkpoint: &Checkpoint) -> Result<Vec<Weight<'_>>> {
    let mut weights = Vec::new();
    let both = [Orientation::AsStored, Orientation::Transposed];
    for value in checkpoint.weights() {
        let Some(mut weight) = Weight::new(value, None, &both)? else {
            continue;
        };
        // BatchNormalization counts its batches, and embeddings keep a list of positions.
        weight.is_learned = !["num_batches_tracked", "position_ids"]
            .iter()
            .any(|buffer| value.name().ends_with(buffer));
        weights.push(weight);
    }
    Ok(weights)
}
