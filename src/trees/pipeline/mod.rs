//! Runs the operators that converters put around a tree ensemble.

mod array;
mod kernels;
mod math;
mod ml;
mod movement;
mod operands;
mod origins;
mod reduce;

use std::sync::Arc;

use hashbrown::HashMap;

pub use array::{Array, Cell};
use kernels::{Kernel, Trace};
use operands::Operands;
pub use origins::Origin;

use crate::base::error::{Error, Result};
use crate::base::text::some_of;
use crate::ir::{Model, NodeId, ValueId};
use crate::ops::ML;
use crate::trees::ensemble::{Ensemble, stored_elements};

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
        if !model
            .roots()
            .flat_map(|root| root.walk().nodes())
            .any(Ensemble::is_one)
        {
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
            match kernels::find(node) {
                Some(kernel) => program.steps.push((node.id(), kernel)),
                None if node.writes().any(|output| output.tensor().is_some()) => {}
                None => refused.push(format!("{} (node {})", node.qualified_op(), node.label())),
            }
            if Ensemble::is_one(node) {
                program.ensembles.push((node.id(), Ensemble::new(node)?));
            }
        }
        if !refused.is_empty() {
            return Err(Error::unsupported(format!(
                "predictions cannot run the operator {}",
                some_of(refused)
            )));
        }
        for (value, tensor) in model.weights().filter(|(value, _)| value.graph() == graph) {
            let array = stored_elements(tensor).and_then(|elements| {
                Array::from_elements(
                    tensor.dtype(),
                    tensor.dims().iter().map(|&size| size as usize).collect(),
                    &elements,
                )
            });
            program.constants.insert(
                value.id(),
                array
                    .map_err(|error| error.at(format_args!("tensor {}", value.name())))?
                    .into(),
            );
        }
        Ok(program)
    }

    /// Returns every value that the graph computes, and the inputs.
    pub fn run(&self, model: &Model, mut values: Values) -> Result<Values> {
        let mut ensembles = self.ensembles.iter().peekable();
        for &(id, kernel) in &self.steps {
            let ensemble = ensembles
                .next_if(|(node, _)| *node == id)
                .map(|(_, ensemble)| ensemble);
            let node = model.node(id);
            let inputs = node
                .input_ids()
                .iter()
                .map(|&input| self.value(&values, input))
                .collect();
            let outputs = (kernel.run)(&Operands {
                node,
                inputs,
                ensemble,
            })
            .map_err(|error| error.at(format_args!("node {}", node.label())))?;
            values.extend(
                node.output_ids()
                    .iter()
                    .copied()
                    .zip(outputs.into_iter().map(Arc::new)),
            );
            values.remove(&ValueId::SKIPPED);
        }
        Ok(values)
    }

    pub fn value<'v>(&'v self, values: &'v Values, id: ValueId) -> Option<&'v Array> {
        values
            .get(&id)
            .or_else(|| self.constants.get(&id))
            .map(|array| &**array)
    }

    /// Whether every step treats each row alone and takes any number of them, whatever batch size
    /// is declared.
    pub fn is_row_wise(&self, model: &Model) -> bool {
        let scalar_or_computed = |id: &ValueId| {
            self.constants
                .get(id)
                .is_none_or(|constant| constant.len() == 1)
        };
        self.steps.iter().all(|&(id, kernel)| {
            let node = model.node(id);
            match kernel.trace {
                Trace::Picks => false,
                Trace::Casts | Trace::Keeps => true,
                Trace::Elementwise => node.input_ids().iter().all(scalar_or_computed),
                _ => node.domain() == ML,
            }
        })
    }
}
