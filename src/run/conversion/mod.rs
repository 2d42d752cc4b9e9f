//! Lowers a model's precision from start to end: calibrates, converts, judges, and meets a budget.

mod bench;
pub(super) mod jobs;
mod search;
pub mod wording;

use hashbrown::HashSet;

pub use bench::{Means, Stage, Trial};

use super::Mode;
use super::wording::Gate;
use crate::base::error::{Error, Result};
use crate::ir::{Node, NodeId};
use crate::loader::LoadedModel;
use crate::rewrite::precision::{Converter, Scheme, prepare};
use bench::{Bench, stored_bytes};

pub struct Conversion {
    /// The model as it was converted and run, which returns what the original does.
    pub prepared: LoadedModel,
    pub original_bytes: u64,
    pub gate: Gate,
    pub tried: Vec<Trial>,
    /// The schemes that gave no result, each with why.
    pub failed: Vec<(Scheme, Error)>,
    /// The one that was asked for, or the smallest, if that meets the budget.
    pub chosen: Option<usize>,
    /// For each node of the prepared model, its label in the original if it has one.
    labels: hashbrown::HashMap<NodeId, String>,
    pub notes: Vec<String>,
}

impl Conversion {
    pub fn kept(&self, trial: &Trial) -> Vec<&str> {
        let label = |&node: &NodeId| {
            self.labels
                .get(&node)
                .map_or(self.prepared.node(node).label(), String::as_str)
        };
        trial.kept.iter().map(label).collect()
    }
}

/// Without a `scheme`, all are tried.
pub fn convert(
    model: &LoadedModel,
    scheme: Option<Scheme>,
    keep: &[NodeId],
    gate: Gate,
    means: Means<'_>,
) -> Result<Conversion> {
    let has_samples = means.samples.are_given();
    let mut schemes = scheme.map_or(Scheme::ALL.into(), |only| vec![only]);
    let mut failed = Vec::new();
    if !has_samples && schemes.contains(&Scheme::Int8Static) {
        let lack =
            Error::input("int8-static takes its scales from real samples; give some with --inputs");
        if scheme.is_some() {
            return Err(lack);
        }
        schemes.retain(|&other| other != Scheme::Int8Static);
        failed.push((Scheme::Int8Static, lack));
    }
    let prepared = prepare(model, &schemes)?;
    let mut bench = Bench {
        model: &prepared.model,
        converter: Converter::new(&prepared.model, &schemes)?,
        means,
    };
    let is_run = has_samples || gate.is_set() || scheme.is_none();
    let wanted = bench.converter.wanted(&schemes);
    // Made-up inputs show neither the outliers nor the ranges of real ones.
    if has_samples && wanted.is_wanted() {
        let attempt = bench.run(Stage::Calibrating, None, Mode::Calibrate(wanted))?;
        bench.converter.calibration = attempt.report.calibration.unwrap_or_default();
    }

    let mut asked: HashSet<_> = keep
        .iter()
        .filter_map(|&node| prepared.ids.node(node))
        .collect();
    // The nodes of a function have been inlined, under the name of its call.
    for call in keep
        .iter()
        .map(|&node| model.node(node))
        .filter(|node| node.function().is_some())
    {
        let prefix = format!("{}/", call.label());
        let all = prepared.model.graphs().flat_map(|graph| graph.nodes());
        asked.extend(
            all.filter(|node| node.name().starts_with(&prefix))
                .map(Node::id),
        );
    }
    let mut tried = Vec::new();
    for &next in &schemes {
        match first_trial(&mut bench, next, &asked, is_run) {
            Ok(trial) => tried.push(trial),
            Err(error) if scheme.is_some() || !(means.progress)(1.0) => return Err(error),
            Err(error) => failed.push((next, error)),
        }
    }
    if tried.is_empty() {
        return Err(failed.pop().map_or_else(
            || Error::input("there is no scheme to try"),
            |(_, error)| error,
        ));
    }
    gate.require_measurable(tried[0].outputs())?;

    let smallest = |tried: &[Trial]| {
        let meeting = tried
            .iter()
            .enumerate()
            .filter(|(_, trial)| trial.meets(gate));
        meeting
            .min_by_key(|(_, trial)| trial.bytes)
            .map(|(place, _)| place)
    };
    for place in (0..tried.len()).rev() {
        let max_bytes = smallest(&tried).map_or(u64::MAX, |best| tried[best].bytes);
        if !tried[place].meets(gate) && tried[place].bytes < max_bytes {
            let plain = tried.remove(place);
            tried.insert(
                place,
                search::keep_enough(&mut bench, plain, &asked, gate, max_bytes)?,
            );
        }
    }
    let chosen = if scheme.is_some() || gate.is_set() {
        smallest(&tried)
    } else {
        None
    };
    for trial in tried
        .iter_mut()
        .filter(|trial| scheme.is_none() || trial.meets(gate))
    {
        bench.time(trial)?;
    }
    let back = prepared.ids.reversed();
    let kept = tried.iter().flat_map(|trial| &trial.kept);
    let labels = kept
        .filter_map(|&node| Some((node, model.node(back.node(node)?).label().into())))
        .collect();
    drop(bench);
    Ok(Conversion {
        prepared: prepared.model,
        original_bytes: stored_bytes(model),
        gate,
        tried,
        failed,
        chosen,
        labels,
        notes: prepared.notes,
    })
}

fn first_trial(
    bench: &mut Bench<'_>,
    scheme: Scheme,
    asked: &HashSet<NodeId>,
    is_run: bool,
) -> Result<Trial> {
    let mut trial = bench.convert(scheme, asked, 0)?;
    if trial.converted.is_empty() {
        let cause = if trial.kept.is_empty() {
            "it has no layer with a large float weight"
        } else {
            "all its layers are kept in float"
        };
        return Err(Error::input(format!(
            "there is nothing to convert to {scheme}, since {cause}"
        )));
    }
    if is_run {
        bench.judge(&mut trial)?;
    }
    Ok(trial)
}
