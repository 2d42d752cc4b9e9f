//! Counts and measures the layers that one run of a model goes through.

use std::collections::BTreeSet;

use hashbrown::HashSet;

use crate::inspect::structure::{Resampling, Structure, weight_behind};
use crate::ir::{Attributes, DType, Graph, Model, Node, NodeId, Size, Type, Value, ValueId};
use crate::ops::{Binary, Family, Idiom, Property, Standard};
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
    /// The heads that keys and values have, where several queries share one.
    pub key_heads: Vec<u64>,
    pub residual_sums: usize,
    /// The joins of a value from before a step down in resolution with one from after the step up.
    pub skips: usize,
    /// The narrow types that layers compute in, or keep their weights in.
    pub precisions: BTreeSet<&'static str>,
    pub suppresses: bool,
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
        self.key_heads.extend(inner.key_heads);
        self.residual_sums += inner.residual_sums;
        self.skips += inner.skips;
        self.precisions.extend(inner.precisions);
        self.suppresses |= inner.suppresses;
    }
}

/// The most layers, and steps down and up in resolution, on any path to a node.
#[derive(Clone, Copy, Default)]
struct Path {
    layers: usize,
    downs: usize,
    ups: usize,
}

/// `int8`, if the node quantises or has weights of such a type.
fn precision(node: Node<'_>, result: impl Fn() -> Type) -> Option<&'static str> {
    let dtype = if node.is(Property::Quantises) {
        result().dtype()
    } else if node.op().family == Family::Layer {
        match node.int("bits") {
            Some(4) => Some(DType::Int4),
            Some(8) => Some(DType::Int8),
            Some(_) => None,
            None => node.reads().find_map(|it| {
                weight_behind(it)?
                    .tensor()
                    .filter(|it| it.dims().len() > 1)?
                    .dtype()
            }),
        }
    } else {
        None
    }?;
    match (dtype.is_integral(), dtype.bits()) {
        (true, 8) => Some("int8"),
        (true, 4) => Some("int4"),
        (false, 8) => Some("float8"),
        _ => None,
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
        let mut paths = vec![Path::default(); order.len()];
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
            let mut above = Path::default();
            let mut shortest = None;
            for (producer, _) in producers {
                let path = paths[self.structure.turn(producer.id()) as usize];
                above.layers = above.layers.max(path.layers);
                above.downs = above.downs.max(path.downs);
                above.ups = above.ups.max(path.ups);
                if path.layers > 0 && shortest.is_none_or(|it: Path| path.layers < it.layers) {
                    shortest = Some(path);
                }
            }
            let joins = node.is(Property::Combines(Binary::Add))
                || node.standard() == Some(Standard::Concat);
            let is_skipped = |path: Path| path.downs < above.downs && path.ups < above.ups;
            survey.skips += usize::from(joins && shortest.is_some_and(is_skipped));
            let resampling = Resampling::of(node);
            paths[turn] = Path {
                layers: above.layers + own,
                downs: above.downs + usize::from(resampling == Some(Resampling::Down)),
                ups: above.ups + usize::from(resampling == Some(Resampling::Up)),
            };
            survey.depth = survey.depth.max(paths[turn].layers);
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
        let idioms = self.structure.idioms(node.model);
        let spells_softmax = || {
            idioms
                .around(node.id())
                .any(|it| it.idiom == Idiom::Softmax && it.anchor == node.id())
        };
        survey.residual_sums += usize::from(idioms.is_residual_sum(node.id()));
        survey.precisions.extend(precision(node, result));
        survey.suppresses |= node.standard() == Some(Standard::NonMaxSuppression);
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
            survey.key_heads.extend(number("kv_num_heads"));
        } else if node.is(Property::GivesShares) || spells_softmax() {
            if let Some(product) = self.product_with_data(node, MAX_STEPS_TO_PRODUCT) {
                survey.note_attention(site);
                survey.key_heads.extend(self.repeated_heads(product));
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
        }
        false
    }

    /// The heads that an attention's values had before each was repeated for several queries.
    fn repeated_heads(&self, product: Node<'_>) -> Option<u64> {
        let steps = std::iter::successors(product.input_at(1), |it| it.producer()?.0.input_at(0));
        let is_expanded = |value: &Value<'_>| {
            value.producer().and_then(|(node, _)| node.standard()) == Some(Standard::Expand)
        };
        match self
            .type_of(steps.take(MAX_STEPS_TO_PRODUCT).find(is_expanded))
            .shape()?
        {
            [_, heads, _, _, _] => heads.fixed(),
            _ => None,
        }
    }

    /// The product with other data that the node's result goes into within so many steps.
    fn product_with_data<'m>(&self, node: Node<'m>, steps: usize) -> Option<Node<'m>> {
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
            .find_map(|reader| match reader.op().family {
                Family::Layer => {
                    let is_such =
                        !reader.is(Property::Convolves) && is_data(reader, 0) && is_data(reader, 1);
                    is_such.then_some(reader)
                }
                _ if steps > 1 => self.product_with_data(reader, steps - 1),
                _ => None,
            })
    }
}
