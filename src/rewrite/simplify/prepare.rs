//! Brings a model into the form that the passes expect: every constant is an initializer.

use hashbrown::HashSet;

use super::facts::result;
use super::pass::{Simplification, Tally};
use crate::base::error::{Error, Result};
use crate::base::problem::Code;
use crate::ir::{DType, Graph, Model, Node, Problem, Size, Storage, Tensor, ValueKind};
use crate::loader::LoadedModel;
use crate::rewrite::plan::{Plan, WeightData};
use crate::shape::Overrides;

/// The first in which an initializer need not be an input.
pub const FIRST_WITH_CONSTANTS: i64 = 4;

fn is_conflict(problem: &Problem) -> bool {
    problem.is_error() && problem.code == Code::ShapeConflict
}

/// Refuses a model that has no meaning to keep.
pub fn require_sound(model: &LoadedModel, overrides: &Overrides) -> Result<()> {
    let shapes = model.shapes_under(&overrides.of_inputs(model.axes()))?;
    let conflict = shapes.problems().iter().find(|found| is_conflict(found));
    // Axes of one name may differ, and then the conflict may be gone.
    let is_certain = || -> Result<bool> {
        let mut apart = Overrides::new();
        for input in model.main_graph().inputs() {
            if let Some(sizes) = shapes.type_of(input).shape() {
                let own = |size: &Size| size.fixed().map_or(Size::Unknown, Size::Fixed);
                apart = apart.shape(input.name(), sizes.iter().map(own));
            }
        }
        Ok(model.try_sizes(&apart)?.problems().iter().any(is_conflict))
    };
    let conflict = match conflict {
        Some(_) if !model.axes().is_empty() && !is_certain()? => None,
        conflict => conflict,
    };
    let conflict = conflict.map(|problem| {
        let place = problem.node().map_or("", |node| model.node(node).label());
        let cause = problem.message().trim_end_matches('.');
        format!("{place} cannot run: {cause}")
    });
    match model.graphs().find_map(fault_in).or(conflict) {
        Some(fault) => Err(Error::input(format!(
            "{fault}. Only a model that works can be simplified"
        ))),
        None => Ok(()),
    }
}

fn fault_in(graph: Graph<'_>) -> Option<String> {
    let mut used = graph.nodes().flat_map(Node::reads).chain(graph.outputs());
    if let Some(value) = used.find(|value| value.kind() == ValueKind::Unknown) {
        return Some(format!("nothing defines \"{}\"", value.name()));
    }
    let mut names: HashSet<_> = graph.inputs().map(|input| input.name_id()).collect();
    let results = graph.nodes().flat_map(Node::writes);
    let mut made = graph.initializers().chain(results);
    if let Some(value) = made.find(|value| !names.insert(value.name_id())) {
        return Some(format!("\"{}\" is defined twice", value.name()));
    }
    let order = graph.is_unsorted().then(|| graph.execution_order())?;
    let (node, _) = graph.early_reads(&order).next()?;
    Some(format!("{} depends on its own result", node.label()))
}

pub fn plan(model: &Model, tally: &mut Tally) -> Plan {
    let mut plan = Plan::default();
    plan.keep_declarations();
    if model.lists_weights_as_inputs() {
        plan.set_ir_version(model, FIRST_WITH_CONSTANTS);
    }
    for graph in model.graphs().filter(|graph| graph.is_unsorted()) {
        plan.contents(graph).nodes = graph.execution_order().into_owned();
    }
    // A function can have no initializers.
    let graphs = model.graphs().filter(|graph| graph.function().is_none());
    for node in graphs.flat_map(Graph::nodes) {
        let Some(value) = result(node) else { continue };
        if let Some(data) = value.tensor().and_then(as_weight) {
            plan.remove_node(node);
            plan.store(value, data);
            tally.add(Simplification::Initializer, 1);
        }
    }
    plan
}

fn as_weight(tensor: Tensor<'_>) -> Option<WeightData> {
    match (tensor.storage(), tensor.dtype()) {
        (Storage::Raw(_) | Storage::Fields(..) | Storage::External { .. }, _) => {
            Some(WeightData::Moved(tensor.id()))
        }
        (Storage::Memory(bytes), Some(dtype @ (DType::Int64 | DType::Float32))) => {
            Some(WeightData::raw(dtype, tensor.dims(), bytes.to_vec().into()))
        }
        _ => None,
    }
}
