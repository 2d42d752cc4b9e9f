//! Products with packed, sparse or several weights, and the mixing of residual streams.

use super::{copy_shape, leading, set_width};
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::declared::fixed;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::{Content, Shape};
use crate::shape::rules::linear;

/// The weight is a blob, and the third input is its shape.
pub fn mat_mul_fp_q4(c: &mut Call<'_>) -> Option<()> {
    let weight = c
        .sizes(2)
        .unwrap_or_else(|| Shape::from_elem(Dim::UNKNOWN, 2));
    let shape = linear::product_shape(c, c.shape(0)?.into(), 1, weight)?;
    c.set(0, &shape)
}

/// The weight has one row for each column of the result.
pub fn mat_mul_block_quantised(c: &mut Call<'_>) -> Option<()> {
    set_width(c, 0, c.dim(1, 0))
}

pub fn sparse(c: &mut Call<'_>) -> Option<()> {
    let row_axis = c.flag("transA");
    let rows = match &c.input(0).content {
        Content::Other(sparse) => sparse
            .shape()
            .and_then(|shape| shape.get(usize::from(row_axis)))
            .map_or(Dim::UNKNOWN, fixed),
        _ => c.dim(0, row_axis.into()),
    };
    c.set(0, &[rows, c.dim(1, (!c.flag("transB")).into())])
}

pub fn distances(c: &mut Call<'_>) -> Option<()> {
    let [left, _] = c.ranked(0)?;
    let [right, _] = c.ranked(1)?;
    c.unify("the counts of coordinates", c.at(0, 1), c.at(1, 1))?;
    c.set(0, &[left, right])
}

pub fn gated_projection(c: &mut Call<'_>) -> Option<()> {
    copy_shape(c, 1, 0)?;
    linear::packed_mat_mul(c)
}

pub fn query_key_value(c: &mut Call<'_>) -> Option<()> {
    let inner = Operand::setting(c.int("K").into());
    c.unify("the inner sizes", c.at(0, -1), inner)?;
    set_width(c, 0, c.int("Nq").into())?;
    set_width(c, 1, c.int("Nkv").into())?;
    set_width(c, 2, c.int("Nkv").into())?;
    copy_shape(c, 3, 0)
}

pub fn router_and_gate(c: &mut Call<'_>) -> Option<()> {
    let experts = Dim::from(c.int("router_size"));
    let both_halves = c.d.sub(c.dim(1, 1), experts);
    set_width(c, 0, experts)?;
    set_width(c, 1, c.d.floor_div(both_halves, 2))
}

pub fn route_to_experts(c: &mut Call<'_>) -> Option<()> {
    let tokens = leading(c).map_or(Dim::UNKNOWN, |sizes| c.d.product(sizes));
    let experts = c.dim(1, 0);
    (0..3).try_for_each(|output| c.set(output, &[tokens, experts]))
}

/// The streams are an axis of their own, unless `num_branches` says that they share the last.
pub fn merge_streams(c: &mut Call<'_>) -> Option<()> {
    if c.flag("num_branches") {
        return set_width(c, 0, c.d.floor_div(c.dim(0, -1), c.int("num_branches")));
    }
    let (_, outer) = leading(c)?.split_last()?;
    c.set(0, &[outer, &[c.dim(0, -1)]].concat())
}

pub fn low_rank_mix(c: &mut Call<'_>) -> Option<()> {
    let streams = Dim::from(c.int("num_branches"));
    set_width(c, 0, c.d.floor_div(c.dim(0, -1), streams))?;
    set_width(c, 1, streams)?;
    copy_shape(c, 2, 0)
}
