//! Makes a node read another value.

use hashbrown::HashSet;

use super::pending::{Notes, PendingEdits};
use crate::base::error::{Error, Result};
use crate::base::text::some_of;
use crate::ir::{Graph, Node, NodeId, Value, ValueId};
use crate::rewrite::plan::{Plan, Wire};

pub fn rewire(pending: &mut PendingEdits, node: Node<'_>, port: &str, name: &str) -> Result<Notes> {
    let slot = slot(pending, node, port)?;
    let value = match name {
        "" => node.model.value(ValueId::SKIPPED),
        _ => pending.visible(node.graph(), name)?,
    };
    let floor = pending.unsorted(node.model).start_around(node.id());
    if depends_on(&pending.plan, value, node, floor) {
        return Err(Error::input(format!(
            "\"{name}\" is computed from this node, so that would make a cycle"
        )));
    }
    pending.plan.set_input(node, slot, Wire::Old(value.id()));

    pending.unsorted(node.model).note(node.id(), value);

    let mut notes = Notes::new();
    if value.producer().is_some_and(|(by, _)| by.id() > node.id()) {
        notes.push("the nodes are put back in order when the model is written".into());
    }
    Ok(notes)
}

/// `port` is a position or a parameter's name.
fn slot(pending: &PendingEdits, node: Node<'_>, port: &str) -> Result<usize> {
    let of_function = || Some(node.operator().signature.as_ref()?.inputs.clone());
    let ports = pending
        .signature(node)
        .map(|signature| signature.inputs)
        .or_else(of_function);
    let names = ports.as_ref().map_or(&[][..], |ports| &ports.names);
    let given = pending.plan.inputs(node).len();
    let takes_more = ports.as_ref().is_none_or(|ports| ports.variadic);

    let named = || names.iter().position(|name| name == port);
    if let Some(slot) = port.parse().ok().or_else(named)
        && slot < names.len().max(given + usize::from(takes_more))
    {
        return Ok(slot);
    }
    let describe = |slot: usize| match names.get(slot) {
        Some(name) => format!("{slot} ({name})"),
        None => slot.to_string(),
    };
    let listed = some_of((0..names.len().max(given)).map(describe));
    let message = format!("it has no input \"{port}\"; its inputs are {listed}");
    Err(Error::input(message))
}

/// Whether `node` has to run for `value` to be there. Nothing before `floor` depends on it.
fn depends_on(plan: &Plan, value: Value<'_>, node: Node<'_>, floor: NodeId) -> bool {
    let producer = |id: ValueId| Some(node.model.value(id).producer()?.0);
    let mut pending = Vec::from_iter(producer(value.id()));
    let mut seen = HashSet::new();
    while let Some(next) = pending.pop() {
        if next.id() >= floor && seen.insert(next.id()) {
            let returned = next.subgraphs().flat_map(Graph::outputs).map(Value::id);
            let read = plan.inputs(next).into_iter().filter_map(Wire::old);
            pending.extend(read.chain(returned).filter_map(producer));
            pending.extend(next.subgraphs().flat_map(Graph::nodes));
        }
    }
    seen.contains(&node.id())
}
