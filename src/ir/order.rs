//! An order in which a graph's nodes can run.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::{Graph, Node, NodeId};

pub struct ExecutionOrder<'m> {
    /// Every node, after its producers wherever that is possible.
    pub nodes: Cow<'m, [NodeId]>,
    /// Nodes that read, by some path, what they write.
    pub cyclic: Vec<NodeId>,
}

impl<'m> Graph<'m> {
    pub(crate) fn execution_order(self) -> ExecutionOrder<'m> {
        if !self.data().unsorted {
            return ExecutionOrder { nodes: self.data().nodes.as_slice().into(), cyclic: Vec::new() };
        }
        let producers = |node: Node<'m>| {
            node.reads().filter(move |value| value.graph() == self).filter_map(|value| Some(value.producer()?.0))
        };
        let (mut nodes, mut cyclic) = (Vec::new(), Vec::new());
        let mut finished = HashMap::new();
        for root in self.nodes() {
            if finished.try_insert(root.id, false).is_err() {
                continue;
            }
            let mut stack = vec![(root, producers(root))];
            while let Some((node, waiting)) = stack.last_mut() {
                match waiting.next() {
                    None => {
                        finished.insert(node.id, true);
                        nodes.push(node.id);
                        stack.pop();
                    }
                    Some(producer) => match finished.try_insert(producer.id, false) {
                        Ok(_) => stack.push((producer, producers(producer))),
                        Err(seen) if !seen.entry.get() => cyclic.push(producer.id),
                        Err(_) => {}
                    },
                }
            }
        }
        cyclic.sort_unstable();
        cyclic.dedup();
        ExecutionOrder { nodes: nodes.into(), cyclic }
    }
}
