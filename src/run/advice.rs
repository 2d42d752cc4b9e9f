//! The nodes that a converter must leave alone.

use hashbrown::HashSet;

use super::pairing::element_readers;
use super::report::{Cause, HALF_LIMIT, Report, ValueStats};
use crate::base::text::{is_obeyed, join};
use crate::ir::{Attributes, DType, Graph, Model, Node, Value};
use crate::ops::{Family, Property, Standard};

/// Other inputs make larger values than these did, so half the limit is near enough.
const NEAR_HALF_LIMIT: f64 = HALF_LIMIT / 2.0;
const MAX_MOVES: usize = 8;

pub fn weight_bytes(model: &Model) -> u64 {
    let sizes = model.weights().map(|(_, tensor)| tensor.byte_count());
    sizes.fold(0, u64::saturating_add)
}

/// Each node that makes a value too large for float16, and each that reads one.
pub fn keep_in_float32<'m>(model: &'m Model, report: &Report) -> Vec<Node<'m>> {
    let has_overflowed = |stats: &ValueStats| {
        // NaNs spread to all that follows, and tell nothing of its size.
        let is_infinite = |of: crate::inspect::statistics::Statistics| {
            of.infinities > 0 && (of.nans == 0 || stats.origin == Some(stats.value))
        };
        stats.form.dtype() == Some(DType::Float16)
            && stats.statistics.is_some_and(is_infinite)
            && !stats.is_mask(model)
    };
    let values = report.values.iter();
    let large = values.filter(|stats| stats.exceeds(NEAR_HALF_LIMIT) || has_overflowed(stats));
    let mut listed = HashSet::new();
    let mut nodes = Vec::new();
    for value in large.map(|stats| model.value(stats.value)) {
        let producer = value.producer().map(|(node, _)| node);
        let around = producer.into_iter().chain(element_readers(value));
        nodes.extend(around.filter(|node| listed.insert(node.id())));
    }
    nodes
}

/// The nodes that join an output's parts, and move them from there on.
fn joining_nodes(output: Value<'_>) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    let mut next = output.producer();
    while let Some((node, _)) = next
        && nodes.len() < MAX_MOVES
    {
        nodes.push(node);
        if node.op().family != Family::Movement || node.standard() == Some(Standard::Concat) {
            break;
        }
        next = node.input_at(0).and_then(Value::producer);
    }
    nodes
}

/// Converters go by name, so a node without one is left out.
pub fn nodes_to_exclude([model, other]: [&Model; 2], report: &Report) -> Vec<String> {
    let Some(found) = report
        .comparison
        .as_ref()
        .filter(|it| it.needless_casts.is_empty())
    else {
        return Vec::new();
    };
    let mut nodes = Vec::new();
    for output in &found.outputs {
        if output.lost().is_some_and(|lost| lost.slices.is_some()) {
            nodes.extend(joining_nodes(model.value(output.value)));
        }
    }
    for suspect in found
        .named_suspects()
        .into_iter()
        .map(|at| &found.suspects[at])
    {
        if suspect.is_gross() || suspect.matters_at(found.output_decibels()) {
            nodes.extend(suspect.to_exclude.iter().map(|&node| model.node(node)));
        }
        if matches!(suspect.cause, Some(Cause::Overflow { .. })) {
            nodes.extend(keep_in_float32(model, report));
        }
    }
    // quantize_dynamic turns a Gemm into a MatMul of another name before it reads the list.
    let others = other.graphs().flat_map(Graph::nodes);
    let products = others.filter_map(|node| Some(node.name().rsplit_once("_MatMul")?.0));
    let products: HashSet<_> = products.collect();
    let mut listed = HashSet::new();
    let mut names = Vec::new();
    for node in nodes {
        if node.name().is_empty() || !listed.insert(node.name()) {
            continue;
        }
        names.push(node.name().into());
        if node.standard() == Some(Standard::Gemm) && products.contains(node.name()) {
            names.push(format!("{}_MatMul", node.name()));
        }
    }
    names
}

pub fn has_half(model: &Model) -> bool {
    let is_half = |dtype| dtype == Some(DType::Float16);
    model.tensors().any(|tensor| is_half(tensor.dtype()))
        || model
            .values()
            .any(|value| is_half(value.declared_type().and_then(|known| known.dtype())))
        || model.graphs().flat_map(Graph::nodes).any(|node| {
            node.is(Property::Converts) && is_half(node.int("to").and_then(DType::from_onnx))
        })
}

/// How the other model was made, as far as its nodes tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Conversion {
    Quantised,
    Halved,
}

impl Conversion {
    pub fn of(other: &Model) -> Option<Self> {
        let mut nodes = other.graphs().flat_map(|graph| graph.nodes());
        if nodes.any(|node| node.is(Property::Dequantises) || node.is(Property::ComputesOnIntegers))
        {
            return Some(Self::Quantised);
        }
        has_half(other).then_some(Self::Halved)
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Quantised => "For quantize_static or quantize_dynamic:",
            Self::Halved => "For convert_float_to_float16:",
        }
    }

    /// A keyword argument in Python.
    pub fn argument(self, nodes: &[String]) -> String {
        let keyword = match self {
            Self::Quantised => "nodes_to_exclude",
            Self::Halved => "node_block_list",
        };
        let quoted = nodes.iter().map(|name| python_string(name));
        format!("{keyword}=[{}]", join(quoted, ", "))
    }
}

/// Whatever a terminal would obey is escaped, in the way that Python reads back.
fn python_string(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_obeyed(c) => format!("\\U{:08x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escaped)))
}
