//! The real values of a weight that feeds DequantizeLinear, or whose scales the file gives.

use crate::base::index;
use crate::ir::{Attributes, Node, Storage, Tensor, Value};
use crate::ops::Trait;
use crate::weights::Element;

/// Scales and zero points are held in memory.
const MAX_SCALES: u64 = 1 << 24;

/// What onnxruntime's quantiser appends to a weight's name.
pub const WEIGHT_SUFFIX: &str = "_quantized";

pub struct Dequantiser {
    scales: Vec<f32>,
    zero_points: Vec<f32>,
    /// The weight's size along the quantised axis, and its element count after that axis.
    len: u64,
    inner: u64,
    /// 0 unless the scales are by block.
    block: u64,
}

fn floats(value: Value<'_>) -> Option<Vec<f32>> {
    let tensor = value.tensor().filter(|tensor| {
        tensor
            .element_count()
            .is_some_and(|count| count <= MAX_SCALES)
    })?;
    let mut all = Vec::new();
    let mut numbers = Vec::new();
    let read = tensor.read(0..u64::MAX, &mut |chunk| {
        chunk.numbers_into(&mut numbers);
        all.extend(numbers.iter().map(|&number| number as f32));
        std::ops::ControlFlow::Continue(())
    });
    read.ok().map(|()| all)
}

/// The DequantizeLinear that a weight feeds.
pub fn reader(weight: Value<'_>) -> Option<Node<'_>> {
    weight
        .consumers()
        .find(|&(node, slot)| slot == 0 && node.is(Trait::Dequantises))
        .map(|(node, _)| node)
}

impl Dequantiser {
    /// `None` unless the weight is dequantised with a stored scale and zero point that fit it.
    pub fn of(weight: Value<'_>) -> Option<Self> {
        let tensor = weight
            .tensor()
            .filter(|tensor| !matches!(tensor.storage(), Storage::Sparse { .. }))?;
        let node = reader(weight);
        let given = |slot| node?.given(slot);
        let int = |name| node?.int(name);
        let scales = tensor
            .scales()
            .map(|scales| scales.values.to_vec())
            .or_else(|| floats(given(1)?))?;
        let axis = tensor
            .scales()
            .map(|scales| scales.axis as i64)
            .or(int("axis"))
            .unwrap_or(1);
        Self::new(
            tensor,
            scales,
            given(2),
            axis,
            int("block_size").unwrap_or(0).try_into().ok()?,
        )
    }

    /// The bias of an integer operator is in units of its input's scale times its weight's.
    pub fn of_bias(bias: Value<'_>) -> Option<Self> {
        let is_bias = |&(node, slot): &(Node<'_>, usize)| node.is(Trait::IntegerBias(slot));
        let node = bias.consumers().find(is_bias)?.0;
        let [input] = floats(node.given(1)?)?[..] else {
            return None;
        };
        let alpha = node.float("alpha").unwrap_or(1.0) as f32;
        let scales = floats(node.given(4)?)?
            .into_iter()
            .map(|scale| alpha * input * scale)
            .collect();
        Self::new(bias.tensor()?, scales, None, -1, 0)
    }

    /// By any of the ways in which a scale belongs to a weight. Integer operators apply it later,
    /// so there only its name ties it to the weight.
    pub fn find(weight: Value<'_>) -> Option<Self> {
        let by_name = || {
            let stem = weight.name().strip_suffix(WEIGHT_SUFFIX)?;
            let beside = |suffix| {
                let named = weight.model.values_named(&format!("{stem}{suffix}"));
                named
                    .into_iter()
                    .find(|value| value.graph() == weight.graph())
            };
            let by_column = weight
                .consumers()
                .any(|(node, _)| node.is(Trait::MatrixProduct));
            let axis = if by_column { -1 } else { 0 };
            Self::new(
                weight.tensor()?,
                floats(beside("_scale")?)?,
                beside("_zero_point"),
                axis,
                0,
            )
        };
        Self::of(weight)
            .or_else(|| Self::of_bias(weight))
            .or_else(by_name)
    }

    fn new(
        tensor: Tensor<'_>,
        scales: Vec<f32>,
        zero_point: Option<Value<'_>>,
        axis: i64,
        block: u64,
    ) -> Option<Self> {
        let zero_points = zero_point
            .map_or(Some(vec![0.0; scales.len()]), floats)
            .filter(|zero_points| zero_points.len() == scales.len())?;
        if scales.len() == 1 {
            return Some(Self {
                scales,
                zero_points,
                len: 1,
                inner: 1,
                block: 0,
            });
        }
        let dims = tensor.dims();
        let count = tensor.element_count().filter(|&count| count > 0)?;
        let axis = index::wrapped(axis, dims.len())?;
        let len = dims[axis] as u64;
        let inner = dims[axis + 1..].iter().map(|&size| size as u64).product();
        let needed = if block == 0 {
            len
        } else {
            count / len * len.div_ceil(block)
        };
        (scales.len() as u64 == needed).then_some(Self {
            scales,
            zero_points,
            len,
            inner,
            block,
        })
    }

    /// `first` is the position of the first of `elements`.
    pub fn apply_to(&self, first: u64, elements: &mut [Element]) {
        for (element, at) in elements.iter_mut().zip(first..) {
            *element = Element::Float(self.apply(at, element.to_f64().unwrap_or(f64::NAN)) as f32);
        }
    }

    pub fn apply(&self, position: u64, stored: f64) -> f64 {
        let outer = position / self.inner / self.len;
        let along = position / self.inner % self.len;
        let at = along.checked_div(self.block).map_or(along, |block| {
            (outer * self.len.div_ceil(self.block) + block) * self.inner + position % self.inner
        });
        ((stored as f32 - self.zero_points[at as usize]) * self.scales[at as usize]).into()
    }
}
