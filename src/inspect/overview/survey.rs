//! Counts and measures the layers that one run of a model goes through.

use hashbrown::HashSet;

use crate::inspect::structure::Structure;
use crate::ir::{Attributes, Graph, Model, Node, NodeId, Size, Type, Value, ValueId};
use crate::ops::{Binary, Family, Property};
use crate::shape::{CallId, Shapes};

/// Between attention's shares and their product with the values lie at most a few casts and masks.
const MAX_STEPS_TO_PRODUCT: usize = 5;
const MAX_READERS: usize = 4;

#[derive(Default)]
pub struct Survey {
    /// The most layers with weights on any one path.
    pub depth: usize,
    /// For each attention, its node or the call that it happens in.
    pub attention: Vec<NodeId>,
    /// For each activation function, its node or the call that it happens in.
    pub activations: Vec<NodeId>,
    pub heads: Vec<u64>,
    /// What the last product before each attention reads.
    pub attended_widths: Vec<u64>,
    /// Matrix products with a weight, and the widths that they read.
    pub products: usize,
    pub product_widths: Vec<u64>,
    pub convolutions: usize,
    pub channels: Vec<u64>,
    pub recurrences: usize,
    pub state_widths: Vec<u64>,
    /// The trees of each ensemble.
    pub trees: Vec<usize>,
    /// Additions of data to data.
    pub sums: usize,
}

impl Survey {
    pub fn of(model: &Model, structure: &Structure, shapes: &Shapes) -> Self {
        let visit = Visit {
            structure,
            shapes,
            call: None,
            caller: None,
            weights: HashSet::new(),
        };
        visit.graph(model.main_graph())
    }

    fn note_attention(&mut self, site: NodeId) {
        self.attention.push(site);
        self.attended_widths.extend(self.product_widths.last());
    }

    fn merge(&mut self, inner: Self) {
        self.attention.extend(inner.attention);
        self.activations.extend(inner.activations);
        self.heads.extend(inner.heads);
        self.attended_widths.extend(inner.attended_widths);
        self.products += inner.products;
        self.product_widths.extend(inner.product_widths);
        self.convolutions += inner.convolutions;
        self.channels.extend(inner.channels);
        self.recurrences += inner.recurrences;
        self.state_widths.extend(inner.state_widths);
        self.trees.extend(inner.trees);
        self.sums += inner.sums;
    }
}

/// One run of a graph.
struct Visit<'a> {
    structure: &'a Structure,
    shapes: &'a Shapes,
    call: Option<CallId>,
    /// The outermost node that has led into a function.
    caller: Option<NodeId>,
    /// A function gets its weights as arguments, where they look like data.
    weights: HashSet<ValueId>,
}

impl Visit<'_> {
    fn is_data(&self, value: Value<'_>) -> bool {
        self.structure.plumbing.is_data(value) && !self.weights.contains(&value.id())
    }

    fn graph(mut self, graph: Graph<'_>) -> Survey {
        let plumbing = &self.structure.plumbing;
        let mut survey = Survey::default();
        let order = graph.execution_order();
        let mut depths = vec![0; order.len()];
        for (turn, &id) in order
            .iter()
            .enumerate()
            .filter(|&(_, &id)| !plumbing.hides(id))
        {
            let node = graph.model.node(id);
            if !self.weights.is_empty()
                && !node.is(Property::LooksUp)
                && !plumbing.data_reads(node).any(|value| self.is_data(value))
            {
                self.weights.extend(node.writes().map(Value::id));
                continue;
            }
            let own = match self.inside(node) {
                Some(inner) => {
                    let depth = inner.depth;
                    survey.merge(inner);
                    depth
                }
                None => self.node(node, &mut survey).into(),
            };
            let producers = plumbing
                .data_reads(node)
                .filter(|value| value.graph() == graph)
                .filter_map(Value::producer);
            let above = producers
                .map(|(producer, _)| depths[self.structure.turn(producer.id()) as usize])
                .max();
            depths[turn] = above.unwrap_or(0) + own;
            survey.depth = survey.depth.max(depths[turn]);
        }
        survey
    }

    /// The survey of the function that the node calls, or of its deepest subgraph.
    fn inside(&self, node: Node<'_>) -> Option<Survey> {
        let Some(function) = node.function() else {
            if node.is(Property::Attends) {
                return None;
            }
            let surveys = node.subgraphs().map(|graph| {
                let weights = graph
                    .captures()
                    .map(Value::id)
                    .filter(|id| self.weights.contains(id))
                    .collect();
                Visit { weights, ..*self }.graph(graph)
            });
            return surveys.max_by_key(|survey| (survey.depth, survey.products));
        };
        let call = self
            .shapes
            .call_at(self.call, node.id())
            .filter(|&call| self.shapes.was_inferred(call))?;
        let bound = function.body().formal_inputs().zip(node.inputs());
        let weights = bound
            .filter(|(_, argument)| !self.is_data(argument.value()))
            .map(|(parameter, _)| parameter.id());
        let visit = Visit {
            call: Some(call),
            caller: self.caller.or(Some(node.id())),
            weights: weights.collect(),
            ..*self
        };
        Some(visit.graph(function.body()))
    }

    fn type_of(&self, value: Option<Value<'_>>) -> Type {
        value
            .map(|value| self.shapes.view(self.call).type_of(value))
            .unwrap_or_default()
    }

    /// Returns whether it is a layer with weights.
    fn node(&self, node: Node<'_>, survey: &mut Survey) -> bool {
        let site = self.caller.unwrap_or(node.id());
        let number = |name| u64::try_from(node.int(name)?).ok();
        let data = || node.reads().filter(|&value| self.is_data(value));
        let result = || self.type_of(node.writes().next());
        if node.op().ensemble().is_some() {
            let ids = node
                .ints("nodes_treeids")
                .or(node.ints("tree_roots"))
                .unwrap_or_default();
            survey.trees.push(ids.iter().collect::<HashSet<_>>().len());
        } else if node.is(Property::Convolves) {
            let is_last = node.is(Property::ChannelsLast)
                || node.flag("channels_last")
                || node.domain().ends_with("nhwc");
            let result = result();
            let sizes = result.shape().unwrap_or_default();
            survey.convolutions += 1;
            survey
                .channels
                .extend(if is_last { sizes.last() } else { sizes.get(1) }.and_then(Size::fixed));
            return true;
        } else if node.is(Property::Recurs) {
            survey.recurrences += 1;
            survey.state_widths.extend(number("hidden_size"));
            return true;
        } else if node.is(Property::Attends) {
            survey.note_attention(site);
            survey
                .heads
                .extend(number("num_heads").or(number("q_num_heads")));
        } else if node.is(Property::GivesShares) {
            if self.weighs_data(node, MAX_STEPS_TO_PRODUCT) {
                survey.note_attention(site);
                if let Some([_, heads, _, _]) = result().shape() {
                    survey.heads.extend(heads.fixed());
                }
            }
        } else if node.op().family == Family::Activation {
            survey.activations.push(site);
        } else if node.op().family == Family::Layer
            && node.reads().any(|value| !self.is_data(value))
        {
            survey.products += 1;
            survey.product_widths.extend(
                self.type_of(data().next())
                    .shape()
                    .and_then(<[Size]>::last)
                    .and_then(Size::fixed),
            );
            return true;
        } else if node.is(Property::Combines(Binary::Add)) {
            survey.sums += usize::from(data().count() > 1);
        }
        false
    }

    /// Whether the node's result goes into a product with other data within so many steps.
    fn weighs_data(&self, node: Node<'_>, steps: usize) -> bool {
        let readers = node
            .writes()
            .take(1)
            .flat_map(Value::consumers)
            .map(|(reader, _)| reader)
            .take(MAX_READERS);
        let is_data = |reader: Node<'_>, slot| {
            reader
                .input_at(slot)
                .is_some_and(|value| self.is_data(value))
        };
        readers
            .filter(|reader| !self.structure.plumbing.hides(reader.id()))
            .any(|reader| match reader.op().family {
                Family::Layer => {
                    !reader.is(Property::Convolves) && is_data(reader, 0) && is_data(reader, 1)
                }
                _ => steps > 1 && self.weighs_data(reader, steps - 1),
            })
    }
}
