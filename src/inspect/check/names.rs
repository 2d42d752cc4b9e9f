//! Names that are given twice.

use hashbrown::HashSet;

use crate::base::problem::Code;
use crate::base::problem::Severity::{Error, Warning};
use crate::ir::{Fix, Graph, Model, Name, Node, Problem, Value};
use crate::loader::LoadedModel;
use crate::ops::Property;

pub fn duplicates(graph: Graph<'_>, found: &mut Vec<Problem>) {
    if graph.model.reassigns {
        return;
    }
    let mut written = HashSet::new();
    let inputs = graph.formal_inputs();
    for input in inputs.filter(|input| !written.insert(input.name_id())) {
        let name = input.name();
        let message = format!("The input {name} is listed twice. Remove one of the two.");
        found.push(Problem {
            node: graph.owner().map(Node::id),
            ..Problem::at_value(Code::RedefinedValue, Error, input, message)
        });
    }
    written.extend(graph.initializers().map(Value::name_id));
    for node in graph.nodes() {
        let mut report = |code, severity, message| {
            found.push(Problem::at_node(code, severity, node.id(), message));
        };
        for value in node.writes().filter(|new| !written.insert(new.name_id())) {
            let message = format!(
                "It writes {}, which the graph already defines. Rename one of the two.",
                value.name()
            );
            report(Code::DuplicateOutput, Error, message);
        }
        if !node.name().is_empty() && node.label() != node.name() {
            let message = format!(
                "An earlier node is also named {}. onnxruntime refuses that, unless one is a \
                 constant; rename one of them.",
                node.name()
            );
            report(Code::DuplicateName, Warning, message);
        }
    }
}

/// Makes errors of the duplicate names that onnxruntime sees. It turns constants into initializers
/// first, and gives the nodes of a function new names.
pub fn refuse_duplicates(model: &Model, found: &mut [Problem]) {
    let is_duplicate = |problem: &Problem| problem.code == Code::DuplicateName;
    if !found.iter().any(is_duplicate) {
        return;
    }
    let mut names = HashSet::new();
    let nodes = model.main_graph().walk().nodes();
    let repeats: HashSet<_> = nodes
        .filter(|node| !node.is(Property::Constant))
        .filter(|node| !names.insert((node.graph().id(), node.name())))
        .map(Node::id)
        .collect();
    for problem in found {
        if is_duplicate(problem) && (problem.node.is_none() || problem.is_among(&repeats)) {
            problem.severity = Error;
        }
    }
}

pub fn functions(model: &LoadedModel, found: &mut Vec<Problem>) {
    let mut defined = HashSet::new();
    for function in model.functions() {
        if !defined.insert([function.domain(), function.name(), function.overload()]) {
            let message = format!(
                "The function {} is defined twice. Remove one, or give it an overload.",
                function.name()
            );
            found.push(Problem::of_model(Code::DuplicateName, Warning, message));
        }
    }
}

/// A subgraph's input or initializer may hide an outer name, but a node's result may not.
pub fn redefinitions(model: &LoadedModel, found: &mut Vec<Problem>) {
    let has_subgraphs = model.graphs().len() > model.roots().count();
    if has_subgraphs && !model.reassigns {
        for root in model.roots() {
            redefined_within(root, &mut HashSet::new(), found);
        }
    }
}

/// `visible` holds the names that are defined so far, and is left as it was.
fn redefined_within(graph: Graph<'_>, visible: &mut HashSet<Name>, found: &mut Vec<Problem>) {
    let given = graph.formal_inputs().chain(graph.initializers());
    let names = given.map(Value::name_id);
    let mut own: HashSet<_> = names.filter(|&name| visible.insert(name)).collect();
    for node in graph.nodes() {
        for subgraph in node.subgraphs() {
            redefined_within(subgraph, visible, found);
        }
        for value in node.writes() {
            if visible.insert(value.name_id()) {
                own.insert(value.name_id());
            } else if !own.contains(&value.name_id()) {
                let old = value.name();
                let message =
                    format!("It writes {old}, which an outer graph already defines. Rename it.");
                let fix = Fix::RenameResult {
                    old: old.into(),
                    new: format!("{old}_{}", graph.role()),
                };
                let problem = Problem::at_node(Code::RedefinedValue, Error, node.id(), message);
                found.push(problem.with_fix(Some(fix)));
            }
        }
    }
    for name in own {
        visible.remove(&name);
    }
}
