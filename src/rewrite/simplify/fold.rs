//! Computes ahead of time what follows from constants and fixed sizes, as far as the file can bear.
//!
//! Sizes are known before anything is computed. Nodes that hang together are judged together, since
//! only what leaves such a cluster is stored, and the weights that only it reads are freed.

use std::collections::{BTreeMap, BinaryHeap};

use hashbrown::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;

use super::compute;
use super::facts::Facts;
use super::pass::{PassContext, Simplification};
use crate::base::error::Result;
use crate::ir::{Node, NodeId, Value, ValueId};
use crate::kernels::WideArray;
use crate::rewrite::plan::WeightData;

/// A smaller weight is shared by many nodes, and does not tie them together.
const MIN_CREDITED_BYTES: i64 = 64;
/// After a node has refused its inputs, the rest is tried again without it.
const MAX_ATTEMPTS: usize = 8;

/// Stands for the size of a value whose input is no longer folded.
const MUST_STAY: i64 = i64::MAX;

struct Folding<'m> {
    facts: &'m Facts<'m>,
    /// By node.
    is_folded: Vec<bool>,
    /// By value: how many outputs, and inputs of nodes that stay, take it.
    use_counts: Vec<u32>,
}

#[derive(Default)]
struct Cluster<'m> {
    /// In execution order.
    nodes: Vec<Node<'m>>,
    growth: i64,
}

pub fn constants(pass: &mut PassContext<'_, '_>) -> Result<()> {
    let mut refused = HashSet::new();
    for attempt in 1..=MAX_ATTEMPTS {
        let mut folding = Folding::new(pass.facts, &refused);
        let mut clusters = folding.clusters();
        clusters.sort_by_key(|cluster| cluster.growth);
        let mut room = match clusters.last() {
            Some(largest) if largest.growth > 0 => pass.budget.room(pass.facts.model)?,
            _ => 0,
        };
        let mut done = Vec::new();
        let refused_before = refused.len();
        for mut cluster in clusters {
            folding.trim(&mut cluster, room);
            match folding.evaluate(&cluster, pass)? {
                Evaluated::Weights(weights) => {
                    room -= cluster.growth.max(0);
                    done.push((cluster, weights));
                }
                Evaluated::Refused(nodes) => refused.extend(nodes),
            }
        }
        if refused.len() == refused_before || attempt == MAX_ATTEMPTS {
            done.into_iter()
                .for_each(|(cluster, weights)| store(pass, &cluster, weights));
            break;
        }
    }
    Ok(())
}

enum Evaluated {
    /// The results of a cluster that are to be stored.
    Weights(Vec<(ValueId, WeightData)>),
    /// The cluster's nodes that could not be computed.
    Refused(Vec<NodeId>),
}

fn store(
    pass: &mut PassContext<'_, '_>,
    cluster: &Cluster<'_>,
    weights: Vec<(ValueId, WeightData)>,
) {
    if !weights.is_empty() {
        for _ in &cluster.nodes {
            pass.note(Simplification::Folded);
        }
        pass.budget.spend(cluster.growth);
    }
    for (id, data) in weights {
        let value = pass.facts.model.value(id);
        pass.wiring.detach(value);
        pass.wiring.plan.store(value, data);
    }
}

impl<'m> Folding<'m> {
    fn new(facts: &'m Facts<'m>, refused: &HashSet<NodeId>) -> Self {
        let model = facts.model;
        let mut folding = Self {
            facts,
            is_folded: vec![false; model.node_id_count()],
            use_counts: vec![0; model.value_id_count()],
        };
        for node in facts.nodes() {
            let inputs = || {
                node.inputs()
                    .map(|port| port.value())
                    .filter(|value| !value.is_skipped())
            };
            let is_constant = |value| folding.is_result(value) || facts.constant(value).is_some();
            let is_folded = folding.is_inferred(node)
                || !refused.contains(&node.id())
                    && inputs().all(is_constant)
                    && compute::is_possible(facts, node);
            folding.is_folded[node.id().index()] = is_folded;
            if !is_folded {
                inputs().for_each(|value| folding.use_counts[value.id().index()] += 1);
            }
        }
        for output in model.graphs().flat_map(|graph| graph.outputs()) {
            folding.use_counts[output.id().index()] += 1;
        }
        folding
    }

    /// Whether inference knows the node's results, so that its inputs need not be constant.
    fn is_inferred(&self, node: Node<'_>) -> bool {
        node.writes().next().is_some()
            && node
                .writes()
                .all(|value| compute::is_inferred(self.facts, value))
    }

    fn folded_producer<'v>(&self, value: Value<'v>) -> Option<Node<'v>> {
        let (node, _) = value.producer()?;
        self.is_folded[node.id().index()].then_some(node)
    }

    fn is_result(&self, value: Value<'_>) -> bool {
        self.folded_producer(value).is_some()
    }

    /// What the file gains if this input of a folded node has to be there.
    fn bytes(&self, value: Value<'_>) -> i64 {
        match self.facts.constant(value) {
            Some(weight) => Some(weight.byte_count().min(1 << 40) as i64)
                .filter(|&bytes| bytes >= MIN_CREDITED_BYTES)
                .unwrap_or(0),
            None if self.is_result(value) => compute::bytes(self.facts, value).unwrap_or(0),
            None => 0,
        }
    }

    fn is_used_outside(&self, value: &Value<'_>) -> bool {
        self.use_counts[value.id().index()] > 0
    }

    /// The bytes of the node's results that have to be stored.
    fn stored_bytes(&self, node: Node<'_>) -> i64 {
        let stored = node.writes().filter(|value| self.is_used_outside(value));
        stored.map(|value| self.bytes(value)).sum()
    }

    fn clusters(&self) -> Vec<Cluster<'m>> {
        let folded = || {
            self.facts
                .nodes()
                .filter(|node| self.is_folded[node.id().index()])
        };
        let mut sets = UnionFind::<u32>::new(self.is_folded.len());
        let mut first_readers = HashMap::new();
        let mut growths = HashMap::<NodeId, i64>::new();
        for node in folded() {
            let growth = growths.entry(node.id()).or_default();
            *growth = self.stored_bytes(node);
            for input in node.inputs().map(|port| port.value()) {
                let other = match self.folded_producer(input) {
                    Some(producer) => producer.id(),
                    None if self.bytes(input) == 0 => continue,
                    None => *first_readers.entry(input.id()).or_insert_with(|| {
                        if !self.is_used_outside(&input) {
                            *growth -= self.bytes(input);
                        }
                        node.id()
                    }),
                };
                sets.union(node.id().0, other.0);
            }
        }
        let mut clusters = BTreeMap::<_, Cluster<'m>>::new();
        for node in folded() {
            let cluster = clusters.entry(sets.find_mut(node.id().0)).or_default();
            cluster.nodes.push(node);
            cluster.growth += growths[&node.id()];
        }
        clusters.into_values().collect()
    }

    /// Leaves the largest results to be computed at run time, until the rest fits.
    fn trim(&mut self, cluster: &mut Cluster<'m>, room: i64) {
        let results = cluster.nodes.iter().flat_map(|node| node.writes());
        let stored = results.filter(|value| self.is_used_outside(value));
        let mut largest: BinaryHeap<_> = stored
            .map(|value| (self.bytes(value), value.id()))
            .collect();
        while let Some((bytes, id)) = largest.pop()
            && (cluster.growth > room || bytes == MUST_STAY)
        {
            let value = self.facts.model.value(id);
            let Some(node) = self.folded_producer(value) else {
                continue;
            };
            cluster.growth -= self.stored_bytes(node);
            self.is_folded[node.id().index()] = false;
            // What was to be computed from it has to stay too.
            for reader in node.successors().filter(|&next| !self.is_inferred(next)) {
                largest.extend(reader.writes().map(|value| (MUST_STAY, value.id())));
            }
            for input in node.inputs().map(|port| port.value()) {
                if !self.is_used_outside(&input) {
                    cluster.growth += self.bytes(input);
                    largest.push((self.bytes(input), input.id()));
                }
                self.use_counts[input.id().index()] += 1;
            }
        }
        cluster
            .nodes
            .retain(|node| self.is_folded[node.id().index()]);
    }

    fn evaluate(&self, cluster: &Cluster<'m>, pass: &mut PassContext<'m, '_>) -> Result<Evaluated> {
        let operands = |node: Node<'m>| {
            let ids = if self.is_inferred(node) {
                &[]
            } else {
                node.input_ids()
            };
            ids.iter()
                .map(move |&id| node.model.value(id))
                .filter(|&value| self.is_result(value))
        };
        let mut uses_left = HashMap::<ValueId, usize>::new();
        for operand in cluster.nodes.iter().flat_map(|&node| operands(node)) {
            *uses_left.entry(operand.id()).or_default() += 1;
        }
        let mut live = HashMap::<ValueId, WideArray>::new();
        let mut weights = Vec::new();
        let mut refused = Vec::new();
        for &node in &cluster.nodes {
            if !operands(node).all(|operand| live.contains_key(&operand.id())) {
                continue;
            }
            let results = if self.is_inferred(node) {
                node.writes()
                    .map(|value| compute::inferred(self.facts, value))
                    .collect()
            } else {
                compute::run(self.facts, node, &live)
            };
            refused.extend(results.is_none().then_some(node.id()));
            for operand in operands(node) {
                if uses_left
                    .get_mut(&operand.id())
                    .is_some_and(|left| std::mem::replace(left, *left - 1) == 1)
                {
                    live.remove(&operand.id());
                }
            }
            for (value, array) in node.writes().zip(results.into_iter().flatten()) {
                if self.is_used_outside(&value) {
                    weights.push((value.id(), compute::encode(&array, pass.spill)?));
                }
                if uses_left.contains_key(&value.id()) {
                    live.insert(value.id(), array);
                }
            }
        }
        Ok(if refused.is_empty() {
            Evaluated::Weights(weights)
        } else {
            Evaluated::Refused(refused)
        })
    }
}
