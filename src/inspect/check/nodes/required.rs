//! A device's requirements on one node: its operator, its types and its sizes.

use crate::base::problem::{Code, Severity};
use crate::inspect::check::Requirements;
use crate::ir::{Node, Problem, Value};
use crate::shape::ShapeView;

use crate::shape::ValueForm;

/// `newest_fresh` is the number of the last size that was found to depend on data.
pub fn check(
    node: Node<'_>,
    shapes: ShapeView<'_>,
    requirements: &Requirements,
    newest_fresh: &mut u32,
    found: &mut Vec<Problem>,
) {
    let mut fail =
        |code, message| found.push(Problem::at_node(code, Severity::Error, node.id(), message));
    let is_call = node.function().is_some();
    let listed = requirements.operators.as_ref();
    if !is_call && listed.is_some_and(|listed| !listed.has(node)) {
        let message = format!(
            "{} is not in the list of operators. Replace it, or cut the model there.",
            node.qualified_op()
        );
        fail(Code::UnlistedOperator, message);
    }
    // What a body returns has started in it.
    let is_source = !is_call && node.subgraphs().next().is_none();
    for &dtype in &requirements.forbidden_types {
        let has_it = |value: Value<'_>| {
            ValueForm::of(shapes.fact(value)).is_some_and(|form| form.dtype == Some(dtype))
        };
        if is_source && node.writes().any(has_it) && !node.reads().any(has_it) {
            let message = format!(
                "{} makes {dtype}, which is not allowed. Cast its result, or replace it.",
                node.op_type()
            );
            fail(Code::ForbiddenType, message);
        }
    }
    if requirements.static_sizes {
        let has_rank = |value: Value<'_>| {
            shapes.fact(value).shape.is_some() || shapes.fact(value).is_container()
        };
        let newest = node.writes().map(|value| shapes.newest_fresh(value)).max();
        let newest = newest.unwrap_or(0);
        let is_open = newest > *newest_fresh || !node.writes().all(has_rank);
        let results = || node.writes().map(|value| shapes.fact(value));
        let is_failed = results().any(|fact| fact.provenance.failed);
        let mut returned = node.subgraphs().flat_map(|graph| graph.outputs());
        if is_open && !is_failed && !is_call && node.reads().all(has_rank) && returned.all(has_rank)
        {
            let cause = if results().any(|fact| fact.provenance.is_opaque) {
                "cannot be told"
            } else {
                "depends on the data"
            };
            let message = format!(
                "The size of {}'s result {cause}. Give it a fixed size, or cut the model there.",
                node.op_type()
            );
            fail(Code::DynamicSize, message);
        }
        *newest_fresh = newest.max(*newest_fresh);
    }
}
