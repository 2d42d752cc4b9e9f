//! Runs the operators that converters put around a tree ensemble.

mod array;
mod math;
mod ml;
mod movement;
mod operands;
mod origins;
mod reduce;

use std::sync::Arc;

use hashbrown::HashMap;

pub use array::{Array, Cell};
use operands::{Operands, Outputs};
pub use origins::Origin;

use crate::ensemble::{Ensemble, stored_elements};
use crate::error::{Error, Result};
use crate::ir::{Model, Node, NodeId, ValueId};
use crate::text::some_of;

type Kernel = fn(&Operands<'_>) -> Outputs;

/// Operators that only move their first input's elements, steered by the other inputs.
const MOVERS: [(&str, Kernel); 12] = [
    ("Identity", movement::identity),
    ("Reshape", movement::reshape),
    ("Flatten", movement::flatten),
    ("Squeeze", movement::squeeze),
    ("Unsqueeze", movement::unsqueeze),
    ("Transpose", movement::transpose),
    ("Expand", movement::expand),
    ("Slice", movement::slice),
    ("Split", movement::split),
    ("Gather", movement::gather),
    ("GatherElements", movement::gather_elements),
    ("ArrayFeatureExtractor", movement::extract_features),
];

fn kernel(node: Node<'_>) -> Option<Kernel> {
    let op = node.op_type();
    let mover = MOVERS.iter().find(|(name, _)| *name == op).map(|&(_, kernel)| kernel);
    Some(match (node.domain(), op) {
        _ if node.function().is_some() => return None,
        _ if Ensemble::is_one(node) => ml::ensemble,
        ("ai.onnx.ml", "ArrayFeatureExtractor") => mover?,
        ("ai.onnx.ml", "Scaler") => ml::scale,
        ("ai.onnx.ml", "Imputer") => ml::impute,
        ("ai.onnx.ml", "Binarizer") => ml::binarise,
        ("ai.onnx.ml", "Normalizer") => ml::normalise,
        ("ai.onnx.ml", "OneHotEncoder") => ml::one_hot,
        ("ai.onnx.ml", "LabelEncoder" | "CategoryMapper") => ml::encode_labels,
        ("ai.onnx.ml", "FeatureVectorizer") => ml::vectorise,
        ("ai.onnx.ml", "LinearClassifier" | "LinearRegressor") => ml::linear,
        ("ai.onnx.ml", "ZipMap") => ml::zip_map,
        ("", "Concat") => movement::concat,
        ("", "SequenceConstruct") if node.writes().all(|output| output.consumers().len() == 0) => movement::stack,
        ("", "LpNormalization") => reduce::lp_normalise,
        ("", "Shape") => movement::shape,
        ("", "ConstantOfShape") => movement::constant_of_shape,
        ("", "Cast") => math::cast,
        ("", "Clip") => math::clip,
        ("", "Where") => math::select,
        ("", "MatMul") => math::mat_mul,
        ("", "Softmax" | "LogSoftmax") => reduce::softmax,
        ("", "ArgMax" | "ArgMin") => reduce::arg,
        ("", "CumSum") => reduce::cumulative_sum,
        ("", "TopK") => reduce::top_k,
        ("", _) if reduce::reduction(op).is_some() => reduce::reduce,
        ("", _) if math::function(op).is_some() => math::unary,
        ("", _) if math::operation(op).is_some() => math::binary,
        ("", _) => mover?,
        _ => return None,
    })
}

pub type Values = HashMap<ValueId, Arc<Array>>;

/// The main graph, ready to run.
pub struct Program {
    steps: Vec<(NodeId, Kernel)>,
    constants: Values,
    /// In execution order.
    pub ensembles: Vec<(NodeId, Ensemble)>,
}

impl Program {
    pub fn new(model: &Model) -> Result<Self> {
        let graph = model.main_graph();
        if !model.roots().flat_map(|root| root.walk().nodes()).any(Ensemble::is_one) {
            return Err(Error::unsupported("this model has no tree ensemble, so there is nothing to predict with"));
        }
        let mut program = Self { steps: Vec::new(), constants: Values::new(), ensembles: Vec::new() };
        let mut refused = Vec::new();
        for node in graph.execution_order().iter().map(|&id| model.node(id)) {
            match kernel(node) {
                Some(kernel) => program.steps.push((node.id(), kernel)),
                None if node.writes().any(|output| output.tensor().is_some()) => {}
                None => refused.push(format!("{} (node {})", node.qualified_op(), node.label())),
            }
            if Ensemble::is_one(node) {
                program.ensembles.push((node.id(), Ensemble::new(node)?));
            }
        }
        if !refused.is_empty() {
            return Err(Error::unsupported(format!("predictions cannot run the operator {}", some_of(refused))));
        }
        for (value, tensor) in model.weights().filter(|(value, _)| value.graph() == graph) {
            let array = stored_elements(tensor).and_then(|elements| {
                Array::from_elements(
                    tensor.dtype(),
                    tensor.dims().iter().map(|&size| size as usize).collect(),
                    &elements,
                )
            });
            program
                .constants
                .insert(value.id(), array.map_err(|error| error.at(format_args!("tensor {}", value.name())))?.into());
        }
        Ok(program)
    }

    /// Returns every value that the graph computes, and the inputs.
    pub fn run(&self, model: &Model, mut values: Values) -> Result<Values> {
        let mut ensembles = self.ensembles.iter().peekable();
        for &(id, kernel) in &self.steps {
            let (node, ensemble) =
                (model.node(id), ensembles.next_if(|(node, _)| *node == id).map(|(_, ensemble)| ensemble));
            let inputs = node.input_ids().iter().map(|&input| self.value(&values, input)).collect();
            let outputs = kernel(&Operands { node, inputs, ensemble })
                .map_err(|error| error.at(format_args!("node {}", node.label())))?;
            values.extend(node.output_ids().iter().copied().zip(outputs.into_iter().map(Arc::new)));
            values.remove(&ValueId::SKIPPED);
        }
        Ok(values)
    }

    pub fn value<'v>(&'v self, values: &'v Values, id: ValueId) -> Option<&'v Array> {
        values.get(&id).or_else(|| self.constants.get(&id)).map(|array| &**array)
    }

    /// Whether every step treats each row alone and takes any number of them, whatever batch size is declared.
    pub fn is_row_wise(&self, model: &Model) -> bool {
        let scalar_or_computed = |id: &ValueId| self.constants.get(id).is_none_or(|constant| constant.len() == 1);
        self.steps.iter().map(|&(id, _)| model.node(id)).all(|node| match node.op_type() {
            _ if node.domain() == "ai.onnx.ml" => node.op_type() != "ArrayFeatureExtractor",
            "Cast" | "Identity" => true,
            op => {
                (math::function(op).is_some() || math::operation(op).is_some())
                    && node.input_ids().iter().all(scalar_or_computed)
            }
        })
    }
}
