//! Finds the sibling scopes that have the same structure.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashMap};
use smallvec::SmallVec;

use super::auxiliary::AuxiliaryNodes;
use super::layers::is_quantiser;
use super::scopes::{ScopeId, Scopes};
use super::weights::weight_behind;
use crate::ir::{AttributeValue, DType, Graph, Model, Node, NodeId, Value};

/// More conversions in a row than any quantiser makes.
const MAX_CONVERSIONS: usize = 8;

pub fn find(model: &Model, plumbing: &AuxiliaryNodes, positions: &[u32], scopes: &mut Scopes) {
    if scopes.is_flat() {
        return;
    }
    let mut scope_hasher = ScopeHasher::new(model, plumbing);
    for parent in scopes.ids() {
        if scopes[parent].children.len() < 2 {
            continue;
        }
        let mut firsts = HashMap::new();
        for child in scopes[parent].children.clone() {
            let mut nodes = scopes.nodes_within(child);
            nodes.retain(|&node| scope_hasher.counts(model.node(node)));
            if nodes.is_empty() {
                continue;
            }
            nodes.sort_by_key(|node| positions[node.index()]);
            let first = *firsts
                .entry(scope_hasher.signature(child, &nodes))
                .or_insert(child);
            scopes[child].same_as = (first != child).then_some(first);
        }
    }
}

/// The node that computed the value, before any quantising.
fn origin(value: Value<'_>) -> Option<NodeId> {
    let producers =
        std::iter::successors(value.producer(), |(node, _)| node.input_at(0)?.producer());
    let (node, _) = producers
        .take(MAX_CONVERSIONS)
        .find(|&(node, _)| !is_quantiser(node))?;
    Some(node.id())
}

/// The sizes of a weight. Lists of sizes and axes are not weights.
fn weight_dims(value: Value<'_>) -> Option<&[i64]> {
    let tensor = weight_behind(value)?.tensor()?;
    (tensor.dtype() != Some(DType::Int64)).then(|| tensor.dims())
}

/// What holds for a node in any scope.
#[derive(Clone, Default)]
struct NodeSummary {
    /// The hash of the node's operator, attributes and weights' shapes.
    hash: u64,
    has_weight: bool,
    /// By argument, the counted node that it comes from.
    origins: SmallVec<[Option<NodeId>; 2]>,
    read_count: u32,
}

/// What holds for a node in the scope that is being hashed.
#[derive(Clone, Copy, Default)]
struct StateInScope {
    scope: Option<ScopeId>,
    has_weight_above: bool,
    reads_inside: u32,
    reads_by_shared: u32,
    /// `None` if the node is shared with other scopes.
    hash: Option<u64>,
}

struct ScopeHasher<'a> {
    plumbing: &'a AuxiliaryNodes,
    hasher: DefaultHashBuilder,
    facts: Vec<NodeSummary>,
    states: Vec<StateInScope>,
}

impl<'a> ScopeHasher<'a> {
    fn new(model: &Model, plumbing: &'a AuxiliaryNodes) -> Self {
        let mut scope_hasher = Self {
            plumbing,
            hasher: DefaultHashBuilder::default(),
            facts: vec![NodeSummary::default(); model.node_id_count()],
            states: vec![StateInScope::default(); model.node_id_count()],
        };
        for graph in model.graphs() {
            for node in graph.nodes() {
                if scope_hasher.counts(node) {
                    scope_hasher.summarise(node);
                }
            }
            for node in graph.outputs().filter_map(origin) {
                scope_hasher.facts[node.index()].read_count += 1;
            }
        }
        scope_hasher
    }

    /// A quantiser is named after its input, which may put it into the layer before.
    fn counts(&self, node: Node<'_>) -> bool {
        !self.plumbing.hides(node.id()) && !is_quantiser(node)
    }

    fn summarise(&mut self, node: Node<'_>) {
        let mut hasher = self.hasher.build_hasher();
        hash_operation(node, &mut hasher);
        for graph in node.subgraphs() {
            self.hash_operators(graph).hash(&mut hasher);
        }
        let mut has_weight = false;
        let mut origins = SmallVec::new();
        for (slot, port) in node.inputs().enumerate() {
            let dims = weight_dims(port.value());
            dims.hash(&mut hasher);
            has_weight |= dims.is_some_and(|dims| dims.iter().any(|&size| size != 1));
            let origin = origin(port.value())
                .filter(|&origin| node.op().reads_elements(slot) && !self.plumbing.hides(origin));
            if let Some(origin) = origin {
                self.facts[origin.index()].read_count += 1;
            }
            origins.push(origin);
        }
        let facts = &mut self.facts[node.id().index()];
        facts.hash = hasher.finish();
        facts.has_weight = has_weight;
        facts.origins = origins;
    }

    /// A hash of the operators that a subgraph shows, in any order.
    fn hash_operators(&self, graph: Graph<'_>) -> u64 {
        let counted = graph.walk().nodes().filter(|&node| self.counts(node));
        counted
            .map(|node| self.hasher.hash_one(node.op_type()))
            .fold(0, u64::wrapping_add)
    }

    /// A hash of the scope's structure. `nodes` are its counted nodes, in execution order.
    fn signature(&mut self, scope: ScopeId, nodes: &[NodeId]) -> u64 {
        self.count_inner_reads(scope, nodes);
        let kept = self.without_shared(scope, nodes);
        let mut hashes = Vec::with_capacity(kept.len());
        for node in kept.into_iter().rev() {
            let facts = &self.facts[node.index()];
            let mut hasher = self.hasher.build_hasher();
            facts.hash.hash(&mut hasher);
            for origin in &facts.origins {
                let state = origin.map(|origin| self.states[origin.index()]);
                state
                    .filter(|state| state.scope == Some(scope))
                    .and_then(|state| state.hash)
                    .hash(&mut hasher);
            }
            self.states[node.index()].hash = Some(hasher.finish());
            hashes.push(hasher.finish());
        }
        hashes.sort_unstable();
        self.hasher.hash_one(hashes)
    }

    fn count_inner_reads(&mut self, scope: ScopeId, nodes: &[NodeId]) {
        for node in nodes {
            let facts = &self.facts[node.index()];
            let mut has_weight_above = facts.has_weight;
            for origin in facts.origins.iter().flatten() {
                let state = &mut self.states[origin.index()];
                if state.scope == Some(scope) {
                    state.reads_inside += 1;
                    has_weight_above |= state.has_weight_above;
                }
            }
            self.states[node.index()] = StateInScope {
                scope: Some(scope),
                has_weight_above,
                ..StateInScope::default()
            };
        }
    }

    /// The nodes without those that other scopes share, last first. Exporters merge equal nodes, so
    /// the first layer holds some for all the others.
    fn without_shared(&mut self, scope: ScopeId, nodes: &[NodeId]) -> Vec<NodeId> {
        let mut kept = Vec::with_capacity(nodes.len());
        for &node in nodes.iter().rev() {
            let facts = &self.facts[node.index()];
            let state = self.states[node.index()];
            let is_shared = state.reads_inside < facts.read_count;
            let serves_only_shared = state.reads_by_shared == facts.read_count;
            if state.has_weight_above
                || state.reads_inside == 0
                || !(is_shared || serves_only_shared)
            {
                kept.push(node);
                continue;
            }
            for origin in facts.origins.iter().flatten() {
                let state = &mut self.states[origin.index()];
                state.reads_by_shared += u32::from(state.scope == Some(scope));
            }
        }
        kept
    }
}

/// Feeds the node's operator and attributes to `hasher`.
pub fn hash_operation(node: Node<'_>, hasher: &mut impl Hasher) {
    (node.domain(), node.op_type()).hash(hasher);
    let mut attributes: SmallVec<[_; 8]> = node.attributes().collect();
    attributes.sort_by_key(|attribute| attribute.name());
    for attribute in attributes {
        attribute.name().hash(hasher);
        match attribute.value() {
            AttributeValue::Int(number) => number.hash(hasher),
            AttributeValue::Ints(numbers) => numbers.hash(hasher),
            AttributeValue::Float(number) => number.to_bits().hash(hasher),
            AttributeValue::Floats(numbers) => numbers
                .iter()
                .for_each(|number| number.to_bits().hash(hasher)),
            AttributeValue::String(text) => text.hash(hasher),
            AttributeValue::Strings(texts) => texts.iter().for_each(|text| text.hash(hasher)),
            AttributeValue::Tensor(id) => node.model.tensor(id).dims().hash(hasher),
            // They hold ids, which differ between equal nodes.
            AttributeValue::Tensors(_) | AttributeValue::Graph(_) | AttributeValue::Graphs(_) => {}
            other => format!("{other:?}").hash(hasher),
        }
    }
}
