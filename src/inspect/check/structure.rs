//! The problems that show in the graph itself, with no weight read.

use hashbrown::{HashMap, HashSet};

use super::{checker, names};
use crate::base::error::ErrorKind;
use crate::base::problem::Code;
use crate::base::problem::Severity::{Error, Note, Warning};
use crate::base::text::counted;
use crate::ir::{Graph, Problem, Storage, Value, ValueKind};
use crate::loader::LoadedModel;
use crate::trees::ensemble::{Ensemble, Ensembles};

/// Findings of equal severity are listed in this order.
const OF_EACH_GRAPH: &[fn(Graph<'_>, &mut Vec<Problem>)] = &[order, names::duplicates, dead_nodes];
const OF_THE_MODEL: &[fn(&LoadedModel, &mut Vec<Problem>)] = &[
    dangling_and_unused,
    names::redefinitions,
    names::functions,
    recursion,
    external_data,
    checker::notes,
];

pub fn problems(model: &LoadedModel, ensembles: &Ensembles) -> Vec<Problem> {
    let mut found = Vec::new();
    for graph in model.graphs() {
        for check in OF_EACH_GRAPH {
            check(graph, &mut found);
        }
    }
    for check in OF_THE_MODEL {
        check(model, &mut found);
    }
    trees(model, ensembles, &mut found);
    found
}

fn order(graph: Graph<'_>, found: &mut Vec<Problem>) {
    if !graph.is_unsorted() {
        return;
    }
    let before = found.len();
    for (node, value) in graph.early_reads(&graph.execution_order()) {
        let message = format!(
            "It reads {}, which depends on its own output. Rewire one input of the cycle; \
             repetition belongs in a Loop.",
            value.name()
        );
        found.push(Problem::at_node(Code::Cycle, Error, node.id(), message));
    }
    if let Some((node, value)) = graph.early_reads(&graph.data().nodes).next()
        && found.len() == before
    {
        let message = format!(
            "It reads {} before the node that writes it. onnxruntime copes, but the checker and \
             other tools do not; sort the nodes topologically.",
            value.name()
        );
        let problem = Problem::at_node(Code::Unsorted, Warning, node.id(), message);
        found.push(problem);
    }
}

fn dead_nodes(graph: Graph<'_>, found: &mut Vec<Problem>) {
    // A node with no outputs is there for what it changes.
    let is_needed = |node: crate::ir::Node<'_>, needed: &HashSet<_>| {
        node.outputs().len() == 0 || node.writes().any(|value| needed.contains(&value.name_id()))
    };
    // By name, so that the other writer of a duplicated output is not reported twice.
    let mut needed: HashSet<_> = graph.outputs().map(Value::name_id).collect();
    let mut pending: Vec<_> = graph
        .nodes()
        .filter(|&node| is_needed(node, &needed))
        .collect();
    let mut live = HashSet::new();
    while let Some(node) = pending.pop() {
        if live.insert(node.id()) {
            needed.extend(node.reads().map(Value::name_id));
            let own = node.reads().filter(|value| value.graph() == graph);
            pending.extend(own.filter_map(|value| Some(value.producer()?.0)));
        }
    }
    let dead = graph.nodes().filter(|&node| !is_needed(node, &needed));
    let message = "No output depends on it. Remove it, or return its result.";
    found.extend(
        dead.map(|node| Problem::at_node(Code::DeadNode, Warning, node.id(), message.into())),
    );
}

fn dangling_and_unused(model: &LoadedModel, found: &mut Vec<Problem>) {
    found.extend(model.values().filter_map(dangling_or_unused));
}

fn dangling_or_unused(value: Value<'_>) -> Option<Problem> {
    let name = value.name();
    let problem = |code, severity, message| Some(Problem::at_value(code, severity, value, message));
    match value.kind() {
        // A variable may be declared and then filled by a loop.
        ValueKind::Unknown if value.model.reassigns => {
            let message = format!(
                "{name} is read before anything writes it. That is usual for the state of a loop."
            );
            problem(Code::DanglingInput, Note, message)
        }
        ValueKind::Unknown => {
            let message =
                format!("Nothing defines {name}. Restore its producer, or make it an input.");
            problem(Code::DanglingInput, Error, message)
        }
        ValueKind::Initializer if value.consumers().len() == 0 && !value.is_output() => {
            let size = crate::base::text::byte_size(value.tensor()?.byte_count());
            let message = format!("Nothing reads {name} ({size}). Remove it to shrink the file.");
            problem(Code::UnusedInitializer, Warning, message)
        }
        _ => None,
    }
}

/// Reports each call that closes a circle of functions.
fn recursion(model: &LoadedModel, found: &mut Vec<Problem>) {
    let mut entered = HashSet::new();
    let mut finished = HashSet::new();
    for first in model.functions() {
        if !entered.insert(first.id()) {
            continue;
        }
        let mut stack = vec![(first, first.body().walk().nodes())];
        while let Some((caller, nodes)) = stack.last_mut() {
            match nodes.find_map(|node| Some((node, node.function()?))) {
                None => {
                    finished.insert(caller.id());
                    stack.pop();
                }
                Some((_, callee)) if entered.insert(callee.id()) => {
                    stack.push((callee, callee.body().walk().nodes()));
                }
                Some((_, callee)) if finished.contains(&callee.id()) => {}
                Some((node, callee)) => {
                    let message = format!(
                        "Through it {} calls itself, which ONNX forbids. Repetition belongs in a \
                         Loop.",
                        callee.label()
                    );
                    let code = Code::RecursiveFunction;
                    found.push(Problem::at_node(code, Error, node.id(), message));
                }
            }
        }
    }
}

/// One problem for each file, however many tensors it should hold.
fn external_data(model: &LoadedModel, found: &mut Vec<Problem>) {
    let mut failures = Vec::new();
    let mut by_location = HashMap::new();
    for (value, tensor) in model.weights() {
        if let (Storage::External { location, .. }, Err(error)) =
            (tensor.storage(), tensor.open_external())
        {
            let index = *by_location.entry(*location).or_insert(failures.len());
            if index == failures.len() {
                failures.push((value, error, 0));
            }
            failures[index].2 += 1;
        }
    }
    found.extend(failures.into_iter().map(|(value, error, tensors)| {
        let (code, severity, advice) = match error.kind() {
            _ if !model.external.can_read() => (
                Code::UncheckedExternalData,
                Note,
                "Open the model by its path, with external data allowed, to check it",
            ),
            ErrorKind::Unsupported => (
                Code::ForbiddenExternalData,
                Error,
                "Move the file into the model's folder and give a relative location",
            ),
            _ => (
                Code::MissingExternalData,
                Error,
                "Put the complete file beside the model",
            ),
        };
        let (tensors, first) = (counted(tensors, "tensor"), value.name());
        let message = format!("Cannot read {tensors}, first {first}: {error}. {advice}.");
        Problem::at_value(code, severity, value, message)
    }));
}

fn trees(model: &LoadedModel, ensembles: &Ensembles, found: &mut Vec<Problem>) {
    let nodes = model.main_graph().walk().nodes();
    for node in nodes.filter(|&node| Ensemble::is_one(node)) {
        match ensembles.get(node) {
            Ok(ensemble) => {
                let input = node.inputs().next();
                let dtype = input.and_then(|port| model.shapes().type_of(port.value()).dtype());
                found.extend(ensemble.quirks(node, dtype));
            }
            Err(error) => {
                let cause = error.cause();
                let message = format!("The trees are broken: {cause}. Export the model again.");
                let problem = Problem::at_node(Code::MalformedEnsemble, Error, node.id(), message);
                found.push(problem);
            }
        }
    }
}
