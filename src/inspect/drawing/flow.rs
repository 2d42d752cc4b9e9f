//! The steps within an item of the outline, and the values that pass between them.

use hashbrown::HashMap;

use super::DrawRequest;
use crate::inspect::outline::{Outline, Place};
use crate::ir::{Graph, Model, Node, NodeId, Value, ValueId};

#[derive(Clone, Copy, PartialEq)]
pub enum StepRole {
    Node(NodeId),
    /// An open node that feeds its subgraphs has a step before them too.
    Feeder(NodeId),
    /// An input of a subgraph.
    Input(ValueId),
}

#[derive(Clone, Copy)]
pub struct FlowStep {
    pub role: StepRole,
    pub item: usize,
}

/// A value goes from one step to a later one. `None` is outside the drawing.
#[derive(Clone, Copy)]
pub struct FlowLink {
    pub from: Option<usize>,
    pub to: Option<usize>,
    pub value: ValueId,
}

pub struct Flow {
    /// The steps, in execution order.
    pub steps: Vec<FlowStep>,
    /// The links in the order of their readers, and then those that leave the drawing.
    pub links: Vec<FlowLink>,
}

struct Tracer<'a> {
    request: DrawRequest<'a>,
    outline: &'a Outline,
    model: &'a Model,
    flow: Flow,
    /// By value, the step that has made it so far.
    producers: Vec<Option<u32>>,
}

impl Flow {
    pub fn of(request: DrawRequest<'_>) -> Self {
        let model = request.captions.model;
        let outline = request.captions.outline;
        let mut tracer = Tracer {
            request,
            outline,
            model,
            flow: Self {
                steps: Vec::new(),
                links: Vec::new(),
            },
            producers: vec![None; model.value_id_count()],
        };
        let mut nodes: Vec<_> = outline.nodes_within(request.root).collect();
        nodes.sort_by_key(|&node| outline.structure.turn(node));
        nodes.iter().for_each(|&node| tracer.node(model.node(node)));
        tracer.leave(graph_at(outline, model, request.root));
        tracer.flow
    }

    pub fn links_into(&self, step: usize) -> impl Iterator<Item = &FlowLink> {
        let first = self
            .links
            .partition_point(|link| link.to.is_some_and(|to| to < step));
        self.links[first..]
            .iter()
            .take_while(move |link| link.to == Some(step))
    }
}

/// The graph that the item's children are in.
pub fn graph_at<'m>(outline: &Outline, model: &'m Model, item: usize) -> Graph<'m> {
    let graph = outline
        .ancestry(item)
        .find_map(|item| match outline.place(item) {
            Place::Graph(graph) => Some(model.graph(graph)),
            Place::Function(function) => Some(model.function(function).body()),
            _ => None,
        });
    graph.unwrap_or(model.main_graph())
}

impl<'a> Tracer<'a> {
    fn is_drawn(&self, node: Node<'_>) -> bool {
        self.request
            .folds
            .shows(self.outline, self.outline.item_of_node(node.id()))
    }

    /// Whether an edge carries the value: it is data, or comes from an auxiliary node that is
    /// drawn.
    fn is_carried(&self, value: Value<'_>) -> bool {
        let comes_from_drawn = value
            .producer()
            .is_some_and(|(producer, _)| self.is_drawn(producer));
        comes_from_drawn || self.outline.structure.plumbing.is_data(value)
    }

    /// What the node reads, if its subgraphs count as part of it.
    fn reads(&self, node: Node<'a>) -> Vec<Value<'a>> {
        let plumbing = &self.outline.structure.plumbing;
        let is_plumbing = plumbing.hides(node.id());
        let supplied = node
            .reads()
            .filter(|&value| (is_plumbing || !plumbing.is_data(value)) && self.is_carried(value));
        plumbing.data_reads(node).chain(supplied).collect()
    }

    fn add(
        &mut self,
        role: StepRole,
        item: usize,
        reads: impl IntoIterator<Item = Value<'a>>,
    ) -> usize {
        let step = self.flow.steps.len();
        self.flow.steps.push(FlowStep { role, item });
        for value in reads {
            let from = self.producers[value.id().index()].map(|maker| maker as usize);
            self.flow.links.push(FlowLink {
                from,
                to: Some(step),
                value: value.id(),
            });
        }
        step
    }

    fn node(&mut self, node: Node<'a>) {
        if !self.is_drawn(node) {
            return;
        }
        let item = self.outline.item_of_node(node.id());
        let is_open = self.outline.has_children(item) && self.request.folds.is_open(item);
        let reads = if is_open {
            self.subgraphs(node, item)
        } else {
            self.reads(node)
        };
        let step = self.add(StepRole::Node(node.id()), item, reads);
        for value in node.writes() {
            self.producers[value.id().index()] = Some(step as u32);
        }
    }

    /// Adds the steps of the node's subgraphs, and returns what is left for its own step to read.
    fn subgraphs(&mut self, node: Node<'a>, item: usize) -> Vec<Value<'a>> {
        let mut reads: Vec<_> = node
            .inputs()
            .map(|port| port.value())
            .filter(|&value| self.is_carried(value))
            .collect();
        let has_inputs = node
            .subgraphs()
            .any(|graph| graph.inputs().next().is_some());
        let feeder = has_inputs.then(|| {
            self.add(
                StepRole::Feeder(node.id()),
                item,
                std::mem::take(&mut reads),
            )
        });
        for graph in node.subgraphs() {
            for input in graph.inputs() {
                let step = self.add(
                    StepRole::Input(input.id()),
                    self.outline.item_of_source(input).unwrap_or(item),
                    [],
                );
                self.flow.links.push(FlowLink {
                    from: feeder,
                    to: Some(step),
                    value: input.id(),
                });
                self.producers[input.id().index()] = Some(step as u32);
            }
            graph
                .execution_order()
                .iter()
                .for_each(|&inner| self.node(self.model.node(inner)));
            reads.extend(graph.outputs().filter(|&output| self.is_carried(output)));
        }
        reads
    }

    /// Links what is returned, or read outside. On a cycle a value is read before it is made, and
    /// then leaves at the bottom and enters again at the top.
    fn leave(&mut self, graph: Graph<'a>) {
        let within = self.outline.extent(self.request.root);
        let outside = graph.nodes().filter(|&node| {
            !within.contains(&self.outline.item_of_node(node.id())) && self.is_drawn(node)
        });
        let read_outside = outside.flat_map(|node| self.reads(node)).map(Value::id);
        let read_early = self
            .flow
            .links
            .iter()
            .filter(|link| link.from.is_none())
            .map(|link| link.value);
        let mut leaving = HashMap::new();
        for value in graph
            .outputs()
            .map(Value::id)
            .chain(read_outside)
            .chain(read_early)
        {
            leaving.extend(self.producers[value.index()].map(|maker| (value, maker as usize)));
        }
        let mut leaving: Vec<_> = leaving.into_iter().collect();
        leaving.sort_unstable();
        self.flow
            .links
            .extend(leaving.into_iter().map(|(value, maker)| FlowLink {
                from: Some(maker),
                to: None,
                value,
            }));
    }
}
