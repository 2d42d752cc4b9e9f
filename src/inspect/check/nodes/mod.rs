//! Holds each node to its operator's schema, once for each call of its function.
//!
//! The walk follows the types that inference found. What comes of an invalid node is poisoned, and
//! counts as unknown further on, so that only the node at fault is named.

mod attributes;
mod declared;
mod fusions;
mod inlined;
mod kernels;
mod limits;
mod operator;
mod ports;
mod required;
mod site;
mod subgraphs;
mod types;

use std::cell::Cell;

use hashbrown::HashSet;

use self::operator::OperatorInfo;
use self::site::{NodeContext, Poison};
use super::Requirements;
use crate::base::problem::{Code, Severity};
use crate::ir::{Format, Function, FunctionId, Graph, Node, NodeId, Problem};
use crate::loader::LoadedModel;
use crate::ops::{Property, Refusal, Releases};
use crate::shape::{Bindings, BoundNode, CallId};

/// Adds to `found`, and returns the nodes that are invalid or come after one that is.
pub fn check(
    model: &LoadedModel,
    requirements: &Requirements,
    releases: &Cell<Releases>,
    found: &mut Vec<Problem>,
) -> HashSet<NodeId> {
    let is_redefinition =
        |problem: &&Problem| matches!(problem.code, Code::DuplicateOutput | Code::RedefinedValue);
    let redefiners = found.iter().filter(is_redefinition);
    let mut walk = Walk {
        model,
        requirements,
        releases,
        operators: model.operators.iter().map(|_| None).collect(),
        poisons: vec![Poison::None; model.value_id_count()],
        redefiners: redefiners.filter_map(Problem::node).collect(),
        entered: HashSet::new(),
        newest_fresh: 0,
        reported: HashSet::new(),
        unsound: HashSet::new(),
        found,
    };
    for input in model.main_graph().inputs() {
        walk.found.extend(declared::of_input(input, requirements));
    }
    if model.format() == Format::Onnx {
        let outputs = model.main_graph().outputs();
        walk.found.extend(outputs.filter_map(declared::of_output));
        for graph in model.graphs() {
            declared::of_initializers(graph, walk.found);
        }
    }
    let mut context = Context {
        call: None,
        bindings: Some(&[]),
    };
    walk.graph(model.main_graph(), context);
    context.bindings = None;
    for function in model.functions() {
        if !walk.entered.contains(&function.id()) {
            walk.graph(function.body(), context);
        }
    }
    walk.unsound
}

#[derive(Clone, Copy)]
struct Context<'b, 'm> {
    call: Option<CallId>,
    /// `None` in a function that nothing calls.
    bindings: Option<&'b Bindings<'m>>,
}

struct Walk<'w> {
    model: &'w LoadedModel,
    requirements: &'w Requirements,
    releases: &'w Cell<Releases>,
    /// Looked up when an operator is first met.
    operators: Vec<Option<OperatorInfo>>,
    poisons: Vec<Poison>,
    /// The nodes that write a name again, so that its readers may get what they do not expect.
    redefiners: HashSet<NodeId>,
    entered: HashSet<FunctionId>,
    /// Sizes that depend on data are numbered in execution order.
    newest_fresh: u32,
    reported: HashSet<(Option<NodeId>, String)>,
    unsound: HashSet<NodeId>,
    found: &'w mut Vec<Problem>,
}

impl<'w> Walk<'w> {
    fn graph(&mut self, graph: Graph<'w>, context: Context<'_, 'w>) {
        for &node in graph.execution_order().iter() {
            self.node(self.model.node(node), context);
        }
    }

    fn node(&mut self, node: Node<'w>, context: Context<'_, 'w>) {
        self.operators[node.operator_index()]
            .get_or_insert_with(|| OperatorInfo::of(node, self.requirements));
        let reads = node.reads().map(|value| self.poisons[value.id().index()]);
        let inherited = reads.max().unwrap_or(Poison::None);
        let mut faults = Vec::new();
        self.examine(node, context, &mut faults, of_the_node);
        let is_misfit = faults.iter().any(Problem::is_error);
        let of_inner_inputs = if is_misfit { Poison::Type } else { inherited };
        self.descend(node, context, of_inner_inputs);

        let inner = node.subgraphs().chain(node.function().map(Function::body));
        let returned = inner
            .flat_map(Graph::outputs)
            .map(|value| self.poisons[value.id().index()]);
        let inherited = returned.fold(inherited, Poison::max);
        if !is_misfit && context.bindings.is_some() {
            self.examine(node, context, &mut faults, of_the_results);
        }
        let poisons = faults.iter().map(|fault| poison_from(fault, node));
        let mut own = poisons.max().unwrap_or(Poison::None);
        if self.redefiners.contains(&node.id()) {
            own = Poison::Type;
        }
        self.pass_on(node, own, inherited);
        if context.bindings.is_some() {
            let shapes = self.model.shapes().view(context.call);
            let newest_fresh = &mut self.newest_fresh;
            required::check(node, shapes, self.requirements, newest_fresh, &mut faults);
        }
        self.report(faults, context);
    }

    fn examine(
        &self,
        node: Node<'w>,
        context: Context<'_, 'w>,
        faults: &mut Vec<Problem>,
        checks: fn(&NodeContext<'_>, &mut Vec<Problem>),
    ) {
        if let Some(operator) = &self.operators[node.operator_index()] {
            let site = NodeContext {
                node,
                operator,
                model: self.model,
                requirements: self.requirements,
                shapes: self.model.shapes().view(context.call),
                bindings: context.bindings,
                poisons: &self.poisons,
                releases: self.releases,
            };
            checks(&site, faults);
        }
    }

    /// Checks the node's subgraphs, whose inputs get `poison`, and the function that it calls.
    fn descend(&mut self, node: Node<'w>, context: Context<'_, 'w>, poison: Poison) {
        for subgraph in node.subgraphs() {
            for input in subgraph.formal_inputs() {
                self.poisons[input.id().index()] = poison;
            }
            self.graph(subgraph, context);
        }
        let Some((function, bindings)) = node.function().zip(context.bindings) else {
            return;
        };
        // Inference has bounded how many calls there are, and how deep.
        let shapes = self.model.shapes();
        if let Some(call) = shapes
            .call_at(context.call, node.id())
            .filter(|&call| shapes.was_inferred(call))
        {
            for (input, argument) in function.body().formal_inputs().zip(node.input_ids()) {
                self.poisons[input.id().index()] = self.poisons[argument.index()];
            }
            self.entered.insert(function.id());
            let bindings = BoundNode { node, bindings }.passed_on();
            let context = Context {
                call: Some(call),
                bindings: Some(&bindings),
            };
            self.graph(function.body(), context);
        }
    }

    fn pass_on(&mut self, node: Node<'w>, own: Poison, inherited: Poison) {
        if own.max(inherited) != Poison::None {
            self.unsound.insert(node.id());
        }
        let outputs = node.outputs().enumerate();
        for (slot, port) in outputs.filter(|(_, port)| !port.value().is_skipped()) {
            let has_own_type = || {
                let signature = node.operator().signature.as_ref();
                let rule = signature.and_then(|signature| signature.outputs.rule(slot));
                node.is(Property::Converts) || rule.is_some_and(|rule| rule.types.count() == 1)
            };
            let passed = if inherited == Poison::Type && has_own_type() {
                Poison::Shape
            } else {
                inherited
            };
            self.poisons[port.value().id().index()] = own.max(passed);
        }
    }

    fn report(&mut self, faults: Vec<Problem>, context: Context<'_, 'w>) {
        for mut fault in faults {
            if context.bindings.is_none() && fault.code != Code::PortCount {
                fault.severity = fault.severity.max(Severity::Warning);
            }
            if context.call.is_none() || self.reported.insert((fault.node, fault.message.clone())) {
                self.found.push(fault);
            }
        }
    }
}

fn of_the_node(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    operator::check(site, found);
    if site.node.function().is_some() {
        ports::of_call(site, found);
        inlined::of_call(site, found);
    }
    if let Some(signature) = site.signature()
        && site.model.format() == Format::Onnx
    {
        ports::check(site, signature, found);
        // With a port too few or too many, the others may all be out of place.
        let has_its_ports = !found.iter().any(Problem::is_error);
        attributes::check(site, signature, found);
        if has_its_ports {
            types::of_inputs(site, signature, found);
            subgraphs::of_counts(site, found);
        }
        if !found.iter().any(Problem::is_error) && site.model.functions().len() > 0 {
            inlined::of_body(site, found);
        }
    }
}

/// The checks that need the node to be valid, and its subgraphs to have been walked.
fn of_the_results(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    if let Some(signature) = site.signature() {
        if site.model.format() == Format::Onnx {
            types::of_outputs(site, signature, found);
            subgraphs::of_types(site, found);
            subgraphs::of_shapes(site, found);
        }
        if let Some(target) = site.requirements.target
            && !found.iter().any(Problem::is_error)
        {
            kernels::check(site, target, signature, found);
            if target.refuses(Refusal::FailingFusions) {
                fusions::check(site, found);
            }
        }
    }
    if site.model.format() == Format::Onnx
        && found.iter().all(|fault| fault.code != Code::BadSubgraph)
    {
        declared::of_results(site, found);
    }
}

fn poison_from(fault: &Problem, node: Node<'_>) -> Poison {
    let sets_type = [
        Property::Converts,
        Property::Quantises,
        Property::Dequantises,
        Property::Constant,
    ];
    match fault.code {
        _ if !fault.is_error() => Poison::None,
        Code::NoKernel | Code::CustomOperator => Poison::None,
        Code::BadAttribute if !sets_type.into_iter().any(|wanted| node.is(wanted)) => Poison::Shape,
        Code::UnknownOperator | Code::DeprecatedOperator => Poison::Shape,
        _ => Poison::Type,
    }
}
