//! Follows the edges from what is paired already.

use super::{Matching, Ties, operator, pairs, sample};
use crate::ir::{AttributeValue, Node, Port, Value, ValueKind};

/// How many nodes, on both sides together, may be stepped over to find the structure again after a
/// difference.
const MAX_SKIPPED: usize = 4;

impl<'m> Matching<'m> {
    pub(super) fn free_producers(&self, values: [Value<'m>; 2]) -> Option<[Node<'m>; 2]> {
        let [a, b] = [0, 1].map(|side| self.free_producer(side, values[side]));
        Some([a?, b?])
    }

    /// The node that writes the value, unless it has a partner already.
    fn free_producer(&self, side: usize, value: Value<'m>) -> Option<Node<'m>> {
        let (node, _) = value.producer()?;
        self.node(side, node).is_none().then_some(node)
    }

    /// Goes upstream from two values that are used in the same place.
    pub(super) fn follow(&mut self, values @ [a, b]: [Value<'m>; 2]) {
        match self.free_producers(values) {
            Some(nodes @ [a, b]) if operator(a) == operator(b) => _ = self.pair_nodes(nodes),
            Some(_) => self.frontier.push(values),
            None if a.kind() == b.kind()
                && matches!(a.kind(), ValueKind::Initializer | ValueKind::Unknown) =>
            {
                self.pair_values(values);
            }
            None => {}
        }
    }

    /// Pairs the nodes that are alone in how they read two paired values.
    pub(super) fn pair_readers(
        &mut self,
        values: [Value<'m>; 2],
        accepts: fn(&Self, [Node<'m>; 2]) -> bool,
    ) {
        let readers = [0, 1].map(|side| {
            values[side]
                .consumers()
                .filter(|&(node, _)| self.node(side, node).is_none())
                .collect()
        });
        for readers in pairs(readers, Ties::Skip, |_, (node, slot)| {
            Some((operator(node), slot))
        }) {
            let nodes = readers.map(|(node, _)| node);
            if accepts(self, nodes) {
                self.pair_nodes(nodes);
            }
        }
    }

    /// Whether nothing that is known so far speaks against the two being one.
    fn are_alike(&self, [a, b]: [Node<'m>; 2]) -> bool {
        let agree = |(a, b): (Port<'m>, Port<'m>)| {
            let (a, b) = (a.value(), b.value());
            match (self.value(0, a), self.value(1, b)) {
                (None, None) => sample(a) == sample(b),
                (partner, _) => partner == Some(b),
            }
        };
        let settings = |node: Node<'m>| {
            let all = node
                .attributes()
                .map(|attribute| (attribute.name(), attribute.value()));
            all.filter(|(_, value)| {
                !matches!(value, AttributeValue::Tensor(_) | AttributeValue::Graph(_))
            })
        };
        operator(a) == operator(b)
            && settings(a).eq(settings(b))
            && a.inputs().zip(b.inputs()).all(agree)
    }

    /// Takes the steps that cost no difference, so that what is left over is what has changed.
    pub(super) fn spread_to_alike(&mut self) {
        let (mut values_done, mut nodes_done) = (0, 0);
        loop {
            if let Some(&values) = self.forward.get(values_done) {
                values_done += 1;
                self.pair_readers(values, Self::are_alike);
            } else if let Some(&[a, b]) = self.backward.get(nodes_done) {
                nodes_done += 1;
                for (a, b) in a.inputs().zip(b.inputs()) {
                    let producers = self.free_producers([a.value(), b.value()]);
                    if let Some(nodes) = producers.filter(|&nodes| self.are_alike(nodes)) {
                        self.pair_nodes(nodes);
                    }
                }
            } else {
                return;
            }
        }
    }

    pub(super) fn propagate(&mut self) {
        loop {
            if let Some([a, b]) = self.backward.pop_front() {
                for (a, b) in a.inputs().zip(b.inputs()) {
                    self.follow([a.value(), b.value()]);
                }
            } else if let Some(values) = self.forward.pop() {
                self.pair_readers(values, |_, _| true);
            } else {
                return;
            }
        }
    }

    /// Steps over a few nodes that were inserted, dropped or replaced.
    pub(super) fn bridge(&mut self, values: [Value<'m>; 2]) {
        let Some(nodes) = self.free_producers(values) else {
            return;
        };
        let chains = [0, 1].map(|side| {
            let data = |value: &Value<'m>| {
                let node = self.free_producer(side, *value)?;
                node.reads().find(|input| input.tensor().is_none())
            };
            std::iter::successors(Some(values[side]), data)
                .take(MAX_SKIPPED + 1)
                .collect::<Vec<_>>()
        });
        let skips = (1..=MAX_SKIPPED)
            .flat_map(|total| (0..=total).map(move |first| [first, total - first]));
        let mut places = [[1, 1]]
            .into_iter()
            .chain(skips)
            .filter_map(|skip| Some((skip, [*chains[0].get(skip[0])?, *chains[1].get(skip[1])?])));
        let agrees = |&(_, values): &(_, [Value<'m>; 2])| {
            self.value(0, values[0]) == Some(values[1])
                || self
                    .free_producers(values)
                    .is_some_and(|[a, b]| operator(a) == operator(b))
        };
        match places.find(agrees) {
            Some(([1, 1], _)) => _ = self.pair_nodes(nodes),
            Some((_, values)) => self.follow(values),
            None => {}
        }
    }
}
