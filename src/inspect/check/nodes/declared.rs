//! The types that the file declares, against those that the nodes give.

use hashbrown::HashSet;

use super::site::{NodeContext, Poison};
use crate::base::problem::{Code, Severity};
use crate::inspect::check::Requirements;
use crate::ir::{Format, Graph, Problem, Type, Value};
use crate::ops::{Property, Refusal};
use crate::shape::ValueForm;

pub fn of_input(input: Value<'_>, requirements: &Requirements) -> Option<Problem> {
    let name = input.name();
    let error = |code, message| Some(Problem::at_value(code, Severity::Error, input, message));
    let is_untyped = match input.declared_type() {
        Some(Type::Tensor(tensor)) => tensor.dtype().is_none(),
        declared => declared.is_none(),
    };
    if is_untyped && input.model.format() == Format::Onnx {
        let message = format!("The input {name} has no element type. Declare one.");
        return error(Code::DeclaredType, message);
    }
    let dtype = input.declared_type()?.dtype()?;
    if !dtype.is_complex() || !requirements.refuse(Refusal::ComplexInputs) {
        return None;
    }
    let message = format!(
        "onnxruntime has no tensors of {dtype}, which the input {name} is. Give the two parts an \
         axis of their own."
    );
    error(Code::NoKernel, message)
}

/// An output may have no type at all, but not half of one.
pub fn of_output(output: Value<'_>) -> Option<Problem> {
    let Type::Tensor(tensor) = output.declared_type()? else {
        return None;
    };
    (tensor.dtype().is_none() && output.producer().is_some()).then(|| {
        let name = output.name();
        let message = format!("The output {name} has no element type. Declare one.");
        Problem::at_value(Code::DeclaredType, Severity::Error, output, message)
    })
}

pub fn of_results(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let is_edited = !site.model.edited.values.is_empty();
    for value in site.node.writes() {
        // Saving declares anew what an edit has changed.
        if let Some(declared) = value.declared_type()
            && !(is_edited && site.shapes.is_stale(value))
        {
            found
                .extend(of_type(site, value, declared).or_else(|| of_shape(site, value, declared)));
        }
    }
}

fn of_type(site: &NodeContext<'_>, value: Value<'_>, declared: &Type) -> Option<Problem> {
    let claim = ValueForm::declared(declared)?;
    ValueForm::of(site.shapes.fact(value)).filter(|form| !form.passes_for(claim))?;
    let form = site.result_form(value)?;
    let message = format!(
        "{} is declared as {claim}, but {} gives {form}. Correct the declaration, or add a Cast.",
        value.name(),
        site.node.op_type()
    );
    // onnxruntime makes a Constant an initializer, whose stored type wins.
    let severity = if site.node.is(Property::Constant) && value.graph().is_main() {
        Severity::Warning
    } else {
        Severity::Error
    };
    let problem = site.finding(Code::DeclaredType, severity, message);
    Some(problem.with_value(value))
}

/// onnxruntime holds an initializer only to its declaration as an input.
pub fn of_initializers(graph: Graph<'_>, found: &mut Vec<Problem>) {
    let inputs: HashSet<_> = graph.formal_inputs().map(Value::id).collect();
    for value in graph.initializers() {
        let Some((declared, tensor)) = value.declared_type().zip(value.tensor()) else {
            continue;
        };
        let stored = Type::Tensor(tensor.tensor_type());
        let types = declared.dtype().zip(stored.dtype());
        let code = if types.is_some_and(|(declared, stored)| declared != stored) {
            Code::DeclaredType
        } else if contradicts(declared, tensor.dims().iter().map(|&size| Some(size))) {
            Code::DeclaredShape
        } else {
            continue;
        };
        let severity = if inputs.contains(&value.id()) {
            Severity::Error
        } else {
            Severity::Warning
        };
        let message = format!(
            "{} is declared as {declared}, but stored as {stored}. Correct the declaration.",
            value.name()
        );
        found.push(Problem::at_value(code, severity, value, message));
    }
}

/// Whether the declared rank, or a declared number, is not that of these sizes.
pub fn contradicts(declared: &Type, sizes: impl ExactSizeIterator<Item = Option<i64>>) -> bool {
    let Some(claim) = declared.shape() else {
        return false;
    };
    claim.len() != sizes.len()
        || claim.iter().zip(sizes).any(|(claim, size)| {
            let numbers = claim.fixed().zip(size);
            numbers.is_some_and(|(claim, size)| claim != size as u64)
        })
}

fn of_shape(site: &NodeContext<'_>, value: Value<'_>, declared: &Type) -> Option<Problem> {
    let fact = site.shapes.fact(value);
    let sizes = fact.shape.as_ref()?;
    let differs = contradicts(declared, sizes.iter().map(|size| size.constant()));
    // A function's declarations cannot hold for every call.
    let counts = || {
        site.model.overrides().is_empty()
            && value.graph().function().is_none()
            && site.inherited_poison() == Poison::None
    };
    (differs && counts()).then(|| {
        let message = format!(
            "{} is declared as {declared}, but {} gives {}. Tools that trust the declaration go \
             wrong; correct or remove it.",
            value.name(),
            site.node.op_type(),
            site.shapes.type_of(value)
        );
        let problem = site.finding(Code::DeclaredShape, Severity::Warning, message);
        problem.with_value(value)
    })
}
