//! Conflicts in a branch or a loop that may never run, for which onnxruntime refuses the model all
//! the same, since it infers every subgraph as it loads. Its inference knows less than ours, so only
//! the plainest count.

use hashbrown::HashSet;

use crate::base::problem::{Code, Severity};
use crate::ir::{Node, NodeId, Problem, Type, Value};
use crate::loader::LoadedModel;
use crate::ops::{Family, STANDARD, Standard};

/// How many values are followed back from a conflict.
const MAX_SOURCES: usize = 256;

pub fn refused_nodes(model: &LoadedModel) -> HashSet<NodeId> {
    let is_downgraded = |problem: &&Problem| {
        problem.code == Code::ShapeConflict && problem.severity == Severity::Warning
    };
    let conflicts = model.free_shapes().problems().iter().filter(is_downgraded);
    let is_seen = |&id: &NodeId| {
        let node = model.node(id);
        (is_plain(node) || node.standard() == Some(Standard::Concat))
            && have_plain_sources(node.reads().collect())
    };
    conflicts
        .filter_map(Problem::node)
        .filter(is_seen)
        .collect()
}

pub fn promote_to_error(problem: &mut Problem) {
    problem.severity = Severity::Error;
    problem.message += " But onnxruntime checks every subgraph as it loads the model.";
}

/// Whether the result's shape follows from its inputs' shapes alone, and onnx's inference checks those.
fn is_plain(node: Node<'_>) -> bool {
    use Standard::{Cast, Identity, MatMul, Transpose};
    node.domain() == STANDARD
        && (node.op().binary().is_some()
            || node.op().family == Family::Activation && node.input_ids().len() == 1
            || matches!(node.standard(), Some(Cast | Identity | MatMul | Transpose)))
}

/// Whether onnxruntime surely knows the value's shape as it loads the model.
pub fn sees_shape_of(value: Value<'_>) -> bool {
    value.declared_type().and_then(Type::shape).is_some() || have_plain_sources(vec![value])
}

fn have_plain_sources(mut waiting: Vec<Value<'_>>) -> bool {
    let mut seen = HashSet::new();
    while let Some(value) = waiting.pop() {
        if value.tensor().is_some() || !seen.insert(value.id()) {
            continue;
        }
        match value.producer() {
            _ if seen.len() > MAX_SOURCES => return false,
            Some((producer, _)) if is_plain(producer) => waiting.extend(producer.reads()),
            None if value.graph().is_main() => {}
            _ => return false,
        }
    }
    true
}
