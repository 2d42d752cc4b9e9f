//! Whether the operator exists in the opset, and what else all its nodes have in common.

use super::site::NodeContext;
use crate::base::problem::Code;
use crate::base::problem::Severity::{self, Error, Note, Warning};
use crate::base::text::nearest;
use crate::inspect::check::{Requirements, versions::opset_of};
use crate::ir::{Fix, Format, Node, Problem, domain_text};
use crate::ops::kernels::{self, Kernel};
use crate::ops::signature::{self, SchemaStatus};
use crate::ops::{ML, Property, Refusal, STANDARD, Signature, limits, successors, versions};

/// Looking for a likely name is slow, and a file may have a million operators.
const MAX_SUGGESTIONS: usize = 1000;

#[derive(Default)]
pub struct OperatorInfo {
    pub opset: i64,
    pub has_schema: bool,
    pub limits: Vec<&'static limits::Rule>,
    pub kernels: &'static [Kernel],
    finding: Option<Problem>,
}

impl OperatorInfo {
    pub fn of(node: Node<'_>, requirements: &Requirements) -> Self {
        let is_checked = |&opset: &i64| {
            node.function().is_none()
                && node.operator().dialect.is_none()
                && versions::newest(node.domain()).is_none_or(|newest| opset <= newest.in_tables)
        };
        let Some(opset) = opset_of(node).filter(is_checked) else {
            return Self::default();
        };
        let signature = if node.is(Property::Plugin) {
            None
        } else {
            node.operator().signature.as_ref()
        };
        let Some(signature) = signature.filter(|signature| {
            signature.since_version <= opset && signature.status != SchemaStatus::Deprecated
        }) else {
            let finding = match signature {
                Some(signature) => out_of_opset(node, signature, opset),
                None => unknown(node, requirements),
            };
            // A converted file's runtime has compiled in whatever it needs.
            return Self {
                finding: (node.model.format() == Format::Onnx).then_some(finding),
                ..Self::default()
            };
        };
        Self {
            opset,
            has_schema: true,
            kernels: kernels::of(node.domain(), node.op_type()),
            limits: limits::of(node.domain(), node.op_type(), opset, |name| {
                signature.kind_of(name).is_some()
            }),
            finding: (signature.status == SchemaStatus::RuntimeOnly)
                .then(|| nonstandard(node, opset)),
        }
    }
}

pub fn check(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let finding = site.operator.finding.clone();
    found.extend(finding.map(|finding| Problem {
        node: Some(site.node.id()),
        ..finding
    }));
}

fn finding(node: Node<'_>, code: Code, severity: Severity, message: String) -> Problem {
    Problem::at_node(code, severity, node.id(), message)
}

/// `opset 17`, or `ai.onnx.ml 3`.
pub fn version_text(node: Node<'_>, version: i64) -> String {
    match node.domain() {
        STANDARD => format!("opset {version}"),
        domain => format!("{domain} {version}"),
    }
}

fn out_of_opset(node: Node<'_>, signature: &Signature, opset: i64) -> Problem {
    let name = node.op_type();
    let since = version_text(node, signature.since_version);
    let (code, fault, remedy) = if signature.since_version > opset {
        let fault = format!("needs {since}");
        (Code::UnknownOperator, fault, "Export for that")
    } else {
        let fault = format!("is deprecated from {since}");
        (Code::DeprecatedOperator, fault, "Export for an older one")
    };
    let successor = successors::of(name);
    let instead = successor
        .as_ref()
        .map(|successor| format!(", or use {}", successor.operator));
    let is_drop_in = |successor: &successors::Successor| {
        successor.is_drop_in || node.attributes().len() == 0 && successor.operator.ends_with(name)
    };
    let fix = successor
        .filter(is_drop_in)
        .map(|successor| Fix::SetOperator(successor.operator.into()));
    let message = format!(
        "{name} {fault}; the model imports {opset}. {remedy}{}.",
        instead.unwrap_or_default()
    );
    finding(node, code, Error, message).with_fix(fix)
}

fn unknown(node: Node<'_>, requirements: &Requirements) -> Problem {
    let name = node.op_type();
    let domain = domain_text(node.domain());
    if !matches!(node.domain(), STANDARD | ML) || node.is(Property::Plugin) {
        let severity = if requirements.refuse(Refusal::CustomOperators) {
            Error
        } else {
            Warning
        };
        let message = format!(
            "{name} of {domain} is a custom operator. A runtime loads it only with the library \
             that defines it."
        );
        return finding(node, Code::CustomOperator, severity, message);
    }
    let known = || signature::operators().take_while(|_| node.operator_index() < MAX_SUGGESTIONS);
    let elsewhere = known()
        .find(|&(_, known)| known == name)
        .map(|(domain, _)| format!("{}.{name}", domain_text(domain)));
    let own = known()
        .filter(|&(domain, _)| domain == node.domain())
        .map(|(_, name)| name);
    let meant = elsewhere.or_else(|| nearest(name, own).map(String::from));
    let advice = match &meant {
        Some(meant) => format!("Did you mean {meant}?"),
        None => "If it is a custom operator, give it a domain of its own.".into(),
    };
    let message = format!("No version of {domain} has an operator {name}. {advice}");
    finding(node, Code::UnknownOperator, Error, message).with_fix(meant.map(Fix::SetOperator))
}

fn nonstandard(node: Node<'_>, opset: i64) -> Problem {
    let mut history = signature::history(node.domain(), node.op_type());
    let standard =
        history.find(|later| later.status == SchemaStatus::Standard && later.since_version > opset);
    let mut message = format!(
        "At {}, only onnxruntime has {}.",
        version_text(node, opset),
        node.op_type()
    );
    if let Some(later) = standard {
        let since = version_text(node, later.since_version);
        message += &format!(" It is standard from {since}.");
    }
    finding(node, Code::NonstandardOperator, Note, message)
}
