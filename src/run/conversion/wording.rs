//! A conversion's result in sentences, for the command and the explorer alike.

use super::jobs::is_held_out;
use super::{Conversion, Trial};
use crate::base::text::{byte_size, counted, join, rounded, some_of};
use crate::rewrite::precision::Scheme;
use crate::run::inputs::{Samples, Source};
use crate::run::profile::wording::duration;
use crate::run::report::OutputFigures;
use crate::run::wording::{decibels, share};

/// A ratio of times within this factor of 1 may be noise.
const SAME_SPEED: f64 = 1.1;
const MAX_NAMED: usize = 12;

/// `23.5 MB in int8, 26% of the original's 90.4 MB`.
pub fn size(conversion: &Conversion, scheme: Scheme, bytes: u64) -> String {
    let original = conversion.original_bytes;
    let percent = 100.0 * bytes as f64 / original as f64;
    format!(
        "{} in {scheme}, {percent:.0}% of the original's {}",
        byte_size(bytes),
        byte_size(original)
    )
}

pub fn kept(conversion: &Conversion, trial: &Trial) -> Option<String> {
    let labels = conversion.kept(trial);
    let (named, others) = labels.split_at(labels.len().min(MAX_NAMED));
    let more = match others.len() {
        0 => String::new(),
        count => format!(", and {count} more that --json lists"),
    };
    (!labels.is_empty()).then(|| format!("Kept in float32: {}{more}.", join(named, ", ")))
}

pub fn held_out(trial: &Trial, samples: &Samples) -> Option<String> {
    let outputs = &trial.judged.as_ref()?.report.comparison.as_ref()?.held_out;
    let figure = outputs
        .iter()
        .map(OutputFigures::decibels)
        .reduce(f64::min)?;
    let count = (0..samples.count())
        .filter(|&sample| is_held_out(sample, samples.count()))
        .count();
    let agreement = outputs
        .iter()
        .filter_map(OutputFigures::agreement)
        .reduce(f64::min);
    let answers = agreement.map(|it| format!(", and {} of the answers agree", share(it)));
    Some(format!(
        "On the {} that it was not calibrated with, it is at {}{}.",
        counted(count, "sample"),
        decibels(figure),
        answers.unwrap_or_default()
    ))
}

pub fn speed(trial: &Trial) -> Option<String> {
    let [original, own] = trial
        .times?
        .map(|time| duration(1000.0 * time.as_secs_f64()));
    let ratio = trial.time_ratio()?;
    Some(if ratio > SAME_SPEED {
        let remedy = match trial.scheme {
            Scheme::Float16 => {
                "Most processors compute float16 in float32, so it gains only on a GPU."
            }
            Scheme::Int8Weights => "It only saves space; int8 computes in 8 bits too.",
            Scheme::Int8Static => "onnxtui profile with both models says why.",
            _ => "Without --to, convert times every scheme.",
        };
        format!(
            "Warning: it is slower here. A run takes {own}, {} times the original's {original}. {remedy}",
            rounded(ratio, 2)
        )
    } else if ratio < SAME_SPEED.recip() {
        format!(
            "It is {} times as fast here: a run takes {own}, and the original's {original}.",
            rounded(ratio.recip(), 2)
        )
    } else {
        format!("It is about as fast here: a run takes {own}, and the original's {original}.")
    })
}

/// What the figures rest on.
pub fn evidence(trial: &Trial, samples: &Samples) -> String {
    let Some(judged) = &trial.judged else {
        return "Its error was not measured. With samples from --inputs, it is checked and timed, and comes out more exact.".into();
    };
    let made_up = judged
        .fed
        .iter()
        .filter(|fed| matches!(fed.source, Source::MadeUp(_)));
    let made_up = some_of(made_up.map(|fed| &fed.name));
    let count = counted(samples.count(), "sample");
    if !samples.are_given() {
        "The figures come from made-up inputs, and real ones may give others. Give samples with --inputs.".into()
    } else if made_up.is_empty() {
        format!(
            "The figures are over {count}, run by {}.",
            judged.report.engine
        )
    } else {
        format!("The figures are over {count}, in which {made_up} had to be made up.")
    }
}

/// Why no result meets the budget.
pub fn miss(conversion: &Conversion) -> String {
    let gate = conversion.gate;
    let figure = |trial: &Trial| match gate.min_sqnr {
        Some(_) => trial.decibels(),
        None => trial.agreement(),
    };
    let best = conversion.tried.iter().max_by(|a, b| {
        figure(a)
            .unwrap_or(0.0)
            .total_cmp(&figure(b).unwrap_or(0.0))
    });
    let demands = [
        gate.min_sqnr.map(decibels),
        gate.min_agreement
            .map(|it| format!("{} agreement", share(it))),
    ];
    let mut text = format!(
        "the budget of {} is not met",
        join(demands.into_iter().flatten(), " and ")
    );
    if let Some(best) = best {
        let reached = [
            best.decibels().map(decibels),
            best.agreement()
                .map(|it| format!("{} agreement", share(it))),
        ];
        text += &format!(
            ": {} reaches {}",
            best.scheme,
            join(reached.into_iter().flatten(), " and ")
        );
        if !best.kept.is_empty() {
            text += &format!(
                ", even with {} kept in float",
                counted(best.kept.len(), "node")
            );
        }
    }
    text
}
