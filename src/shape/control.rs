//! Nodes that run other graphs: calls of local functions, If, and operators that we do not know.

use super::call::BoundNode;
use super::driver::{InferencePass, Outputs};
use super::fact::{Content, Fact, Provenance};
use super::rules;
use super::scalar::Scalar;
use crate::base::problem::{Code, Severity};
use crate::ir::{AttributeValue, Function, Graph, Node};
use crate::shape::dim::Dim;

/// What becomes of the problems that are found in a body which may never run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reports {
    Keep,
    Discard,
}

impl Reports {
    pub fn keep_if(condition: bool) -> Self {
        if condition { Self::Keep } else { Self::Discard }
    }
}

impl<'a> InferencePass<'a> {
    /// `None` if the operator is unknown or cannot be followed.
    pub(super) fn control_flow(
        &mut self,
        node: Node<'a>,
        mut provenance: Provenance,
    ) -> Option<Outputs> {
        if let Some(follow) = rules::find_control(node) {
            if let Some(form) = rules::find_form(node) {
                self.apply(form, node, &mut provenance);
            }
            return follow(self, node);
        }
        let is_opaque = Fact {
            provenance: Provenance {
                is_opaque: true,
                ..provenance
            },
            ..Fact::default()
        };
        for graph in node.subgraphs() {
            let arguments = std::iter::repeat(is_opaque.clone());
            self.speculatively(Reports::Discard, |run| run.enter(node, graph, arguments));
        }
        None
    }

    pub(super) fn arguments(&self, node: Node<'a>) -> Vec<Fact> {
        node.inputs()
            .map(|port| self.fact(port.value()).clone())
            .collect()
    }

    pub(super) fn bound(&self, node: Node<'a>) -> BoundNode<'a, '_> {
        BoundNode {
            node,
            bindings: &self.bindings,
        }
    }

    pub(super) fn subgraph(&self, node: Node<'a>, name: &str) -> Option<Graph<'a>> {
        if let AttributeValue::Graph(id) = node.attribute(name)?.value() {
            Some(self.model.graph(id))
        } else {
            None
        }
    }

    pub(super) fn scalar(&self, fact: &Fact) -> Scalar {
        self.inference.first_element(self.model, fact)
    }

    /// Infers something that may never run.
    pub(super) fn speculatively<T>(
        &mut self,
        reports: Reports,
        infer: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let certain = std::mem::replace(&mut self.certain, false);
        let reported = self.problems.len();
        let limited = self.kernel_limits.len();
        let result = infer(self);
        self.certain = certain;
        if reports == Reports::Discard {
            self.kernel_limits.truncate(limited);
            for (problem, _) in self.problems.drain(reported..) {
                if problem.code == Code::BakedAxis {
                    problem.node.map(|node| self.baked.remove(&node));
                }
            }
        }
        result
    }

    pub(super) fn call(&mut self, node: Node<'a>, function: Function<'a>) -> Option<Outputs> {
        if self.calls.is_inside(self.current_call, function.id()) {
            return None;
        }
        let bindings = self.bound(node).passed_on();
        let arguments = self.arguments(node);
        let call = self.calls.open(self.current_call, node.id(), function);
        let outer = (
            self.current_call.replace(call),
            std::mem::replace(&mut self.bindings, bindings),
        );
        let outputs = self.enter(node, function.body(), arguments);
        (self.current_call, self.bindings) = outer;
        if outputs.is_some() {
            let values = function.value_range();
            self.visits_left = self.visits_left.saturating_sub(values.len() / 4);
            let facts = self.facts[values].iter_mut().map(std::mem::take);
            self.calls.close(call, facts.collect());
        }
        outputs
    }

    pub(super) fn infer_if(&mut self, node: Node<'a>) -> Option<Outputs> {
        let then = self.subgraph(node, "then_branch")?;
        let otherwise = self.subgraph(node, "else_branch")?;
        for branch in [then, otherwise] {
            self.set_run_count(branch, Dim::ONE);
        }
        let test = if self.assumptions.undecided {
            Scalar::UNKNOWN
        } else {
            self.scalar(self.arguments(node).first()?)
        };
        let condition = test.is_true(&self.dims);
        if let Some(condition) = condition.or(self.assumptions.assumed.get(&node.id()).copied()) {
            let (taken, skipped) = if condition {
                (then, otherwise)
            } else {
                (otherwise, then)
            };
            self.set_run_count(skipped, Dim::ZERO);
            self.speculatively(Reports::Discard, |run| run.enter(node, skipped, []));
            return self.enter(node, taken, []);
        }
        let reported = self.problems.len();
        let mut infer = |graph| {
            let before = self.problems.len();
            let outputs = self.speculatively(Reports::Keep, |run| run.enter(node, graph, []));
            let reports_error = self.problems[before..]
                .iter()
                .any(|(problem, _)| problem.severity == Severity::Error);
            let outputs = outputs?;
            let fails = reports_error || outputs.iter().any(|output| output.provenance.failed);
            Some((fails, outputs))
        };
        let (if_true, if_false) = (infer(then), infer(otherwise));
        let (then_fails, if_true) = if_true?;
        let (otherwise_fails, if_false) = if_false?;
        if then_fails == otherwise_fails || self.assumptions.undecided {
            let condition = test.condition(&self.dims);
            let either = |(a, b)| self.either(condition, a, b);
            return Some(if_true.iter().zip(&if_false).map(either).collect());
        }
        self.downgrade_errors(reported, "that branch is taken");
        self.set_run_count(if then_fails { then } else { otherwise }, Dim::ZERO);
        Some(if then_fails { if_false } else { if_true })
    }

    /// `yes` where a condition on sizes holds, and `no` elsewhere.
    fn either(&self, condition: Dim, yes: &Fact, no: &Fact) -> Fact {
        let choose = |(&yes, &no): (&Dim, &Dim)| self.dims.choose(condition, yes, no);
        let mut fact = yes.join(no);
        if let (Some(shape), Some(yes), Some(no)) = (&mut fact.shape, &yes.shape, &no.shape) {
            *shape = yes.iter().zip(no).map(choose).collect();
        }
        let integers = |fact: &Fact| {
            if !condition.is_known() || !fact.dtype?.is_integral() || yes.shape != no.shape {
                return None;
            }
            let elements = self.inference.elements(self.model, fact).ok()??;
            Some(Vec::from_iter(elements.iter().map(|element| element.dim())))
        };
        if let Some((yes, no)) = integers(yes).zip(integers(no)) {
            fact.content =
                Content::Elements(yes.iter().zip(&no).map(choose).map(Scalar::Int).collect());
        }
        fact
    }

    /// Turns the errors from index `reported` on into warnings, which matter only if `condition`.
    pub(super) fn downgrade_errors(&mut self, reported: usize, condition: &str) {
        for (problem, key) in self.problems[reported..]
            .iter_mut()
            .filter(|(problem, _)| problem.severity == Severity::Error)
        {
            problem.severity = Severity::Warning;
            problem.message = format!("{} This matters only if {condition}.", problem.message);
            // Its key must not hide a later report of a real error.
            for key in key.iter_mut() {
                key.push('?');
            }
        }
    }

    /// SequenceMap's results for each item in turn, if the items of all its sequences are known.
    fn map_items(
        &mut self,
        node: Node<'a>,
        body: Graph<'a>,
        arguments: &[Fact],
    ) -> Option<Outputs> {
        let count = arguments.first()?.as_sequence()?.items.as_ref()?.len();
        if count == 0 || !self.can_unroll(count) {
            return None;
        }
        let mut results = vec![Vec::new(); body.outputs().len()];
        for index in 0..count {
            let item = |argument: &Fact| match argument.as_sequence() {
                Some(sequence) => sequence.items.as_ref()?.get(index).cloned(),
                None => Some(argument.clone()),
            };
            let items: Option<Vec<_>> = arguments.iter().map(item).collect();
            let outputs = self.enter(node, body, items?)?;
            for (items, output) in results.iter_mut().zip(outputs) {
                items.push(output);
            }
        }
        Some(results.into_iter().map(Fact::sequence_of).collect())
    }

    pub(super) fn map_sequence(&mut self, node: Node<'a>) -> Option<Outputs> {
        let body = self.subgraph(node, "body")?;
        let arguments = self.arguments(node);
        let len = arguments
            .first()?
            .as_sequence()
            .map_or(Dim::UNKNOWN, |sequence| sequence.len);
        let items = arguments.iter().map(|argument| {
            argument
                .as_sequence()
                .map_or(argument, |sequence| &sequence.item)
                .clone()
        });
        self.set_run_count(body, len);
        let exact = self.speculatively(Reports::Discard, |run| {
            run.map_items(node, body, &arguments)
        });
        let outside = self.dims.fresh_count();
        let outputs = self.speculatively(Reports::Keep, |run| run.enter(node, body, items))?;
        let collected = |item: &Fact| Fact {
            provenance: item.provenance,
            ..Fact::sequence(self.loop_invariant(item, outside), len, None)
        };
        exact.or_else(|| Some(outputs.iter().map(collected).collect()))
    }

    /// Forgets the sizes that may differ between iterations: those with a fresh symbol newer than
    /// `outside`.
    pub(super) fn loop_invariant(&self, fact: &Fact, outside: u32) -> Fact {
        fact.without_fresh_sizes(&self.dims.table(), outside)
    }
}
