//! A dense tensor in memory.

use std::any::Any;
use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::element::{Chunk, Element, chunk_width};
use super::encode::{encode, encode_integers, packed};
use crate::base::error::{Error, Result};
use crate::base::memory::ensure_free;
use crate::ir::{DType, Size, Strings, Tensor, TensorType};

/// Small enough for the numbers of a chunk to stay in the processor's cache.
const CHUNK: usize = 1024;

/// The memory of an array's numbers. An engine's own can go to its next node uncopied.
pub trait Buffer: Any + Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl Buffer for Vec<u8> {
    fn bytes(&self) -> &[u8] {
        self
    }
}

#[derive(Clone)]
enum Data {
    Numbers(Arc<dyn Buffer>),
    Strings(Arc<Strings>),
}

/// A dense tensor in memory, of any element type. Clones share their elements.
///
/// ```
/// let array = onnxtui::Array::new([2, 2], &[1.0_f32, 2.0, 3.0, 4.0])?;
/// assert_eq!(array.tensor_type().to_string(), "f32 2x2");
/// assert_eq!(array.to_vec::<f32>()?[3], 4.0);
/// # Ok::<(), onnxtui::Error>(())
/// ```
#[derive(Clone)]
pub struct Array {
    pub(crate) dtype: DType,
    pub(crate) dims: Vec<i64>,
    data: Data,
}

/// A Rust number that is an element type of ONNX too.
pub trait Primitive: Copy {
    /// The element type.
    const DTYPE: DType;
    #[doc(hidden)]
    fn append_to(self, bytes: &mut Vec<u8>);
    #[doc(hidden)]
    fn all_in(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! primitives {
    ($($rust:ty = $dtype:ident),*) => {$(
        impl Primitive for $rust {
            const DTYPE: DType = DType::$dtype;
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }
            fn all_in(bytes: &[u8]) -> Vec<Self> {
                bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes).collect()
            }
        }
    )*};
}

primitives! {
    f32 = Float32, f64 = Float64, i8 = Int8, i16 = Int16, i32 = Int32, i64 = Int64,
    u8 = UInt8, u16 = UInt16, u32 = UInt32, u64 = UInt64
}

impl Array {
    /// An array of these elements in row-major order. It fails unless they fill `dims`.
    pub fn new<T: Primitive>(dims: impl Into<Vec<i64>>, elements: &[T]) -> Result<Self> {
        let mut bytes = Vec::with_capacity(size_of_val(elements));
        elements.iter().for_each(|one| one.append_to(&mut bytes));
        Self::from_bytes(T::DTYPE, dims, bytes)
    }

    /// An array of any type but strings, from [bytes](Self::bytes). A `bool` is a byte of 0 or 1.
    pub fn from_bytes(dtype: DType, dims: impl Into<Vec<i64>>, bytes: Vec<u8>) -> Result<Self> {
        Self::of_buffer(dtype, dims.into(), bytes).checked()
    }

    /// An array of strings in row-major order. It fails unless they fill `dims`.
    pub fn from_strings(dims: impl Into<Vec<i64>>, strings: &[impl AsRef<[u8]>]) -> Result<Self> {
        Self::of_strings(dims.into(), Strings::of(strings)).checked()
    }

    fn checked(self) -> Result<Self> {
        let fits = match &self.data {
            Data::Strings(strings) => strings.iter().len() == self.count(),
            Data::Numbers(buffer) => {
                let bits = self.count().saturating_mul(self.dtype.bits() as usize);
                self.dtype != DType::String && buffer.bytes().len() == bits.div_ceil(8)
            }
        };
        if !fits || self.dims.iter().any(|&size| size < 0) {
            let (dtype, dims) = (self.dtype, &self.dims);
            return Err(Error::input(format!(
                "the elements do not fill {dtype}{dims:?}"
            )));
        }
        Ok(self)
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    pub fn dims(&self) -> &[i64] {
        &self.dims
    }

    /// The element type and the shape.
    pub fn tensor_type(&self) -> TensorType {
        TensorType {
            dtype: Some(self.dtype),
            shape: Some(self.dims.iter().copied().map(Size::declared).collect()),
        }
    }

    /// The numbers as ONNX's `raw_data` holds them: little-endian, and packed if they are narrower
    /// than a byte. Strings give no bytes.
    pub fn bytes(&self) -> &[u8] {
        match &self.data {
            Data::Numbers(buffer) => buffer.bytes(),
            Data::Strings(_) => &[],
        }
    }

    /// The elements in row-major order. It fails unless they are of the type `T`.
    pub fn to_vec<T: Primitive>(&self) -> Result<Vec<T>> {
        if self.dtype != T::DTYPE {
            return Err(Error::input(format!(
                "the array holds {}, not {}",
                self.dtype,
                T::DTYPE
            )));
        }
        Ok(T::all_in(self.bytes()))
    }

    /// The elements in row-major order, whatever their type.
    pub fn elements(&self) -> Vec<Element> {
        let mut elements = Vec::new();
        self.for_each(|element| elements.push(element));
        elements
    }

    pub(crate) fn for_each(&self, visit: impl FnMut(Element)) {
        self.with_chunk(0..self.count(), |chunk| chunk.for_each(visit));
    }

    pub(crate) fn of_buffer(dtype: DType, dims: Vec<i64>, buffer: impl Buffer) -> Self {
        let data = Data::Numbers(Arc::new(buffer));
        Self { dtype, dims, data }
    }

    pub(crate) fn of_strings(dims: Vec<i64>, strings: Strings) -> Self {
        let (dtype, data) = (DType::String, Data::Strings(strings.into()));
        Self { dtype, dims, data }
    }

    /// From one byte for each element, also where those are narrower.
    pub(crate) fn of_unpacked(dtype: DType, dims: Vec<i64>, bytes: Vec<u8>) -> Self {
        Self::of_buffer(dtype, dims, packed(dtype, bytes))
    }

    /// `None` for the types that numbers cannot be written to.
    pub(crate) fn of_numbers(
        dtype: DType,
        dims: Vec<i64>,
        numbers: impl Iterator<Item = f64>,
    ) -> Option<Self> {
        let mut bytes = Vec::new();
        encode(dtype, numbers, &mut bytes)?;
        Some(Self::of_unpacked(dtype, dims, bytes))
    }

    pub(crate) fn of_integers(dtype: DType, dims: Vec<i64>, integers: &[i64]) -> Self {
        let mut bytes = Vec::new();
        encode_integers(dtype, integers.iter().copied(), &mut bytes);
        Self::of_unpacked(dtype, dims, bytes)
    }

    pub(crate) fn strings(&self) -> Option<&Strings> {
        match &self.data {
            Data::Strings(strings) => Some(strings),
            Data::Numbers(_) => None,
        }
    }
    pub(crate) fn count(&self) -> usize {
        count_of(&self.dims)
    }

    pub(super) fn with_chunk<R>(
        &self,
        range: Range<usize>,
        visit: impl FnOnce(Chunk<'_>) -> R,
    ) -> R {
        if let Some(strings) = self.strings() {
            return visit(Chunk::Strings(&range.map(|at| strings.get(at)).collect()));
        }
        let bytes = self.bytes();
        let bits = self.dtype.bits() as usize;
        if bits >= 8 {
            let bytes = &bytes[range.start * bits / 8..range.end * bits / 8];
            return visit(Chunk::Numbers(self.dtype, bytes));
        }
        let bit = |at: usize| bytes[at / 8] >> (at % 8) & 1;
        let element = |index| {
            (0..bits)
                .map(|low| bit(index * bits + low) << low)
                .sum::<u8>()
        };
        let unpacked: Vec<u8> = range.map(element).collect();
        visit(Chunk::Numbers(self.dtype, &unpacked))
    }

    /// Replaces `numbers` with these elements; with their magnitudes, if they are complex.
    pub(crate) fn numbers_into(&self, range: Range<usize>, numbers: &mut Vec<f64>) {
        self.with_chunk(range, |chunk| chunk.numbers_into(numbers));
    }
}

// What a run needs of an array.
#[cfg_attr(not(feature = "run"), expect(dead_code))]
impl Array {
    pub(crate) fn buffer<B: Buffer>(&self) -> Option<&B> {
        match &self.data {
            Data::Numbers(buffer) => (&**buffer as &dyn Any).downcast_ref(),
            Data::Strings(_) => None,
        }
    }

    /// Ranges that cover the elements, each short enough for [`numbers_into`](Self::numbers_into).
    pub(crate) fn chunks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = if self.dtype == DType::String {
            0
        } else {
            self.count()
        };
        (0..count)
            .step_by(CHUNK)
            .map(move |start| start..count.min(start + CHUNK))
    }

    pub(crate) fn for_each_chunk(&self, mut visit: impl FnMut(&mut [f64])) {
        let mut numbers = Vec::new();
        for range in self.chunks() {
            self.numbers_into(range, &mut numbers);
            visit(&mut numbers);
        }
    }
    pub(crate) fn has_more_than_nans(&self) -> bool {
        let mut numbers = Vec::new();
        let has_number = |range| {
            self.numbers_into(range, &mut numbers);
            numbers.iter().any(|number| !number.is_nan())
        };
        self.strings().is_some() && self.count() > 0 || self.chunks().any(has_number)
    }

    /// The element of an array that has just one.
    pub(crate) fn only(&self) -> Option<f64> {
        let mut only = None;
        if self.count() == 1 {
            self.for_each_chunk(|numbers| only = numbers.first().copied());
        }
        only
    }

    /// Each element after `change`, in another type.
    pub(crate) fn converted(&self, dtype: DType, change: impl Fn(f64) -> f64) -> Option<Self> {
        let mut bytes = Vec::with_capacity(self.count() * chunk_width(dtype));
        let mut is_possible = self.dtype != DType::String;
        self.for_each_chunk(|numbers| {
            let changed = numbers.iter().map(|&number| change(number));
            is_possible &= encode(dtype, changed, &mut bytes).is_some();
        });
        is_possible.then(|| Self::of_unpacked(dtype, self.dims.clone(), bytes))
    }

    /// Runs of elements from arrays of one type, one after another. `None` for packed types.
    pub(crate) fn joined<'a>(
        dtype: DType,
        dims: Vec<i64>,
        runs: impl Iterator<Item = (&'a Self, Range<usize>)>,
    ) -> Option<Self> {
        if dtype == DType::String {
            let strings =
                runs.flat_map(|(array, run)| run.filter_map(|at| Some(array.strings()?.get(at))));
            return Some(Self::of_strings(dims, strings.collect()));
        }
        let width = Some(dtype.bits() as usize / 8).filter(|&width| width > 0)?;
        let mut bytes = Vec::new();
        for (array, run) in runs {
            bytes.extend_from_slice(&array.bytes()[run.start * width..run.end * width]);
        }
        Some(Self::of_buffer(dtype, dims, bytes))
    }
}

impl Tensor<'_> {
    /// Reads all elements into memory. A sparse tensor becomes dense.
    pub fn to_array(self) -> Result<Array> {
        // This reports what is wrong with a tensor before its claimed size is believed.
        self.elements(0..1)?;
        let (dtype, dims) = (self.known_dtype()?, self.dims().to_vec());
        let size = count_of(&dims).saturating_mul(chunk_width(dtype));
        ensure_free(size)?;
        let mut bytes = Vec::with_capacity(size);
        let mut strings = Strings::default();
        self.read(0..u64::MAX, &mut |chunk| {
            match chunk {
                Chunk::Numbers(_, more) => bytes.extend_from_slice(more),
                Chunk::Strings(more) => more.iter().for_each(|text| strings.push(text)),
            }
            ControlFlow::Continue(())
        })?;
        Ok(match dtype {
            DType::String => Array::of_strings(dims, strings),
            _ => Array::of_unpacked(dtype, dims, bytes),
        })
    }
}

/// The number of elements. It saturates, so that a limit can be checked afterwards.
pub fn count_of(dims: &[i64]) -> usize {
    let size = |&size: &i64| usize::try_from(size).unwrap_or(0);
    dims.iter().map(size).fold(1, usize::saturating_mul)
}

/// Bit for bit, so that a NaN equals itself.
impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        let content = |array| {
            (
                Array::dims(array),
                array.dtype,
                array.bytes(),
                array.strings(),
            )
        };
        content(self) == content(other)
    }
}

impl Eq for Array {}

impl std::fmt::Debug for Array {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Array({})", self.tensor_type())
    }
}

/// An array's serialised form, with the names of ONNX's `TensorProto`.
#[derive(Serialize, Deserialize)]
struct Serialised<'a> {
    data_type: i32,
    dims: Vec<i64>,
    #[serde(with = "serde_bytes", borrow)]
    raw_data: Cow<'a, [u8]>,
    string_data: Vec<Cow<'a, [u8]>>,
}

impl Serialize for Array {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let strings = self.strings().into_iter().flat_map(Strings::iter);
        let form = Serialised {
            data_type: self.dtype.onnx_code(),
            dims: self.dims.clone(),
            raw_data: self.bytes().into(),
            string_data: strings.map(Cow::from).collect(),
        };
        form.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Array {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let form = Serialised::deserialize(deserializer)?;
        let array = match DType::from_onnx(form.data_type.into()) {
            Some(DType::String) => Self::from_strings(form.dims, &form.string_data),
            Some(dtype) => Self::from_bytes(dtype, form.dims, form.raw_data.into()),
            None => Err(Error::malformed("the array's data type is unknown")),
        };
        array.map_err(serde::de::Error::custom)
    }
}
