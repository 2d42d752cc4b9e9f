//! Runs on a stand-in engine. Models are in ONNX's text form, and the answers are worked out by hand.

mod blame;
mod figures;
mod inputs;
mod pairing;
pub mod samples;
pub mod stand_in;
mod stepping;

use super::inputs::{Inputs, Subject, prepare};
use super::report::{Report, ValueStats};
use super::{Mode, perform};
use crate::ir::ValueId;
use crate::loader::{LoadedModel, Loader};
use stand_in::StandIn;

pub fn text(graph: &str) -> String {
    format!("<ir_version: 10, opset_import: [\"\": 21, \"local\": 1]>\n{graph}")
}

pub fn model(graph: &str) -> LoadedModel {
    Loader::new().load_bytes(text(graph).into_bytes()).unwrap()
}

fn request(inputs: &[(&str, &str)]) -> Inputs {
    let assignments = inputs
        .iter()
        .map(|&(name, text)| (name.into(), text.into()));
    Inputs {
        assignments: assignments.collect(),
        ..Inputs::default()
    }
}

pub fn report(
    models: &[&LoadedModel],
    inputs: &[(&str, &str)],
    mode: Mode,
    engine: &StandIn,
) -> Report {
    let subjects: Vec<_> = models.iter().copied().map(Subject::of).collect();
    let prepared = prepare(&subjects, &request(inputs), mode).unwrap();
    perform(models, &prepared.run_request, engine, &|_| true, &|_| None)
}

fn survey(model: &LoadedModel, inputs: &[(&str, &str)]) -> Report {
    report(
        &[model],
        inputs,
        Mode::Statistics { keep: Vec::new() },
        &StandIn::default(),
    )
}

fn name(model: &LoadedModel, value: Option<ValueId>) -> Option<&str> {
    Some(model.value(value?).name())
}

fn stats<'r>(model: &LoadedModel, report: &'r Report, name: &str) -> &'r ValueStats {
    let found = report
        .values
        .iter()
        .find(|stats| model.value(stats.value).name() == name);
    found.unwrap_or_else(|| panic!("no {name}; {:?}", report.failure))
}

fn bounds(model: &LoadedModel, report: &Report, name: &str) -> [f64; 2] {
    let of = stats(model, report, name).statistics.unwrap();
    [of.min, of.max]
}
