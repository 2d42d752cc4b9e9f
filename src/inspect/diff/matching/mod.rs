//! Pairs the nodes and values of two models: by name, by their weights, and by their place in the graph.
//!
//! Surer evidence comes first. Each pass takes time in proportion to the graph, and a pair spreads
//! along each edge once.

mod evidence;
mod propagate;

use std::collections::VecDeque;
use std::hash::Hash;

use hashbrown::HashMap;

use crate::ir::{Graph, GraphId, Model, Node, NodeId, Port, Value, ValueId};
use crate::ops::Property;

/// A weight's first elements, by which it is told from others.
const SAMPLE: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Names {
    Trusted,
    /// An exporter that counts its nodes gives the same name to another once one is inserted.
    Ignored,
}

pub struct Matching<'m> {
    names: Names,
    models: [&'m Model; 2],
    nodes: [Vec<Option<NodeId>>; 2],
    values: [Vec<Option<ValueId>>; 2],
    partner_graphs: HashMap<GraphId, GraphId>,
    pub graphs: Vec<[Graph<'m>; 2]>,
    /// Pairs whose producers, and whose consumers, are still to be looked at.
    backward: VecDeque<[Node<'m>; 2]>,
    forward: Vec<[Value<'m>; 2]>,
    /// Values in the same place whose producers are different operators.
    frontier: Vec<[Value<'m>; 2]>,
}

/// What becomes of several items of one side that have the same key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ties {
    Skip,
    InOrder,
}

/// The pairs of items with equal keys.
fn pairs<T: Copy, K: Hash + Eq>(
    sides: [Vec<T>; 2],
    ties: Ties,
    key: impl Fn(usize, T) -> Option<K>,
) -> Vec<[T; 2]> {
    if sides.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    // For each key: the next item of the second side that has it, and how often each side has it.
    let mut groups = HashMap::<K, (Option<usize>, [u32; 2])>::with_capacity(sides[1].len());
    let mut next = vec![None; sides[1].len()];
    for (index, &item) in sides[1].iter().enumerate().rev() {
        if let Some((first, counts)) = key(1, item).map(|key| groups.entry(key).or_default()) {
            next[index] = first.replace(index);
            counts[1] += 1;
        }
    }
    if ties == Ties::Skip {
        for &item in &sides[0] {
            if let Some((_, counts)) = key(0, item).and_then(|key| groups.get_mut(&key)) {
                counts[0] += 1;
            }
        }
    }
    let partner = |&item: &T| {
        let (first, _) = groups
            .get_mut(&key(0, item)?)
            .filter(|(_, counts)| ties == Ties::InOrder || *counts == [1, 1])?;
        let index = std::mem::replace(first, next[(*first)?])?;
        Some([item, sides[1][index]])
    };
    sides[0].iter().filter_map(partner).collect()
}

fn operator<'m>(node: Node<'m>) -> (&'m str, &'m str) {
    (node.domain(), node.op_type())
}

fn sample<'m>(value: Value<'m>) -> Option<(&'m [i64], String)> {
    let tensor = value.tensor()?;
    let elements = tensor.elements(0..SAMPLE).ok()?;
    Some((tensor.dims(), crate::base::text::join(elements, " ")))
}

impl<'m> Matching<'m> {
    /// With names or without, whichever leaves fewer differences.
    pub fn new(models: [&'m Model; 2]) -> Self {
        let by_name = Self::with(models, Names::Trusted);
        let misfits = by_name.misfits();
        if misfits == 0 {
            return by_name;
        }
        let by_structure = Self::with(models, Names::Ignored);
        if by_structure.misfits() + by_structure.other_constants()
            < misfits + by_name.other_constants()
        {
            by_structure
        } else {
            by_name
        }
    }

    /// The nodes without a partner, and the operators and wires that differ.
    fn misfits(&self) -> usize {
        let of_pair = |a: Node<'m>| {
            let b = self.node(0, a)?;
            // A quantised operator has other ports, so its wires say nothing.
            if a.is(Property::ComputesOnIntegers) != b.is(Property::ComputesOnIntegers) {
                return Some(1);
            }
            let is_rewired = |(a, b): &(Port<'m>, Port<'m>)| {
                !a.value().is_skipped() && self.value(0, a.value()) != Some(b.value())
            };
            let rewired = a.inputs().zip(b.inputs()).filter(is_rewired).count();
            Some(usize::from(operator(a) != operator(b)) + rewired)
        };
        let partners = self.nodes.iter().flatten();
        let lone = partners.filter(|partner| partner.is_none()).count();
        let nodes = self.models[0].graphs().flat_map(Graph::nodes);
        lone + nodes.filter_map(of_pair).sum::<usize>()
    }

    /// The paired constants that start otherwise, though they are of one type.
    fn other_constants(&self) -> usize {
        let differs = |a: Value<'m>| {
            let b = self.value(0, a).filter(|b| {
                b.tensor().map(|tensor| tensor.dtype()) == a.tensor().map(|tensor| tensor.dtype())
            })?;
            Some(sample(a) != sample(b))
        };
        self.models[0]
            .weights()
            .filter(|&(value, _)| differs(value) == Some(true))
            .count()
    }

    fn with(models: [&'m Model; 2], names: Names) -> Self {
        let nodes = models.map(|model| vec![None; model.node_id_count()]);
        let values = models.map(|model| vec![None; model.value_id_count()]);
        let mut matching = Self {
            names,
            models,
            nodes,
            values,
            partner_graphs: Default::default(),
            graphs: Default::default(),
            backward: Default::default(),
            forward: Default::default(),
            frontier: Default::default(),
        };
        matching.pair_graphs(models.map(Model::main_graph));
        let functions = models.map(|model| model.functions().collect());
        for functions in pairs(functions, Ties::InOrder, |_, of| Some(of.label())) {
            matching.pair_graphs(functions.map(|function| function.body()));
        }
        let mut done = 0;
        while let Some(&graphs) = matching.graphs.get(done) {
            matching.match_within(graphs);
            done += 1;
        }
        matching
    }

    /// The partner of a node of the model at `side`.
    pub fn node(&self, side: usize, node: Node<'_>) -> Option<Node<'m>> {
        self.nodes[side][node.id().index()].map(|id| self.models[1 - side].node(id))
    }

    pub fn value(&self, side: usize, value: Value<'_>) -> Option<Value<'m>> {
        self.values[side][value.id().index()].map(|id| self.models[1 - side].value(id))
    }

    fn pair_graphs(&mut self, graphs: [Graph<'m>; 2]) {
        self.partner_graphs.insert(graphs[0].id(), graphs[1].id());
        self.graphs.push(graphs);
    }

    fn are_paired(&self, [a, b]: [Graph<'_>; 2]) -> bool {
        self.partner_graphs.get(&a.id()) == Some(&b.id())
    }

    pub fn pair_values(&mut self, [a, b]: [Value<'m>; 2]) {
        if !a.is_skipped()
            && !b.is_skipped()
            && self.value(0, a).is_none()
            && self.value(1, b).is_none()
        {
            self.values[0][a.id().index()] = Some(b.id());
            self.values[1][b.id().index()] = Some(a.id());
            self.forward.push([a, b]);
        }
    }

    /// Returns whether both were free to be paired.
    fn pair_nodes(&mut self, nodes @ [a, b]: [Node<'m>; 2]) -> bool {
        if self.node(0, a).is_some()
            || self.node(1, b).is_some()
            || !self.are_paired(nodes.map(Node::graph))
        {
            return false;
        }
        self.nodes[0][a.id().index()] = Some(b.id());
        self.nodes[1][b.id().index()] = Some(a.id());
        for (a, b) in a.outputs().zip(b.outputs()) {
            self.pair_values([a.value(), b.value()]);
        }
        if a.subgraphs().next().is_some() {
            let subgraphs = nodes.map(|node| node.subgraphs().collect());
            for graphs in pairs(subgraphs, Ties::InOrder, |_, graph| Some(graph.role())) {
                self.pair_graphs(graphs);
            }
        }
        self.backward.push_back(nodes);
        true
    }

    fn nodes_by<K: Hash + Eq>(
        &mut self,
        graphs: [Graph<'m>; 2],
        ties: Ties,
        key: impl Fn(usize, Node<'m>) -> Option<K>,
    ) {
        let free = [0, 1].map(|side| {
            let is_free = |node: &Node<'m>| self.node(side, *node).is_none();
            graphs[side].nodes().filter(is_free).collect()
        });
        for nodes in pairs(free, ties, key) {
            self.pair_nodes(nodes);
        }
    }

    fn values_by<K: Hash + Eq>(
        &mut self,
        values: &[Vec<Value<'m>>; 2],
        key: impl Fn(Value<'m>) -> K,
    ) {
        let free = [0, 1].map(|side| {
            let is_free = |value: &Value<'m>| self.value(side, *value).is_none();
            values[side].iter().copied().filter(is_free).collect()
        });
        for values in pairs(free, Ties::InOrder, |_, value| Some(key(value))) {
            self.pair_values(values);
        }
    }

    fn match_within(&mut self, graphs: [Graph<'m>; 2]) {
        let inputs = graphs.map(|graph| graph.inputs().collect());
        // A subgraph's inputs are bound by position, whatever they are called.
        if graphs[0].is_main() || graphs[0].formal_inputs().len() != graphs[1].formal_inputs().len()
        {
            self.values_by(&inputs, Value::name);
        }
        for (a, b) in inputs[0].iter().zip(&inputs[1]) {
            self.pair_values([*a, *b]);
        }
        if self.names == Names::Trusted {
            self.by_names(graphs);
        }
        self.by_weights(graphs);
        self.by_ancestry(graphs, Ties::Skip);
        for (a, b) in graphs[0].outputs().zip(graphs[1].outputs()) {
            self.follow([a, b]);
        }
        self.propagate();
        while let Some(values) = self.frontier.pop() {
            self.bridge(values);
            self.propagate();
        }
        self.by_ancestry(graphs, Ties::InOrder);
        if self.names == Names::Trusted {
            self.nodes_by(graphs, Ties::InOrder, |_, node| {
                evidence::first_output(node)
            });
        }
        self.propagate();
    }
}
