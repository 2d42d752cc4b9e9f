//! Tells the nodes that only compute constants and shapes from those that handle the data.

use crate::ir::{Model, Value};
use crate::ops::Trait;

/// A larger tensor is a weight, and what reads it is part of the network.
const MAX_ELEMENTS: u64 = 8;

/// By node.
pub fn find(model: &Model) -> Vec<bool> {
    let mut plumbing = vec![false; model.node_id_count()];
    for node in model.roots().flat_map(|root| root.walk().nodes()) {
        let is_plumbing = |value: Value<'_>| match (value.producer(), value.tensor()) {
            (Some((producer, _)), _) => plumbing[producer.id().index()],
            (None, Some(tensor)) => tensor
                .element_count()
                .is_some_and(|count| count <= MAX_ELEMENTS),
            (None, None) => false,
        };
        let is_source = node.is(Trait::Constant) || node.is(Trait::ReadsOnlyShape);
        let follows = node.reads().next().is_some()
            && node.reads().all(is_plumbing)
            && node.subgraphs().next().is_none();
        plumbing[node.id().index()] = is_source || follows;
    }
    plumbing
}
