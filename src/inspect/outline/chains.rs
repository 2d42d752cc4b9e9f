//! Finds the nodes that are worth only one row together.

use hashbrown::HashSet;

use crate::inspect::structure::AuxiliaryNodes;
use crate::ir::Node;
use crate::ops::{Family, Property};

const MIN_NODES: usize = 3;

/// Which nodes form chains, besides a quantisation with its dequantisation.
#[derive(Clone, Copy, PartialEq)]
pub enum ChainPolicy {
    Nothing,
    /// Between the main scopes of a model, the making of a mask would fill the screen.
    MinorNodes,
}

fn is_minor(node: Node<'_>, plumbing: &AuxiliaryNodes) -> bool {
    let is_lookup = node.is(Property::LooksUp)
        && node
            .input_at(0)
            .is_some_and(|table| !plumbing.is_data(table));
    let is_plain =
        node.function().is_none() && node.subgraphs().next().is_none() && node.domain().is_empty();
    matches!(node.op().family, Family::Movement | Family::Other)
        && is_plain
        && !is_lookup
        && !node.is(Property::Random)
}

pub fn is_round_trip(first: Node<'_>, last: Node<'_>) -> bool {
    let source = last.input_at(0).and_then(|value| value.producer());
    first.is(Property::Quantises)
        && last.is(Property::Dequantises)
        && source.is_some_and(|(source, _)| source == first)
}

/// How many of the first `nodes` make a chain, if any do.
pub fn length<'m>(
    nodes: impl Iterator<Item = Node<'m>> + Clone,
    policy: ChainPolicy,
    plumbing: &AuxiliaryNodes,
) -> Option<usize> {
    let mut members = HashSet::new();
    let joins = |&node: &Node<'m>| {
        let mut sources = plumbing
            .data_reads(node)
            .filter_map(|value| value.producer());
        policy == ChainPolicy::MinorNodes
            && is_minor(node, plumbing)
            && (members.is_empty() || sources.any(|(source, _)| members.contains(&source.id())))
            && members.insert(node.id())
    };
    match nodes.clone().take_while(joins).count() {
        count @ MIN_NODES.. => Some(count),
        _ => {
            let mut nodes = nodes;
            is_round_trip(nodes.next()?, nodes.next()?).then_some(2)
        }
    }
}
