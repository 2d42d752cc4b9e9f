//! Writes arrays and attributes as ONNX's messages.

use prost::Message;

use super::numbers::attribute::{self, OF_KIND};
use super::{proto, types};
use crate::ir::{DType, Strings, Type};
use crate::weights::Array;

/// A tensor without a name.
pub fn tensor(array: &Array) -> proto::Tensor {
    let strings = array.strings().into_iter().flat_map(Strings::iter);
    proto::Tensor {
        dims: array.dims.clone(),
        data_type: Some(array.dtype.onnx_code()),
        string_data: strings.map(Vec::from).collect(),
        raw_data: (array.dtype != DType::String).then(|| array.bytes().into()),
        ..Default::default()
    }
}

/// The value of an attribute that is to be written.
#[derive(Clone, Debug)]
pub enum NewAttribute {
    Float(f32),
    Int(i64),
    String(Vec<u8>),
    Tensor(Array),
    /// An encoded `GraphProto`.
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    Graph(Vec<u8>),
    Floats(Vec<f32>),
    Ints(Vec<i64>),
    Strings(Strings),
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    Type(Type),
}

impl NewAttribute {
    pub fn named(self, name: &str) -> proto::Attribute {
        let mut new = proto::Attribute {
            name: Some(name.into()),
            ..Default::default()
        };
        let (field, ()) = match self {
            Self::Float(float) => (attribute::FLOAT, new.f = Some(float)),
            Self::Int(int) => (attribute::INT, new.i = Some(int)),
            Self::String(bytes) => (attribute::STRING, new.s = Some(bytes)),
            Self::Tensor(array) => (attribute::TENSOR, new.t = Some(tensor(&array))),
            Self::Graph(bytes) => (attribute::GRAPH, new.g = Some(bytes)),
            Self::Floats(floats) => (attribute::FLOATS, new.floats = floats),
            Self::Ints(ints) => (attribute::INTS, new.ints = ints),
            Self::Strings(all) => (
                attribute::STRINGS,
                new.strings.extend(all.iter().map(Vec::from)),
            ),
            Self::Type(known) => (
                attribute::TYPE,
                new.tp = Some(types::encode(&known).encode_to_vec()),
            ),
        };
        new.kind = (1..)
            .zip(OF_KIND)
            .find(|&(_, other)| other == field)
            .map(|(kind, _)| kind);
        new
    }
}
