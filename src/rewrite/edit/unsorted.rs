//! The ranges of nodes in which something reads a later node's result.
//!
//! Everywhere else, following inputs only ever leads to lower ids, so a search for a cycle can stop
//! at the start of its range.

use std::collections::BTreeMap;

use crate::ir::{Graph, Model, NodeId, Value};

/// The first and the last node of each. They do not overlap.
#[derive(Clone, Debug, Default)]
pub struct UnsortedRanges(BTreeMap<NodeId, NodeId>);

impl UnsortedRanges {
    pub fn of(model: &Model) -> Self {
        let mut unsorted = Self::default();
        if model.graphs().any(Graph::is_unsorted) {
            for node in model.graphs().flat_map(Graph::nodes) {
                for value in node.reads() {
                    unsorted.note(node.id(), value);
                }
            }
        }
        unsorted
    }

    pub fn note(&mut self, reader: NodeId, value: Value<'_>) {
        let Some((producer, _)) = value.producer().filter(|(node, _)| node.id() > reader) else {
            return;
        };
        let first = self.start_around(reader);
        let mut last = producer.id();
        for (_, end) in self.0.extract_if(first..=last, |_, _| true) {
            last = last.max(end);
        }
        self.0.insert(first, last);
    }

    /// No node before this one is computed from `node`.
    pub fn start_around(&self, node: NodeId) -> NodeId {
        let before = self.0.range(..=node).next_back();
        before
            .filter(|&(_, &last)| last >= node)
            .map_or(node, |(&first, _)| first)
    }
}
