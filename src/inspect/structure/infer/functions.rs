//! Finds the activations and norms that are spelled out in small operators.
//!
//! Exporters spell each in many ways, so no pattern is matched. The operators are tried on a few
//! numbers, and what comes out is compared with the known functions.

use std::collections::BTreeSet;

use super::flow::{Flow, Slot};
use super::parts::Kind;
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::{Binary, Family, Idiom, Property, Standard, Unary};

type Numbers = [f64; 14];

/// Their mean is not 0, which tells LayerNorm from RMSNorm.
const TRIED: Numbers = [
    -5.0, -3.5, -2.5, -1.75, -1.0, -0.5, 0.25, 0.75, 1.25, 2.0, 2.75, 4.0, 5.5, 7.5,
];
/// It lets the tanh form pass as GELU, and a constant that was rounded to 16 bits as itself.
const TOLERANCE: f64 = 0.01;
/// No spelling takes more operators.
const MAX_STEPS: usize = 32;
/// A constant may be converted, and its root taken, on its way from the file.
const MAX_CONSTANT_STEPS: usize = 4;

fn mean(numbers: &Numbers) -> f64 {
    numbers.iter().sum::<f64>() / numbers.len() as f64
}

fn known_functions() -> [(Idiom, Numbers); 8] {
    let sigmoid = |x| Unary::Sigmoid.apply(x);
    let gelu = |x: f64| x * (1.0 + libm::erf(x / std::f64::consts::SQRT_2)) / 2.0;
    let by_root_mean_square = |all: Numbers| all.map(|x| x / mean(&all.map(|x| x * x)).sqrt());
    let powers: f64 = TRIED.iter().map(|x| x.exp()).sum();
    let each = |function: &dyn Fn(f64) -> f64| TRIED.map(function);
    [
        (Idiom::Silu, each(&|x| x * sigmoid(x))),
        (Idiom::Gelu, each(&gelu)),
        (Idiom::QuickGelu, each(&|x| x * sigmoid(1.702 * x))),
        (
            Idiom::HardSwish,
            each(&|x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
        ),
        (Idiom::Mish, each(&|x| x * Unary::Softplus.apply(x).tanh())),
        (Idiom::Softmax, each(&|x| x.exp() / powers)),
        (Idiom::RmsNorm, by_root_mean_square(TRIED)),
        (
            Idiom::LayerNorm,
            by_root_mean_square(each(&|x| x - mean(&TRIED))),
        ),
    ]
}

/// The one number that a value holds, if that is known without running the model.
fn constant(value: Value<'_>, steps: usize) -> Option<f64> {
    if let Some(tensor) = value.tensor() {
        if tensor.element_count() != Some(1) {
            return None;
        }
        return tensor.elements(0..1).ok()?.first()?.to_f64();
    }
    let (node, _) = value.producer()?;
    let steps = steps.checked_sub(1)?;
    let operand = |slot| constant(node.input_at(slot)?, steps);
    if node.is(Property::Dequantises) {
        return Some((operand(0)? - operand(2).unwrap_or(0.0)) * operand(1)?);
    }
    match (node.op().unary(), elementwise(node)) {
        (Some(unary), _) => Some(unary.apply(operand(0)?)),
        (_, Some(binary)) => Some(binary.on_floats(operand(0)?, operand(1)?)),
        _ if passes_on(node) => operand(0),
        _ => None,
    }
}

/// A quantiser drops a Clip from 0 to 6, and lets its own range do the clipping.
fn has_absorbed_relu6(value: Value<'_>) -> bool {
    let range = || {
        let (node, _) = value
            .producer()
            .filter(|(node, _)| node.is(Property::Dequantises))?;
        let zero_point = node.input_at(2)?;
        let lowest = if zero_point.tensor()?.dtype()? == DType::Int8 {
            -128.0
        } else {
            0.0
        };
        let scale = constant(node.input_at(1)?, MAX_CONSTANT_STEPS)?;
        (constant(zero_point, MAX_CONSTANT_STEPS)? == lowest).then_some(255.0 * scale)
    };
    range().is_some_and(|highest| highest < 6.0 + TOLERANCE)
}

/// What the node does to its two operands.
pub fn elementwise(node: Node<'_>) -> Option<Binary> {
    let is_such = node.op().family == Family::Other && node.input_ids().len() == 2;
    if is_such { node.op().binary() } else { None }
}

fn passes_on(node: Node<'_>) -> bool {
    use Standard::*;
    matches!(
        node.standard(),
        Some(Cast | CastLike | Expand | Identity | Reshape | Squeeze | Unsqueeze)
    )
}

/// What one node gives for the tried numbers.
#[derive(Clone)]
struct Probe {
    slot: Slot,
    numbers: Numbers,
    /// It is a sum along an axis, which a factor makes a mean.
    is_sum: bool,
    /// The axes that it was reduced along. A pooling has an empty list.
    axes: Option<Vec<i64>>,
}

fn reduced_axes(node: Node<'_>) -> Option<Vec<i64>> {
    let Some(list) = node.input_at(1) else {
        return Some(node.ints("axes").unwrap_or_default().to_vec());
    };
    let Some(tensor) = list.tensor() else {
        return Some(vec![constant(list, MAX_CONSTANT_STEPS)? as i64]);
    };
    let count = tensor.element_count().filter(|&count| count <= 8)?;
    let axes = tensor.elements(0..count).ok()?;
    axes.iter().map(|axis| axis.to_i64()).collect()
}

/// The nodes that read one value and nothing else, as far as they have been tried.
struct Trial<'f, 'a, 'm> {
    flow: &'f Flow<'a, 'm>,
    /// The first is that of the value itself.
    probes: Vec<Probe>,
    /// Which of its node's results the value is.
    result: Option<usize>,
}

impl<'m> Trial<'_, '_, 'm> {
    fn probe(&self, slot: Slot) -> Option<&Probe> {
        self.probes.iter().find(|probe| probe.slot == slot)
    }

    /// `Err` for data that does not come from the tried value alone.
    fn operand(&mut self, node: Node<'m>, slot: usize) -> Result<Option<Probe>, Foreign> {
        let Some((source, result)) = node.input_at(slot).and_then(|it| self.flow.origin(it)) else {
            return Ok(None);
        };
        if source == self.probes[0].slot && *self.result.get_or_insert(result) != result {
            return Err(Foreign);
        }
        let mut probe = self.probe(source).ok_or(Foreign)?.clone();
        if source != self.probes[0].slot && node.input_at(slot).is_some_and(has_absorbed_relu6) {
            probe.numbers = probe.numbers.map(|x| x.clamp(0.0, 6.0));
        }
        Ok(Some(probe))
    }

    fn evaluate(&mut self, slot: Slot) -> Option<Probe> {
        let node = self.flow[slot].node()?;
        let probe = match elementwise(node) {
            Some(binary) => self.combine(node, binary)?,
            None => apply(node, self.operand(node, 0).ok()??)?,
        };
        Some(Probe { slot, ..probe })
    }

    fn combine(&mut self, node: Node<'m>, binary: Binary) -> Option<Probe> {
        // A stored vector is a norm's scale or bias, and is left out of account.
        let neutral = match binary {
            Binary::Mul => Some(1.0),
            Binary::Add | Binary::Sub => Some(0.0),
            _ => None,
        };
        let stored = |slot| constant(node.input_at(slot)?, MAX_CONSTANT_STEPS).or(neutral);
        let (mut probe, left, right) =
            match (self.operand(node, 0).ok()?, self.operand(node, 1).ok()?) {
                (Some(a), Some(b)) if a.axes.is_some() && b.axes.is_some() && a.axes != b.axes => {
                    return None;
                }
                (Some(a), Some(b)) => {
                    let (left, right) = (a.numbers, b.numbers);
                    let axes = a.axes.or(b.axes);
                    (
                        Probe {
                            axes,
                            is_sum: false,
                            ..a
                        },
                        left,
                        right,
                    )
                }
                (Some(a), None) => (a.clone(), a.numbers, [stored(1)?; 14]),
                (None, Some(b)) => (b.clone(), [stored(0)?; 14], b.numbers),
                (None, None) => return None,
            };
        let numbers: Numbers = std::array::from_fn(|at| binary.on_floats(left[at], right[at]));
        let shrinks = matches!(binary, Binary::Mul | Binary::Div)
            && numbers[0].abs() < probe.numbers[0].abs();
        probe.numbers = if probe.is_sum && shrinks {
            probe.numbers.map(|sum| sum / TRIED.len() as f64)
        } else {
            numbers
        };
        probe.is_sum = false;
        Some(probe)
    }

    /// The nodes that lead from the value to `exit`, if no other node reads any of them.
    fn closed_set(&self, exit: Slot) -> Option<Vec<Slot>> {
        let mut members = vec![exit];
        for probe in self.probes[1..]
            .iter()
            .rev()
            .filter(|probe| probe.slot != exit)
        {
            let is_member = |reader: Slot| members.contains(&reader);
            if self.flow.readers(probe.slot).any(is_member) {
                if !self.flow.readers(probe.slot).all(is_member) {
                    return None;
                }
                members.push(probe.slot);
            }
        }
        members.reverse();
        Some(members)
    }
}

struct Foreign;

/// What a node with one operand of data gives.
fn apply(node: Node<'_>, mut probe: Probe) -> Option<Probe> {
    use Standard::*;
    let given = probe.numbers;
    let bound = |slot, name, default| match node.input_at(slot) {
        Some(value) => constant(value, MAX_CONSTANT_STEPS),
        None => node.float(name).or(Some(default)),
    };
    probe.numbers = match (node.standard(), node.op().unary()) {
        _ if passes_on(node) => return Some(probe),
        (_, Some(unary)) => given.map(|x| unary.apply(x)),
        _ if node.is(Property::Averages) => [mean(&given); 14],
        (Some(ReduceSum), _) => [given.iter().sum(); 14],
        (Some(ReduceMax), _) => [given.into_iter().fold(f64::MIN, f64::max); 14],
        (Some(Erf), _) => given.map(libm::erf),
        (Some(Clip), _) => {
            let (low, high) = (bound(1, "min", f64::MIN)?, bound(2, "max", f64::MAX)?);
            given.map(|x| x.max(low).min(high))
        }
        (Some(HardSigmoid), _) => {
            let (slope, shift) = (bound(1, "alpha", 0.2)?, bound(2, "beta", 0.5)?);
            given.map(|x| (slope * x + shift).clamp(0.0, 1.0))
        }
        _ => return None,
    };
    probe.is_sum = node.standard() == Some(ReduceSum);
    if node.op().family == Family::Reduction {
        let axes = reduced_axes(node)?;
        if *probe.axes.get_or_insert_with(|| axes.clone()) != axes {
            return None;
        }
    }
    Some(probe)
}

/// The first function that the readers of `start` spell, with its nodes.
fn spelled(
    flow: &Flow<'_, '_>,
    start: Slot,
    known: &[(Idiom, Numbers)],
) -> Option<(Idiom, Vec<Slot>)> {
    let given = Probe {
        slot: start,
        numbers: TRIED,
        is_sum: false,
        axes: None,
    };
    let mut trial = Trial {
        flow,
        probes: vec![given],
        result: None,
    };
    let mut pending = BTreeSet::from_iter(flow.readers(start).take(MAX_STEPS));
    while trial.probes.len() <= MAX_STEPS {
        let slot = pending.pop_first()?;
        let Some(probe) = trial.evaluate(slot) else {
            continue;
        };
        let is_close = |(a, b): (&f64, f64)| (a - b).abs() < TOLERANCE;
        let is_it =
            |(_, numbers): &&(Idiom, Numbers)| numbers.iter().zip(probe.numbers).all(is_close);
        // PyTorch counts a LayerNorm's axes from the end.
        let may_be_spatial = probe
            .axes
            .as_ref()
            .is_some_and(|axes| axes.len() != 1 && axes.iter().all(|&axis| axis >= 0));
        let found = known.iter().find(is_it);
        trial.probes.push(probe);
        if let Some(&(idiom, _)) = found
            && let Some(members) = trial.closed_set(slot)
        {
            let is_vague = idiom == Idiom::LayerNorm && may_be_spatial;
            return Some((if is_vague { Idiom::Norm } else { idiom }, members));
        }
        pending.extend(flow.readers(slot).take(MAX_STEPS));
    }
    None
}

/// What the node does with something stored, if it reads only one value of data.
pub fn with_stored(flow: &Flow<'_, '_>, slot: Slot) -> Option<Binary> {
    let node = flow[slot].node()?;
    let stores = node.reads().any(|value| flow.source(value).is_none());
    if stores { elementwise(node) } else { None }
}

/// Adds the scale and the bias that follow a norm's last member.
pub fn take_scale_and_bias(flow: &Flow<'_, '_>, members: &mut Vec<Slot>) {
    for wanted in [Binary::Mul, Binary::Add] {
        let next = members.last().and_then(|&last| flow.next(last));
        members.extend(next.filter(|&next| with_stored(flow, next) == Some(wanted)));
    }
}

pub fn find(flow: &mut Flow<'_, '_>) {
    let known = known_functions();
    for start in flow.slots_in_order() {
        if !flow.is_unit(start) || flow.readers(start).len() < 2 {
            continue;
        }
        if let Some((idiom, mut members)) = spelled(flow, start, &known)
            && let Some(anchor) = members.last().and_then(|&exit| flow[exit].node())
        {
            if idiom.is_norm() {
                take_scale_and_bias(flow, &mut members);
            }
            flow.merge(&members, Kind::Idiom(idiom, anchor));
        }
    }
}
