//! Attributes that are unknown, missing, or of the wrong kind.

use smallvec::SmallVec;

use super::limits;
use super::operator::version_text;
use super::site::NodeContext;
use crate::base::problem::{Code, Severity};
use crate::base::text::{join, nearest};
use crate::inspect::check::checker;
use crate::ir::{AttributeValue, Attributes, Fix, Problem};
use crate::ops::{Property, Signature, signature};

/// A longer list is not offered as a fix.
const MAX_CONVERTED: usize = 64;

pub fn check(site: &NodeContext<'_>, signature: &Signature, found: &mut Vec<Problem>) {
    let before = found.len();
    for attribute in site.node.attributes() {
        let name = attribute.name();
        let Some(value) = site.resolve(attribute.value()) else {
            continue;
        };
        match signature.kind_of(name) {
            Some(kind) if !is_of_kind(value, kind) => {
                found.push(of_wrong_kind(site, name, value, kind))
            }
            Some(kind) if attribute.is_untyped() && site.model.ir_version() > Some(1) => {
                found.push(untyped(site, name, kind));
            }
            Some(_) => {}
            None if name.starts_with("__") => {}
            // onnxruntime makes an initializer of it before it looks at attributes.
            None if site.node.is(Property::Constant) => found.push(ignored(site, name)),
            None if site.node.is(Property::IgnoresUnknownAttributes) => {}
            None => found.push(unknown(site, signature, name)),
        }
    }
    found.extend(repeated(site, signature));
    for name in &signature.required {
        if site.attribute_value(name).is_none() {
            let operator = site.node.op_type();
            let message = format!("{operator} needs the attribute {name}. Add it.");
            found.push(site.error(Code::BadAttribute, message));
        }
    }
    // A value of the wrong kind counts as absent, and would mislead the rules about the others.
    if !found[before..].iter().any(Problem::is_error) {
        limits::check(site, found);
    }
}

fn untyped(site: &NodeContext<'_>, name: &str, kind: &str) -> Problem {
    let message = format!(
        "{}'s attribute {name} does not state its kind. Set its field type to {}.",
        site.node.op_type(),
        kind.to_uppercase()
    );
    site.error(Code::BadAttribute, message)
}

fn repeated(site: &NodeContext<'_>, signature: &Signature) -> Option<Problem> {
    // Only known names are kept, so the list stays short.
    let mut seen = SmallVec::<[&str; 8]>::new();
    let names = site.node.attributes().map(|attribute| attribute.name());
    let name = names
        .filter(|name| signature.kind_of(name).is_some())
        .find(|name| {
            let is_repeat = seen.contains(name);
            seen.push(name);
            is_repeat
        })?;
    let operator = site.node.op_type();
    let message = format!("{operator} has the attribute {name} twice. Remove one.");
    Some(site.error(Code::BadAttribute, message))
}

fn ignored(site: &NodeContext<'_>, name: &str) -> Problem {
    let fault = format!("{} has no attribute {name}", site.node.op_type());
    let message = checker::message(&fault, "Remove it");
    let note = site.finding(Code::CheckerRefuses, Severity::Note, message);
    note.with_fix(Some(Fix::RemoveAttribute(name.into())))
}

fn is_of_kind(value: AttributeValue<'_>, kind: &str) -> bool {
    let kind = match kind {
        "sparse_tensor" => "tensor",
        "type_proto" => "type",
        other => other,
    };
    value.type_name() == kind || matches!(value, AttributeValue::Reference(_))
}

fn of_wrong_kind(
    site: &NodeContext<'_>,
    name: &str,
    value: AttributeValue<'_>,
    kind: &str,
) -> Problem {
    let meant = converted(value, kind);
    let advice = meant
        .as_ref()
        .map_or("Change it".into(), |text| format!("Make it {text}"));
    let message = format!(
        "{}'s attribute {name} must be of the kind {kind}, not {}. {advice}.",
        site.node.op_type(),
        value.type_name()
    );
    site.error(Code::BadAttribute, message)
        .with_fix(meant.map(|text| Fix::SetAttribute {
            name: name.into(),
            text,
        }))
}

/// The same value as a literal of another kind, if nothing is lost.
fn converted(value: AttributeValue<'_>, kind: &str) -> Option<String> {
    let items: Vec<String> = match value {
        AttributeValue::Int(number) => vec![number.to_string()],
        AttributeValue::Float(number) => vec![number.to_string()],
        AttributeValue::String(_) => vec![value.text()?.into()],
        AttributeValue::Ints(numbers) if numbers.len() <= MAX_CONVERTED => {
            numbers.iter().map(i64::to_string).collect()
        }
        AttributeValue::Floats(numbers) if numbers.len() <= MAX_CONVERTED => {
            numbers.iter().map(f32::to_string).collect()
        }
        AttributeValue::Strings(texts) if texts.iter().len() == 1 => {
            vec![std::str::from_utf8(texts.get(0)).ok()?.into()]
        }
        _ => return None,
    };
    let fits = |item: &String| match kind {
        "int" | "ints" => item.parse::<i64>().is_ok(),
        "float" | "floats" => item.parse::<f32>().is_ok(),
        "string" => item.parse::<f32>().is_err(),
        _ => false,
    };
    match items.as_slice() {
        _ if !items.iter().all(fits) => None,
        _ if kind.ends_with('s') => Some(format!("[{}]", join(&items, ", "))),
        [only] => Some(only.clone()),
        _ => None,
    }
}

fn unknown(site: &NodeContext<'_>, signature: &Signature, name: &str) -> Problem {
    let node = site.node;
    let has_it = signature::history(node.domain(), node.op_type())
        .filter(|other| other.kind_of(name).is_some());
    let later = has_it
        .map(|other| other.since_version)
        .find(|&version| version > site.operator.opset);
    let mut inputs = signature.inputs.names.iter();
    let is_input = inputs.any(|input| input.eq_ignore_ascii_case(name));
    let meant = nearest(name, signature.attributes.iter().map(|&(name, _)| name));
    // Removing one that was meant to do something would change the result in silence.
    let (advice, is_removable) = match (later, meant) {
        _ if is_input => ("There it is an input, so pass it as one".into(), false),
        (Some(version), _) => {
            let version = version_text(node, version);
            (format!("It has from {version}, so export for that"), false)
        }
        (_, Some(meant)) => (format!("If you mean {meant}, rename it"), false),
        _ => ("Remove it".into(), true),
    };
    let message = format!(
        "{} has no attribute {name} at {}. {advice}.",
        node.op_type(),
        version_text(node, site.operator.opset)
    );
    site.error(Code::BadAttribute, message)
        .with_fix(is_removable.then(|| Fix::RemoveAttribute(name.into())))
}
