//! The counts of inputs and outputs.

use super::operator::version_text;
use super::site::NodeContext;
use crate::base::problem::Code;
use crate::base::text::counted;
use crate::ir::{Problem, ValueId};
use crate::ops::{Ports, Signature, signature};

pub fn check(site: &NodeContext<'_>, signature: &Signature, found: &mut Vec<Problem>) {
    let (inputs, outputs) = (site.node.input_ids(), site.node.output_ids());
    found.extend(misfit(site, signature, inputs, "input", |of| &of.inputs));
    found.extend(misfit(site, signature, outputs, "output", |of| &of.outputs));
}

enum Misfit<'p> {
    TooMany,
    Lacks(&'p str),
}

fn fault<'p>(ports: &'p Ports, ids: &[ValueId]) -> Option<Misfit<'p>> {
    if !ports.variadic && ids.len() > ports.rules.len() {
        return Some(Misfit::TooMany);
    }
    let is_lacking = |&slot: &usize| {
        let is_variadic = ports.variadic && slot + 1 == ports.rules.len();
        match ids.get(slot) {
            _ if ports.rules[slot].is_optional => is_variadic && slot > ids.len(),
            Some(&id) => id == ValueId::SKIPPED && !is_variadic,
            None => true,
        }
    };
    let slot = (0..ports.rules.len()).find(is_lacking)?;
    Some(Misfit::Lacks(&ports.names[slot.min(ids.len())]))
}

pub fn fit(ports: &Ports, ids: &[ValueId]) -> bool {
    fault(ports, ids).is_none()
}

fn misfit(
    site: &NodeContext<'_>,
    signature: &Signature,
    ids: &[ValueId],
    noun: &str,
    side: fn(&Signature) -> &Ports,
) -> Option<Problem> {
    let node = site.node;
    let ports = side(signature);
    let (fault_text, remedy) = match fault(ports, ids)? {
        Misfit::TooMany => {
            let most = counted(ports.rules.len(), noun);
            let fault = format!("takes at most {most}, and has {}", ids.len());
            (fault, "Remove the rest")
        }
        Misfit::Lacks(name) => (format!("needs the {noun} {name}"), "Give it a value"),
    };
    let fitting =
        signature::history(node.domain(), node.op_type()).filter(|other| fit(side(other), ids));
    let nearest = fitting
        .map(|other| other.since_version)
        .min_by_key(|version| version.abs_diff(site.operator.opset));
    let otherwise =
        nearest.map(|version| format!("; as it is, the node fits {}", version_text(node, version)));
    let message = format!(
        "{} {fault_text}. {remedy}{}.",
        node.op_type(),
        otherwise.unwrap_or_default()
    );
    Some(site.error(Code::PortCount, message))
}

pub fn of_call(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let node = site.node;
    let Some(body) = node.function().map(|function| function.body()) else {
        return;
    };
    for (noun, given, most) in [
        ("input", node.input_ids().len(), body.formal_inputs().len()),
        ("output", node.output_ids().len(), body.outputs().len()),
    ] {
        if given > most {
            let message = format!(
                "The function {} has {}, and the call {given}. Remove the rest.",
                node.op_type(),
                counted(most, noun)
            );
            found.push(site.error(Code::PortCount, message));
        }
    }
}
