//! Makes one Split of the nodes that each take a part of one axis.

use std::collections::BTreeMap;

use super::facts::{Facts, result};
use super::pass::{PassContext, Simplification};
use crate::base::error::Result;
use crate::base::index;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Standard::{SequenceAt, Slice, Split, SplitToSequence};
use crate::rewrite::plan::{NewNode, Operator, Position, Rest, Wire};

/// From this opset on, the lengths are an input.
const LENGTHS_AS_INPUT: i64 = 13;
/// From this opset on, a Split must give its lengths or their count.
const NEEDS_PARTS: i64 = 18;

/// What a Slice takes along one axis.
#[derive(Clone, Copy)]
pub struct SliceRange {
    pub axis: usize,
    pub start: i64,
    pub end: i64,
    pub step: i64,
}

impl SliceRange {
    /// `None` unless the bounds are constant.
    pub fn all(facts: &Facts<'_>, slice: Node<'_>) -> Option<Vec<Self>> {
        let rank = facts.shape(slice.input_at(0)?)?.len();
        let ends = facts.list(slice, "ends", 2)?;
        let axes = facts.list(slice, "axes", 3)?;
        let steps = facts.list(slice, "steps", 4)?;
        let cut = |(at, start): (usize, i64)| {
            Some(Self {
                axis: index::wrapped(axes.get(at).copied().unwrap_or(at as i64), rank)?,
                start,
                end: *ends.get(at)?,
                step: steps.get(at).copied().unwrap_or(1),
            })
        };
        let starts = facts.list(slice, "starts", 1)?;
        starts.into_iter().enumerate().map(cut).collect()
    }
}

struct Part<'m> {
    first: i64,
    length: i64,
    /// The Slice that takes it now.
    consumer: Node<'m>,
}

enum Lengths<'m> {
    Fixed(Vec<i64>),
    Computed(Value<'m>),
}

pub fn gather(pass: &mut PassContext<'_, '_>) -> Result<()> {
    let facts = pass.facts;
    let mut by_axis = BTreeMap::<_, Vec<Part<'_>>>::new();
    for node in facts.nodes() {
        match node.standard() {
            Some(Slice) => {
                if let Some((input, axis, part)) = sliced(facts, node) {
                    let key = (node.graph().id(), input.id(), axis);
                    by_axis.entry(key).or_default().push(part);
                }
            }
            Some(SplitToSequence) => _ = of_sequence(pass, node),
            Some(Split) => _ = spell_lengths(pass, node),
            _ => {}
        }
    }
    for ((_, input, axis), mut parts) in by_axis.into_iter().filter(|(_, parts)| parts.len() > 1) {
        let input = facts.model.value(input);
        parts.sort_by_key(|part| part.first);
        let end = parts.iter().try_fold(0, |end, part| {
            (part.first == end).then_some(end + part.length)
        });
        let consumers = parts.iter().map(|part| part.consumer);
        let earliest = consumers.min_by_key(|consumer| consumer.id());
        let whole = facts.shape(input).and_then(|shape| shape[axis].constant());
        if let Some(earliest) = earliest
            && end == whole
        {
            let lengths = Lengths::Fixed(parts.iter().map(|part| part.length).collect());
            let consumers: Vec<_> = parts.iter().map(|part| Some(part.consumer)).collect();
            split(pass, earliest, input, axis, lengths, &consumers);
        }
    }
    Ok(())
}

fn sliced<'m>(facts: &Facts<'m>, slice: Node<'m>) -> Option<(Value<'m>, usize, Part<'m>)> {
    let (input, _) = slice.input_at(0).zip(result(slice))?;
    let [range @ SliceRange { step: 1, .. }] = *SliceRange::all(facts, slice)? else {
        return None;
    };
    let size = facts.shape(input)?[range.axis].constant()?;
    let (first, length) = index::slice_bounds(range.start, range.end, 1, size);
    let part = Part {
        first,
        length,
        consumer: slice,
    };
    (length > 0).then_some((input, range.axis, part))
}

fn of_sequence<'m>(pass: &mut PassContext<'m, '_>, node: Node<'m>) -> Option<()> {
    let facts = pass.facts;
    let input = node.input_at(0)?;
    let rank = facts.shape(input)?.len();
    let axis = index::wrapped(node.int_or("axis", 0), rank)?;
    let sequence = result(node).filter(|sequence| !sequence.is_output())?;
    let items = facts.fact(sequence)?.as_sequence()?.items.as_ref()?;
    if items.is_empty() || items.iter().any(|item| item.sizes().len() != rank) {
        return None;
    }
    let fixed = items.iter().map(|item| item.sizes()[axis].constant());
    let lengths = match fixed.collect() {
        Some(lengths) => Lengths::Fixed(lengths),
        None => {
            let list = node.input_at(1)?;
            let is_list = facts.shape(list)?.len() == 1 && facts.dtype(list)? == DType::Int64;
            if !is_list || node.opset() < Some(LENGTHS_AS_INPUT) {
                return None;
            }
            Lengths::Computed(list)
        }
    };
    let mut consumers = vec![None; items.len()];
    for (reader, slot) in sequence.consumers() {
        if reader.standard() != Some(SequenceAt) || slot != 0 || reader.graph() != node.graph() {
            return None;
        }

        let at = index::wrapped(
            *facts.integers(reader.input_at(1)?)?.first()?,
            consumers.len(),
        )?;
        if result(reader).is_none() || consumers[at].replace(reader).is_some() {
            return None;
        }
    }
    pass.wiring.plan.remove_node(node);
    split(pass, node, input, axis, lengths, &consumers);
    Some(())
}

/// From opset 18 on, a Split that says nothing of its parts loads only while the size is free.
fn spell_lengths(pass: &mut PassContext<'_, '_>, node: Node<'_>) -> Option<()> {
    let says_nothing = node.input_at(1).is_none() && !node.has_attribute("num_outputs");
    if !says_nothing || node.opset() < Some(NEEDS_PARTS) {
        return None;
    }
    let input = node.input_at(0)?;
    let shape = pass.facts.shape(input)?;
    let whole = shape[index::wrapped(node.int_or("axis", 0), shape.len())?].constant()?;
    let count = node.outputs().len();
    let lengths = vec![whole.checked_div(count as i64)?; count];
    let lengths = pass.list(node, "lengths", &lengths);
    pass.wiring
        .set_inputs(node, vec![Wire::Old(input.id()), lengths]);
    pass.note(Simplification::Split);
    Some(())
}

/// The new node takes the place and the name of `place`. `consumers` are the nodes that take each
/// part now, if any does.
fn split<'m>(
    pass: &mut PassContext<'m, '_>,
    place: Node<'m>,
    input: Value<'m>,
    axis: usize,
    lengths: Lengths<'m>,
    consumers: &[Option<Node<'m>>],
) {
    let operator = Operator::standard(Split, place.model);
    let mut inputs = vec![Wire::Old(input.id())];
    let mut attributes = vec![NewAttribute::Int(axis as i64).named("axis")];
    match lengths {
        Lengths::Computed(list) => inputs.push(Wire::Old(list.id())),
        Lengths::Fixed(lengths) if operator.opset >= LENGTHS_AS_INPUT => {
            inputs.push(pass.list(place, "lengths", &lengths));
        }
        Lengths::Fixed(lengths) => attributes.push(NewAttribute::Ints(lengths).named("split")),
    }
    let mut outputs = Vec::new();
    for consumer in consumers {
        outputs.push(match consumer.and_then(result) {
            Some(value) => {
                pass.wiring.detach(value);
                pass.wiring.unshadow(value);
                Wire::Old(value.id())
            }
            None => pass.wiring.add_value(&format!("{}_unused", input.name())),
        });
    }
    let node = NewNode {
        name: place.name().into(),
        operator,
        inputs,
        outputs,
        attributes,
        rest: Rest::NotesOf(place.id()),
    };
    pass.wiring
        .plan
        .add_node(place.model, Position::Before(place.id()), node);
    pass.note(Simplification::Split);
}
