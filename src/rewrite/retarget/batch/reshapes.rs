//! The operators that give a batch another shape, or that read its shape.

use super::layout::{Layout, Operand, Step};
use super::rules::{align, axes_of, layer, shifted, without};
use crate::base::index::wrapped;
use crate::formats::onnx::encode::NewAttribute::Ints;
use crate::ir::Attributes;
use crate::ops::Standard::*;
use crate::rewrite::builder::Attempt;
use crate::rewrite::plan::Wire;
use crate::shape::dim::Dim;

/// How many elements come before the batch in row order.
fn count_before(step: &Step<'_, '_>, operand: &Operand) -> Dim {
    match operand.layout {
        Layout::Within { axis, outer, .. } => step
            .dims
            .mul(step.dims.product(&operand.shape[..axis]), outer),
        _ => Dim::ONE,
    }
}

/// The layout in which an axis of `result` has `before` elements in front of the batch.
fn within(step: &Step<'_, '_>, before: Dim, result: &[Dim], axis: usize) -> Option<Layout> {
    let d = step.dims;
    let outer = d.exact_div(before, d.product(&result[..axis]))?;
    let inner = d.exact_div(result[axis], d.mul(outer, step.walk.axes.size))?;
    Some(Layout::Within { axis, outer, inner })
}

/// An axis of its own is best. The last is left alone, since most operators work along that.
fn place_in(step: &Step<'_, '_>, operand: &Operand, result: &[Dim]) -> Layout {
    let before = count_before(step, operand);
    let ranked = (0..result.len()).filter_map(|axis| {
        let layout = within(step, before, result, axis)?;
        let rank = match layout {
            _ if layout == Layout::at(axis) => 0,
            _ if axis + 1 == result.len() && step.walk.axes.size == 1 => return None,
            _ if axis + 1 == result.len() => 3,
            Layout::Within {
                outer: Dim::ONE, ..
            } => 1,
            _ => 2,
        };
        Some((rank, layout))
    });
    ranked
        .min_by_key(|&(rank, _)| rank)
        .map_or(Layout::Stacked, |(_, layout)| layout)
}

pub fn reshape(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let mut operand = step.take(0)?;
    step.require_others_shared()?;
    let result = step.site.result_shape()?;
    let layout = place_in(step, &operand, &result);
    if layout == Layout::Stacked && (count_before(step, &operand) != 1 || step.walk.axes.size > 1) {
        step.put(&operand, Layout::Stacked)?;
        (operand.wire, operand.layout) = (step.site.input(0)?, Layout::Stacked);
    }
    let old = step
        .site
        .optional(1)
        .and_then(|target| step.site.integers_in(target));
    let is_stored = step
        .node
        .input_at(1)
        .is_some_and(|target| target.tensor().is_some());
    let amended = old
        .as_ref()
        .and_then(|old| amended_target(step, &operand, layout, &result, old));
    let target = match amended {
        Some(new) if is_stored && Some(&new) == old.as_ref() => return Ok(vec![layout]),
        Some(new) => step.site.ints(&new),
        None => spelt_target(step, &operand, layout, &result)?,
    };
    step.site.set_input(1, target);
    step.site.remove("allowzero");
    Ok(vec![layout])
}

/// Whether a 0 at this axis of the target stands for the size that the batch's axis must get.
fn copies_batch(operand: &Operand, layout: Layout) -> bool {
    operand.layout == layout
        || [operand.layout, layout]
            .iter()
            .all(|&it| it == Layout::Stacked || it == Layout::at(0))
}

/// A free size may be 0, as that of an empty cache is, and then a -1 beside it has no value.
fn free_sizes_beside(shape: &[Dim], axis: usize) -> usize {
    let is_free = |&other: &usize| other != axis && shape[other].constant().is_none();
    (0..shape.len()).filter(is_free).count()
}

/// The old target with one item changed, which leaves its -1 free for other sizes of the input.
fn amended_target(
    step: &Step<'_, '_>,
    operand: &Operand,
    layout: Layout,
    result: &[Dim],
    old: &[i64],
) -> Option<Vec<i64>> {
    let (from, to) = (operand.layout.axis()?, layout.axis()?);
    let has_stray_zero =
        old.contains(&0) && step.node.flag("allowzero") || from != to && old.get(from) == Some(&0);
    if has_stray_zero || old.len() != result.len() {
        return None;
    }
    let mut new = old.to_vec();
    let rest = old.iter().position(|&item| item == -1);
    new[to] = if rest == Some(to) || rest.is_none() && free_sizes_beside(result, to) == 0 {
        -1
    } else if copies_batch(operand, layout) {
        0
    } else {
        return None;
    };
    Some(new)
}

fn spelt_target(
    step: &Step<'_, '_>,
    operand: &Operand,
    layout: Layout,
    result: &[Dim],
) -> Attempt<Wire> {
    let site = &step.site;
    if result.contains(&Dim::ZERO) {
        return Err("its result is empty".into());
    }
    let with_batch =
        |layout: Layout, shape: &[Dim]| [&vec![Dim::ONE; layout.shift()], shape].concat();
    let (given, wanted) = (
        with_batch(operand.layout, &operand.shape),
        with_batch(layout, result),
    );
    let [from, to] = [operand.layout, layout].map(|layout| layout.axis().unwrap_or(0));
    let is_copy = |axis: usize| axis != from && given.get(axis) == Some(&wanted[axis]);
    let plain = |axis: usize| {
        wanted[axis]
            .constant()
            .or(is_copy(axis).then_some(0))
            .map(|item| site.ints(&[item]))
    };
    let mut items: Vec<_> = (0..wanted.len()).map(plain).collect();
    items[to] = None;
    let open = |items: &[Option<Wire>]| items.iter().filter(|item| item.is_none()).count();
    let free_sizes = free_sizes_beside(&wanted, to);
    if free_sizes > 0 && copies_batch(operand, layout) {
        items[to] = Some(site.ints(&[0]));
    } else if free_sizes > 0 {
        let size = step.dims.exact_div(wanted[to], step.walk.axes.size.into());
        let size = size.and_then(|size| old_size(step, operand, size));
        items[to] = size.map(|size| site.op(Mul, &[size, step.batch_size()]));
    }
    for axis in (0..items.len()).rev().filter(|&axis| axis != to) {
        if (open(&items) > 1 || free_sizes > 1) && items[axis].is_none() {
            items[axis] = old_size(step, operand, wanted[axis]);
        }
    }
    if open(&items) > 1 {
        return Err("the sizes of its result cannot be told apart from the batch".into());
    }
    Ok(site.join(&Vec::from_iter(
        items
            .iter()
            .map(|item| item.unwrap_or_else(|| site.ints(&[-1]))),
    )))
}

/// A size as a list of one item, from the operand, the node's old target or an input of the model.
fn old_size(step: &Step<'_, '_>, operand: &Operand, size: Dim) -> Option<Wire> {
    let (site, known) = (&step.site, &step.walk.builder.known);
    if let Some(size) = size.constant() {
        return Some(site.ints(&[size]));
    }
    size.known()?;
    let of_axis = |x, axis| site.pick(site.op(Shape, &[x]), &[axis]);
    let is_it = |&axis: &usize| operand.shape[axis] == size && operand.layout.axis() != Some(axis);
    if let Some(axis) = (0..operand.shape.len()).find(is_it) {
        return Some(of_axis(operand.wire, axis + operand.layout.shift()));
    }
    let in_input = known.model.main_graph().inputs().find_map(|input| {
        let axis = known.shape(input)?.iter().position(|&own| own == size)?;
        Some(of_axis(Wire::Old(input.id()), axis))
    });
    in_input.or_else(|| {
        let target = step.node.input_at(1)?;
        let place = known.sizes(target)?.iter().position(|&item| item == size)?;
        Some(site.pick(Wire::Old(target.id()), &[place]))
    })
}

pub fn flatten(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let operand = step.take(0)?;
    let axis = step.node.int_or("axis", 1);
    let axis = wrapped(axis, operand.shape.len()).unwrap_or(operand.shape.len());
    if operand.layout.axis().is_some_and(|own| own < axis)
        && let Some(layout) = within(
            step,
            count_before(step, &operand),
            &step.site.result_shape()?,
            0,
        )
    {
        return Ok(vec![layout]);
    }
    step.put(&operand, Layout::Stacked)?;
    step.site.set_int("axis", axis as i64 + 1);
    Ok(vec![step.leading_in(&step.site.result_shape()?, 0)?])
}

/// Gives a Squeeze or an Unsqueeze these axes, or removes it if there are none.
fn set_axes(step: &mut Step<'_, '_>, axes: &[i64]) -> Attempt {
    if axes.is_empty() {
        return step.site.replace(&[step.site.input(0)?]);
    }
    step.site.set_list("axes", 1, axes);
    Ok(())
}

pub fn squeeze(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let operand = step.take(0)?;
    let rank = operand.shape.len();
    let listed = step.site.list("axes", 1)?.filter(|axes| !axes.is_empty());
    let axes = match &listed {
        Some(listed) => axes_of(step, listed)?,
        None => step
            .site
            .result_shape()
            .map(|_| (0..rank).filter(|&axis| operand.shape[axis] == 1).collect())?,
    };
    let Some(own) = operand.layout.axis() else {
        return set_axes(step, &shifted(&axes)).map(|()| vec![Layout::Stacked]);
    };
    if !axes.contains(&own) {
        if listed.is_none() {
            set_axes(step, &Vec::from_iter(axes.iter().map(|&axis| axis as i64)))?;
        }
        return Ok(vec![without(operand.layout, &axes)]);
    }
    step.walk.parts_samples.set(true);
    step.site
        .map_input(0, |site, x| site.move_axis(x, rank, own, 0))?;
    let others = axes.iter().filter(|&&axis| axis != own);
    set_axes(
        step,
        &Vec::from_iter(others.map(|&axis| (axis + usize::from(axis < own)) as i64)),
    )?;
    Ok(vec![Layout::Stacked])
}

pub fn unsqueeze(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let operand = step.take(0)?;
    let listed = step.site.list("axes", 1)?.unwrap_or_default();
    let rank = operand.shape.len() + listed.len();
    let axes: Vec<_> = listed
        .iter()
        .filter_map(|&axis| wrapped(axis, rank))
        .collect();
    if operand.layout != Layout::Stacked {
        let mut kept = (0..rank).filter(|axis| !axes.contains(axis));
        return Ok(vec![
            operand.layout.moved(|own| kept.nth(own).unwrap_or(own)),
        ]);
    }
    if !axes.contains(&0) {
        return set_axes(step, &shifted(&axes)).map(|()| vec![Layout::Stacked]);
    }
    set_axes(
        step,
        &Vec::from_iter(
            axes.iter()
                .filter(|&&axis| axis > 0)
                .map(|&axis| axis as i64),
        ),
    )?;
    Ok(vec![Layout::at(0)])
}

pub fn transpose(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let operand = step.take(0)?;
    let perm = match step.node.ints("perm") {
        Some(perm) => axes_of(step, perm)?,
        None => (0..operand.shape.len()).rev().collect(),
    };
    if operand.layout == Layout::Stacked {
        step.site
            .set("perm", Ints([vec![0], shifted(&perm)].concat()));
    }
    Ok(vec![operand.layout.moved(|own| {
        perm.iter().position(|&axis| axis == own).unwrap_or(own)
    })])
}

/// An item of 1 leaves the batch as it is.
pub fn expand(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let operand = step.take(0)?;
    step.require_others_shared()?;
    let result = step.site.result_shape()?;
    let layout = align(step, vec![operand], &result, 0)?;
    if let Some(axis) = layout.axis().filter(|&axis| result[axis] != 1) {
        let count = step.site.fixed_size(1, 0)? as usize;
        let places = (0..count).map(|place| {
            if place + result.len() == axis + count {
                count
            } else {
                place
            }
        });
        let places: Vec<_> = places.collect();
        step.site.map_input(1, |site, target| {
            site.pick(site.join(&[target, site.ints(&[1])]), &places)
        })?;
    }
    Ok(vec![layout])
}

pub fn resize(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    const SIZES: usize = 3;
    let shape = step.site.shape(0)?;
    if shape.first() != step.site.result_shape()?.first() {
        return Err("it resizes the axis of the batch".into());
    }
    let layouts = layer(step, &[0])?;
    let axes = step
        .node
        .ints("axes")
        .map_or(Ok((0..shape.len()).collect()), |axes| axes_of(step, axes))?;
    if step.site.optional(SIZES).is_some()
        && step.site.fixed_size(SIZES, 0) != Ok(0)
        && axes.contains(&0)
    {
        let places: Vec<_> = axes
            .iter()
            .zip(1..)
            .map(|(&axis, place)| if axis == 0 { 0 } else { place })
            .collect();
        let x = step.site.input(0)?;
        step.site.map_input(SIZES, |site, sizes| {
            let batch = site.pick(site.op(Shape, &[x]), &[0]);
            let item = |&place: &usize| {
                if place == 0 {
                    batch
                } else {
                    site.pick(sizes, &[place - 1])
                }
            };
            site.join(&Vec::from_iter(places.iter().map(item)))
        })?;
    }
    Ok(layouts)
}

/// The sizes are those of the old batch, so that all arithmetic on them stays as it is.
pub fn shape(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let operand = step.take(0)?;
    let (site, node) = (&step.site, step.node);
    let rank = operand.shape.len() as i64;
    let bound = |name, default| {
        let given = node.int_or(name, default);
        (if given < 0 { given + rank } else { given }).clamp(0, rank) as usize
    };
    let all = site.op(Shape, &[operand.wire]);
    let size = |axis: usize| match operand.shape[axis].constant() {
        Some(size) => site.ints(&[size]),
        None if operand.layout.axis() == Some(axis) => {
            let each = site.op(Div, &[site.pick(all, &[axis]), step.batch_size()]);
            site.op(Mul, &[each, site.int(step.walk.axes.size)])
        }
        None => site.pick(all, &[axis + operand.layout.shift()]),
    };
    let mut sizes = site.join(&Vec::from_iter(
        (bound("start", 0)..bound("end", rank)).map(size),
    ));
    if node.standard() == Some(Size) {
        sizes = site.squeeze(
            site.reduce(ReduceProd, site.join(&[site.ints(&[1]), sizes]), &[0]),
            &[0],
        );
    }
    step.site.replace(&[sizes])?;
    Ok(vec![Layout::Shared])
}
