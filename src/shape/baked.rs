//! Finds axes that the inputs leave free, but that a constant in the graph pins to a number.

use std::ops::RangeInclusive;

use std::cell::OnceCell;

use hashbrown::{HashMap, HashSet};

use super::driver::InferencePass;
use super::explain::{MAX_REPORTS, OperandPart, Pin, SizeSource};
use super::fact::{Fact, Shape};
use crate::base::problem::{Code, Severity};
use crate::base::text::join;
use crate::ir::{Fix, Node, NodeId, Problem, Value};
use crate::ops::{Property, Standard};
use crate::shape::dim::Dim;

const REMEDY: &str = "Export with that axis dynamic, or compute the target from the input.";

#[derive(Default)]
pub struct PinState {
    /// The first size that a node needed of each shared axis. `None` once a second is reported.
    sizes: HashMap<usize, Option<(i64, NodeId)>>,
    /// Each pin is tried on every axis, so only so many are.
    tried: usize,
    batches: OnceCell<HashSet<Dim>>,
    /// Free sizes of the inputs, each with a number that some constant pins it to.
    pub baked: Vec<(Dim, i64)>,
}

/// A Reshape whose target leaves one size to a -1.
struct OpenReshape<'a> {
    node: Node<'a>,
    target: Shape,
    open: usize,
}

/// False for a `baked-axis` problem whose node has since been cleared of blame.
pub fn is_still_blamed(problem: &Problem, culprits: &HashSet<NodeId>) -> bool {
    problem.code != Code::BakedAxis || problem.node.is_some_and(|node| culprits.contains(&node))
}

impl<'a> InferencePass<'a> {
    /// The node works only if `free` is `forced`.
    fn report_baked(&mut self, culprit: Node<'a>, message: String, [free, forced]: [Dim; 2]) {
        if self.problems.len() >= MAX_REPORTS || !self.baked.insert(culprit.id()) {
            return;
        }
        let axis = self.input_size_in(free);
        let solved = axis.and_then(|axis| Some((axis, self.size_at_which(axis, free, forced)?)));
        self.pinned.baked.extend(solved);
        let fix = axis
            .filter(|&axis| self.is_batch(axis))
            .map(|axis| Fix::FreeBatch(self.dims.text(axis)));
        let remedy = fix.as_ref().map_or(REMEDY.into(), |fix| {
            format!("Mend the model with save {}.", fix.options().join(" "))
        });
        let message = format!("{}: {message} {remedy}", culprit.op_type());
        let problem = Problem::at_node(Code::BakedAxis, Severity::Warning, culprit.id(), message);
        self.problems.push((problem.with_fix(fix), None));
    }

    fn open_reshape(&self, node: Node<'a>) -> Option<OpenReshape<'a>> {
        if node.standard() != Some(Standard::Reshape) {
            return None;
        }
        let elements = self.elements_of(node.input_at(1)?)?;
        let target: Shape = elements.iter().map(|element| element.dim()).collect();
        let open = target.iter().position(|&size| size == -1)?;
        Some(OpenReshape { node, target, open })
    }

    fn target_text(&self, reshape: &OpenReshape<'a>) -> String {
        match reshape.node.input_at(1) {
            Some(target) if target.tensor().is_some() => self.constant_text(target),
            _ => {
                let sizes = reshape.target.iter().map(|&size| self.dims.text(size));
                format!("the target [{}]", join(sizes, ","))
            }
        }
    }

    /// Where a size of one of the node's inputs came from.
    fn origin_of(&self, node: Node<'a>, is_it: impl Fn(Dim) -> bool) -> Option<SizeSource<'a>> {
        node.reads().find_map(|value: Value<'a>| {
            let sizes = self.fact(value).sizes();
            let axis = sizes.iter().position(|&size| is_it(size))?;
            Some(self.trace(value, OperandPart::Axis(axis), sizes[axis]))
        })
    }

    pub(super) fn report_pin(&mut self, node: Node<'a>, pin: Pin) {
        if self.dims.newest_fresh(pin.free) > 0 || self.problems.len() >= MAX_REPORTS {
            return;
        }
        if self.certain {
            self.compare_with_earlier_pins(node, pin);
        }
        let blame = self.blame_for_free_size(node, pin);
        if let Some((culprit, message)) = blame.or_else(|| self.blame_for_number(node, pin)) {
            self.report_baked(culprit, message, [pin.free, pin.forced]);
        }
    }

    /// The size may be free only because a -1 took up an axis in whose place a number stands.
    fn blame_for_free_size(&self, node: Node<'a>, pin: Pin) -> Option<(Node<'a>, String)> {
        let origin = self.origin_of(node, |size| size == pin.free)?;
        let reshape = self.open_reshape(origin.value.producer()?.0)?;
        let from = self.fact(reshape.node.input_at(0)?).sizes();
        let is_taken_up = |&(&axis, number): &(&Dim, &Dim)| {
            axis.is_symbolic()
                && number.constant().is_some_and(|number| number > 0)
                && self.dims.contains(pin.free, axis)
        };
        let mut pairs = from.iter().zip(&reshape.target[..reshape.open]);
        let (&axis, &number) = pairs.find(is_taken_up)?;
        let message = self.pin_text(self.target_text(&reshape), axis, number);
        Some((reshape.node, message))
    }

    fn blame_for_number(&self, node: Node<'a>, pin: Pin) -> Option<(Node<'a>, String)> {
        let Pin { free, forced, by } = pin;
        let origin = self.trace(node.input_at(by.slot)?, by.place, by.size);
        if origin.place != OperandPart::Element || origin.value.tensor().is_none() {
            return None;
        }
        let is_own_target = node.is(Property::TakesTargetShape) && by.place == OperandPart::Element;
        let culprit = if is_own_target {
            node
        } else {
            origin.target_of?
        };
        let message = self.pin_text(self.constant_text(origin.value), free, forced);
        Some((culprit, message))
    }

    fn pin_text(&self, constant: String, free: Dim, forced: Dim) -> String {
        if let Some(axis) = self.input_size_in(free)
            && let Some(sizes) = self.sizes_at_which(axis, free, forced)
        {
            let range = match (sizes.start(), sizes.end()) {
                (1, most) => format!("at most {most}"),
                (least, most) => format!("from {least} to {most}"),
            };
            let axis = self.dims.text(axis);
            return format!(
                "with {constant}, {axis} must be {range}, although the inputs leave it free."
            );
        }
        let [free, forced] = [free, forced].map(|size| self.dims.text(size));
        format!("{constant} pins {free} to {forced}, although the inputs leave it free.")
    }

    /// The first free size of an input that `size` depends on.
    fn input_size_in(&self, size: Dim) -> Option<Dim> {
        let inputs = self.model.main_graph().inputs().take(MAX_REPORTS);
        let mut sizes = inputs.flat_map(|input| self.fact(input).sizes()).copied();
        sizes.find(|&own| own.is_symbolic() && self.dims.contains(size, own))
    }

    /// The sizes of `axis` at which `free` is `forced`, if strides have made them a range.
    fn sizes_at_which(&self, axis: Dim, free: Dim, forced: Dim) -> Option<RangeInclusive<i64>> {
        const LARGEST: i64 = 1 << 20;
        let wanted = forced.constant()?;
        let at = |size: i64| self.dims.substitute(free, axis, size.into()).constant();
        let first_above = |bound: i64| {
            let (mut below, mut above) = (0, LARGEST);
            while below + 1 < above {
                let middle = below.midpoint(above);
                *(if at(middle)? > bound {
                    &mut above
                } else {
                    &mut below
                }) = middle;
            }
            Some(above)
        };
        let (least, most) = (
            first_above(wanted.checked_sub(1)?)?,
            first_above(wanted)? - 1,
        );
        // A remainder comes round again, and has no such range.
        let grows = [most + 1, 2 * most + 1, LARGEST]
            .into_iter()
            .all(|size| at(size) > Some(wanted));
        (least < most && grows && at(least)? == wanted).then_some(least..=most)
    }

    /// The one size of a shared axis at which the pin holds.
    fn solve(&self, pin: Pin) -> Option<(usize, i64)> {
        let d = &self.dims;
        let is_shared = |axis: usize| self.inference.axes()[axis].uses().len() > 1;
        let mut symbols = self.sizes.axes.iter().map(|&(size, _)| size).enumerate();
        let (axis, symbol) = symbols.find(|&(axis, size)| {
            is_shared(axis) && size.is_symbolic() && d.contains(pin.free, size)
        })?;
        Some((axis, self.size_at_which(symbol, pin.free, pin.forced)?))
    }

    fn size_at_which(&self, symbol: Dim, free: Dim, forced: Dim) -> Option<i64> {
        let d = &self.dims;
        let rest = d.sub(forced, d.substitute(free, symbol, Dim::ZERO));
        d.exact_div(rest, d.slope(free, symbol)?)?.constant()
    }

    fn compare_with_earlier_pins(&mut self, node: Node<'a>, pin: Pin) {
        self.pinned.tried += 1;
        if self.pinned.tried > MAX_REPORTS {
            return;
        }
        let Some((axis, size)) = self.solve(pin) else {
            return;
        };
        let first = (self.pinned.sizes.entry(axis)).or_insert(Some((size, node.id())));
        let Some((other_size, other)) = first.take_if(|(first, _)| *first != size) else {
            return;
        };
        let message = format!(
            "it needs the axis {} to be {size}, and {} needs it to be {other_size}. onnxruntime \
             takes axes of one name to be equal, and may fail as it reuses a buffer. Give each its \
             own name or size.",
            self.inference.axes()[axis].name(),
            self.model.node(other).label()
        );
        let message = format!("{}: {message}", node.op_type());
        let problem = Problem::at_node(Code::AmbiguousAxis, Severity::Warning, node.id(), message);
        self.problems.push((problem, None));
    }

    /// Whether the size is free, and an input of several axes starts with it.
    fn is_batch(&self, size: Dim) -> bool {
        let leading = |input| match *self.fact(input).sizes() {
            [first, _, ..] if first.is_symbolic() => Some(first),
            _ => None,
        };
        let inputs = self.model.main_graph().inputs();
        let gather = || inputs.filter_map(leading).collect();
        self.pinned.batches.get_or_init(gather).contains(&size)
    }

    /// Reports a target such as `[1, 8, -1]`, which fits any batch and so mixes its items with no
    /// error.
    pub(super) fn check_batch_mixing(&mut self, node: Node<'a>, outputs: &[Fact]) {
        let from = node
            .input_at(0)
            .map_or(&[][..], |data| self.fact(data).sizes());
        let to = outputs.first().map_or(&[][..], Fact::sizes);
        let (&[before, _, ..], &[after, ..]) = (from, to) else {
            return;
        };
        if before.is_symbolic() && after.constant().is_some() {
            if let Some(message) = self.batch_mixing_message(node, from, to) {
                self.report_baked(node, message, [before, after]);
            }
        } else if before != after && !self.baked.is_empty() && self.is_batch(after) {
            self.retract_undone_merge(node, after);
        }
    }

    fn batch_mixing_message(&self, node: Node<'a>, from: &[Dim], to: &[Dim]) -> Option<String> {
        let d = &self.dims;
        let batch = from[0];
        let reshape = self.open_reshape(node)?;
        let (&size, leading) = to.get(..=reshape.open)?.split_last()?;
        let only_adds_axes = size == batch && d.product(leading) == 1;
        // With the batch in the number's place, the -1 would have to come out whole.
        let others = d.mul(
            d.product(leading.get(1..)?),
            d.product(&to[reshape.open + 1..]),
        );
        let fits_each_item = d.exact_div(d.product(&from[1..]), others).is_some();
        if only_adds_axes || !fits_each_item || !self.is_batch(batch) {
            return None;
        }
        Some(format!(
            "{} has {} where the input has {}. The -1 takes up any other size, and mixes the \
             items of that axis.",
            self.target_text(&reshape),
            d.text(to[0]),
            d.text(batch)
        ))
    }

    /// Withdraws the report on a Reshape that only laid items end to end, if this node parts them
    /// again.
    fn retract_undone_merge(&mut self, node: Node<'a>, batch: Dim) {
        let origin = self.origin_of(node, |size| self.dims.contains(size, batch));
        let producer = origin.and_then(|origin| origin.value.producer());
        let Some(merge) = producer.and_then(|(producer, _)| self.open_reshape(producer)) else {
            return;
        };
        let id = merge.node.id();
        if merge.target[..merge.open].iter().all(|&size| size == 1) {
            self.baked.remove(&id);
        }
    }
}
