//! The findings of a run in sentences, for the commands and the explorer alike.

use hashbrown::HashSet;

use super::job::GOOD_DECIBELS;
use super::report::{Comparison, Failure, Report, Suspect, Unpaired, ValueStats};
use crate::base::text::{counted, grouped, is_obeyed, join, rounded, some_of};
use crate::inspect::statistics::Statistics;
use crate::ir::{DType, Graph, Model, Value, ValueId, ValueKind};
use crate::ops::{Property, Standard};
use crate::weights::Mismatch;

/// A suspect stands out if the next does this much less harm.
const CLEAR_LEAD_DECIBELS: f64 = 6.0;

const MAX_NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Concern {
    Good,
    Warning,
    Bad,
}

pub struct Finding {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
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

/// A value by what makes it: `Mul /norm/square`, `the input x`.
pub fn place(value: Value<'_>) -> String {
    match (value.producer(), value.kind()) {
        (Some((node, _)), _) if node.name().is_empty() => {
            format!("the {} that gives {}", node.op_type(), name(value))
        }
        (Some((node, _)), _) => {
            format!("{} {}", node.op_type(), node.graph().qualify(node.label()))
        }
        (None, ValueKind::Initializer) => format!("the weight {}", name(value)),
        (None, _) => format!("the input {}", name(value)),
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

/// The most important first.
pub fn findings(model: &Model, report: &Report) -> Vec<Finding> {
    match &report.comparison {
        Some(_) if report.failure.is_some() => Vec::new(),
        Some(comparison) => of_comparison(model, comparison),
        None => of_survey(model, report),
    }
}

fn of_survey(model: &Model, report: &Report) -> Vec<Finding> {
    let stats = |value: ValueId| report.values.iter().find(|stats| stats.value == value);
    let mut findings = Vec::new();
    if let Some(origin) = report.first_non_finite {
        let reached = model
            .main_graph()
            .outputs()
            .find(|output| stats(output.id()).is_some_and(|stats| !stats.is_finite()));
        let reached = reached.map_or("an output".into(), |output| {
            format!("the output {}", output.name())
        });
        let start = stats(origin)
            .map(|stats| start(model, stats, report))
            .unwrap_or_default();
        let text = format!("A NaN or infinity reaches {reached}. It starts at {start}.");
        findings.push(Finding::new(Concern::Bad, Some(origin), text));
    } else if report.failure.is_none() {
        findings.push(Finding::new(
            Concern::Good,
            None,
            "Every output is finite.".into(),
        ));
    }
    let starts = report
        .values
        .iter()
        .filter(|stats| stats.origin == Some(stats.value));
    let hidden = starts
        .filter(|stats| Some(stats.value) != report.first_non_finite && !is_mask(model, stats));
    for stats in hidden.take(MAX_NAMED) {
        let text = format!(
            "{} NaN or infinity starts at {}. It may be harmless, or make what follows wrong.",
            if report.first_non_finite.is_some() {
                "Another"
            } else {
                "A"
            },
            start(model, stats, report)
        );
        findings.push(Finding::new(Concern::Warning, Some(stats.value), text));
    }
    let large: Vec<_> = report
        .values
        .iter()
        .filter(|stats| stats.would_overflow_half())
        .collect();
    if let Some(first) = large.first() {
        let text = format!(
            "{} would overflow in float16, whose limit is 65,504. The first is at {}, and reaches \
             {}.",
            counted(large.len(), "value"),
            place(model.value(first.value)),
            rounded(first.reach().unwrap_or(0.0), 3)
        );
        findings.push(Finding::new(Concern::Warning, Some(first.value), text));
    }
    findings
}

/// Whether its infinities were put there on purpose.
pub fn is_mask(model: &Model, stats: &ValueStats) -> bool {
    let origin = stats.origin.map(|origin| model.value(origin));
    let is_written = |origin: Value<'_>| {
        origin.producer().is_none_or(|(node, _)| {
            node.op().family == crate::ops::Family::Movement && !node.is(Property::Converts)
                || node.is(Property::Constant)
        })
    };
    stats.statistics.is_some_and(|of| of.nans == 0) && origin.is_some_and(is_written)
}

/// The place, what it holds, and what it was made from.
fn start(model: &Model, stats: &ValueStats, report: &Report) -> String {
    let value = model.value(stats.value);
    let counts = stats
        .statistics
        .as_ref()
        .map(non_finite)
        .unwrap_or_default();
    let reads: HashSet<_> = value
        .producer()
        .iter()
        .flat_map(|(node, _)| node.reads())
        .map(Value::id)
        .collect();
    let inputs = report
        .values
        .iter()
        .filter(|input| reads.contains(&input.value));
    let ranges: Vec<_> = inputs
        .filter_map(|input| input.statistics.as_ref())
        .map(range)
        .take(MAX_NAMED)
        .collect();
    let from = match ranges.len() {
        0 => String::new(),
        _ => format!(", from inputs of {}", ranges.join(" and ")),
    };
    let overflows = stats.form.dtype() == Some(DType::Float16)
        && stats.statistics.is_some_and(|of| of.nans == 0);
    let limit = if overflows && !ranges.is_empty() {
        "; float16 ends at 65,504"
    } else {
        ""
    };
    format!("{} ({counts}{from}{limit})", place(value))
}

fn of_comparison(model: &Model, comparison: &Comparison) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(worst) = comparison.worst_output() {
        let figure = worst.total.decibels();
        let name = model.value(worst.value).name();
        let output = match worst.total.mismatch {
            Some(Mismatch::NotFinite) => {
                format!("The output {name} has a NaN or infinity in one model only.")
            }
            Some(Mismatch::Text) => format!("The output {name} has other text."),
            Some(Mismatch::Sizes) => format!("The output {name} has another shape."),
            None if figure == f64::INFINITY => "The outputs are equal.".into(),
            None => format!("The output {name} is at {}.", decibels(figure)),
        };
        findings.push(match named_suspects(comparison) {
            [] if figure == f64::INFINITY => Finding::new(Concern::Good, None, output),
            [] if figure < GOOD_DECIBELS => {
                let text = format!("The models are as close as was asked. {output}");
                Finding::new(Concern::Good, None, text)
            }
            [] => Finding::new(Concern::Good, None, format!("The models agree. {output}")),
            [worst, ..] if !worst.matters_at(comparison.output_decibels()) => {
                let text = format!(
                    "No step stands out: small errors add up. {output} The worst that was tried \
                     is {}.",
                    charge(model, worst)
                );
                Finding::new(Concern::Warning, Some(worst.value), text)
            }
            [culprit] if stands_out(comparison) => {
                let text = format!("The culprit is {}. {output}", charge(model, culprit));
                Finding::new(Concern::Bad, Some(culprit.value), text)
            }
            [first, ..] => {
                let text = format!(
                    "No step stands out. The worst is {}. {output}",
                    charge(model, first)
                );
                Finding::new(Concern::Warning, Some(first.value), text)
            }
        });
    }
    if !comparison.needless_casts.is_empty() {
        let text = format!(
            "It overflows in the Cast behind it, whose result another Cast only widens again. \
             Take {} out of the other model, with save --remove.",
            some_of(&comparison.needless_casts)
        );
        findings.push(Finding::new(Concern::Bad, comparison.culprit(), text));
    }
    for Unpaired {
        value: output,
        reason,
        ..
    } in &comparison.unpaired_outputs
    {
        let text = format!(
            "The output {} is not compared: {reason}.",
            model.value(*output).name()
        );
        findings.push(Finding::new(Concern::Warning, Some(*output), text));
    }
    findings
}

/// The step, its own error and its harm.
pub fn charge(model: &Model, suspect: &Suspect) -> String {
    let value = model.value(suspect.value);
    // A Relu that has gone into its layer's rounding is not what went wrong.
    let mut nodes = suspect.nodes.iter().map(|node| model.node(*node));
    let layer = value
        .producer()
        .and(nodes.find(|node| node.op().family == crate::ops::Family::Layer));
    let step = match layer
        .and_then(|layer| layer.writes().next())
        .filter(|&result| result != value)
    {
        Some(result) => format!("{}, up to {}", place(result), place(value)),
        None => place(value),
    };
    let own = match suspect.local_decibels {
        f64::NEG_INFINITY => "is not finite".into(),
        figure => format!("is at {}", decibels(figure)),
    };
    let harm = match suspect.harm_decibels {
        f64::NEG_INFINITY => "ruins the outputs".into(),
        figure => format!("leaves the outputs at {}", decibels(figure)),
    };
    format!("{step}: given exact inputs its result {own}, and that alone {harm}")
}

/// Whether the first suspect accounts for the error, and no other comes near it.
fn stands_out(comparison: &Comparison) -> bool {
    let Some((first, rest)) = comparison.suspects.split_first() else {
        return false;
    };
    let explains_it = first.harm() <= comparison.output_decibels() + CLEAR_LEAD_DECIBELS;
    let leads = rest
        .iter()
        .all(|other| other.harm() >= first.harm() + CLEAR_LEAD_DECIBELS);
    explains_it && (leads || first.local_decibels == f64::NEG_INFINITY)
}

/// The culprit alone if it stands out, and else the worst one with all others that matter.
pub fn named_suspects(comparison: &Comparison) -> &[Suspect] {
    let suspects = &comparison.suspects[..];
    let matters = |other: &&Suspect| {
        !stands_out(comparison) && other.matters_at(comparison.output_decibels())
    };
    let others = suspects.iter().skip(1).take_while(matters).count();
    &suspects[..suspects.len().min(1 + others)]
}

/// The names of the suspects' nodes. Converters go by name, so a node without one is left out.
pub fn nodes_to_exclude([model, other]: [&Model; 2], comparison: &Comparison) -> Vec<String> {
    if !comparison.needless_casts.is_empty() {
        return Vec::new();
    }
    let mut listed = HashSet::new();
    let matters = |suspect: &&Suspect| suspect.matters_at(comparison.output_decibels());
    let nodes = named_suspects(comparison)
        .iter()
        .filter(matters)
        .flat_map(|suspect| suspect.nodes.iter().chain(&suspect.readers));
    let mut names = Vec::new();
    for node in nodes.map(|node| model.node(*node)) {
        if node.name().is_empty() || !listed.insert(node.name()) {
            continue;
        }
        names.push(node.name().into());
        // quantize_dynamic turns a Gemm into a MatMul of this name before it reads the list.
        let product = format!("{}_MatMul", node.name());
        let mut others = other.graphs().flat_map(Graph::nodes);
        if node.standard() == Some(Standard::Gemm)
            && others.any(|its| its.name().starts_with(&product))
        {
            names.push(product);
        }
    }
    names
}

/// How the other model was made, as far as its nodes tell.
#[derive(Clone, Copy)]
pub enum Conversion {
    Quantised,
    Halved,
}

impl Conversion {
    pub fn of(other: &Model) -> Option<Self> {
        let mut nodes = other.graphs().flat_map(|graph| graph.nodes());
        if nodes.any(|node| node.is(Property::Dequantises) || node.is(Property::ComputesOnIntegers))
        {
            return Some(Self::Quantised);
        }
        let is_half = |dtype| dtype == Some(DType::Float16);
        let declares_half = || {
            other
                .values()
                .any(|value| is_half(value.declared_type().and_then(|known| known.dtype())))
        };
        (other.tensors().any(|tensor| is_half(tensor.dtype())) || declares_half())
            .then_some(Self::Halved)
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Quantised => {
                "To keep them in float, give onnxruntime's quantize_static or quantize_dynamic:"
            }
            Self::Halved => "To keep them in float32, give convert_float_to_float16:",
        }
    }

    /// A keyword argument in Python.
    pub fn argument(self, nodes: &[String]) -> String {
        let keyword = match self {
            Self::Quantised => "nodes_to_exclude",
            Self::Halved => "node_block_list",
        };
        let quoted = nodes.iter().map(|name| python_string(name));
        format!("{keyword}=[{}]", join(quoted, ", "))
    }
}

/// Whatever a terminal would obey is escaped, in the way that Python reads back.
fn python_string(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_obeyed(c) => format!("\\U{:08x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escaped)))
}
