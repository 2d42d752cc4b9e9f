//! Pairs biases by way of their layers' weights, which identify them better than their own few
//! elements do.

use hashbrown::{HashMap, HashSet};

use super::pairs::{Evidence, OURS, Pairs, THEIRS};
use super::reader::Reader;
use super::weight::layer;
use crate::base::error::Result;
use crate::inspect::structure::weight_behind;
use crate::ir::{Node, Value, ValueId};
use crate::ops::{Binary, Property};

/// A product of integers is converted and scaled before its bias is added.
const MAX_STEPS_TO_BIAS: usize = 3;

pub fn sole_reader(node: Node<'_>) -> Option<Node<'_>> {
    let mut readers = node.successors();
    match (readers.next(), readers.next()) {
        (only, None) => only,
        _ => None,
    }
}

/// The indices of both sides' whole tensors, by value and by name.
pub struct Biases<'m> {
    ours: HashMap<ValueId, usize>,
    pub theirs: HashMap<&'m str, usize>,
}

impl<'m> Biases<'m> {
    pub fn new(pairs: &Pairs<'m>) -> Self {
        let wholes = |side: usize| {
            let all = pairs.weights[side].iter();
            all.take_while(|weight| weight.part.is_none())
        };
        Self {
            ours: wholes(OURS)
                .map(|weight| weight.value.id())
                .zip(0..)
                .collect(),
            theirs: wholes(THEIRS)
                .map(|tensor| tensor.value.name())
                .zip(0..)
                .collect(),
        }
    }

    /// The vector that `node` takes as its bias, or that is added to its result.
    pub fn of_layer(&self, node: Node<'_>, pairs: &Pairs<'_>) -> Option<usize> {
        let stored = |mut value: Value<'_>| {
            if let Some((reshape, _)) = value.producer()
                && reshape.is(Property::TakesTargetShape)
            {
                value = reshape.input_at(0)?;
            }
            let index = *self.ours.get(&weight_behind(value)?.id())?;
            Some(index).filter(|&index| pairs.weights[OURS][index].dims.len() <= 1)
        };
        let is_bias = |name: &str| ["B", "C", "bias"].contains(&name);
        let mut ports = node.inputs().skip(2);
        if let Some(port) = ports.find(|port| port.name().is_some_and(is_bias))
            && !port.value().is_skipped()
        {
            return stored(port.value());
        }
        let later = std::iter::successors(sole_reader(node), |&node| sole_reader(node));
        let is_rescaling = |node: &Node<'_>| node.is(Property::Rescales);
        let steps = if node.is(Property::ComputesOnIntegers) {
            MAX_STEPS_TO_BIAS
        } else {
            1
        };
        let sum = later.take(steps).find(|node| !is_rescaling(node))?;
        if !sum.is(Property::Combines(Binary::Add)) {
            return None;
        }
        sum.reads().find_map(stored)
    }

    /// `dense.bias` for the checkpoint's `dense.weight`.
    pub fn beside(&self, tensor: usize, pairs: &Pairs<'_>) -> Option<usize> {
        let tensors = &pairs.weights[THEIRS];
        let stem = tensors[tensor].value.name().strip_suffix("weight")?;
        let index = self.theirs.get(format!("{stem}bias").as_str());
        index
            .copied()
            .filter(|&index| tensors[index].dims.len() <= 1)
    }
}

/// Pairs the biases of the matrices that are paired, and cuts them as those are cut.
pub fn follow_matrices(pairs: &mut Pairs<'_>) -> Result<()> {
    let biases = Biases::new(pairs);
    let plain = pairs.list.iter().filter(|pair| pair.fold.is_none());
    let matrices: Vec<_> = plain.map(|pair| [pair.ours, pair.theirs]).collect();
    let mut cuts = HashMap::<_, Vec<_>>::new();
    for both @ [own, other] in matrices {
        let weight = &pairs.weights[OURS][own];
        let (Some((node, 1..)), 2..) = (layer(weight.value), weight.dims.len()) else {
            continue;
        };
        let found = [biases.of_layer(node, pairs), biases.beside(other, pairs)];
        let cut = [OURS, THEIRS].map(|side| pairs.weights[side][both[side]].part.clone());
        match (cut, found) {
            ([None, None], [Some(own), Some(other)])
                if !pairs.is_taken[THEIRS][other] && pairs.have_one_length([own, other]) =>
            {
                pairs.add([own, other], Evidence::Similarity)
            }
            ([Some(part), None], [Some(whole), partner]) if !pairs.is_taken[OURS][whole] => cuts
                .entry((OURS, whole))
                .or_default()
                .push((part.range, partner)),
            ([None, Some(part)], [partner, Some(whole)]) if !pairs.is_taken[THEIRS][whole] => cuts
                .entry((THEIRS, whole))
                .or_default()
                .push((part.range, partner)),
            _ => {}
        }
    }
    let mut cuts = Vec::from_iter(cuts);
    cuts.sort_by_key(|&(whole, _)| whole);
    for ((side, whole), parts) in cuts {
        let vector = pairs.weights[side][whole].clone();
        let covered: HashSet<_> = parts.iter().map(|(range, _)| range.clone()).collect();
        let lengths = covered.iter().map(|range| range.end - range.start);
        let is_within = covered.iter().all(|range| range.end <= vector.count());
        if !is_within || lengths.sum::<u64>() != vector.count() {
            continue;
        }
        let reader = Reader::of(&vector)?;
        for (range, partner) in parts {
            let mut both = [pairs.add_part(side, whole, vector.cut(&reader, 0, range)?); 2];
            let Some(partner) = partner else { continue };
            both[1 - side] = partner;
            if pairs.have_one_length(both) {
                pairs.add(both, Evidence::Similarity);
            }
        }
    }
    Ok(())
}
