//! Loop and Scan.

use super::control::Reports;
use super::driver::{InferencePass, Outputs};
use super::explain::{Conflict, Operand};
use super::fact::{Fact, Shape};
use super::fixed_point::{FixedPoint, LoopKind};
use super::open_sizes::AssignedSize;
use crate::base::index::wrapped;
use crate::base::problem::Code;
use crate::ir::{Attributes, DType, Graph, Node, Type, Value};
use crate::shape::dim::Dim;

/// A loop whose sizes depend on data is not followed further than this.
const MAX_VAGUE_ITERATIONS: i64 = 64;

/// One iteration's output, stacked `count` times along a new axis.
fn stacked(item: &Fact, axis: i64, count: Dim) -> Fact {
    let shape = item.shape.clone().and_then(|mut shape| {
        shape.insert(wrapped(axis, shape.len() + 1)?, count);
        Some(shape)
    });
    Fact {
        provenance: item.provenance,
        ..Fact::tensor(item.dtype, shape)
    }
}

fn shape_conflict(message: String, operands: Vec<Operand>) -> Conflict {
    Conflict {
        code: Code::ShapeConflict,
        message,
        operands,
    }
}

fn check_stacked_axes(items: &[Fact], axes: &[i64]) -> Option<Conflict> {
    for (item, &axis) in items.iter().zip(axes) {
        if let Some(shape) = &item.shape
            && wrapped(axis, shape.len() + 1).is_none()
        {
            let message = format!("it stacks along axis {axis} of {} axes", shape.len() + 1);
            return Some(shape_conflict(message, Vec::new()));
        }
    }
    None
}

/// onnxruntime passes a loop's counter, and its first condition, as a scalar only to an input that
/// is declared so, and else as `[1]`.
fn as_declared(fact: Fact, input: Option<Value<'_>>) -> Fact {
    let Some(declared) = input.and_then(Value::declared_type).and_then(Type::shape) else {
        return fact;
    };
    Fact {
        shape: Some(Shape::from_elem(Dim::ONE, declared.len().min(1))),
        ..fact
    }
}

pub(super) fn counter(body: Graph<'_>, iteration: Dim) -> Fact {
    let fact = Fact::scalar(DType::Int64, iteration);
    as_declared(fact, body.formal_inputs().next())
}

impl<'a> InferencePass<'a> {
    /// How often a loop runs once it has started, if its condition lets that be told.
    fn iterations(&self, fixed_point: &FixedPoint, limit: Option<Dim>) -> Option<Dim> {
        let d = &self.dims;
        let goes_on = self.scalar(&fixed_point.outputs[0]).condition(d);
        if goes_on == 1 {
            return limit;
        }
        let margin = d.margin(goes_on).known()?;
        if d.has_newer(margin, fixed_point.outside, &[fixed_point.index]) {
            return None;
        }
        let fall = d
            .slope(margin, fixed_point.index)
            .map(|slope| d.neg(slope))
            .filter(|&fall| d.at_most(1, fall))?;
        let first_margin = d.substitute(margin, fixed_point.index, Dim::ZERO);
        let count = d.add(d.max(d.ceil_div(first_margin, fall), 0), 1);
        Some(limit.map_or(count, |limit| d.min(count, limit)))
    }

    pub(super) fn infer_loop(&mut self, node: Node<'a>) -> Option<Outputs> {
        let body = self.subgraph(node, "body")?;
        let mut arguments = self.arguments(node);
        arguments.resize(arguments.len().max(2), Fact::default());
        let given = |slot| node.input_at(slot).is_some();
        if !given(1) {
            arguments[1] = Fact::scalar(DType::Bool, Dim::ONE);
        }
        arguments[1] = as_declared(arguments[1].clone(), body.formal_inputs().nth(1));
        let limit = if given(0) {
            self.dims.max(self.scalar(&arguments[0]).dim(), 0)
        } else {
            i64::MAX.into()
        };
        // The condition is carried like any other value.
        let initial = &arguments[1..];
        let starts = if limit == 0 {
            Some(false)
        } else {
            self.scalar(&initial[0]).is_true(&self.dims)
        };
        let runs = starts == Some(true) && self.dims.at_most(1, limit);
        let reported = self.problems.len();
        let fixed_point = self.speculatively(Reports::keep_if(starts != Some(false)), |run| {
            run.infer_to_fixed_point(node, body, LoopKind::Loop, initial, &[])
        })?;
        if !runs {
            self.downgrade_errors(reported, "the loop runs");
        }

        let limited = (given(0) && limit != i64::MAX).then_some(limit);
        let once_started = self
            .iterations(&fixed_point, limited)
            .unwrap_or(Dim::UNKNOWN);
        let starting = self.scalar(&initial[0]).condition(&self.dims);
        let count = match starts {
            Some(false) => Dim::ZERO,
            _ => self.dims.mul(starting, once_started),
        };
        let AssignedSize { size: count, bit } = match count.known() {
            Some(size) => AssignedSize { size, bit: 0 },
            None => self.open_count(node),
        };
        self.set_run_count(body, count);
        let carried = (1..initial.len()).map(|index| match count.constant() {
            Some(0) => initial[index].clone(),
            _ => self.final_fact(&initial[index], &fixed_point, index, count),
        });
        // With no iteration, a runtime has only the declared shape to go by.
        let item = |item| {
            if count == 0 {
                Fact {
                    shape: None,
                    ..self.loop_invariant(item, 0)
                }
            } else {
                self.loop_invariant(item, fixed_point.outside)
            }
        };
        let scanned = fixed_point.outputs[initial.len()..]
            .iter()
            .map(|output| stacked(&item(output), 0, count));
        let mut summary: Outputs = carried.chain(scanned).collect();
        for fact in &mut summary {
            fact.provenance.overridden |= bit;
        }

        let lost_sizes = |fact: &Fact| self.has_lost_sizes(fact, fixed_point.outside);
        let lost_counter = |(start, end): (&Fact, &Fact)| {
            self.scalar(start).dim().is_known()
                && start.dtype.is_some_and(DType::is_integral)
                && !end.has_content()
        };
        let failed = summary.iter().any(|fact| fact.provenance.failed);
        if runs
            && !failed
            && (summary.iter().any(lost_sizes)
                || initial[1..].iter().zip(&summary).any(lost_counter))
        {
            let unrolled = self.speculatively(Reports::Discard, |run| {
                run.unroll(node, body, limit.constant()?, initial)
            });
            // The body's own values must again show what holds in every iteration.
            let arguments = [counter(body, fixed_point.index)]
                .into_iter()
                .chain(fixed_point.entering);
            self.speculatively(Reports::Discard, |run| run.enter(node, body, arguments));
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
        let outside = self.dims.fresh_count();
        for iteration in 0_i64.. {
            let is_hopeless = iteration > MAX_VAGUE_ITERATIONS && self.dims.fresh_count() > outside;
            if is_hopeless || !self.can_unroll(iteration as usize) {
                return None;
            }
            if iteration == limit || !self.scalar(&carried[0]).is_true(&self.dims)? {
                let scanned = scanned
                    .iter()
                    .map(|item| stacked(item, 0, iteration.into()));
                return Some(carried.into_iter().skip(1).chain(scanned).collect());
            }
            let arguments = [counter(body, iteration.into())].into_iter().chain(carried);
            let outputs = self
                .enter(node, body, arguments)
                .filter(|outputs| outputs.iter().all(|output| !output.provenance.failed))?;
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

    /// The scanned inputs start at the slot `first`, and have lost `dropped` axes in front.
    fn check_scanned_inputs(
        &self,
        scanned: &[Fact],
        first: usize,
        axes: &[i64],
        dropped: usize,
    ) -> Option<Conflict> {
        let mut earlier: Option<Operand> = None;
        for (index, fact) in scanned.iter().enumerate() {
            let Some(shape) = &fact.shape else {
                continue;
            };
            let asked = axes.get(index).copied().unwrap_or(0);
            let Some(axis) = wrapped(asked, shape.len()) else {
                let message = format!("it scans axis {asked} of {} axes", shape.len());
                return Some(shape_conflict(message, vec![Operand::whole(first + index)]));
            };
            let length = Operand::axis(first + index, axis + dropped, shape[axis]);
            let other = earlier.get_or_insert(length);
            if self.dims.equal(other.size, length.size) == Some(false) {
                let [a, b] = [other.size, length.size].map(|size| self.dims.text(size));
                let message = format!("the scanned lengths differ, {a} against {b}");
                return Some(shape_conflict(message, vec![*other, length]));
            }
            if length.size.constant().is_some() {
                *other = length;
            }
        }
        None
    }

    pub(super) fn infer_scan(&mut self, node: Node<'a>) -> Option<Outputs> {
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
                provenance: fact.provenance,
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

        let first_scanned = usize::from(batched) + states.len();
        let mut conflict =
            self.check_scanned_inputs(scanned, first_scanned, input_axes, batched.into());

        let fixed_point = self.infer_to_fixed_point(node, body, LoopKind::Scan, states, &items)?;
        conflict = conflict
            .or_else(|| check_stacked_axes(fixed_point.outputs.get(states.len()..)?, output_axes));
        if let Some(conflict) = conflict
            && !arguments.iter().any(|fact| fact.provenance.failed)
        {
            self.report_conflict(node, &conflict);
        }
        let batches = if batched { batch } else { Dim::ONE };
        self.set_run_count(body, self.dims.mul(batches, count));
        let finals = (0..states.len())
            .map(|index| self.final_fact(&states[index], &fixed_point, index, count));
        let stack = |(index, item)| {
            let item = self.loop_invariant(item, fixed_point.outside);
            stacked(&item, axis_at(output_axes, index), count)
        };
        let items = fixed_point.outputs[states.len()..].iter().enumerate();
        let outputs = finals.chain(items.map(stack));
        if batched {
            return Some(outputs.map(|fact| stacked(&fact, 0, batch)).collect());
        }
        Some(outputs.collect())
    }
}
