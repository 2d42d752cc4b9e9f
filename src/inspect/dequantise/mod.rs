//! Scales and zero points, and the real values of a quantised weight.

#[cfg(feature = "run")]
mod activations;
mod blocks;
mod linear;
mod smoothing;

use std::ops::{ControlFlow, Range};

use crate::base::error::Result;
use crate::base::index::{self, product};
use crate::ir::{Attributes, DType, Node, Storage, Tensor, Value};
use crate::ops::Property;
use crate::weights::{Element, TensorRef};
pub use blocks::Packing;
pub use linear::{Quantisation, levels};
use smoothing::Smoothed;

/// Scales and zero points are held in memory.
const MAX_SCALES: u64 = 1 << 26;

/// What onnxruntime's quantiser appends to a weight's name.
pub const WEIGHT_SUFFIX: &str = "_quantized";

/// Gives a weight's real values. Positions are those of the real values, of which a stored byte may hold several.
pub struct Dequantiser {
    scales: Scales,
    /// One for each scale, or one for all.
    zero_points: Vec<f32>,
    /// The weight's size along the quantised axis, and its element count after that axis.
    len: u64,
    inner: u64,
    /// 0 unless the scales are by block.
    block: u64,
    /// The block of each place along the axis, if they are not in order.
    blocks: Vec<u32>,
    stored: DType,
    packing: Option<Packing>,
    smoothed: Option<Smoothed>,
}

struct Scales {
    values: Vec<f32>,
    dtype: DType,
}

impl Scales {
    fn of(value: Value<'_>) -> Option<Self> {
        Some(Self {
            values: floats(value)?,
            dtype: value.tensor()?.dtype()?,
        })
    }
}

impl From<Vec<f32>> for Scales {
    fn from(values: Vec<f32>) -> Self {
        Self {
            values,
            dtype: DType::Float32,
        }
    }
}

fn floats(value: Value<'_>) -> Option<Vec<f32>> {
    let tensor = value.tensor()?;
    if tensor.element_count()? > MAX_SCALES {
        return None;
    }
    let mut all = Vec::new();
    let mut numbers = Vec::new();
    let read = tensor.read(0..u64::MAX, &mut |chunk| {
        chunk.numbers_into(&mut numbers);
        all.extend(numbers.iter().map(|&number| number as f32));
        ControlFlow::Continue(())
    });
    read.ok().map(|()| all)
}

/// The DequantizeLinear that a weight feeds.
fn reader(weight: Value<'_>) -> Option<Node<'_>> {
    let mut readers = weight.consumers();
    let (node, _) = readers.find(|&(node, slot)| slot == 0 && node.is(Property::Dequantises))?;
    Some(node)
}

/// Whether it is meant to have real values. It reads nothing, so its scales may still not fit.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn is_quantised(weight: Value<'_>) -> bool {
    let has_scales = weight.tensor().and_then(Tensor::scales).is_some();
    has_scales || reader(weight).is_some() || blocks::reader(weight).is_some()
}

impl Dequantiser {
    /// `None` unless the weight is dequantised with a stored scale and zero point that fit it.
    pub fn of(weight: Value<'_>) -> Option<Self> {
        let tensor = weight
            .tensor()
            .filter(|tensor| !matches!(tensor.storage(), Storage::Sparse { .. }))?;
        if let Some(scales) = tensor.scales() {
            let values = scales.values.to_vec().into();
            return Self::new(tensor, values, None, scales.axis as i64, 0);
        }
        if let Some((node, slot)) = blocks::reader(weight) {
            return blocks::dequantiser(weight, node, slot);
        }
        let node = reader(weight)?;
        let scales = Scales::of(node.input_at(1)?)?;
        let axis = node.int_or("axis", 1);
        let block = node.int_or("block_size", 0).try_into().ok()?;
        Self::new(tensor, scales, node.input_at(2), axis, block)
    }

    /// The bias of an integer operator is in units of its input's scale times its weight's.
    pub fn of_bias(bias: Value<'_>) -> Option<Self> {
        let is_bias = |&(node, slot): &(Node<'_>, usize)| node.is(Property::IntegerBias(slot));
        let node = bias.consumers().find(is_bias)?.0;
        let [input] = floats(node.input_at(1)?)?[..] else {
            return None;
        };
        let alpha = node.float("alpha").unwrap_or(1.0) as f32;
        let scales: Vec<_> = floats(node.input_at(4)?)?
            .into_iter()
            .map(|scale| alpha * input * scale)
            .collect();
        Self::new(bias.tensor()?, scales.into(), None, -1, 0)
    }

    /// Tries every way in which a scale belongs to a weight. Integer operators apply it later,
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
                .any(|(node, _)| node.is(Property::MatrixProduct) || node.is(Property::Attends));
            let axis = if by_column { -1 } else { 0 };
            let scales = Scales::of(beside("_scale")?)?;
            Self::new(weight.tensor()?, scales, beside("_zero_point"), axis, 0)
        };
        let mut found = Self::of(weight)
            .or_else(|| Self::of_bias(weight))
            .or_else(by_name)?;
        if let &[rows, columns] = weight.tensor()?.dims()
            && found.block == 0
            && found.len > 1
        {
            found.smoothed = Smoothed::of(weight, (rows * columns) as u64 / found.len, found.len);
        }
        Some(found)
    }

    fn new(
        tensor: Tensor<'_>,
        scales: Scales,
        zero_point: Option<Value<'_>>,
        axis: i64,
        block: u64,
    ) -> Option<Self> {
        let zero_points = zero_point.map_or(Some(vec![0.0]), floats)?;
        let stored = tensor.dtype()?;
        Self::over(tensor.dims(), stored, scales, zero_points, axis, block)
    }

    /// `dims` are those of the real values.
    fn over(
        dims: &[i64],
        stored: DType,
        scales: Scales,
        zero_points: Vec<f32>,
        axis: i64,
        block: u64,
    ) -> Option<Self> {
        let scale_count = scales.values.len() as u64;
        if ![1, scales.values.len()].contains(&zero_points.len()) {
            return None;
        }
        let whole = Self {
            scales,
            zero_points,
            len: 1,
            inner: 1,
            block: 0,
            blocks: Vec::new(),
            stored,
            packing: None,
            smoothed: None,
        };
        if scale_count == 1 {
            return Some(whole);
        }
        let count = product(dims).filter(|&count| count > 0)?;
        let axis = index::wrapped(axis, dims.len())?;
        let len = dims[axis] as u64;
        let needed = match block {
            0 => len,
            _ => count / len * len.div_ceil(block),
        };
        if scale_count != needed {
            return None;
        }
        Some(Self {
            len,
            inner: product(&dims[axis + 1..])?,
            block,
            ..whole
        })
    }

    /// How several numbers lie in each stored byte, if they do.
    pub fn packing(&self) -> Option<&Packing> {
        self.packing.as_ref()
    }

    /// The place of the scale and the zero point for a position.
    fn scale_index(&self, position: u64) -> usize {
        let along = position / self.inner % self.len;
        let Some(in_order) = along.checked_div(self.block) else {
            return along as usize;
        };
        let block = self.blocks.get(along as usize);
        let block = block.map_or(in_order, |&block| block.into());
        let outer = position / self.inner / self.len;
        let blocks_before = outer * self.len.div_ceil(self.block) + block;
        (blocks_before * self.inner + position % self.inner) as usize
    }

    fn at(&self, position: u64) -> Quantisation {
        let index = self.scale_index(position);
        Quantisation {
            scale: self.scales.values[index],
            zero_point: self.zero_points[index.min(self.zero_points.len() - 1)],
        }
    }

    pub fn apply(&self, position: u64, stored: f64) -> f64 {
        let real = self.at(position).real(stored);
        let Some(smoothed) = &self.smoothed else {
            return real;
        };
        let input = if self.inner == 1 {
            position / self.len
        } else {
            position % self.inner
        };
        smoothed.undo(input as usize, self.scale_index(position), real)
    }

    /// Whether quantising `original` may have given the `real` value at this position. `slack` is
    /// what other roundings add.
    pub fn explains(&self, position: u64, real: f64, original: f64, slack: f64) -> bool {
        let Quantisation { scale, zero_point } = self.at(position);
        let scale = f64::from(scale);
        // The scale was rounded after the integers were chosen, and maybe the weight before.
        let slack = slack + 2.0 * rounding_error(self.scales.dtype) * real.abs();
        let gap = (real - original).abs() - slack;
        if scale == 0.0 {
            return gap <= 0.0;
        }
        let level = |number: f64| number / scale + f64::from(zero_point);
        let steps = gap / scale.abs();
        if self.stored == DType::Float4E2M1 {
            return steps <= HALF_STEP * (level(real).abs() / 2.0).max(0.5);
        }
        let bits = self.packing().map_or(self.stored.bits(), |own| own.bits);
        let (least, most) = levels(self.stored, bits).into_inner();
        // A symmetric quantiser has one level fewer on one side, and clips what lies there.
        let clipped = level(original).clamp(least, most);
        let is_clipped = clipped != level(original) && (level(real) - clipped).abs() < 0.5;
        steps <= HALF_STEP || is_clipped && steps <= 2.0 * HALF_STEP
    }
}

/// Half a step of the integers, and a little for arithmetic in float32.
const HALF_STEP: f64 = 0.505;

/// The most that rounding to this type changes a number, as a share of it.
pub fn rounding_error(dtype: DType) -> f64 {
    let significant_bits = match dtype {
        DType::BFloat16 => 8,
        DType::Float16 => 11,
        _ => 24,
    };
    0.5_f64.powi(significant_bits)
}

/// A tensor's numbers, as they are stored or as real values.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    pub tensor: TensorRef<'a>,
    pub real: Option<&'a Dequantiser>,
}

impl<'a> Numbers<'a> {
    pub fn of(tensor: impl Into<TensorRef<'a>>, real: Option<&'a Dequantiser>) -> Self {
        let tensor = tensor.into();
        Self { tensor, real }
    }

    pub fn dims(self) -> &'a [i64] {
        let packing = self.real.and_then(Dequantiser::packing);
        packing.map_or(self.tensor.dims(), Packing::dims)
    }

    pub fn count(self) -> u64 {
        product(self.dims()).unwrap_or(0)
    }

    /// Gives those in `range` to `visit`, some at a time, until it breaks.
    pub fn read(
        self,
        range: Range<u64>,
        visit: &mut dyn FnMut(&[f64]) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut position = range.start;
        let mut pass_on = |numbers: &mut [f64]| {
            if let Some(real) = self.real {
                for (number, position) in numbers.iter_mut().zip(position..) {
                    *number = real.apply(position, *number);
                }
                position += numbers.len() as u64;
            }
            visit(numbers)
        };
        if let Some(packing) = self.real.and_then(Dequantiser::packing) {
            return packing.read(self.tensor, range, &mut pass_on);
        }
        let mut numbers = Vec::new();
        self.tensor.read(range, &mut |chunk| {
            chunk.numbers_into(&mut numbers);
            pass_on(&mut numbers)
        })
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn elements(self, range: Range<u64>) -> Result<Vec<Element>> {
        if self.real.is_none() {
            return self.tensor.elements(range);
        }
        let mut elements = Vec::new();
        self.read(range, &mut |numbers| {
            elements.extend(numbers.iter().map(|&number| Element::Float(number as f32)));
            ControlFlow::Continue(())
        })?;
        Ok(elements)
    }
}
