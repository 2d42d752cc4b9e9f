//! Reads a stored float tensor as rows, a few at a time.

use std::ops::Range;

use half::f16;

use crate::base::error::Result;
use crate::ir::{DType, Storage, Tensor};
use crate::weights::{Chunk, TensorRef, continue_if, count_of};

/// The elements that are read at once.
const SLAB: usize = 1 << 16;

/// Appends float32 or float16 elements.
pub fn decode(dtype: DType, bytes: &[u8], numbers: &mut Vec<f32>) {
    if dtype == DType::Float16 {
        let halves = bytes.as_chunks().0.iter();
        numbers.extend(halves.map(|&pair| f16::from_le_bytes(pair).to_f32()));
    } else {
        numbers.extend(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes));
    }
}

/// The larger magnitude, where a NaN is the largest. Unlike `f32::max`, it is vectorised.
#[inline(always)]
pub fn further(reach: f32, number: f32) -> f32 {
    f32::from_bits(reach.to_bits().max(number.abs().to_bits()))
}

/// The largest magnitude.
pub fn reach(numbers: &[f32]) -> f32 {
    numbers.iter().copied().fold(0.0, further)
}

/// Raises each reach to the magnitude of the number at its place.
pub fn widen(reaches: &mut [f32], numbers: &[f32]) {
    for (reach, &number) in reaches.iter_mut().zip(numbers) {
        *reach = further(*reach, number);
    }
}

/// Takes one more row into the largest magnitude of each column.
pub fn extend_reaches(reaches: &mut Vec<f32>, row: &[f32]) {
    reaches.resize(row.len(), 0.0);
    widen(reaches, row);
}

/// The nearest integer to a number below a million, without a call into the system's library.
#[inline(always)]
pub fn nearest(number: f32) -> f32 {
    const NO_FRACTION: f32 = 12_582_912.0;
    number + NO_FRACTION - NO_FRACTION
}

#[derive(Clone, Copy)]
pub struct Matrix<'m> {
    pub tensor: Tensor<'m>,
    pub dtype: DType,
    pub rows: usize,
    pub columns: usize,
}

impl<'m> Matrix<'m> {
    /// The first `row_axes` axes count the rows. `None` unless it holds float32 or float16 densely.
    pub fn of(tensor: Tensor<'m>, row_axes: usize) -> Option<Self> {
        let dtype = tensor.dtype()?;
        let (outer, inner) = tensor.dims().split_at_checked(row_axes)?;
        let is_dense = !matches!(tensor.storage(), Storage::Sparse { .. });
        let is_float = matches!(dtype, DType::Float32 | DType::Float16);
        (is_dense && is_float && tensor.element_count()? > 0).then(|| Self {
            tensor,
            dtype,
            rows: count_of(outer),
            columns: count_of(inner),
        })
    }

    pub fn count(self) -> usize {
        self.rows * self.columns
    }

    /// `visit` may change the row, which is not read again.
    pub fn for_each_row(
        self,
        mut visit: impl FnMut(usize, &mut [f32]) -> Result<()>,
    ) -> Result<()> {
        let (mut numbers, mut index) = (Vec::with_capacity(SLAB), 0);
        let mut outcome = Ok(());
        let read = self.tensor.read(0..u64::MAX, &mut |chunk| {
            if let Chunk::Numbers(dtype, bytes) = chunk {
                decode(dtype, bytes, &mut numbers);
            }
            outcome = numbers.chunks_exact_mut(self.columns).try_for_each(|row| {
                index += 1;
                visit(index - 1, row)
            });
            numbers.drain(..numbers.len() / self.columns * self.columns);
            continue_if(outcome.is_ok())
        });
        read.map_err(|error| error.at(format_args!("weight {}", self.tensor.name())))?;
        outcome
    }

    /// Lets `work` read any runs of elements. Typed fields have no fixed width, so they are loaded.
    pub fn with_runs<T>(self, work: impl FnOnce(Runs<'_>) -> Result<T>) -> Result<T> {
        match self.tensor.storage() {
            Storage::Fields(..) => work(Runs(TensorRef::Array(&self.tensor.to_array()?))),
            _ => work(Runs(self.tensor.into())),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Runs<'a>(TensorRef<'a>);

impl Runs<'_> {
    /// Replaces `numbers` with these elements.
    pub fn read(self, range: Range<usize>, numbers: &mut Vec<f32>) -> Result<()> {
        numbers.clear();
        self.0
            .read(range.start as u64..range.end as u64, &mut |chunk| {
                if let Chunk::Numbers(dtype, bytes) = chunk {
                    decode(dtype, bytes, numbers);
                }
                continue_if(true)
            })
    }
}
