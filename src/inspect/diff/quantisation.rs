//! Recognises what a quantiser does, so that it can be reported as one change and not as hundreds.

use hashbrown::HashSet;

use super::matching::Matching;
pub use crate::inspect::dequantise::WEIGHT_SUFFIX;
use crate::inspect::structure::weight_behind;
use crate::ir::{Model, Node, NodeId, Value};
use crate::ops::Property;

/// What onnxruntime's quantiser appends to names.
pub const NODE_SUFFIX: &str = "_quant";

/// What to call the change, by the side that is the quantised one.
pub const CAUSES: [&str; 2] = ["dequantised", "quantised"];

fn converts(node: Node<'_>) -> bool {
    node.is(Property::Quantises) || node.is(Property::Dequantises)
}

/// The side on which a weight holds integers, if on the other it holds floats.
pub fn integer_side(weights: [Value<'_>; 2]) -> Option<usize> {
    let [a, b] = weights.map(|weight| weight.tensor()?.dtype());
    [(b?, a?), (a?, b?)].iter().position(|(float, integer)| {
        float.is_float() && integer.is_integral() && integer.bits() <= 32
    })
}

/// The value before the conversions that only this side has.
pub fn unconverted<'m>(matching: &Matching<'m>, side: usize, value: Value<'m>) -> Value<'m> {
    let before = |value: &Value<'m>| {
        let (node, slot) = value.producer()?;
        if slot != 0 || !converts(node) || matching.node(side, node).is_some() {
            return None;
        }
        node.input_at(0)
    };
    std::iter::successors(Some(value), before)
        .take(4)
        .last()
        .unwrap_or(value)
}

/// The nodes of one side that only convert, or rescale what an integer operator returns.
pub fn helpers(matching: &Matching<'_>, side: usize, model: &Model) -> HashSet<NodeId> {
    let mut helpers = HashSet::new();
    let nodes = model.graphs().flat_map(|graph| graph.nodes());
    for node in nodes.filter(|&node| matching.node(side, node).is_none()) {
        let is_fed = |value: Value<'_>| {
            value.producer().is_some_and(|(producer, _)| {
                helpers.contains(&producer.id()) || producer.is(Property::ComputesOnIntegers)
            })
        };
        if converts(node)
            || is_made_for_a_layer(node)
            || node.is(Property::Rescales) && node.reads().any(is_fed)
        {
            helpers.insert(node.id());
        }
    }
    helpers
}

/// Whether it has the name that a conversion gives it, after a node that reads a quantised weight.
fn is_made_for_a_layer(node: Node<'_>) -> bool {
    let name = node.name().trim_end_matches(|c: char| c.is_ascii_digit());
    let stems = [node.name(), name.strip_suffix('_').unwrap_or(name)];
    let stem = stems
        .iter()
        .find_map(|stem| stem.strip_suffix(node.op_type())?.strip_suffix('_'));
    let is_quantised = |value: Value<'_>| {
        weight_behind(value).is_some_and(|weight| weight.name().ends_with(WEIGHT_SUFFIX))
    };
    let layers = stem
        .map(|stem| node.model.nodes_labelled(stem))
        .unwrap_or_default();
    layers.iter().any(|layer| layer.reads().any(is_quantised))
}
