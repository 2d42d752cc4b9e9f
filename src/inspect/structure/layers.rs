//! What a node is to a network: a layer with weights, a quantiser, or a change of resolution.

use super::auxiliary::is_lookup;
use super::weights::weight_behind;
use crate::ir::{Attributes, Node, Value, ValueKind};
use crate::ops::{Family, Property};

fn is_layer(node: Node<'_>) -> bool {
    use Property::{Convolves, IndexesTable, PacksWeights, Recurs};
    let is_passed =
        |value: Value<'_>| node.graph().is_function_body() && value.kind() == ValueKind::Input;
    let is_weight = |slot| {
        node.input_at(slot)
            .is_some_and(|value| weight_behind(value).is_some() || slot > 0 && is_passed(value))
    };
    // Attention's other stored inputs are tables of positions.
    let slots = if node.is(Property::Attends) {
        2
    } else {
        node.input_ids().len()
    };
    let mut stored = node
        .reads()
        .filter_map(|value| weight_behind(value)?.tensor());
    node.op().family == Family::Layer && (0..slots).any(is_weight)
        || [Convolves, Recurs, PacksWeights(0), IndexesTable(0)]
            .into_iter()
            .any(|it| node.is(it))
        || node.function().is_some() && stored.any(|tensor| tensor.dims().len() > 1)
        || is_lookup(node)
}

/// Whether the node is a layer with weights, or holds or calls one.
pub fn has_weights(node: Node<'_>) -> bool {
    is_layer(node)
        || node
            .subgraphs()
            .any(|graph| graph.walk().nodes().any(is_layer))
}

/// Whether a node with weights is a fully connected layer.
pub fn is_linear(node: Node<'_>) -> bool {
    node.is(Property::MatrixProduct) || node.is(Property::FullyConnects)
}

pub fn is_quantiser(node: Node<'_>) -> bool {
    node.is(Property::Quantises) || node.is(Property::Dequantises)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resampling {
    Down,
    Up,
}

impl Resampling {
    pub fn of(node: Node<'_>) -> Option<Self> {
        if node.is(Property::Resizes) {
            return Some(Self::Up);
        }
        let has_window = matches!(node.op().family, Family::Layer | Family::Reduction);
        if !has_window || node.ints("strides")?.iter().all(|&stride| stride == 1) {
            return None;
        }
        Some(if node.is(Property::StridesItsResult) {
            Self::Up
        } else {
            Self::Down
        })
    }
}
