//! A comparison from start to end: the outputs over all samples, then each value on the worst one.

use super::blame::{self, BlameRound, FirstRound, SecondRound};
use super::causes;
use super::figures::Figures;
use super::job::Job;
use super::lockstep::Lockstep;
use super::pairing::Pairing;
use super::recorder::Recorder;
use super::report::{Comparison, Failure, NoSession, Report, Side};
use super::sessions::{self, Measured, Purpose};
use super::stepper::Stepped;

/// A value counts as astray if it comes this near to the session's outputs.
const ASTRAY_DECIBELS: f64 = 12.0;

pub fn compare(job: Job<'_>, good_decibels: f64, report: &mut Report) -> Stepped<()> {
    let Measured {
        outputs,
        no_session,
        failure,
        ..
    } = sessions::measure(job, Purpose::Comparing)?;
    let found = report.comparison.insert(Comparison {
        outputs,
        no_session,
        ..Comparison::default()
    });
    let of_session = match &found.no_session {
        Some(NoSession::Failed(failure)) => Some(failure),
        _ => None,
    };
    let failed = failure
        .as_ref()
        .or(of_session)
        .map(|failure| failure.sample);
    let sample = failed.unwrap_or_else(|| found.worst_sample());
    report.sample = sample;
    let feeds = job.sample(sample)?;
    let job = job.on(&feeds);
    let at_sample = |failure| Failure { sample, ..failure };
    match *job.models {
        [first, other] => step_through(job, &Pairing::new([first, other]), good_decibels, found)
            .map_err(at_sample)?,
        _ if failed.is_some()
            && let Some(failure) = job.failure_in_steps(Side::First) =>
        {
            return Err(at_sample(failure));
        }
        _ => {}
    }
    if let Some(failure) = failure {
        return Err(failure);
    }
    let astray = found
        .outputs
        .iter()
        .find(|output| output.is_worse_in_session());
    if let Some(figure) = astray.map(|output| output.decibels())
        && figure < good_decibels
        // On the CPU, float16 differs at every node.
        && !(job.has_half() && job.request.session.is_on_cpu())
    {
        let decibels = figure.max(0.0) + ASTRAY_DECIBELS;
        found.divergence = sessions::divergence(job, job.last_side(), decibels);
    }
    Ok(())
}

fn step_through<'a>(
    job: Job<'a>,
    pairing: &'a Pairing<'a>,
    good_decibels: f64,
    found: &mut Comparison,
) -> Stepped<()> {
    let mut lockstep = lockstep(job, pairing, Some(job.recorder), FirstRound::default())?;
    let outcome = lockstep.run();
    found.pairs = lockstep.found.pairs;
    found.unpaired_outputs = lockstep.found.unpaired_outputs;
    let outputs = outcome?;
    let pairs = found.pairs.iter().filter(|pair| pair.is_output);
    let totals: hashbrown::HashMap<_, _> = pairs.map(|pair| (pair.value, pair.total)).collect();
    found.outputs.retain_mut(|output| {
        let Some(&distance) = totals.get(&output.value) else {
            return false;
        };
        output.stepped.get_or_insert(Figures {
            distance,
            ..Figures::default()
        });
        true
    });
    let mut stepped = found
        .outputs
        .iter()
        .filter_map(|output| output.stepped.as_ref());
    if stepped.all(|figures| figures.distance.decibels() >= good_decibels) {
        return Ok(());
    }
    let mut tried = lockstep.round.judge(&outputs, pairing);
    if let Some(second) = SecondRound::after(&tried, found, &outputs, pairing) {
        let mut again = self::lockstep(job, pairing, None, second)?;
        again.run()?;
        tried.extend(again.round.suspects);
    }
    found.suspects = blame::most_harmful(tried, found, pairing);
    for position in found.named_suspects() {
        found.suspects[position].cause = causes::find(job, pairing, &found.suspects[position]);
    }
    found.needless_casts = blame::needless_casts(found, job.models[1]);
    Ok(())
}

pub fn lockstep<'a, I: BlameRound<'a>>(
    job: Job<'a>,
    pairing: &'a Pairing<'a>,
    recorder: Option<&'a std::cell::RefCell<Recorder>>,
    round: I,
) -> Stepped<Lockstep<'a, I>> {
    let first = job.start(Side::First, recorder, pairing.paired())?;
    let other = job.start(Side::Other, None, pairing.partners())?;
    Ok(Lockstep::new(pairing, first, other, round))
}
