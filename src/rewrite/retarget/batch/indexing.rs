//! The operators that pick, pad or repeat the elements of a batch.

use super::layout::{Layout, Step};
use super::rules::{apart_from, axes_of, shifted};
use crate::base::index::wrapped;
use crate::formats::onnx::encode::NewAttribute::Int;
use crate::ir::{Attributes, DType};
use crate::ops::Standard::*;
use crate::rewrite::builder::Attempt;

pub fn slice(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let axes = match (step.site.list("axes", 3)?, step.node.ints("starts")) {
        (Some(axes), _) => axes,
        (None, Some(starts)) => (0..starts.len() as i64).collect(),
        (None, None) => (0..step.site.fixed_size(1, 0)?.min(step.site.rank(0)? as i64)).collect(),
    };
    let axes = axes_of(step, &axes)?;
    let layout = apart_from(step, &axes)?;
    if layout == Layout::Stacked {
        step.site.set_list("axes", 3, &shifted(&axes));
    }
    Ok(vec![layout])
}

pub fn pad(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if let Some(axes) = step.site.list("axes", 3)? {
        let axes = axes_of(step, &axes)?;
        let layout = apart_from(step, &axes)?;
        if layout == Layout::Stacked {
            step.site.set_list("axes", 3, &shifted(&axes));
        }
        return Ok(vec![layout]);
    }
    let (shape, result) = (step.site.shape(0)?, step.site.result_shape()?);
    let rank = shape.len();
    let known = step
        .site
        .list("pads", 1)
        .ok()
        .flatten()
        .filter(|pads| pads.len() == 2 * rank);
    let is_padded = |&axis: &usize| match &known {
        Some(pads) => pads[axis] != 0 || pads[rank + axis] != 0,
        None => result.get(axis) != shape.get(axis),
    };
    let layout = apart_from(step, &Vec::from_iter((0..rank).filter(is_padded)))?;
    match (layout, known) {
        (Layout::Stacked, Some(pads)) => step.site.set_list(
            "pads",
            1,
            &[&[0], &pads[..rank], &[0], &pads[rank..]].concat(),
        ),
        (Layout::Stacked, None) => {
            let places = Vec::from_iter((0..=rank).chain([0]).chain(rank + 1..=2 * rank));
            step.site.map_input(1, |site, pads| {
                site.pick(site.join(&[site.ints(&[0]), pads]), &places)
            })?;
        }
        _ => {}
    }
    Ok(vec![layout])
}

pub fn tile(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let (shape, result) = (step.site.shape(0)?, step.site.result_shape()?);
    let grown = (0..shape.len()).filter(|&axis| shape.get(axis) != result.get(axis));
    let layout = apart_from(step, &Vec::from_iter(grown))?;
    if layout == Layout::Stacked {
        step.site
            .map_input(1, |site, repeats| site.join(&[site.ints(&[1]), repeats]))?;
    }
    Ok(vec![layout])
}

pub fn gather(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let (data, indices) = (step.take(0)?, step.take(1)?);
    let axis = step.site.axis(0, step.node.int_or("axis", 0))?;
    let index_rank = indices.shape.len();
    let rank = data.shape.len() - 1 + index_rank;
    match (data.layout, indices.layout) {
        (_, Layout::Shared) => {
            let layout = apart_from(step, &[axis])?;
            if layout == Layout::Stacked {
                step.site.set_int("axis", axis as i64 + 1);
            }
            Ok(vec![layout.moved(|own| {
                if own > axis {
                    own + index_rank - 1
                } else {
                    own
                }
            })])
        }
        (Layout::Shared, Layout::Stacked) => {
            step.site
                .map_result(0, |site, y| Ok(site.move_axis(y, rank + 1, axis, 0)))?;
            Ok(vec![Layout::Stacked])
        }
        (Layout::Shared, layout) => Ok(vec![layout.moved(|own| own + axis)]),
        _ => {
            require_batch_dims(step)?;
            step.put(&data, Layout::Stacked)?;
            step.put(&indices, Layout::Stacked)?;
            let site = &step.site;
            let rows = site.move_axis(site.input(0)?, data.shape.len() + 1, axis + 1, 1);
            let places = site.convert(site.input(1)?, site.dtype(1)?, DType::Int64);
            let places = site.unsqueeze(places, &[index_rank as i64 + 1]);
            let picked = site.op_with(GatherND, &[rows, places], [("batch_dims", Int(1))]);
            let (own, front) = (1..=index_rank, index_rank + 1..=index_rank + axis);
            let perm = Vec::from_iter(
                [0].into_iter()
                    .chain(front)
                    .chain(own)
                    .chain(index_rank + axis + 1..=rank),
            );
            step.site.replace(&[site.transpose(picked, &perm)])?;
            Ok(vec![Layout::Stacked])
        }
    }
}

fn require_batch_dims(step: &Step<'_, '_>) -> Attempt {
    if step.node.opset() < Some(12) {
        return Err("each sample has indices of its own, which needs opset 12; convert the model with --opset first".into());
    }
    Ok(())
}

pub fn by_coordinates(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let (data, indices) = (step.take(0)?, step.take(1)?);
    let updates = step.site.optional(2).map(|_| step.take(2)).transpose()?;
    let batch_dims = step.node.int_or("batch_dims", 0);
    if indices.layout == Layout::Shared {
        // Shared indices pick whole slices, which then hold the batch as their last axis.
        for operand in [Some(data), updates].into_iter().flatten() {
            step.put(&operand, Layout::Stacked)?;
            let rank = operand.shape.len();
            step.site
                .map_input(operand.slot, |site, x| site.move_axis(x, rank + 1, 0, rank))?;
        }
        let rank = step.site.result_shape()?.len();
        step.site
            .map_result(0, |site, y| Ok(site.move_axis(y, rank + 1, rank, 0)))?;
        return Ok(vec![Layout::Stacked]);
    }
    if updates.is_some() {
        return Err("each sample writes to places of its own".into());
    }
    require_batch_dims(step)?;
    step.put(&data, Layout::Stacked)?;
    step.put(&indices, Layout::Stacked)?;
    step.site
        .set_int("batch_dims", batch_dims.saturating_add(1));
    Ok(vec![Layout::Stacked])
}

pub fn one_hot(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let indices = step.take(0)?;
    let axis = wrapped(step.node.int_or("axis", -1), indices.shape.len() + 1)
        .ok_or("it has no such axis")?;
    if indices.layout == Layout::Stacked {
        step.site.set_int("axis", axis as i64 + 1);
    }
    Ok(vec![
        indices.layout.moved(|own| own + usize::from(own >= axis)),
    ])
}
