//! One model, part of the way through a run.
//!
//! Values are computed when they are asked for, and dropped after their last reader. A node with
//! subgraphs is entered and taken through its passes, so that a second model can keep in step.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::control::{Arguments, Control, FIRST_PLAIN_SCAN, may_be_stepped};
use super::datum::{Content, Datum};
use super::engine::Engine;
use super::optionals;
use super::recorder::Recorder;
use super::report::{Failure, Side, Trace};
use super::seeds::Seeds;
use super::step_model::{Argument, Bindings, Writer, bindings_within};
use crate::base::error::{ErrorKind, Result};
use crate::base::text::{grouped, join};
use crate::ir::{Graph, Node, NodeId, Value, ValueId};
use crate::loader::LoadedModel;
use crate::ops::Property;
use crate::weights::Array;

/// Passes through loop bodies and functions together, beyond one for each node. A loop may be endless.
const MAX_PASSES: usize = 100_000;
const MAX_NESTING: usize = 128;

pub type Stepped<T> = std::result::Result<T, Failure>;

/// The node that is about to run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position {
    pub side: Side,
    /// `None` in a whole session.
    pub node: Option<NodeId>,
    /// The share of the job that is done, roughly.
    pub share: f64,
}

/// The run stops if it returns false.
pub type Watch<'a> = &'a dyn Fn(Position) -> bool;

/// What the steppers of one job share.
pub struct RunContext<'a> {
    pub engine: &'a dyn Engine,
    pub watch: Watch<'a>,
    pub expected_steps: usize,
    pub steps: Cell<usize>,
    /// For each model.
    pub seeds: Vec<Seeds>,
}

impl RunContext<'_> {
    /// Announces work on a whole model, which counts as so many steps.
    pub fn pass(&self, side: Side, steps: usize) -> Stepped<()> {
        self.announce(side, None, steps)
    }

    fn announce(&self, side: Side, node: Option<NodeId>, steps: usize) -> Stepped<()> {
        let done = self.steps.replace(self.steps.get() + steps);
        let share = (done as f64 / self.expected_steps as f64).min(0.99);
        if (self.watch)(Position { side, node, share }) {
            Ok(())
        } else {
            Err(Failure::new(side, node, "the run was cancelled"))
        }
    }
}

/// A node that has been entered.
#[derive(Clone)]
struct Visit<'a> {
    node: Node<'a>,
    control: Control<'a>,
    bindings: Rc<Bindings<'a>>,
    is_in_pass: bool,
}

/// A clone shares the elements of the live values, and can go on by itself.
#[derive(Clone)]
pub struct Stepper<'a> {
    model: &'a LoadedModel,
    side: Side,
    context: &'a RunContext<'a>,
    pub recorder: Option<&'a RefCell<Recorder>>,
    /// These values count as having one more reader, until they are [released](Self::release).
    pinned: Rc<HashSet<ValueId>>,
    live: HashMap<ValueId, Datum>,
    /// The inputs of a function that its call leaves out.
    absent: HashSet<ValueId>,
    readers_left: Vec<u32>,
    is_done: Vec<bool>,
    visits: Vec<Visit<'a>>,
    passes: usize,
    /// Filled in during the run, unless it is `None`.
    pub trace: Option<Trace>,
}

impl<'a> Stepper<'a> {
    pub fn new(model: &'a LoadedModel, side: Side, context: &'a RunContext<'a>) -> Self {
        Self {
            model,
            side,
            context,
            recorder: None,
            pinned: Rc::default(),
            live: HashMap::new(),
            absent: HashSet::new(),
            readers_left: vec![0; model.value_id_count()],
            is_done: vec![false; model.node_id_count()],
            visits: Vec::new(),
            passes: 0,
            trace: None,
        }
    }

    pub fn start(&mut self, inputs: &[(ValueId, Datum)], pinned: impl Iterator<Item = ValueId>) {
        self.pinned = Rc::new(pinned.collect());
        self.open(self.model.main_graph());
        for (input, datum) in inputs {
            self.store(self.model.value(*input), datum.clone(), &[]);
        }
    }

    /// The graph that is running.
    pub fn graph(&self) -> Graph<'a> {
        let innermost = self.visits.iter().rfind(|visit| visit.is_in_pass);
        innermost.map_or(self.model.main_graph(), |visit| visit.control.graph)
    }

    /// A pinned value of the running graph, computed if need be.
    pub fn reach(&mut self, value: Value<'a>) -> Stepped<Option<Datum>> {
        if value.graph() != self.graph() {
            return Ok(None);
        }
        if let Some((producer, _)) = value.producer() {
            self.run(producer)?;
        }
        Ok(self.live.get(&value.id()).cloned())
    }

    pub fn replace(&mut self, value: Value<'a>, datum: Datum) {
        if let Some(live) = self.live.get_mut(&value.id()) {
            *live = datum;
        }
    }

    /// Says that one reader of `value` has had it.
    pub fn release(&mut self, value: Value<'a>) {
        if value.graph() == self.graph() {
            let left = &mut self.readers_left[value.id().index()];
            *left = left.saturating_sub(1);
            if *left == 0 {
                self.live.remove(&value.id());
            }
        }
    }

    /// Lets go of all that is held only because it is pinned.
    pub fn unpin_all(&mut self) {
        for &value in std::mem::take(&mut self.pinned).iter() {
            let is_to_come = |(node, _): (Node<'_>, usize)| !self.is_done[node.id().index()];
            let value = self.model.value(value);
            if value.producer().is_some_and(is_to_come) {
                self.release(value);
            }
        }
    }

    /// Runs a node of the running graph, after all that it needs, unless it has run.
    pub fn run(&mut self, node: Node<'a>) -> Stepped<()> {
        if !self.is_done[node.id().index()] {
            self.run_producers(node)?;
            self.execute(node)?;
        }
        Ok(())
    }

    /// Runs on to the end from wherever it is, and gives the model's outputs.
    pub fn finish(&mut self) -> Stepped<Arguments> {
        while !self.visits.is_empty() {
            self.leave()?;
        }
        self.outputs()
    }

    /// Whether the node is now waiting for its [passes](Self::next_pass), after which it must be
    /// [left](Self::leave).
    pub fn enter(&mut self, node: Node<'a>) -> Stepped<bool> {
        if !may_be_stepped(node) || node.graph() != self.graph() || self.is_done[node.id().index()]
        {
            return Ok(false);
        }
        self.run_producers(node)?;
        if self.visits.len() == MAX_NESTING {
            let cause = format!("calls and subgraphs may be nested {MAX_NESTING} deep at most");
            return Err(self.failure(node, cause));
        }
        let arguments = node
            .inputs()
            .map(|port| self.fetch(port.value(), Some(node)));
        let arguments = arguments.collect::<Stepped<Vec<_>>>()?;
        let Some(control) = Control::start(node, &arguments, &self.bindings()) else {
            return Ok(false);
        };
        self.visits.push(Visit {
            node,
            control,
            bindings: bindings_within(node, &self.bindings()),
            is_in_pass: false,
        });
        Ok(true)
    }

    /// Completes the entered node's pass, if it is in one, and opens the next.
    pub fn next_pass(&mut self) -> Stepped<Option<Graph<'a>>> {
        self.complete_pass()?;
        let Some(visit) = self.visits.last_mut() else {
            return Ok(None);
        };
        let Some(inputs) = visit.control.next_inputs() else {
            return Ok(None);
        };
        visit.is_in_pass = true;
        let (node, graph) = (visit.node, visit.control.graph);
        self.announce(node)?;
        self.passes += 1;
        if self.passes > MAX_PASSES + self.model.node_id_count() {
            let limit = grouped(MAX_PASSES);
            return Err(self.failure(
                node,
                format!("a run may make {limit} passes through loops and calls"),
            ));
        }
        if let Some(trace) = &mut self.trace {
            trace.graphs.insert(graph.id());
        }
        self.open(graph);
        let mut inputs = inputs.into_iter();
        for formal in graph.formal_inputs() {
            match inputs.next().flatten() {
                Some(datum) => self.store(formal, datum.clone(), &[&datum]),
                None => drop(self.absent.insert(formal.id())),
            }
        }
        Ok(Some(graph))
    }

    /// Makes the entered node's remaining passes, and takes its results.
    pub fn leave(&mut self) -> Stepped<()> {
        while self.next_pass()?.is_some() {}
        let Some(Visit { node, control, .. }) = self.visits.pop() else {
            return Ok(());
        };
        let results = control
            .results()
            .map_err(|error| self.failure(node, error))?;
        for (port, result) in node.outputs().zip(results) {
            if let Some(datum) = result
                && !port.value().is_skipped()
            {
                self.store(port.value(), datum.clone(), &[&datum]);
            }
        }
        self.retire(node);
        Ok(())
    }

    fn complete_pass(&mut self) -> Stepped<()> {
        if !self.visits.last().is_some_and(|visit| visit.is_in_pass) {
            return Ok(());
        }
        let outputs = self.outputs()?;
        for value in self.graph().defined() {
            self.live.remove(&value.id());
            self.absent.remove(&value.id());
        }
        let Some(visit) = self.visits.last_mut() else {
            return Ok(());
        };
        visit.is_in_pass = false;
        let node = visit.node;
        visit
            .control
            .take_outputs(outputs)
            .map_err(|error| self.failure(node, error))
    }

    /// The outputs of the running graph. With a recorder, its other nodes run too.
    fn outputs(&mut self) -> Stepped<Arguments> {
        let graph = self.graph();
        if self.recorder.is_some() {
            // A constant waits for its first reader, so that it is not held until then.
            let reads_data = |node: &Node<'_>| node.reads().any(|value| value.tensor().is_none());
            for node in graph.nodes().filter(reads_data).chain(graph.nodes()) {
                self.run(node)?;
            }
        }
        for output in graph.outputs() {
            self.reach(output)?;
        }
        graph
            .outputs()
            .map(|output| self.fetch(output, graph.owner()))
            .collect()
    }

    fn open(&mut self, graph: Graph<'a>) {
        for value in graph.defined() {
            self.readers_left[value.id().index()] = self.pinned.contains(&value.id()).into();
        }
        for node in graph.nodes() {
            self.is_done[node.id().index()] = false;
        }
        let reads = graph.nodes().flat_map(Node::reads).chain(graph.outputs());
        for value in reads.filter(|value| value.graph() == graph) {
            self.readers_left[value.id().index()] += 1;
        }
    }

    /// Keeps its own stack, since a chain may be a million nodes long.
    fn run_producers(&mut self, node: Node<'a>) -> Stepped<()> {
        let graph = node.graph();
        let producers = move |node: Node<'a>| {
            let local = node.reads().filter(move |value| value.graph() == graph);
            local.filter_map(|value| Some(value.producer()?.0))
        };
        let mut started = HashSet::new();
        let mut stack = vec![(node, producers(node))];
        while let Some((top, waiting)) = stack.last_mut() {
            let top = *top;
            match waiting.find(|producer| !self.is_done[producer.id().index()]) {
                Some(next) if next == node || !started.insert(next.id()) => {
                    return Err(self.failure(next, "it depends on its own result"));
                }
                Some(next) => stack.push((next, producers(next))),
                None if top == node => break,
                None => {
                    stack.pop();
                    self.execute(top)?;
                }
            }
        }
        Ok(())
    }

    fn execute(&mut self, node: Node<'a>) -> Stepped<()> {
        if self.enter(node)? {
            return self.leave();
        }
        self.announce(node)?;
        match node.writes().find(|value| value.tensor().is_some()) {
            Some(constant) => {
                if let Some(datum) = self.fetch(constant, Some(node))? {
                    self.store(constant, datum, &[]);
                }
            }
            None => self.compute(node)?,
        }
        self.retire(node);
        Ok(())
    }

    fn compute(&mut self, node: Node<'a>) -> Stepped<()> {
        let mut given = HashSet::new();
        let mut arguments = Vec::new();
        for value in node.reads().filter(|value| given.insert(value.id())) {
            let datum = self.fetch(value, Some(node))?;
            arguments.extend(datum.map(|datum| Argument { value, datum }));
        }
        if let Some(result) = optionals::compute(node, arguments.first().map(|first| &first.datum))
        {
            let datum = result.map_err(|error| self.failure(node, error))?;
            for value in node.writes() {
                self.store(value, datum.clone(), &[&datum]);
            }
            return Ok(());
        }
        let results = self.on_engine(node, &arguments).map_err(|error| {
            let types = arguments
                .iter()
                .map(|argument| argument.datum.content.known());
            let inputs = match arguments.len() {
                0 => String::new(),
                _ => format!(" (its inputs: {})", join(types.take(8), ", ")),
            };
            Failure {
                is_refusal: error.kind() == ErrorKind::Unsupported,
                ..self.failure(node, format!("{error}{inputs}"))
            }
        })?;
        // The engine runs these bodies by itself, unless a Loop or a Scan has nothing to do.
        if let Some(trace) = &mut self.trace
            && (!may_be_stepped(node) || node.opset() < Some(FIRST_PLAIN_SCAN))
        {
            node.subgraphs().for_each(|body| trace.add_whole(body));
        }
        let ignored = |argument: &Argument<'_>| {
            let mut slots = node.inputs().enumerate();
            slots.any(|(slot, port)| {
                port.value() == argument.value && !node.op().reads_elements(slot)
            })
        };
        let is_traced = self.recorder.is_some() && node.is(Property::Converts);
        let sources = arguments
            .iter()
            .filter(|argument| !(is_traced && ignored(argument)));
        let sources: Vec<_> = sources.map(|argument| &argument.datum).collect();
        for (value, content) in node.writes().zip(results) {
            self.store(value, Datum::new(content), &sources);
        }
        Ok(())
    }

    fn on_engine(&self, node: Node<'a>, arguments: &[Argument<'a>]) -> Result<Vec<Content>> {
        let seed_for = |node: Node<'a>| {
            let path = self.visits.iter();
            let path = path.map(|visit| (visit.node, visit.control.passes()));
            self.context.seeds[self.side as usize].seed(node, path)
        };
        let writer = Writer {
            bindings: &self.bindings(),
            seed_for: &seed_for,
        };
        writer.run(node, arguments, self.context.engine, self.model)
    }

    fn retire(&mut self, node: Node<'a>) {
        self.is_done[node.id().index()] = true;
        node.reads().for_each(|value| self.release(value));
    }

    fn store(&mut self, value: Value<'a>, mut datum: Datum, sources: &[&Datum]) {
        if let Some(recorder) = self.recorder {
            datum.taint = recorder.borrow_mut().record(value, &datum, sources);
        }
        if let Some(trace) = &mut self.trace
            && datum.array().is_none_or(Array::has_more_than_nans)
        {
            trace.values.insert(value.id());
        }
        if self.readers_left[value.id().index()] > 0 {
            self.live.insert(value.id(), datum);
        }
    }

    /// A weight is read for each reader, and is not kept.
    pub fn fetch(&self, value: Value<'a>, reader: Option<Node<'a>>) -> Stepped<Option<Datum>> {
        if let Some(datum) = self.live.get(&value.id()) {
            return Ok(Some(datum.clone()));
        }
        let fail = |cause| Failure::new(self.side, reader.map(|node| node.id()), cause);
        let name = value.name();
        match value.tensor() {
            Some(tensor) => {
                let array = tensor.to_array().map_err(|error| Failure {
                    is_refusal: true,
                    ..fail(format!("weight {name}: {error}"))
                })?;
                Ok(Some(Datum {
                    weight: Some(value.id()),
                    ..array.into()
                }))
            }
            None if value.is_skipped() || self.absent.contains(&value.id()) => Ok(None),
            None => Err(fail(format!("nothing gives the value \"{name}\""))),
        }
    }

    fn bindings(&self) -> Rc<Bindings<'a>> {
        self.visits
            .last()
            .map(|visit| visit.bindings.clone())
            .unwrap_or_default()
    }

    fn announce(&self, node: Node<'a>) -> Stepped<()> {
        self.context.announce(self.side, Some(node.id()), 1)
    }

    fn failure(&self, node: Node<'a>, cause: impl ToString) -> Failure {
        Failure::new(self.side, Some(node.id()), cause)
    }
}
