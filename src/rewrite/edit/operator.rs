//! Works out which operator a typed name means.

use crate::base::error::{Error, Result};
use crate::base::text::suggestion;
use crate::ir::Node;
use crate::ops::{ML, STANDARD, signature};

#[derive(Clone, Debug)]
pub struct Choice {
    pub domain: String,
    pub op_type: String,
    pub opset: i64,
    /// The model does not import the domain yet.
    pub is_new_import: bool,
}

/// A bare name is looked for in the node's own domain, then in the standard one, then in the others.
pub fn choose(node: Node<'_>, text: &str) -> Result<Choice> {
    let model = node.model;
    let known = || {
        let local = model
            .functions()
            .map(|function| (function.domain(), function.name()));
        local.chain(signature::operators().map(|(domain, op)| (domain as &str, op as &str)))
    };
    let is_open = |domain: &str| !matches!(domain, STANDARD | ML);
    let (domain, op) = match text.rsplit_once('.') {
        Some(("ai.onnx", op)) => ("", op),
        Some(qualified) => qualified,
        None => {
            let domains = known()
                .filter(|&(_, op)| op == text)
                .map(|(domain, _)| domain);
            let imported = |domain: &str| model.opsets().any(|(imported, _)| imported == domain);
            let best = domains.min_by_key(|&domain| {
                (
                    domain != node.domain(),
                    !domain.is_empty(),
                    !imported(domain),
                )
            });
            (best.unwrap_or(node.domain()), text)
        }
    };
    if op.is_empty() || !is_open(domain) && !known().any(|known| known == (domain, op)) {
        let close = suggestion(op, known().map(|(_, op)| op));
        return Err(Error::input(format!(
            "there is no operator \"{op}\"{close}"
        )));
    }
    let own = node.opset().filter(|_| domain == node.domain());
    let imported = own.or_else(|| {
        model
            .opsets()
            .find(|&(imported, _)| imported == domain)
            .map(|(_, version)| version)
    });
    let since = signature::find(domain, op, Some(imported.unwrap_or(1)))
        .map_or(1, |signature| signature.since_version);
    if let Some(version) = imported.filter(|&version| version < since) {
        let elsewhere = known().find(|&(other, name)| name == op && other != domain);
        let hint = elsewhere
            .map(|(other, _)| format!("; there is also {other}.{op}"))
            .unwrap_or_default();
        return Err(Error::input(format!(
            "{op} needs opset {since}, but the model imports {version}{hint}"
        )));
    }
    Ok(Choice {
        domain: domain.into(),
        op_type: op.into(),
        opset: imported.unwrap_or(since),
        is_new_import: imported.is_none(),
    })
}
