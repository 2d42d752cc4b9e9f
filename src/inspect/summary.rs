//! A model's totals, attributes and weights in a few words, for the explorer and the reports alike.

use std::collections::BTreeMap;

use crate::base::text::{byte_size, counted, decode, grouped, join, rounded};
use crate::inspect::statistics::Statistics;
use crate::ir::{AttributeValue, Model, Storage, Tensor, Type, Value, domain_text};
use crate::weights::Element;

pub struct Totals {
    /// The nodes of the main graph and its subgraphs.
    pub nodes: usize,
    /// The elements of all initializers and constants.
    pub parameters: u64,
    pub bytes: u64,
    /// Each operator's name with its number of nodes, most used first.
    pub operators: Vec<(String, usize)>,
    /// It has a tree ensemble, whose size is not in its parameters.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub has_trees: bool,
}

impl Totals {
    pub fn of(model: &Model) -> Self {
        let mut uses = vec![0; model.operators.len()];
        for node in model.main_graph().walk().nodes() {
            uses[node.operator_index()] += 1;
        }
        let mut by_name = BTreeMap::new();
        let used = model.operators.iter().zip(&uses);
        for (operator, &count) in used.filter(|(_, count)| **count > 0) {
            let name = model.text(operator.op_type).to_owned();
            *by_name.entry(name).or_insert(0) += count;
        }
        let mut operators: Vec<_> = by_name.into_iter().collect();
        operators.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let (mut parameters, mut bytes) = (0_u64, 0_u64);
        for (value, tensor) in model.weights() {
            parameters = parameters.saturating_add(super::parameters::count(value));
            bytes = bytes.saturating_add(tensor.byte_count());
        }
        Self {
            nodes: uses.iter().sum(),
            has_trees: model.operators.iter().any(|it| it.op.ensemble().is_some()),
            parameters,
            bytes,
            operators,
        }
    }
}

/// An entry's value. `None` stands for the imported opsets.
pub fn metadata_text(model: &Model, index: Option<u32>) -> String {
    match index {
        Some(index) => model.metadata[index as usize].1.clone(),
        None => opsets_text(model),
    }
}

pub fn opsets_text(model: &Model) -> String {
    let text = |(domain, version)| format!("{} {version}", domain_text(domain));
    join(model.opsets().map(text), ", ")
}

/// The type that the file declares for the value, or `?`.
pub fn declared_text(value: Value<'_>) -> String {
    value.declared_type().unwrap_or(&Type::Unknown).to_string()
}

/// The first of `len` items in brackets, with the count if some are left out.
pub fn list_text(
    items: impl Iterator<Item = impl std::fmt::Display>,
    len: usize,
    shown: usize,
) -> String {
    let listed = join(items.take(shown), ", ");
    if len > shown {
        format!("[{listed}, …] ({} items)", grouped(len))
    } else {
        format!("[{listed}]")
    }
}

/// An attribute's value with at most `shown` items of a list. It reads no tensor.
pub fn attribute_text(model: &Model, value: AttributeValue<'_>, shown: usize) -> String {
    let quoted = |bytes: &[u8]| match bytes.split_at_checked(shown * 32) {
        Some((head, [_, ..])) => format!("\"{}…\" ({} bytes)", decode(head), grouped(bytes.len())),
        _ => format!("\"{}\"", decode(bytes)),
    };
    let tensor = |&id| format!("tensor {}", model.tensor(id).tensor_type());
    let graph = |&id| {
        format!(
            "graph of {}",
            counted(model.graph(id).nodes().len(), "node")
        )
    };
    match value {
        AttributeValue::Int(value) => value.to_string(),
        AttributeValue::Float(value) => Element::Float(value).to_string(),
        AttributeValue::String(bytes) => quoted(bytes),
        AttributeValue::Tensor(id) => tensor(&id),
        AttributeValue::Graph(id) => graph(&id),
        AttributeValue::Type(value) => format!("type {value}"),
        AttributeValue::Ints(items) => list_text(items.iter(), items.len(), shown),
        AttributeValue::Floats(items) => list_text(
            items.iter().copied().map(Element::Float),
            items.len(),
            shown,
        ),
        AttributeValue::Strings(items) => {
            list_text(items.iter().map(quoted), items.iter().len(), shown)
        }
        AttributeValue::Tensors(items) => list_text(items.iter().map(tensor), items.len(), shown),
        AttributeValue::Graphs(items) => list_text(items.iter().map(graph), items.len(), shown),
        AttributeValue::Types(items) => list_text(items.iter(), items.len(), shown),
        AttributeValue::Bool(value) => value.to_string(),
        AttributeValue::Bools(items) => list_text(items.iter(), items.len(), shown),
        AttributeValue::Double(value) => Element::Double(value).to_string(),
        AttributeValue::Doubles(items) => list_text(
            items.iter().copied().map(Element::Double),
            items.len(),
            shown,
        ),
        AttributeValue::Reference(name) => format!("@{name} of the call"),
        AttributeValue::Unknown => "(no value)".into(),
    }
}

#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn storage_text(tensor: Tensor<'_>) -> String {
    let place = match tensor.storage() {
        Storage::External {
            location, offset, ..
        } => {
            let file = tensor.model.text(*location);
            format!("in {file} from byte {}", grouped(offset))
        }
        Storage::Sparse { .. } => "sparse".into(),
        Storage::Raw(span) => format!("raw, in the model file from byte {}", grouped(span.start)),
        _ => "typed, in the model file".into(),
    };
    format!("{}, {place}", byte_size(tensor.byte_count()))
}

#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn statistics_rows(of: &Statistics) -> Vec<(&'static str, String)> {
    let moments = [
        ("min", of.min),
        ("max", of.max),
        ("mean", of.mean),
        ("std", of.std_dev()),
    ]
    .map(|(name, number)| (name, rounded(number, 6)));
    let counts = [
        ("zeros", of.zeros),
        ("NaN", of.nans),
        ("infinite", of.infinities),
    ]
    .map(|(name, count)| (name, grouped(count)));
    if of.finite == 0 {
        return counts.into();
    }
    moments.into_iter().chain(counts).collect()
}
