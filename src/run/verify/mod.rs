//! Whether a rewritten model returns what the original does.

mod coverage;
mod trials;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashSet;

use super::agreement::{Inconclusive, Outcome};
use super::attempts::{self, Attempt, Perform};
use super::inputs::{self, Fed, Inputs, Samples, Sizing, Subject, Variant};
use super::job::{Mode, RunRequest};
use super::report::{Failure, Side};
use crate::base::error::Result;
use crate::ir::ValueId;
use crate::loader::LoadedModel;
pub use coverage::Coverage;
use coverage::Reached;

/// Whether the original means anything at other sizes than the usual ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    Any,
    Usual,
}

pub enum Verdict {
    /// A model does not run on these inputs.
    Stops(Failure, Vec<Fed>),
    /// These outputs differ in these ways, on these inputs.
    Differs(Vec<(String, String)>, Vec<Fed>),
    Agrees(Evidence),
}

pub struct Evidence {
    /// `None` if no output has shown anything.
    pub largest_difference: Option<f64>,
    /// How many sets of input shapes both models have run on.
    pub sizes: usize,
    /// The outputs that have shown nothing on any input.
    pub blank: Vec<(String, Inconclusive)>,
    /// `None` if every part of both models has run, and has shown in an output.
    pub coverage: Option<Coverage>,
}

struct Verification<'a> {
    subjects: [Subject<'a>; 2],
    mode: Mode,
    perform: Perform<'a>,
    /// Digests of the inputs that were tried.
    tried: HashSet<u64>,
    sizes: HashSet<Vec<String>>,
    outcomes: BTreeMap<[ValueId; 2], Outcome>,
    reached: [Reached<'a>; 2],
}

/// `request` has the inputs that the user gave. The rest are made up in many ways.
pub fn verify(
    models: [&LoadedModel; 2],
    request: &Inputs,
    mode: Mode,
    sizes: Sizes,
    perform: Perform<'_>,
) -> Result<Verdict> {
    let mut verification = Verification {
        subjects: models.map(Subject::of),
        mode,
        perform,
        tried: HashSet::new(),
        sizes: HashSet::new(),
        outcomes: BTreeMap::new(),
        reached: Default::default(),
    };
    let samples = Samples::open(request, models[0])?;
    let first = attempts::until_it_runs(
        &verification.subjects,
        &samples,
        &verification.mode,
        perform,
    )?;
    verification.tried.insert(digest(&first.run_request));
    let usual = first.request.clone();
    if let Some(verdict) = verification.record(first) {
        return Ok(verdict);
    }
    for index in 1..samples.count() {
        let request = samples.inputs(index)?.made_up_like(&usual);
        let prepared = inputs::prepare(&verification.subjects, &request, verification.mode.clone());
        let prepared = prepared.map_err(|error| samples.blame(index, error))?;
        if let Some(verdict) = verification.record(Attempt::make(prepared, &request, perform)?) {
            return Ok(verdict);
        }
    }
    let mut requests = vec![trials::wide(&usual)];
    if sizes == Sizes::Any {
        requests.extend(trials::of_sizes(models[0], &usual));
    }
    for request in requests {
        if let Some(verdict) = verification.try_on(&request)? {
            return Ok(verdict);
        }
    }
    // A branch may need a cache with something in it, or the whole window of a sound.
    let mut sizings = vec![usual.sizing];
    if sizes == Sizes::Any {
        sizings.push(usual.sizing.with(Variant::Batched));
        sizings.extend(Sizing::WINDOWS);
    }
    let found = verification.try_missed_branches(usual, &sizings)?;
    Ok(found.unwrap_or_else(|| Verdict::Agrees(verification.evidence())))
}

fn digest(run_request: &RunRequest) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (_, array) in run_request.feeds.iter().flatten() {
        (array.dtype, &array.dims, array.bytes()).hash(&mut hasher);
        array
            .strings()
            .into_iter()
            .flat_map(|all| all.iter())
            .for_each(|text| text.hash(&mut hasher));
    }
    hasher.finish()
}

impl Verification<'_> {
    /// Fills the inputs that decide each If with what would take the branch that has not run.
    fn try_missed_branches(
        &mut self,
        usual: Inputs,
        sizings: &[Sizing],
    ) -> Result<Option<Verdict>> {
        let missed = |own: &Self| trials::fillings(own.subjects[0].model, &own.reached[0].graphs);
        let mut starts = vec![usual];
        while let Some(start) = starts.pop() {
            for filling in missed(self) {
                let is_set = start.fillings.iter().any(|(name, _)| *name == filling.0);
                if is_set || !missed(self).contains(&filling) {
                    continue;
                }
                let graphs_before = self.reached[0].graphs.len();
                let mut request = start.clone();
                request.fillings.push(filling);
                for &sizing in sizings {
                    request.sizing = sizing;
                    if let Some(verdict) = self.try_on(&request)? {
                        return Ok(Some(verdict));
                    }
                    // The branch that it has opened may hold another If.
                    if self.reached[0].graphs.len() > graphs_before {
                        starts.push(request);
                        break;
                    }
                }
            }
        }
        Ok(None)
    }

    /// `None` unless the result is wrong on these inputs. Those that the original does not take
    /// count for nothing.
    fn try_on(&mut self, request: &Inputs) -> Result<Option<Verdict>> {
        let Ok(prepared) = inputs::prepare(&self.subjects, request, self.mode.clone()) else {
            return Ok(None);
        };
        if !self.tried.insert(digest(&prepared.run_request)) {
            return Ok(None);
        }
        let attempt = Attempt::make(prepared, request, self.perform)?;
        let failure = attempt.report.failure.as_ref();
        if failure.is_some_and(|failure| failure.side == Side::First) {
            return Ok(None);
        }
        Ok(self.record(attempt))
    }

    /// `None` if both models have run and no output differs.
    fn record(&mut self, Attempt { fed, report, .. }: Attempt) -> Option<Verdict> {
        if let Some(failure) = report.failure {
            return Some(Verdict::Stops(failure, fed));
        }
        let mut differences = Vec::new();
        for checked in report.checked {
            if let Outcome::Differs(how) = &checked.outcome {
                let name = self.subjects[0].model.value(checked.output[0]).name();
                differences.push((name.into(), how.clone()));
            }
            let key = checked.output;
            let earlier = self.outcomes.remove(&key);
            let outcome = earlier.into_iter().fold(checked.outcome, Outcome::and);
            self.outcomes.insert(key, outcome);
        }
        if !differences.is_empty() {
            return Some(Verdict::Differs(differences, fed));
        }
        for (reached, trace) in self.reached.iter_mut().zip(report.traces) {
            reached.graphs.extend(trace.graphs);
            reached.values.extend(trace.values);
        }
        self.sizes
            .insert(fed.iter().map(|fed| fed.known.to_string()).collect());
        None
    }

    fn evidence(mut self) -> Evidence {
        let models = self.subjects.map(|subject| subject.model);
        let mut largest_difference = None::<f64>;
        let mut blank = Vec::new();
        let has_inputs = models[0].main_graph().formal_inputs().len() > 0;
        for (outputs, outcome) in self.outcomes {
            let outcome = match outcome {
                // With no inputs, there is nothing else that the output could be.
                Outcome::Inconclusive(Inconclusive::Empty | Inconclusive::Zero) if !has_inputs => {
                    Outcome::Agrees(0.0)
                }
                outcome => outcome,
            };
            match outcome {
                Outcome::Agrees(difference) => {
                    largest_difference = Some(difference.max(largest_difference.unwrap_or(0.0)));
                }
                Outcome::Inconclusive(why) => {
                    blank.push((models[0].value(outputs[0]).name().into(), why))
                }
                Outcome::Differs(_) => {}
            }
            for (side, reached) in self.reached.iter_mut().enumerate() {
                let output = models[side].value(outputs[side]);
                reached.outputs.push(output);
                if matches!(outcome, Outcome::Agrees(_)) {
                    reached.shown_outputs.push(output);
                }
            }
        }
        Evidence {
            largest_difference,
            sizes: self.sizes.len(),
            blank,
            coverage: coverage::of(models, &self.reached),
        }
    }
}
