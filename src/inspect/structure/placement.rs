//! Gives every node a scope: the one that is stated, or else that of its weights or neighbours.

use hashbrown::HashSet;

use super::auxiliary::AuxiliaryNodes;
use super::exporters::{split_at_dot, stated_scope};
use super::layers::{has_weights, is_quantiser};
use super::scopes::{ScopeId, Scopes};
use super::weights::conversion_chain;
use crate::ir::{Graph, Model, Node, NodeId, Value};
use crate::ops::{Binary, Property};

/// `None` if the names say too little.
pub fn scopes(model: &Model, plumbing: &AuxiliaryNodes, positions: &[u32]) -> Option<Scopes> {
    let mut placer = Placer {
        plumbing,
        positions,
        scopes: Scopes::new(model),
        homes: vec![None; model.node_id_count()],
    };
    for node in model.graphs().flat_map(Graph::nodes) {
        placer.homes[node.id().index()] = stated_scope(node, &mut placer.scopes);
    }
    if placer.scopes.is_flat() {
        placer.by_dotted_names(model);
    }
    if placer.scopes.is_flat() {
        placer.by_weights(model);
        // Older PyTorch keeps the names of only the few weights that it has not folded.
        let layers = || placer.shown(model).filter(|&node| has_weights(node));
        let placed = layers().filter(|&node| placer.home(node).is_some()).count();
        if placer.scopes.is_flat() || 2 * placed < layers().count() {
            return None;
        }
    }
    for graph in model.graphs() {
        let order = graph.execution_order();
        let nodes = || order.iter().map(|&id| model.node(id));
        if nodes().any(|node| placer.home(node).is_none()) {
            let nodes: Vec<_> = nodes().collect();
            placer.place_quantised(&nodes);
            placer.between_neighbours(&nodes);
            placer.with_readers(&nodes);
        }
        for node in nodes() {
            let home = placer.home(node).unwrap_or(ScopeId::root(graph.id()));
            placer.scopes.put(node.id(), home);
        }
    }
    Some(placer.scopes)
}

pub(super) struct Placer<'a> {
    plumbing: &'a AuxiliaryNodes,
    positions: &'a [u32],
    pub scopes: Scopes,
    /// By node, its scope once it has one.
    pub homes: Vec<Option<ScopeId>>,
}

/// A node that has a scope. The one that runs first is the smaller.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlacedNode {
    turn: usize,
    scope: ScopeId,
}

impl<'a> Placer<'a> {
    pub fn home(&self, node: Node<'_>) -> Option<ScopeId> {
        self.homes[node.id().index()]
    }

    fn shown<'m>(&self, model: &'m Model) -> impl Iterator<Item = Node<'m>> + use<'a, 'm> {
        let plumbing = self.plumbing;
        let nodes = model.graphs().flat_map(Graph::nodes);
        nodes.filter(|node| !plumbing.hides(node.id()))
    }

    fn put_in_module(&mut self, node: Node<'_>, module: &str) {
        let root = ScopeId::root(node.graph().id());
        let enter = |scope, name| self.scopes.enter(scope, name);
        self.homes[node.id().index()] = Some(module_names(module).fold(root, enter));
    }

    /// A dot also stands in names that are only numbered. So most nodes must have a module, and
    /// the outermost modules must gather them.
    fn by_dotted_names(&mut self, model: &Model) {
        let own = || self.shown(model).filter(|&node| !is_quantiser(node));
        let modules = || own().filter_map(|node| Some(split_at_dot(node.name())?.0));
        let count = modules().count();
        let outermost: HashSet<_> = modules().map(|it| it.split('.').next()).collect();
        let first = modules().next();
        let are_several = modules().any(|module| Some(module) != first);
        if 2 * count > own().count() && 2 * outermost.len() <= count && are_several {
            for node in self.shown(model) {
                if let Some((module, _)) = split_at_dot(node.name()) {
                    self.put_in_module(node, module);
                }
            }
        }
    }

    fn by_weights(&mut self, model: &Model) {
        for node in self.shown(model) {
            let mut inputs = node.inputs();
            if let Some(module) = inputs.find_map(|port| module_of(port.value(), node.id())) {
                self.put_in_module(node, module);
            }
        }
        // A transposed weight has lost its name, but the bias that is added next has not.
        for node in self
            .shown(model)
            .filter(|node| node.is(Property::MatrixProduct))
        {
            let mut readers = node.successors();
            if let (None, Some(reader), None) = (self.home(node), readers.next(), readers.next())
                && reader.is(Property::Combines(Binary::Add))
                && reader.graph() == node.graph()
            {
                self.homes[node.id().index()] = self.home(reader);
            }
        }
    }

    /// The positions in execution order of the nodes of the same graph whose data `node` reads.
    fn producers(&self, node: Node<'_>) -> impl Iterator<Item = usize> {
        let own = self
            .plumbing
            .data_reads(node)
            .filter(move |value| value.graph() == node.graph());
        own.filter_map(|value| Some(self.positions[value.producer()?.0.id().index()] as usize))
    }

    /// A shown node goes where the nearest placed nodes above and below it meet.
    fn between_neighbours(&mut self, nodes: &[Node<'_>]) {
        let placed = |turn: usize| {
            Some(PlacedNode {
                turn,
                scope: self.home(nodes[turn])?,
            })
        };
        let mut above = vec![None; nodes.len()];
        for (turn, &node) in nodes.iter().enumerate() {
            let found = self
                .producers(node)
                .filter_map(|producer| placed(producer).or(above[producer]));
            above[turn] = found.max();
        }
        let mut below: Vec<Option<PlacedNode>> = vec![None; nodes.len()];
        for (turn, &node) in nodes.iter().enumerate().rev() {
            let found = placed(turn).or(below[turn]);
            for producer in self.producers(node) {
                below[producer] = below[producer].into_iter().chain(found).min();
            }
        }
        for (turn, &node) in nodes.iter().enumerate() {
            if self.home(node).is_none() && !self.plumbing.hides(node.id()) {
                let root = ScopeId::root(node.graph().id());
                let meeting = above[turn]
                    .zip(below[turn])
                    .map(|(a, b)| self.scopes.common(a.scope, b.scope));
                self.homes[node.id().index()] = meeting.or(Some(root));
            }
        }
    }

    /// An auxiliary node goes with the nodes that it serves.
    fn with_readers(&mut self, nodes: &[Node<'_>]) {
        for &node in nodes.iter().rev() {
            if self.home(node).is_some() {
                continue;
            }
            let homes = node
                .successors()
                .filter(|reader| reader.graph() == node.graph())
                .filter_map(|reader| self.home(reader));
            self.homes[node.id().index()] = homes.reduce(|a, b| self.scopes.common(a, b));
        }
    }
}

/// `encoder.dense`, if `reader` alone reads the value and it is `encoder.dense.weight`.
pub(super) fn module_of(value: Value<'_>, reader: NodeId) -> Option<&str> {
    let mut reader = reader;
    for form in conversion_chain(value) {
        if form.consumers().any(|(node, _)| node.id() != reader) {
            return None;
        }
        if form.tensor().is_some() {
            let (module, part) = form.name().rsplit_once('.')?;
            return (part.starts_with("weight") || part.starts_with("bias")).then_some(module);
        }
        reader = form.producer()?.0.id();
    }
    None
}

/// `encoder.layer.0.dense` as `encoder`, `layer.0` and `dense`.
pub(super) fn module_names(module: &str) -> impl Iterator<Item = &str> {
    let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = module.split('.').peekable();
    let mut start = 0;
    let names = std::iter::from_fn(move || {
        let name = parts.next()?;
        let number = parts.next_if(|&next| is_number(next) && !is_number(name));
        let end = start + name.len() + number.map_or(0, |number| number.len() + 1);
        Some(&module[std::mem::replace(&mut start, end + 1)..end])
    });
    names.filter(|name| !name.is_empty())
}
