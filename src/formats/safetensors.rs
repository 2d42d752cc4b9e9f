//! A `.safetensors` file, read as a model that has nothing but weights.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::onnx::numbers::tensor;
use super::onnx::proto;
use crate::base::error::{Error, Result};
use crate::base::source::{Piece, Rope, Source, Span};
use crate::base::wire::{delimited, encoded};
use crate::ir::{DType, Model};

const LENGTH_BYTES: u64 = 8;
/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

#[derive(Deserialize)]
struct Header {
    #[serde(default, rename = "__metadata__")]
    _notes: serde::de::IgnoredAny,
    #[serde(flatten)]
    tensors: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<i64>,
    data_offsets: [u64; 2],
}

fn dtype(name: &str) -> Option<DType> {
    Some(match name {
        "F8_E4M3" => DType::Float8E4M3Fn,
        "F8_E4M3FNUZ" => DType::Float8E4M3Fnuz,
        "F8_E5M2" => DType::Float8E5M2,
        "F8_E5M2FNUZ" => DType::Float8E5M2Fnuz,
        "F6_E2M3" => DType::Float6E2M3,
        "F6_E3M2" => DType::Float6E3M2,
        "F4" => DType::Float4E2M1,
        "F8_E8M0" => DType::Float8E8M0,
        _ => return DType::all().find(|dtype| dtype.short_name().eq_ignore_ascii_case(name)),
    })
}

/// The length of the header, if the file starts as this format does.
fn header_length(source: &Source) -> Option<u64> {
    let mut head = [0; LENGTH_BYTES as usize + 1];
    source.read_at(0, &mut head).ok()?;
    let [length @ .., b'{'] = head else {
        return None;
    };
    Some(u64::from_le_bytes(length)).filter(|&length| length <= MAX_HEADER_BYTES)
}

pub fn recognises(source: &Source) -> bool {
    header_length(source).is_some()
}

pub fn read(source: Source) -> Result<Model> {
    let length =
        header_length(&source).ok_or_else(|| Error::malformed("this is no safetensors file"))?;
    let data_start = LENGTH_BYTES + length;
    let data_bytes = source
        .len()
        .checked_sub(data_start)
        .ok_or_else(|| Error::malformed("the file ends within its header"))?;
    let mut text = vec![0; length as usize];
    source.read_at(LENGTH_BYTES, &mut text)?;
    let header: Header = serde_json::from_slice(&text)
        .map_err(|error| Error::malformed(format!("its header is damaged: {error}")))?;

    let mut weights = Vec::new();
    for (name, entry) in header.tensors {
        let [start, end] = entry.data_offsets;
        if start > end || end > data_bytes {
            return Err(Error::malformed(format!(
                "the file ends before the data of {name}; is the download complete?"
            )));
        }
        let mut fields = encoded(&proto::Tensor {
            name: Some(name.into()),
            dims: entry.shape,
            data_type: dtype(&entry.dtype).map(DType::onnx_code),
            ..Default::default()
        });
        let span = Span {
            start: data_start + start,
            end: data_start + end,
        };
        fields.append(delimited(
            tensor::RAW_DATA,
            Rope::of(Piece::Kept(span), span.len()),
        ));
        weights.push(fields);
    }
    super::onnx::read_weights(source, weights)
}
