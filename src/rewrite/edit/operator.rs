//! Makes a node another operator.

use super::attribute;
use super::pending::{Notes, PendingEdits};
use crate::base::error::{Error, Result};
use crate::base::text::suggestion;
use crate::ir::{Model, Node};
use crate::ops::{ML, STANDARD, signature};
use crate::rewrite::plan::Operator;

pub fn set(pending: &mut PendingEdits, node: Node<'_>, text: &str) -> Result<Notes> {
    let (domain, name) = meaning(node, text.trim())?;
    let imported = match node.opset() {
        Some(own) if domain == node.domain() => Some(own),
        _ => version(node.model, domain),
    };
    let since = signature::find(domain, name, Some(imported.unwrap_or(1)))
        .map_or(1, |signature| signature.since_version);
    let mut notes = Notes::new();
    match imported {
        None => notes.push(format!("imported {domain} {since}")),
        Some(version) if version < since => {
            let elsewhere =
                known(node.model).find(|&(other, namesake)| namesake == name && other != domain);
            let hint = elsewhere
                .map(|(other, _)| format!("; there is also {other}.{name}"))
                .unwrap_or_default();
            return Err(Error::input(format!(
                "{name} needs opset {since}, but the model imports {version}{hint}"
            )));
        }
        Some(_) => {}
    }
    let operator = Operator {
        domain: domain.into(),
        name: name.into(),
        opset: imported.unwrap_or(since),
    };
    pending.plan.change(node).operator = Some(operator);

    let Some(signature) = pending.signature(node) else {
        return Ok(notes);
    };
    for present in attribute::present(pending, node) {
        if signature.kind_of(&present).is_none() && !attribute::holds_graph(node, &present) {
            notes.push(format!(
                "removed the attribute {present}, which {name} does not have"
            ));
            pending.plan.remove_attribute(node, &present);
        }
    }
    Ok(notes)
}

/// The domain and the name of each local function, and of each operator.
fn known(model: &Model) -> impl Iterator<Item = (&str, &str)> {
    let local = model
        .functions()
        .map(|function| (function.domain(), function.name()));
    local.chain(signature::operators().map(|(domain, name)| (domain as &str, name as &str)))
}

fn version(model: &Model, domain: &str) -> Option<i64> {
    model
        .opsets()
        .find(|&(imported, _)| imported == domain)
        .map(|(_, version)| version)
}

/// The domain and the name that `text` means. A bare name is looked for in the node's own domain,
/// then in the standard one, then in the others.
fn meaning<'a>(node: Node<'a>, text: &'a str) -> Result<(&'a str, &'a str)> {
    let model = node.model;
    let (domain, name) = match text.rsplit_once('.') {
        Some(("ai.onnx", name)) => (STANDARD, name),
        Some(qualified) => qualified,
        None => {
            let domains = known(model)
                .filter(|&(_, name)| name == text)
                .map(|(domain, _)| domain);
            let distance = |&domain: &&str| {
                (
                    domain != node.domain(),
                    domain != STANDARD,
                    version(model, domain).is_none(),
                )
            };
            (domains.min_by_key(distance).unwrap_or(node.domain()), text)
        }
    };
    // Any other domain may hold custom operators.
    let is_closed = matches!(domain, STANDARD | ML);
    if name.is_empty() || is_closed && !known(model).any(|known| known == (domain, name)) {
        let close = suggestion(name, known(model).map(|(_, name)| name));
        return Err(Error::input(format!(
            "there is no operator \"{name}\"{close}"
        )));
    }
    Ok((domain, name))
}
