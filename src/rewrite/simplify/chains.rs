//! Makes one node do the work of itself and the one before it.

use super::known::{is_read_once, made_by, result};
use super::round::{Round, Step};
use super::splits::Cut;
use super::{fills, views};
use crate::base::error::Result;
use crate::base::index;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Standard::{self, *};
use crate::rewrite::plan::Wire;
use crate::shape::dim::Dim;

pub fn join(round: &mut Round<'_, '_>) -> Result<()> {
    let mut sources = views::Sources::new();
    for node in round.known.nodes() {
        let joined = match node.standard() {
            _ if fills::join(round, node).is_some() => Some(()),
            Some(Cast) => casts(round, node),
            Some(CastLike) => cast_to_known_type(round, node),
            Some(Concat) => concats(round, node),
            Some(Conv) => padded_conv(round, node),
            Some(Mul) => reciprocal(round, node),
            Some(Slice) => slices(round, node),
            Some(Transpose) => transposes(round, node),
            Some(Where) => negated_choice(round, node),
            _ => None,
        };
        match joined {
            Some(()) => round.note(Step::Chain),
            None if node.standard() == Some(Expand) => _ = views::fix_expansion(round, node),
            None => _ = views::shorten(round, node, &mut sources),
        }
    }
    Ok(())
}

fn wire(value: Value<'_>) -> Wire {
    Wire::Old(value.id())
}

/// The node that makes the input in `slot`, if it is this operator and only `node` reads it.
fn feeder(node: Node<'_>, slot: usize, operator: Standard) -> Option<Node<'_>> {
    let input = node
        .input_at(slot)
        .filter(|&input| is_read_once(input) && input.graph() == node.graph())?;
    made_by(input, operator)
}

fn read_instead(round: &mut Round<'_, '_>, node: Node<'_>, slot: usize, value: Value<'_>) {
    let mut inputs = round.wiring.plan.inputs(node);
    inputs[slot] = wire(value);
    round.wiring.set_inputs(node, inputs);
}

fn transposes(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let first = made_by(node.input_at(0)?, Transpose)?;
    let inner = first.ints("perm")?;
    let outer = index::permutation(node.ints("perm")?, inner.len())?;
    let order: Vec<_> = outer.into_iter().map(|axis| inner[axis]).collect();
    read_instead(round, node, 0, first.input_at(0)?);
    round.set_attribute(node, "perm", NewAttribute::Ints(order));
    Some(())
}

/// Whether every value of `narrow` is one of `wide`.
fn holds(wide: DType, narrow: DType) -> bool {
    let is_plain = |dtype: DType| {
        dtype.is_integral() && dtype.bits() >= 8 || dtype.is_float() && dtype.bits() >= 16
    };
    match narrow {
        _ if !is_plain(wide) || !is_plain(narrow) || wide == DType::Bool => false,
        DType::Bool => true,
        _ if narrow.is_float() => wide.is_float() && wide.bits() > narrow.bits(),
        _ if wide.is_float() => wide.bits() > narrow.bits() && wide.bits() >= 32,
        _ => {
            wide.bits() > narrow.bits() && (wide.is_signed_integer() || !narrow.is_signed_integer())
        }
    }
}

fn casts(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let first = made_by(node.input_at(0)?, Cast)?;
    let source = first.input_at(0)?;
    let from = round.known.dtype(source)?;
    let between = first.dtype_attribute("to")?;
    let to = node
        .dtype_attribute("to")
        .filter(|&to| to != DType::String && to.bits() >= 8)?;
    // An integer that does not fit wraps, and a float does not.
    let converts_alike = from == DType::Bool || from == to || from.is_float() == between.is_float();
    let is_plain = to.is_integral() || to.bits() >= 16;
    (holds(between, from) && converts_alike && is_plain)
        .then(|| read_instead(round, node, 0, source))
}

fn cast_to_known_type(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let to = round
        .known
        .dtype(node.input_at(1)?)
        .filter(|_| node.attributes().len() == 0)?;
    round.turn(node, Cast, vec![wire(node.input_at(0)?)]);
    round.set_attribute(node, "to", NewAttribute::Int(to.onnx_code().into()));
    Some(())
}

/// Takes in the parts of an inner Concat, and leaves out the parts that are empty.
fn concats(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let known = round.known;
    let rank = known.shape(result(node)?)?.len();
    let axis_of = |node: Node<'_>| index::wrapped(node.int("axis")?, rank);
    let axis = axis_of(node)?;
    let inner = |value: Value<'_>| {
        made_by(value, Concat).is_some_and(|inner| {
            is_read_once(value) && inner.graph() == node.graph() && axis_of(inner) == Some(axis)
        })
    };
    // The outermost takes in the whole nest at once.
    let output = result(node)?;
    let is_inner = output.consumers().any(|(reader, _)| {
        reader.standard() == Some(Concat)
            && reader.graph() == node.graph()
            && axis_of(reader) == Some(axis)
    });
    (!is_inner || !is_read_once(output)).then_some(())?;
    let inputs = |node: Node<'_>| node.input_ids().iter().rev().copied().collect::<Vec<_>>();
    let mut pending = inputs(node);
    let mut parts = Vec::new();
    let mut first_part = None;
    while let Some(value) = pending.pop().map(|id| node.model.value(id)) {
        if let Some((producer, _)) = value.producer()
            && inner(value)
        {
            pending.extend(inputs(producer));
            continue;
        }
        first_part.get_or_insert(value);
        if known.shape(value).and_then(|shape| shape.get(axis)) != Some(&Dim::ZERO) {
            parts.push(wire(value));
        }
    }
    // Where all parts are empty, the result has the sizes of the first.
    let first = node.model.value(parts.first()?.old()?);
    let off_axis = |value| {
        let mut sizes = known.shape(value)?.to_vec();
        *sizes.get_mut(axis)? = Dim::ZERO;
        Some(sizes)
    };
    let keeps_sizes = Some(first) == first_part || off_axis(first) == off_axis(output);
    if !keeps_sizes || parts == round.wiring.plan.inputs(node) {
        return None;
    }
    round.wiring.set_inputs(node, parts);
    Some(())
}

fn slices(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let first = feeder(node, 0, Slice).filter(|_| node.opset() >= Some(10))?;
    let cuts = [Cut::all(round.known, first)?, Cut::all(round.known, node)?].concat();
    (0..cuts.len())
        .all(|at| cuts[..at].iter().all(|other| other.axis != cuts[at].axis))
        .then_some(())?;
    let mut list = |role, item: fn(&Cut) -> i64| {
        round.list(node, role, &cuts.iter().map(item).collect::<Vec<_>>())
    };
    let inputs = vec![
        wire(first.input_at(0)?),
        list("starts", |cut| cut.start),
        list("ends", |cut| cut.end),
        list("axes", |cut| cut.axis as i64),
        list("steps", |cut| cut.step),
    ];
    round.wiring.set_inputs(node, inputs);
    Some(())
}

/// `x * (1 / y)` is `x / y`, but for rounding.
fn reciprocal(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let known = round.known;
    let divisor = |slot| {
        let of_division = || {
            let division = feeder(node, slot, Div)?;
            let divisor = division.input_at(1)?;
            (known.filling(division.input_at(0)?)? == 1.0
                && known.have_one_shape(divisor, result(division)?))
            .then_some(divisor)
        };
        let divisor = feeder(node, slot, Reciprocal)
            .and_then(|inverse| inverse.input_at(0))
            .or_else(of_division)?;
        (known.dtype(divisor)?.is_float() && node.opset() >= Some(7))
            .then_some(vec![wire(node.input_at(1 - slot)?), wire(divisor)])
    };
    let inputs = divisor(1).or_else(|| divisor(0))?;
    if known.rounding_matters(result(node)?) {
        return None;
    }
    round.turn(node, Div, inputs);
    Some(())
}

fn negated_choice(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let condition = feeder(node, 0, Not)?.input_at(0)?;
    round.wiring.set_inputs(
        node,
        [condition, node.input_at(2)?, node.input_at(1)?]
            .map(wire)
            .into(),
    );
    Some(())
}

/// Zeros around the image are a convolution's own padding.
fn padded_conv(round: &mut Round<'_, '_>, node: Node<'_>) -> Option<()> {
    let known = round.known;
    let pad = feeder(node, 0, Pad).filter(|pad| pad.input_at(3).is_none())?;
    let filler = pad
        .input_at(2)
        .map_or(Some(pad.float("value").unwrap_or(0.0)), |value| {
            known.filling(value)
        })?;
    let is_plain = filler == 0.0
        && pad.text("mode").is_none_or(|mode| mode == "constant")
        && node.text("auto_pad").is_none_or(|mode| mode == "NOTSET");
    let added = known
        .list(pad, "pads", 1)
        .filter(|added| is_plain && added.iter().all(|&amount| amount >= 0))?;
    let ([0, 0, before @ ..], [0, 0, after @ ..]) = added.split_at(added.len() / 2) else {
        return None;
    };
    let mut pads = [before, after].concat();
    let own = node
        .ints("pads")
        .map_or(vec![0; pads.len()], <[i64]>::to_vec);
    (own.len() == pads.len()).then_some(())?;
    for (amount, own) in pads.iter_mut().zip(own) {
        *amount = amount.checked_add(own)?;
    }
    read_instead(round, node, 0, pad.input_at(0)?);
    round.set_attribute(node, "pads", NewAttribute::Ints(pads));
    Some(())
}
