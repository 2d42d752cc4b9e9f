//! Decides which step of a conversion does the most harm.
//!
//! A step's own error only makes it a suspect: that of a mean near zero looks bad and changes
//! nothing. So each suspect's result is put into the first model, which then runs on to its outputs.

use hashbrown::HashSet;

use super::control::Arguments;
use super::masks::{self, Role};
use super::pairing::{Pairing, Partner, element_readers};
use super::report::{Comparison, Pair, Suspect};
use super::stepper::Stepper;
use crate::ir::{Model, Node, NodeId, Value, ValueId};
use crate::ops::Property;

const MAX_SUSPECTS: usize = 4;
const MAX_FURTHER_SUSPECTS: usize = 24;
/// The error is then a hundredth of the signal.
const PLAINLY_WRONG_DECIBELS: f64 = 40.0;
/// Between harms that are closer than this, the step's own error decides.
const TIE_DECIBELS: f64 = 1.0;
const MAX_STEP_NODES: usize = 32;
const MAX_FAULTS: usize = 8;
/// Steps whose own errors are this close may have one fault. One that is this far off is an outlier.
const LIKE_DECIBELS: f64 = 10.0;
/// Above this, an error is that of float32.
const EXACT_DECIBELS: f64 = 100.0;

struct Candidate<'a> {
    value: Value<'a>,
    local_decibels: f64,
    /// The first model, with this step's result replaced by the other's.
    perturbed: Stepper<'a>,
}

impl Candidate<'_> {
    /// `outputs` are those of the first model, untouched.
    fn try_out(mut self, outputs: &Arguments, pairing: &Pairing<'_>) -> Suspect {
        Suspect {
            value: self.value.id(),
            local_decibels: self.local_decibels,
            // A result that makes the model fail does all the harm there is.
            harm_decibels: match self.perturbed.finish() {
                Ok(harmed) => worst_decibels(outputs, &harmed),
                Err(_) => f64::NEG_INFINITY,
            },
            nodes: step_nodes(self.value, pairing),
            repeats: Vec::new(),
            is_outlier: false,
            to_exclude: Vec::new(),
            cause: None,
        }
    }
}

/// Is shown each step's own error, and a way to make the first model suffer it.
pub trait BlameRound<'a> {
    fn offer(
        &mut self,
        value: Value<'a>,
        local_decibels: f64,
        perturbed: impl FnOnce() -> Option<Stepper<'a>>,
    );
}

/// Holds the steps with the most error of their own until the true outputs are known: worst first,
/// and the earliest on a tie.
#[derive(Default)]
pub struct FirstRound<'a>(Vec<Candidate<'a>>);

impl FirstRound<'_> {
    pub fn judge(self, outputs: &Arguments, pairing: &Pairing<'_>) -> Vec<Suspect> {
        self.0
            .into_iter()
            .map(|candidate| candidate.try_out(outputs, pairing))
            .collect()
    }
}

impl<'a> BlameRound<'a> for FirstRound<'a> {
    fn offer(
        &mut self,
        value: Value<'a>,
        local_decibels: f64,
        perturbed: impl FnOnce() -> Option<Stepper<'a>>,
    ) {
        let is_as_bad = |other: &&Candidate<'_>| other.local_decibels <= local_decibels;
        let rank = self.0.iter().take_while(is_as_bad).count();
        // In a loop, a value stands for its worst pass.
        let is_listed = self.0[..rank].iter().any(|other| other.value == value);
        if rank == MAX_SUSPECTS || is_listed || local_decibels == f64::INFINITY {
            return;
        }
        if let Some(perturbed) = perturbed() {
            self.0.retain(|other| other.value != value);
            self.0.insert(
                rank,
                Candidate {
                    value,
                    local_decibels,
                    perturbed,
                },
            );
            self.0.truncate(MAX_SUSPECTS);
        }
    }
}

/// Tries the next worst steps, each as it comes.
pub struct SecondRound<'a> {
    wanted: HashSet<ValueId>,
    outputs: &'a Arguments,
    pairing: &'a Pairing<'a>,
    pub suspects: Vec<Suspect>,
}

impl<'a> SecondRound<'a> {
    /// Tries every step that has an error of its own.
    pub fn of_all(outputs: &'a Arguments, pairing: &'a Pairing<'a>) -> Self {
        Self {
            wanted: pairing.paired().collect(),
            outputs,
            pairing,
            suspects: Vec::new(),
        }
    }

    /// `None` unless the outputs are plainly wrong, and those `tried` do not account for that or
    /// may hide a fault of another kind.
    pub fn after(
        tried: &[Suspect],
        found: &Comparison,
        outputs: &'a Arguments,
        pairing: &'a Pairing<'a>,
    ) -> Option<Self> {
        let output = found.output_decibels();
        let is_untried = |pair: &&Pair| tried.iter().all(|suspect| suspect.value != pair.value);
        let finite = found
            .pairs
            .iter()
            .filter(|pair| pair.local.decibels().is_finite());
        let mut next: Vec<_> = finite
            .filter(is_untried)
            .map(|pair| (pair.value, pair.local.decibels()))
            .collect();
        next.sort_by(|a, b| a.1.total_cmp(&b.1));
        let known = most_harmful(tried.to_vec(), found, pairing);
        if known.iter().any(Suspect::is_gross) {
            let limit = outlier_limit(found);
            let mut kinds: Vec<_> = tried
                .iter()
                .map(|it| (it.value, it.local_decibels))
                .collect();
            next.retain(|&step| {
                let is_new = step.1 < limit
                    && kinds.len() < MAX_FURTHER_SUSPECTS
                    && !kinds.iter().any(|&kind| are_alike(kind, step, pairing));
                kinds.extend(is_new.then_some(step));
                is_new
            });
        } else if tried.iter().any(|suspect| suspect.matters_at(output)) {
            return None;
        }
        next.truncate(MAX_FURTHER_SUSPECTS);
        (output < PLAINLY_WRONG_DECIBELS && !next.is_empty()).then(|| Self {
            wanted: next.iter().map(|&(value, _)| value).collect(),
            outputs,
            pairing,
            suspects: Vec::new(),
        })
    }
}

/// The own error below which a step is far worse than the better of those that round at all.
fn outlier_limit(found: &Comparison) -> f64 {
    let all = found.pairs.iter().map(|pair| pair.local.decibels());
    let mut rounding: Vec<_> = all.filter(|&figure| figure < EXACT_DECIBELS).collect();
    rounding.sort_by(f64::total_cmp);
    let usual = rounding.get(rounding.len() * 2 / 3).copied();
    usual.unwrap_or(EXACT_DECIBELS) - LIKE_DECIBELS
}

/// Whether two steps, each with its own error, are the same one in two layers.
fn are_alike(a: (ValueId, f64), b: (ValueId, f64), pairing: &Pairing<'_>) -> bool {
    if a.1 == f64::NEG_INFINITY || b.1 == f64::NEG_INFINITY {
        return a.1 == b.1;
    }
    let kind = |value| {
        let (node, _) = pairing.models[0].value(value).producer()?;
        Some((node.op_type(), node.name().replace(char::is_numeric, "")))
    };
    (a.1.max(0.0) - b.1.max(0.0)).abs() <= LIKE_DECIBELS && kind(a.0) == kind(b.0)
}

impl<'a> BlameRound<'a> for SecondRound<'a> {
    fn offer(
        &mut self,
        value: Value<'a>,
        local_decibels: f64,
        perturbed: impl FnOnce() -> Option<Stepper<'a>>,
    ) {
        if local_decibels != f64::INFINITY
            && self.wanted.remove(&value.id())
            && let Some(perturbed) = perturbed()
        {
            let candidate = Candidate {
                value,
                local_decibels,
                perturbed,
            };
            self.suspects
                .push(candidate.try_out(self.outputs, self.pairing));
        }
    }
}

/// The faults that do the most harm, the worst first. One that is in many layers is listed once.
pub fn most_harmful(
    mut tried: Vec<Suspect>,
    found: &Comparison,
    pairing: &Pairing<'_>,
) -> Vec<Suspect> {
    tried.sort_by(|a, b| a.local_decibels.total_cmp(&b.local_decibels));
    let limit = outlier_limit(found);
    let mut listed = HashSet::new();
    let mut suspects = Vec::new();
    while let Some(worst) = tried.iter().map(Suspect::harm).min_by(f64::total_cmp)
        && suspects.len() < MAX_FAULTS
    {
        let next = tried
            .iter()
            .position(|it| it.harm() <= worst + TIE_DECIBELS);
        let mut suspect = tried.remove(next.unwrap_or(0));
        listed.insert(suspect.value);
        let own = (suspect.value, suspect.local_decibels);
        let is_harmless = |value| {
            tried
                .iter()
                .any(|it| it.value == value && !it.matters_at(worst))
        };
        let steps = found
            .pairs
            .iter()
            .map(|pair| (pair.value, pair.local.decibels()));
        let alike = steps.filter(|&step| are_alike(own, step, pairing) && !is_harmless(step.0));
        let alike: Vec<_> = alike
            .map(|(value, _)| pairing.models[0].value(value))
            .collect();
        let new: Vec<_> = alike
            .into_iter()
            .filter(|value| listed.insert(value.id()))
            .collect();
        // What only inherits an overflow is part of the same fault.
        let broken: HashSet<_> = new.iter().map(|value| value.id()).chain([own.0]).collect();
        let is_inherited = |value: Value<'_>| {
            let mut reads = value
                .producer()
                .into_iter()
                .flat_map(|(node, _)| node.reads());
            own.1 == f64::NEG_INFINITY && reads.any(|read| broken.contains(&read.id()))
        };
        suspect.repeats = new
            .iter()
            .filter(|it| !is_inherited(**it))
            .map(|it| it.id())
            .collect();
        suspect.is_outlier = own.1 < limit;
        for value in [pairing.models[0].value(own.0)].into_iter().chain(new) {
            suspect.to_exclude.extend(step_nodes(value, pairing));
            // A converter narrows a value for any reader that it converts.
            if own.1 == f64::NEG_INFINITY || pairing.partner(value).is_some_and(Partner::is_rounded)
            {
                suspect
                    .to_exclude
                    .extend(element_readers(value).map(|reader| reader.id()));
            }
        }
        tried.retain(|other| !listed.contains(&other.value));
        suspects.push(suspect);
    }
    suspects
}

fn worst_decibels(exact: &Arguments, harmed: &Arguments) -> f64 {
    let decibels = exact.iter().zip(harmed).filter_map(|(exact, harmed)| {
        let exact = exact.as_ref()?.array()?;
        let harmed = harmed.as_ref()?.array()?;
        if exact.dims != harmed.dims {
            return Some(f64::NEG_INFINITY);
        }
        Some(masks::distance(exact, harmed, None, Role::Output).decibels())
    });
    decibels.fold(f64::INFINITY, f64::min)
}

/// The nodes since the last paired values. A subgraph's input is rounded for its readers.
fn step_nodes(value: Value<'_>, pairing: &Pairing<'_>) -> Vec<NodeId> {
    let Some((last, _)) = value.producer() else {
        return value.consumers().map(|(reader, _)| reader.id()).collect();
    };
    let mut nodes: Vec<Node<'_>> = vec![last];
    let mut listed = HashSet::new();
    let mut next = 0;
    while let Some(node) = nodes.get(next).copied()
        && next < MAX_STEP_NODES
    {
        let inner = node
            .reads()
            .filter(|&read| pairing.partner(read).is_none() && !pairing.is_constant(read));
        let producers = inner.filter_map(|read| Some(read.producer()?.0));
        nodes.extend(producers.filter(|producer| listed.insert(producer.id())));
        next += 1;
    }
    nodes.iter().rev().map(|node| node.id()).collect()
}

/// onnxruntime's converter leaves such pairs between the nodes that it keeps in float32.
pub fn needless_casts(found: &Comparison, other: &Model) -> Vec<String> {
    let cast_of = |pair: &Pair| {
        let narrowed = other.value(pair.partner);
        let (cast, _) = narrowed.producer()?;
        let is_cast = |node: Node<'_>| node.is(Property::Converts);
        let is_undone = !narrowed.is_output() && element_readers(narrowed).all(is_cast);
        (pair.local.is_broken() && is_cast(cast) && is_undone).then(|| cast.label().into())
    };
    let mut pairs = found.pairs.iter();
    match pairs
        .find(|pair| Some(pair.value) == found.culprit())
        .and_then(cast_of)
    {
        Some(_) => found.pairs.iter().filter_map(cast_of).collect(),
        None => Vec::new(),
    }
}
