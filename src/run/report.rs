//! What a run found, as plain data that can go to another process.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::inspect::statistics::Statistics;
use crate::ir::{DType, Graph, GraphId, Node, NodeId, Size, TensorType, Type, ValueId};
use crate::weights::Array;
use crate::weights::Distance;

const HALF_LIMIT: f64 = 65504.0;
/// Converters clamp a mask's fill, and lose nothing by that.
pub const MASK_FILL: f64 = -1e9;

/// Which of two compared models. A single one is the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    First,
    Other,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub engine: String,
    /// The first model's values, in the order in which they first appeared.
    pub values: Vec<ValueStats>,
    /// Where the first output that is not finite has that from.
    pub first_non_finite: Option<ValueId>,
    pub comparison: Option<Comparison>,
    pub kept: Vec<Kept>,
    pub checked: Vec<super::agreement::Checked>,
    /// For each model that was verified.
    pub traces: [Trace; 2],
    /// What ended the run early. The rest holds what was found until then.
    pub failure: Option<Failure>,
}

/// What a run has put to the test.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    /// The subgraphs and functions that ran.
    pub graphs: BTreeSet<GraphId>,
    /// The values that held more than NaNs.
    pub values: BTreeSet<ValueId>,
}

impl Trace {
    /// Notes a body that the engine has run by itself, out of our sight.
    pub fn add_whole(&mut self, body: Graph<'_>) {
        let mut pending = vec![body];
        while let Some(graph) = pending.pop() {
            if self.graphs.insert(graph.id()) {
                self.values.extend(graph.defined().map(|value| value.id()));
                pending.extend(graph.nodes().flat_map(Node::bodies));
            }
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ValueStats {
    pub value: ValueId,
    /// The type that the value last had.
    pub form: Form,
    /// Over all its appearances. A comparison takes none.
    pub statistics: Option<Statistics>,
    /// More than 1 in a loop, or in a function that is called again.
    pub times: u64,
    /// Where it has its NaNs or infinities from.
    pub origin: Option<ValueId>,
}

impl ValueStats {
    /// The largest finite magnitude.
    pub fn reach(&self) -> Option<f64> {
        let of = self.statistics.filter(|of| of.finite > 0)?;
        Some(of.max.max(-of.min))
    }

    pub fn is_finite(&self) -> bool {
        self.statistics
            .is_none_or(|of| of.nans + of.infinities == 0)
    }

    pub fn would_overflow_half(&self) -> bool {
        let is_wide = matches!(self.form.dtype(), Some(DType::Float32 | DType::Float64));
        let overflows =
            |of: Statistics| of.max > HALF_LIMIT || (of.min < -HALF_LIMIT && of.min > MASK_FILL);
        is_wide && self.statistics.is_some_and(overflows)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Form {
    Tensor {
        code: i32,
        dims: Vec<i64>,
    },
    /// The type of a sequence or the like, in words.
    Other(String),
}

impl Form {
    pub fn dtype(&self) -> Option<DType> {
        match self {
            Self::Tensor { code, .. } => DType::from_onnx((*code).into()),
            Self::Other(_) => None,
        }
    }

    pub fn dims(&self) -> Option<&[i64]> {
        match self {
            Self::Tensor { dims, .. } => Some(dims),
            Self::Other(_) => None,
        }
    }

    pub fn tensor_type(&self) -> Option<Type> {
        Some(Type::Tensor(TensorType {
            dtype: self.dtype(),
            shape: Some(self.dims()?.iter().copied().map(Size::declared).collect()),
        }))
    }
}

impl std::fmt::Display for Form {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Other(text) => f.write_str(text),
            Self::Tensor { .. } => self.tensor_type().unwrap_or_default().fmt(f),
        }
    }
}

/// The elements of a value that was asked for, as it last was.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    pub value: ValueId,
    pub array: Array,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub side: Side,
    pub node: Option<NodeId>,
    pub cause: String,
    /// The engine does not load the node, whatever its inputs hold.
    pub is_refusal: bool,
    /// The made-up inputs that may be the cause.
    pub made_up: Vec<String>,
}

impl Failure {
    pub fn new(side: Side, node: Option<NodeId>, cause: impl ToString) -> Self {
        Self {
            side,
            node,
            cause: cause.to_string(),
            is_refusal: false,
            made_up: Vec::new(),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Comparison {
    /// In the first model's order.
    pub pairs: Vec<Pair>,
    pub unpaired_outputs: Vec<Unpaired>,
    /// The most harmful first. There are none if the outputs are close enough.
    pub suspects: Vec<Suspect>,
    /// The other model's Casts that overflow only to be cast back, if the culprit's is one of them.
    pub needless_casts: Vec<String>,
}

impl Comparison {
    pub fn culprit(&self) -> Option<ValueId> {
        Some(self.suspects.first()?.value)
    }

    /// The SQNR of the worst output. At 0 dB nothing is left of it, so lower figures are no worse.
    pub fn output_decibels(&self) -> f64 {
        self.worst_output()
            .map_or(0.0, |worst| worst.total.decibels().max(0.0))
    }

    /// The output that differs most.
    pub fn worst_output(&self) -> Option<&Pair> {
        let outputs = self.pairs.iter().filter(|pair| pair.is_output);
        outputs.min_by(|a, b| a.total.decibels().total_cmp(&b.total.decibels()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pair {
    pub value: ValueId,
    /// The matching value of the other model.
    pub partner: ValueId,
    pub is_output: bool,
    /// The error with all that came before.
    pub total: Distance,
    /// The node's own error, given exact inputs.
    pub local: Distance,
}

/// An output of the first model that could not be compared.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unpaired {
    pub value: ValueId,
    pub reason: String,
    /// The models disagree on it. A sequence, by contrast, only cannot be looked into.
    pub is_fault: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Suspect {
    pub value: ValueId,
    pub local_decibels: f64,
    /// The worst output of the first model, if only this step were the other's.
    pub harm_decibels: f64,
    /// The first model's nodes that the step consists of.
    pub nodes: Vec<NodeId>,
    /// The nodes for whose sake its result would be rounded even if the step itself were not.
    pub readers: Vec<NodeId>,
}

impl Suspect {
    /// The harm in dB, floored as [`Comparison::output_decibels`] is.
    pub fn harm(&self) -> f64 {
        self.harm_decibels.max(0.0)
    }

    /// Whether it alone gives a tenth of the error of outputs that are at `decibels`.
    pub fn matters_at(&self, decibels: f64) -> bool {
        self.harm() <= decibels + 20.0
    }
}
