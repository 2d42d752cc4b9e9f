//! An order in which a graph's nodes can run.

use std::borrow::Cow;

use hashbrown::HashSet;

use super::{Graph, Node, NodeId};

impl<'m> Graph<'m> {
    /// The nodes that, in this order, read a value of this graph before it is written.
    pub(crate) fn early_reads(
        self,
        order: &[NodeId],
    ) -> impl Iterator<Item = (Node<'m>, super::Value<'m>)> {
        let mut done = HashSet::new();
        order
            .iter()
            .map(move |&id| self.model.node(id))
            .filter_map(move |node| {
                let early = node.reads().find(|value| {
                    value.graph() == self
                        && value
                            .producer()
                            .is_some_and(|(producer, _)| !done.contains(&producer.id))
                });
                done.insert(node.id);
                Some((node, early?))
            })
    }

    /// Every node, after its producers wherever no cycle prevents that.
    pub(crate) fn execution_order(self) -> Cow<'m, [NodeId]> {
        if !self.data().unsorted {
            return self.data().nodes.as_slice().into();
        }
        let producers = |node: Node<'m>| {
            node.reads()
                .filter(move |value| value.graph() == self)
                .filter_map(|value| Some(value.producer()?.0))
        };
        let mut order = Vec::new();
        let mut seen = HashSet::new();
        for root in self.nodes() {
            let mut stack = Vec::from_iter(seen.insert(root.id).then(|| (root, producers(root))));
            while let Some((node, waiting)) = stack.last_mut() {
                match waiting.find(|producer| seen.insert(producer.id)) {
                    Some(producer) => stack.push((producer, producers(producer))),
                    None => {
                        order.push(node.id);
                        stack.pop();
                    }
                }
            }
        }
        order.into()
    }
}

impl super::Model {
    /// Lists each graph's nodes in execution order. Only a graph with a cycle still counts as
    /// unsorted.
    pub(crate) fn in_execution_order(mut self) -> Self {
        for index in 0..self.graphs.len() {
            let graph = self.graph(super::GraphId(index as u32));
            let order = graph.execution_order().into_owned();
            self.graphs[index].unsorted =
                graph.is_unsorted() && graph.early_reads(&order).next().is_some();
            self.graphs[index].nodes = order;
        }
        self
    }
}
