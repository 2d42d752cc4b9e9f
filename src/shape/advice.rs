//! Says which sizes would work, where those that are set conflict. It tries them.

use std::cell::Cell;

use super::explain::CHANGE_SIZES;
use super::inference::Inference;
use super::overrides::Overrides;
use super::shapes::Shapes;
use crate::base::problem::Code;
use crate::ir::{Model, Problem};

/// All trials together visit no more nodes than this, which takes about a quarter of a second.
const MAX_VISITS: usize = 300_000;
const MAX_TRIALS: usize = 400;
const MIN_TRIALS: usize = 20;
/// The strides that networks commonly come to, and the sizes of their patches.
const LIKELY_STEPS: [i64; 15] = [1, 2, 3, 4, 5, 7, 8, 10, 14, 16, 28, 32, 64, 128, 256];
const LARGEST: i64 = 1 << 20;

fn is_conflict(problem: &Problem) -> bool {
    problem.code == Code::ShapeConflict && problem.is_error()
}

/// The sizes of one axis, with some others held.
struct Trials<'a> {
    model: &'a Model,
    inference: &'a Inference,
    axis: &'a str,
    held: Overrides,
    left: &'a Cell<usize>,
}

/// Puts the advice in the first conflict of `shapes`. `free` gives the shapes without overrides.
pub fn add<'f>(
    model: &Model,
    inference: &Inference,
    shapes: &mut Shapes,
    free: impl FnOnce() -> &'f Shapes,
) {
    let left = Cell::new(MAX_TRIALS.min(MAX_VISITS / model.node_id_count().max(1)));
    let first = shapes.problems.iter().position(is_conflict);
    let Some(first) = first.filter(|&at| shapes.problems[at].message.ends_with(CHANGE_SIZES))
    else {
        return;
    };
    let size_of = |axis: &super::Axis| {
        let &(input, position) = axis.uses().first()?;
        shapes
            .view(None)
            .fact(model.value(input))
            .sizes()
            .get(position)?
            .constant()
    };
    let axes = inference.axes().iter().filter(|axis| !axis.is_derived());
    let set: Vec<_> = axes
        .filter_map(|axis| Some((axis.name(), size_of(axis)?)))
        .collect();
    if set.is_empty() || left.get() < MIN_TRIALS {
        return;
    }
    let free = free();
    if free.problems.iter().any(is_conflict) {
        return;
    }
    let advise = |&(axis, size): &(&str, i64), held: Overrides| {
        let trials = Trials {
            model,
            inference,
            axis,
            held,
            left: &left,
        };
        if size > LARGEST || trials.works(size)? {
            return None;
        }
        trials.advice(size, free.pinned_sizes(axis))
    };
    let mut sentences: Vec<_> = set
        .iter()
        .filter_map(|one| advise(one, Overrides::new()))
        .collect();
    // No axis is wrong by itself, so one has to suit the others.
    if sentences.is_empty() && set.len() > 1 {
        let all = set.iter().fold(Overrides::new(), |all, &(axis, size)| {
            all.axis(axis, size as u64)
        });
        let found = set.iter().rev().find_map(|one| advise(one, all.clone()));
        sentences
            .extend(found.map(|sentence| format!("With the other sizes as they are, {sentence}")));
    }
    if !sentences.is_empty() {
        let message = &mut shapes.problems[first].message;
        message.truncate(message.len() - CHANGE_SIZES.len());
        *message += &sentences.join(" ");
    }
}

impl Trials<'_> {
    /// `None` once the trials are used up.
    fn works(&self, size: i64) -> Option<bool> {
        self.left.set(self.left.get().checked_sub(1)?);
        let overrides = self.held.clone().axis(self.axis, size as u64);
        Some(
            !self
                .inference
                .run(self.model, &overrides)
                .problems
                .iter()
                .any(is_conflict),
        )
    }

    fn first_working(&self, sizes: impl IntoIterator<Item = i64>) -> Option<Option<i64>> {
        let mut last = None;
        for size in sizes
            .into_iter()
            .filter(|size| (1..=LARGEST).contains(size))
        {
            if last.replace(size) != Some(size) && self.works(size)? {
                return Some(Some(size));
            }
        }
        Some(None)
    }

    /// The size that works next to one that does not, somewhere between the two.
    fn boundary(&self, mut good: i64, mut bad: i64) -> Option<i64> {
        while good.abs_diff(bad) > 1 {
            let middle = good.midpoint(bad);
            *(if self.works(middle)? {
                &mut good
            } else {
                &mut bad
            }) = middle;
        }
        Some(good)
    }

    fn advice(&self, size: i64, pins: impl Iterator<Item = i64>) -> Option<String> {
        let axis = self.axis;
        if let Some(pin) = self.first_working(pins.take(4))?
            && self.first_working([pin - 1, pin + 1, 2 * pin])?.is_none()
        {
            return Some(format!("{axis} must be {pin}."));
        }
        let mut lower = LIKELY_STEPS.map(|step| (size - 1) / step * step);
        let mut higher = LIKELY_STEPS.map(|step| (size / step + 1) * step);
        lower.sort_by_key(|&size| -size);
        higher.sort_unstable();
        let halves = (1..20).map(|times| size >> times);
        let below = self.first_working(lower.into_iter().chain(halves))?;
        let doubles = (1..if below.is_none() { 12 } else { 0 }).map(|times| size.max(1) << times);
        let above = self.first_working(higher.into_iter().chain(doubles))?;
        Some(match (below, above) {
            (Some(below), Some(above)) => match self.period(below, above) {
                Some(rule) => format!("{rule}; try {below} or {above}."),
                None => format!("For {axis}, try {below} or {above}."),
            },
            (Some(below), None) => self.bound(self.boundary(below, size)?, -1, "at most")?,
            (None, Some(above))
                if let Some(rule) = self.period(0, above)
                    && self.works(above + 1) == Some(false) =>
            {
                format!("{rule}; try {above}.")
            }
            (None, Some(above)) => self.bound(self.boundary(above, size)?, 1, "at least")?,
            (None, None) => return None,
        })
    }

    /// `inwards` leads to the other sizes that a bound would allow.
    fn bound(&self, limit: i64, inwards: i64, words: &str) -> Option<String> {
        if limit + inwards > 0 && self.works(limit + inwards)? {
            return Some(format!("{} must be {words} {limit}.", self.axis));
        }
        Some(format!("For {}, try {limit}.", self.axis))
    }

    /// The rule, if the two are neighbouring multiples of their distance and the next works too.
    fn period(&self, below: i64, above: i64) -> Option<String> {
        let (axis, step) = (self.axis, above - below);
        if below % step != 0 || !self.works(above + step)? {
            return None;
        }
        // Strides that round up also take some sizes just below a multiple.
        let others = (below + 1..above)
            .rev()
            .chain([above + 1, above + step - 1]);
        Some(match self.first_working(others) {
            Some(None) => format!("{axis} must be a multiple of {step}"),
            _ => format!("Multiples of {step} work for {axis}"),
        })
    }
}
