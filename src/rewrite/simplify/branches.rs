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
    let holds = facts
        .integers(condition)
        .and_then(|list| list.first().copied())
        .or_else(inferred)?
        != 0;
    let AttributeValue::Graph(branch) = node
        .attribute(if holds { "then_branch" } else { "else_branch" })?
        .value()
    else {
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
        let is_inside_one = || {
            node.graph()
                .scopes()
                .filter_map(Graph::owner)
                .any(|owner| branches.contains_key(&owner.id()))
        };
        if let Some(branch) = taken(facts, node)
            && !is_inside_one()
        {
            branches.insert(node.id(), branch);
            dropped.extend(
                node.subgraphs()
                    .filter(|&other| other != branch)
                    .map(Graph::id),
            );
        }
    }
    if branches.is_empty() {
        return Ok(());
    }
    let kept = || {
        facts
            .model
            .graphs()
            .filter(|graph| !dropped.contains(&graph.id()))
    };
    let value_names = counts(kept().flat_map(Graph::defined).map(|value| value.name()));
    let node_names = counts(kept().flat_map(Graph::nodes).map(Node::name));

    for graph in kept().filter(|graph| graph.nodes().any(|node| branches.contains_key(&node.id())))
    {
        let mut nodes = Vec::new();
        for node in graph.nodes() {
            if let Some(&branch) = branches.get(&node.id()) {
                nodes.extend(branch.nodes().map(Node::id));
                for value in branch
                    .defined()
                    .filter(|value| value_names[value.name()] > 1)
                {
                    let name = pass.wiring.free_name(value.name());
                    pass.wiring.plan.rename(value.id(), name);
                }
                for inner in branch
                    .nodes()
                    .filter(|inner| !inner.name().is_empty() && node_names[inner.name()] > 1)
                {
                    pass.wiring.plan.change(inner).name = Some(pass.wiring.free_name(inner.name()));
                }
                dissolve(pass, node, branch);
            }
            nodes.push(node.id());
        }
        pass.wiring.plan.contents(graph).nodes = nodes;
    }
    Ok(())
}

fn dissolve(pass: &mut PassContext<'_, '_>, node: Node<'_>, branch: Graph<'_>) {
    let weights = branch.initializers().map(|weight| weight.id());
    pass.wiring
        .plan
        .contents(node.graph())
        .weights
        .extend(weights);
    pass.wiring.plan.remove_node(node);
    for (inner, outer) in branch
        .outputs()
        .zip(node.outputs())
        .filter(|(_, outer)| !outer.value().is_skipped())
    {
        pass.wiring
            .pass_on(inner, outer.value(), Position::Before(node.id()), "");
    }
    pass.note(Simplification::Branch);
}
