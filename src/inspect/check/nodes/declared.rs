//! The types that the file declares, against those that the nodes give.

use super::form::Form;
use super::site::{Doubt, Site};
use crate::base::problem::{Code, Severity};
use crate::inspect::check::Demands;
use crate::ir::{Format, Problem, Type, Value};

pub fn of_input(input: Value<'_>, demands: &Demands) -> Option<Problem> {
    let name = input.name();
    let is_untyped = match input.declared_type() {
        Some(Type::Tensor(tensor)) => tensor.dtype().is_none(),
        declared => declared.is_none(),
    };
    if is_untyped && input.model.format() == Format::Onnx {
        let message = format!("The input {name} has no element type. Declare one.");
        return Some(Problem::at_value(
            Code::DeclaredType,
            Severity::Error,
            input,
            message,
        ));
    }
    let dtype = input
        .declared_type()?
        .dtype()
        .filter(|dtype| dtype.is_complex() && demands.target.is_some())?;
    let message = format!(
        "onnxruntime has no tensors of {dtype}, which the input {name} is. Give the two parts an \
         axis of their own."
    );
    Some(Problem::at_value(
        Code::NoKernel,
        Severity::Error,
        input,
        message,
    ))
}

pub fn of_results(site: &Site<'_>, found: &mut Vec<Problem>) {
    let is_edited = !site.model.edited.values.is_empty();
    for value in site.node.writes() {
        // Saving declares anew what an edit has changed.
        if let Some(declared) = value
            .declared_type()
            .filter(|_| !(is_edited && site.shapes.is_stale(value)))
        {
            found
                .extend(of_type(site, value, declared).or_else(|| of_shape(site, value, declared)));
        }
    }
    for value in site.node.reads().filter(|value| value.producer().is_none()) {
        found.extend(of_initializer(site, value));
    }
}

fn of_type(site: &Site<'_>, value: Value<'_>, declared: &Type) -> Option<Problem> {
    let claim = Form::declared(declared)?;
    Form::of(site.shapes.fact(value)).filter(|form| !form.passes_for(claim))?;
    let form = site.result_form(value)?;
    let message = format!(
        "{} is declared as {claim}, but {} gives {form}. Correct the declaration, or add a Cast.",
        value.name(),
        site.node.op_type()
    );
    Some(Problem {
        value: Some(value.id()),
        ..site.error(Code::DeclaredType, message)
    })
}

/// It is reported at the first reader.
fn of_initializer(site: &Site<'_>, value: Value<'_>) -> Option<Problem> {
    let (claim, stored) = value
        .declared_type()?
        .dtype()
        .zip(value.tensor()?.dtype())?;
    let is_first = || {
        value
            .consumers()
            .next()
            .is_some_and(|(reader, _)| reader == site.node)
    };
    (claim != stored && is_first()).then(|| {
        let message = format!(
            "{} is declared as {claim}, but stored as {stored}. Correct the declaration.",
            value.name()
        );
        Problem::at_value(Code::DeclaredType, Severity::Error, value, message)
    })
}

fn of_shape(site: &Site<'_>, value: Value<'_>, declared: &Type) -> Option<Problem> {
    let fact = site.shapes.fact(value);
    let (claim, sizes) = declared.shape().zip(fact.shape.as_ref())?;
    let differs = claim.len() != sizes.len()
        || claim.iter().zip(sizes).any(|(claim, size)| {
            claim
                .fixed()
                .zip(size.constant())
                .is_some_and(|(claim, size)| claim != size as u64)
        });
    // A function's declarations cannot hold for every call.
    let counts = || {
        site.model.overrides().is_empty()
            && value.graph().function().is_none()
            && site.inherited_doubt() == Doubt::None
    };
    (differs && counts()).then(|| {
        let message = format!(
            "{} is declared as {declared}, but {} gives {}. Tools that trust the declaration go \
             wrong; correct or remove it.",
            value.name(),
            site.node.op_type(),
            site.shapes.type_of(value)
        );
        Problem {
            value: Some(value.id()),
            ..site.finding(Code::DeclaredShape, Severity::Warning, message)
        }
    })
}
