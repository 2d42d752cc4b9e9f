//! Chooses a size for each axis that neither the user nor a given array has set.

use super::Subject;
use crate::base::error::Result;
use crate::base::problem::Severity;
use crate::ir::{Size, Value, ValueKind};
use crate::loader::LoadedModel;
use crate::shape::{Axis, Overrides, Shapes};

/// Tried in turn until the shapes fit together.
const LENGTHS: [u64; 9] = [16, 1, 32, 64, 128, 224, 256, 384, 512];
/// Networks for images halve their sides five times or so.
const LEAST_SIDE: u64 = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sizing {
    #[default]
    Usual,
    /// Twice those, for a second opinion.
    Larger,
}

pub struct Given<'m> {
    pub input: Value<'m>,
    pub dims: Vec<i64>,
}

pub fn choose(subject: Subject<'_>, given: &[Given<'_>], sizing: Sizing) -> Result<Shapes> {
    let model = subject.model;
    let mut set = subject.overrides.clone();
    for Given { input, dims } in given
        .iter()
        .filter(|given| given.input.kind() == ValueKind::Input)
    {
        set = set.shape(input.name(), dims.iter().map(|&size| size as u64));
    }
    let mut free = Vec::new();
    for axis in model.axes().iter().filter(|axis| !axis.is_derived()) {
        let size_in = |&(input, position): &(_, usize)| {
            let given = given.iter().find(|given| given.input.id() == input)?;
            given.dims.get(position).copied()
        };
        match (
            subject.overrides.axes.get(axis.name()),
            axis.uses().iter().find_map(size_in),
        ) {
            (Some(Size::Fixed(_)), _) => {}
            (_, Some(size)) => set = set.axis(axis.name(), size as u64),
            _ => free.push(axis),
        }
    }
    let factor = if sizing == Sizing::Larger { 2 } else { 1 };
    let with_length = |length| {
        let sized = |set: Overrides, axis: &&Axis| {
            set.axis(axis.name(), factor * usual(model, axis, length))
        };
        model.infer(&free.iter().fold(set.clone(), sized))
    };
    let fits = |shapes: &Shapes| {
        shapes
            .problems()
            .iter()
            .all(|found| found.severity() != Severity::Error)
    };
    let first = with_length(LENGTHS[0])?;
    if free.is_empty() || fits(&first) {
        return Ok(first);
    }
    // If none fits, the engine shows at which node.
    let mut others = LENGTHS[1..]
        .iter()
        .filter_map(|&length| with_length(length).ok());
    Ok(others.find(fits).unwrap_or(first))
}

fn usual(model: &LoadedModel, axis: &Axis, length: u64) -> u64 {
    let name = axis.name().to_lowercase();
    let Some(&(input, position)) = axis.uses().first() else {
        return length;
    };
    let shape = model
        .value(input)
        .declared_type()
        .and_then(|known| known.shape());
    let rank = shape.map_or(0, <[_]>::len);
    let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if is_named(&["batch"]) {
        1
    } else if is_named(&["past"]) && !is_named(&["+", "total", "encoder"]) {
        // An empty cache makes the mask as long as the tokens, whatever its axis is called.
        0
    } else if is_named(&["channel"]) || (rank == 4 && position == 1 && axis.is_unnamed()) {
        3
    } else if position == 0 && rank > 1 && !is_named(&["seq", "len", "time"]) {
        1
    } else if rank >= 4 && length == LENGTHS[0] && !is_named(&["seq", "len"]) {
        LEAST_SIDE
    } else {
        length
    }
}
