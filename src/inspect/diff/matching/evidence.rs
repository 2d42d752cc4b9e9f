//! Pairs what has the same name, the same weights or the same ancestors.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};

use super::{Matching, SAMPLE, Ties, operator, pairs, sample};
use crate::inspect::diff::quantisation;
use crate::ir::{DType, Graph, Node, Tensor, Value};

/// Fewer may be an exporter's constants, which recur.
const MIN_DISTINCTIVE_FLOATS: u64 = 4;

fn named(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty())
}

pub fn first_output<'m>(node: Node<'m>) -> Option<&'m str> {
    node.writes().next().map(Value::name)
}

impl<'m> Matching<'m> {
    pub(super) fn by_names(&mut self, graphs: [Graph<'m>; 2]) {
        let weights: [Vec<_>; 2] = graphs.map(|graph| graph.initializers().collect());
        // Most pairs of models list the same weights and nodes in the same order, which needs no
        // hashing.
        let side_by_side = weights[0].iter().zip(&weights[1]);
        for (&a, &b) in side_by_side.filter(|(a, b)| a.name() == b.name()) {
            self.pair_values([a, b]);
        }
        self.values_by(&weights, Value::name);
        self.values_by(&weights, |weight| {
            weight.name().trim_end_matches(quantisation::WEIGHT_SUFFIX)
        });

        for (a, b) in graphs[0].nodes().zip(graphs[1].nodes()) {
            if named(a.name()) == Some(b.name()) && operator(a) == operator(b) {
                self.pair_nodes([a, b]);
            }
        }
        self.nodes_by(graphs, Ties::InOrder, |_, node| {
            Some((named(node.name())?, operator(node)))
        });
        self.nodes_by(graphs, Ties::InOrder, |_, node| {
            Some((first_output(node)?, operator(node)))
        });
        self.nodes_by(graphs, Ties::InOrder, |_, node| named(node.name()));
        self.nodes_by(graphs, Ties::InOrder, |_, node| {
            named(node.name().trim_end_matches(quantisation::NODE_SUFFIX))
        });
    }

    /// Pairs the weights that start with the same elements, and their readers. Layers that repeat
    /// differ in nothing else.
    pub(super) fn by_weights(&mut self, graphs: [Graph<'m>; 2]) {
        let is_long = |tensor: Tensor<'_>| {
            let is_float = tensor.dtype().is_some_and(DType::is_float);
            tensor.element_count()
                >= Some(if is_float {
                    MIN_DISTINCTIVE_FLOATS
                } else {
                    SAMPLE
                })
        };
        let free = [0, 1].map(|side| {
            graphs[side]
                .defined()
                .filter(|&value| self.value(side, value).is_none())
                .filter(|value| value.tensor().is_some_and(is_long))
                .collect::<Vec<_>>()
        });
        if free.iter().any(Vec::is_empty) {
            return;
        }
        let equal_weights = pairs(free, Ties::Skip, |_, value| sample(value));
        for &weights in &equal_weights {
            match self.free_producers(weights) {
                Some(constants) => _ = self.pair_nodes(constants),
                None => self.pair_values(weights),
            }
            self.pair_readers(weights, |_, _| true);
        }
        if !equal_weights.is_empty() {
            self.spread_to_alike();
            self.propagate();
        }
    }

    /// Pairs the nodes that apply the same operators to the same paired values.
    pub(super) fn by_ancestry(&mut self, graphs: [Graph<'m>; 2], ties: Ties) {
        let hasher = DefaultHashBuilder::default();
        let hashes = [0, 1].map(|side| {
            let mut hashes = HashMap::new();
            let order = graphs[side].execution_order();
            let nodes = order.iter().map(|&id| self.models[side].node(id));
            for node in nodes.filter(|&node| self.node(side, node).is_none()) {
                let of_value = |value: Value<'m>| match (self.value(side, value), value.producer())
                {
                    (Some(partner), _) => hasher.hash_one([value, partner][side].id()),
                    (None, Some((producer, slot))) => {
                        hasher.hash_one((hashes.get(&producer.id()), slot))
                    }
                    (None, None) => hasher.hash_one(value.tensor().map(|tensor| tensor.dims())),
                };
                let inputs = node.inputs().fold(0, |hash, port| {
                    hasher.hash_one((hash, of_value(port.value())))
                });
                let constant = node.writes().next().and_then(Value::tensor);
                let constant = constant.map(|tensor| (tensor.dtype(), tensor.dims()));
                let hash = hasher.hash_one((operator(node), inputs, constant));
                hashes.insert(node.id(), hash);
            }
            hashes
        });
        // A constant has no ancestry to speak of, so its readers get the first say.
        self.nodes_by(graphs, ties, |side, node| {
            if ties == Ties::Skip && node.inputs().len() == 0 {
                return None;
            }
            hashes[side].get(&node.id())
        });
    }
}
