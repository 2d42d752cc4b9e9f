//! Finds the small modules that a model calls more than once, such as the one Relu of a ResNet's
//! block. An exporter may put all the calls into one scope.

use hashbrown::HashSet;

use crate::inspect::structure::{ScopeId, Structure};
use crate::ir::{Model, NodeId, Value};

/// A module with more nodes, or with calls that are further apart, keeps its one row.
const MAX_NODES: usize = 64;
const MAX_VISITS: usize = 500;

/// Whether the scope has no children, and data that leaves it comes back.
pub fn is_called_again(scope: ScopeId, model: &Model, structure: &Structure) -> bool {
    let (scopes, plumbing) = (&structure.scopes, &structure.plumbing);
    let nodes = &scopes[scope].nodes;
    let [first, .., last] = nodes[..] else {
        return false;
    };
    let is_unbroken = (structure.turn(last) - structure.turn(first)) as usize == nodes.len() - 1;
    if is_unbroken
        || scopes.are_inferred()
        || nodes.len() > MAX_NODES
        || !scopes[scope].children.is_empty()
    {
        return false;
    }
    let sources = |node: NodeId| {
        let producers = plumbing
            .data_reads(model.node(node))
            .filter_map(Value::producer);
        producers
            .filter(|(producer, _)| producer.graph().id() == scopes[scope].graph)
            .map(|(producer, _)| producer.id())
    };
    let is_inside = |node: NodeId| scopes.home(node) == scope;
    let read = nodes.iter().flat_map(|&node| sources(node));
    let mut pending: Vec<_> = read.filter(|&source| !is_inside(source)).collect();
    let mut seen = HashSet::new();
    while seen.len() < MAX_VISITS
        && let Some(node) = pending.pop()
    {
        if is_inside(node) {
            return true;
        }
        if structure.turn(node) > structure.turn(first) && seen.insert(node) {
            pending.extend(sources(node));
        }
    }
    false
}
