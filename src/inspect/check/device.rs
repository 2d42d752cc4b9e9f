//! The requirements of a device on the model as a whole. Those on nodes are in `nodes/`.

use super::Requirements;
use crate::base::problem::{Code, Severity};
use crate::ir::{Fix, Format, Problem, Size, Value};
use crate::loader::LoadedModel;
use crate::ops::versions::OLDEST_WRITTEN_OPSET;

pub fn check(model: &LoadedModel, requirements: &Requirements, found: &mut Vec<Problem>) {
    if let Some(target) = requirements.target
        && model.format() == Format::PaddleLite
    {
        let message = format!(
            "{} does not read Paddle Lite's files. Convert the model to ONNX.",
            target.name()
        );
        found.push(Problem::of_model(Code::NoKernel, Severity::Error, message));
    }
    if let Some(version) = model.standard_opset()
        && let Some(most) = requirements.max_opset
        && version > most
    {
        let is_written = most >= OLDEST_WRITTEN_OPSET && super::versions::is_in_tables(model);
        let advice = if is_written {
            "Convert it with save --opset"
        } else {
            "Export it for opset"
        };
        let message = format!(
            "The model imports opset {version}, and at most {most} is allowed. {advice} {most}."
        );
        let problem = Problem::of_model(Code::MaxOpset, Severity::Error, message);
        found.push(problem.with_fix(is_written.then_some(Fix::Opset(most))));
    }
    if requirements.static_sizes {
        free_axes(model, found);
    }
    let weights = model.graphs().flat_map(|graph| graph.initializers());
    for value in model.main_graph().inputs().chain(weights) {
        let inferred = model.shapes().view(None).fact(value).dtype;
        let dtype = inferred.or(value.tensor().and_then(|tensor| tensor.dtype()));
        if let Some(dtype) = dtype.filter(|dtype| requirements.forbidden_types.contains(dtype)) {
            let message = format!(
                "The {} {} is {dtype}, which is not allowed. Give it another type.",
                value.kind().name(),
                value.name()
            );
            found.push(at_value_alone(Code::ForbiddenType, value, message));
        }
    }
}

/// The value's first reader is not at fault.
fn at_value_alone(code: Code, value: Value<'_>, message: String) -> Problem {
    Problem::of_model(code, Severity::Error, message).with_value(value)
}

fn free_axes(model: &LoadedModel, found: &mut Vec<Problem>) {
    let mut reported = hashbrown::HashSet::new();
    for input in model.main_graph().inputs() {
        let name = input.name();
        let known = model.shapes().type_of(input);
        let Some(shape) = known.shape() else {
            let message = format!(
                "The input {name} has no fixed shape. Give --shape {name}=DIMS, and save the \
                 model with it."
            );
            found.push(at_value_alone(Code::DynamicSize, input, message));
            continue;
        };
        for (position, size) in shape.iter().enumerate() {
            if !matches!(size, Size::Fixed(_)) && reported.insert(size.clone()) {
                let message = format!(
                    "Axis {position} of the input {name} is free ({size}). Set it with --axis, \
                     and save the model with it."
                );
                found.push(at_value_alone(Code::DynamicSize, input, message));
            }
        }
    }
}
