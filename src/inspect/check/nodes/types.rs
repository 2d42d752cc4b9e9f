//! Type constraints, and the ports that must have one type.

use smallvec::SmallVec;

use super::operator::version_text;
use super::site::NodeContext;
use crate::base::problem::{Code, Severity};
use crate::ir::{Port, Problem};
use crate::ops::{Signature, signature};
use crate::shape::ValueForm;

/// The first input that has a type parameter.
struct Binding<'a> {
    parameter: &'static str,
    port: Port<'a>,
    form: ValueForm,
}

pub fn of_inputs(site: &NodeContext<'_>, signature: &Signature, found: &mut Vec<Problem>) {
    let operator = site.node.op_type();
    let mut bound = SmallVec::<[Binding<'_>; 4]>::new();
    let mut blamed = SmallVec::<[&str; 2]>::new();
    for (slot, port) in site.node.inputs().enumerate() {
        let Some((rule, form)) = signature.inputs.rule(slot).zip(site.form(port.value())) else {
            continue;
        };
        let message = match bound.iter().find(|first| first.parameter == rule.parameter) {
            _ if blamed.contains(&rule.parameter) => continue,
            _ if !form.is_in(rule.types) => format!(
                "{operator}'s input {} cannot be {form}. Make it {}{}.",
                port.name().unwrap_or_default(),
                form.choices(rule.types),
                later_opset(site, slot, form).unwrap_or_default()
            ),
            Some(first) if first.form != form => format!(
                "{operator} needs one type for {} and {}, but they are {} and {form}. Cast one of \
                 them.",
                first.port.value().name(),
                port.value().name(),
                first.form
            ),
            None if !rule.is_mixed && !rule.parameter.is_empty() => {
                bound.push(Binding {
                    parameter: rule.parameter,
                    port,
                    form,
                });
                continue;
            }
            _ => continue,
        };
        blamed.extend(Some(rule.parameter).filter(|parameter| !parameter.is_empty()));
        found.push(site.error(Code::InputType, message));
    }
    if blamed.is_empty() {
        found.extend(mixed_sequence(site, signature));
    }
}

fn later_opset(site: &NodeContext<'_>, slot: usize, form: ValueForm) -> Option<String> {
    let node = site.node;
    let takes_it = |later: &Signature| {
        let rule = later.inputs.rule(slot);
        later.since_version > site.operator.opset && rule.is_some_and(|rule| form.is_in(rule.types))
    };
    let later = signature::history(node.domain(), node.op_type()).find(takes_it)?;
    let version = version_text(node, later.since_version);
    Some(format!(", or export for {version}"))
}

/// A tensor that joins a sequence has a parameter of its own, but must be of the items' type.
fn mixed_sequence(site: &NodeContext<'_>, signature: &Signature) -> Option<Problem> {
    if signature.inputs.names.get(1)? != "tensor" {
        return None;
    }
    let items = site.form(site.node.input_at(0)?)?;
    let new = site.form(site.node.input_at(1)?)?;
    (items.dtype != new.dtype).then(|| {
        let operator = site.node.op_type();
        let message = format!("{operator} cannot put {new} into {items}. Cast it.");
        site.error(Code::InputType, message)
    })
}

/// An attribute, or an input with a parameter of its own, may ask for a result that there cannot be.
pub fn of_outputs(site: &NodeContext<'_>, signature: &Signature, found: &mut Vec<Problem>) {
    found.extend(site.node.outputs().enumerate().find_map(|(slot, port)| {
        let rule = signature.outputs.rule(slot)?;
        let is_refused = |form: ValueForm| !form.is_in(rule.types);
        ValueForm::of(site.shapes.fact(port.value())).filter(|&form| is_refused(form))?;
        let form = site.result_form(port.value())?;
        let message = format!(
            "{}'s result {} cannot be {form}. Make it {}.",
            site.node.op_type(),
            port.name().unwrap_or_default(),
            form.choices(rule.types)
        );
        // onnxruntime holds only the inputs to the schema.
        let severity = if super::kernels::has_one(site, signature) {
            Severity::Warning
        } else {
            Severity::Error
        };
        Some(site.finding(Code::InputType, severity, message))
    }));
}
