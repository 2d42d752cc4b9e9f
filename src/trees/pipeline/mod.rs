//! Runs the operators that converters put around a tree ensemble.

mod encoders;
mod flow;
mod ml;
mod ngrams;
mod operators;
mod origin;
mod tracer;
mod words;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

pub use encoders::vocabulary;
use operators::Operator;
pub use origin::Origin;
pub use tracer::Feed;

use crate::base::error::{Error, Result};
use crate::base::text::some_of;
use crate::ir::{Model, NodeId, ValueId};
use crate::kernels::{MAX_SPARSE_ELEMENTS, Operands, Prepared, WideArray, ensure_room};
use crate::trees::ensemble::{Ensemble, Ensembles};

pub type Values = HashMap<ValueId, Arc<WideArray>>;

/// The most elements that the results of one run may have at one time.
const MAX_LIVE_ELEMENTS: usize = 1 << 28;

struct Instruction {
    node: NodeId,
    kernel: Operator,
    prepared: Prepared,
    /// The values that no later step needs.
    frees: Vec<ValueId>,
}

pub struct Run {
    /// The graph's outputs, and what each ensemble received.
    pub values: Values,
    /// The most elements that one step wrote.
    pub widest: usize,
}

/// The main graph, ready to run.
pub struct Program {
    steps: Vec<Instruction>,
    constants: Values,
    /// In execution order.
    pub ensembles: Vec<(NodeId, Arc<Ensemble>)>,
}

impl Program {
    pub fn new(model: &Model, ensembles: &Ensembles) -> Result<Self> {
        let graph = model.main_graph();
        let mut nodes = model.roots().flat_map(|root| root.walk().nodes());
        if !nodes.any(Ensemble::is_one) {
            return Err(Error::unsupported(
                "this model has no tree ensemble, so there is nothing to predict with",
            ));
        }
        let mut program = Self {
            steps: Vec::new(),
            constants: Values::new(),
            ensembles: Vec::new(),
        };
        let mut refused = Vec::new();
        for node in graph.execution_order().iter().map(|&id| model.node(id)) {
            let mut prepared = Prepared::default();
            if Ensemble::is_one(node) {
                let ensemble = ensembles.get(node)?;
                prepared = Prepared::of(ensemble.clone());
                program.ensembles.push((node.id(), ensemble));
            }
            match operators::find(node) {
                Some(kernel) => program.steps.push(Instruction {
                    node: node.id(),
                    kernel,
                    prepared,
                    frees: Vec::new(),
                }),
                None if node.writes().any(|output| output.tensor().is_some()) => {}
                None => refused.push(format!("{} (node {})", node.qualified_op(), node.label())),
            }
        }
        if !refused.is_empty() {
            return Err(Error::unsupported(format!(
                "predictions cannot run the operator {}",
                some_of(refused)
            )));
        }
        for (value, tensor) in model.weights().filter(|(value, _)| value.graph() == graph) {
            let array = tensor
                .limit_expansion(MAX_SPARSE_ELEMENTS)
                .and_then(|()| WideArray::widened(&tensor.to_array()?))
                .map_err(|error| error.at(format_args!("tensor {}", value.name())))?;
            program.constants.insert(value.id(), array.into());
        }
        program.plan_frees(model);
        Ok(program)
    }

    fn plan_frees(&mut self, model: &Model) {
        let received = self
            .ensembles
            .iter()
            .flat_map(|&(id, _)| model.node(id).input_ids());
        let mut needed: HashSet<_> = received.copied().collect();
        needed.extend(model.main_graph().outputs().map(|output| output.id()));
        for step in self.steps.iter_mut().rev() {
            let node = model.node(step.node);
            let touched = node.input_ids().iter().chain(node.output_ids());
            step.frees = touched.copied().filter(|&id| needed.insert(id)).collect();
        }
    }

    pub fn run(&self, model: &Model, mut values: Values) -> Result<Run> {
        let mut live: usize = values.values().map(|array| array.len()).sum();
        let mut widest = 0;
        for step in &self.steps {
            let node = model.node(step.node);
            let ids = node.input_ids().iter();
            let operands = Operands {
                node,
                inputs: ids.clone().map(|&id| self.value(&values, id)).collect(),
                prepared: &step.prepared,
            };
            let computed = ids.filter_map(|input| values.get(input));
            let largest = computed.map(|array| array.len()).max().unwrap_or(0);
            let outputs = ensure_room(largest)
                .and_then(|()| (step.kernel.run)(&operands))
                .map_err(|error| error.at(format_args!("node {}", node.label())))?;

            for (&id, array) in node.output_ids().iter().zip(outputs) {
                if id != ValueId::SKIPPED {
                    live += array.len();
                    widest = widest.max(array.len());
                    values.insert(id, array.into());
                }
            }
            if live > MAX_LIVE_ELEMENTS {
                return Err(Error::limit(format!(
                    "node {}: the results so far have more than {MAX_LIVE_ELEMENTS} elements",
                    node.label()
                )));
            }
            let freed = step.frees.iter().filter_map(|id| values.remove(id));
            live -= freed.map(|array| array.len()).sum::<usize>();
        }
        Ok(Run { values, widest })
    }

    pub fn value<'v>(&'v self, values: &'v Values, id: ValueId) -> Option<&'v WideArray> {
        values
            .get(&id)
            .or_else(|| self.constants.get(&id))
            .map(|array| &**array)
    }
}
