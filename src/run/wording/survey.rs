//! Where the values of a single run are not finite, or would not be in float16.

use hashbrown::HashSet;

use super::{Concern, Finding, Places, non_finite, range};
use crate::base::text::{counted, rounded};
use crate::ir::{DType, Model, Value, ValueId};
use crate::run::report::{Report, ValueStats};

const MAX_NAMED: usize = 3;

/// Where NaNs or infinities start that are no mask, and are not blamed for an output's.
fn hidden_starts<'r>(model: &Model, report: &'r Report) -> impl Iterator<Item = &'r ValueStats> {
    report.values.iter().filter(|stats| {
        stats.origin == Some(stats.value)
            && Some(stats.value) != report.first_non_finite
            && !stats.is_mask(model)
    })
}

/// An output with one number throughout, in a run in which float16 has overflowed.
pub fn wiped_output<'r>(model: &Model, report: &'r Report) -> Option<&'r ValueStats> {
    hidden_starts(model, report).find(|stats| stats.form.dtype() == Some(DType::Float16))?;
    report.values.iter().find(|stats| {
        let value = model.value(stats.value);
        value.is_output()
            && value.graph().is_main()
            && stats.form.dtype().is_some_and(|dtype| dtype.is_float())
            && stats.is_finite()
            && stats
                .statistics
                .is_some_and(|of| of.finite > 1 && of.min == of.max)
    })
}

pub fn findings(model: &Model, report: &Report) -> Vec<Finding> {
    let places = Places::of(model);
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
            .map(|stats| start(&places, stats, report))
            .unwrap_or_default();
        let text = format!("A NaN or infinity reaches {reached}. It starts at {start}.");
        findings.push(Finding::new(Concern::Bad, Some(origin), text));
    }
    let hidden: Vec<_> = hidden_starts(model, report).collect();
    if let Some((output, first)) = wiped_output(model, report).zip(hidden.first()) {
        let text = format!(
            "Broken: the output {} is constant, {} throughout, after an infinity at {}.",
            model.value(output.value).name(),
            output.statistics.as_ref().map(range).unwrap_or_default(),
            start(&places, first, report)
        );
        findings.push(Finding::new(Concern::Bad, Some(first.value), text));
    } else if let Some(first) = hidden.first() {
        let is_overflow = first.form.dtype() == Some(DType::Float16);
        let lead = match report.first_non_finite {
            Some(_) => "Another",
            None if report.failure.is_some() => "A",
            None => "Every output is finite, but a",
        };
        let effect = if is_overflow {
            "What follows may well be wrong; compare it with the float32 model."
        } else {
            "It may be harmless, or make what follows wrong."
        };
        let text = format!(
            "{lead} NaN or infinity starts at {}. {effect}",
            start(&places, first, report)
        );
        findings.push(Finding::new(Concern::Warning, Some(first.value), text));
    } else if findings.is_empty() && report.failure.is_none() {
        findings.push(Finding::new(
            Concern::Good,
            None,
            "Every output is finite.".into(),
        ));
    }
    if let [_, others @ ..] = &hidden[..]
        && let Some(second) = others.first()
    {
        let text = format!(
            "That happens at {} too, first at {}.",
            counted(others.len(), "later node"),
            places.place(model.value(second.value))
        );
        findings.push(Finding::new(Concern::Warning, Some(second.value), text));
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
            places.place(model.value(first.value)),
            rounded(first.reach().unwrap_or(0.0), 3)
        );
        findings.push(Finding::new(Concern::Warning, Some(first.value), text));
    }
    findings
}

/// The place, what it holds, and what it was made from.
fn start(places: &Places<'_>, stats: &ValueStats, report: &Report) -> String {
    let value = places.model.value(stats.value);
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
    format!("{} ({counts}{from}{limit})", places.place(value))
}
