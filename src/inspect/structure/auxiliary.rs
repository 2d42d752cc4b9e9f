//! Tells the nodes that handle the data from the auxiliary ones, which only supply weights,
//! constants and sizes. The manual calls those plumbing.

use hashbrown::HashMap;

use crate::ir::{DType, Graph, Model, Node, NodeId, Value, ValueId, ValueKind};
use crate::ops::Property;

pub struct AuxiliaryNodes {
    /// By node, whether it only supplies weights, constants or sizes.
    hidden: Vec<bool>,
    /// The data that a node's subgraphs read or return from outside.
    captured: HashMap<NodeId, Vec<ValueId>>,
}

impl AuxiliaryNodes {
    pub fn of(model: &Model) -> Self {
        // On a cycle, a node is read before its turn. It then counts as data, so that the fault
        // shows.
        let mut plumbing = Self {
            hidden: vec![false; model.node_id_count()],
            captured: HashMap::new(),
        };
        for root in model.roots() {
            plumbing.classify(root);
        }
        plumbing
    }

    pub fn hides(&self, node: NodeId) -> bool {
        self.hidden[node.index()]
    }

    pub fn is_data(&self, value: Value<'_>) -> bool {
        match value.producer() {
            Some((producer, _)) => !self.hides(producer.id()),
            None => matches!(value.kind(), ValueKind::Input | ValueKind::Unknown),
        }
    }

    /// The arguments that are data, and whose elements the node reads.
    pub fn data_arguments<'m>(&self, node: Node<'m>) -> impl Iterator<Item = Value<'m>> {
        let slots = node.input_ids().iter().enumerate();
        slots
            .filter(move |&(slot, _)| node.op().reads_elements(slot))
            .map(move |(_, &id)| node.model.value(id))
            .filter(|&value| self.is_data(value))
    }

    /// The node's data arguments, and the data that its subgraphs capture.
    pub fn data_reads<'m>(&self, node: Node<'m>) -> impl Iterator<Item = Value<'m>> {
        let captured = self.captured.get(&node.id()).into_iter().flatten();
        self.data_arguments(node)
            .chain(captured.map(move |&id| node.model.value(id)))
    }

    fn classify(&mut self, graph: Graph<'_>) {
        let mut results = Vec::new();
        if graph.owner().is_none() {
            results.extend(
                graph
                    .outputs()
                    .filter_map(|output| Some(output.producer()?.0.id())),
            );
            results.sort_unstable();
        }
        for &id in graph.execution_order().iter() {
            let node = graph.model.node(id);
            let holds_shown = self.classify_subgraphs(node);
            let is_shown = holds_shown
                || self.data_reads(node).next().is_some()
                || is_lookup(node)
                || node.is(Property::Random)
                || results.binary_search(&id).is_ok();
            self.hidden[id.index()] = !is_shown;
        }
    }

    /// Classifies the nodes of the subgraphs, and returns whether any of them is shown.
    fn classify_subgraphs(&mut self, node: Node<'_>) -> bool {
        let mut holds_shown = false;
        let mut captured = Vec::new();
        for graph in node.subgraphs() {
            self.classify(graph);
            holds_shown |= graph.nodes().any(|inner| !self.hides(inner.id()));
            let read = graph.nodes().flat_map(|inner| self.data_reads(inner));
            let returned = graph.outputs().filter(|&output| self.is_data(output));
            captured.extend(
                read.chain(returned)
                    .filter(|value| value.graph() != graph)
                    .map(Value::id),
            );
        }
        if !captured.is_empty() {
            captured.sort_unstable();
            captured.dedup();
            self.captured.insert(node.id(), captured);
        }
        holds_shown
    }
}

/// Position embeddings are looked up by sizes alone, and are part of the network all the same.
pub fn is_lookup(node: Node<'_>) -> bool {
    let table = || {
        let table = node.input_at(0)?;
        match table.producer() {
            Some((producer, _)) if producer.is(Property::Dequantises) => {
                producer.input_at(0)?.tensor()
            }
            _ => table.tensor(),
        }
    };
    node.is(Property::LooksUp)
        && table().is_some_and(|table| {
            let holds_indices = matches!(
                table.dtype(),
                Some(DType::Int32 | DType::Int64 | DType::Bool)
            );
            table.dims().len() == 2 && !holds_indices
        })
}
