//! The copies of standard operators for channels that come last, where the standard rule would take
//! them from the second axis.

use super::copy_shape;
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::fact::Shape;
use crate::shape::rules::rearrange::exact_quotient;

pub fn normalise(c: &mut Call<'_>) -> Option<()> {
    (1..c.outputs.len()).try_for_each(|output| copy_shape(c, output, 3))?;
    c.expect_length("the channel counts", 1, c.at(0, -1))?;
    copy_shape(c, 0, 0)
}

pub fn depth_to_space(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, height, width, _] = c.ranked(0)?;
    let block = c.int("blocksize")?;
    let channels = exact_quotient(c, 3, d.mul(block, block))?;
    c.set(
        0,
        &[batch, d.mul(height, block), d.mul(width, block), channels],
    )
}

pub fn space_to_depth(c: &mut Call<'_>) -> Option<()> {
    let [batch, _, _, channels] = c.ranked(0)?;
    let block = c.int("blocksize")?.into();
    let height = exact_quotient(c, 1, block)?;
    let width = exact_quotient(c, 2, block)?;
    let depth = c.d.product(&[channels, block, block]);
    c.set(0, &[batch, height, width, depth])
}

pub fn grid_sample(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(1)?);
    *shape.first_mut()? = c.unify("the batch sizes", c.at(0, 0), c.at(1, 0))?;
    *shape.last_mut()? = c.dim(0, -1);
    c.set(0, &shape)
}
