//! Ops on arrays of tensors, and the choice among tensors after a branch.

use super::ports::{put_as, slots};
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::{Fact, Shape};

pub fn select(c: &mut Call<'_>) -> Option<()> {
    let choices = slots(c, "X").map(|slot| c.input(slot).clone());
    c.set_fact(0, choices.reduce(|a, b| a.join(&b))?)
}

/// The op does not name the array as an input, so its other items are found as the writes to the
/// same name.
pub fn write_to_array(c: &mut Call<'_>) -> Option<()> {
    const MAX_NODES_SEARCHED: usize = 10_000;
    let node = c.node;
    let array = c.node.writes().next()?;
    if node.graph().nodes().len() > MAX_NODES_SEARCHED {
        return None;
    }
    let earlier = node.graph().nodes().take_while(|&other| other != node);
    let item = earlier
        .filter_map(|other| other.writes().next())
        .filter(|value| value.name() == array.name())
        .filter_map(|value| c.facts[value.id().index()].as_sequence())
        .fold(c.input(0).without_elements(), |item, other| {
            item.join(&other.item)
        });
    c.set_fact(0, Fact::sequence(item, Dim::UNKNOWN, None))
}

pub fn read_from_array(c: &mut Call<'_>) -> Option<()> {
    c.set_fact(0, c.input(0).as_sequence()?.item.clone())
}

/// The array's length is not followed.
pub fn join(c: &mut Call<'_>) -> Option<()> {
    let item = &c.input(0).as_sequence()?.item;
    let mut shape: Shape = item.shape.clone()?;
    let axis = c.int_or("axis", 0);
    if c.flag("use_stack") {
        shape.insert(c.axis(axis, shape.len() + 1)?, Dim::UNKNOWN);
    } else {
        let axis = c.axis(axis, shape.len())?;
        shape[axis] = Dim::UNKNOWN;
    }
    put_as(c, "Out", item.dtype, &shape)
}
