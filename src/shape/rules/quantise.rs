//! Operators that quantise or dequantise, with one scale or with one for each index along an axis.

use super::elementwise::same;
use crate::ir::Attributes;
use crate::shape::call::Call;

pub fn linear(c: &mut Call<'_>) -> Option<()> {
    let is_per_axis =
        c.rank(1) == Some(1) && c.d.less(1, c.dim(1, 0)) && c.int_or("block_size", 0) == 0;
    if is_per_axis && let Some(rank) = c.rank(0) {
        let axis = c.axis(c.int_or("axis", 1), rank)?;
        c.unify(
            "the axis and the count of scales",
            c.at(0, axis as i64),
            c.at(1, 0),
        )?;
        if c.rank(2) == Some(1) {
            c.unify(
                "the counts of scales and zero points",
                c.at(1, 0),
                c.at(2, 0),
            )?;
        }
    }
    same(c)
}

pub fn dynamic(c: &mut Call<'_>) -> Option<()> {
    c.set(1, &[]);
    c.set(2, &[]);
    c.set(0, c.shape(0)?)
}
