//! Puts the branch that always runs in the place of its If.

use hashbrown::{HashMap, HashSet};

use super::facts::Facts;
use super::pass::{PassContext, Simplification};
use crate::base::error::Result;
use crate::ir::{AttributeValue, Graph, GraphId, Node, NodeId, Type, Value};
use crate::ops::Property;
use crate::rewrite::plan::Position;

/// In this opset an If may return a sequence, but an Identity takes none.
const SEQUENCES_WITHOUT_IDENTITY: i64 = 13;

fn taken<'m>(facts: &Facts<'m>, node: Node<'m>) -> Option<Graph<'m>> {
    if !node.is(Property::Branches) || node.function().is_some() {
        return None;
    }
    let condition = node.input_at(0)?;
    let inferred = || facts.elements(condition)?.first()?.dim().constant();
    let stored = facts
        .integers(condition)
        .and_then(|list| list.first().copied());
    let holds = stored.or_else(inferred)? != 0;
    let name = if holds { "then_branch" } else { "else_branch" };
    let AttributeValue::Graph(branch) = node.attribute(name)?.value() else {
        return None;
    };
    let branch = node.model.graph(branch);
    // An output may need an Identity to keep its name.
    let is_tensor = |value: Value<'_>| {
        facts.dtype(value).is_some() || matches!(value.declared_type(), Some(Type::Tensor(_)))
    };
    let mut outputs = node.writes().filter(|value| value.is_output());
    if node.opset() == Some(SEQUENCES_WITHOUT_IDENTITY) && !outputs.all(is_tensor) {
        return None;
    }
    (branch.formal_inputs().len() == 0 && branch.outputs().len() == node.outputs().len())
        .then_some(branch)
}

/// How often each name is given.
fn counts<'m>(names: impl Iterator<Item = &'m str>) -> HashMap<&'m str, usize> {
    let mut counts = HashMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

pub fn inline(pass: &mut PassContext<'_, '_>) -> Result<()> {
    let facts = pass.facts;
    let mut branches = HashMap::<NodeId, Graph<'_>>::new();
    let mut dropped = HashSet::<GraphId>::new();
    for node in facts.nodes() {
        let mut owners = node.graph().scopes().filter_map(Graph::owner);
        if let Some(branch) = taken(facts, node)
            && !owners.any(|owner| branches.contains_key(&owner.id()))
        {
            branches.insert(node.id(), branch);
            let others = node.subgraphs().filter(|&other| other != branch);
            dropped.extend(others.map(Graph::id));
        }
    }
    if branches.is_empty() {
        return Ok(());
    }
    let kept = || {
        let graphs = facts.model.graphs();
        graphs.filter(|graph| !dropped.contains(&graph.id()))
    };
    let value_names = counts(kept().flat_map(Graph::defined).map(|value| value.name()));
    let node_names = counts(kept().flat_map(Graph::nodes).map(Node::name));

    for graph in kept().filter(|graph| graph.nodes().any(|node| branches.contains_key(&node.id())))
    {
        let mut nodes = Vec::new();
        for node in graph.nodes() {
            if let Some(&branch) = branches.get(&node.id()) {
                nodes.extend(branch.nodes().map(Node::id));
                for value in branch.defined().filter(|own| value_names[own.name()] > 1) {
                    let name = pass.wiring.free_name(value.name());
                    pass.wiring.plan.rename(value.id(), name);
                }
                let named = branch.nodes().filter(|inner| !inner.name().is_empty());
                for inner in named.filter(|inner| node_names[inner.name()] > 1) {
                    pass.wiring.plan.change(inner).name = Some(pass.wiring.free_name(inner.name()));
                }
                splice_branch(pass, node, branch);
            }
            nodes.push(node.id());
        }
        pass.wiring.plan.contents(graph).nodes = nodes;
    }
    Ok(())
}

fn splice_branch(pass: &mut PassContext<'_, '_>, node: Node<'_>, branch: Graph<'_>) {
    let weights = branch.initializers().map(|weight| weight.id());
    let plan = &mut pass.wiring.plan;
    plan.contents(node.graph()).weights.extend(weights);
    plan.remove_node(node);
    let position = Position::Before(node.id());
    for (inner, outer) in branch.outputs().zip(node.outputs()) {
        if !outer.value().is_skipped() {
            pass.wiring.pass_on(inner, outer.value(), position, "");
        }
    }
    pass.note(Simplification::Branch);
}
