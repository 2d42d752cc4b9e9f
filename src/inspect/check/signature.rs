//! Checks the nodes that an edit touches, or that follow one, against what their operators accept.

use crate::base::problem::{Code, Severity};
use crate::base::text::counted;
use crate::ir::{Attributes, DType, Node, Problem};
use crate::loader::LoadedModel;
use crate::ops::{Ports, Signature, Trait};
use crate::shape::ShapeView;

pub fn check(model: &LoadedModel, found: &mut Vec<Problem>) {
    if model.edited.values.is_empty() {
        return;
    }
    let shapes = model.shapes().view(None);
    let is_touched = |node: &Node<'_>| {
        node.writes()
            .any(|value| model.edited.values.contains(&value.id()) || shapes.is_stale(value))
    };
    let problem = |node: Node<'_>| {
        let signature = node
            .operator()
            .signature
            .as_ref()
            .filter(|_| node.function().is_none())?;
        let fault = ports(node, signature)
            .or_else(|| attributes(node, signature))
            .or_else(|| types(node, signature, shapes))?;
        let message = format!(
            "{}: {fault}. No runtime will load it; edit it further, or undo.",
            node.op_type()
        );
        Some(Problem::at_node(
            Code::InvalidEdit,
            Severity::Error,
            node.id(),
            message,
        ))
    };
    let nodes = model.graphs().flat_map(|graph| graph.nodes());
    found.extend(nodes.filter(is_touched).filter_map(problem));
}

fn ports(node: Node<'_>, signature: &Signature) -> Option<String> {
    let misfit = |ports: &Ports, ids: &[crate::ir::ValueId], noun: &str| {
        if !ports.variadic && ids.len() > ports.names.len() {
            return Some(format!(
                "it takes at most {} and has {}",
                counted(ports.names.len(), noun),
                ids.len()
            ));
        }
        let is_lacking = |&slot: &usize| {
            !ports.rules[slot].is_optional
                && ids
                    .get(slot)
                    .is_none_or(|&id| node.model.value(id).is_skipped())
        };
        (0..ports.rules.len())
            .find(is_lacking)
            .map(|slot| format!("it needs the {noun} {}", ports.names[slot]))
    };
    misfit(&signature.inputs, node.input_ids(), "input")
        .or_else(|| misfit(&signature.outputs, node.output_ids(), "output"))
}

fn attributes(node: Node<'_>, signature: &Signature) -> Option<String> {
    if let Some(name) = signature
        .required
        .iter()
        .find(|name| !node.has_attribute(name))
    {
        return Some(format!("it needs the attribute {name}"));
    }
    let code = node.int("to").or(node.int("dtype"))?;
    DType::from_onnx(code)
        .is_none()
        .then(|| format!("no element type has the number {code}"))
}

fn types(node: Node<'_>, signature: &Signature, shapes: ShapeView<'_>) -> Option<String> {
    let refused = node.inputs().enumerate().find_map(|(slot, port)| {
        let rules = &signature.inputs.rules;
        let dtype = shapes.fact(port.value()).dtype?;
        let accepted = rules.get(slot).or(rules.last())?.dtypes;
        (accepted != 0 && accepted >> dtype.onnx_code() & 1 == 0).then(|| {
            format!(
                "its input {} cannot be {dtype}",
                port.name().unwrap_or_default()
            )
        })
    });
    refused.or_else(|| {
        let mut branches = node.subgraphs().filter(|_| node.is(Trait::Branches));
        branches
            .next()?
            .outputs()
            .zip(branches.next()?.outputs())
            .find_map(|(a, b)| {
                let (a, b) = shapes.fact(a).dtype.zip(shapes.fact(b).dtype)?;
                (a != b).then(|| format!("one branch returns {a} and the other {b}"))
            })
    })
}
