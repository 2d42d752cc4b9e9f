//! What goes wrong only when a function's body takes the place of its call.

use super::operator::version_text;
use super::ports;
use super::site::NodeContext;
use crate::base::problem::Code;
use crate::ir::{Node, Problem};
use crate::ops::signature;

/// A call may leave an argument out only if the body can do without it.
pub fn of_call(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let call = site.node;
    let Some(function) = call.function() else {
        return;
    };
    let is_left_out = |slot| call.input_at(slot).is_none();
    let parameters = function.body().formal_inputs().enumerate();
    for (_, parameter) in parameters.filter(|&(slot, _)| is_left_out(slot)) {
        let mut readers = parameter.consumers();
        if let Some((reader, _)) = readers.find(|&(reader, slot)| needs_input(reader, slot)) {
            let message = format!(
                "The call leaves out {}, which the {} in {} needs. Give it a value.",
                parameter.name(),
                reader.op_type(),
                function.label()
            );
            found.push(site.error(Code::PortCount, message));
        }
    }
}

fn needs_input(node: Node<'_>, slot: usize) -> bool {
    let signature = node.operator().signature.as_ref();
    signature.is_some_and(|signature| {
        let ports = &signature.inputs;
        !ports.variadic && ports.rule(slot).is_some_and(|rule| !rule.is_optional)
    })
}

/// onnxruntime reads a body by the model's imports, and not by the function's own.
pub fn of_body(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let node = site.node;
    let own = site.operator.opset;
    let mut imports = site.model.opsets();
    let Some((_, outer)) = imports.find(|&(domain, _)| domain == node.domain()) else {
        return;
    };
    if outer == own || site.bindings.is_none() {
        return;
    }
    let Some(signature) = signature::find(node.domain(), node.op_type(), Some(outer)) else {
        return;
    };
    let is_unknown = |attribute: &crate::ir::Attribute<'_>| {
        site.resolve(attribute.value()).is_some() && signature.kind_of(attribute.name()).is_none()
    };
    let (code, fault) = if signature.since_version > outer {
        (Code::UnknownOperator, "does not exist".into())
    } else if let Some(attribute) = node.attributes().find(is_unknown) {
        let fault = format!("has no attribute {}", attribute.name());
        (Code::BadAttribute, fault)
    } else if !ports::fit(&signature.inputs, node.input_ids()) {
        (Code::PortCount, "takes other inputs".into())
    } else {
        return;
    };
    let message = format!(
        "The function imports {}, but runs in the model's {}, where {} {fault}. Give both the same \
         import.",
        version_text(node, own),
        version_text(node, outer),
        node.op_type()
    );
    found.push(site.error(code, message));
}
