//! What onnx's checker refuses, although onnxruntime runs it.

use hashbrown::HashSet;

use crate::base::problem::{Code, Severity};
use crate::ir::{Format, Graph, Model, Problem, Type, Value};
use crate::loader::LoadedModel;

const NOTE: &str = "onnxruntime accepts that, but onnx's checker does not.";

pub fn notes(model: &LoadedModel, found: &mut Vec<Problem>) {
    if model.format() != Format::Onnx {
        return;
    }
    let main = model.main_graph();
    // An input with no default and no type is an error.
    let inputs = main.formal_inputs();
    let typed = inputs.filter(|input| input.tensor().is_some() || input.declared_type().is_some());
    found.extend(typed.filter_map(|input| of_port("input", input)));
    found.extend(main.outputs().filter_map(|value| of_port("output", value)));
    for graph in model.graphs().filter(|graph| !graph.is_function_body()) {
        found.extend(of_name(graph));
        found.extend(of_initializers(graph));
    }
    found.extend(of_element_types(model));
    if model.spells_out_domain {
        let fault = "A node has the domain ai.onnx";
        found.push(of_model(fault, "Leave the domain empty"));
    }
    let mut keys = HashSet::new();
    if let Some((key, _)) = model.metadata().find(|(key, _)| !keys.insert(*key)) {
        let fault = format!("The metadata has the key {key} twice");
        found.push(of_model(&fault, "Remove one"));
    }
}

pub fn message(fault: &str, remedy: &str) -> String {
    format!("{fault}. {NOTE} {remedy}.")
}

fn of_model(fault: &str, remedy: &str) -> Problem {
    Problem::of_model(Code::CheckerRefuses, Severity::Note, message(fault, remedy))
}

fn of_value(value: Value<'_>, fault: &str, remedy: &str) -> Problem {
    let message = message(fault, remedy);
    Problem::at_value(Code::CheckerRefuses, Severity::Note, value, message)
}

fn of_port(noun: &str, value: Value<'_>) -> Option<Problem> {
    let (lack, remedy) = match value.declared_type() {
        None | Some(Type::Unknown) => ("type", "Declare one"),
        Some(Type::Tensor(tensor)) if tensor.shape().is_none() => {
            ("shape", "Declare at least its rank")
        }
        Some(_) => return None,
    };
    let fault = format!("The {noun} {} has no {lack}", value.name());
    Some(of_value(value, &fault, remedy))
}

fn of_name(graph: Graph<'_>) -> Option<Problem> {
    graph.name().is_empty().then(|| Problem {
        node: graph.owner().map(|owner| owner.id()),
        ..of_model("The graph has no name", "Give it one")
    })
}

/// Only the first at fault is named.
fn of_initializers(graph: Graph<'_>) -> Option<Problem> {
    let mut names = HashSet::new();
    let mut initializers = graph.initializers();
    if let Some(repeat) = initializers.find(|value| !names.insert(value.name_id())) {
        let fault = format!("Two initializers are called {}", repeat.name());
        return Some(of_value(repeat, &fault, "Remove one"));
    }
    if !graph.model.lists_weights_as_inputs() {
        return None;
    }
    let inputs: HashSet<_> = graph.formal_inputs().map(Value::name_id).collect();
    let mut initializers = graph.initializers();
    let unlisted = initializers.find(|value| !inputs.contains(&value.name_id()))?;
    let name = unlisted.name();
    let fault = format!("The initializer {name} is not listed as an input");
    Some(of_value(unlisted, &fault, "Set ir_version to 4 or more"))
}

fn of_element_types(model: &Model) -> Option<Problem> {
    let version = model.ir_version()?;
    let dtypes = model.tensors().filter_map(|tensor| tensor.dtype());
    let newest = dtypes.max_by_key(|&dtype| dtype.first_ir_version())?;
    let needed = newest.first_ir_version();
    (needed > version).then(|| {
        let fault = format!("The model stores {newest}, which IR version {version} does not have");
        of_model(&fault, &format!("Set ir_version to {needed}"))
    })
}
