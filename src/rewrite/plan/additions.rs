//! What a plan may add to a model.

use super::Wire;
use crate::base::source::Rope;
use crate::base::wire::{delimited, encoded};
use crate::formats::onnx::numbers::tensor;
use crate::formats::onnx::{encode, proto};
use crate::ir::{DType, Model, NodeId, TensorId};
use crate::ops::{STANDARD, Standard};
use crate::weights::Array;

/// For a model that uses no standard operator so far.
const FALLBACK_OPSET: i64 = 13;

/// A new node's operator, whose domain is imported if need be.
#[derive(Clone, Debug)]
pub struct Operator {
    pub domain: String,
    pub name: String,
    pub opset: i64,
}

impl Operator {
    pub fn standard(operator: Standard, model: &Model) -> Self {
        Self {
            domain: STANDARD.into(),
            name: operator.name().into(),
            opset: model.standard_opset().unwrap_or(FALLBACK_OPSET),
        }
    }
}

#[derive(Clone, Debug)]
pub struct NewNode {
    pub name: String,
    pub operator: Operator,
    pub inputs: Vec<Wire>,
    /// A new node may take over the results of a node that is removed.
    pub outputs: Vec<Wire>,
    pub attributes: Vec<proto::Attribute>,
    pub rest: Rest,
}

/// The other fields of a new node.
#[derive(Clone, Debug)]
pub enum Rest {
    None,
    /// The metadata of a node of the same graph, by which exporters tell its scope.
    NotesOf(NodeId),
    Encoded(Rope),
}

#[derive(Clone, Debug)]
pub struct NewWeight {
    /// A new weight may take over a value that nothing else defines any more.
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

    pub fn of(array: &Array) -> Self {
        Self::Encoded(encoded(&encode::tensor(array)))
    }
}
