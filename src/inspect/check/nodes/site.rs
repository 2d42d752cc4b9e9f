//! One node in one call of its function, as the checks see it.

use std::cell::Cell;

use super::operator::OperatorInfo;
use crate::base::problem::{Code, Severity};
use crate::inspect::check::Requirements;
use crate::ir::{AttributeValue, Attributes, Node, Problem, Value};
use crate::loader::LoadedModel;
use crate::ops::{Releases, Signature};
use crate::shape::ValueForm;
use crate::shape::dim::Dim;
use crate::shape::{Bindings, BoundNode, ShapeView};

/// How much of what inference says of a value may be the result of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Poison {
    None,
    Shape,
    /// Both the type and the shape.
    Type,
}

pub struct NodeContext<'a> {
    pub node: Node<'a>,
    pub operator: &'a OperatorInfo,
    pub model: &'a LoadedModel,
    pub requirements: &'a Requirements,
    pub shapes: ShapeView<'a>,
    /// `None` in a function that nothing calls, where references stay as they are.
    pub bindings: Option<&'a Bindings<'a>>,
    pub poisons: &'a [Poison],
    /// The releases that have the versions and the kernels for all nodes so far.
    pub releases: &'a Cell<Releases>,
}

impl<'a> Attributes<'a> for NodeContext<'a> {
    fn attribute_value(&self, name: &str) -> Option<AttributeValue<'a>> {
        self.resolve(self.node.attribute_value(name)?)
    }
}

impl<'a> NodeContext<'a> {
    pub fn resolve(&self, value: AttributeValue<'a>) -> Option<AttributeValue<'a>> {
        let node = self.node;
        match self.bindings {
            Some(bindings) => BoundNode { node, bindings }.resolve(value),
            None => Some(value),
        }
    }

    /// `None` if there is no schema by which to judge the node.
    pub fn signature(&self) -> Option<&'a Signature> {
        if !self.operator.has_schema {
            return None;
        }
        self.node.operator().signature.as_ref()
    }

    pub fn poison(&self, value: Value<'_>) -> Poison {
        self.poisons[value.id().index()]
    }

    /// The worst poison among the values that the node reads.
    pub fn inherited_poison(&self) -> Poison {
        let poisons = self.node.reads().map(|value| self.poison(value));
        poisons.max().unwrap_or(Poison::None)
    }

    /// `None` if the type is unknown or poisoned.
    pub fn form(&self, value: Value<'_>) -> Option<ValueForm> {
        if self.poison(value) == Poison::Type {
            return None;
        }
        ValueForm::of(self.shapes.fact(value))
    }

    /// The form of one of the node's results, whose poison is not recorded yet.
    pub fn result_form(&self, value: Value<'_>) -> Option<ValueForm> {
        let fact = self.shapes.fact(value);
        let returns_poisoned = || {
            let body = self.node.function().map(|function| function.body());
            let inner = self.node.subgraphs().chain(body);
            let mut returned = inner.flat_map(|graph| graph.outputs());
            returned.any(|output| self.poison(output) == Poison::Type)
        };
        if fact.declared || self.inherited_poison() == Poison::Type || returns_poisoned() {
            return None;
        }
        ValueForm::of(fact)
    }

    pub fn shape(&self, slot: usize) -> Option<&'a [Dim]> {
        let value = self
            .node
            .input_at(slot)
            .filter(|&value| self.poison(value) == Poison::None)?;
        self.shapes.fact(value).shape.as_deref()
    }

    pub fn finding(&self, code: Code, severity: Severity, message: String) -> Problem {
        Problem::at_node(code, severity, self.node.id(), message)
    }

    pub fn error(&self, code: Code, message: String) -> Problem {
        self.finding(code, Severity::Error, message)
    }
}
