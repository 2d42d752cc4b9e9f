//! One pass's work on one version of the model.

use std::collections::BTreeMap;

use super::budget::Budget;
use super::facts::Facts;
use crate::base::source::Spill;
use crate::base::text::counted;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::{DType, Node, Value};
use crate::ops::Standard;
use crate::rewrite::plan::{Operator, Plan, WeightData, Wire};
use crate::rewrite::rewiring::Rewiring;
use crate::weights::Array;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Simplification {
    Unused,
    Initializer,
    Branch,
    Folded,
    NoOp,
    MergedNode,
    MergedConstant,
    FixedTarget,
    Chain,
    Split,
    FusedScaling,
}

impl Simplification {
    /// The key in JSON.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn name(self) -> &'static str {
        match self {
            Self::Unused => "unused",
            Self::Initializer => "initializers",
            Self::Branch => "branches",
            Self::Folded => "folded",
            Self::NoOp => "idle",
            Self::MergedNode => "merged_nodes",
            Self::MergedConstant => "merged_constants",
            Self::FixedTarget => "fixed_targets",
            Self::Chain => "joined",
            Self::Split => "splits",
            Self::FusedScaling => "absorbed",
        }
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn words(self, count: usize) -> String {
        let (verb, noun, rest) = match self {
            Self::Unused => ("dropped", "node", " that no output needs"),
            Self::Initializer => ("turned", "Constant node", " into initializers"),
            Self::Branch => ("took the branch of", "If node", " with a known condition"),
            Self::Folded => ("computed", "node", " ahead of time"),
            Self::NoOp => ("removed", "node", " that changed nothing"),
            Self::MergedNode => ("merged", "node", " with an equal one"),
            Self::MergedConstant => ("merged", "constant", " with an equal one"),
            Self::FixedTarget => ("made", "target shape", " constant"),
            Self::Chain => ("joined", "node", " with the one before"),
            Self::Split => ("made", "Split node", " from slices or sequences"),
            Self::FusedScaling => ("folded", "normalisation or scaling", " into weights"),
        };
        format!("{verb} {}{rest}", counted(count, noun))
    }
}

/// How often each step was taken.
#[derive(Default)]
pub struct Tally(pub BTreeMap<Simplification, usize>);

impl Tally {
    pub fn add(&mut self, step: Simplification, count: usize) {
        if count > 0 {
            *self.0.entry(step).or_default() += count;
        }
    }
}

pub struct PassContext<'m, 'r> {
    pub facts: &'m Facts<'m>,
    pub wiring: Rewiring<'m>,
    pub budget: &'r mut Budget,
    pub spill: &'r mut Spill,
    tally: &'r mut Tally,
    has_changed: bool,
}

impl<'m, 'r> PassContext<'m, 'r> {
    pub fn new(
        facts: &'m Facts<'m>,
        tally: &'r mut Tally,
        budget: &'r mut Budget,
        spill: &'r mut Spill,
    ) -> Self {
        Self {
            facts,
            wiring: Rewiring::new(facts.model),
            budget,
            spill,
            tally,
            has_changed: false,
        }
    }

    pub fn note(&mut self, step: Simplification) {
        self.tally.add(step, 1);
        self.has_changed = true;
    }

    pub fn replace(&mut self, value: Value<'m>, by: Value<'m>, step: Simplification) -> bool {
        let is_replaced = self.wiring.replace(value, by);
        if is_replaced {
            self.note(step);
        }
        is_replaced
    }

    /// A new constant for `node` to read.
    pub fn list(&mut self, node: Node<'_>, role: &str, items: &[i64]) -> Wire {
        let stem = format!("{}_{role}", node.writes().next().map_or("", Value::name));
        let list = Array::of_integers(DType::Int64, vec![items.len() as i64], items);
        self.wiring
            .add_weight(node.graph(), &stem, WeightData::of(&list))
    }

    /// Makes `node` another operator with other inputs, and without attributes.
    pub fn replace_operator(&mut self, node: Node<'_>, into: Standard, inputs: Vec<Wire>) {
        self.wiring.set_inputs(node, inputs);
        let change = self.wiring.plan.change(node);
        change.operator = Some(Operator::standard(into, node.model));
        change.attributes = node
            .attributes()
            .map(|attribute| (attribute.name().into(), None))
            .collect();
    }

    pub fn set_attribute(&mut self, node: Node<'_>, name: &str, value: NewAttribute) {
        self.wiring.plan.set_attribute(node, name, value);
    }

    /// The plan of the pass, or `None` if it found nothing to simplify.
    pub fn finish(self) -> Option<Plan> {
        let mut plan = self.has_changed.then(|| self.wiring.finish())?;
        plan.keep_declarations();
        Some(plan)
    }
}
