//! Finds, for each value of a model, the value of another that means the same.
//!
//! The partner is what the other model's next step reads. An equal name is only a hint: a quantiser
//! leaves a Relu's name on the value before the rounding that does the Relu's work.

use hashbrown::{HashMap, HashSet};

use crate::inspect::dequantise::Quantisation;
use crate::inspect::diff::Matching;
use crate::ir::{Graph, Node, Value, ValueId};
use crate::loader::LoadedModel;
use crate::ops::{Family, Property};

/// An integer product is cast, rescaled and dequantised at most.
const MAX_CONVERSIONS: usize = 4;

#[derive(Clone)]
pub struct Partner<'m> {
    pub value: Value<'m>,
    /// Further dequantised results of the same rounding, for other readers.
    pub duplicates: Vec<Value<'m>>,
    /// Given if it holds integers that stand for real numbers.
    pub quantisation: Option<Quantisation>,
}

impl<'m> Partner<'m> {
    fn plain(value: Value<'m>) -> Self {
        Self {
            value,
            duplicates: Vec::new(),
            quantisation: None,
        }
    }

    /// Whether it has been quantised, and perhaps dequantised again.
    pub fn is_rounded(&self) -> bool {
        let producer = self.value.producer();
        self.quantisation.is_some()
            || producer.is_some_and(|(node, _)| node.is(Property::Dequantises))
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'m>> {
        std::iter::once(self.value).chain(self.duplicates.iter().copied())
    }
}

pub struct Pairing<'m> {
    pub models: [&'m LoadedModel; 2],
    pub matching: Matching<'m>,
    constants: HashSet<ValueId>,
    partners: HashMap<ValueId, Partner<'m>>,
}

impl<'m> Pairing<'m> {
    pub fn new(models: [&'m LoadedModel; 2]) -> Self {
        let mut pairing = Self {
            models,
            matching: Matching::new(models.map(|model| &**model)),
            constants: constants(models[0]),
            partners: HashMap::new(),
        };
        for graphs in pairing.matching.graphs.clone() {
            pairing.pair_within(graphs);
        }
        let mut taken: HashSet<_> = pairing
            .partners
            .values()
            .map(|partner| partner.value.id())
            .collect();
        for partner in pairing.partners.values_mut() {
            partner
                .duplicates
                .retain(|duplicate| taken.insert(duplicate.id()));
        }
        pairing
    }

    pub fn partner(&self, value: Value<'_>) -> Option<&Partner<'m>> {
        self.partners.get(&value.id())
    }

    pub fn paired(&self) -> impl Iterator<Item = ValueId> {
        self.partners.keys().copied()
    }

    pub fn partners(&self) -> impl Iterator<Item = ValueId> {
        self.partners
            .values()
            .flat_map(Partner::values)
            .map(Value::id)
    }

    pub fn is_constant(&self, value: Value<'_>) -> bool {
        self.constants.contains(&value.id())
    }

    fn pair_within(&mut self, [first, other]: [Graph<'m>; 2]) {
        let named: HashMap<_, _> = other.defined().map(|value| (value.name(), value)).collect();
        let blocked = blocked_values(other);
        let own: HashMap<_, _> = first.defined().map(|value| (value.name(), value)).collect();
        // Of the values that lead to one partner, the last is the one that it stands for.
        let mut claims = HashMap::new();
        let order = first.execution_order();
        let results = order.iter().flat_map(|&id| first.model.node(id).writes());
        for value in first
            .inputs()
            .chain(results)
            .filter(|&value| !self.is_constant(value))
        {
            let hint = self
                .hint(value, &named)
                .filter(|hint| !blocked.contains(&hint.id()));
            let hint = hint
                .filter(|hint| !belongs_to_namesake(*hint, own.get(hint.name()).copied(), value));
            if let Some(partner) = hint.and_then(|hint| self.settled(value, hint)) {
                let value = self.after_absorbed(value, &partner);
                claims.insert(partner.value.id(), (value, partner));
            }
        }
        let mut claims: Vec<_> = claims.into_values().collect();
        claims.sort_by_key(|(_, partner)| partner.value.id());
        self.partners.extend(
            claims
                .into_iter()
                .map(|(value, partner)| (value.id(), partner)),
        );
        if first.is_main() {
            self.pair_outputs([first, other]);
        }
    }

    fn pair_outputs(&mut self, [first, other]: [Graph<'m>; 2]) {
        let outputs: Vec<_> = first.outputs().collect();
        let pairs = counterparts(&outputs, &other.outputs().collect::<Vec<_>>());
        let taken: HashSet<_> = pairs.iter().flatten().map(|partner| partner.id()).collect();
        self.partners
            .retain(|_, partner| !taken.contains(&partner.value.id()));
        for (output, partner) in outputs.into_iter().zip(pairs) {
            self.partners
                .extend(partner.map(|partner| (output.id(), Partner::plain(partner))));
        }
    }

    /// A value of the other model at or just before the partner.
    fn hint(&self, value: Value<'m>, named: &HashMap<&str, Value<'m>>) -> Option<Value<'m>> {
        let by_name = || named.get(value.name()).copied();
        // onnxruntime's quantiser gives its integers such names.
        let by_quantised_name = || named.get(&*format!("{}_quantized", value.name())).copied();
        let by_reader = || {
            value.consumers().find_map(|(reader, slot)| {
                let other = self.matching.node(0, reader)?;
                let is_same = other.op_type() == reader.op_type() && reader.op().binary().is_none();
                if is_same { other.input_at(slot) } else { None }
            })
        };
        let by_producer = || {
            let (producer, slot) = value.producer()?;
            let other = self.matching.node(0, producer)?;
            let is_alike =
                other.op_type() == producer.op_type() || other.is(Property::ComputesOnIntegers);
            if is_alike {
                other.writes().nth(slot)
            } else {
                None
            }
        };
        let matched = self.matching.value(0, value);
        let hint = matched
            .filter(|matched| matched.name() == value.name())
            .or_else(by_name)
            .or_else(by_quantised_name)
            .or(matched)
            .or_else(by_reader)
            .or_else(by_producer)?;
        hint.tensor().is_none().then_some(hint)
    }

    /// Follows the conversions that only the other model has.
    fn settled(&self, value: Value<'m>, hint: Value<'m>) -> Option<Partner<'m>> {
        let is_integral = |side: usize, value: Value<'_>| {
            let dtype = self.models[side].shapes().type_of(value).dtype();
            dtype.is_some_and(|dtype| dtype.is_integral())
        };
        let is_quantised = value
            .consumers()
            .any(|(reader, _)| reader.is(Property::Quantises));
        if is_integral(0, value) || is_quantised {
            return Some(Partner::plain(hint));
        }
        let mut current = self.before_dequantising(value, hint);
        let mut holds_integers = is_integral(1, current);
        for _ in 0..MAX_CONVERSIONS {
            let readers = || element_readers(current);
            let results = || readers().filter_map(|reader| reader.writes().next());
            let all_are =
                |wanted| readers().next().is_some() && readers().all(|reader| reader.is(wanted));
            if holds_integers && all_are(Property::Dequantises) {
                return Some(Partner {
                    duplicates: results().skip(1).collect(),
                    ..Partner::plain(results().next()?)
                });
            }
            if holds_integers && all_are(Property::Rescales) {
                current = results().next()?;
                // The cast gives floats, but they count steps until they are multiplied.
                holds_integers = current.producer()?.0.is(Property::Converts);
            } else if !holds_integers
                && all_are(Property::Quantises)
                && readers().all(has_stored_scale)
            {
                current = results().next()?;
                holds_integers = true;
            } else {
                break;
            }
        }
        if !holds_integers {
            return Some(Partner::plain(current));
        }
        let dequantisers =
            element_readers(current).filter(|reader| reader.is(Property::Dequantises));
        Some(Partner {
            value: current,
            duplicates: dequantisers
                .filter_map(|reader| reader.writes().next())
                .collect(),
            quantisation: Some(Quantisation::of(current)?),
        })
    }

    /// Where integer operators read a value too, its dequantised form is only a side branch.
    fn before_dequantising(&self, value: Value<'m>, hint: Value<'m>) -> Value<'m> {
        let dequantiser = |value: Value<'m>| {
            Some(value.producer()?.0).filter(|producer| producer.is(Property::Dequantises))
        };
        let integers = dequantiser(hint).and_then(|node| node.input_at(0));
        let is_shared = |integers: &Value<'_>| element_readers(*integers).count() > 1;
        match integers {
            Some(integers) if dequantiser(value).is_none() && is_shared(&integers) => integers,
            _ => hint,
        }
    }

    /// The result of a Relu or a Clip that follows `value`, if the partner's range does its work.
    fn after_absorbed(&self, value: Value<'m>, partner: &Partner<'m>) -> Value<'m> {
        let mut readers = element_readers(value);
        let (Some(clamp), None) = (readers.next(), readers.next()) else {
            return value;
        };
        let is_fused = partner
            .value
            .producer()
            .is_some_and(|(node, _)| node.has_attribute("activation"));
        let is_kept =
            element_readers(partner.value).any(|reader| reader.op_type() == clamp.op_type());
        let is_absorbed = match clamp.op().family {
            Family::Activation if is_fused => true,
            _ => partner.is_rounded() && clamp.is(Property::Clamps),
        };
        if !is_absorbed || is_kept || value.is_output() {
            return value;
        }
        clamp.writes().next().unwrap_or(value)
    }
}

/// For each of `first`, the one of `other` with its name; or in its place, if neither has a namesake.
pub fn counterparts<'m>(first: &[Value<'_>], other: &[Value<'m>]) -> Vec<Option<Value<'m>>> {
    let named: HashMap<_, _> = other.iter().map(|&value| (value.name(), value)).collect();
    let names: HashSet<_> = first.iter().map(|value| value.name()).collect();
    let in_place = |position: usize| {
        other
            .get(position)
            .filter(|value| !names.contains(value.name()))
    };
    let found = first.iter().enumerate();
    found
        .map(|(position, value)| named.get(value.name()).or(in_place(position)).copied())
        .collect()
}

/// An optimiser drops a Not, and its reader then reads the value before it, which means the opposite.
fn belongs_to_namesake<'m>(
    hint: Value<'m>,
    namesake: Option<Value<'m>>,
    claimant: Value<'m>,
) -> bool {
    let operator = |value: Value<'m>| value.producer().map(|(node, _)| node.op_type());
    namesake.is_some_and(|namesake| operator(namesake) == operator(hint))
        && operator(claimant) != operator(hint)
}

pub fn element_readers(value: Value<'_>) -> impl Iterator<Item = Node<'_>> {
    let readers = value.consumers();
    readers.filter_map(|(reader, slot)| reader.op().reads_elements(slot).then_some(reader))
}

/// A dynamic quantiser finds its scale anew, and belongs to the step that follows it.
fn has_stored_scale(quantiser: Node<'_>) -> bool {
    quantiser
        .input_at(1)
        .is_some_and(|scale| scale.tensor().is_some())
}

/// The values that are computed from weights alone.
pub fn constants(model: &LoadedModel) -> HashSet<ValueId> {
    let mut constants: HashSet<_> = model.weights().map(|(value, _)| value.id()).collect();
    for graph in model.graphs() {
        for &id in graph.execution_order().iter() {
            let node = model.node(id);
            if !node.is(Property::Random)
                && node.reads().all(|value| constants.contains(&value.id()))
            {
                constants.extend(node.writes().map(Value::id));
            }
        }
    }
    constants
}

/// The values whose channels lie in blocks. They have their partners' shapes, in another order.
fn blocked_values(graph: Graph<'_>) -> HashSet<ValueId> {
    let mut blocked = HashSet::new();
    for &id in graph.execution_order().iter() {
        let node = graph.model.node(id);
        let starts = node.domain() == crate::ops::BLOCKED;
        let continues = node.reads().any(|value| blocked.contains(&value.id()));
        if (starts || continues) && !node.is(Property::UnblocksChannels) {
            blocked.extend(node.writes().map(Value::id));
        }
    }
    blocked
}
