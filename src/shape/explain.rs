//! Says where a size came from, and words conflicts.

use super::driver::InferencePass;
use super::scalar::Scalar;
use crate::base::problem::{Code, Severity};
use crate::base::text::{clip, join};
use crate::ir::{Node, Problem, Value, ValueKind};
use crate::ops::Property;
use crate::ops::versions::RUNTIME;
use crate::shape::dim::Dim;

/// Keeps a trace short in a long chain, and ends it in a cycle.
const MAX_STEPS: usize = 2000;
/// More problems than this are not worth tracing, let alone reading.
pub(super) const MAX_REPORTS: usize = 1000;
pub(super) const CHANGE_SIZES: &str = "Change the sizes, or export the model for these.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OperandPart {
    Axis(usize),
    Element,
    Whole,
}

/// Part of one of a node's inputs.
#[derive(Clone, Copy)]
pub struct Operand {
    pub slot: usize,
    pub(super) place: OperandPart,
    pub size: Dim,
}

impl Operand {
    pub fn axis(slot: usize, axis: usize, size: Dim) -> Self {
        Self {
            slot,
            place: OperandPart::Axis(axis),
            size,
        }
    }

    pub fn element(slot: usize, size: Dim) -> Self {
        Self {
            slot,
            place: OperandPart::Element,
            size,
        }
    }

    pub fn whole(slot: usize) -> Self {
        Self {
            slot,
            place: OperandPart::Whole,
            size: Dim::UNKNOWN,
        }
    }

    pub fn with_size(self, size: Dim) -> Self {
        Self { size, ..self }
    }

    /// A size that an attribute gives.
    pub fn setting(size: Dim) -> Self {
        Self::element(usize::MAX, size)
    }
}

/// Why a node cannot run.
pub struct Conflict {
    /// `shape-conflict`, `input-type` or `no-kernel`.
    pub code: Code,
    pub message: String,
    pub operands: Vec<Operand>,
}

/// A node that works only if `free` equals `forced`.
#[derive(Clone, Copy)]
pub struct Pin {
    pub free: Dim,
    pub forced: Dim,
    pub by: Operand,
}

/// The furthest point upstream at which a size is found.
pub(super) struct SizeSource<'a> {
    pub value: Value<'a>,
    pub place: OperandPart,
    /// The last Reshape or Expand that took the size from its target.
    pub target_of: Option<Node<'a>>,
}

impl<'a> InferencePass<'a> {
    pub(super) fn elements_of(&self, value: Value<'a>) -> Option<std::sync::Arc<[Scalar]>> {
        let fact = self.fact(value);
        let elements = self.inference.elements(self.model, fact).ok()??;
        fact.dtype?.is_integral().then_some(elements)
    }

    pub(super) fn trace(&self, value: Value<'a>, place: OperandPart, size: Dim) -> SizeSource<'a> {
        let mut origin = SizeSource {
            value,
            place,
            target_of: None,
        };
        for _ in 0..MAX_STEPS {
            let Some((node, _)) = origin.value.producer() else {
                break;
            };
            let inputs = || node.inputs().map(|port| port.value());
            let rank = self
                .fact(origin.value)
                .shape
                .as_ref()
                .map_or(0, |shape| shape.len());
            let find_axis = |accepts: &dyn Fn(usize, usize) -> bool| {
                inputs().find_map(|input| {
                    let shape = self.fact(input).shape.as_ref()?;
                    let is_it = |&axis: &usize| shape[axis] == size && accepts(axis, shape.len());
                    Some((input, OperandPart::Axis((0..shape.len()).find(is_it)?)))
                })
            };
            let in_shape = || find_axis(&|_, _| true);
            // Broadcasting lines axes up from the last.
            let lines_up = |axis: usize, len| {
                origin.place == OperandPart::Axis((axis + rank).wrapping_sub(len))
            };
            let holds = |input: &Value<'a>| {
                self.elements_of(*input)
                    .is_some_and(|elements| elements.iter().any(|element| element.dim() == size))
            };
            let in_elements = |skipped: usize| {
                inputs()
                    .skip(skipped)
                    .find(holds)
                    .map(|input| (input, OperandPart::Element))
            };
            let step = match origin.place {
                OperandPart::Axis(_) if node.is(Property::TakesTargetShape) => in_elements(1)
                    .inspect(|_| origin.target_of = Some(node))
                    .or_else(in_shape),
                OperandPart::Axis(_) => find_axis(&lines_up)
                    .or_else(in_shape)
                    .or_else(|| in_elements(0)),
                _ if node.is(Property::ReadsOnlyShape) => in_shape(),
                _ => in_elements(0),
            };
            let Some(step) = step else { break };
            (origin.value, origin.place) = step;
        }
        origin
    }

    pub(super) fn constant_text(&self, value: Value<'a>) -> String {
        let mut text = format!("the constant {}", value.name());
        if let Some(elements) = self.elements_of(value) {
            let sizes = elements.iter().map(|element| self.dims.text(element.dim()));
            text += &format!(" = [{}]", clip(&join(sizes, ","), 60));
        }
        text
    }

    fn origin_text(&self, SizeSource { value, place, .. }: &SizeSource<'a>) -> String {
        match (*place, value.producer()) {
            (_, Some((node, _))) if value.tensor().is_none() => {
                format!("is computed by {}", node.label())
            }
            (OperandPart::Axis(axis), _) if value.kind() == ValueKind::Input => {
                let name = self
                    .inference
                    .axes
                    .at(value.id(), axis)
                    .map(|axis| format!(" ({})", self.inference.axes()[axis].name()));
                format!(
                    "is axis {axis}{} of the input {}",
                    name.unwrap_or_default(),
                    value.name()
                )
            }
            (OperandPart::Axis(axis), _) => {
                format!("is axis {axis} of the stored tensor {}", value.name())
            }
            _ if value.tensor().is_some() => format!("is in {}", self.constant_text(*value)),
            _ => format!("is in the input {}", value.name()),
        }
    }

    fn operand_text(&self, node: Node<'a>, operand: Operand) -> String {
        let size = self.dims.text(operand.size);
        let Some(value) = node.inputs().nth(operand.slot).map(|port| port.value()) else {
            return format!("Size {size} is set by the node's attributes.");
        };
        if operand.place != OperandPart::Whole {
            return format!(
                "Size {size} {}.",
                self.origin_text(&self.trace(value, operand.place, operand.size))
            );
        }
        if value.tensor().is_some() && self.elements_of(value).is_some() {
            return format!("It reads {}.", self.constant_text(value));
        }
        let sizes = self.fact(value).shape.iter().flatten().enumerate();
        let origins =
            sizes.map(|(axis, &size)| (size, self.trace(value, OperandPart::Axis(axis), size)));
        let given = origins
            .filter(|(_, origin)| origin.value.kind() == ValueKind::Input && origin.value != value);
        let reasons: String = given
            .map(|(size, origin)| {
                format!("; {} {}", self.dims.text(size), self.origin_text(&origin))
            })
            .collect();
        format!(
            "{} is {}{reasons}.",
            value.name(),
            self.fact(value).to_type(&|size| self.dims.text(size))
        )
    }

    /// The sentences that say what is wrong, and where the sizes came from.
    fn conflict_text(&self, node: Node<'a>, conflict: &Conflict) -> String {
        let mut sentences = vec![format!("{}: {}.", node.op_type(), conflict.message)];
        let operands = conflict.operands.iter();
        sentences.extend(operands.map(|&operand| self.operand_text(node, operand)));
        if let Some(call) = self.calls.outermost(self.current_call) {
            sentences.push(format!("Called from {}.", self.model.node(call).label()));
        }
        sentences.join(" ")
    }

    pub(super) fn report_kernel_limit(&mut self, node: Node<'a>, kernel_limit: &Conflict) {
        if self.kernel_limits.len() >= MAX_REPORTS {
            return;
        }
        let (severity, proviso) = if self.certain {
            (Severity::Error, "")
        } else {
            (Severity::Warning, ", and matters only if the node runs")
        };
        let message = format!(
            "{} That is a limit of the CPU kernel in {RUNTIME}{proviso}.",
            self.conflict_text(node, kernel_limit)
        );
        let problem = Problem::at_node(kernel_limit.code, severity, node.id(), message);
        self.kernel_limits.push(problem);
    }

    pub(super) fn report_conflict(&mut self, node: Node<'a>, conflict: &Conflict) {
        if self.problems.len() >= MAX_REPORTS {
            return;
        }
        let message = format!(
            "{} {}",
            self.conflict_text(node, conflict),
            if conflict.code == Code::InputType {
                "Cast one of them."
            } else if self.model.edited.values.is_empty() {
                CHANGE_SIZES
            } else {
                "Check the edits and the sizes."
            }
        );
        self.problems.push((
            Problem::at_node(conflict.code, Severity::Error, node.id(), message),
            Some(conflict.message.clone()),
        ));
    }
}
