//! Lets a plan drop what it leaves without a reader, which saves writing and reading the model once
//! more to prune it.

use hashbrown::HashSet;

use super::{Plan, Wire};
use crate::ir::{Graph, Model, Value, ValueId};

impl Plan {
    /// Removes the main graph's nodes and weights that nothing will read, except those in `kept`.
    /// What is in doubt stays.
    pub fn drop_orphans(&mut self, model: &Model, kept: &HashSet<ValueId>) {
        let mut reads = vec![0_usize; model.value_id_count()];
        let old = |wires: Vec<Wire>| wires.into_iter().filter_map(Wire::old);
        let nodes = model.graphs().flat_map(Graph::nodes);
        let staying = nodes.filter(|node| !self.removes(node.id()));
        let added = self.added.values().flatten();
        let ports = model
            .graphs()
            .flat_map(|graph| graph.formal_inputs().chain(graph.outputs()));
        let used = staying
            .flat_map(|node| old(self.inputs(node)))
            .chain(added.flat_map(|node| old(node.inputs.clone())))
            .chain(ports.map(Value::id))
            // A renamed value may have taken over the name of an output.
            .chain(self.names.keys().chain(kept).copied());
        used.for_each(|value| reads[value.index()] += 1);

        let graph = model.main_graph();
        for node in graph.nodes().rev() {
            let is_plain = !node.output_ids().is_empty()
                && node.subgraphs().next().is_none()
                && self.change_of(node).is_none_or(|it| it.outputs.is_none());
            let is_unread = node.writes().all(|value| reads[value.id().index()] == 0);
            if is_plain && is_unread && !self.removes(node.id()) {
                old(self.inputs(node)).for_each(|value| reads[value.index()] -= 1);
                self.nodes.remove(&node.id());
                self.remove_node(node);
            }
        }
        for weight in graph.initializers() {
            let is_changed = weight
                .tensor()
                .is_some_and(|it| self.tensors.contains_key(&it.id()));
            if reads[weight.id().index()] == 0 && !is_changed {
                self.contents(graph).weights.remove(&weight.id());
            }
        }
    }
}
