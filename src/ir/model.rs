//! The arenas, and the way into them.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use hashbrown::{HashMap, HashSet};

use super::graph::{FunctionData, GraphData};
use super::labels::Labels;
use super::names::Names;
use super::node::NodeData;
use super::value::{Uses, ValueData};
use super::{
    AttributeData, Function, FunctionId, Graph, GraphId, Node, NodeId, Operator, Tensor,
    TensorData, TensorId, Value, ValueId,
};
use crate::base::external::ExternalStore;
use crate::base::source::Source;

/// The kind of file that a model was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// ONNX's protobuf file.
    Onnx,
    /// onnxruntime's `.ort` flatbuffer.
    Ort,
    /// Paddle Lite's `.nb` file.
    PaddleLite,
}

impl Format {
    /// The name used in reports, such as `onnx`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Onnx => "onnx",
            Self::Ort => "ort",
            Self::PaddleLite => "paddle-lite",
        }
    }
}

/// What edits have done to a model that its file does not account for.
#[derive(Default)]
pub struct Edited {
    /// The types declared for these values, and for all that is computed from them, are stale.
    pub values: HashSet<ValueId>,
    /// The nodes may no longer be in order.
    pub rewired: bool,
}

/// A model's structure. Weights stay in the file until they are asked for.
///
/// Get one from a [`Loader`](crate::Loader). An id is valid only in the model that gave it, and the
/// methods that take one may panic on another model's.
pub struct Model {
    pub(crate) format: Format,
    pub(crate) source: Arc<Source>,
    pub(super) origins: super::origins::MessageSpans,
    pub(crate) edited: Edited,
    pub(crate) external: ExternalStore,
    pub(crate) metadata: Vec<(String, String)>,
    pub(crate) opsets: Vec<(String, i64)>,
    /// Names are variables, so writing one twice is no fault.
    pub(crate) reassigns: bool,
    /// A node has `ai.onnx` for the standard domain, which is `""` here.
    pub(crate) spells_out_domain: bool,
    pub(super) scales: HashMap<TensorId, super::Scales>,
    pub(super) kernels: HashMap<NodeId, super::Name>,
    pub(super) names: Names,
    pub(crate) operators: Vec<Operator>,
    pub(super) graphs: Vec<GraphData>,
    pub(super) functions: Vec<FunctionData>,
    pub(super) nodes: Vec<NodeData>,
    pub(super) notes: super::notes::Notes,
    pub(super) slots: Vec<ValueId>,
    pub(super) attributes: Vec<AttributeData>,
    pub(super) values: Vec<ValueData>,
    pub(super) tensors: Vec<TensorData>,
    pub(super) uses: OnceLock<Uses>,
    pub(super) labels: OnceLock<Labels>,
    pub(super) lookup: super::lookup::Lookup,
}

impl Model {
    /// The kind of file that the model was read from.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The producer, versions, documentation and the file's own key-value pairs. A key of the
    /// file's own that clashes with one of the others starts with `metadata_props.`, and those of
    /// the main graph start with `graph.`.
    pub fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        self.metadata
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The imported domains with their versions. The standard domain is `""`.
    pub fn opsets(&self) -> impl Iterator<Item = (&str, i64)> {
        self.opsets
            .iter()
            .map(|(domain, version)| (domain.as_str(), *version))
    }

    /// The top-level graph.
    pub fn main_graph(&self) -> Graph<'_> {
        self.graph(GraphId(0))
    }

    /// The local functions.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        (0..self.functions.len() as u32).map(|index| self.function(FunctionId(index)))
    }

    /// Every value of every graph and function.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        (1..self.values.len() as u32).map(|index| self.value(ValueId(index)))
    }

    /// The node with this id.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { model: self, id }
    }

    /// The value with this id.
    pub fn value(&self, id: ValueId) -> Value<'_> {
        Value { model: self, id }
    }

    /// The graph with this id.
    pub fn graph(&self, id: GraphId) -> Graph<'_> {
        Graph { model: self, id }
    }

    /// The function with this id.
    pub fn function(&self, id: FunctionId) -> Function<'_> {
        Function { model: self, id }
    }

    /// The tensor with this id.
    pub fn tensor(&self, id: TensorId) -> Tensor<'_> {
        Tensor { model: self, id }
    }

    /// The main graph, then each function's body.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Graph<'_>> {
        std::iter::once(self.main_graph()).chain(self.functions().map(Function::body))
    }

    pub(crate) fn graphs(&self) -> impl ExactSizeIterator<Item = Graph<'_>> {
        (0..self.graphs.len() as u32).map(|index| self.graph(GraphId(index)))
    }

    /// The initializers and the outputs of constant nodes, each with its tensor.
    pub(crate) fn weights(&self) -> impl Iterator<Item = (Value<'_>, Tensor<'_>)> {
        self.values()
            .filter_map(|value| Some((value, value.tensor()?)))
    }

    #[inline]
    pub(crate) fn text(&self, name: super::Name) -> &str {
        self.names.get(name)
    }

    pub(crate) fn rule_domain(&self, operator: &Operator) -> &str {
        operator.rule_domain(&self.names)
    }

    /// A name as the file spells it, which need not be UTF-8.
    pub(crate) fn bytes(&self, name: super::Name) -> &[u8] {
        self.names.bytes(name)
    }

    pub(crate) fn tensors(&self) -> impl Iterator<Item = Tensor<'_>> {
        (0..self.tensors.len() as u32).map(|index| self.tensor(TensorId(index)))
    }

    /// The files that external tensors name, each once.
    pub(crate) fn external_locations(&self) -> BTreeSet<&str> {
        self.tensors().filter_map(Tensor::location).collect()
    }

    pub(crate) fn ir_version(&self) -> Option<i64> {
        self.metadata()
            .find(|&(key, _)| key == "ir_version")?
            .1
            .parse()
            .ok()
    }

    pub(crate) fn standard_opset(&self) -> Option<i64> {
        let imports = self
            .opsets()
            .filter(|&(domain, _)| domain == crate::ops::STANDARD);
        imports.map(|(_, version)| version).max()
    }

    /// Before version 4 of ONNX's format, every initializer had to be listed as an input too.
    pub(crate) fn lists_weights_as_inputs(&self) -> bool {
        matches!(self.ir_version(), Some(1..=3))
    }

    pub(crate) fn node_id_count(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn value_id_count(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn tensor_id_count(&self) -> usize {
        self.tensors.len()
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("format", &self.format)
            .field("nodes", &self.nodes.len())
            .finish_non_exhaustive()
    }
}
