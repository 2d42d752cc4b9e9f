//! Paddle's `while` and `conditional_block`, whose bodies read and write the outer variables by
//! name.
use hashbrown::HashMap;

use super::control::Reports;
use super::driver::{InferencePass, Outputs};
use super::fact::Fact;
use super::fixed_point::MAX_PASSES;
use crate::ir::{Graph, Node, Value};
use crate::shape::dim::Dim;

/// Some converters rename what a loop writes, and copy it back at the end.
fn variable(value: Value<'_>) -> &str {
    value.name().split("__Mangled_").next().unwrap_or_default()
}

impl<'a> InferencePass<'a> {
    /// The node's outputs, each from the body's output of the same name.
    fn written(
        &self,
        node: Node<'a>,
        body: Graph<'a>,
        finalise: impl Fn(Value<'a>, &Fact) -> Fact,
    ) -> Outputs {
        let inner: HashMap<_, _> = body.outputs().map(|value| (value.name(), value)).collect();
        let fact = |name| {
            inner
                .get(name)
                .map(|&value| finalise(value, self.fact(value)))
        };
        node.outputs()
            .map(|port| fact(port.value().name()).unwrap_or_default())
            .collect()
    }

    pub(super) fn conditional_block(&mut self, node: Node<'a>) -> Option<Outputs> {
        let body = node.subgraphs().next()?;
        let reported = self.problems.len();
        self.speculatively(Reports::Keep, |run| run.enter(node, body, []))?;
        self.downgrade_errors(reported, "that block runs");
        self.set_run_count(body, Dim::ONE);
        let before: HashMap<_, _> = node.reads().map(|value| (value.name(), value)).collect();
        Some(self.written(node, body, |value, fact| {
            before
                .get(value.name())
                .map_or_else(|| fact.clone(), |&old| self.fact(old).join(fact))
        }))
    }

    /// The variables that the body both reads and writes are widened, for its sake only, until they
    /// hold in every iteration.
    pub(super) fn while_block(&mut self, node: Node<'a>) -> Option<Outputs> {
        let body = node.subgraphs().next()?;
        let outside = self.dims.fresh_count();
        let written: HashMap<_, _> = body
            .nodes()
            .flat_map(Node::writes)
            .filter(|value| value.is_output())
            .map(|value| (variable(value), value))
            .collect();
        let carried: Vec<_> = body
            .captures()
            .filter_map(|outer| {
                let inner = *written.get(variable(outer))?;
                Some((outer, inner, self.fact(outer).clone()))
            })
            .collect();
        let mut widened: Vec<_> = carried
            .iter()
            .map(|(.., initial)| initial.without_elements())
            .collect();
        let mut converged = false;
        for pass in 0..MAX_PASSES {
            for (&(outer, ..), fact) in carried.iter().zip(&widened) {
                self.store(outer, fact.clone());
            }
            let reported = self.problems.len();
            let entered =
                self.speculatively(Reports::keep_if(pass == 0), |run| run.enter(node, body, []));
            self.downgrade_errors(reported, "the loop runs");
            let next: Vec<_> = carried
                .iter()
                .zip(&widened)
                .map(|(&(_, inner, _), old)| {
                    self.loop_invariant(&old.join(self.fact(inner)), outside)
                })
                .collect();
            converged = entered.is_some() && next == widened;
            if converged || entered.is_none() {
                break;
            }
            widened = next;
        }
        let finals: HashMap<_, _> = carried
            .iter()
            .map(|&(outer, ..)| variable(outer))
            .zip(widened)
            .collect();
        let outputs = self.written(node, body, |value, fact| {
            finals
                .get(variable(value))
                .cloned()
                .unwrap_or_else(|| self.loop_invariant(fact, outside))
        });
        for (outer, _, initial) in carried {
            self.facts[outer.id().index()] = initial;
        }
        let count = self.open_count(node).size;
        self.set_run_count(body, count);
        converged.then_some(outputs)
    }
}
