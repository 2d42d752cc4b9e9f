//! Tries other made-up inputs where the first ones stop a run, and names them if none will do.

use std::cell::Cell;

use super::inputs::{
    self, Fed, Inputs, Prepared, Samples, Sizing, Source, Subject, Values, Variant,
};
use super::job::{Feeder, Mode, RunRequest};
use super::report::{Failure, Report, Side};
use super::wording;
use crate::base::error::{Error, Result};
use crate::base::problem::Severity;
use crate::ir::{Graph, Node, Value, upstream};
use crate::loader::LoadedModel;
use crate::rewrite::simplify::sensitivity;

/// A size that can be cut into two, three, four or six equal parts.
const DIVISIBLE_SIZE: u64 = 12;

/// Does one job on an engine.
pub type Perform<'a> = &'a dyn Fn(&RunRequest, Feeder<'_>) -> Result<Report>;

pub struct Attempt {
    pub request: Inputs,
    pub run_request: RunRequest,
    pub fed: Vec<Fed>,
    pub report: Report,
}

/// The made-up inputs that may have stopped a run.
#[derive(Default)]
struct Suspects {
    by_size: Vec<String>,
    by_value: Vec<String>,
}

impl Attempt {
    pub fn make(prepared: Prepared, request: &Inputs, perform: Perform<'_>) -> Result<Self> {
        Ok(Self {
            request: request.clone(),
            report: perform(&prepared.run_request, &|_| None)?,
            run_request: prepared.run_request,
            fed: prepared.fed,
        })
    }

    /// `prepared` is the first sample. A comparison takes all, and ends up with the worst.
    fn over_samples(
        subjects: &[Subject<'_>],
        samples: &Samples,
        mut prepared: Prepared,
        request: &Inputs,
        perform: Perform<'_>,
    ) -> Result<Self> {
        let mode = prepared.run_request.mode.clone();
        if mode.takes_all_samples() {
            prepared.run_request.sample_count = samples.count();
        }
        let prepare = |index| {
            let request = samples.inputs(index)?.made_up_like(request);
            inputs::prepare(subjects, &request, mode.clone()).map_err(|it| samples.blame(index, it))
        };
        let fault = Cell::new(None);
        let report = perform(&prepared.run_request, &|index| {
            let prepared = prepare(index).map_err(|error| fault.set(Some(error)));
            Some(prepared.ok()?.run_request.feeds)
        });
        let report = fault.take().map_or(report, Err)?;
        if report.sample > 0 {
            prepared = prepare(report.sample)?;
        }
        Ok(Self {
            request: request.clone(),
            run_request: prepared.run_request,
            fed: prepared.fed,
            report,
        })
    }
}

/// Fails with why the run stopped early, if it did.
pub fn require_complete(
    models: &[&LoadedModel],
    samples: &Samples,
    fed: &[Fed],
    report: &Report,
) -> Result<()> {
    let Some(failure) = &report.failure else {
        return Ok(());
    };
    let mut cause = wording::failure(models[failure.side as usize], failure);
    if let Some(advice) = wording::picture_advice(fed)
        && !failure.is_refusal
    {
        cause = format!("{cause}. {advice}");
    }
    Err(samples.blame(failure.sample, Error::input(cause)))
}

/// The first attempt on which the first model runs, or else the first of all.
pub fn until_it_runs(
    subjects: &[Subject<'_>],
    samples: &Samples,
    mode: &Mode,
    perform: Perform<'_>,
) -> Result<Attempt> {
    let request = &samples.inputs(0)?;
    let stops = |attempt: &Attempt| {
        let failure = attempt.report.failure.as_ref();
        failure.is_some_and(|failure| failure.side == Side::First)
    };
    let prepare = |request: &Inputs| inputs::prepare(subjects, request, mode.clone());
    let mut first = {
        let prepared = prepare(request).map_err(|error| samples.blame(0, error))?;
        Attempt::over_samples(subjects, samples, prepared, request, perform)?
    };
    let Some(failure) = first.report.failure.as_mut() else {
        return Ok(first);
    };
    let suspects = suspects(subjects[failure.side as usize], failure, &first.fed);
    let mut names = [&suspects.by_size[..], &suspects.by_value].concat();
    names.sort();
    names.dedup();
    failure.made_up = names;
    if !stops(&first) {
        return Ok(first);
    }
    let mut others = Vec::new();
    if !suspects.by_value.is_empty() {
        others.extend([Values::Ones, Values::Zeros].map(|values| (request.sizing, values)));
    }
    if !suspects.by_size.is_empty() {
        let variants = [
            Variant::Larger,
            Variant::All(1),
            Variant::All(DIVISIBLE_SIZE),
        ]
        .map(|variant| request.sizing.with(variant));
        let sizings = Sizing::WINDOWS.into_iter().chain(variants);
        others.extend(sizings.map(|sizing| (sizing, request.values)));
    }
    for (sizing, values) in others {
        let other = Inputs {
            sizing,
            values,
            ..request.clone()
        };
        // Inputs that are too large for this machine only fail to help.
        if let Ok(prepared) = prepare(&other) {
            let attempt = Attempt::over_samples(subjects, samples, prepared, &other, perform)?;
            if !stops(&attempt) {
                return Ok(attempt);
            }
        }
    }
    Ok(first)
}

fn suspects(subject: Subject<'_>, failure: &Failure, fed: &[Fed]) -> Suspects {
    let model = subject.model;
    let Some(node) = failure.node.map(|node| model.node(node)) else {
        return Suspects::default();
    };
    let free = model.free_shapes();
    let fails_anyway = free
        .problems()
        .iter()
        .any(|problem| problem.severity() == Severity::Error && problem.node() == Some(node.id()));
    if failure.is_refusal || fails_anyway {
        return Suspects::default();
    }
    // Whether the node runs at all is up to those around it.
    let ends = || {
        let around = node.graph().scopes().filter_map(Graph::owner);
        around.chain([node]).flat_map(Node::reads)
    };
    let by_size = upstream(model, ends(), |_, _| true, |_| true);
    let reads_elements = |node: Node<'_>, slot| node.op().reads_elements(slot);
    let by_value = upstream(model, ends(), reads_elements, |_| true);
    let decides = sensitivity::to_rounding(model, free.view(None));
    let mut suspects = Suspects::default();
    let made_up = fed
        .iter()
        .filter(|fed| matches!(fed.source, Source::MadeUp(_)));
    let made_up: hashbrown::HashMap<_, _> = made_up.map(|fed| (&*fed.name, fed)).collect();
    let asked = model
        .shapes_under(subject.overrides)
        .unwrap_or(free.clone());
    let has_free_size = |input: Value<'_>| {
        let known = asked.type_of(input);
        known
            .shape()
            .is_none_or(|sizes| sizes.iter().any(|size| size.fixed().is_none()))
    };
    for input in model.main_graph().inputs() {
        let Some(fed) = made_up.get(input.name()) else {
            continue;
        };
        if by_size.has(input) && has_free_size(input) {
            suspects.by_size.push(fed.name.clone());
        }
        // A float stops a run only by way of a size, an index or a condition.
        let is_float = fed.known.dtype().is_some_and(|dtype| dtype.is_float());
        if by_value.has(input) && !is_float || by_size.has(input) && decides.has(input) {
            suspects.by_value.push(fed.name.clone());
        }
    }
    suspects
}
