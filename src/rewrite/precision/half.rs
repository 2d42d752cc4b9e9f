//! Float16 for the layers, and for the harmless nodes on the way from one to the next.
//!
//! All else stays in float32: norms, masks, sizes, and with them the residual sums. So no rule needs
//! to know those, and a model is safe before a sample has shown any range.

use half::f16;
use half::slice::HalfFloatSliceExt;
use hashbrown::{HashMap, HashSet};

use super::calibration::Calibration;
use super::estimates::{self, Magnitudes};
use super::matrix::Matrix;
use super::weights::{MIN_ELEMENTS, MIN_FILTER_ELEMENTS};
use crate::base::error::Result;
use crate::base::source::Spill;
use crate::ir::{DType, GraphId, Node, NodeId, Value, ValueId};
use crate::ops::Standard::*;
use crate::ops::{Family, MICROSOFT, Property, STANDARD};
use crate::rewrite::builder::{Attempt, Builder, Known, Site};
use crate::rewrite::plan::{WeightData, Wire};
use crate::rewrite::retarget::nodes;
use crate::shape::ValueForm;

/// A quarter of float16's range, since other inputs give larger numbers than the samples did.
const MAX_REACH: f32 = 16_000.0;
/// A value that stays below this has lost most of its digits.
const MIN_REACH: f32 = 1e-3;

/// Those of each float32 weight.
pub fn magnitudes(known: &Known<'_>) -> Result<HashMap<ValueId, Magnitudes>> {
    let matrices = known
        .model
        .weights()
        .filter_map(|(value, _)| Some((value.id(), as_matrix(known, value)?)));
    matrices
        .map(|(id, matrix)| Ok((id, Magnitudes::of(matrix)?)))
        .collect()
}

fn as_matrix<'m>(known: &Known<'m>, value: Value<'m>) -> Option<Matrix<'m>> {
    let tensor = known
        .constant(value)
        .filter(|tensor| tensor.dtype() == Some(DType::Float32))?;
    Matrix::of(tensor, tensor.dims().len().saturating_sub(1))
}

/// Whether its error in float16 is no more than that of rounding its result.
fn is_harmless(node: Node<'_>) -> bool {
    match node.standard() {
        _ if node.is(Property::Converts)
            || node.is(Property::Quantises)
            || node.is(Property::Dequantises) =>
        {
            false
        }
        Some(Mul) => node.input_at(0) != node.input_at(1),
        Some(Div) => node
            .input_at(1)
            .is_some_and(|divisor| divisor.tensor().is_some()),
        Some(
            Abs | Add | AveragePool | BatchNormalization | Dropout | Identity | Max | MaxPool | Min
            | Neg | Resize | Sub | Where,
        ) => true,
        _ => matches!(
            node.op().family,
            Family::Movement | Family::Activation | Family::Layer
        ),
    }
}

/// The slots of the float32 inputs that may be float16. The others, such as a Resize's scales, stay.
fn half_slots(known: &Known<'_>, node: Node<'_>) -> Option<Vec<usize>> {
    let signature = node.operator().signature.as_ref()?;
    let [single, half] =
        [DType::Float32, DType::Float16].map(|dtype| ValueForm::tensor(Some(dtype)));
    let (mut slots, mut parameters) = (Vec::new(), Vec::new());
    for (slot, port) in node
        .inputs()
        .enumerate()
        .filter(|(_, port)| !port.value().is_skipped())
    {
        let rule = signature.inputs.rule(slot)?;
        if Some(known.form(port.value())?) == single && half?.is_in(rule.types) {
            slots.push(slot);
            parameters.push(rule.parameter);
        }
    }
    let mut follows = false;
    for (slot, port) in node
        .outputs()
        .enumerate()
        .filter(|(_, port)| !port.value().is_skipped())
    {
        if Some(known.form(port.value())?) == single {
            follows = parameters.contains(&signature.outputs.rule(slot)?.parameter);
            if !follows {
                return None;
            }
        }
    }
    (follows && matches!(node.domain(), STANDARD | MICROSOFT)).then_some(slots)
}

/// The nodes that run in float16.
pub struct Choice<'m> {
    slots: HashMap<NodeId, Vec<usize>>,
    /// The layers and lookups among them, for whose sake the others do.
    pub layers: Vec<Node<'m>>,
    /// Those that read or make a number which float16 does not hold.
    pub out_of_range: Vec<Node<'m>>,
    /// Those of them that only an estimate speaks against. Their weights are stored in float16 all the same.
    doubted: HashSet<NodeId>,
}

impl<'m> Choice<'m> {
    pub fn of(
        known: &Known<'m>,
        weights: &HashMap<ValueId, Magnitudes>,
        calibration: &Calibration,
        kept: &HashSet<NodeId>,
    ) -> Self {
        let mut choice = Self {
            slots: HashMap::new(),
            layers: Vec::new(),
            out_of_range: Vec::new(),
            doubted: HashSet::new(),
        };
        let mut reaches: HashMap<_, _> = match &calibration.reaches {
            Some(seen) => seen.clone().into_iter().collect(),
            None => estimates::reaches(known, weights),
        };
        reaches.extend(weights.iter().map(|(&id, of)| (id, of.reach)));
        // For a weight, and what is only moved from it, its count of elements.
        let counts = known
            .model
            .weights()
            .map(|(value, tensor)| (value.id(), tensor.element_count().unwrap_or(0) as usize));
        let mut constants: HashMap<_, _> = counts.collect();
        // What comes from a float input or a layer. Other floats are sizes and positions.
        let inputs = known.model.graphs().flat_map(|graph| graph.inputs());
        let floats = inputs.filter(|&input| known.dtype(input).is_some_and(DType::is_float));
        let mut data: HashSet<_> = floats.map(Value::id).collect();
        let mut followers = Vec::new();
        for node in nodes(known.model) {
            let weight_count = |slot| constants.get(&node.input_at(slot)?.id()).copied();
            let reads_data =
                node.op().reads_elements(0) && node.reads().any(|value| data.contains(&value.id()));
            let (first, largest) = (weight_count(0), weight_count(0).max(weight_count(1)));
            let is_layer = match node.op().family {
                Family::Layer if !node.is(Property::Attends) => {
                    largest.map_or(reads_data, |count| count >= MIN_FILTER_ELEMENTS)
                }
                _ => node.is(Property::LooksUp) && first >= Some(MIN_ELEMENTS),
            };
            let moves = node.op().family == Family::Movement || node.is(Property::Forwards);
            if is_layer || reads_data {
                data.extend(node.writes().map(Value::id));
            } else if moves
                && node
                    .reads()
                    .all(|value| constants.contains_key(&value.id()))
            {
                let reach = node
                    .input_at(0)
                    .and_then(|source| reaches.get(&source.id()))
                    .copied();
                for result in node.writes() {
                    constants.extend(first.map(|count| (result.id(), count)));
                    reaches.extend(reach.map(|reach| (result.id(), reach)));
                }
            }
            if kept.contains(&node.id()) || !is_harmless(node) {
                continue;
            }
            let Some(slots) = half_slots(known, node) else {
                continue;
            };
            let operands = || {
                slots
                    .iter()
                    .filter_map(|&slot| Some((slot, node.input_at(slot)?)))
            };
            // A bias may well be tiny.
            let fits = |(slot, value): (usize, Value<'_>)| {
                reaches.get(&value.id()).is_none_or(|&reach| {
                    reach <= MAX_REACH && (reach >= MIN_REACH || reach == 0.0 || slot > 1)
                })
            };
            let is_in_range = operands()
                .chain(node.writes().map(|result| (0, result)))
                .all(fits);
            let is_ready = |(_, value): (usize, Value<'_>)| {
                constants.contains_key(&value.id()) || choice.makes_half(value)
            };
            let follows = operands().all(is_ready)
                && (moves || operands().any(|(_, value)| choice.makes_half(value)));
            match (is_layer, is_in_range) {
                (true, true) => choice.layers.push(node),
                (false, true) if follows => followers.push(node),
                (true, false) => {
                    choice.out_of_range.push(node);
                    let weight = node
                        .input_at(1)
                        .filter(|weight| constants.contains_key(&weight.id()));
                    if calibration.reaches.is_none()
                        && weight.is_some_and(|weight| fits((1, weight)))
                    {
                        choice.doubted.insert(node.id());
                    }
                    continue;
                }
                _ => continue,
            }
            choice.slots.insert(node.id(), slots);
        }
        // A node that no layer follows saves no Cast, and would only round once more.
        for node in followers.into_iter().rev() {
            if !node
                .writes()
                .flat_map(Value::consumers)
                .any(|(reader, slot)| choice.can_take_half(reader, slot))
            {
                choice.slots.remove(&node.id());
            }
        }
        choice
    }

    fn makes_half(&self, value: Value<'_>) -> bool {
        value
            .producer()
            .is_some_and(|(node, _)| self.slots.contains_key(&node.id()))
    }

    fn reads_half(&self, node: Node<'_>, slot: usize) -> bool {
        self.slots
            .get(&node.id())
            .is_some_and(|slots| slots.contains(&slot))
    }

    fn can_take_half(&self, node: Node<'_>, slot: usize) -> bool {
        self.reads_half(node, slot) || slot == 1 && self.doubted.contains(&node.id())
    }

    /// Every value keeps its name, so that the two models can be read side by side.
    pub fn apply(
        &self,
        builder: &Builder<'m>,
        spill: &mut Spill,
        advance: &dyn Fn(u64) -> Result<()>,
    ) -> Result<()> {
        let known = &builder.known;
        let mut casts = Casts::default();
        for (value, tensor) in known.model.weights() {
            let mut readers = value
                .consumers()
                .filter(|&(node, slot)| node.op().reads_elements(slot))
                .peekable();
            let is_wanted = readers.peek().is_some()
                && readers.all(|(node, slot)| self.can_take_half(node, slot));
            if let Some(matrix) = as_matrix(known, value)
                && is_wanted
                && !value.is_output()
            {
                advance(tensor.byte_count())?;
                builder.replace_weight(value, halved(matrix, spill)?);
                builder.retype(value, DType::Float16);
                casts.retyped.insert(value.id());
            }
        }
        let constant = |node: &Node<'_>| node.is(Property::Constant);
        nodes(known.model)
            .filter(|node| !constant(node))
            .try_for_each(|node| builder.rewrite(node, |site| self.retype(site, &mut casts)))
    }

    fn retype(&self, site: &mut Site<'_, 'm>, casts: &mut Casts) -> Attempt {
        let (node, builder) = (site.node, site.builder);
        for (slot, port) in node.inputs().enumerate() {
            let (value, wants_half) = (port.value(), self.reads_half(node, slot));
            let takes_any = node.is(Property::ReadsOnlyShape) || node.standard() == Some(Cast);
            if wants_half != casts.retyped.contains(&value.id()) && !takes_any {
                let dtype = if wants_half {
                    DType::Float16
                } else {
                    DType::Float32
                };
                let cast = casts.made.entry((value.id(), node.graph().id()));
                let cast = *cast.or_insert_with(|| site.cast(Wire::Old(value.id()), dtype));
                site.set_input(slot, cast);
            }
        }
        if !self.slots.contains_key(&node.id()) {
            return Ok(());
        }
        for (slot, port) in node.outputs().enumerate() {
            let result = port.value();
            if result.is_skipped() || builder.known.dtype(result) != Some(DType::Float32) {
                continue;
            }
            if result.is_output() {
                site.map_result(slot, |site, half| {
                    casts.made.insert((result.id(), node.graph().id()), half);
                    Ok(site.cast(half, DType::Float32))
                })?;
            } else {
                builder.retype(result, DType::Float16);
                casts.retyped.insert(result.id());
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Casts {
    /// The values that are float16 under their own names.
    retyped: HashSet<ValueId>,
    /// For a value and a graph that reads it, the value in the other type.
    made: HashMap<(ValueId, GraphId), Wire>,
}

fn halved(matrix: Matrix<'_>, spill: &mut Spill) -> Result<WeightData> {
    let (mut halves, mut bytes) = (vec![f16::ZERO; matrix.columns], Vec::new());
    let data = spill.keep(2 * matrix.count() as u64, |out| {
        matrix.for_each_row(|_, row| {
            halves.convert_from_f32_slice(row);
            bytes.clear();
            bytes.extend(halves.iter().flat_map(|half| half.to_le_bytes()));
            Ok(out.write_all(&bytes)?)
        })
    })?;
    Ok(WeightData::raw(DType::Float16, matrix.tensor.dims(), data))
}
