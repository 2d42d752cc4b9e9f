//! What differs between two nodes that are paired.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::compare::{Comparison, source_text};
use super::quantisation::{self, CAUSES};
use super::{Aspect, Change, ChangeKind, Entry};
use crate::base::text::decode;
use crate::inspect::summary::attribute_text;
use crate::ir::{Attribute, AttributeValue, DType, Node, Size, Type, Value, ValueId};
use crate::ops::Property;
use crate::shape::dim::Dim;

const SHOWN_ITEMS: usize = 8;
/// A constant is read once for each rewired input, so only small ones are.
const MAX_MERGED_ELEMENTS: u64 = 64;

/// Pairs of inferred types, which repeat throughout a model, and whether they disagree.
pub type TypeChanges = HashMap<[(Option<DType>, Option<SmallVec<[Dim; 4]>>); 2], bool>;

/// Bit for bit, so that NaN equals itself.
fn same_floats<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> bool {
    a.iter()
        .map(|&a| a.into().to_bits())
        .eq(b.iter().map(|&b| b.into().to_bits()))
}

/// Where two long lists first differ, which their first items would not show.
fn first_difference(a: AttributeValue<'_>, b: AttributeValue<'_>) -> Option<(usize, [String; 2])> {
    fn find<T: PartialEq + ToString>(
        a: impl Iterator<Item = T>,
        b: impl Iterator<Item = T>,
    ) -> Option<(usize, [String; 2])> {
        let mut pairs = a.zip(b).enumerate();
        let (index, (a, b)) = pairs.find(|(_, (a, b))| a != b && a.to_string() != b.to_string())?;
        (index >= SHOWN_ITEMS).then(|| (index, [a.to_string(), b.to_string()]))
    }
    use AttributeValue::{Floats, Ints, Strings};
    match (a, b) {
        (Ints(a), Ints(b)) if a.len() == b.len() => find(a.iter(), b.iter()),
        (Floats(a), Floats(b)) if a.len() == b.len() => find(a.iter(), b.iter()),
        (Strings(a), Strings(b)) if a.iter().len() == b.iter().len() => {
            find(a.iter().map(decode), b.iter().map(decode))
        }
        _ => None,
    }
}

/// Whether one node gives an attribute the value that the other has by leaving it out.
fn spells_out_default(change: &Change, [a, b]: [Node<'_>; 2]) -> bool {
    let (given, silent) = match (change.aspect, &change.before, &change.after) {
        (Aspect::Attribute, Some(given), None) => (given, b),
        (Aspect::Attribute, None, Some(given)) => (given, a),
        _ => return false,
    };
    let is_given = |default: &String| {
        let number = default.parse::<f32>();
        default == given || number.is_ok_and(|number| given.parse() == Ok(number))
    };
    silent
        .omitted_defaults()
        .any(|(name, default)| Some(name) == change.at.as_ref() && is_given(default))
}

/// The value at a position of the node's inputs or outputs, which counts as skipped past their end.
fn value_at<'m>(node: Node<'m>, ids: &[ValueId], slot: usize) -> Value<'m> {
    node.model
        .value(*ids.get(slot).unwrap_or(&ValueId::SKIPPED))
}

impl<'m> Comparison<'m> {
    pub fn node(&mut self, nodes @ [a, b]: [Node<'m>; 2]) -> Option<Entry> {
        let mut entry = Entry::new(ChangeKind::Changed, "node", "");
        let overload = |node: Node<'m>| node.model.text(node.operator().overload);
        // The model's own imports are reported once, but a function's are seen only in its nodes.
        let version = |node: Node<'m>| node.graph().function().and(node.opset());
        let identities =
            nodes.map(|node| (node.domain(), node.op_type(), overload(node), version(node)));
        if identities[0] != identities[1] {
            let [before, after] = nodes.map(|node| {
                let mut text = node.qualified_op().into_owned();
                if !overload(node).is_empty() {
                    text += &format!(":{}", overload(node));
                }
                match version(node) {
                    Some(own) if version(a) != version(b) => format!("{text} v{own}"),
                    _ => text,
                }
            });
            entry.changes.push(Change::new(Aspect::Op, before, after));
            let integers = nodes.map(|node| node.is(Property::ComputesOnIntegers));
            entry.cause = (integers[0] != integers[1]).then_some(CAUSES[usize::from(integers[1])]);
        }
        if nodes.iter().any(|node| node.attributes().len() > 0) {
            self.attributes(nodes.map(|node| node.attributes().collect()), &mut entry);
        }
        for change in &mut entry.changes {
            if spells_out_default(change, nodes) {
                change.aspect = Aspect::Default;
            }
        }
        self.wiring(nodes, &mut entry);
        let changes = &mut entry.changes;
        if a.notes() != b.notes() {
            changes.push(Change::between(Aspect::Notes, [None, None]));
        }
        changes.extend(Change::of(Aspect::Name, a.name(), b.name()));
        for slot in 0..a.outputs().len().max(b.outputs().len()) {
            let values = nodes.map(|node| value_at(node, node.output_ids(), slot));
            let renaming = Change::of(Aspect::OutputName, values[0].name(), values[1].name());
            for change in self.type_change(values).into_iter().chain(renaming) {
                changes.push(change.at(format_args!("output {slot}")));
            }
        }
        (!changes.is_empty()).then(|| Entry {
            changes: entry.changes,
            distance: entry.distance,
            cause: entry.cause,
            weights: [self.lone_weights(0, a), self.lone_weights(1, b)].concat(),
            ..Entry::of_node(ChangeKind::Changed, a)
        })
    }

    fn wiring(&self, nodes: [Node<'m>; 2], entry: &mut Entry) {
        for slot in 0..nodes[0].inputs().len().max(nodes[1].inputs().len()) {
            let values = nodes.map(|node| value_at(node, node.input_ids(), slot));
            if self.is_same_wire(values) {
                let side = quantisation::integer_side(values);
                entry.cause = entry.cause.or(side.map(|side| CAUSES[side]));
                continue;
            }
            let behind =
                [0, 1].map(|side| quantisation::unconverted(&self.matching, side, values[side]));
            let reads_elements = !nodes[0].is(Property::ReadsOnlyShape);
            if behind != values && reads_elements && self.is_same_wire(behind) {
                let side = usize::from(behind[1] != values[1]);
                entry.cause.get_or_insert(CAUSES[side]);
            }
            let text = |value: Value<'_>| {
                if values[0].name() == values[1].name() {
                    source_text(value)
                } else {
                    value.name().into()
                }
            };
            let texts = values.map(|value| (!value.is_skipped()).then(|| text(value)));
            let aspect = if self.are_equal_constants(values) {
                Aspect::EqualConstant
            } else {
                Aspect::Wiring
            };
            let change = Change::between(aspect, texts);
            entry.changes.push(change.at(format_args!("input {slot}")));
        }
    }

    fn are_equal_constants(&self, values: [Value<'m>; 2]) -> bool {
        let contents = |side: usize| {
            if self.defaults[side].contains(&values[side].id()) {
                return None;
            }
            let tensor = values[side].tensor()?;
            tensor
                .element_count()
                .filter(|&count| count <= MAX_MERGED_ELEMENTS)?;
            let elements = tensor.elements(0..MAX_MERGED_ELEMENTS).ok()?;
            // As text, so that NaN equals itself and -0 does not equal 0.
            let texts: Vec<_> = elements.iter().map(ToString::to_string).collect();
            Some((tensor.dtype(), tensor.dims(), texts))
        };
        contents(0).is_some_and(|first| Some(first) == contents(1))
    }

    pub fn attributes(&mut self, lists: [Vec<Attribute<'m>>; 2], entry: &mut Entry) {
        let mut by_name = BTreeMap::<_, [Option<AttributeValue<'m>>; 2]>::new();
        for (side, list) in lists.iter().enumerate() {
            for attribute in list {
                by_name.entry(attribute.name()).or_default()[side].get_or_insert(attribute.value());
            }
        }
        for (name, values) in by_name {
            let mut tensors = |ids: [_; 2]| {
                let pair = [0, 1].map(|side| self.models[side].tensor(ids[side]));
                let (changes, distance) = self.tensors(pair, [None, None]);
                entry.distance = entry.distance.or(distance);
                let changes = changes.into_iter().map(|change| change.at(name));
                entry.changes.extend(changes);
            };
            use AttributeValue::{Double, Doubles, Float, Floats, Graph, Graphs, Tensor, Tensors};
            let is_same = match values {
                [Some(Tensor(a)), Some(Tensor(b))] => {
                    tensors([a, b]);
                    true
                }
                [Some(Tensors(a)), Some(Tensors(b))] => {
                    a.iter().zip(b).for_each(|(&a, &b)| tensors([a, b]));
                    a.len() == b.len()
                }
                [Some(Graph(_)), Some(Graph(_))] => true,
                [Some(Graphs(a)), Some(Graphs(b))] => a.len() == b.len(),
                [Some(Float(a)), Some(Float(b))] => same_floats(&[a], &[b]),
                [Some(Double(a)), Some(Double(b))] => same_floats(&[a], &[b]),
                [Some(Floats(a)), Some(Floats(b))] => same_floats(a, b),
                [Some(Doubles(a)), Some(Doubles(b))] => same_floats(a, b),
                [a, b] => a == b,
            };
            if is_same {
                continue;
            }
            let both = values[0].zip(values[1]);
            let change = match both.and_then(|(a, b)| first_difference(a, b)) {
                Some((index, [a, b])) => Change::new(Aspect::Attribute, a, b)
                    .at(format_args!("{name}, first at {index}")),
                None => {
                    let text = |side: usize| {
                        let model = self.models[side];
                        Some(attribute_text(model, values[side]?, SHOWN_ITEMS))
                    };
                    Change::between(Aspect::Attribute, [0, 1].map(text)).at(name)
                }
            };
            entry.changes.push(change);
        }
    }

    fn type_change(&mut self, values: [Value<'m>; 2]) -> Option<Change> {
        let views = self.shapes.map(|shapes| shapes.view(None));
        let facts = [0, 1].map(|side| views[side].fact(values[side]));
        let types = || [0, 1].map(|side| views[side].static_type_of(values[side]));
        let is_made_up = |side: usize, text: &str| self.unnamed_axes[side].are_in(text);
        let check = || {
            disagree(types().each_ref(), &|a, b| {
                is_made_up(0, a) && is_made_up(1, b)
            })
        };
        let differs = if facts.iter().any(|fact| fact.is_container()) {
            check()
        } else {
            *self
                .types
                .entry(facts.map(|fact| (fact.dtype, fact.shape.clone())))
                .or_insert_with(check)
        };
        differs
            .then(types)
            .map(|[before, after]| Change::new(Aspect::Type, before, after))
    }
}

/// What is unknown on either side is no difference, and nor are sizes that are `incomparable`.
fn disagree(types: [&Type; 2], incomparable: &dyn Fn(&str, &str) -> bool) -> bool {
    let differ = |sizes: (&Size, &Size)| match sizes {
        (Size::Unknown, _) | (_, Size::Unknown) => false,
        (Size::Symbol(a), Size::Symbol(b)) => a != b && !incomparable(a, b),
        (a, b) => a != b,
    };
    match types {
        [Type::Unknown, _] | [_, Type::Unknown] => false,
        [Type::Sequence(a), Type::Sequence(b)] | [Type::Optional(a), Type::Optional(b)] => {
            disagree([a, b], incomparable)
        }
        [Type::Tensor(a), Type::Tensor(b)] => {
            a.dtype().zip(b.dtype()).is_some_and(|(a, b)| a != b)
                || a.shape()
                    .zip(b.shape())
                    .is_some_and(|(a, b)| a.len() != b.len() || a.iter().zip(b).any(differ))
        }
        [a, b] => a != b,
    }
}
