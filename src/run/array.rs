//! A dense tensor in memory.

use std::any::Any;
use std::ops::{ControlFlow, Range};

use prost::Message;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::memory::ensure_free;
use crate::base::wire::Fields;
use crate::formats::onnx::{numbers, proto};
use crate::ir::{DType, Size, Tensor, TensorType};
use crate::loader::{LoadedModel, Loader};
use crate::weights::{Chunk, chunk_width};

/// Small enough for the numbers of a chunk to stay in the processor's cache.
const CHUNK: usize = 1024;

/// Elements that stay in the engine's own memory, so that the next step can take them uncopied.
pub trait Held: Any {
    fn bytes(&self) -> &[u8];
}

enum Elements {
    Bytes(Vec<u8>),
    Held(Box<dyn Held>),
    Strings(Vec<Vec<u8>>),
}

/// Numbers lie as in ONNX's `raw_data`: little-endian, and packed if narrower than a byte.
pub struct Array {
    pub dtype: DType,
    pub dims: Vec<i64>,
    elements: Elements,
}

impl Array {
    pub fn of_bytes(dtype: DType, dims: Vec<i64>, bytes: Vec<u8>) -> Self {
        let elements = Elements::Bytes(bytes);
        Self {
            dtype,
            dims,
            elements,
        }
    }

    pub fn of_held(dtype: DType, dims: Vec<i64>, held: impl Held) -> Self {
        let elements = Elements::Held(Box::new(held));
        Self {
            dtype,
            dims,
            elements,
        }
    }

    pub fn of_strings(dims: Vec<i64>, strings: Vec<Vec<u8>>) -> Self {
        Self {
            dtype: DType::String,
            dims,
            elements: Elements::Strings(strings),
        }
    }

    /// Integers are truncated. `None` for the types that numbers cannot be written to.
    pub fn of_numbers(
        dtype: DType,
        dims: Vec<i64>,
        numbers: impl Iterator<Item = f64>,
    ) -> Option<Self> {
        let mut bytes = Vec::new();
        encode(dtype, numbers, &mut bytes)?;
        Some(Self::of_unpacked(dtype, dims, bytes))
    }

    pub fn read(tensor: Tensor<'_>) -> Result<Self> {
        // This reports what is wrong with a tensor before its claimed size is believed.
        tensor.elements(0..1)?;
        let dims = tensor.dims().to_vec();
        let dtype = tensor
            .dtype()
            .ok_or_else(|| Error::malformed("its data type is unknown"))?;
        let size = count_of(&dims).saturating_mul(chunk_width(dtype));
        ensure_free(size)?;
        let mut bytes = Vec::with_capacity(size);
        let mut strings = Vec::new();
        tensor.read(0..u64::MAX, &mut |chunk| {
            match chunk {
                Chunk::Numbers(_, more) => bytes.extend_from_slice(more),
                Chunk::Strings(more) => strings.extend(more.iter().map(<[u8]>::to_vec)),
            }
            ControlFlow::Continue(())
        })?;
        Ok(match dtype {
            DType::String => Self::of_strings(dims, strings),
            _ => Self::of_unpacked(dtype, dims, bytes),
        })
    }

    pub fn copy(&self) -> Self {
        match self.dtype {
            DType::String => Self::of_strings(self.dims.clone(), self.strings().to_vec()),
            dtype => Self::of_bytes(dtype, self.dims.clone(), self.bytes().to_vec()),
        }
    }

    /// From one byte for each element, also where those are narrower.
    pub fn of_unpacked(dtype: DType, dims: Vec<i64>, bytes: Vec<u8>) -> Self {
        Self::of_bytes(dtype, dims, packed(dtype, bytes))
    }

    /// Nothing for strings.
    pub fn bytes(&self) -> &[u8] {
        match &self.elements {
            Elements::Bytes(bytes) => bytes,
            Elements::Held(held) => held.bytes(),
            Elements::Strings(_) => &[],
        }
    }

    pub fn strings(&self) -> &[Vec<u8>] {
        match &self.elements {
            Elements::Strings(strings) => strings,
            _ => &[],
        }
    }

    pub fn held<H: Held>(&self) -> Option<&H> {
        match &self.elements {
            Elements::Held(held) => (&**held as &dyn Any).downcast_ref(),
            _ => None,
        }
    }

    pub fn count(&self) -> usize {
        count_of(&self.dims)
    }

    pub fn tensor_type(&self) -> TensorType {
        TensorType {
            dtype: Some(self.dtype),
            shape: Some(self.dims.iter().copied().map(Size::declared).collect()),
        }
    }

    /// Ranges that cover the elements, each short enough for [`numbers_into`](Self::numbers_into).
    pub fn chunks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = if self.dtype == DType::String {
            0
        } else {
            self.count()
        };
        (0..count)
            .step_by(CHUNK)
            .map(move |start| start..count.min(start + CHUNK))
    }

    /// Replaces `numbers` with these elements; with their magnitudes, if they are complex.
    pub fn numbers_into(&self, range: Range<usize>, numbers: &mut Vec<f64>) {
        let bytes = self.bytes();
        let bits = self.dtype.bits() as usize;
        if bits >= 8 {
            let bytes = &bytes[range.start * bits / 8..range.end * bits / 8];
            return Chunk::Numbers(self.dtype, bytes).numbers_into(numbers);
        }
        let bit = |at: usize| bytes[at / 8] >> (at % 8) & 1;
        let element = |index| (0..bits).map(|low| bit(index * bits + low) << low).sum();
        let unpacked: Vec<u8> = range.map(element).collect();
        Chunk::Numbers(self.dtype, &unpacked).numbers_into(numbers);
    }

    pub fn for_each_chunk(&self, mut visit: impl FnMut(&mut [f64])) {
        let mut numbers = Vec::new();
        for range in self.chunks() {
            self.numbers_into(range, &mut numbers);
            visit(&mut numbers);
        }
    }

    pub fn has_more_than_nans(&self) -> bool {
        let mut numbers = Vec::new();
        let has_number = |range| {
            self.numbers_into(range, &mut numbers);
            numbers.iter().any(|number| !number.is_nan())
        };
        !self.strings().is_empty() || self.chunks().any(has_number)
    }

    /// The element of an array that has just one.
    pub fn only(&self) -> Option<f64> {
        let mut only = None;
        if self.count() == 1 {
            self.for_each_chunk(|numbers| only = numbers.first().copied());
        }
        only
    }

    /// Each element after `change`, in another type.
    pub fn converted(&self, dtype: DType, change: impl Fn(f64) -> f64) -> Option<Self> {
        let mut bytes = Vec::with_capacity(self.count() * chunk_width(dtype));
        let mut is_possible = self.dtype != DType::String;
        self.for_each_chunk(|numbers| {
            let changed = numbers.iter().map(|&number| change(number));
            is_possible &= encode(dtype, changed, &mut bytes).is_some();
        });
        is_possible.then(|| Self::of_unpacked(dtype, self.dims.clone(), bytes))
    }

    /// Runs of elements from arrays of one type, one after another. `None` for packed types.
    pub fn joined<'a>(
        dtype: DType,
        dims: Vec<i64>,
        runs: impl Iterator<Item = (&'a Self, Range<usize>)>,
    ) -> Option<Self> {
        if dtype == DType::String {
            let strings = runs.flat_map(|(array, run)| array.strings()[run].iter().cloned());
            return Some(Self::of_strings(dims, strings.collect()));
        }
        let width = Some(dtype.bits() as usize / 8).filter(|&width| width > 0)?;
        let mut bytes = Vec::new();
        for (array, run) in runs {
            bytes.extend_from_slice(&array.bytes()[run.start * width..run.end * width]);
        }
        Some(Self::of_bytes(dtype, dims, bytes))
    }

    /// As ONNX's `TensorProto`.
    pub fn encode(&self, name: &[u8]) -> Vec<u8> {
        let tensor = proto::Tensor {
            name: Some(name.into()),
            dims: self.dims.clone(),
            data_type: Some(self.dtype.onnx_code()),
            string_data: self.strings().to_vec(),
            raw_data: (self.dtype != DType::String).then(|| self.bytes().into()),
            ..Default::default()
        };
        tensor.encode_to_vec()
    }

    pub fn pack(&self) -> Packed {
        Packed(self.encode(b"value"))
    }
}

/// It saturates, so that a limit can be checked afterwards.
pub fn count_of(dims: &[i64]) -> usize {
    let size = |&size: &i64| usize::try_from(size).unwrap_or(0);
    dims.iter().map(size).fold(1, usize::saturating_mul)
}

/// Types narrower than a byte take one byte each.
fn encode(dtype: DType, numbers: impl Iterator<Item = f64>, bytes: &mut Vec<u8>) -> Option<()> {
    match dtype {
        DType::Float64 => bytes.extend(numbers.flat_map(f64::to_le_bytes)),
        DType::Float32 => bytes.extend(numbers.flat_map(|number| (number as f32).to_le_bytes())),
        DType::Float16 => {
            bytes.extend(numbers.flat_map(|number| half::f16::from_f64(number).to_le_bytes()));
        }
        DType::BFloat16 => {
            bytes.extend(numbers.flat_map(|number| half::bf16::from_f64(number).to_le_bytes()));
        }
        _ if dtype.is_integral() => {
            for number in numbers {
                let integer = dtype.wrap(number as i64);
                bytes.extend(&integer.to_le_bytes()[..chunk_width(dtype)]);
            }
        }
        // A float of eight bits or fewer has so few values that the nearest can be looked up.
        _ if dtype.is_float() => {
            let codes: Vec<_> = (0..=u8::MAX >> (8 - dtype.bits())).collect();
            let mut values = Vec::new();
            Chunk::Numbers(dtype, &codes).numbers_into(&mut values);
            let mut table: Vec<_> = values.into_iter().zip(codes).collect();
            table.retain(|(value, _)| value.is_finite());
            table.sort_by(|a, b| a.0.total_cmp(&b.0));
            let bounds: Vec<_> = table
                .windows(2)
                .map(|pair| pair[0].0.midpoint(pair[1].0))
                .collect();
            bytes.extend(
                numbers.map(|number| table[bounds.partition_point(|&bound| bound <= number)].1),
            );
        }
        _ => return None,
    }
    Some(())
}

fn packed(dtype: DType, bytes: Vec<u8>) -> Vec<u8> {
    let bits = dtype.bits() as usize;
    if bits >= 8 {
        return bytes;
    }
    let mut packed = vec![0; (bytes.len() * bits).div_ceil(8)];
    for at in 0..bytes.len() * bits {
        packed[at / 8] |= (bytes[at / bits] >> (at % bits) & 1) << (at % 8);
    }
    packed
}

/// An array as the bytes of a `TensorProto`, which can go to another process.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packed(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl Packed {
    pub fn open(&self) -> Result<Stored> {
        let graph = Fields::of(numbers::graph::INITIALIZER, &self.0);
        let mut model = Fields::default();
        model.int(numbers::model::IR_VERSION, 10);
        model.put(numbers::model::GRAPH, graph);
        Loader::new().load_bytes(model.into_bytes()).map(Stored)
    }

    pub fn unpack(&self) -> Result<Array> {
        Array::read(self.open()?.tensor())
    }
}

/// A model of one weight. All that reads weights can thus read the result of a run.
pub struct Stored(LoadedModel);

impl Stored {
    pub fn into_model(self) -> LoadedModel {
        self.0
    }

    pub fn tensor(&self) -> Tensor<'_> {
        self.0.tensor(crate::ir::TensorId(0))
    }
}
