//! Gives Reshape and Expand constant targets, and makes one node of a run that only changes a shape.

use hashbrown::HashMap;

use super::facts::{Facts, result};
use super::pass::{PassContext, Simplification};
use crate::base::index;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::pattern::{X, Y, op, unshared};
use crate::ir::{Attributes, Node, Value, ValueId};
use crate::ops::Standard::{Expand, Flatten, Reshape, Squeeze, Transpose, Unsqueeze};
use crate::rewrite::plan::Wire;
use crate::shape::dim::Dim;

/// For each value that only has another shape than an earlier one, the earliest such.
pub type Sources<'m> = HashMap<ValueId, Value<'m>>;

/// Whether the node keeps its input's elements in their order.
fn is_view(facts: &Facts<'_>, node: Node<'_>) -> bool {
    let moves_only_ones = || {
        let shape = facts.shape(node.input_at(0)?)?;
        let order = index::permutation(node.ints("perm")?, shape.len())?;
        let moved = order.into_iter().filter(|&axis| shape[axis] != 1);
        Some(moved.is_sorted())
    };
    match node.standard() {
        Some(Flatten | Reshape | Squeeze | Unsqueeze) => true,
        Some(Transpose) => moves_only_ones() == Some(true),
        _ => false,
    }
}

/// The place of the -1 in a Reshape's own target, which proves that no size beside it is 0.
fn own_rest(facts: &Facts<'_>, node: Node<'_>) -> Option<usize> {
    if node.standard() != Some(Reshape) || node.flag("allowzero") {
        return None;
    }
    let target = node.input_at(1)?;
    match facts.integers(target) {
        Some(items) => items.iter().position(|&item| item == -1),
        None => facts
            .elements(target)?
            .iter()
            .position(|item| item.dim() == -1),
    }
}

/// The target that gives `input` the shape of the node's result. 0 stands for a size that stays in
/// its place, and -1 for one other.
fn target(facts: &Facts<'_>, input: Value<'_>, node: Node<'_>) -> Option<Vec<i64>> {
    let from = facts.shape(input).unwrap_or_default();
    let to = facts.shape(result(node)?)?;
    let item = |(axis, &size): (usize, &Dim)| match size.constant() {
        Some(number) => (number > 0).then_some(number),
        None => Some(if from.get(axis) == Some(&size) { 0 } else { -1 }),
    };
    let target: Vec<_> = to.iter().enumerate().map(item).collect::<Option<_>>()?;
    let Some(rest) = target.iter().position(|&item| item == -1) else {
        return Some(target);
    };
    // Nothing can be divided by a size of 0.
    let own_rest = own_rest(facts, node);
    let is_divisor = |axis: usize| {
        let is_positive =
            own_rest.is_some_and(|own| own != axis) || facts.dims.at_most(1, to[axis]);
        target[axis] != -1 && is_positive
    };
    let is_sound = (0..to.len()).all(|axis| axis == rest || is_divisor(axis));
    is_sound.then_some(target)
}

pub fn shorten<'m>(
    pass: &mut PassContext<'m, '_>,
    node: Node<'m>,
    sources: &mut Sources<'m>,
) -> Option<()> {
    let facts = pass.facts;
    if !is_view(facts, node) || node.opset() < Some(5) {
        return None;
    }
    let input = node.input_at(0)?;
    let output = result(node)?;
    let source = sources.get(&input.id()).copied().unwrap_or(input);
    sources.insert(output.id(), source);
    if facts.have_one_shape(source, output) && pass.replace(output, source, Simplification::Chain) {
        return Some(());
    }
    let is_reshape = node.standard() == Some(Reshape);
    let own_target = || {
        let ([_], [_, own]) = op(Reshape, &[X, Y]).find(node)?;
        facts.integers(own).filter(|items| !items.contains(&0))
    };
    let reach = |from: Value<'m>, step| {
        let items = own_target().or_else(|| target(facts, from, node))?;
        Some((from, items, step))
    };
    let mut found = None;
    if source != input && input.is_read_once() {
        let from_previous = || reach(input.producer()?.0.input_at(0)?, Simplification::Chain);
        found = reach(source, Simplification::Chain).or_else(from_previous);
    }
    if found.is_none() && is_reshape && facts.constant(node.input_at(1)?).is_none() {
        found = reach(input, Simplification::FixedTarget);
    }
    let Some((from, items, step)) = found else {
        return join_unsqueezes(pass, node);
    };
    let items = pass.list(node, "shape", &items);
    pass.replace_operator(node, Reshape, vec![Wire::Old(from.id()), items]);
    pass.note(step);
    Some(())
}

fn join_unsqueezes<'m>(pass: &mut PassContext<'m, '_>, node: Node<'m>) -> Option<()> {
    let facts = pass.facts;
    let ([_, first], [source]) = op(Unsqueeze, &[unshared(Unsqueeze, &[X])]).find(node)?;
    let mut is_new = vec![false; facts.shape(source)?.len()];
    for step in [first, node] {
        let listed = facts.list(step, "axes", 1)?;
        let rank = is_new.len() + listed.len();
        let axes = listed.iter().map(|&axis| index::wrapped(axis, rank));
        let mut axes: Vec<_> = axes.collect::<Option<_>>()?;
        axes.sort_unstable();
        for axis in axes {
            is_new.insert(axis.min(is_new.len()), true);
        }
    }
    let new_axes = (0..is_new.len()).filter(|&axis| is_new[axis]);
    let axes: Vec<_> = new_axes.map(|axis| axis as i64).collect();
    let mut inputs = vec![Wire::Old(source.id())];
    match node.input_at(1) {
        Some(_) => inputs.push(pass.list(node, "axes", &axes)),
        None => pass.set_attribute(node, "axes", NewAttribute::Ints(axes)),
    }
    pass.wiring.set_inputs(node, inputs);
    pass.note(Simplification::Chain);
    Some(())
}

/// Gives an Expand a constant target, in which 1 stands for a size that stays.
pub fn fix_expansion<'m>(pass: &mut PassContext<'m, '_>, node: Node<'m>) -> Option<()> {
    let facts = pass.facts;
    let ([_], [input, target]) = op(Expand, &[X, Y]).find(node)?;
    if facts.constant(target).is_some() {
        return None;
    }
    let from = facts.shape(input)?;
    let to = facts.shape(result(node)?)?;
    let added = to.len().checked_sub(from.len())?;
    let item = |(axis, &size): (usize, &Dim)| {
        let stays = axis
            .checked_sub(added)
            .is_some_and(|axis| from[axis] == size);
        if stays { Some(1) } else { size.constant() }
    };
    let items: Vec<_> = to.iter().enumerate().map(item).collect::<Option<_>>()?;
    let items = pass.list(node, "shape", &items);
    pass.replace_operator(node, Expand, vec![Wire::Old(input.id()), items]);
    pass.note(Simplification::FixedTarget);
    Some(())
}
