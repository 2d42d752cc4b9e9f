//! Weights that the operator which reads them dequantises by block: onnxruntime's n-bit product and
//! its quantised lookup.

use std::fmt;
use std::ops::{ControlFlow, Range};

use super::{Dequantiser, Scales, floats};
use crate::base::error::Result;
use crate::base::index::{self, product};
use crate::base::text::join;
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Property;
use crate::weights::{Chunk, TensorRef};

/// Numbers that share bytes, the first in the lowest bits. Each row starts a byte, and may be padded.
pub struct Packing {
    pub bits: u32,
    /// The sizes of the unpacked numbers. The last is the length of a row.
    dims: Vec<i64>,
    row_bytes: u64,
}

/// The node that dequantises the weight, and the position at which it reads it.
pub fn reader(weight: Value<'_>) -> Option<(Node<'_>, usize)> {
    weight.consumers().find(|&(node, slot)| {
        node.is(Property::PacksWeights(slot))
            && node.input_names().any(|name| name == "zero_points")
            && node.int("weight_prepacked").unwrap_or(0) == 0
    })
}

fn block_size(node: Node<'_>) -> Option<u64> {
    node.int("block_size").unwrap_or(128).try_into().ok()
}

impl Packing {
    /// Reads no elements. A product's weight has a row for each output, as in PyTorch.
    pub fn of(weight: Value<'_>) -> Option<Self> {
        let tensor = weight.tensor()?;
        let (node, _) = reader(weight)?;
        let bits = node.int("bits").unwrap_or(4);
        if tensor.dtype() != Some(DType::UInt8) || ![2, 4, 8].contains(&bits) {
            return None;
        }
        let mut dims = tensor.dims().to_vec();
        if node.is(Property::LooksUp) {
            let last = dims.last_mut()?;
            *last = last.checked_mul(8 / bits)?;
        } else {
            dims = vec![node.int("N")?, node.int("K")?];
        }
        Self::new(tensor.element_count()?, bits as u32, dims)
    }

    fn new(bytes: u64, bits: u32, dims: Vec<i64>) -> Option<Self> {
        let count = product(&dims).filter(|&count| count > 0)?;
        let row_len = *dims.last()? as u64;
        let rows = count / row_len;
        let row_bytes = bytes / rows;
        if !bytes.is_multiple_of(rows) || row_bytes.checked_mul((8 / bits).into())? < row_len {
            return None;
        }
        Some(Self {
            bits,
            dims,
            row_bytes,
        })
    }

    pub fn dims(&self) -> &[i64] {
        &self.dims
    }

    /// Gives the numbers in `range` to `visit`, some at a time, until it breaks.
    pub(super) fn read(
        &self,
        tensor: TensorRef<'_>,
        range: Range<u64>,
        visit: &mut dyn FnMut(&mut [f64]) -> ControlFlow<()>,
    ) -> Result<()> {
        let row_len = self.dims[self.dims.len() - 1] as u64;
        let per_byte = u64::from(8 / self.bits);
        let range = range.start..range.end.min(product(&self.dims).unwrap_or(0));
        if range.is_empty() {
            return Ok(());
        }
        let byte_of =
            |position| position / row_len * self.row_bytes + position % row_len / per_byte;
        let span = byte_of(range.start)..byte_of(range.end - 1) + 1;
        let mut places = span.clone();
        let mut numbers = Vec::new();
        tensor.read(span, &mut |chunk| {
            let Chunk::Numbers(_, bytes) = chunk else {
                return ControlFlow::Break(());
            };
            numbers.clear();
            for (&byte, place) in bytes.iter().zip(&mut places) {
                let row_start = place / self.row_bytes * row_len;
                let first = place % self.row_bytes * per_byte;
                for column in first..row_len.min(first + per_byte) {
                    if range.contains(&(row_start + column)) {
                        let shifted = u32::from(byte) >> ((column - first) as u32 * self.bits);
                        numbers.push((shifted & ((1 << self.bits) - 1)).into());
                    }
                }
            }
            visit(&mut numbers)
        })
    }
}

impl fmt::Display for Packing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} numbers of {} bits", join(&self.dims, "x"), self.bits)
    }
}

/// The zero points of a packed weight are packed as it is, unless they are floats.
fn zero_points(given: Value<'_>, bits: u32, dims: Vec<i64>) -> Option<Vec<f32>> {
    let tensor = given.tensor()?;
    if tensor.dtype() != Some(DType::UInt8) {
        return floats(given);
    }
    let mut all = Vec::new();
    let packing = Packing::new(tensor.element_count()?, bits, dims)?;
    let read = packing.read(tensor.into(), 0..u64::MAX, &mut |numbers| {
        all.extend(numbers.iter().map(|&number| number as f32));
        ControlFlow::Continue(())
    });
    read.ok().map(|()| all)
}

pub fn dequantiser(weight: Value<'_>, node: Node<'_>, slot: usize) -> Option<Dequantiser> {
    let tensor = weight.tensor()?;
    let scales = Scales::of(node.input("scales").next()?)?;
    let given = |name| node.input(name).find(|value| !value.is_skipped());
    let axis = match slot {
        0 => node.int("quantize_axis").unwrap_or(1),
        _ => 1,
    };
    let block = match block_size(node)? {
        0 => u64::MAX,
        size => size,
    };
    if tensor.dtype() != Some(DType::UInt8) {
        return Dequantiser::new(tensor, scales, given("zero_points"), axis, block);
    }
    let packing = Packing::of(weight)?;
    let mut block_dims = packing.dims.clone();
    let along = &mut block_dims[index::wrapped(axis, packing.dims.len())?];
    let len = *along as u64;
    let block_count = len.div_ceil(block);
    *along = block_count as i64;
    if product(&block_dims)? != scales.values.len() as u64 {
        return None;
    }
    let zero_points = match given("zero_points") {
        Some(given) => zero_points(given, packing.bits, block_dims)?,
        None => vec![(1 << (packing.bits - 1)) as f32],
    };
    let blocks = given("g_idx").map_or(Some(Vec::new()), floats)?;
    let is_block = |block: &f32| (0.0..block_count as f32).contains(block);
    if !blocks.iter().all(is_block) {
        return None;
    }
    let dims = &packing.dims;
    let real = Dequantiser::over(dims, DType::UInt8, scales, zero_points, axis, block)?;
    Some(Dequantiser {
        blocks: blocks.into_iter().map(|block| block as u32).collect(),
        packing: Some(packing),
        ..real
    })
}
