//! The fields that name a value without reading or writing it, which the IR does not hold.

use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::text::decode;
use crate::base::wire::{Field, Patches};
use crate::formats::MAX_SUBGRAPH_DEPTH;
use crate::formats::onnx::numbers::{
    attribute, entry, graph, model, node, sharding, training, value_info,
};
use crate::ops::{Op, Property};

/// The fields at the end of a path of field numbers.
fn along(patches: &mut Patches<'_>, message: Span, path: &[u32]) -> Result<Vec<Field>> {
    let mut messages = vec![message];
    let mut found = Vec::new();
    for &number in path {
        found = patches.fields_numbered(&messages, &[number])?;
        let payloads = found.iter().map(|field| field.delimited());
        messages = payloads.collect::<Result<_>>()?;
    }
    Ok(found)
}

/// The names in a node's sharding specifications.
pub fn in_sharding(patches: &mut Patches<'_>, node: Span) -> Result<Vec<Field>> {
    let path = [node::DEVICES, sharding::SPECIFICATION, sharding::VALUE];
    along(patches, node, &path)
}

/// The string attributes of a node, for an operator that names values in them.
pub fn in_attributes(patches: &mut Patches<'_>, node: Span) -> Result<Vec<Field>> {
    let single = along(patches, node, &[node::ATTRIBUTE, attribute::STRING])?;
    let listed = along(patches, node, &[node::ATTRIBUTE, attribute::STRINGS])?;
    Ok([single, listed].concat())
}

/// The names in the recipes for training, which run as one graph with the main one.
pub fn in_training(patches: &mut Patches<'_>) -> Result<Vec<Field>> {
    let whole = patches.whole();
    let mut found = Vec::new();
    for path in [
        [model::TRAINING, training::INITIAL_BINDING, entry::KEY],
        [model::TRAINING, training::UPDATE_BINDING, entry::KEY],
        [model::TRAINING, training::UPDATE_BINDING, entry::VALUE],
    ] {
        found.extend(along(patches, whole, &path)?);
    }
    for algorithm in along(patches, whole, &[model::TRAINING, training::ALGORITHM])? {
        in_graph(patches, algorithm.payload, 0, &mut found)?;
    }
    Ok(found)
}

fn in_graph(
    patches: &mut Patches<'_>,
    message: Span,
    depth: usize,
    found: &mut Vec<Field>,
) -> Result<()> {
    if depth > MAX_SUBGRAPH_DEPTH {
        return Err(Error::limit(
            "the subgraphs for training are nested too deeply",
        ));
    }
    for list in [graph::INPUT, graph::OUTPUT, graph::VALUE_INFO] {
        found.extend(along(patches, message, &[list, value_info::NAME])?);
    }
    for field in along(patches, message, &[graph::NODE])? {
        found.extend(patches.fields_numbered(&[field.payload], &[node::INPUT, node::OUTPUT])?);
        found.extend(in_sharding(patches, field.payload)?);
        let [domain, op_type] =
            [node::DOMAIN, node::OP_TYPE].map(|number| patches.string_in(field, number));
        if Op::find(&decode(&domain?), &decode(&op_type?)).has(Property::NamesValues) {
            found.extend(in_attributes(patches, field.payload)?);
        }
        for number in [attribute::GRAPH, attribute::GRAPHS] {
            for inner in along(patches, field.payload, &[node::ATTRIBUTE, number])? {
                in_graph(patches, inner.payload, depth + 1, found)?;
            }
        }
    }
    Ok(())
}
