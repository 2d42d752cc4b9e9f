//! What a run answered: the best classes by name, and whether that is what was expected.

use super::{Concern, Finding, decibels};
use crate::base::text::{counted, grouped, some_of};
use crate::ir::{Model, Size, shape_text};
use crate::run::inputs::Samples;
use crate::run::outputs::Top;
use crate::run::report::{Answer, Report};
use crate::weights::Mismatch;

/// A list of another length would name each class wrongly, so it is not used.
fn listed_label<'s>(samples: &'s Samples, top: &Top, index: usize) -> Option<&'s str> {
    let labels = samples.labels.as_ref();
    labels
        .filter(|labels| labels.count() == top.class_count)?
        .get(index)
}

fn token(samples: &Samples, top: &Top, index: usize) -> Option<String> {
    samples.tokenizer.as_ref()?.token(index, top.class_count)
}

/// The class's name, or the token's text.
pub fn label(samples: &Samples, top: &Top, index: usize) -> Option<String> {
    let listed = listed_label(samples, top, index).map(String::from);
    listed.or_else(|| token(samples, top, index))
}

/// A token is in quotes, which show its spaces.
pub fn shown_label(samples: &Samples, top: &Top, index: usize) -> String {
    match (
        listed_label(samples, top, index),
        token(samples, top, index),
    ) {
        (Some(label), _) => label.into(),
        (None, Some(token)) => format!("\"{token}\""),
        (None, None) => format!("class {index}"),
    }
}

/// What the best classes are of.
pub fn heading(samples: &Samples, answer: &Answer, top: &Top) -> String {
    let has_rows = answer.form.dims().is_some_and(|dims| dims[0] > 1);
    let row = if has_rows { " of the first row" } else { "" };
    match top.position {
        Some(_) if token(samples, top, 0).is_some() => format!("next token{row}"),
        Some(position) => format!("top classes at position {position}{row}"),
        None => format!("top classes{row}"),
    }
}

/// Why the labels that the user gave name nothing, if they do not.
pub fn unused_labels(samples: &Samples, report: &Report) -> Option<Finding> {
    let count = samples.labels.as_ref()?.count();
    let tops = report
        .answers
        .iter()
        .filter_map(|answer| answer.top.as_ref());
    let counts: Vec<_> = tops.map(|top| top.class_count).collect();
    if counts.is_empty() || counts.contains(&count) {
        return None;
    }
    let text = format!(
        "The labels are not used: there are {}, for {} classes.",
        grouped(count),
        some_of(counts.into_iter().map(grouped))
    );
    Some(Finding::new(Concern::Warning, None, text))
}

/// One for each output that misses `min_sqnr`, or else one for all.
pub fn expectations(model: &Model, report: &Report, min_sqnr: f64) -> Vec<Finding> {
    let mut findings = Vec::new();
    let (mut count, mut least) = (0, f64::INFINITY);
    for answer in &report.answers {
        let Some(expected) = &answer.expected else {
            continue;
        };
        let distance = expected.worse();
        (count, least) = (count + 1, least.min(distance.decibels()));
        let state = match distance.mismatch {
            Some(Mismatch::Sizes) => {
                let sizes: Vec<_> = expected.dims.iter().copied().map(Size::declared).collect();
                format!(
                    "is {}, and {} was expected",
                    answer.form,
                    shape_text(&sizes)
                )
            }
            Some(Mismatch::NotFinite) => "or what was expected of it has a NaN or infinity".into(),
            Some(Mismatch::Text) => "has other text than was expected".into(),
            None if distance.decibels() >= min_sqnr => continue,
            None => format!(
                "is at {} against what was expected, where {} are needed",
                decibels(distance.decibels()),
                decibels(min_sqnr)
            ),
        };
        let is_session_only = expected.stepped.decibels() >= min_sqnr;
        let only = if is_session_only {
            " That is so only in a default session."
        } else {
            ""
        };
        let name = model.value(answer.value).name();
        let text = format!("Fails: the output {name} {state}.{only}");
        findings.push(Finding::new(Concern::Bad, Some(answer.value), text));
    }
    if findings.is_empty() && count > 0 {
        let of = match report.answers.len() {
            1 => "the output is".into(),
            all if all == count => "every output is".into(),
            all => format!(
                "the file has {count} of the {}, and each is",
                counted(all, "output")
            ),
        };
        let text = match least {
            f64::INFINITY => format!("Passes: {of} exactly as expected."),
            _ => format!(
                "Passes: {of} as expected, at {} or better.",
                decibels(least)
            ),
        };
        findings.push(Finding::new(Concern::Good, None, text));
    }
    findings
}
