//! Finds values and nodes by name, in constant time once an index has been made.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use hashbrown::DefaultHashBuilder;

use super::{Graph, Model, Node, NodeId, Value, ValueId};

/// Ids, sorted by the hash of their names.
struct Table {
    hasher: DefaultHashBuilder,
    entries: Vec<(u32, u32)>,
}

impl Table {
    fn new<'m>(named: impl Iterator<Item = (&'m str, u32)>) -> Self {
        let hasher = DefaultHashBuilder::default();
        let mut entries: Vec<_> = named
            .map(|(name, id)| (hasher.hash_one(name) as u32, id))
            .collect();
        entries.sort_unstable();
        Self { hasher, entries }
    }

    fn candidates<'t>(&'t self, name: &str) -> impl Iterator<Item = u32> + use<'t> {
        let wanted = self.hasher.hash_one(name) as u32;
        let first = self.entries.partition_point(|&(hash, _)| hash < wanted);
        let run = self.entries[first..]
            .iter()
            .take_while(move |&&(hash, _)| hash == wanted);
        run.map(|&(_, id)| id)
    }
}

#[derive(Default)]
pub struct Lookup {
    values: OnceLock<Table>,
    nodes: OnceLock<Table>,
}

impl Model {
    /// The values with this name in any graph, in the order of their ids.
    pub(crate) fn values_named(&self, name: &str) -> Vec<Value<'_>> {
        let all = || Table::new(self.values().map(|value| (value.name(), value.id().0)));
        let found = self.lookup.values.get_or_init(all).candidates(name);
        found
            .map(|id| self.value(ValueId(id)))
            .filter(|value| value.name() == name)
            .collect()
    }

    pub(crate) fn nodes_labelled(&self, label: &str) -> Vec<Node<'_>> {
        let nodes = self.graphs().flat_map(Graph::nodes);
        let all = || Table::new(nodes.map(|node| (node.label(), node.id().0)));
        let found = self.lookup.nodes.get_or_init(all).candidates(label);
        found
            .map(|id| self.node(NodeId(id)))
            .filter(|node| node.label() == label)
            .collect()
    }
}
