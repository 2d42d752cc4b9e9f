//! Drops the nodes, weights and functions that no output needs.

use hashbrown::HashSet;

use super::plan::listing::{annotated_names, is_for_training};
use super::plan::{Dependencies, Plan};
use crate::base::error::{Error, Result};
use crate::ir::{FunctionId, Graph, Model, Node, Value, ValueId};
use crate::ops::Property;

pub struct Pruning {
    pub plan: Plan,
    pub nodes: usize,
    pub weights: usize,
}

/// Training refers to values from outside the graph, so nobody can tell what is needed.
pub fn require_inference(model: &Model) -> Result<()> {
    let mut nodes = model.graphs().flat_map(Graph::nodes);
    if nodes.any(|node| node.is(Property::NamesValues)) || is_for_training(model)? {
        return Err(Error::unsupported(
            "this model holds a recipe for training, which needs more than its outputs do",
        ));
    }
    Ok(())
}

/// The weights that hold scales for quantisation annotations, which no node need read.
pub fn annotation_weights(model: &Model) -> Result<HashSet<ValueId>> {
    let names = annotated_names(model)?;
    let weights = model.graphs().flat_map(Graph::initializers);
    let annotated = weights.filter(|weight| names.contains(weight.name_bytes()));
    Ok(annotated.map(Value::id).collect())
}

struct Needs<'m> {
    values: Vec<bool>,
    nodes: Vec<bool>,
    graphs: Vec<Graph<'m>>,
    functions: HashSet<FunctionId>,
    pending: Vec<Node<'m>>,
}

impl<'m> Needs<'m> {
    /// What the outputs of `roots` and the values in `kept` need.
    fn of(
        model: &'m Model,
        roots: impl Iterator<Item = Graph<'m>>,
        kept: &HashSet<ValueId>,
    ) -> Self {
        let mut needs = Self {
            values: vec![false; model.value_id_count()],
            nodes: vec![false; model.node_id_count()],
            graphs: Vec::new(),
            functions: HashSet::new(),
            pending: Vec::new(),
        };
        for root in roots {
            needs
                .functions
                .extend(root.function().map(|function| function.id()));
            needs.graph(root);
        }
        kept.iter()
            .for_each(|&value| needs.value(model.value(value)));
        while let Some(node) = needs.pending.pop() {
            if std::mem::replace(&mut needs.nodes[node.id().index()], true) {
                continue;
            }
            node.inputs().for_each(|port| needs.value(port.value()));
            let called = node
                .function()
                .filter(|function| needs.functions.insert(function.id()));
            let body = called.map(|function| function.body());
            for graph in node.subgraphs().chain(body) {
                needs.graph(graph);
            }
        }
        needs
    }

    fn graph(&mut self, graph: Graph<'m>) {
        self.graphs.push(graph);
        graph.outputs().for_each(|output| self.value(output));
        // A node that returns nothing can only be there for its effect.
        self.pending
            .extend(graph.nodes().filter(|node| node.output_ids().is_empty()));
    }

    fn value(&mut self, value: Value<'m>) {
        self.values[value.id().index()] = true;
        self.pending.extend(value.producer().map(|(node, _)| node));
    }
}

/// Inputs stay, and so do their defaults. The weights in `kept` stay too.
pub fn plan(model: &Model, kept: &HashSet<ValueId>) -> Pruning {
    keeping(
        model,
        Needs::of(model, [model.main_graph()].into_iter(), kept),
    )
}

/// As [`plan`], but every function stays, and so does all that the values in `kept` need.
pub fn orphans(model: &Model, kept: &HashSet<ValueId>) -> Plan {
    keeping(model, Needs::of(model, model.roots(), kept)).plan
}

fn keeping(model: &Model, needs: Needs<'_>) -> Pruning {
    let mut pruning = Pruning {
        plan: Plan::default(),
        nodes: 0,
        weights: 0,
    };
    for &graph in &needs.graphs {
        for node in graph.nodes().filter(|node| !needs.nodes[node.id().index()]) {
            pruning.plan.remove_node(node);
            pruning.nodes += 1;
        }
        let inputs: HashSet<_> = graph.formal_inputs().map(Value::id).collect();
        let lists_weights = graph.is_main() && model.lists_weights_as_inputs();
        for weight in graph.initializers().map(Value::id) {
            let is_default = inputs.contains(&weight) && !lists_weights;
            if !needs.values[weight.index()] && !is_default {
                let contents = pruning.plan.contents(graph);
                contents.weights.remove(&weight);
                contents.ports.dropped_inputs.insert(weight);
                pruning.weights += 1;
            }
        }
    }
    if needs.functions.len() < model.functions().len() {
        let domains = model.opsets().map(|(domain, _)| domain.to_owned());
        pruning.plan.keep_only(Dependencies {
            functions: needs.functions,
            domains: domains.collect(),
        });
    }
    pruning.plan.keep_declarations();
    pruning
}
