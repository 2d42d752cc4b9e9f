//! Tensors. Their payloads are located here, and never read.

use super::numbers::tensor::*;
use super::{Decoder, notes, proto};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::text::decode;
use crate::ir::{DType, Name, Owner, Storage, StoredValue, Strings, TensorData, TensorId};

pub fn typed_field(dtype: DType) -> u32 {
    match dtype {
        DType::Float32 | DType::Complex64 => FLOAT_DATA,
        DType::Float64 | DType::Complex128 => DOUBLE_DATA,
        DType::Int64 => INT64_DATA,
        DType::UInt32 | DType::UInt64 => UINT64_DATA,
        DType::String => STRING_DATA,
        _ => INT32_DATA,
    }
}

impl Decoder<'_> {
    pub(super) fn tensor(&mut self, parts: &[Span]) -> Result<TensorId> {
        let mut tensor = proto::Tensor::default();
        let mut raw = None;
        for mut rest in parts.iter().copied() {
            while let Some(field) = self.reader.next_held(&mut rest, &PAYLOADS, &mut tensor)? {
                if field.number == RAW_DATA {
                    raw = Some(field.delimited()?);
                }
            }
        }
        let dtype = DType::from_onnx(tensor.data_type().into());
        let storage = match (dtype, raw) {
            (None, _) => Storage::Broken(
                format!("its data type, number {}, is unknown", tensor.data_type()).into(),
            ),
            (Some(DType::String), _) => Storage::Fields(STRING_DATA, parts.into()),
            _ if tensor.data_location() == IS_EXTERNAL => self.external(&tensor.external_data),
            (_, Some(raw)) if raw.len() > 0 => Storage::Raw(raw),
            (Some(dtype), _) => Storage::Fields(typed_field(dtype), parts.into()),
        };
        let name = self.builder.name(tensor.name());
        let id = self.builder.add_tensor(TensorData {
            name,
            dtype,
            dims: tensor.dims.as_slice().into(),
            storage,
        });
        self.builder.origins.add_tensor(id, parts);
        let notes = notes(tensor.doc_string(), &tensor.metadata_props);
        self.builder.notes.add(Owner::Tensor(id), notes);
        Ok(id)
    }

    fn external(&mut self, entries: &[proto::Entry]) -> Storage {
        let entry = |key: &[u8]| Some(entries.iter().rfind(|entry| entry.key() == key)?.value());
        let parse = |digits: &[u8]| decode(digits).trim().parse::<u64>();
        let number = |key: &[u8]| entry(key).map(parse).transpose();
        match (entry(b"location"), number(b"offset"), number(b"length")) {
            (None, ..) => Storage::Broken("it is marked external but has no location".into()),
            (Some(location), Ok(offset), Ok(length)) => Storage::External {
                location: self.builder.name(location),
                offset: offset.unwrap_or(0),
                length,
            },
            _ => Storage::Broken("its external offset or length is not a number".into()),
        }
    }

    pub(super) fn sparse_tensor(&mut self, parts: &[Span]) -> Result<TensorId> {
        const VALUES: u32 = 1;
        const INDICES: u32 = 2;
        let mut sparse = proto::SparseTensor::default();
        let mut values = Vec::new();
        let mut indices = Vec::new();
        for mut rest in parts.iter().copied() {
            let held = [VALUES, INDICES];
            while let Some(field) = self.reader.next_held(&mut rest, &held, &mut sparse)? {
                match field.number {
                    VALUES => values.push(field.delimited()?),
                    _ => indices.push(field.delimited()?),
                }
            }
        }
        let values = self.tensor(&values)?;
        let indices = self.tensor(&indices)?;
        Ok(self.builder.add_sparse_tensor(values, indices, sparse.dims))
    }

    /// The tensor that a Constant with this attribute returns.
    pub(super) fn constant(&mut self, value: &StoredValue) -> Option<TensorId> {
        let floats =
            |all: &[f32]| Storage::Memory(all.iter().flat_map(|one| one.to_le_bytes()).collect());
        let ints =
            |all: &[i64]| Storage::Memory(all.iter().flat_map(|one| one.to_le_bytes()).collect());
        let (dtype, len, storage) = match value {
            StoredValue::Tensor(tensor) => return Some(*tensor),
            StoredValue::Float(value) => (DType::Float32, None, floats(&[*value])),
            StoredValue::Floats(values) => (DType::Float32, Some(values.len()), floats(values)),
            StoredValue::Int(value) => (DType::Int64, None, ints(&[*value])),
            StoredValue::Ints(values) => (DType::Int64, Some(values.len()), ints(values)),
            StoredValue::Strings(values) => (
                DType::String,
                Some(values.iter().len()),
                Storage::Strings(values.clone()),
            ),
            StoredValue::String(value) => (
                DType::String,
                None,
                Storage::Strings(Strings::of(&[value]).into()),
            ),
            _ => return None,
        };
        let dims = len.into_iter().map(|len| len as i64).collect();
        Some(self.builder.add_tensor(TensorData {
            name: Name::EMPTY,
            dtype: Some(dtype),
            dims,
            storage,
        }))
    }
}
