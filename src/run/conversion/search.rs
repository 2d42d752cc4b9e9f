//! Finds the fewest layers to keep in float, so that a budget is met.

use hashbrown::{HashMap, HashSet};

use super::bench::{Bench, Stage, Trial};
use super::jobs::noise;
use crate::base::error::Result;
use crate::ir::{NodeId, Value};
use crate::rewrite::precision::Layer;
use crate::run::Mode;
use crate::run::wording::Gate;

/// An error is laid on the nearest layer before it.
const MAX_STEPS_BACK: usize = 32;

/// The layers with the noise that each alone adds to the outputs, the worst first.
fn ranking(bench: &Bench<'_>, plain: &Trial) -> Result<Vec<(Layer, f64)>> {
    let layers = plain.converted.iter().enumerate();
    let places: HashMap<_, _> = layers
        .flat_map(|(place, layer)| layer.nodes.iter().map(move |&node| (node, place)))
        .collect();
    let place_of = |value: Value<'_>| {
        let mut pending = std::collections::VecDeque::from([value]);
        for _ in 0..MAX_STEPS_BACK {
            if let Some((node, _)) = pending.pop_front()?.producer() {
                match places.get(&node.id()) {
                    Some(&place) => return Some(place),
                    None => pending.extend(node.reads()),
                }
            }
        }
        None
    };
    let mut ranked: Vec<_> = plain
        .converted
        .iter()
        .map(|layer| (layer.clone(), 0.0))
        .collect();
    for (value, harm) in bench
        .run(Stage::Ranking(plain.scheme), Some(&plain.model), Mode::Rank)?
        .report
        .harms
    {
        if let Some(place) = place_of(bench.model.value(value)) {
            ranked[place].1 += harm;
        }
    }
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked)
}

/// The result with the fewest kept layers that meets the budget, or else the last that was tried.
/// `plain` misses it with only `asked` kept. No result is tried that would reach `max_bytes`.
pub fn keep_enough(
    bench: &mut Bench<'_>,
    plain: Trial,
    asked: &HashSet<NodeId>,
    gate: Gate,
    max_bytes: u64,
) -> Result<Trial> {
    if plain.converted.len() < 2 {
        return Ok(plain);
    }
    let ranked = ranking(bench, &plain)?;
    // Each kept layer brings back its share of what the scheme has saved. One weight must stay converted.
    let all_bytes = ranked
        .iter()
        .map(|(layer, _)| layer.bytes as f64)
        .sum::<f64>();
    let saved = super::bench::stored_bytes(bench.model).saturating_sub(plain.bytes) as f64
        / all_bytes.max(1.0);
    let mut bytes = plain.bytes as f64;
    let fits = |(layer, _): &&(Layer, f64)| {
        bytes += saved * layer.bytes as f64;
        bytes < max_bytes as f64
    };
    let last_weighted = ranked
        .iter()
        .rposition(|(layer, _)| layer.bytes > 0)
        .unwrap_or(0);
    let most = ranked[..last_weighted].iter().take_while(fits).count();

    // Noise powers add, so the ranking foretells how many it takes.
    let mut left: f64 = ranked.iter().map(|(_, harm)| harm).sum();
    let foretold = gate.min_sqnr.map_or(0, |decibels| {
        let is_too_loud = |(_, harm): &&(Layer, f64)| {
            let before = left;
            left -= harm;
            before > noise(decibels)
        };
        ranked.iter().take_while(is_too_loud).count()
    });
    let (scheme, mut best) = (plain.scheme, plain);
    // With `missing` kept the budget is missed, and with `meeting` it is met.
    let (mut missing, mut meeting) = (0, most + 1);
    let (mut count, mut stride) = (foretold, 1);
    while missing + 1 < meeting {
        count = count.clamp(missing + 1, meeting - 1);
        let mut kept = asked.clone();
        kept.extend(ranked[..count].iter().flat_map(|(layer, _)| &layer.nodes));
        let mut trial = bench.convert(scheme, &kept, count)?;
        bench.judge(&mut trial)?;
        let meets = trial.meets(gate);
        *(if meets { &mut meeting } else { &mut missing }) = count;
        if meets || meeting > most {
            best = trial;
        }
        count = match (missing, meeting > most) {
            (_, true) => count + stride,
            (0, false) => count.saturating_sub(stride),
            _ => missing.midpoint(meeting),
        };
        stride *= 2;
    }
    Ok(best)
}
