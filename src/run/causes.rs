//! Why a suspect step is wrong: an overflow, a scale, its weights or its activations.

use std::ops::ControlFlow;

use hashbrown::HashSet;

use super::job::Job;
use super::masks::{self, MASKED, Role};
use super::pairing::{Pairing, Partner};
use super::report::{Cause, HALF_LIMIT, Side, Spread, Suspect};
use crate::inspect::dequantise::{Dequantiser, Numbers, Quantisation, levels};
use crate::ir::{DType, Node, Value};
use crate::ops::{Family, Property};
use crate::weights::Array;

/// A cause that comes this near to the step's own error gives two fifths of it.
const EXPLAINS_DECIBELS: f64 = 4.0;
/// Below this, two weights are not the same one.
const SAME_WEIGHT_DECIBELS: f64 = 3.0;
const MAX_VALUES_SEARCHED: usize = 64;
const MAX_SAMPLED: usize = 4096;

pub fn find<'a>(job: Job<'a>, pairing: &Pairing<'a>, suspect: &Suspect) -> Option<Cause> {
    let model = job.models[0];
    let value = model.value(suspect.value);
    let elements = |value| job.elements(Side::First, value).ok()?.array().cloned();
    let exact = elements(value)?;
    if suspect.local_decibels == f64::NEG_INFINITY {
        let reach = spread(value, &exact)?.reach;
        return (reach > HALF_LIMIT).then_some(Cause::Overflow { reach });
    }
    let explains = |decibels: f64| decibels <= suspect.local_decibels + EXPLAINS_DECIBELS;
    let distance = |other: &Array| masks::distance(&exact, other, None, Role::Inner).decibels();
    let partner = pairing.partner(value)?;
    let range = fixed_range(job, partner);
    if let Some((scale, [least, most])) = range {
        if least < MASKED && most < -least / 100.0 {
            return Some(Cause::Mask { fill: least, scale });
        }
        let clipped = exact.converted(exact.dtype, |number| number.max(least).min(most))?;
        if explains(distance(&clipped)) {
            return Some(Cause::Clipped {
                range: [least, most],
                reach: spread(value, &exact)?.reach,
            });
        }
    }
    let mut nodes = suspect.nodes.iter().map(|&node| model.node(node));
    let layer = nodes.find(|node| node.op().family == Family::Layer || node.is(Property::LooksUp));
    let weights = layer.and_then(|layer| {
        let (weight, rounded) = rounded_weight(layer, partner)?;
        let mut feeds = job.feeds.clone();
        feeds[0].push((weight.id(), rounded));
        let result = job.on(&feeds).elements(Side::First, value).ok()?;
        Some(distance(result.array().filter(|it| it.dims == exact.dims)?))
    });
    let rounded = match weights {
        Some(decibels) if explains(decibels) => return Some(Cause::Weights { decibels }),
        _ if range.is_some() => value,
        Some(_) => layer?.reads().find(|read| read.tensor().is_none())?,
        None => return None,
    };
    let spread = spread(rounded, &elements(rounded)?)?;
    Some(Cause::Activations { weights, spread })
}

/// The scale at which the partner is quantised, and the least and the most that it can hold.
fn fixed_range(job: Job<'_>, partner: &Partner<'_>) -> Option<(f64, [f64; 2])> {
    let integers = match partner.value.producer() {
        _ if partner.quantisation.is_some() => partner.value,
        Some((node, _)) if node.is(Property::Dequantises) => node.input_at(0)?,
        _ => return None,
    };
    let quantisation = Quantisation::of(integers)?;
    let dtype = job.models[1].shapes().type_of(integers).dtype()?;
    let (least, most) = levels(dtype, dtype.bits()).into_inner();
    let scale = f64::from(quantisation.scale);
    // In float32, a mask's end of the range may overflow.
    let real = |level: f64| (level - f64::from(quantisation.zero_point)) * scale;
    Some((scale, [real(least), real(most)]))
}

fn spread(value: Value<'_>, array: &Array) -> Option<Spread> {
    let (mut reach, mut sampled) = (0.0_f64, Vec::new());
    let mut random = fastrand::Rng::with_seed(0);
    let stride = array.count() / MAX_SAMPLED + 1;
    array.for_each_chunk(|numbers| {
        for number in numbers.iter().filter(|it| it.is_finite() && **it != 0.0) {
            reach = reach.max(number.abs());
            if random.usize(..stride) == 0 {
                sampled.push(number.abs());
            }
        }
    });
    sampled.sort_by(f64::total_cmp);
    Some(Spread {
        value: value.id(),
        reach,
        median: *sampled.get(sampled.len() / 2)?,
    })
}

/// The layer's largest weight, with the numbers that the other model has in its place.
fn rounded_weight<'m>(layer: Node<'m>, partner: &Partner<'_>) -> Option<(Value<'m>, Array)> {
    let weights = layer
        .reads()
        .filter_map(|value| Some((value, value.tensor()?)));
    let (weight, tensor) = weights.max_by_key(|(_, tensor)| tensor.element_count())?;
    let original = tensor.to_array().ok().filter(|it| it.dtype.is_float())?;
    let mut values = vec![partner.value];
    let mut listed = HashSet::new();
    let mut next = 0;
    while let Some(&value) = values.get(next)
        && next < MAX_VALUES_SEARCHED
    {
        if let Some(rounded) = dequantised_like(value, &original) {
            return Some((weight, rounded));
        }
        let reads = value
            .producer()
            .into_iter()
            .flat_map(|(node, _)| node.reads());
        values.extend(reads.filter(|read| listed.insert(read.id())));
        next += 1;
    }
    None
}

/// Quantisers may store a matrix transposed.
fn dequantised_like(candidate: Value<'_>, original: &Array) -> Option<Array> {
    let tensor = candidate.tensor()?;
    let dequantiser = Dequantiser::find(candidate)?;
    let numbers = Numbers::of(tensor, Some(&dequantiser));
    if numbers.count() != original.count() as u64 {
        return None;
    }
    let mut all = Vec::new();
    let read = numbers.read(0..numbers.count(), &mut |more| {
        all.extend(more.iter().map(|&number| number as f32));
        ControlFlow::Continue(())
    });
    read.ok()?;
    let (rows, columns) = match *original.dims() {
        [rows, columns] => (rows as usize, columns as usize),
        _ => (1, all.len()),
    };
    let orders: [&dyn Fn(usize) -> usize; 2] = [&|at| at, &|at| at % columns * rows + at / columns];
    orders.into_iter().find_map(|order| {
        let numbers = (0..all.len()).map(|at| all[order(at)].into());
        let array = Array::of_numbers(DType::Float32, original.dims.clone(), numbers)?;
        let decibels = masks::distance(original, &array, None, Role::Output).decibels();
        (decibels > SAME_WEIGHT_DECIBELS).then(|| array.converted(original.dtype, |it| it))?
    })
}
