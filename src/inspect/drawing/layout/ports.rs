//! The order in which lines meet each slot, and which of them run straight down.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::NetId;
use super::layers::{Layers, Segment};

/// The nets on one side of a slot, from left to right.
#[derive(Clone, Default)]
pub struct Side {
    pub nets: SmallVec<[NetId; 2]>,
    /// The segment on this side that does not bend.
    pub straight: Option<Segment>,
}

#[derive(Clone, Default)]
pub struct Ports {
    pub top: Side,
    pub bottom: Side,
}

/// The ports of each slot.
pub fn find(layers: &Layers) -> Vec<Ports> {
    let mut ports = vec![Ports::default(); layers.slots.len()];
    let segments =
        |ids: &[usize]| -> Vec<Segment> { ids.iter().map(|&id| layers.segments[id]).collect() };
    for (slot, own) in layers.slots.iter().zip(&mut ports) {
        own.bottom.nets = by_mean(segments(&slot.downs), |segment| {
            layers.positions[segment.lower] as f64
        });
    }
    // Lines that go from one slot to the same other keep their order.
    let mut fractions = hashbrown::HashMap::new();
    for (slot, own) in ports
        .iter()
        .enumerate()
        .filter(|(_, own)| own.bottom.nets.len() > 1)
    {
        let count = own.bottom.nets.len() as f64;
        fractions.extend(
            own.bottom
                .nets
                .iter()
                .enumerate()
                .map(|(at, &net)| ((slot, net), at as f64 / count)),
        );
    }
    let start = |segment: &Segment| {
        layers.positions[segment.upper] as f64
            + fractions.get(&(segment.upper, segment.net)).unwrap_or(&0.0)
    };
    for (slot, own) in layers.slots.iter().zip(&mut ports) {
        own.top.nets = by_mean(segments(&slot.ups), start);
    }
    straighten(layers, &mut ports);
    ports
}

/// The nets of the segments, by the mean position of their other ends.
fn by_mean(mut segments: Vec<Segment>, position: impl Fn(&Segment) -> f64) -> SmallVec<[NetId; 2]> {
    segments.sort_by_key(|segment| segment.net);
    let mean = |of_net: &[Segment]| of_net.iter().map(&position).sum::<f64>() / of_net.len() as f64;
    let mut nets: Vec<_> = segments
        .chunk_by(|a, b| a.net == b.net)
        .map(|of_net| (mean(of_net), of_net[0].net))
        .collect();
    nets.sort_by(|a, b| a.0.total_cmp(&b.0));
    nets.into_iter().map(|(_, net)| net).collect()
}

/// A segment's priority: of two that cannot both be straight, the greater is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// The segment is on the longest path. Without one straight spine, a drawing drifts sideways
    /// with every layer.
    is_spine: bool,
    is_trunk: bool,
    /// The parts that stand in line above it.
    parts_above: usize,
    leads_to_part: bool,
    leads_on: bool,
    off_centre: Reverse<usize>,
}

fn straighten(layers: &Layers, ports: &mut [Ports]) {
    let is_part = |slot: usize| usize::from(!layers.is_line(slot));
    let mut parts_below = vec![0; layers.slots.len()];
    for segment in (0..layers.rows.len())
        .rev()
        .flat_map(|layer| layers.below(layer))
    {
        let through = parts_below[segment.lower] + is_part(segment.lower);
        parts_below[segment.upper] = parts_below[segment.upper].max(through);
    }
    let mut parts_above: Vec<_> = (0..layers.slots.len()).map(is_part).collect();
    for layer in 0..layers.rows.len() {
        let mut candidates = Vec::new();
        let longest = layers.rows[layer]
            .iter()
            .map(|&slot| parts_above[slot] + parts_below[slot])
            .max();
        for &upper in &layers.rows[layer] {
            let mut own: SmallVec<[_; 4]> = layers.slots[upper]
                .downs
                .iter()
                .map(|&id| layers.segments[id])
                .collect();
            own.sort_by_key(|segment| {
                (
                    layers.is_line(segment.lower),
                    layers.positions[segment.lower],
                )
            });
            let centre = own
                .iter()
                .filter(|segment| !layers.is_line(segment.lower))
                .count()
                .saturating_sub(1)
                / 2;
            candidates.extend(own.into_iter().enumerate().map(|(at, segment)| {
                // Branches of about the same length leave the choice to the centre.
                let leads_on = parts_below[segment.lower] + 3 >= parts_below[upper];
                let is_spine = leads_on && Some(parts_above[upper] + parts_below[upper]) == longest;
                let priority = Priority {
                    is_spine,
                    is_trunk: !is_spine && layers.is_line(upper) && layers.is_line(segment.lower),
                    parts_above: parts_above[upper],
                    leads_to_part: !layers.is_line(segment.lower),
                    leads_on,
                    off_centre: Reverse(at.abs_diff(centre)),
                };
                (Reverse(priority), segment)
            }));
        }
        candidates.sort_by(|a, b| a.0.cmp(&b.0));

        // From the upper position to the lower, for the straight segments. No two of them cross.
        let mut taken = BTreeMap::new();
        for (_, segment) in candidates {
            let from = layers.positions[segment.upper];
            let to = layers.positions[segment.lower];
            let clears_left = taken
                .range(..from)
                .next_back()
                .is_none_or(|(_, &other)| other < to);
            let clears_right = taken
                .range(from..)
                .next()
                .is_none_or(|(&upper, &other)| upper > from && other > to);
            if clears_left && clears_right {
                taken.insert(from, to);
                ports[segment.upper].bottom.straight = Some(segment);
                ports[segment.lower].top.straight = Some(segment);
                parts_above[segment.lower] += parts_above[segment.upper];
            }
        }
    }
}
