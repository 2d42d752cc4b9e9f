//! Finds the short chains that are one layer to a person: a convolution with its norm and its
//! activation, a product with its bias, an embedding, and squeeze-and-excitation.

use super::flow::{Flow, Slot, follows_its_source};
use super::functions::{elementwise, take_scale_and_bias, with_stored};
use super::parts::Kind;
use crate::inspect::structure::is_linear;
use crate::ir::Node;
use crate::ops::{Binary, Idiom, Property, Standard};

/// No layer and no gate is a longer chain.
const MAX_CHAIN: usize = 12;

pub fn find(flow: &mut Flow<'_, '_>) {
    for pass in [group_norm, layer, squeeze_excite, embedding] {
        for slot in flow.slots_in_order() {
            if flow.is_unit(slot) {
                pass(flow, slot);
            }
        }
    }
}

/// Before opset 18, a GroupNorm is an InstanceNormalization between two Reshapes.
fn group_norm(flow: &mut Flow<'_, '_>, first: Slot) -> Option<()> {
    let is_reshape =
        |slot: Slot| flow[slot].node().and_then(Node::standard) == Some(Standard::Reshape);
    if !is_reshape(first) {
        return None;
    }
    let norm = flow.next(first)?;
    let last = flow.next(norm)?;
    if flow[norm].idiom() != Some(Idiom::InstanceNorm) || !is_reshape(last) {
        return None;
    }
    let mut members = vec![first, norm, last];
    take_scale_and_bias(flow, &mut members);
    flow.merge(&members, Kind::Idiom(Idiom::GroupNorm, flow[norm].node()?));
    Some(())
}

fn layer(flow: &mut Flow<'_, '_>, first: Slot) -> Option<()> {
    let head = flow[first].node()?;
    let is_product = flow[first].layers > 0 && is_linear(head);
    let is_batch_norm = |slot: Slot| flow[slot].idiom() == Some(Idiom::BatchNorm);
    if !is_product && !head.is(Property::Convolves) && !is_batch_norm(first) {
        return None;
    }
    let mut members = vec![first];
    let (mut has_bias, mut has_norm, mut has_activation) = (false, is_batch_norm(first), false);
    while members.len() < MAX_CHAIN
        && let Some(next) = flow.next(*members.last()?)
    {
        let arithmetic = with_stored(flow, next);
        let is_bare = !has_bias && !has_norm && !has_activation;
        let restores_units =
            head.is(Property::ComputesOnIntegers) && is_bare && arithmetic == Some(Binary::Mul);
        // Paddle2ONNX puts a learned scale and shift on both sides of a convolution's activation.
        let is_affine = matches!(arithmetic, Some(Binary::Add | Binary::Mul)) && !is_product;
        if arithmetic == Some(Binary::Add) && is_bare {
            has_bias = true;
        } else if flow[next].is_norm()
            && (!is_product || is_batch_norm(next))
            && !has_norm
            && !has_activation
        {
            has_norm = true;
        } else if flow[next].is_activation() && !has_activation {
            has_activation = true;
        } else if !restores_units && !is_affine {
            break;
        }
        members.push(next);
    }
    if members.len() > 1 || head.successors().next().is_some_and(follows_its_source) {
        flow.merge(&members, Kind::Layer(head));
    }
    Some(())
}

/// A mean over each channel, two layers, a gate, and its product with what was pooled.
fn squeeze_excite(flow: &mut Flow<'_, '_>, first: Slot) -> Option<()> {
    let pooling = flow[first]
        .node()
        .filter(|node| node.is(Property::Averages))?;
    let [pooled] = *flow.sources(first) else {
        return None;
    };
    let chain = std::iter::successors(Some(first), |&slot| flow.next(slot));
    let mut members = Vec::from_iter(chain.take(MAX_CHAIN));
    let product = flow.only_reader(*members.last()?)?;
    let is_gate = |node: Node<'_>| {
        use Standard::{Clip, HardSigmoid, Sigmoid};
        matches!(node.standard(), Some(Clip | HardSigmoid | Sigmoid))
    };
    let mut parts = members
        .iter()
        .flat_map(|&slot| flow.parts.walk(flow.part(slot)));
    let is_such = members.iter().map(|&slot| flow[slot].layers).sum::<usize>() == 2
        && parts.any(|part| part.node().is_some_and(is_gate))
        && flow[product].node().and_then(elementwise) == Some(Binary::Mul)
        && flow.sources(product).contains(&pooled);
    drop(parts);
    if is_such {
        members.push(product);
        flow.merge(&members, Kind::Idiom(Idiom::SqueezeExcite, pooling));
    }
    Some(())
}

/// The rows of several tables added up, with the norm after them.
fn embedding(flow: &mut Flow<'_, '_>, first: Slot) -> Option<()> {
    let is_lookup = |slot: Slot| flow[slot].layers > 0 && flow[slot].is(Property::LooksUp);
    if !is_lookup(first) {
        return None;
    }
    let anchor = flow[first].node()?;
    let mut members = vec![first];
    while members.len() < MAX_CHAIN
        && let Some(&last) = members.last()
        && let Some(next) = flow.only_reader(last)
        && !flow[last].is_norm()
    {
        let is_sum = flow[next].is(Property::Combines(Binary::Add));
        match *flow.sources(next) {
            [_] if flow[next].is_norm() && members.len() > 1 || is_sum => {}
            [a, b] if is_sum => {
                let other = if a == last { b } else { a };
                if !is_lookup(other) || flow.only_reader(other).is_none() {
                    break;
                }
                members.push(other);
            }
            _ => break,
        }
        members.push(next);
    }
    if members.len() > 1 || anchor.successors().any(follows_its_source) {
        flow.merge(&members, Kind::Idiom(Idiom::Embedding, anchor));
    }
    Some(())
}
