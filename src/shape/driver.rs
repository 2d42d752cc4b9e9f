//! One forward pass over a model, in execution order.

use std::sync::Arc;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::assumptions::Assumptions;
use super::baked::{self, PinState};
use super::call::{Bindings, Call};
use super::fact::{Fact, Provenance};
use super::inference::{FOLDING_BUDGET, FREE_ELEMENTS, Inference};
use super::open_sizes::OpenSizeTracker;
use super::overrides::{Overrides, Resolved};
use super::rules::Rule;
use super::shapes::{CallId, Calls, RunCounts, Shapes};
use super::strict::{self, Strict};
use crate::base::problem::{Code, Severity};
use crate::ir::{Graph, Model, Node, NodeId, Problem, Value};
use crate::ops::Property;
use crate::shape::dim::{Dim, Dims};

/// Node visits beyond one for each node, which function calls and loop passes use up.
const EXTRA_VISITS: usize = 1_000_000;
/// Subgraphs and calls inside one another.
const MAX_DEPTH: usize = 128;

/// The iterations of a loop that are followed one by one, where a summary is not enough.
const MAX_UNROLLED: usize = 4096;

pub type Outputs = SmallVec<[Fact; 1]>;

/// The state of one pass of inference.
pub struct InferencePass<'a> {
    pub model: &'a Model,
    pub inference: &'a Inference,
    pub assumptions: &'a Assumptions,
    strict: Option<Strict>,
    pub sizes: Resolved,
    pub dims: Dims,
    /// The fact of each value. The part for a function's body is scratch space, copied out after
    /// each call.
    pub facts: Vec<Fact>,
    pub calls: Calls,
    runs: RunCounts,
    pub current_call: Option<CallId>,
    pub bindings: Arc<Bindings<'a>>,
    /// Each problem with the key by which a repeat of it is dropped.
    pub problems: Vec<(Problem, Option<String>)>,
    pub kernel_limits: Vec<Problem>,
    pub baked: HashSet<NodeId>,
    pub pinned: PinState,
    /// The graph being inferred runs whenever the model does.
    pub certain: bool,
    depth: usize,
    pub visits_left: usize,
    gave_up_at: Option<NodeId>,
    disputed: std::cell::Cell<bool>,
    folding_left: usize,
    pub open: OpenSizeTracker,
    pub has_overrides: bool,
}

impl Inference {
    pub(super) fn run_with(
        &self,
        model: &Model,
        overrides: &Overrides,
        assumptions: &Assumptions,
    ) -> Shapes {
        let dims = Dims::default();
        let sizes = Resolved::new(model, &self.axes, overrides, &dims).ok();
        let mut run = InferencePass {
            model,
            inference: self,
            assumptions,
            strict: assumptions.strict.then(Strict::default),
            sizes: sizes.unwrap_or_else(|| Resolved::free(&self.axes, &dims)),
            dims,
            facts: vec![Fact::default(); model.value_id_count()],
            calls: Calls::default(),
            runs: RunCounts::new(),
            current_call: None,
            bindings: Arc::default(),
            problems: Vec::new(),
            kernel_limits: Vec::new(),
            baked: HashSet::new(),
            pinned: PinState::default(),
            certain: true,
            depth: 0,
            visits_left: 2 * model.node_id_count() + EXTRA_VISITS,
            gave_up_at: None,
            disputed: false.into(),
            folding_left: FOLDING_BUDGET,
            open: OpenSizeTracker::default(),
            has_overrides: !overrides.is_empty(),
        };
        for input in model.main_graph().inputs() {
            run.store(input, run.input_fact(input));
        }
        run.graph(model.main_graph());
        run.finish()
    }
}

impl<'a> InferencePass<'a> {
    fn finish(self) -> Shapes {
        let mut seen = HashSet::new();
        let first = self
            .problems
            .into_iter()
            .filter(|(problem, _)| baked::is_still_blamed(problem, &self.baked))
            .filter(|(_, key)| key.as_ref().is_none_or(|key| seen.insert(key.clone())));
        let mut problems: Vec<_> = first.map(|(problem, _)| problem).collect();
        problems.extend(self.gave_up_at.map(|node| {
            let message = "its calls or loops nest too deeply or expand too far, so what it \
                           returns is not inferred";
            Problem::at_node(Code::InferenceLimit, Severity::Note, node, message.into())
        }));
        let axis_sizes = self.sizes.axes.iter().map(|&(size, _)| size).collect();
        let numbering = self.open.finish(self.dims.fresh_count());
        let open_sizes = numbering.sizes.clone();
        if !self.has_overrides && *self.assumptions == Assumptions::default() {
            self.inference.numbering.get_or_init(|| numbering);
        }
        Shapes {
            open_sizes,
            table: self.dims.into_table(),
            facts: self.facts,
            calls: self.calls,
            problems,
            kernel_limits: self.kernel_limits,
            axis_sizes,
            pins: self.pinned.baked,
            runs: self.runs,
            is_disputed: self.disputed.get(),
        }
    }

    /// Unrolling a body is optional, so it must leave visits for the rest of the model.
    pub fn can_unroll(&self, steps: usize) -> bool {
        steps <= MAX_UNROLLED && self.visits_left > EXTRA_VISITS * 9 / 10
    }

    pub fn set_run_count(&mut self, graph: Graph<'_>, times: Dim) {
        self.runs.insert((self.current_call, graph.id()), times);
    }

    pub fn fact(&self, value: Value<'_>) -> &Fact {
        &self.facts[value.id().index()]
    }

    fn staleness(&self, value: Value<'_>) -> u32 {
        if self.model.edited.values.contains(&value.id()) {
            Provenance::RESHAPED
        } else {
            0
        }
    }

    /// Completes a fact and records it. Each unknown size becomes a symbol, so that it can
    /// propagate.
    pub fn store(&mut self, value: Value<'_>, mut fact: Fact) {
        if value.is_skipped() {
            return;
        }
        fact.provenance.overridden |= self.staleness(value);
        if fact.provenance.is_opaque && !fact.provenance.failed {
            self.fill_from_declared(value, &mut fact);
        }
        for size in fact
            .shape
            .iter_mut()
            .flatten()
            .filter(|size| **size == Dim::UNKNOWN && !fact.provenance.failed)
        {
            *size = self.dims.fresh();
        }
        if self.dims.fresh_count() > 0 {
            self.place_open_sizes(value, &mut fact);
        }
        match fact.owned_elements() {
            ..=FREE_ELEMENTS => {}
            owned_elements if owned_elements <= self.folding_left => {
                self.folding_left -= owned_elements
            }
            _ => fact = fact.without_elements(),
        }
        self.facts[value.id().index()] = fact;
    }

    fn graph(&mut self, graph: Graph<'a>) {
        for initializer in graph.initializers() {
            let mut fact = initializer.tensor().map(Fact::stored).unwrap_or_default();
            fact.provenance.overridden = self.staleness(initializer);
            self.facts[initializer.id().index()] = fact;
        }
        if self.assumptions.strict && !self.model.lists_weights_as_inputs() {
            for default in graph
                .formal_inputs()
                .filter(|input| input.tensor().is_some())
            {
                self.store(default, self.input_fact(default));
            }
        }
        for &node in graph.execution_order().iter() {
            self.node(self.model.node(node));
        }
    }

    /// Infers a subgraph or a function's body for `owner`, and returns its outputs.
    pub fn enter(
        &mut self,
        owner: Node<'a>,
        graph: Graph<'a>,
        arguments: impl IntoIterator<Item = Fact>,
    ) -> Option<Outputs> {
        let cost = 1
            + graph.nodes().len()
            + graph.formal_inputs().len()
            + graph.outputs().len()
            + graph.initializers().len();
        if self.depth >= MAX_DEPTH || self.visits_left < cost {
            self.gave_up_at.get_or_insert(owner.id());
            return None;
        }
        self.visits_left -= cost;
        self.depth += 1;
        let repeats = usize::from(owner.function().is_none() && !owner.is(Property::Branches));
        self.open.loops_around += repeats;
        let mut arguments = arguments.into_iter();
        for input in graph.formal_inputs() {
            self.store(input, arguments.next().unwrap_or_default());
        }
        self.graph(graph);
        self.depth -= 1;
        self.open.loops_around -= repeats;
        let outputs = graph.outputs();
        Some(outputs.map(|output| self.fact(output).clone()).collect())
    }

    fn node(&mut self, node: Node<'a>) {
        let mut provenance = node
            .reads()
            .fold(Provenance::default(), |provenance, value| {
                provenance.and(self.fact(value).provenance)
            });
        let mut outputs = match (node.function(), self.inference.rules[node.operator_index()]) {
            (None, Some(rule)) => Some(self.apply(rule, node, &mut provenance)),
            (Some(function), _) => self.call(node, function),
            (None, None) => self.control_flow(node, provenance),
        };
        provenance.is_opaque |= outputs.is_none();
        if let (Some(outputs), Some(_)) = (&mut outputs, &self.strict)
            && node.is(Property::Loops)
        {
            strict::allow_for_no_passes(&self.dims, node, outputs);
        }
        let mut outputs = outputs.into_iter().flatten();
        for &id in node.output_ids() {
            let mut fact = outputs.next().unwrap_or_default();
            fact.provenance = fact.provenance.and(provenance);
            fact.declared = false;
            self.store(self.model.value(id), fact);
        }
    }

    pub(super) fn apply(
        &mut self,
        rule: Rule,
        node: Node<'a>,
        provenance: &mut Provenance,
    ) -> Outputs {
        let mut call = Call {
            node,
            d: &self.dims,
            inference: self.inference,
            facts: &self.facts,
            bindings: &self.bindings,
            certain: self.certain,
            strict: self.strict.as_ref(),
            outputs: Outputs::new(),
            conflict: None.into(),
            kernel_limit: None.into(),
            pin: None.into(),
            is_opaque: false.into(),
            cautious: self.assumptions.cautious,
            disputed: &self.disputed,
        };
        rule.apply(&mut call);
        let Call {
            mut outputs,
            conflict,
            kernel_limit,
            pin,
            is_opaque,
            ..
        } = call;
        provenance.is_opaque |= is_opaque.get();
        if self.strict.is_some() {
            for output in &mut outputs {
                strict::forget_rounded(node, output);
            }
        }
        if let Some(conflict) = conflict.into_inner() {
            if !provenance.failed {
                self.report_conflict(node, &conflict);
            }
            provenance.failed = true;
            for output in &mut outputs {
                *output = Fact::tensor(output.dtype, None);
            }
        } else if let Some(pin) = pin.get() {
            self.report_pin(node, pin);
        }
        if node.is(Property::TakesTargetShape) {
            self.check_batch_mixing(node, &outputs);
        }
        if !provenance.failed
            && let Some(kernel_limit) = kernel_limit.into_inner()
        {
            self.report_kernel_limit(node, &kernel_limit);
        }
        outputs
    }
}
