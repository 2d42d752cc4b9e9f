//! Sets and removes attributes.

use std::collections::BTreeSet;

use super::pending::{Notes, PendingEdits};
use super::{constant, literal};
use crate::base::error::{Error, Result};
use crate::base::text::{some_of, suggestion};
use crate::ir::{AttributeValue, Attributes, Node};

pub fn set(pending: &mut PendingEdits, node: Node<'_>, name: &str, text: &str) -> Result<Notes> {
    refuse_subgraph(node, name)?;
    if let Some(AttributeValue::Tensor(id)) = node.attribute_value(name) {
        constant::set_tensor(pending, node.model.tensor(id), text)
            .map_err(|error| error.at(name))?;
        pending.plan.change(node).attributes.remove(name);
    } else {
        let value =
            literal::attribute(kind(pending, node, name)?, text).map_err(|error| error.at(name))?;
        pending.plan.set_attribute(node, name, value);
    }
    Ok(Notes::new())
}

pub fn remove(pending: &mut PendingEdits, node: Node<'_>, name: &str) -> Result<Notes> {
    refuse_subgraph(node, name)?;
    let present = present(pending, node);
    if !present.contains(name) {
        return Err(unknown(name, present.iter().map(String::as_str).collect()));
    }
    pending.plan.remove_attribute(node, name);
    Ok(Notes::new())
}

/// The names of the node's attributes after the edits so far.
pub fn present(pending: &PendingEdits, node: Node<'_>) -> BTreeSet<String> {
    let mut names: BTreeSet<_> = node.attributes().map(|own| own.name().into()).collect();
    let change = pending.plan.change_of(node);
    for (name, value) in change.into_iter().flat_map(|change| &change.attributes) {
        match value {
            Some(_) => names.insert(name.clone()),
            None => names.remove(name),
        };
    }
    names
}

pub fn holds_graph(node: Node<'_>, name: &str) -> bool {
    use AttributeValue::{Graph, Graphs};
    let mut named = node.attributes().filter(|own| own.name() == name);
    named.any(|attribute| matches!(attribute.value(), Graph(_) | Graphs(_)))
}

fn refuse_subgraph(node: Node<'_>, name: &str) -> Result<()> {
    if holds_graph(node, name) {
        return Err(Error::unsupported(format!(
            "{name} is a subgraph; edit its nodes instead"
        )));
    }
    Ok(())
}

/// The kind that the operator wants, else the one that the attribute has. `None` leaves it to the
/// text.
fn kind(pending: &PendingEdits, node: Node<'_>, name: &str) -> Result<Option<&'static str>> {
    if let Some(signature) = pending.signature(node) {
        if let Some(kind) = signature.kind_of(name) {
            return Ok(Some(kind));
        }
        if !present(pending, node).contains(name) {
            let known = signature.attributes.iter().map(|&(known, _)| known);
            return Err(unknown(name, known.collect()));
        }
    }
    let default = || {
        let mut defaults = node.function()?.defaults();
        Some(defaults.find(|default| default.name() == name)?.value())
    };
    Ok(match node.attribute_value(name).or_else(default) {
        None | Some(AttributeValue::Reference(_) | AttributeValue::Unknown) => None,
        Some(value) => Some(value.type_name()),
    })
}

fn unknown(name: &str, known: Vec<&str>) -> Error {
    let offer = match suggestion(name, known.iter().copied()) {
        close if !close.is_empty() => close,
        _ if known.is_empty() => "; it has none".into(),
        _ => format!("; it has {}", some_of(known)),
    };
    Error::input(format!("it has no attribute \"{name}\"{offer}"))
}
