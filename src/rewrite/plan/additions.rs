//! What a plan may add to a model.

use super::Wire;
use crate::base::source::Rope;
use crate::base::wire::{delimited, encoded};
use crate::formats::onnx::numbers::tensor;
use crate::formats::onnx::proto;
use crate::ir::{DType, Model, TensorId};
use crate::ops::{STANDARD, Standard};

/// For a model that uses no standard operator so far.
const FALLBACK_OPSET: i64 = 13;

/// Its domain is imported if need be.
#[derive(Clone, Debug)]
pub struct Operator {
    pub domain: String,
    pub name: String,
    pub opset: i64,
}

impl Operator {
    pub fn standard(operator: Standard, model: &Model) -> Self {
        let imported = model.opsets().find(|&(domain, _)| domain == STANDARD);
        Self {
            domain: STANDARD.into(),
            name: operator.name().into(),
            opset: imported.map_or(FALLBACK_OPSET, |(_, version)| version),
        }
    }
}

#[derive(Clone, Debug)]
pub struct NewNode {
    pub name: String,
    pub operator: Operator,
    pub inputs: Vec<Wire>,
    /// It may take over the results of a node that is removed.
    pub outputs: Vec<Wire>,
    pub attributes: Vec<proto::Attribute>,
}

#[derive(Clone, Debug)]
pub struct NewWeight {
    /// It may take over a value that nothing else defines any more.
    pub value: Wire,
    pub data: WeightData,
}

#[derive(Clone, Debug)]
pub enum WeightData {
    /// A tensor of the model, which stays where it is in the file.
    Moved(TensorId),
    /// The fields of a tensor, but for its name.
    Encoded(Rope),
}

impl WeightData {
    pub fn raw(dtype: DType, dims: &[i64], bytes: Rope) -> Self {
        let mut fields = encoded(&proto::Tensor {
            dims: dims.into(),
            data_type: Some(dtype.onnx_code()),
            ..Default::default()
        });
        fields.append(delimited(tensor::RAW_DATA, bytes));
        Self::Encoded(fields)
    }

    pub fn integers(list: &[i64]) -> Self {
        let bytes: Vec<_> = list.iter().flat_map(|item| item.to_le_bytes()).collect();
        Self::raw(DType::Int64, &[list.len() as i64], bytes.into())
    }
}

pub fn int_attribute(name: &str, value: i64) -> proto::Attribute {
    proto::Attribute {
        name: Some(name.into()),
        kind: Some(2),
        i: Some(value),
        ..Default::default()
    }
}

pub fn ints_attribute(name: &str, values: &[i64]) -> proto::Attribute {
    proto::Attribute {
        name: Some(name.into()),
        kind: Some(7),
        ints: values.into(),
        ..Default::default()
    }
}
