//! Decides which step of a conversion does the most harm.
//!
//! A step's own error only makes it a suspect: that of a mean near zero looks bad and changes
//! nothing. So each suspect's result is put into the first model, which then runs on to its outputs.

use hashbrown::HashSet;

use super::control::Arguments;
use super::deviation::{Deviation, Role};
use super::pairing::Pairing;
use super::report::{NodeRef, Suspect};
use super::stepper::Stepper;
use crate::ir::{Node, Value};

const MAX_SUSPECTS: usize = 4;
/// Between harms that are closer than this, the step's own error decides.
const TIE_DECIBELS: f64 = 1.0;
const MAX_STEP_NODES: usize = 32;

struct Candidate<'a> {
    value: Value<'a>,
    local_decibels: f64,
    /// The first model, with this step's result replaced by the other's.
    tampered: Stepper<'a>,
}

/// The steps with the most error of their own, worst first and the earliest on a tie.
#[derive(Default)]
pub struct Candidates<'a>(Vec<Candidate<'a>>);

impl<'a> Candidates<'a> {
    pub fn offer(
        &mut self,
        value: Value<'a>,
        local_decibels: f64,
        tampered: impl FnOnce() -> Option<Stepper<'a>>,
    ) {
        let is_as_bad = |other: &&Candidate<'_>| other.local_decibels <= local_decibels;
        let rank = self.0.iter().take_while(is_as_bad).count();
        // In a loop, a value stands for its worst pass.
        let is_listed = self.0[..rank].iter().any(|other| other.value == value);
        if rank == MAX_SUSPECTS || is_listed || local_decibels == f64::INFINITY {
            return;
        }
        if let Some(tampered) = tampered() {
            self.0.retain(|other| other.value != value);
            self.0.insert(
                rank,
                Candidate {
                    value,
                    local_decibels,
                    tampered,
                },
            );
            self.0.truncate(MAX_SUSPECTS);
        }
    }

    /// `outputs` are those of the first model, untouched.
    pub fn judge(self, outputs: &Arguments, pairing: &Pairing<'a>) -> Vec<Suspect> {
        let tried = self.0.into_iter().map(|mut candidate| Suspect {
            value: candidate.value.id().into(),
            local_decibels: candidate.local_decibels,
            // A result that makes the model fail does all the harm there is.
            harm_decibels: match candidate.tampered.finish() {
                Ok(harmed) => worst_decibels(outputs, &harmed),
                Err(_) => f64::NEG_INFINITY,
            },
            nodes: step_nodes(candidate.value, pairing),
        });
        let mut waiting: Vec<_> = tried.collect();
        let mut suspects = Vec::new();
        // At 0 dB nothing is left of the output, so lower figures are no worse.
        let harm = |suspect: &Suspect| suspect.harm_decibels.max(0.0);
        while let Some(worst) = waiting.iter().map(harm).min_by(f64::total_cmp) {
            let next = waiting
                .iter()
                .position(|suspect| harm(suspect) <= worst + TIE_DECIBELS);
            suspects.push(waiting.remove(next.unwrap_or(0)));
        }
        suspects
    }
}

fn worst_decibels(exact: &Arguments, harmed: &Arguments) -> f64 {
    let decibels = exact.iter().zip(harmed).filter_map(|(exact, harmed)| {
        let exact = exact.as_ref()?.array()?;
        let harmed = harmed.as_ref()?.array()?;
        if exact.dims != harmed.dims {
            return Some(f64::NEG_INFINITY);
        }
        let mut deviation = Deviation::default();
        deviation.add(exact, harmed, None, Role::Output);
        Some(deviation.decibels())
    });
    decibels.fold(f64::INFINITY, f64::min)
}

/// The nodes since the last paired values. A subgraph's input is rounded for its readers.
fn step_nodes(value: Value<'_>, pairing: &Pairing<'_>) -> Vec<NodeRef> {
    let Some((last, _)) = value.producer() else {
        return value
            .consumers()
            .map(|(reader, _)| reader.id().into())
            .collect();
    };
    let mut nodes: Vec<Node<'_>> = vec![last];
    let mut listed = HashSet::new();
    let mut next = 0;
    while let Some(node) = nodes.get(next).copied().filter(|_| next < MAX_STEP_NODES) {
        let inner = node
            .reads()
            .filter(|&read| pairing.partner(read).is_none() && !pairing.is_constant(read));
        let producers = inner.filter_map(|read| Some(read.producer()?.0));
        nodes.extend(producers.filter(|producer| listed.insert(producer.id())));
        next += 1;
    }
    nodes.iter().rev().map(|node| node.id().into()).collect()
}
