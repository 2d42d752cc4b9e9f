//! Normalisations, with their statistics outputs.

use super::elementwise::{broadcast_size, same};
use crate::base::index;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;

pub fn along_axis(c: &mut Call<'_>) -> Option<()> {
    if let Some((axis, rank)) = c.int("axis").zip(c.rank(0)) {
        c.axis(axis, rank)?;
    }
    same(c)
}

/// onnxruntime passes over an axis that does not exist, as long as one does.
pub fn over_axes(c: &mut Call<'_>) -> Option<()> {
    if let Some((axes, rank)) = c.ints("axes").zip(c.rank(0))
        && axes
            .iter()
            .all(|&axis| index::wrapped(axis, rank).is_none())
    {
        c.axis(axes.first().copied().unwrap_or(0), rank)?;
    }
    same(c)
}

pub fn instance(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    if shape.len() > 1 && c.rank(1) == Some(1) {
        shape[1] = c.unify("the channel counts", c.at(0, 1), c.at(1, 0))?;
        (2..c.arity())
            .try_for_each(|slot| c.expect_length("the channel counts", slot, c.at(1, 0)))?;
    }
    c.set(0, &shape)
}

pub fn groups(c: &mut Call<'_>) -> Option<()> {
    let groups = Dim::from(c.int("num_groups").filter(|&groups| groups > 0));
    super::rearrange::exact_quotient(c, 1, groups)?;
    // Before opset 21, a group has one scale.
    let scaled = if c.opset() < 21 {
        Operand::setting(groups)
    } else {
        c.at(0, 1)
    };
    for slot in (1..3).filter(|&slot| c.dim(slot, 0) != 1) {
        c.expect_length("the counts of scales and of what they scale", slot, scaled)?;
    }
    same(c)
}

pub fn batch(c: &mut Call<'_>) -> Option<()> {
    if let Some(statistics) = c.shape(3) {
        (1..c.outputs.len()).try_for_each(|output| c.set(output, statistics))?;
    }
    instance(c)
}

pub fn layer(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(c.int_or("axis", -1), shape.len())?;
    if c.rank(1) == Some(1) && axis + 1 == shape.len() {
        broadcast_size(c, c.at(0, -1), c.at(1, -1))?;
        if c.rank(2) == Some(1) {
            broadcast_size(c, c.at(0, -1), c.at(2, -1))?;
        }
    }
    c.set(0, &shape)?;
    shape[axis..].fill(Dim::ONE);
    (1..c.outputs.len()).try_for_each(|output| c.set(output, &shape))
}

pub fn skip_layer(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    *shape.last_mut()? = c.unify("the hidden sizes", c.at(0, -1), c.at(2, -1))?;
    c.set(0, &shape)?;
    c.set(3, &shape)?;
    *shape.last_mut()? = Dim::ONE;
    c.set(1, &shape)?;
    c.set(2, &shape)
}

pub fn embed_layer(c: &mut Call<'_>) -> Option<()> {
    if c.has(8) {
        return set_embedded(c);
    }
    embed_layer_in_order(c)
}

/// Without position ids, each token takes the next row of the position table.
pub fn embed_layer_in_order(c: &mut Call<'_>) -> Option<()> {
    let [_, length] = c.ranked(0)?;
    if c.d.less(c.dim(3, 0), length) {
        let message = format!(
            "the sequence is longer than the position table, {} against {}",
            c.d.text(length),
            c.d.text(c.dim(3, 0))
        );
        return c.fail(message, &[Operand::axis(0, 1, length), c.at(3, 0)]);
    }
    set_embedded(c)
}

fn set_embedded(c: &mut Call<'_>) -> Option<()> {
    let [batch, length] = c.ranked(0)?;
    c.set(1, &[batch])?;
    c.set(0, &[batch, length, c.dim(2, 1)])?;
    c.set(2, &[batch, length, c.dim(2, 1)])
}
