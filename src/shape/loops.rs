//! Loop and Scan.
//!
//! The body is inferred until what it is told about the carried values holds in every iteration. A
//! size that changes gets a fresh symbol; if the body then adds the same amount to it each time,
//! the final size follows from the count.

use super::driver::{Outputs, Run};
use super::fact::{Content, Fact, Shape};
use crate::base::index::wrapped;
use crate::ir::{Attributes, DType, Graph, Node};
use crate::shape::dim::Dim;

/// Each pass that is not the last loses some knowledge, so real bodies settle in two or three.
pub(super) const MAX_PASSES: usize = 8;

/// The last pass over a body.
struct Settled {
    /// The carried values, as the body received them.
    entering: Vec<Fact>,
    outputs: Outputs,
    /// The number of fresh symbols that existed before the loop.
    outside: u32,
}

/// A tensor's sizes, or a sequence's length.
fn extents(fact: &Fact) -> Option<Shape> {
    fact.as_sequence()
        .map(|sequence| [sequence.len].into_iter().collect())
        .or_else(|| fact.shape.clone())
}

fn with_extents(fact: &Fact, extents: Shape) -> Fact {
    match fact.as_sequence() {
        Some(sequence) => Fact {
            lineage: fact.lineage,
            ..Fact::sequence(sequence.item.clone(), extents[0], None)
        },
        None => Fact {
            shape: Some(extents),
            ..fact.clone()
        },
    }
}

/// One iteration's output, stacked `count` times along a new axis.
fn stacked(item: &Fact, axis: i64, count: Dim) -> Fact {
    let shape = item.shape.clone().and_then(|mut shape| {
        shape.insert(wrapped(axis, shape.len() + 1)?, count);
        Some(shape)
    });
    Fact {
        lineage: item.lineage,
        ..Fact::tensor(item.dtype, shape)
    }
}

impl<'a> Run<'a> {
    /// The body gets the iteration's number if `counted`, the carried values and `after`, and
    /// returns the carried values first.
    fn settle(
        &mut self,
        node: Node<'a>,
        body: Graph<'a>,
        counted: bool,
        initial: &[Fact],
        after: &[Fact],
    ) -> Option<Settled> {
        let outside = self.dims.fresh_count();
        let before: Vec<_> = counted
            .then(|| Fact::scalar(DType::Int64, self.dims.fresh()))
            .into_iter()
            .collect();
        let mut carried = initial.to_vec();
        for pass in 0..MAX_PASSES {
            let entering: Vec<_> = carried.iter().map(|fact| self.with_symbols(fact)).collect();
            let arguments = [&before, &entering, after].concat();
            // The first pass is the first iteration, so its conflicts are real.
            let outputs = self.tentatively(|run| run.enter(node, body, arguments), pass == 0)?;
            let returned = outputs.get(..carried.len())?;
            let widened: Vec<_> = carried
                .iter()
                .zip(returned)
                .map(|(old, new)| self.widened(old, new, outside))
                .collect();
            if widened == carried || outputs.iter().any(|output| output.lineage.failed) {
                return Some(Settled {
                    entering,
                    outputs,
                    outside,
                });
            }
            carried = widened;
        }
        None
    }

    fn with_symbols(&self, fact: &Fact) -> Fact {
        match extents(fact).filter(|extents| extents.contains(&Dim::UNKNOWN)) {
            Some(extents) => with_extents(
                fact,
                extents
                    .iter()
                    .map(|size| size.known().unwrap_or_else(|| self.dims.fresh()))
                    .collect(),
            ),
            None => fact.clone(),
        }
    }

    fn widened(&self, old: &Fact, new: &Fact, outside: u32) -> Fact {
        let same_number = |fact| {
            self.scalar(fact).number().filter(|_| {
                old.shape == new.shape
                    && old
                        .shape
                        .as_ref()
                        .is_some_and(|shape| shape.iter().all(|&size| size == 1))
            })
        };
        if same_number(old).is_some_and(|number| Some(number) == same_number(new)) {
            return Fact {
                lineage: old.lineage.and(new.lineage),
                ..old.clone()
            };
        }
        // A carried type cannot change, so one that does is the body's fault.
        let joined = Fact {
            dtype: old.dtype.or(new.dtype),
            ..old.join(new)
        };
        if joined.content == old.content && !matches!(old.content, Content::Unknown) {
            joined
        } else {
            self.same_every_time(&joined, outside)
        }
    }

    /// A carried value after `count` iterations.
    fn finally(
        &self,
        initial: &Fact,
        settled: &Settled,
        index: usize,
        count: Dim,
        runs: bool,
    ) -> Fact {
        let d = &self.dims;
        let last = self.same_every_time(&settled.outputs[index], settled.outside);
        let fact = if runs { last } else { initial.join(&last) };
        let all = || {
            Some([
                extents(&fact)?,
                extents(initial)?,
                extents(&settled.entering[index])?,
                extents(&settled.outputs[index])?,
            ])
        };
        let Some([known, start, entering, leaving]) =
            all().filter(|all| all.iter().all(|sizes| sizes.len() == all[0].len()))
        else {
            return fact;
        };
        let grown = |axis: usize| {
            let step = d.sub(leaving[axis], entering[axis]);
            let steady = d.newest_fresh(step) <= settled.outside;
            known[axis].or(if steady {
                d.add(start[axis], d.mul(step, count))
            } else {
                Dim::UNKNOWN
            })
        };
        with_extents(&fact, (0..known.len()).map(grown).collect())
    }

    pub(super) fn repeat(&mut self, node: Node<'a>) -> Option<Outputs> {
        let body = self.subgraph(node, "body")?;
        let mut arguments = self.arguments(node);
        arguments.resize(arguments.len().max(2), Fact::default());
        let given = |slot| node.given(slot).is_some();
        if !given(1) {
            arguments[1] = Fact::scalar(DType::Bool, Dim::ONE);
        }
        let limit = if given(0) {
            self.dims.max(self.scalar(&arguments[0]).dim(), 0)
        } else {
            i64::MAX.into()
        };
        // The condition is carried like any other value.
        let initial = &arguments[1..];
        let starts = self
            .scalar(&initial[0])
            .is_true(&self.dims)
            .filter(|_| limit != 0)
            .or((limit == 0).then_some(false));
        let runs = starts == Some(true) && self.dims.at_most(1, limit);
        let reported = self.problems.len();
        let settled = self.tentatively(
            |run| run.settle(node, body, true, initial, &[]),
            starts != Some(false),
        )?;
        if !runs {
            self.soften(reported, "the loop runs");
        }

        let goes_on = self.scalar(&settled.outputs[0]).is_true(&self.dims);
        let count = match (starts, goes_on) {
            (Some(false), _) => Dim::ZERO,
            (Some(true), Some(true)) if given(0) => limit,
            _ => Dim::UNKNOWN,
        };

        let count = count.known().unwrap_or_else(|| self.dims.fresh());
        self.note_runs(body, count);
        let carried = (1..initial.len()).map(|index| match count.constant() {
            Some(0) => initial[index].clone(),
            _ => self.finally(&initial[index], &settled, index, count, runs),
        });
        // With no iteration, a runtime has only the declared shape to go by.
        let item = |item| {
            if count == 0 {
                Fact {
                    shape: None,
                    ..self.same_every_time(item, 0)
                }
            } else {
                self.same_every_time(item, settled.outside)
            }
        };
        let scanned = settled.outputs[initial.len()..]
            .iter()
            .map(|output| stacked(&item(output), 0, count));
        let summary: Outputs = carried.chain(scanned).collect();

        let vague =
            |size: &Dim| !size.is_known() || self.dims.newest_fresh(*size) > settled.outside;
        let lost_sizes = |fact: &Fact| {
            extents(fact).is_none_or(|sizes| sizes.iter().chain(fact.sizes()).any(vague))
        };
        let lost_counter = |(start, end): (&Fact, &Fact)| {
            self.scalar(start).dim().is_known()
                && start.dtype.is_some_and(DType::is_integral)
                && matches!(end.content, Content::Unknown)
        };
        let failed = summary.iter().any(|fact| fact.lineage.failed);
        if runs
            && !failed
            && (summary.iter().any(lost_sizes)
                || initial[1..].iter().zip(&summary).any(lost_counter))
        {
            let unrolled = self.tentatively(
                |run| run.unroll(node, body, limit.constant()?, initial),
                false,
            );
            // The body's own values must again show what holds in every iteration.
            let arguments = [Fact::scalar(DType::Int64, Dim::UNKNOWN)]
                .into_iter()
                .chain(settled.entering);
            self.tentatively(|run| run.enter(node, body, arguments), false);
            return unrolled.or(Some(summary));
        }
        Some(summary)
    }

    fn unroll(
        &mut self,
        node: Node<'a>,
        body: Graph<'a>,
        limit: i64,
        initial: &[Fact],
    ) -> Option<Outputs> {
        let mut carried = initial.to_vec();
        let mut scanned = Vec::<Fact>::new();
        for iteration in 0_i64.. {
            self.can_unroll(iteration as usize).then_some(())?;
            if iteration == limit || !self.scalar(&carried[0]).is_true(&self.dims)? {
                let scanned = scanned
                    .iter()
                    .map(|item| stacked(item, 0, iteration.into()));
                return Some(carried.into_iter().skip(1).chain(scanned).collect());
            }
            let arguments = [Fact::scalar(DType::Int64, iteration.into())]
                .into_iter()
                .chain(carried);
            let outputs = self
                .enter(node, body, arguments)
                .filter(|outputs| outputs.iter().all(|output| !output.lineage.failed))?;
            let (next, items) = outputs.split_at_checked(initial.len())?;
            carried = next.to_vec();
            scanned = if iteration == 0 {
                items.to_vec()
            } else {
                scanned.iter().zip(items).map(|(a, b)| a.join(b)).collect()
            };
        }
        None
    }

    pub(super) fn scan(&mut self, node: Node<'a>) -> Option<Outputs> {
        // Opset 8 has the sequence lengths first, and a batch axis in front of everything.
        let batched = node.opset() == Some(8);
        let body = self.subgraph(node, "body")?;
        let arguments = self.arguments(node);
        let arguments = arguments.get(usize::from(batched)..)?;
        let scanned_count = usize::try_from(self.bound(node).int("num_scan_inputs")?).ok()?;
        let axes = |name| self.bound(node).ints(name).unwrap_or_default();
        let input_axes = axes("scan_input_axes");
        let output_axes = axes("scan_output_axes");

        let mut batch = Dim::UNKNOWN;
        let mut count = Dim::UNKNOWN;
        let without_axis = |fact: &Fact, axis: i64, removed: &mut Dim| {
            let shape = fact.shape.clone().and_then(|mut shape| {
                *removed = removed.or(shape.remove(wrapped(axis, shape.len())?));
                Some(shape)
            });
            Fact {
                lineage: fact.lineage,
                ..Fact::tensor(fact.dtype, shape)
            }
        };
        let arguments: Vec<_> = arguments
            .iter()
            .map(|fact| {
                if batched {
                    without_axis(fact, 0, &mut batch)
                } else {
                    fact.without_elements()
                }
            })
            .collect();
        let (states, scanned) = arguments.split_at(arguments.len().checked_sub(scanned_count)?);
        let axis_at = |axes: &[i64], index: usize| axes.get(index).copied().unwrap_or(0);
        let items: Vec<_> = scanned
            .iter()
            .enumerate()
            .map(|(index, fact)| without_axis(fact, axis_at(input_axes, index), &mut count))
            .collect();

        let settled = self.settle(node, body, false, states, &items)?;
        self.note_runs(
            body,
            if batched {
                self.dims.mul(batch, count)
            } else {
                count
            },
        );
        let finals = (0..states.len()).map(|index| {
            self.finally(
                &states[index],
                &settled,
                index,
                count,
                self.dims.at_most(1, count),
            )
        });
        let stack = |(index, item)| {
            stacked(
                &self.same_every_time(item, settled.outside),
                axis_at(output_axes, index),
                count,
            )
        };
        let outputs = finals.chain(
            settled.outputs[states.len()..]
                .iter()
                .enumerate()
                .map(stack),
        );
        Some(
            outputs
                .map(|fact| {
                    if batched {
                        stacked(&fact, 0, batch)
                    } else {
                        fact
                    }
                })
                .collect(),
        )
    }
}
