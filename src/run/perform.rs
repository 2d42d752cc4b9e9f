//! Does a request from start to end.

use std::cell::RefCell;

use super::advice::has_half;
use super::agreement::{self, Outcome, Renamed};
use super::compare::compare;
use super::conversion::jobs;
use super::datum::Datum;
use super::engine::Engine;
use super::job::{Feeder, Job, Mode, RunRequest, failure};
use super::pairing::Pairing;
use super::profile::{profile, timing};
use super::recorder::{Detail, Recorder};
use super::report::{Kept, Report, Side, Trace};
use super::seeds::Seeds;
use super::stepper::{RunContext, Stepped, Watch};
use super::{answers, batches};
use crate::ir::{DType, Value, ValueId};
use crate::loader::LoadedModel;
use crate::ops::Family;
use crate::weights::Array;

/// `models` has the first model, and the other if there is one.
pub fn perform(
    models: &[&LoadedModel],
    request: &RunRequest,
    engine: &dyn Engine,
    watch: Watch<'_>,
    feeder: Feeder<'_>,
) -> Report {
    let nodes = |side: usize| models.get(side).map_or(0, |model| model.node_id_count());
    let count = request.sample_count;
    let rounds = match request.mode {
        // Trying the suspects takes about two more runs of the first model.
        Mode::Compare { .. } => [2, 1].map(|further| 2 * count + further),
        Mode::Calibrate(_) => [count, 0],
        Mode::Judge => [2 * count; 2],
        // After each layer, half of the first model is left to run.
        Mode::Rank => [
            jobs::ranked_samples(models[0], count) * (3 + layer_count(models[0]) / 2),
            0,
        ],
        _ => [1, 1],
    };
    let context = RunContext {
        engine,
        watch,
        expected_steps: (rounds[0] * nodes(0) + rounds[1] * nodes(1)).max(1),
        steps: 0.into(),
        seeds: match *models {
            [first, other] => vec![Seeds::of(first), Seeds::like([first, other])],
            _ => models.iter().map(|model| Seeds::of(model)).collect(),
        },
    };
    let recorder = RefCell::new(match &request.mode {
        Mode::Statistics { keep } => Recorder::new(Detail::Statistics, keep.iter().copied()),
        // The advice against an overflow needs each value's range.
        Mode::Compare { .. } if models.iter().any(|model| has_half(model)) => {
            Recorder::new(Detail::Statistics, [])
        }
        _ => Recorder::new(Detail::Shapes, []),
    });
    let job = Job {
        models,
        request,
        feeds: &request.feeds,
        feeder,
        context: &context,
        recorder: &recorder,
    };
    let mut report = Report {
        engine: engine.name(),
        ..Report::default()
    };
    let outcome = match request.mode {
        Mode::Statistics { ref keep } => job.statistics_of(keep, &mut report),
        Mode::Compare { good_decibels } => compare(job, good_decibels, &mut report),
        Mode::Profile { runs, ref folder } => profile(job, runs, folder, &mut report),
        Mode::Calibrate(ref wanted) => jobs::calibrate(job, wanted, &mut report),
        Mode::Judge => jobs::judge(job, &mut report),
        Mode::Rank => jobs::rank(job, &mut report),
        Mode::Time => timing::measure(job, &[Side::First, Side::Other], None)
            .map(|found| report.timings = found),
        Mode::Fetch(value) => job.fetch(value, &mut report),
        Mode::Verify {
            ref renames,
            ref batch,
        } => job.verify(renames, batch.as_deref(), &mut report),
    };
    report.failure = outcome.err();
    let (values, kept) = recorder.into_inner().close();
    report.values = values;
    report.kept.extend(kept);
    report
}

fn layer_count(model: &LoadedModel) -> usize {
    let nodes = model.graphs().flat_map(|graph| graph.nodes());
    nodes
        .filter(|node| node.op().family == Family::Layer)
        .count()
}

impl<'a> Job<'a> {
    fn statistics_of(&self, keep: &[ValueId], report: &mut Report) -> Stepped<()> {
        let mut stepper = self.start(Side::First, Some(self.recorder), std::iter::empty())?;
        let outputs = stepper.finish()?;
        let taint = outputs.iter().flatten().find_map(Datum::full_taint);
        report.first_non_finite = taint.map(|taint| taint.origin);
        // Weights are listed only where they are asked for, or to blame.
        for weight in keep
            .iter()
            .chain(&report.first_non_finite)
            .map(|value| self.models[0].value(*value))
        {
            if weight.tensor().is_some()
                && !self.recorder.borrow().has_recorded(weight.id())
                && let Some(datum) = stepper.fetch(weight, None)?
            {
                self.recorder.borrow_mut().record(weight, &datum, &[]);
            }
        }
        answers::give(*self, &outputs, report)
    }

    fn verify(&self, renames: &[Renamed], batch: Option<&str>, report: &mut Report) -> Stepped<()> {
        let mut results = [Vec::new(), Vec::new()];
        for side in [Side::First, Side::Other] {
            let mut stepper = self.start(side, None, std::iter::empty())?;
            stepper.trace = Some(Trace::default());
            results[side as usize] = stepper.finish()?;
            report.traces[side as usize] = stepper.trace.unwrap_or_default();
        }
        let models = [&**self.models[0], &**self.models[1]];
        if let (Some(_), [before, after]) = (batch, &mut results) {
            batches::unstack(before, after);
        }
        report.checked = agreement::check(models, &results, renames, self.context.engine);
        let of_batch = batch
            .map(|batch| batches::check(*self, batch))
            .transpose()?;
        for mut found in of_batch.into_iter().flatten() {
            if let Outcome::Differs(how) = &mut found.outcome {
                how.insert_str(0, "in a batch, against single runs, ");
            }
            if let Some(own) = report
                .checked
                .iter_mut()
                .find(|own| own.output[1] == found.output[1])
            {
                own.outcome = own.outcome.clone().and(found.outcome);
            }
        }
        Ok(())
    }

    fn fetch(&self, wanted: ValueId, report: &mut Report) -> Stepped<()> {
        let value = self.models[0].value(wanted);
        let datum = self.elements(Side::First, value)?;
        let ours = datum
            .array()
            .ok_or_else(|| failure(Side::First, "it is no tensor"))?;
        let array = match *self.models {
            [first, other] => self.difference(&Pairing::new([first, other]), value, ours)?,
            _ => ours.clone(),
        };
        report.kept.push(Kept {
            value: wanted,
            array,
        });
        Ok(())
    }

    fn difference(&self, pairing: &Pairing<'a>, value: Value<'a>, ours: &Array) -> Stepped<Array> {
        let unpaired = || failure(Side::Other, "it has no partner of the same shape");
        let partner = pairing.partner(value).ok_or_else(unpaired)?;
        let theirs = self.elements(Side::Other, partner.value)?;
        let is_alike = |theirs: &&Array| theirs.dims == ours.dims && theirs.dtype != DType::String;
        let theirs = theirs.array().filter(is_alike).ok_or_else(unpaired)?;
        let differences = ours.chunks().flat_map(|range| {
            let (mut a, mut b) = (Vec::new(), Vec::new());
            ours.numbers_into(range.clone(), &mut a);
            theirs.numbers_into(range, &mut b);
            let real = |stored| {
                partner
                    .quantisation
                    .map_or(stored, |known| known.real(stored))
            };
            a.into_iter()
                .zip(b)
                .map(move |(a, b)| if a == real(b) { 0.0 } else { real(b) - a })
        });
        Array::of_numbers(DType::Float32, ours.dims.clone(), differences).ok_or_else(unpaired)
    }
}
