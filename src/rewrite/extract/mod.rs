//! Makes a part of a model the whole.

mod cut;
mod neighbours;

use hashbrown::HashSet;

pub use cut::Cut;

use super::plan::{Contents, Dependencies, Interface, Plan, Port};
use crate::base::error::{Error, Result};
use crate::formats::onnx::types::can_declare;
use crate::ir::{Graph, Size, Type, Value};
use crate::ops::STANDARD;
use crate::shape::Shapes;

/// What the part's inputs declare.
#[derive(Clone, Copy, PartialEq)]
pub enum Sizes {
    Kept,
    /// Only a type and a rank.
    Free,
}

/// Returns notes for the user.
pub fn plan(plan: &mut Plan, cut: &Cut<'_>, shapes: &Shapes, sizes: Sizes) -> Result<Vec<String>> {
    let model = cut.graph.model;
    let mut notes = cut.notes.clone();
    if sizes == Sizes::Free {
        notes.push(
            "the inputs' sizes are left free, since a branch that they never take cannot work \
             with them"
                .into(),
        );
    }
    let mut ports = |values: &[Value<'_>]| -> Result<Vec<_>> {
        let port = |&value| port(value, shapes, &mut notes);
        values.iter().map(port).collect()
    };
    let mut inputs = ports(&cut.inputs)?;
    let outputs = ports(&cut.outputs)?;
    if sizes == Sizes::Free {
        for input in &mut inputs {
            if let Type::Tensor(tensor) = &mut input.declared
                && let Some(shape) = &mut tensor.shape
            {
                shape.fill(Size::Unknown);
            }
        }
    }
    if model.lists_weights_as_inputs() {
        let weights = model
            .graphs()
            .flat_map(Graph::initializers)
            .filter(|weight| cut.weights.contains(&weight.id()));
        inputs.extend(weights.map(|weight| Port {
            value: weight.id(),
            declared: shapes.type_of(weight),
        }));
    }

    *plan.contents(model.main_graph()) = Contents {
        ports: Default::default(),
        added_weights: Vec::new(),
        source: cut.graph.id(),
        nodes: cut.nodes.iter().map(|node| node.id()).collect(),
        weights: cut.weights.clone(),
        interface: Some(Interface { inputs, outputs }),
    };
    plan.keep_only(dependencies(cut));
    Ok(notes)
}

/// The functions that the part calls, at any depth, and the domains of all its operators.
fn dependencies(cut: &Cut<'_>) -> Dependencies {
    let mut functions = HashSet::new();
    let mut domains: HashSet<_> = [STANDARD].into();
    let mut pending = cut.nodes.clone();
    while let Some(node) = pending.pop() {
        domains.insert(node.domain());
        let called = node
            .function()
            .filter(|function| functions.insert(function.id()));
        let body = called.map(|function| function.body());
        pending.extend(node.subgraphs().chain(body).flat_map(Graph::nodes));
    }
    Dependencies {
        functions,
        domains: domains.into_iter().map(Into::into).collect(),
    }
}

fn port(value: Value<'_>, shapes: &Shapes, notes: &mut Vec<String>) -> Result<Port> {
    let name = value.name();
    let found = shapes.view(None).static_type_of(value);
    let has_rank =
        |known: &Type| !matches!(known, Type::Tensor(tensor) if tensor.shape().is_none());
    let declared = match value.declared_type() {
        _ if can_declare(&found) && has_rank(&found) => found,
        Some(own) if can_declare(own) && !shapes.view(None).is_stale(value) => own.clone(),
        _ if can_declare(&found) => found,
        _ => {
            let dtype = neighbours::dtype_of(value, shapes).ok_or_else(|| {
                Error::unsupported(format!(
                    "the type of \"{name}\" cannot be inferred; cut at another value"
                ))
            })?;
            Type::Tensor(crate::ir::TensorType {
                dtype: Some(dtype),
                shape: found.shape().map(<[_]>::to_vec),
            })
        }
    };
    if !has_rank(&declared) {
        let advice = "onnxruntime runs the part, but the checker wants a rank; fixing the inputs' \
                      sizes may settle it";
        notes.push(format!("the rank of {name} is unknown: {advice}"));
    }
    Ok(Port {
        value: value.id(),
        declared,
    })
}
