//! Brings a model into the form that the schemes expect. It still returns the same.

use super::Scheme;
use super::feature_maps::only_reader;
use super::weights::MIN_ELEMENTS;
use crate::base::error::{Error, Result};
use crate::base::text::counted;
use crate::ir::{DType, Model, Value};
use crate::loader::LoadedModel;
use crate::ops::Standard::{Add, BatchNormalization, Conv, Mul};
use crate::ops::{Family, Property};
use crate::rewrite::plan::Plan;
use crate::rewrite::retarget::{Converted, inline, nodes, opset};
use crate::rewrite::simplify::{FIRST_WITH_CONSTANTS, fold_scalings};

/// The first with DynamicQuantizeLinear, and the first with a scale for each channel.
const DYNAMIC_OPSET: i64 = 11;
const STATIC_OPSET: i64 = 13;

pub fn prepare(model: &LoadedModel, schemes: &[Scheme]) -> Result<Converted> {
    let mut prepared = Converted::start(model)?;
    let is_quantised = |node: &crate::ir::Node<'_>| {
        node.is(Property::Dequantises) || node.is(Property::ComputesOnIntegers)
    };
    if let Some(node) = nodes(model).find(is_quantised) {
        return Err(Error::input(format!(
            "it is quantised already, at {} for one; convert the model that it was made from",
            node.label()
        )));
    }
    inline(&mut prepared, |_| true)?;
    make_weights_constant(&mut prepared)?;
    let is_static = schemes.contains(&Scheme::Int8Static);
    let needed = if is_static {
        STATIC_OPSET
    } else {
        DYNAMIC_OPSET
    };
    if schemes != [Scheme::Float16]
        && prepared
            .model
            .standard_opset()
            .is_some_and(|own| own < needed)
    {
        prepared.continue_with(opset::convert(&prepared.model, needed)?);
    }
    // A scaling behind a convolution would part it from its activation, and round the result twice.
    if is_static && has_loose_scaling(&prepared.model) {
        let folded = fold_scalings(&prepared.model)?;
        prepared.continue_with(Converted {
            model: folded.model,
            ids: folded.ids,
            notes: Vec::new(),
        });
    }
    Ok(prepared)
}

fn has_loose_scaling(model: &Model) -> bool {
    let results = nodes(model)
        .filter(|node| node.standard() == Some(Conv))
        .flat_map(|node| node.writes());
    // A constant may pass through a Reshape on its way.
    let is_constant = |value: Value<'_>| {
        value.tensor().is_some()
            || value
                .producer()
                .is_some_and(|(node, _)| node.reads().all(|it| it.tensor().is_some()))
    };
    results.filter_map(only_reader).any(|reader| {
        matches!(reader.standard(), Some(Add | BatchNormalization | Mul))
            && reader.reads().any(is_constant)
    })
}

/// Some exporters list every weight as an input, which a caller might then replace.
fn make_weights_constant(prepared: &mut Converted) -> Result<()> {
    let model = &prepared.model;
    let mut plan = Plan::default();
    plan.keep_declarations();
    if model.lists_weights_as_inputs() {
        plan.set_ir_version(model, FIRST_WITH_CONSTANTS);
        return prepared.advance(&plan);
    }
    let is_weight = |input: &Value<'_>| {
        input.tensor().is_some_and(|tensor| {
            let is_learnt = input.consumers().any(|(node, _)| {
                node.op().family == Family::Layer || node.standard() == Some(BatchNormalization)
            });
            tensor.dtype().is_some_and(DType::is_float)
                && (is_learnt || tensor.element_count() >= Some(MIN_ELEMENTS as u64))
        })
    };
    let graph = model.main_graph();
    let listed: Vec<_> = graph
        .formal_inputs()
        .filter(is_weight)
        .map(Value::id)
        .collect();
    if !listed.is_empty() {
        prepared.notes.push(format!(
            "stopped listing {} among the inputs",
            counted(listed.len(), "weight")
        ));
        plan.contents(graph).ports.dropped_inputs.extend(listed);
    }
    prepared.advance(&plan)
}
