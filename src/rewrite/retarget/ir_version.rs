//! Another version of the file format.

use std::ops::RangeInclusive;

use super::conversion::{Converted, Obstacle, refusal};
use super::inline::inline;
use crate::base::error::{Error, Result};
use crate::ir::{DType, Function, Storage, Type, Value};
use crate::loader::LoadedModel;
use crate::ops::versions::NEWEST_IR_VERSION;
use crate::rewrite::plan::Plan;

/// Before 4, every weight had to be an input.
pub const WRITTEN: RangeInclusive<i64> = 4..=NEWEST_IR_VERSION;

pub fn convert(model: &LoadedModel, version: i64) -> Result<Converted> {
    if !WRITTEN.contains(&version) {
        return Err(Error::input(format!(
            "IR version {version} cannot be written; {} to {} can",
            WRITTEN.start(),
            WRITTEN.end()
        )));
    }
    let mut converted = Converted::start(model)?;
    set(&mut converted, version)?;
    Ok(converted)
}

pub(super) fn set(converted: &mut Converted, version: i64) -> Result<()> {
    inline(converted, |function| needed_by_function(function) > version)?;
    let model = &converted.model;
    let mut obstacles = Vec::new();
    for value in model.values() {
        let (needed, what) = needed_by_value(model, value);
        if needed > version {
            let cause = format!("{what} came with IR version {needed}");
            obstacles.push(match value.producer().or(value.consumers().next()) {
                Some((node, _)) => Obstacle::at(node, cause),
                None => Obstacle {
                    place: value.name().into(),
                    cause,
                },
            });
        }
    }
    if !obstacles.is_empty() {
        return Err(refusal(
            &format!("give the model IR version {version}"),
            obstacles,
        ));
    }
    let mut plan = Plan::default();
    if model.ir_version() != Some(version) {
        plan.set_ir_version(model, version);
    }
    converted.advance(&plan)
}

/// The oldest version that has all that the model holds.
pub(super) fn needed(model: &LoadedModel) -> i64 {
    let of_values = model.values().map(|value| needed_by_value(model, value).0);
    let of_functions = model.functions().map(needed_by_function);
    of_values
        .chain(of_functions)
        .fold(*WRITTEN.start(), i64::max)
}

/// The version that came out together with an opset.
pub(super) fn of_opset(opset: i64) -> i64 {
    match opset {
        ..=11 => 6,
        12..=14 => 7,
        15..=18 => 8,
        19..=20 => 9,
        21..=22 => 10,
        23 => 11,
        24 => 12,
        25..=27 => 13,
        _ => 14,
    }
}

fn needed_by_function(function: Function<'_>) -> i64 {
    if !function.overload().is_empty() {
        10
    } else if function.defaults().len() > 0 {
        9
    } else {
        8
    }
}

fn needed_by_value(model: &LoadedModel, value: Value<'_>) -> (i64, &'static str) {
    let fact = model.free_shapes().view(None).fact(value);
    let inferred = crate::shape::ValueForm::of(fact).and_then(|form| form.dtype);
    let stored = value.tensor();
    let dtype = inferred.or(stored.and_then(|tensor| tensor.dtype()));
    let mut needs = dtype.map_or((0, ""), |dtype| {
        (dtype.first_ir_version(), DType::name(dtype))
    });
    if stored.is_some_and(|tensor| matches!(tensor.storage(), Storage::Sparse { .. })) {
        needs = needs.max((6, "a sparse tensor"));
    }
    match value.declared_type() {
        Some(Type::Optional(_)) => needs.max((8, "an optional type")),
        Some(Type::SparseTensor(_)) => needs.max((8, "a sparse type")),
        _ => needs,
    }
}
