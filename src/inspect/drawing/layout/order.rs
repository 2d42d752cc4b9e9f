//! Orders each layer so that few lines cross.

use std::ops::Range;

use smallvec::SmallVec;

use super::layers::Layers;

const STARTS: usize = 6;
const SWEEPS: usize = 8;
/// Large graphs get fewer sweeps, so that all together look at about this many segments.
const MAX_VISITS: usize = 400_000;
const MAX_SWAP_PASSES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Up,
    Down,
}

impl Direction {
    fn opposite(self) -> Self {
        if self == Self::Up {
            Self::Down
        } else {
            Self::Up
        }
    }
}

/// The order of every layer, with the crossings below each.
struct Candidate {
    rows: Vec<Vec<usize>>,
    crossings: Vec<usize>,
}

impl Candidate {
    fn of(layers: &Layers) -> Self {
        let crossings = (0..layers.rows.len()).map(|layer| layers.crossings_below(layer));
        Self {
            rows: layers.rows.clone(),
            crossings: crossings.collect(),
        }
    }

    fn is_perfect(&self) -> bool {
        self.crossings.iter().all(|&count| count == 0)
    }

    /// Takes the better order for each range of layers between two on which both agree. A long
    /// model has many such ranges, and no one attempt is the best in all.
    fn improve_by(&mut self, mut other: Self) {
        let mut start = 0;
        for end in 1..=self.rows.len() {
            if end < self.rows.len() && self.rows[end] != other.rows[end] {
                continue;
            }
            let sum = |candidate: &Self| candidate.crossings[start..end].iter().sum::<usize>();
            if sum(&other) < sum(self) {
                self.rows[start..end].swap_with_slice(&mut other.rows[start..end]);
                self.crossings[start..end].copy_from_slice(&other.crossings[start..end]);
            }
            start = end;
        }
    }
}

impl Layers {
    /// Barycentre sweeps and adjacent swaps. Any seed but 0 is a retry, and gets only one start.
    pub fn minimise_crossings(&mut self, seed: u64) {
        let mut sweeps_left = (MAX_VISITS / self.segments.len().max(1)).max(2);
        let mut rng = fastrand::Rng::with_seed(seed);
        self.order_depth_first(Direction::Down, |slots| {
            if seed > 0 {
                rng.shuffle(slots)
            }
        });
        let mut best = Candidate::of(self);
        'starts: for start in 0..if seed == 0 { STARTS } else { 1 } {
            let mut direction = [Direction::Down, Direction::Up][start % 2];
            match start {
                _ if best.is_perfect() => break,
                0 => {}
                1 => self.order_depth_first(direction, |_| {}),
                _ => self.order_depth_first(direction, |slots| rng.shuffle(slots)),
            }
            for sweep in 0..SWEEPS {
                if best.is_perfect() || sweeps_left == 0 {
                    break 'starts;
                }
                sweeps_left -= 1;
                if sweep > 0 {
                    self.sweep(direction);
                }
                self.swap_neighbours(sweep % 4 >= 2);
                best.improve_by(Candidate::of(self));
                direction = direction.opposite();
            }
        }
        self.rows = best.rows;
        (0..self.rows.len()).for_each(|layer| self.number(layer));
    }

    fn free_layers(&self) -> Range<usize> {
        let border = usize::from(self.is_framed);
        border..self.rows.len() - border
    }

    fn number(&mut self, layer: usize) {
        for (position, &slot) in self.rows[layer].iter().enumerate() {
            self.positions[slot] = position;
        }
    }

    fn neighbours(&self, slot: usize, direction: Direction) -> impl Iterator<Item = usize> {
        let segments = match direction {
            Direction::Up => &self.slots[slot].ups,
            Direction::Down => &self.slots[slot].downs,
        };
        segments.iter().map(move |&segment| match direction {
            Direction::Up => self.segments[segment].upper,
            Direction::Down => self.segments[segment].lower,
        })
    }

    /// `vary` may reorder the ways that lead on from a slot.
    fn order_depth_first(&mut self, direction: Direction, mut vary: impl FnMut(&mut [usize])) {
        let free = self.free_layers();
        let border = if direction == Direction::Down {
            self.rows.first()
        } else {
            self.rows.last()
        };
        let mut roots = match border {
            Some(border) if self.is_framed => border.clone(),
            _ => Vec::new(),
        };
        let on_border = roots.len();
        let behind = direction.opposite();
        roots.extend(
            (0..self.slots.len()).filter(|&slot| self.neighbours(slot, behind).next().is_none()),
        );
        vary(&mut roots[on_border..]);

        free.clone().for_each(|layer| self.rows[layer].clear());
        let mut is_seen = vec![false; self.slots.len()];
        let mut pending: Vec<_> = roots.into_iter().rev().collect();
        while let Some(slot) = pending.pop() {
            if std::mem::replace(&mut is_seen[slot], true) {
                continue;
            }
            let layer = self.slots[slot].layer;
            if free.contains(&layer) {
                self.rows[layer].push(slot);
            }
            let from = pending.len();
            pending.extend(self.neighbours(slot, direction));
            pending[from..].reverse();
            vary(&mut pending[from..]);
        }
        free.for_each(|layer| self.number(layer));
    }

    /// Sorts each layer by the mean position of its neighbours in the layer before.
    fn sweep(&mut self, direction: Direction) {
        let behind = direction.opposite();
        let mut layers: Vec<_> = self.free_layers().collect();
        if direction == Direction::Up {
            layers.reverse();
        }
        for layer in layers {
            let mean = |slot: usize| {
                let positions = self
                    .neighbours(slot, behind)
                    .map(|neighbour| self.positions[neighbour]);
                let (count, sum) =
                    positions.fold((0, 0), |(count, sum), position| (count + 1, sum + position));
                (count > 0).then(|| sum as f64 / f64::from(count))
            };
            // A slot with no neighbour there keeps its place.
            let mut moving: SmallVec<[_; 8]> = self.rows[layer]
                .iter()
                .filter_map(|&slot| Some((mean(slot)?, slot)))
                .collect();
            let places: SmallVec<[_; 8]> = moving
                .iter()
                .map(|&(_, slot)| self.positions[slot])
                .collect();
            moving.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (place, (_, slot)) in places.into_iter().zip(moving) {
                self.rows[layer][place] = slot;
            }
            self.number(layer);
        }
    }

    /// Swapping on a tie as well lets a trunk slide past others, to where a crossing can be undone.
    fn swap_neighbours(&mut self, on_ties: bool) {
        for _ in 0..MAX_SWAP_PASSES {
            let mut has_gained = false;
            for layer in self.free_layers() {
                for place in 1..self.rows[layer].len() {
                    let left = self.rows[layer][place - 1];
                    let right = self.rows[layer][place];
                    let [now, swapped] = self.crossings_of_pair(left, right);
                    if swapped < now || on_ties && now > 0 && swapped == now {
                        self.rows[layer].swap(place - 1, place);
                        self.positions.swap(left, right);
                        has_gained |= swapped < now;
                    }
                }
            }
            if !has_gained {
                break;
            }
        }
    }

    /// The crossings among two neighbours' segments: as they stand, and if they were swapped.
    fn crossings_of_pair(&self, left: usize, right: usize) -> [usize; 2] {
        let mut counts = [0; 2];
        for direction in [Direction::Up, Direction::Down] {
            let positions = |slot| {
                self.neighbours(slot, direction)
                    .map(|neighbour| self.positions[neighbour])
            };
            let is_left_fewer = positions(left).size_hint().0 <= positions(right).size_hint().0;
            let [few, many] = if is_left_fewer {
                [left, right]
            } else {
                [right, left]
            };
            let mut sorted: SmallVec<[_; 4]> = positions(few).collect();
            sorted.sort_unstable();
            for position in positions(many) {
                counts[usize::from(few != left)] +=
                    sorted.len() - sorted.partition_point(|&other| other <= position);
                counts[usize::from(few == left)] +=
                    sorted.partition_point(|&other| other < position);
            }
        }
        counts
    }

    fn crossings_below(&self, layer: usize) -> usize {
        let Some(next) = self.rows.get(layer + 1) else {
            return 0;
        };
        let mut arrived = FenwickTree(smallvec::smallvec![0; next.len() + 1]);
        let mut total = 0;
        let mut crossings = 0;
        for &slot in &self.rows[layer] {
            let ends = || {
                self.neighbours(slot, Direction::Down)
                    .map(|lower| self.positions[lower])
            };
            crossings += ends().map(|end| total - arrived.up_to(end)).sum::<usize>();
            ends().for_each(|end| arrived.add(end));
            total += self.slots[slot].downs.len();
        }
        crossings
    }
}

/// A Fenwick tree of how many segments end at each position.
struct FenwickTree(SmallVec<[usize; 16]>);

impl FenwickTree {
    fn add(&mut self, position: usize) {
        let mut at = position + 1;
        while at < self.0.len() {
            self.0[at] += 1;
            at += at & at.wrapping_neg();
        }
    }

    fn up_to(&self, position: usize) -> usize {
        let steps = std::iter::successors(Some(position + 1), |&at| {
            Some(at & (at - 1)).filter(|&at| at > 0)
        });
        steps.map(|at| self.0[at]).sum()
    }
}
