//! Runs two models side by side, and measures each pair of values as it appears.
//!
//! The other model runs twice: as it is, and with each paired value put right after it has been
//! measured, so that every step has exact inputs. Both follow the first model's order.

use hashbrown::{HashMap, HashSet};

use super::blame::BlameRound;
use super::control::Arguments;
use super::datum::Datum;
use super::masks::{self, Role};
use super::pairing::{Pairing, Partner};
use super::report::{Comparison, Pair, Unpaired};
use super::stepper::{Stepped, Stepper};
use crate::inspect::dequantise::Quantisation;
use crate::ir::{DType, Graph, Node, Value, ValueId};
use crate::weights::{Distance, Mismatch};

pub struct Lockstep<'a, I> {
    pairing: &'a Pairing<'a>,
    first: Stepper<'a>,
    other: Stepper<'a>,
    corrected: Stepper<'a>,
    pub found: Comparison,
    positions: HashMap<ValueId, usize>,
    pub round: I,
    /// The exact value does not fit its partner's type, so its readers had no exact input.
    overflowed: HashSet<ValueId>,
}

impl<'a, I: BlameRound<'a>> Lockstep<'a, I> {
    /// Both have been started, with the paired values pinned.
    pub fn new(pairing: &'a Pairing<'a>, first: Stepper<'a>, other: Stepper<'a>, round: I) -> Self {
        Self {
            pairing,
            first,
            corrected: other.clone(),
            other,
            found: Comparison::default(),
            positions: HashMap::new(),
            round,
            overflowed: HashSet::new(),
        }
    }

    /// Returns the first model's outputs.
    pub fn run(&mut self) -> Stepped<Arguments> {
        let main = self.first.graph();
        self.walk(main)?;
        let outputs = self.first.finish()?;
        for (output, datum) in main.outputs().zip(&outputs) {
            if !self.positions.contains_key(&output.id()) {
                let unpaired = self.unpaired(output, datum.as_ref())?;
                self.found.unpaired_outputs.push(unpaired);
            }
        }
        Ok(outputs)
    }

    fn unpaired(&mut self, output: Value<'a>, datum: Option<&Datum>) -> Stepped<Unpaired> {
        let fault = |reason: String| Unpaired {
            value: output.id(),
            reason,
            is_fault: true,
        };
        let Some(partner) = self.pairing.partner(output) else {
            return Ok(fault("the other model has no such output".into()));
        };
        let theirs = self.other.reach(partner.value)?;
        let known = |datum: Option<&Datum>| datum.map(|datum| datum.content.known());
        Ok(match known(datum).zip(known(theirs.as_ref())) {
            Some((ours, theirs)) if ours.dtype().or(theirs.dtype()).is_some() => fault(format!(
                "it is {ours} in the first model and {theirs} in the other"
            )),
            _ => Unpaired {
                is_fault: false,
                ..fault("it is no tensor that is computed".into())
            },
        })
    }

    fn walk(&mut self, graph: Graph<'a>) -> Stepped<()> {
        for input in graph.inputs() {
            self.measure(input)?;
        }
        for &id in graph.execution_order().iter() {
            let node = graph.model.node(id);
            self.walk_inside(node)?;
            for value in node.writes() {
                self.measure(value)?;
            }
        }
        Ok(())
    }

    /// Takes all three through the passes of a node with subgraphs, for as long as they agree.
    fn walk_inside(&mut self, node: Node<'a>) -> Stepped<()> {
        let Some(theirs) = self.pairing.matching.node(0, node) else {
            return Ok(());
        };
        if !self.first.enter(node)? {
            return Ok(());
        }
        let entered = [self.other.enter(theirs)?, self.corrected.enter(theirs)?];
        while entered == [true; 2]
            && let Some(graph) = self.first.next_pass()?
            && self.other.next_pass()?.is_some()
            && self.corrected.next_pass()?.is_some()
        {
            self.walk(graph)?;
        }
        self.first.leave()?;
        for (stepper, has_entered) in [&mut self.other, &mut self.corrected]
            .into_iter()
            .zip(entered)
        {
            if has_entered {
                stepper.leave()?;
            }
        }
        Ok(())
    }

    fn measure(&mut self, value: Value<'a>) -> Stepped<()> {
        let Some(partner) = self.pairing.partner(value) else {
            return Ok(());
        };
        let exact = self.first.reach(value)?;
        let total = self.other.reach(partner.value)?;
        let local = self.corrected.reach(partner.value)?;
        let duplicates = partner
            .duplicates
            .iter()
            .map(|&duplicate| Ok((duplicate, self.corrected.reach(duplicate)?)));
        let duplicates = duplicates.collect::<Stepped<Vec<_>>>()?;
        self.first.release(value);
        for held in partner.values() {
            self.other.release(held);
            self.corrected.release(held);
        }
        let (Some(exact), Some(local)) = (exact, local) else {
            return Ok(());
        };
        let Some(own) = self.record(value, partner, &exact, total.as_ref(), &local) else {
            return Ok(());
        };
        // Both models get the same inputs, so rounding one is part of the step that reads it.
        if value.graph().is_main() && value.producer().is_none() {
            return Ok(());
        }
        self.suspect(value, partner, own, &exact, &local);
        self.correct(partner.value, &local, &exact, partner.quantisation);
        for (duplicate, held) in duplicates
            .iter()
            .filter_map(|(duplicate, held)| Some((*duplicate, held.as_ref()?)))
        {
            self.correct(duplicate, held, &exact, None);
        }
        Ok(())
    }

    /// Gives `value` the `exact` elements, in the type of those that it has `held`.
    fn correct(
        &mut self,
        value: Value<'a>,
        held: &Datum,
        exact: &Datum,
        quantisation: Option<Quantisation>,
    ) {
        let corrected =
            held.array()
                .zip(exact.array())
                .and_then(|(held, array)| match quantisation {
                    Some(quantisation) => quantisation.quantise(array, held.dtype).map(Datum::from),
                    None if array.dtype == held.dtype => Some(exact.clone()),
                    None => array
                        .converted(held.dtype, |number| number)
                        .map(Datum::from),
                });
        if let Some(corrected) = corrected {
            self.corrected.replace(value, corrected);
        }
    }

    /// Returns the step's own error, unless the two cannot be compared.
    fn record(
        &mut self,
        value: Value<'a>,
        partner: &Partner<'a>,
        exact: &Datum,
        total: Option<&Datum>,
        local: &Datum,
    ) -> Option<Distance> {
        let is_output = value.is_output() && value.graph().is_main();
        let role = if is_output { Role::Output } else { Role::Inner };
        let deviation = |theirs: &Datum| {
            let (ours, theirs) = exact.array().zip(theirs.array())?;
            let are_both_text_or_neither =
                (ours.dtype == DType::String) == (theirs.dtype == DType::String);
            (ours.dims == theirs.dims && are_both_text_or_neither)
                .then(|| masks::distance(ours, theirs, partner.quantisation, role))
        };
        let own = deviation(local)?;
        let position = *self
            .positions
            .entry(value.id())
            .or_insert(self.found.pairs.len());
        if position == self.found.pairs.len() {
            self.found.pairs.push(Pair {
                value: value.id(),
                partner: partner.value.id(),
                is_output,
                total: Distance::default(),
                local: Distance::default(),
            });
        }
        let pair = &mut self.found.pairs[position];
        pair.local.merge(own);
        // Earlier error may have changed a size that depends on data, or the branch that is taken.
        pair.total
            .merge(total.and_then(deviation).unwrap_or(Mismatch::Sizes.into()));

        Some(own)
    }

    fn suspect(
        &mut self,
        value: Value<'a>,
        partner: &Partner<'a>,
        own: Distance,
        exact: &Datum,
        local: &Datum,
    ) {
        if own.is_broken() {
            let mut reads = value
                .producer()
                .into_iter()
                .flat_map(|(node, _)| node.reads());
            let is_inherited = reads.any(|read| self.overflowed.contains(&read.id()));
            self.overflowed.insert(value.id());
            if is_inherited {
                return;
            }
        }
        self.round.offer(value, own.decibels(), || {
            let exact = exact.array()?;
            let real = |stored| {
                partner
                    .quantisation
                    .map_or(stored, |known| known.real(stored))
            };
            let is_ready = partner.quantisation.is_none() && local.array()?.dtype == exact.dtype;
            let result = if is_ready {
                local.clone()
            } else {
                local.array()?.converted(exact.dtype, real)?.into()
            };
            let mut perturbed = self.first.clone();
            perturbed.recorder = None;
            perturbed.unpin_all();
            perturbed.replace(value, result);
            Some(perturbed)
        });
    }
}
