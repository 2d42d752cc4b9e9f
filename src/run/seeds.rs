//! Seeds for the operators that draw random numbers.
//!
//! Each draw gets numbers of its own, yet a run that is made again gets the same ones, and so does
//! the other model of a comparison. A seed therefore follows from where the draw is made.

use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::{HashMap, HashSet};

use crate::inspect::diff::Matching;
use crate::ir::{AttributeValue, Attributes, Graph, Model, Node, NodeId};
use crate::ops::{Property, Standard};
use crate::rewrite::simplify::draws_random_numbers;

pub const SEED: &str = "seed";
/// An earlier Dropout takes no seed, and onnxruntime never lets it train.
const SEEDED_DROPOUT: i64 = 12;

/// For the nodes that draw or that run those: a number that their counterparts share.
#[derive(Default)]
pub struct Seeds(HashMap<NodeId, usize>);

fn takes_seed(node: Node<'_>) -> bool {
    draws_random_numbers(node)
        && (node.is(Property::Random) || node.opset() >= Some(SEEDED_DROPOUT))
}

fn involved(model: &Model) -> Vec<Node<'_>> {
    let nodes = || model.graphs().flat_map(Graph::nodes);
    if !nodes().any(takes_seed) {
        return Vec::new();
    }
    // An If is left out, since `simplify` may put a branch in its place.
    let runs_body = |node: Node<'_>| node.bodies().next().is_some() && !node.is(Property::Branches);
    nodes()
        .filter(|&node| takes_seed(node) || runs_body(node))
        .collect()
}

impl Seeds {
    pub fn of(model: &Model) -> Self {
        Self(
            involved(model)
                .iter()
                .map(|node| node.id())
                .zip(0..)
                .collect(),
        )
    }

    /// The seeds of the second model, such that it draws what the first does.
    pub fn like([first, other]: [&Model; 2]) -> Self {
        let [ours, theirs] = [first, other].map(involved);
        if ours.is_empty() || theirs.is_empty() {
            return Self::of(other);
        }
        let matching = Matching::new([first, other]);
        let of_first = Self::of(first);
        let matched = theirs.iter().filter_map(|&node| {
            let counterpart = matching.node(1, node)?;
            Some((node.id(), *of_first.0.get(&counterpart.id())?))
        });
        let mut keys: HashMap<_, _> = matched.collect();
        // The rest go in order, each with a node of its own operator.
        let taken: HashSet<_> = keys.values().copied().collect();
        let mut left = HashMap::<_, Vec<usize>>::new();
        for (key, node) in ours.iter().enumerate().rev() {
            if !taken.contains(&key) {
                left.entry(node.op_type()).or_default().push(key);
            }
        }
        for (node, own) in theirs.iter().zip(ours.len()..) {
            if !keys.contains_key(&node.id()) {
                let free = left.get_mut(node.op_type()).and_then(Vec::pop);
                keys.insert(node.id(), free.unwrap_or(own));
            }
        }
        Self(keys)
    }

    /// `path` has the nodes that are running it, each with the passes that it has made. `None` if
    /// the node needs no seed from us.
    pub fn seed<'m>(
        &self,
        node: Node<'m>,
        path: impl Iterator<Item = (Node<'m>, usize)>,
    ) -> Option<AttributeValue<'static>> {
        let key = self.0.get(&node.id())?;
        if !takes_seed(node) {
            return None;
        }
        let mut hasher = DefaultHasher::new();
        let mut is_first_pass = true;
        for (runner, passes) in path {
            if let Some(key) = self.0.get(&runner.id()) {
                (key, passes).hash(&mut hasher);
                is_first_pass &= passes == 0;
            }
        }
        // A session goes on from the node's own seed, but each step is a new one.
        if node.has_attribute(SEED) && is_first_pass {
            return None;
        }
        (key, node.int(SEED), node.float(SEED).map(f64::to_bits)).hash(&mut hasher);
        // onnxruntime's first number is in proportion to a small seed. A float holds these exactly.
        let seed = (hasher.finish() >> 40 | 1) << 7;
        Some(match node.standard() {
            Some(Standard::Dropout) => AttributeValue::Int(seed as i64),
            _ => AttributeValue::Float(seed as f32),
        })
    }
}
