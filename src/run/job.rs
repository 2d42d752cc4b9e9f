//! What a run is asked for, and doing it from start to end.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::agreement::{self, Renamed};
use super::blame::{self, BlameRound, FirstRound, SecondRound};
use super::datum::{Content, Datum};
use super::engine::Engine;
use super::lockstep::Lockstep;
use super::pairing::Pairing;
use super::recorder::{Detail, Recorder};
use super::report::{Failure, Kept, Report, Side, Trace};
use super::seeds::Seeds;
use super::step_model;
use super::stepper::{RunContext, Stepped, Stepper, Watch};
use crate::ir::{DType, Type, Value, ValueId};
use crate::loader::LoadedModel;
use crate::weights::Array;

/// Outputs that reach this are as close as float32 leaves them after many steps.
pub const GOOD_DECIBELS: f64 = 80.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct RunRequest {
    /// For each model, its inputs. The array for a sequence is its only item.
    pub feeds: Vec<Vec<(ValueId, Array)>>,
    pub mode: Mode,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Mode {
    /// The statistics of every value, and the elements of these.
    Statistics {
        keep: Vec<ValueId>,
    },
    Compare {
        good_decibels: f64,
    },
    /// The elements of one value. With two models, those of its partner less its own.
    Fetch(ValueId),
    /// Whether the two models' outputs agree.
    Verify {
        renames: Vec<Renamed>,
    },
}

/// `models` has the first model, and the other if there is one.
pub fn perform(
    models: &[&LoadedModel],
    request: &RunRequest,
    engine: &dyn Engine,
    watch: Watch<'_>,
) -> Report {
    let nodes = |side: usize| models.get(side).map_or(0, |model| model.node_id_count());
    // Trying the suspects takes about two more runs of the first model.
    let rounds = if matches!(request.mode, Mode::Compare { .. }) {
        [3, 2]
    } else {
        [1, 1]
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
        _ => Recorder::new(Detail::Shapes, []),
    });
    let job = Job {
        models,
        request,
        context: &context,
        recorder: &recorder,
    };
    let mut report = Report {
        engine: engine.name(),
        ..Report::default()
    };
    let outcome = match request.mode {
        Mode::Statistics { ref keep } => job.statistics_of(keep, &mut report),
        Mode::Compare { good_decibels } => job.compare(good_decibels, &mut report),
        Mode::Fetch(value) => job.fetch(value, &mut report),
        Mode::Verify { ref renames } => job.verify(renames, &mut report),
    };
    report.failure = outcome.err();
    let (values, kept) = recorder.into_inner().close();
    report.values = values;
    report.kept.extend(kept);
    report
}

struct Job<'a> {
    models: &'a [&'a LoadedModel],
    request: &'a RunRequest,
    context: &'a RunContext<'a>,
    recorder: &'a RefCell<Recorder>,
}

impl<'a> Job<'a> {
    fn start<'b>(
        &self,
        side: Side,
        recorder: Option<&'b RefCell<Recorder>>,
        pinned: impl Iterator<Item = ValueId>,
    ) -> Stepped<Stepper<'b>>
    where
        'a: 'b,
    {
        let unpacked = |(input, array): &(ValueId, Array)| {
            let array = array.clone();
            let declared = self.models[side as usize].value(*input).declared_type();
            if !declared.is_some_and(Type::is_sequence) {
                return Ok((*input, array.into()));
            }
            let item = Content::Array(array);
            let results = self.context.engine.run(step_model::sequence_of(&item));
            let sequence = results.map_err(|error| failure(side, error))?.pop();
            let sequence = sequence.ok_or_else(|| failure(side, "it makes no sequence"))?;
            Ok((*input, Datum::new(sequence)))
        };
        let inputs = self.request.feeds[side as usize].iter().map(unpacked);
        let mut stepper = Stepper::new(self.models[side as usize], side, self.context);
        stepper.recorder = recorder;
        stepper.start(&inputs.collect::<Stepped<Vec<_>>>()?, pinned);
        Ok(stepper)
    }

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
        Ok(())
    }

    fn verify(&self, renames: &[Renamed], report: &mut Report) -> Stepped<()> {
        let mut results = [Vec::new(), Vec::new()];
        for side in [Side::First, Side::Other] {
            let mut stepper = self.start(side, None, std::iter::empty())?;
            stepper.trace = Some(Trace::default());
            results[side as usize] = stepper.finish()?;
            report.traces[side as usize] = stepper.trace.unwrap_or_default();
        }
        let models = [&**self.models[0], &**self.models[1]];
        report.checked = agreement::check(models, &results, renames, self.context.engine);
        Ok(())
    }

    fn compare(&self, good_decibels: f64, report: &mut Report) -> Stepped<()> {
        let pairing = Pairing::new([self.models[0], self.models[1]]);
        let mut lockstep = self.lockstep(&pairing, Some(self.recorder), FirstRound::default())?;
        let outcome = lockstep.run();
        let found = report.comparison.insert(lockstep.found);
        let outputs = outcome?;
        if found
            .worst_output()
            .is_none_or(|worst| worst.total.decibels() >= good_decibels)
        {
            return Ok(());
        }
        let mut tried = lockstep.round.judge(&outputs, &pairing);
        if let Some(second) = SecondRound::after(&tried, found, &outputs, &pairing) {
            let mut again = self.lockstep(&pairing, None, second)?;
            again.run()?;
            tried.extend(again.round.suspects);
        }
        let mut suspects = blame::most_harmful(tried);
        for suspect in &mut suspects {
            let value = self.models[0].value(suspect.value);
            suspect.readers = blame::narrowing_readers(value, found, &pairing);
        }
        found.suspects = suspects;
        found.needless_casts = blame::needless_casts(found, self.models[1]);
        Ok(())
    }

    fn lockstep<'b, I: BlameRound<'b>>(
        &self,
        pairing: &'b Pairing<'b>,
        recorder: Option<&'b RefCell<Recorder>>,
        round: I,
    ) -> Stepped<Lockstep<'b, I>>
    where
        'a: 'b,
    {
        let first = self.start(Side::First, recorder, pairing.paired())?;
        let other = self.start(Side::Other, None, pairing.partners())?;
        Ok(Lockstep::new(pairing, first, other, round))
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

    /// Runs no more than a value of the main graph needs.
    fn elements(&self, side: Side, value: Value<'a>) -> Stepped<Datum> {
        let recorder = RefCell::new(Recorder::new(Detail::Shapes, [value.id()]));
        let mut stepper = self.start(side, Some(&recorder), std::iter::empty())?;
        if value.graph().is_main() {
            stepper.reach(value)?;
        } else {
            stepper.finish()?;
        }
        let kept = recorder.borrow().kept(value.id()).cloned();
        let weight = || stepper.fetch(value, None).ok().flatten();
        kept.or_else(weight)
            .ok_or_else(|| failure(side, "the run does not reach it"))
    }
}

fn failure(side: Side, cause: impl ToString) -> Failure {
    Failure::new(side, None, cause)
}
