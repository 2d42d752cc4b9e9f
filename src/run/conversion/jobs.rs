//! What a conversion has an engine do: calibrate, judge a result, and rank its layers.

use crate::loader::LoadedModel;
use crate::rewrite::precision::Calibration;
use crate::run::advice::weight_bytes;
use crate::run::blame::SecondRound;
use crate::run::compare::lockstep;
use crate::run::job::Job;
use crate::run::pairing::Pairing;
use crate::run::report::{Comparison, Failure, Report, Side};
use crate::run::sessions::{self, Purpose};
use crate::run::stepper::Stepped;

/// With fewer samples, calibration needs them all.
const LEAST_TO_HOLD_OUT: usize = 12;
const HELD_OUT_PERIOD: usize = 6;
/// Ranking runs the model once for each layer, so a larger one is ranked on fewer samples.
const MAX_RANKED_SAMPLES: u64 = 4;
const RANKED_BYTES: u64 = 200 << 20;

/// Whether a sample is kept from calibration, so that the result can be judged on it.
pub fn is_held_out(sample: usize, count: usize) -> bool {
    count >= LEAST_TO_HOLD_OUT && sample % HELD_OUT_PERIOD == HELD_OUT_PERIOD - 1
}

fn for_each_sample(
    job: Job<'_>,
    samples: impl Iterator<Item = usize>,
    mut work: impl FnMut(Job<'_>) -> Stepped<()>,
) -> Stepped<()> {
    for sample in samples {
        work(job.on(&job.sample(sample)?)).map_err(|failure| Failure { sample, ..failure })?;
    }
    Ok(())
}

pub fn calibrate(job: Job<'_>, wanted: &Calibration, report: &mut Report) -> Stepped<()> {
    job.recorder.borrow_mut().calibration = Some(wanted.clone());
    let count = job.request.sample_count;
    for_each_sample(
        job,
        (0..count).filter(|&sample| !is_held_out(sample, count)),
        |job| {
            job.start(Side::First, Some(job.recorder), std::iter::empty())?
                .finish()
                .map(drop)
        },
    )?;
    report.calibration = job.recorder.borrow_mut().calibration.take();
    Ok(())
}

pub fn judge(job: Job<'_>, report: &mut Report) -> Stepped<()> {
    let count = job.request.sample_count;
    let measured = sessions::measure(job, Purpose::Judging(&|sample| is_held_out(sample, count)))?;
    let found = report.comparison.insert(Comparison {
        outputs: measured.outputs,
        held_out: measured.held_out,
        no_session: measured.no_session,
        ..Comparison::default()
    });
    report.sample = found.worst_sample();
    measured.failure.map_or(Ok(()), Err)
}

pub fn ranked_samples(model: &LoadedModel, count: usize) -> usize {
    count.min((RANKED_BYTES / weight_bytes(model).max(1)).clamp(1, MAX_RANKED_SAMPLES) as usize)
}

/// Puts each step's result from the other model into the first, and measures the outputs.
pub fn rank(job: Job<'_>, report: &mut Report) -> Stepped<()> {
    let count = job.request.sample_count;
    let ranked = ranked_samples(job.models[0], count);
    for_each_sample(
        job,
        (0..ranked).map(|index| index * count / ranked),
        |job| {
            let pairing = Pairing::new([job.models[0], job.models[1]]);
            let outputs = job.start(Side::First, None, std::iter::empty())?.finish()?;
            let mut both = lockstep(job, &pairing, None, SecondRound::of_all(&outputs, &pairing))?;
            both.run()?;
            let tried = both.round.suspects.iter();
            report.harms.extend(
                tried.map(|suspect| (suspect.value, noise(suspect.harm_decibels) / ranked as f64)),
            );
            Ok(())
        },
    )
}

/// The error's power as a share of the signal's. A result that is not finite counts as very large.
pub fn noise(decibels: f64) -> f64 {
    10_f64.powf(-decibels.max(-60.0) / 10.0)
}
