//! Puts a part of a model together from the fields of the whole.

use hashbrown::{HashMap, HashSet};

use super::cut::Cut;
use super::declare::{can_declare, entry, entry_like};
use super::listing::{Listing, annotation_names};
use crate::base::error::{Error, Result};
use crate::base::source::Rope;
use crate::base::wire::{Patches, delimited};
use crate::formats::onnx::numbers::{graph, model, value_info};
use crate::formats::onnx::{proto, standardised};
use crate::ir::{FunctionId, Graph, Size, Type, Value};
use crate::shape::Shapes;

/// The model, and notes for the user. Without `keeps_sizes`, its inputs have only a type and a rank.
pub fn rope(
    patches: &mut Patches<'_>,
    cut: &Cut<'_>,
    shapes: &Shapes,
    keeps_sizes: bool,
) -> Result<(Rope, Vec<String>)> {
    let mut notes = cut.notes.clone();
    notes.extend(
        (!keeps_sizes).then(|| {
            "the inputs' sizes are left free, since a branch that they never take cannot work with them".into()
        }),
    );
    let (functions, domains) = dependencies(cut);
    let mut rope = Rope::default();
    let mut function_count = 0;
    let mut graph = Some(graph_rope(patches, cut, shapes, keeps_sizes, &mut notes)?);
    for field in patches.fields(&[patches.whole()])? {
        let wanted = match field.number {
            model::GRAPH => {
                rope.append(
                    graph
                        .take()
                        .map(|graph| delimited(model::GRAPH, graph))
                        .unwrap_or_default(),
                );
                false
            }
            model::TRAINING => false,
            model::OPSET => {
                let opset: proto::Opset = patches.decode(field)?;
                domains
                    .iter()
                    .any(|domain| domain.as_bytes() == standardised(opset.domain()))
            }
            model::FUNCTION => {
                function_count += 1;
                functions.contains(&FunctionId(function_count - 1))
            }
            _ => true,
        };
        if wanted {
            rope.append(patches.patched(field)?);
        }
    }
    Ok((rope, notes))
}

/// The functions that the part calls, at any depth, and the domains of all its operators.
fn dependencies<'m>(cut: &Cut<'m>) -> (HashSet<FunctionId>, HashSet<&'m str>) {
    let mut functions = HashSet::new();
    let mut domains = HashSet::from([""]);
    let mut pending = cut.nodes.clone();
    while let Some(node) = pending.pop() {
        domains.insert(node.domain());
        let body = node
            .function()
            .filter(|function| functions.insert(function.id()))
            .map(|function| function.body());
        pending.extend(node.subgraphs().chain(body).flat_map(Graph::nodes));
    }
    (functions, domains)
}

fn port_type(value: Value<'_>, shapes: &Shapes, notes: &mut Vec<String>) -> Result<Type> {
    let found = shapes.view(None).settled_type_of(value);
    let name = value.name();
    let has_rank =
        |known: &Type| !matches!(known, Type::Tensor(tensor) if tensor.shape().is_none());
    let declared = value
        .declared_type()
        .filter(|&declared| can_declare(declared));
    let known = match declared {
        _ if can_declare(&found) && has_rank(&found) => found,
        Some(declared) if !shapes.view(None).is_stale(value) => declared.clone(),
        _ if can_declare(&found) => found,
        _ => {
            return Err(Error::unsupported(format!(
                "the type of \"{name}\" cannot be inferred; cut at another value"
            )));
        }
    };
    if !has_rank(&known) {
        let advice = "onnxruntime runs the part, but the checker wants a rank; fixing the inputs' sizes may settle it";
        notes.push(format!("the rank of {name} is unknown: {advice}"));
    }
    Ok(known)
}

fn graph_rope(
    patches: &mut Patches<'_>,
    cut: &Cut<'_>,
    shapes: &Shapes,
    keeps_sizes: bool,
    notes: &mut Vec<String>,
) -> Result<Rope> {
    let model = cut.graph.model;
    let scopes: Vec<_> = cut.graph.scopes().collect();
    let mut listings = Vec::new();
    let mut declarations = HashMap::new();
    for &scope in scopes.iter().rev() {
        let listing = Listing::of(patches, scope)?;
        for &field in listing
            .value_infos
            .iter()
            .chain(&listing.outputs)
            .chain(&listing.inputs)
        {
            declarations.insert(patches.string_in(field, value_info::NAME)?, field);
        }
        listings.push((scope, listing));
    }
    let mut rope = Rope::default();
    for (number, ports) in [(graph::INPUT, &cut.inputs), (graph::OUTPUT, &cut.outputs)] {
        for &port in ports {
            let mut known = port_type(port, shapes, notes)?;
            if let Type::Tensor(tensor) = &mut known
                && !keeps_sizes
                && number == graph::INPUT
                && let Some(shape) = &mut tensor.shape
            {
                shape.fill(Size::Unknown);
            }
            rope.append(match declarations.get(port.name_bytes()) {
                Some(&old) => entry_like(patches, old, number, &known)?,
                None => entry(number, port, &known),
            });
        }
    }
    let written = cut.nodes.iter().flat_map(|node| node.writes());
    let mut inner: HashSet<_> = written
        .chain(cut.weights.iter().map(|&id| model.value(id)))
        .map(Value::name_bytes)
        .collect();
    let present: HashSet<_> = inner
        .iter()
        .copied()
        .chain(cut.inputs.iter().map(|input| input.name_bytes()))
        .collect();
    for output in &cut.outputs {
        inner.remove(output.name_bytes());
    }

    for (scope, listing) in listings {
        let mut fields: Vec<_> = cut
            .nodes
            .iter()
            .filter(|node| node.graph() == scope)
            .map(|node| listing.node(node.id()))
            .collect();
        for (&field, weight) in listing.initializers.iter().zip(scope.initializers()) {
            if cut.weights.contains(&weight.id()) {
                fields.push(field);
                if model.lists_weights_as_inputs() {
                    rope.append(entry(graph::INPUT, weight, &shapes.type_of(weight)));
                }
            }
        }
        let own: HashSet<_> = scope
            .defined()
            .map(Value::name_bytes)
            .filter(|name| inner.contains(name))
            .collect();
        for &field in &listing.value_infos {
            fields.extend(
                own.contains(patches.string_in(field, value_info::NAME)?.as_slice())
                    .then_some(field),
            );
        }
        for &field in &listing.annotations {
            let mut is_whole = true;
            for (holder, number) in annotation_names(patches, field)? {
                is_whole &= present.contains(patches.string_in(holder, number)?.as_slice());
            }
            fields.extend(is_whole.then_some(field));
        }
        fields.extend(listing.others.iter().filter(|_| scope == cut.graph));
        for field in fields {
            rope.append(patches.patched(field)?);
        }
    }
    if cut.graph.name().is_empty() {
        rope.append(delimited(graph::NAME, b"part".to_vec().into()));
    }
    Ok(rope)
}
