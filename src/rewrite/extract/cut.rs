//! Decides which nodes and weights a part of a model holds, and what its inputs are.

use hashbrown::{HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::ir::{Graph, Model, Node, NodeId, Value, ValueId, ValueKind};
use crate::ops::Property;

pub struct Cut<'m> {
    /// The innermost graph that it takes from.
    pub graph: Graph<'m>,
    /// In topological order.
    pub nodes: Vec<Node<'m>>,
    pub weights: HashSet<ValueId>,
    pub inputs: Vec<Value<'m>>,
    pub outputs: Vec<Value<'m>>,
    pub notes: Vec<String>,
}

/// The nodes of `graph` and of those around it, outermost first.
fn visible_nodes(graph: Graph<'_>) -> Vec<Node<'_>> {
    let scopes: Vec<_> = graph.scopes().collect();
    let order = |scope: &Graph<'_>| scope.execution_order().into_owned();
    let ids = scopes.iter().rev().flat_map(order);
    ids.map(|id| graph.model.node(id)).collect()
}

fn distinct<'m>(values: impl Iterator<Item = Value<'m>>) -> Vec<Value<'m>> {
    let mut seen = HashSet::new();
    values
        .filter(|value| !value.is_skipped() && seen.insert(value.id()))
        .collect()
}

struct Walker<'m> {
    visible: Vec<Node<'m>>,
    named: HashSet<ValueId>,
    /// The nodes that compute from weights alone, which are always taken along.
    constant: HashSet<NodeId>,
    kept: HashSet<NodeId>,
}

impl<'m> Walker<'m> {
    fn new(graph: Graph<'m>, from: &[Value<'m>]) -> Result<Self> {
        if graph.function().is_some() {
            return Err(Error::unsupported(
                "a function's body has no types of its own; extract a node that calls it",
            ));
        }
        let named: HashSet<_> = from.iter().map(|value| value.id()).collect();
        let visible = visible_nodes(graph);
        let mut constant = HashSet::new();
        for node in &visible {
            let is_constant = |value: Value<'_>| match value.producer() {
                Some((producer, _)) => constant.contains(&producer.id()),
                None => value.kind() == ValueKind::Initializer && !named.contains(&value.id()),
            };

            if !node.is(Property::Random)
                && node.reads().all(is_constant)
                && !node.writes().any(|value| named.contains(&value.id()))
            {
                constant.insert(node.id());
            }
        }
        Ok(Self {
            visible,
            named,
            constant,
            kept: HashSet::new(),
        })
    }

    /// Keeps the producers of `values`, and theirs, as far as they are constant or `wanted`.
    fn keep_upstream(
        &mut self,
        values: impl Iterator<Item = Value<'m>>,
        wanted: impl Fn(Node<'m>) -> bool,
    ) {
        let mut pending: Vec<_> = values.collect();
        while let Some(value) = pending.pop() {
            if let Some((node, _)) = value.producer()
                && !self.named.contains(&value.id())
                && (self.constant.contains(&node.id()) || wanted(node))
                && self.kept.insert(node.id())
            {
                pending.extend(node.reads());
            }
        }
    }

    fn finish(
        self,
        graph: Graph<'m>,
        from: Vec<Value<'m>>,
        outputs: Vec<Value<'m>>,
    ) -> Result<Cut<'m>> {
        let mut nodes = self.visible;
        nodes.retain(|node| self.kept.contains(&node.id()));
        let mut owners = graph.scopes().filter_map(Graph::owner);
        if let Some(owner) = owners.find(|owner| self.kept.contains(&owner.id())) {
            return Err(Error::input(format!(
                "a part cannot be inside {} and also hold all of it",
                owner.label()
            )));
        }
        let read = nodes.iter().flat_map(|node| node.reads());
        let needed = distinct(read.chain(outputs.iter().copied()));
        let mut inputs = Vec::new();
        let mut weights = HashSet::new();
        for value in needed {
            match value.producer() {
                _ if self.named.contains(&value.id()) => {}
                Some((producer, _)) if self.kept.contains(&producer.id()) => {}
                None if value.kind() == ValueKind::Initializer => drop(weights.insert(value.id())),
                _ => inputs.push(value),
            }
        }
        inputs.sort_by_key(|value| value.id());
        inputs.splice(0..0, from);

        let written = nodes.iter().flat_map(|node| node.writes());
        let mut names = HashSet::new();
        let stored = weights.iter().map(|&id| graph.model.value(id));
        let mut defined = inputs.iter().copied().chain(stored).chain(written);
        if let Some(twice) = defined.find(|value| !names.insert(value.name_id())) {
            return Err(Error::input(format!(
                "\"{}\" would be defined twice, by the part and from outside it; cut elsewhere",
                twice.name()
            )));
        }
        if outputs.is_empty() {
            return Err(Error::input("the part has no outputs"));
        }
        Ok(Cut {
            graph,
            nodes,
            weights,
            inputs,
            outputs,
            notes: Vec::new(),
        })
    }
}

impl<'m> Cut<'m> {
    /// What `to` needs, short of the nodes that compute `from`. Of the graphs around the innermost
    /// one, it takes only what depends on `from`.
    pub fn between(model: &'m Model, from: &[ValueId], to: &[ValueId]) -> Result<Self> {
        let [from, to] = [from, to].map(|ids| distinct(ids.iter().map(|&id| model.value(id))));
        let ends = || to.iter().chain(&from).copied();
        let graph = ends()
            .map(Value::graph)
            .max_by_key(|graph| graph.scopes().count())
            .unwrap_or(model.main_graph());
        if let Some(apart) =
            ends().find(|value| !graph.scopes().any(|scope| scope == value.graph()))
        {
            let place = format!("\"{}\" is in {}", apart.name(), apart.graph().path());
            return Err(Error::input(format!(
                "{place}, which cannot be seen from {}",
                graph.path()
            )));
        }
        if let Some(inner) = from
            .iter()
            .find(|value| value.graph() == graph && to.iter().all(|to| to.graph() != graph))
        {
            let place = format!("\"{}\" is inside {}", inner.name(), graph.path());
            return Err(Error::input(format!(
                "{place}, so the outputs must be in there too"
            )));
        }
        let mut walker = Walker::new(graph, &from)?;
        let mut before = HashSet::new();
        let mut after = HashSet::new();
        let mut pending = from.clone();
        while let Some(value) = pending.pop() {
            if let Some((node, _)) = value.producer()
                && before.insert(node.id())
            {
                pending.extend(node.reads());
            }
        }
        let produced_in = |nodes: &HashSet<NodeId>, value: Value<'_>| {
            value
                .producer()
                .is_some_and(|(producer, _)| nodes.contains(&producer.id()))
        };
        for node in &walker.visible {
            let follows =
                |value: Value<'_>| walker.named.contains(&value.id()) || produced_in(&after, value);
            if node.reads().any(follows) {
                after.insert(node.id());
            }
        }
        // An output that itself lies before the inputs has to be computed all the same.
        for &output in &to {
            let lies_before = produced_in(&before, output);
            let is_local = |node: Node<'_>| {
                node.graph() == output.graph() && (lies_before || !before.contains(&node.id()))
            };
            walker.keep_upstream([output].into_iter(), |node| {
                after.contains(&node.id()) || is_local(node)
            });
        }

        let mut cut = walker.finish(graph, from.clone(), to)?;
        let reads = cut.nodes.iter().flat_map(|node| node.reads());
        let read: HashSet<_> = reads.chain(cut.outputs.clone()).map(Value::id).collect();
        let mut unused = from.clone();
        unused.retain(|value| !read.contains(&value.id()));
        if let Some(first) = unused.first()
            && unused.len() == from.len()
        {
            return Err(Error::input(format!(
                "no output is computed from \"{}\"",
                first.name()
            )));
        }
        for name in unused.into_iter().map(Value::name) {
            let note = format!("no output is computed from the input {name}");
            cut.notes.push(note);
        }
        for value in &cut.inputs[from.len()..] {
            if !from.is_empty() || value.producer().is_some() || !graph.is_main() {
                let note = format!("added the input {}, which the part needs", value.name());
                cut.notes.push(note);
            }
        }
        Ok(cut)
    }

    /// A cut of these nodes of `graph`. Its outputs are what other nodes read, and what nothing reads.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn of_nodes(graph: Graph<'m>, nodes: &[NodeId]) -> Result<Self> {
        let chosen: HashSet<_> = nodes.iter().copied().collect();
        let mut read_outside = HashMap::new();
        for node in graph.nodes() {
            for value in node.reads() {
                *read_outside.entry(value.id()).or_insert(false) |= !chosen.contains(&node.id());
            }
        }
        let written = nodes.iter().flat_map(|&id| graph.model.node(id).writes());
        let leaves = |value: &Value<'_>| {
            value.is_output() || read_outside.get(&value.id()).is_none_or(|&outside| outside)
        };
        Self::of(graph, chosen, written.filter(leaves).collect(), Vec::new())
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn of_graph(graph: Graph<'m>) -> Result<Self> {
        let nodes = graph.nodes().map(Node::id).collect();
        let outputs = distinct(graph.outputs());
        Self::of(graph, nodes, outputs, graph.inputs().collect())
    }

    fn of(
        graph: Graph<'m>,
        chosen: HashSet<NodeId>,
        outputs: Vec<Value<'m>>,
        inputs: Vec<Value<'m>>,
    ) -> Result<Self> {
        let mut walker = Walker::new(graph, &inputs)?;
        walker.keep_upstream(outputs.iter().copied(), |node| chosen.contains(&node.id()));
        walker.finish(graph, inputs, outputs)
    }
}
