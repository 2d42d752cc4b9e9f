//! Nodes that onnxruntime's optimiser joins with the quantisers around them, into an integer
//! operator that then cannot run.

use super::site::NodeContext;
use crate::base::problem::{Code, Severity};
use crate::ir::{Node, Problem};
use crate::ops::versions::RUNTIME;
use crate::ops::{Property, Standard, kernels};

pub fn check(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let node = site.node;
    let Some(quantiser) = fused_quantiser_by_channel(site) else {
        return;
    };
    let message = format!(
        "By default, {RUNTIME} fuses this {} with the quantisers around it. The fused node then \
         fails, since {} has a scale for each channel of an activation. Give an activation one \
         scale.",
        node.op_type(),
        quantiser.label()
    );
    found.push(site.finding(Code::FusionFails, Severity::Warning, message));
}

fn fused_quantiser_by_channel<'a>(site: &NodeContext<'a>) -> Option<Node<'a>> {
    let node = site.node;
    let dequantiser = |slot| {
        let (producer, _) = node.input_at(slot)?.producer()?;
        producer.is(Property::Dequantises).then_some(producer)
    };
    let before = dequantiser(0)?;
    if !(1..node.input_ids().len())
        .all(|slot| node.input_at(slot).is_none() || dequantiser(slot).is_some())
    {
        return None;
    }
    let is_by_channel = |quantiser: &Node<'_>| {
        let scale = quantiser.input_at(1);
        let sizes = scale.map(|scale| site.shapes.fact(scale).sizes());
        matches!(sizes, Some([count]) if count.constant().is_some_and(|count| count > 1))
    };
    match only_quantiser_after(node) {
        Some(after) if kernels::fuses_between_quantisers(node.op_type()) => {
            [before, after].into_iter().find(is_by_channel)
        }
        None if node.standard() == Some(Standard::MatMul) && before.input_at(2).is_some() => {
            Some(before).filter(is_by_channel)
        }
        _ => None,
    }
}

/// A clamp between the two is dropped, where the quantiser's range does its work.
fn only_quantiser_after(node: Node<'_>) -> Option<Node<'_>> {
    let mut reader = only_reader(node)?;
    if reader.is(Property::Clamps) {
        reader = only_reader(reader)?;
    }
    reader.is(Property::Quantises).then_some(reader)
}

fn only_reader(node: Node<'_>) -> Option<Node<'_>> {
    let result = node.writes().next()?;
    if !result.is_read_once() {
        return None;
    }
    result.consumers().next().map(|(reader, _)| reader)
}
