//! What holds in every iteration of a loop, and what that comes to after the last.
//!
//! The body is inferred until what it is told about the carried values holds each time. A size that
//! changes gets a fresh symbol, and a counter is written in terms of the iteration's number. The
//! final sizes then follow from how the body changes those symbols.

use super::control::Reports;
use super::driver::{InferencePass, Outputs};
use super::fact::{Fact, Shape};
use super::loops;
use super::scalar::Scalar;
use crate::ir::{Graph, Node};
use crate::shape::dim::Dim;

/// Each pass that is not the last loses some knowledge, so real bodies converge in two or three.
pub(super) const MAX_PASSES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LoopKind {
    /// The body's first input is the iteration's number.
    Loop,
    Scan,
}

/// The last pass over a body, in which the carried facts no longer changed.
pub struct FixedPoint {
    /// The carried values, as the body received them.
    pub entering: Vec<Fact>,
    pub outputs: Outputs,
    /// The number of fresh symbols that existed before the loop.
    pub outside: u32,
    /// The symbol for the iteration's number. Unknown if the body is not told it.
    pub index: Dim,
}

/// A tensor's sizes, or a sequence's length and then what its items add up to along each axis.
fn extents(fact: &Fact) -> Option<Shape> {
    let Some(sequence) = fact.as_sequence() else {
        return fact.shape.clone();
    };
    let totals = sequence.totals.iter().copied();
    Some([sequence.len].into_iter().chain(totals).collect())
}

fn with_extents(fact: &Fact, extents: Shape) -> Fact {
    match fact.as_sequence() {
        Some(sequence) => Fact {
            provenance: fact.provenance,
            ..Fact::sequence(sequence.item.clone(), extents[0], None).with_totals(&extents[1..])
        },
        None => Fact {
            shape: Some(extents),
            ..fact.clone()
        },
    }
}

/// How one size enters the loop, enters an iteration, and leaves that.
#[derive(Clone, Copy)]
struct Recurrence {
    start: Dim,
    entering: Dim,
    leaving: Dim,
}

impl<'a> InferencePass<'a> {
    /// Infers the body to a fixed point. It gets a Loop's counter, the carried values and `after`,
    /// and returns the carried values first.
    pub(super) fn infer_to_fixed_point(
        &mut self,
        node: Node<'a>,
        body: Graph<'a>,
        kind: LoopKind,
        initial: &[Fact],
        after: &[Fact],
    ) -> Option<FixedPoint> {
        let outside = self.dims.fresh_count();
        let index = match kind {
            LoopKind::Loop => self.dims.fresh(),
            LoopKind::Scan => Dim::UNKNOWN,
        };
        let before = Vec::from_iter((kind == LoopKind::Loop).then(|| loops::counter(body, index)));
        let mut carried = initial.to_vec();
        for pass in 0..MAX_PASSES {
            let entering: Vec<_> = carried.iter().map(|fact| self.with_symbols(fact)).collect();
            let arguments = [&before, &entering, after].concat();
            // The first pass is the first iteration, so its conflicts are real.
            let reports = Reports::keep_if(pass == 0);
            let outputs = self.speculatively(reports, |run| run.enter(node, body, arguments))?;
            let widen = |(old, new)| {
                let counter = self.counter(old, new, index, outside);
                counter.unwrap_or_else(|| self.widened(old, new, outside))
            };
            let returned = outputs.get(..carried.len())?;
            let widened: Vec<_> = carried.iter().zip(returned).map(widen).collect();
            if widened == carried || outputs.iter().any(|output| output.provenance.failed) {
                return Some(FixedPoint {
                    entering,
                    outputs,
                    outside,
                    index,
                });
            }
            carried = widened;
        }
        None
    }

    fn with_symbols(&self, fact: &Fact) -> Fact {
        let Some(mut extents) = extents(fact) else {
            return fact.clone();
        };
        if let Some(sequence) = fact.as_sequence() {
            // Totals are worth a symbol only along the axes on which the items differ.
            let sizes = sequence.item.sizes();
            let differ = sizes.iter().rposition(|size| !size.is_known());
            extents.resize(
                extents.len().max(differ.map_or(1, |axis| axis + 2)),
                Dim::UNKNOWN,
            );
        }
        if !extents.contains(&Dim::UNKNOWN) {
            return fact.clone();
        }
        let named = |size: &Dim| size.known().unwrap_or_else(|| self.dims.fresh());
        with_extents(fact, extents.iter().map(named).collect())
    }

    /// The one integer that a value holds.
    pub(super) fn sole_integer(&self, fact: &Fact) -> Option<Dim> {
        let is_single = fact.shape.as_ref()?.iter().all(|&size| size == 1);
        (is_single && fact.dtype?.is_signed_integer()).then(|| self.scalar(fact).dim().known())?
    }

    /// Supposes that an integer which has grown goes on at that rate. The next pass must prove it.
    fn counter(&self, old: &Fact, new: &Fact, index: Dim, outside: u32) -> Option<Fact> {
        let d = &self.dims;
        if !index.is_known() || old.shape != new.shape {
            return None;
        }
        let before = self.sole_integer(old)?;
        let after = self.sole_integer(new)?;
        let value = if d.contains(before, index) {
            (d.substitute(before, index, d.add(index, 1)) == after).then_some(before)?
        } else {
            let step = d.sub(after, before);
            (step != 0 && d.newest_fresh(step) <= outside)
                .then(|| d.add(before, d.mul(step, index)))?
        };
        let provenance = old.provenance.and(new.provenance);
        Some(Fact {
            provenance,
            ..old.with_element(Scalar::Int(value.known()?))
        })
    }

    fn widened(&self, old: &Fact, new: &Fact, outside: u32) -> Fact {
        let is_single = old.shape == new.shape
            && old
                .shape
                .as_ref()
                .is_some_and(|shape| shape.iter().all(|&size| size == 1));
        let number = |fact| self.scalar(fact).number();
        if number(old).is_some() && is_single && number(old) == number(new) {
            return Fact {
                provenance: old.provenance.and(new.provenance),
                ..old.clone()
            };
        }
        // A carried type cannot change, so one that does is the body's fault.
        let joined = Fact {
            dtype: old.dtype.or(new.dtype),
            ..old.join(new)
        };
        let is_counter = self
            .sole_integer(old)
            .is_some_and(|value| self.dims.newest_fresh(value) > outside);
        if joined.content == old.content && old.has_content() && !is_counter {
            joined
        } else {
            self.loop_invariant(&joined, outside)
        }
    }

    /// The carried value in `slot` after `count` iterations.
    pub(super) fn final_fact(
        &self,
        initial: &Fact,
        fixed_point: &FixedPoint,
        slot: usize,
        count: Dim,
    ) -> Fact {
        let d = &self.dims;
        let entering = &fixed_point.entering[slot];
        let leaving = &fixed_point.outputs[slot];
        let last = self.loop_invariant(leaving, fixed_point.outside);
        let fact = if d.at_most(1, count) {
            last
        } else {
            initial.join(&last)
        };
        if let Some(counter) = self.sole_integer(entering)
            && !leaving.provenance.failed
        {
            return fact.with_element(Scalar::Int(d.substitute(counter, fixed_point.index, count)));
        }
        let (Some(mut sizes), Some(entering), Some(leaving)) =
            (extents(&fact), extents(entering), extents(leaving))
        else {
            return fact;
        };
        let starts = match initial.as_sequence() {
            Some(sequence) => {
                sizes.resize(entering.len(), Dim::UNKNOWN);
                let totals = (1..entering.len()).map(|at| sequence.total(at - 1, d));
                [sequence.len].into_iter().chain(totals).collect()
            }
            None => initial.shape.clone().unwrap_or_default(),
        };
        if starts.len() != sizes.len() || entering.len() != sizes.len() || sizes.is_empty() {
            return fact;
        }
        for (at, &leaving) in leaving.iter().enumerate().take(sizes.len()) {
            let recurrence = Recurrence {
                start: starts[at],
                entering: entering[at],
                leaving,
            };
            let solved = || self.final_size(recurrence, fixed_point, count);
            sizes[at] = sizes[at].known().or_else(solved).unwrap_or(Dim::UNKNOWN);
        }
        with_extents(&fact, sizes)
    }

    fn final_size(
        &self,
        recurrence: Recurrence,
        fixed_point: &FixedPoint,
        count: Dim,
    ) -> Option<Dim> {
        let d = &self.dims;
        let Recurrence {
            start,
            entering,
            leaving,
        } = recurrence;
        let follows_index = |size: Dim| {
            size.is_known() && !d.has_newer(size, fixed_point.outside, &[fixed_point.index])
        };
        let grown = |step| d.add(start, d.series(step, fixed_point.index, count));
        let if_it_runs = |size| d.choose(d.min(count, 1), size, start);

        let step = d.sub(leaving, entering);
        if follows_index(step) {
            return Some(grown(step));
        }
        if follows_index(leaving) {
            let last = d.substitute(leaving, fixed_point.index, d.sub(count, 1));
            return Some(if_it_runs(last));
        }
        // A cache that grows, and is cut to a limit each time.
        let [left, right] = d.as_minimum(leaving)?;
        let (uncut, limit) = if d.contains(left, entering) {
            (left, right)
        } else {
            (right, left)
        };
        let step = d.sub(uncut, entering);
        let fits = follows_index(step)
            && d.at_most(0, step)
            && d.newest_fresh(limit) <= fixed_point.outside;
        fits.then(|| if_it_runs(d.min(grown(step), limit)))
    }

    /// Whether the loop has left one of the sizes without an expression.
    pub(super) fn has_lost_sizes(&self, fact: &Fact, outside: u32) -> bool {
        let is_vague = |size: &Dim| !size.is_known() || self.dims.newest_fresh(*size) > outside;
        extents(fact).is_none_or(|sizes| sizes.iter().chain(fact.sizes()).any(is_vague))
    }
}
