//! What a run found, as plain data that can go to another process.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::datum::Content;
use super::figures::{Figures, Lost};
use super::outputs::Top;
use crate::inspect::statistics::Statistics;
use crate::ir::{
    DType, Graph, GraphId, Model, Node, NodeId, Size, TensorType, Type, Value, ValueId,
};
use crate::ops::{Family, Property};
use crate::weights::{Array, Distance};

pub const HALF_LIMIT: f64 = 65504.0;
/// Figures that are further apart than this have different causes.
pub const CLEAR_LEAD_DECIBELS: f64 = 6.0;
/// A step that alone leaves the outputs below this is a fault by any standard.
const GROSS_DECIBELS: f64 = 25.0;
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
    /// The outputs of a single run, the main one first.
    pub answers: Vec<Answer>,
    pub comparison: Option<Comparison>,
    /// The sample that the values are of.
    pub sample: usize,
    /// For each model that was timed.
    pub profiles: Vec<super::profile::report::Profile>,
    /// For each model that was timed without the profiler.
    pub timings: Vec<super::profile::report::Timing>,
    pub calibration: Option<crate::rewrite::precision::Calibration>,
    /// The noise that a step of the other model adds to the outputs, as a share of their power.
    pub harms: Vec<(ValueId, f64)>,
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
        self.exceeds(HALF_LIMIT)
    }

    /// Whether a float that is wider than float16 goes beyond `limit`, other than by a mask.
    pub fn exceeds(&self, limit: f64) -> bool {
        let is_wide = matches!(self.form.dtype(), Some(DType::Float32 | DType::Float64));
        let exceeds = |of: Statistics| of.max > limit || (of.min < -limit && of.min > MASK_FILL);
        is_wide && self.statistics.is_some_and(exceeds)
    }

    /// Whether its infinities were put there on purpose.
    pub fn is_mask(&self, model: &Model) -> bool {
        let is_written = |origin: Value<'_>| {
            origin.producer().is_none_or(|(node, _)| {
                node.op().family == Family::Movement && !node.is(Property::Converts)
                    || node.is(Property::Constant)
            })
        };
        let origin = self.origin.map(|origin| model.value(origin));
        self.statistics.is_some_and(|of| of.nans == 0) && origin.is_some_and(is_written)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    pub value: ValueId,
    pub form: Form,
    pub top: Option<Top>,
    pub expected: Option<Expected>,
}

/// How far an output is from what another framework gave.
#[derive(Clone, Serialize, Deserialize)]
pub struct Expected {
    pub dims: Vec<i64>,
    pub stepped: Distance,
    pub session: Option<Distance>,
}

impl Expected {
    pub fn worse(&self) -> Distance {
        match self.session {
            Some(session) if session.decibels() < self.stepped.decibels() => session,
            _ => self.stepped,
        }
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
    pub fn of(content: &Content) -> Self {
        match content {
            Content::Array(array) => Self::Tensor {
                code: array.dtype.onnx_code(),
                dims: array.dims.clone(),
            },
            other => Self::Other(other.known().to_string()),
        }
    }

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
    pub sample: usize,
    pub node: Option<NodeId>,
    pub cause: String,
    /// The engine does not load the node, or a weight cannot be read, whatever the inputs hold.
    pub is_refusal: bool,
    /// The made-up inputs that may be the cause.
    pub made_up: Vec<String>,
}

impl Failure {
    pub fn new(side: Side, node: Option<NodeId>, cause: impl ToString) -> Self {
        Self {
            side,
            sample: 0,
            node,
            cause: cause.to_string(),
            is_refusal: false,
            made_up: Vec::new(),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Comparison {
    /// Over all samples, the main one first. All else is of the worst sample.
    pub outputs: Vec<OutputFigures>,
    /// The same over the samples that a conversion was not calibrated with, if there are any.
    pub held_out: Vec<OutputFigures>,
    pub no_session: Option<NoSession>,
    pub divergence: Option<Divergence>,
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

    pub fn worst_sample(&self) -> usize {
        let figures = self.outputs.iter().flat_map(OutputFigures::both);
        let samples = figures.filter_map(|figures| figures.worst_sample);
        let worst = samples.min_by(|a, b| a.1.total_cmp(&b.1));
        worst.map_or(0, |(sample, _)| sample)
    }

    /// Whether the first suspect accounts for the error, and no other comes near it.
    pub fn has_clear_culprit(&self) -> bool {
        self.suspects.first().is_some_and(|first| {
            let explains_it = first.harm() <= self.output_decibels() + CLEAR_LEAD_DECIBELS;
            explains_it && self.named_suspects().len() == 1
        })
    }

    /// The positions of the first suspect, of those that come near it, and of the gross ones.
    pub fn named_suspects(&self) -> Vec<usize> {
        let is_named = |&position: &usize| {
            let (first, own) = (&self.suspects[0], &self.suspects[position]);
            let comes_near = own.harm() < first.harm() + CLEAR_LEAD_DECIBELS
                && own.matters_at(self.output_decibels());
            position == 0 || comes_near || own.is_gross()
        };
        (0..self.suspects.len()).filter(is_named).collect()
    }

    /// The output that differs most.
    pub fn worst_output(&self) -> Option<&Pair> {
        let outputs = self.pairs.iter().filter(|pair| pair.is_output);
        outputs.min_by(|a, b| a.total.decibels().total_cmp(&b.total.decibels()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OutputFigures {
    pub value: ValueId,
    /// `None` if there is only one model.
    pub stepped: Option<Figures>,
    pub session: Option<Figures>,
}

impl OutputFigures {
    /// Those of the sessions first.
    pub fn both(&self) -> impl Iterator<Item = &Figures> {
        self.session.iter().chain(&self.stepped)
    }

    pub fn worse(&self) -> Option<&Figures> {
        self.both()
            .min_by(|a, b| a.distance.decibels().total_cmp(&b.distance.decibels()))
    }

    pub fn decibels(&self) -> f64 {
        self.worse()
            .map_or(f64::INFINITY, |worse| worse.distance.decibels())
    }

    pub fn agreement(&self) -> Option<f64> {
        self.both().next()?.agreement()
    }

    pub fn lost(&self) -> Option<Lost> {
        self.both().find_map(|figures| figures.lost)
    }

    pub fn is_worse_in_session(&self) -> bool {
        let figure = |figures: &Option<Figures>| {
            figures
                .as_ref()
                .map_or(f64::INFINITY, |it| it.distance.decibels())
        };
        figure(&self.session) < figure(&self.stepped) - CLEAR_LEAD_DECIBELS
    }
}

/// Why there are no figures of default sessions.
#[derive(Clone, Serialize, Deserialize)]
pub enum NoSession {
    NotOffered,
    /// With a reason that is no fault of the model's.
    Skipped(String),
    Failed(Failure),
}

impl NoSession {
    pub fn into_failure(self) -> Failure {
        match self {
            Self::NotOffered => Failure::new(Side::First, None, "the engine has no sessions"),
            Self::Skipped(reason) => Failure::new(
                Side::First,
                None,
                format!("no default session is run: {reason}"),
            ),
            Self::Failed(failure) => Failure {
                cause: format!("it fails in a default session: {}", failure.cause),
                ..failure
            },
        }
    }
}

/// Where a model's default session parts from its plain run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Divergence {
    pub side: Side,
    pub value: ValueId,
    pub decibels: f64,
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
    /// The steps of other layers that have the same fault.
    pub repeats: Vec<ValueId>,
    /// Its own error is far above that of most steps.
    pub is_outlier: bool,
    /// The nodes of the step and its repeats, and those for whose sake their results are rounded.
    pub to_exclude: Vec<NodeId>,
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Cause {
    Overflow {
        reach: f64,
    },
    /// A fixed range takes in a mask's fill.
    Mask {
        fill: f64,
        scale: f64,
    },
    Clipped {
        range: [f64; 2],
        reach: f64,
    },
    /// With the step's SQNR if only its weights were rounded.
    Weights {
        decibels: f64,
    },
    Activations {
        weights: Option<f64>,
        spread: Spread,
    },
}

/// The magnitudes in a value, without its zeros.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spread {
    pub value: ValueId,
    pub reach: f64,
    pub median: f64,
}

impl Suspect {
    /// The harm in dB if each repeat adds as much, floored as [`Comparison::output_decibels`] is.
    pub fn harm(&self) -> f64 {
        (self.harm_decibels - 10.0 * ((1 + self.repeats.len()) as f64).log10()).max(0.0)
    }

    /// Whether it would still spoil the outputs once worse faults are mended.
    pub fn is_gross(&self) -> bool {
        // Each overflow may do little by itself, and the last of them wipe the outputs.
        self.local_decibels == f64::NEG_INFINITY || self.is_outlier && self.harm() < GROSS_DECIBELS
    }

    /// Whether it alone gives a tenth of the error of outputs that are at `decibels`.
    pub fn matters_at(&self, decibels: f64) -> bool {
        self.harm() <= decibels + 20.0
    }
}
