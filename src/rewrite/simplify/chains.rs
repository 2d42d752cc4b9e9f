//! Makes one node do the work of itself and the one before it.

use super::facts::result;
use super::pass::{PassContext, Simplification};
use super::splits::SliceRange;
use super::{fills, views};
use crate::base::error::Result;
use crate::base::index;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::pattern::{X, Y, Z, op, unshared};
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Standard::*;
use crate::rewrite::plan::Wire;
use crate::shape::dim::Dim;

pub fn join(pass: &mut PassContext<'_, '_>) -> Result<()> {
    let mut sources = views::Sources::new();
    for node in pass.facts.nodes() {
        let joined = match node.standard() {
            _ if fills::join(pass, node).is_some() => Some(()),
            Some(Cast) => casts(pass, node),
            Some(CastLike) => cast_to_known_type(pass, node),
            Some(Concat) => concats(pass, node),
            Some(Conv) => padded_conv(pass, node),
            Some(Mul) => reciprocal(pass, node),
            Some(Slice) => slices(pass, node),
            Some(Transpose) => transposes(pass, node),
            Some(Where) => negated_choice(pass, node),
            _ => None,
        };
        match joined {
            Some(()) => pass.note(Simplification::Chain),
            None if node.standard() == Some(Expand) => _ = views::fix_expansion(pass, node),
            None => _ = views::shorten(pass, node, &mut sources),
        }
    }
    Ok(())
}

fn wire(value: Value<'_>) -> Wire {
    Wire::Old(value.id())
}

fn read_instead(pass: &mut PassContext<'_, '_>, node: Node<'_>, slot: usize, value: Value<'_>) {
    let mut inputs = pass.wiring.plan.inputs(node);
    inputs[slot] = wire(value);
    pass.wiring.set_inputs(node, inputs);
}

fn transposes(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let ([_, first], [source]) = op(Transpose, &[op(Transpose, &[X])]).find(node)?;
    let inner = first.ints("perm")?;
    let outer = index::permutation(node.ints("perm")?, inner.len())?;
    let order: Vec<_> = outer.into_iter().map(|axis| inner[axis]).collect();
    read_instead(pass, node, 0, source);
    pass.set_attribute(node, "perm", NewAttribute::Ints(order));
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

fn casts(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let ([_, first], [source]) = op(Cast, &[op(Cast, &[X])]).find(node)?;
    let from = pass.facts.dtype(source)?;
    let between = first.dtype_attribute("to")?;
    let to = node
        .dtype_attribute("to")
        .filter(|&to| to != DType::String && to.bits() >= 8)?;
    // An integer that does not fit wraps, and a float does not.
    let converts_alike = from == DType::Bool || from == to || from.is_float() == between.is_float();
    let is_plain = to.is_integral() || to.bits() >= 16;
    (holds(between, from) && converts_alike && is_plain)
        .then(|| read_instead(pass, node, 0, source))
}

fn cast_to_known_type(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let ([_], [input, like]) = op(CastLike, &[X, Y]).find(node)?;
    if node.attributes().len() > 0 {
        return None;
    }
    let to = pass.facts.dtype(like)?;
    pass.replace_operator(node, Cast, vec![wire(input)]);
    pass.set_attribute(node, "to", NewAttribute::Int(to.onnx_code().into()));
    Some(())
}

/// Takes in the parts of an inner Concat, and leaves out the parts that are empty.
fn concats(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let facts = pass.facts;
    let rank = facts.shape(result(node)?)?.len();
    let axis_of = |node: Node<'_>| index::wrapped(node.int("axis")?, rank);
    let axis = axis_of(node)?;
    let is_alike = |other: Node<'_>| {
        other.standard() == Some(Concat)
            && other.graph() == node.graph()
            && axis_of(other) == Some(axis)
    };
    // The outermost takes in the whole nest at once.
    let output = result(node)?;
    if output.is_read_once() && output.consumers().any(|(reader, _)| is_alike(reader)) {
        return None;
    }
    let inputs = |node: Node<'_>| node.input_ids().iter().rev().copied().collect::<Vec<_>>();
    let mut pending = inputs(node);
    let mut parts = Vec::new();
    let mut first_part = None;
    while let Some(value) = pending.pop().map(|id| node.model.value(id)) {
        if let Some((producer, _)) = value.producer()
            && value.is_read_once()
            && is_alike(producer)
        {
            pending.extend(inputs(producer));
            continue;
        }
        first_part.get_or_insert(value);
        if facts.shape(value).and_then(|shape| shape.get(axis)) != Some(&Dim::ZERO) {
            parts.push(wire(value));
        }
    }
    // Where all parts are empty, the result has the sizes of the first.
    let first = node.model.value(parts.first()?.old()?);
    let off_axis = |value| {
        let mut sizes = facts.shape(value)?.to_vec();
        *sizes.get_mut(axis)? = Dim::ZERO;
        Some(sizes)
    };
    let keeps_sizes = Some(first) == first_part || off_axis(first) == off_axis(output);
    if !keeps_sizes || parts == pass.wiring.plan.inputs(node) {
        return None;
    }
    pass.wiring.set_inputs(node, parts);
    Some(())
}

fn slices(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let ([_, first], [source]) = op(Slice, &[unshared(Slice, &[X])]).find(node)?;
    let mut cuts = SliceRange::all(pass.facts, first)?;
    cuts.extend(SliceRange::all(pass.facts, node)?);
    let repeats_axis = |at: usize| cuts[..at].iter().any(|other| other.axis == cuts[at].axis);
    if node.opset() < Some(10) || (0..cuts.len()).any(repeats_axis) {
        return None;
    }
    let mut list = |role, item: fn(&SliceRange) -> i64| {
        pass.list(node, role, &cuts.iter().map(item).collect::<Vec<_>>())
    };
    let inputs = vec![
        wire(source),
        list("starts", |cut| cut.start),
        list("ends", |cut| cut.end),
        list("axes", |cut| cut.axis as i64),
        list("steps", |cut| cut.step),
    ];
    pass.wiring.set_inputs(node, inputs);
    Some(())
}

/// `x * (1 / y)` is `x / y`, but for rounding.
fn reciprocal(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let facts = pass.facts;
    let of_division = || {
        let mut all = op(Mul, &[X, unshared(Div, &[Y, Z])]).matches(node);
        all.find_map(|([_, division], [x, one, y])| {
            let inverts =
                facts.splat_value(one)? == 1.0 && facts.have_one_shape(y, result(division)?);
            inverts.then_some([x, y])
        })
    };
    let of_reciprocal = op(Mul, &[X, unshared(Reciprocal, &[Y])]).find(node);
    let [x, y] = of_reciprocal
        .map(|([_, _], values)| values)
        .or_else(of_division)?;
    if !facts.dtype(y)?.is_float()
        || node.opset() < Some(7)
        || facts.rounding_matters(result(node)?)
    {
        return None;
    }
    pass.replace_operator(node, Div, vec![wire(x), wire(y)]);
    Some(())
}

fn negated_choice(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let ([_, _], [condition, yes, no]) = op(Where, &[unshared(Not, &[X]), Y, Z]).find(node)?;
    pass.wiring
        .set_inputs(node, [condition, no, yes].map(wire).into());
    Some(())
}

/// Zeros around the image are a convolution's own padding.
fn padded_conv(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let facts = pass.facts;
    let ([_, pad], [image]) = op(Conv, &[unshared(Pad, &[X])]).find(node)?;
    let filler = match pad.input_at(2) {
        Some(value) => facts.splat_value(value)?,
        None => pad.float("value").unwrap_or(0.0),
    };
    let is_plain = filler == 0.0
        && pad.input_at(3).is_none()
        && pad.text("mode").is_none_or(|mode| mode == "constant")
        && node.text("auto_pad").is_none_or(|mode| mode == "NOTSET");
    let added = facts.list(pad, "pads", 1)?;
    let ([0, 0, before @ ..], [0, 0, after @ ..]) = added.split_at(added.len() / 2) else {
        return None;
    };
    let mut pads = [before, after].concat();
    let own = node
        .ints("pads")
        .map_or(vec![0; pads.len()], <[i64]>::to_vec);
    if !is_plain || own.len() != pads.len() || pads.iter().any(|&amount| amount < 0) {
        return None;
    }
    for (amount, own) in pads.iter_mut().zip(own) {
        *amount = amount.checked_add(own)?;
    }
    read_instead(pass, node, 0, image);
    pass.set_attribute(node, "pads", NewAttribute::Ints(pads));
    Some(())
}
