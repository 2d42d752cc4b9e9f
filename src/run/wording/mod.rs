//! The findings of a run in sentences, for the commands and the explorer alike.

pub mod answers;
mod comparison;
mod survey;

use std::cell::OnceCell;

use super::inputs::{Fed, Source};
use super::report::{Failure, Report};
use crate::base::text::{grouped, join, rounded, some_of};
use crate::inspect::statistics::Statistics;
use crate::inspect::structure::Structure;
use crate::ir::{Model, Value, ValueId, ValueKind};
#[cfg(feature = "cli")]
pub use comparison::{FAIR_DECIBELS, POOR_DECIBELS};
pub use comparison::{Gate, Setting};
pub use survey::wiped_output;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    Good,
    Warning,
    Bad,
}

pub struct Finding {
    pub concern: Concern,
    pub text: String,
    /// What it is about, in the first model.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub value: Option<ValueId>,
}

impl Finding {
    pub fn new(concern: Concern, value: Option<ValueId>, text: String) -> Self {
        Self {
            concern,
            text,
            value,
        }
    }
}

/// `18.5 dB`.
pub fn decibels(figure: f64) -> String {
    match figure {
        f64::INFINITY => "exact".into(),
        f64::NEG_INFINITY => "-inf dB".into(),
        _ => format!("{figure:.1} dB"),
    }
}

/// A figure for a table, where `0.0 dB` would read as no error.
pub fn sqnr_cell(figure: f64) -> String {
    match figure {
        f64::NEG_INFINITY => "not finite".into(),
        ..0.05 => "all signal lost".into(),
        _ => decibels(figure),
    }
}

/// `18.5 dB, poor`.
pub fn graded_sqnr(figure: f64) -> String {
    let grade = match figure {
        f64::INFINITY | ..0.05 => return sqnr_cell(figure),
        ..comparison::POOR_DECIBELS => "poor",
        ..comparison::FAIR_DECIBELS => "fair",
        _ => "good",
    };
    format!("{}, {grade}", decibels(figure))
}

/// `3 NaN, 2 inf`.
pub fn non_finite(of: &Statistics) -> String {
    let counts = [(of.nans, "NaN"), (of.infinities, "inf")];
    let present = counts.into_iter().filter(|&(count, _)| count > 0);
    join(
        present.map(|(count, kind)| format!("{} {kind}", grouped(count))),
        ", ",
    )
}

/// `-2.5 … 3.1`.
pub fn range(of: &Statistics) -> String {
    match of.finite {
        0 => String::new(),
        _ if of.min == of.max => rounded(of.min, 3),
        _ => format!("{} … {}", rounded(of.min, 3), rounded(of.max, 3)),
    }
}

pub fn name(value: Value<'_>) -> String {
    value.graph().qualify(value.name())
}

/// `97.5%`. Only all and none are 100% and 0%.
pub fn share(share: f64) -> String {
    match 100.0 * share {
        // A sum of all shares can fall short by its rounding.
        percent if percent > 99.9 && share < 1.0 - 1e-12 => ">99.9%".into(),
        percent if percent < 0.1 && share > 0.0 => "<0.1%".into(),
        percent => format!("{percent:.1}%").replace(".0%", "%"),
    }
}

/// Names values by what makes them.
pub struct Places<'m> {
    model: &'m Model,
    structure: OnceCell<Structure>,
}

impl<'m> Places<'m> {
    pub fn of(model: &'m Model) -> Self {
        Self {
            model,
            structure: OnceCell::new(),
        }
    }

    /// `Mul /norm/square`, `Mul node_mul_3 in encoder.norm`, `the input x`.
    fn place(&self, value: Value<'_>) -> String {
        let node = match (value.producer(), value.kind()) {
            (Some((node, _)), _) => node,
            (None, ValueKind::Initializer) => return format!("the weight {}", name(value)),
            (None, _) => return format!("the input {}", name(value)),
        };
        let own = match node.name() {
            "" => format!("the {} that gives {}", node.op_type(), name(value)),
            _ => format!("{} {}", node.op_type(), node.graph().qualify(node.label())),
        };
        match self.module(value, &own) {
            Some(module) => format!("{own} in {module}"),
            None => own,
        }
    }

    /// The module that computes the value, unless `said` names it.
    pub fn module(&self, value: Value<'_>, said: &str) -> Option<String> {
        let structure = self.structure.get_or_init(|| Structure::of(self.model));
        structure.module_beside(value.producer()?.0.id(), said)
    }
}

/// `model` is the one that failed.
pub fn failure(model: &Model, failure: &Failure) -> String {
    let Some(node) = failure.node.map(|node| model.node(node)) else {
        return failure.cause.clone();
    };
    let label = node.graph().qualify(node.label());
    let stop = format!("node {label} ({}): {}", node.op_type(), failure.cause);
    if failure.made_up.is_empty() {
        return stop;
    }
    format!(
        "the run stops on made-up inputs, which may be the cause. Give {} with --input, or set the \
         sizes with --axis. It got as far as {stop}",
        some_of(&failure.made_up)
    )
}

/// What may help if a run has stopped on a picture.
pub fn picture_advice(fed: &[Fed]) -> Option<String> {
    let has_own_size =
        |fed: &&Fed| matches!(&fed.source, Source::Picture(_, it) if it.has_own_size);
    let fed = fed.iter().find(has_own_size)?;
    Some(format!(
        "The picture has kept its own size, so {} is {}. If the model needs another, set it with --axis",
        fed.name, fed.known
    ))
}

/// The most important first.
pub fn findings(setting: Setting<'_>, report: &Report) -> Vec<Finding> {
    let model = setting.models[0];
    match &report.comparison {
        Some(_) if report.failure.is_some() => Vec::new(),
        Some(found) => comparison::findings(setting, report, found),
        None => {
            let min_sqnr = setting.gate.min_sqnr.unwrap_or(f64::NEG_INFINITY);
            let mut all = answers::expectations(model, report, min_sqnr);
            all.extend(survey::findings(model, report));
            all.extend(answers::unused_labels(setting.samples, report));
            all
        }
    }
}
