//! Arrays on their way into onnxruntime, and out of it.

use ort::memory::Allocator;
use ort::session::{Session, SessionInputValue};
use ort::value::{
    DynTensor, DynTensorValueType, DynValue, DynValueTypeMarker, TensorElementType, ValueType,
};

use crate::ir::{DType, TensorType, Type};
use crate::run::{Content, Opaque};
use crate::weights::{Array, Buffer};

const TYPES: [(DType, TensorElementType); 26] = [
    (DType::Float32, TensorElementType::Float32),
    (DType::Float64, TensorElementType::Float64),
    (DType::Float16, TensorElementType::Float16),
    (DType::BFloat16, TensorElementType::Bfloat16),
    (DType::Int2, TensorElementType::Int2),
    (DType::Int4, TensorElementType::Int4),
    (DType::Int8, TensorElementType::Int8),
    (DType::Int16, TensorElementType::Int16),
    (DType::Int32, TensorElementType::Int32),
    (DType::Int64, TensorElementType::Int64),
    (DType::UInt2, TensorElementType::Uint2),
    (DType::UInt4, TensorElementType::Uint4),
    (DType::UInt8, TensorElementType::Uint8),
    (DType::UInt16, TensorElementType::Uint16),
    (DType::UInt32, TensorElementType::Uint32),
    (DType::UInt64, TensorElementType::Uint64),
    (DType::Bool, TensorElementType::Bool),
    (DType::String, TensorElementType::String),
    (DType::Complex64, TensorElementType::Complex64),
    (DType::Complex128, TensorElementType::Complex128),
    (DType::Float8E4M3Fn, TensorElementType::Float8E4M3FN),
    (DType::Float8E4M3Fnuz, TensorElementType::Float8E4M3FNUZ),
    (DType::Float8E5M2, TensorElementType::Float8E5M2),
    (DType::Float8E5M2Fnuz, TensorElementType::Float8E5M2FNUZ),
    (DType::Float8E8M0, TensorElementType::Float8E8M0),
    (DType::Float4E2M1, TensorElementType::Float4E2M1),
];

pub fn compute<'a>(
    session: &mut Session,
    inputs: impl Iterator<Item = (&'a str, &'a Content)>,
) -> ort::Result<Vec<Content>> {
    let arguments = inputs.map(|(name, input)| Ok((name, argument(input)?)));
    let arguments = arguments.collect::<ort::Result<Vec<_>>>()?;
    let types: Vec<_> = session
        .outputs()
        .iter()
        .map(|output| type_of(output.dtype()))
        .collect();
    let outputs = session.run(arguments)?.into_iter();
    outputs
        .zip(types)
        .map(|((_, value), known)| content(value, known))
        .collect()
}

fn argument(content: &Content) -> ort::Result<SessionInputValue<'_>> {
    let array = match content {
        Content::Array(array) => array,
        Content::Nothing(_) => return Err(ort::Error::new("an optional input holds nothing")),
        Content::Opaque(opaque) => {
            let value = opaque.handle.downcast_ref::<DynValue>();
            return value
                .map(Into::into)
                .ok_or_else(|| ort::Error::new("the value is of another engine"));
        }
    };
    if let Some(Elements(tensor)) = array.buffer() {
        return Ok(tensor.into());
    }
    if let Some(strings) = array.strings() {
        let texts: Vec<_> = strings
            .iter()
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned())
            .collect();
        return Ok(ort::value::Tensor::from_string_array((array.dims.clone(), &texts[..]))?.into());
    }
    let element = TYPES.iter().find(|(dtype, _)| *dtype == array.dtype);
    let (_, element) =
        element.ok_or_else(|| ort::Error::new(format!("{} is not supported", array.dtype)))?;
    let mut elements = Elements(DynTensor::new(
        &Allocator::default(),
        *element,
        array.dims.clone(),
    )?);
    elements.fill(array.bytes());
    Ok(elements.0.into())
}

fn content(value: DynValue, known: Type) -> ort::Result<Content> {
    let Some(dtype) = known.dtype() else {
        let handle = Box::new(value);
        return Ok(Content::Opaque(Opaque { known, handle }));
    };
    let tensor = value.downcast::<DynTensorValueType>()?;
    let dims = tensor.shape().to_vec();
    Ok(Content::Array(if dtype == DType::String {
        let (_, strings) = tensor.try_extract_strings()?;
        Array::of_strings(dims, strings.iter().collect())
    } else {
        Array::of_buffer(dtype, dims, Elements(tensor))
    }))
}

fn type_of(value: &ValueType) -> Type {
    let dtype = |element| {
        TYPES
            .iter()
            .find(|(_, other)| other == element)
            .map(|&(dtype, _)| dtype)
    };
    let tensor = |element| {
        Type::Tensor(TensorType {
            dtype: dtype(element),
            shape: None,
        })
    };
    match value {
        ValueType::Tensor { ty, .. } => tensor(ty),
        ValueType::Sequence(item) => Type::Sequence(type_of(item).into()),
        // An optional that holds something is simply that.
        ValueType::Optional(item) => type_of(item),
        ValueType::Map { key, value } => Type::Map(dtype(key), tensor(value).into()),
    }
}

/// A tensor of numbers in the processor's memory. `ort` has typed views of some types only.
struct Elements(DynTensor);

impl Elements {
    fn byte_count(&self) -> usize {
        let count = self.0.shape().num_elements();
        self.0.data_type().byte_size(count).unwrap_or(0)
    }

    #[expect(unsafe_code, reason = "`ort` gives untyped elements as a pointer")]
    fn fill(&mut self, bytes: &[u8]) {
        let count = self.byte_count().min(bytes.len());
        if count > 0 {
            // SAFETY: the tensor owns at least `count` bytes, and is borrowed mutably.
            unsafe {
                bytes
                    .as_ptr()
                    .copy_to_nonoverlapping(self.0.data_ptr_mut().cast(), count)
            }
        }
    }
}

impl Buffer for Elements {
    #[expect(unsafe_code, reason = "`ort` gives untyped elements as a pointer")]
    fn bytes(&self) -> &[u8] {
        match self.byte_count() {
            0 => &[],
            // SAFETY: the tensor owns that many bytes, and a step never writes to its inputs.
            count => unsafe { std::slice::from_raw_parts(self.0.data_ptr().cast(), count) },
        }
    }
}

pub fn tensors_in(container: &Opaque) -> Option<Vec<Array>> {
    let value = container.handle.downcast_ref::<DynValue>()?;
    let mut tensors = Vec::new();
    for item in value.try_extract_sequence::<DynValueTypeMarker>().ok()? {
        if let ValueType::Map { .. } = item.dtype() {
            tensors.extend(keys_and_values(&item)?);
            continue;
        }
        let known = type_of(item.dtype());
        tensors.push(content(item, known).ok()?.array()?.clone());
    }
    Some(tensors)
}

/// The keys and the values of a map that a classifier gives.
fn keys_and_values(map: &DynValue) -> Option<[Array; 2]> {
    let by_number = || {
        let entries = map.try_extract_key_values::<i64, f32>().ok()?.into_iter();
        Some(
            entries
                .map(|(key, value)| (key.to_string(), value))
                .collect(),
        )
    };
    let entries: Vec<(String, f32)> = map.try_extract_key_values().ok().or_else(by_number)?;
    let dims = vec![entries.len() as i64];
    let values = entries.iter().map(|&(_, value)| value.into());
    let values = Array::of_numbers(DType::Float32, dims.clone(), values)?;
    let keys = entries.into_iter().map(|(key, _)| key.into_bytes());
    Some([Array::of_strings(dims, keys.collect()), values])
}
