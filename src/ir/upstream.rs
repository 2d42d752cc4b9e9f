//! The values from which others are computed, through subgraphs and function calls too.

use hashbrown::HashMap;

use super::{Graph, GraphId, Model, Node, Value};

/// A set of one model's values.
pub struct ValueSet(Vec<bool>);

impl ValueSet {
    pub fn has(&self, value: Value<'_>) -> bool {
        self.0[value.id().index()]
    }
}

impl<'m> Node<'m> {
    /// The node's subgraphs, or the body of the function that it calls.
    pub(crate) fn bodies(self) -> impl Iterator<Item = Graph<'m>> {
        let called = self.function().map(|function| function.body());
        self.subgraphs().chain(called)
    }
}

/// `ends`, and every value that they depend on through the inputs that `follows` accepts and the
/// bodies that `enters` accepts. Each result of a node is taken to depend on all of those.
pub fn upstream<'m>(
    model: &'m Model,
    ends: impl IntoIterator<Item = Value<'m>>,
    follows: impl Fn(Node<'m>, usize) -> bool,
    enters: impl Fn(Graph<'m>) -> bool,
) -> ValueSet {
    let mut callers = HashMap::<GraphId, Vec<Node<'m>>>::new();
    for node in model.graphs().flat_map(Graph::nodes) {
        for body in node.bodies() {
            callers.entry(body.id()).or_default().push(node);
        }
    }
    let mut pending = Vec::from_iter(ends);
    let mut is_found = vec![false; model.value_id_count()];
    let mut is_visited = vec![false; model.node_id_count()];
    while let Some(value) = pending.pop() {
        if value.is_skipped() || std::mem::replace(&mut is_found[value.id().index()], true) {
            continue;
        }
        let nodes = match value.producer() {
            Some((producer, _)) => vec![producer],
            None if value.tensor().is_some() => continue,
            // A body's input comes from the node that runs it, or from the pass before.
            None => callers.remove(&value.graph().id()).unwrap_or_default(),
        };
        for node in nodes {
            if std::mem::replace(&mut is_visited[node.id().index()], true) {
                continue;
            }
            let inputs = node.inputs().enumerate();
            let inputs = inputs.filter(|&(slot, _)| follows(node, slot));
            pending.extend(inputs.map(|(_, port)| port.value()));
            let bodies = node.bodies().filter(|&body| enters(body));
            pending.extend(bodies.flat_map(Graph::outputs));
        }
    }
    ValueSet(is_found)
}
