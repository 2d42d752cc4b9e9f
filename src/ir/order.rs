//! An order in which a graph's nodes can run.

use std::borrow::Cow;

use hashbrown::HashSet;

use super::{Graph, Node, NodeId};

impl<'m> Graph<'m> {
    /// Every node, after its producers wherever no cycle prevents that.
    pub(crate) fn execution_order(self) -> Cow<'m, [NodeId]> {
        if !self.data().unsorted {
            return self.data().nodes.as_slice().into();
        }
        let producers = |node: Node<'m>| {
            node.reads().filter(move |value| value.graph() == self).filter_map(|value| Some(value.producer()?.0))
        };
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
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
