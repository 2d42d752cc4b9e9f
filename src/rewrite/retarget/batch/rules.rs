//! The operators that work on each element, along some axes, or on each item of a batch.

use super::layout::{Layout, Operand, Step};
use crate::ir::Attributes;
use crate::rewrite::builder::Attempt;
use crate::shape::dim::Dim;

pub fn each_element(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    Ok(vec![step.allow(0)])
}

pub fn broadcast(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let slots = 0..step.node.input_ids().len();
    let is_single = |slot| {
        let shape = step.site.shape(slot);
        step.layout(slot) == Layout::Shared && shape.is_ok_and(|shape| shape.is_empty())
    };
    // Scalars leave the layout as it is, even where the rank is not known.
    if let [only] = *Vec::from_iter(slots.clone().filter(|&slot| !is_single(slot))) {
        return Ok(vec![step.allow(only)]);
    }
    let operands = slots.map(|slot| step.take(slot)).collect::<Attempt<_>>()?;
    let result = step.site.result_shape()?;
    Ok(vec![align(step, operands, &result, 0)?])
}

/// Gives operands that broadcast to `result` one layout, with the batch in none of the last
/// `kept` axes.
pub fn align(
    step: &mut Step<'_, '_>,
    operands: Vec<Operand>,
    result: &[Dim],
    kept: usize,
) -> Attempt<Layout> {
    let rank = result.len();
    let lined_up = |operand: &Operand| {
        operand
            .layout
            .moved(|axis| (axis + rank).saturating_sub(operand.shape.len()))
    };
    let size_at = |operand: &Operand, axis: usize| {
        let own = (axis + operand.shape.len()).checked_sub(rank);
        own.map_or(Dim::ONE, |own| operand.shape[own])
    };
    let suits_all = |layout: &Layout| {
        layout.axis().is_some_and(|axis| {
            let fits = |operand: &Operand| {
                let size = size_at(operand, axis);
                size == result[axis] || size == 1 && operand.layout == Layout::Shared
            };
            axis + kept < rank && operands.iter().all(fits)
        })
    };
    let layout = operands
        .iter()
        .map(lined_up)
        .find(suits_all)
        .unwrap_or(Layout::Stacked);
    for operand in operands {
        let stays = match (operand.layout, layout.axis()) {
            (Layout::Shared, axis) => axis.is_none_or(|axis| size_at(&operand, axis) == 1),
            (_, axis) => axis.is_some() && lined_up(&operand) == layout,
        };
        if !stays {
            let operand = step.padded(operand, rank);
            step.put(&operand, layout)?;
        }
    }
    Ok(layout)
}

/// The layout of the first input, which is stacked if the node works along the batch's axis.
pub fn apart_from(step: &mut Step<'_, '_>, axes: &[usize]) -> Attempt<Layout> {
    let operand = step.take(0)?;
    if operand
        .layout
        .axis()
        .is_some_and(|axis| axes.contains(&axis))
    {
        step.put(&operand, Layout::Stacked)?;
        return Ok(Layout::Stacked);
    }
    Ok(operand.layout)
}

pub fn shifted(axes: &[usize]) -> Vec<i64> {
    axes.iter().map(|&axis| axis as i64 + 1).collect()
}

pub fn axes_of(step: &Step<'_, '_>, axes: &[i64]) -> Attempt<Vec<usize>> {
    axes.iter().map(|&axis| step.site.axis(0, axis)).collect()
}

fn with_axis(step: &mut Step<'_, '_>, axes: &[usize]) -> Attempt<Vec<Layout>> {
    let layout = apart_from(step, axes)?;
    if layout == Layout::Stacked {
        step.site.set_int("axis", axes[0] as i64 + 1);
    }
    Ok(vec![layout])
}

pub fn along_axis(step: &mut Step<'_, '_>, default: i64) -> Attempt<Vec<Layout>> {
    with_axis(
        step,
        &[step.site.axis(0, step.node.int_or("axis", default))?],
    )
}

pub fn from_axis_on(step: &mut Step<'_, '_>, default: i64) -> Attempt<Vec<Layout>> {
    let first = step.site.axis(0, step.node.int_or("axis", default))?;
    with_axis(step, &Vec::from_iter(first..step.site.rank(0)?))
}

pub fn last_axes(step: &mut Step<'_, '_>, count: usize) -> Attempt<Vec<Layout>> {
    let rank = step.site.rank(0)?;
    Ok(vec![apart_from(
        step,
        &Vec::from_iter(rank.saturating_sub(count)..rank),
    )?])
}

pub fn softmax(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if step.node.opset() < Some(13) {
        from_axis_on(step, 1)
    } else {
        along_axis(step, -1)
    }
}

pub fn quantiser(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if step.site.shape(1)?.iter().all(|&size| size == 1) {
        return each_element(step);
    }
    if step.node.flag("block_size") {
        return Err("its blocks have scales for one sample only".into());
    }
    along_axis(step, 1)
}

pub fn cumulative(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let axes = axes_of(step, &step.site.integers(1)?)?;
    let layout = apart_from(step, &axes)?;
    if let (Layout::Stacked, &[axis]) = (layout, &*shifted(&axes)) {
        step.site.set_input(1, step.site.int(axis));
    }
    Ok(vec![layout])
}

/// The layout once these axes are gone.
pub fn without(layout: Layout, axes: &[usize]) -> Layout {
    layout.moved(|own| own - axes.iter().filter(|&&axis| axis < own).count())
}

fn reduced(step: &Step<'_, '_>, layout: Layout, axes: &[usize]) -> Vec<Layout> {
    vec![if step.node.int_or("keepdims", 1) == 0 {
        without(layout, axes)
    } else {
        layout
    }]
}

pub fn arg_reduce(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let axes = [step.site.axis(0, step.node.int_or("axis", 0))?];
    let layout = with_axis(step, &axes)?[0];
    Ok(reduced(step, layout, &axes))
}

pub fn split_to_sequence(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if step.site.optional(1).is_some() {
        along_axis(step, 0)
    } else {
        arg_reduce(step)
    }
}

pub fn reduce(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let mut axes = axes_of(step, &step.site.list("axes", 1)?.unwrap_or_default())?;
    if axes.is_empty() && !step.node.flag("noop_with_empty_axes") {
        axes = (0..step.site.rank(0)?).collect();
    }
    let layout = apart_from(step, &axes)?;
    match layout {
        Layout::Stacked if step.site.rank(0)? == 0 => return Err("it reduces a scalar".into()),
        Layout::Stacked if !axes.is_empty() => step.site.set_list("axes", 1, &shifted(&axes)),
        _ => {}
    }
    Ok(reduced(step, layout, &axes))
}

/// Gives all inputs one layout, with the batch apart from the attribute `axis`.
pub fn together(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let axis = step.site.axis(0, step.node.int_or("axis", 0))?;
    let operands = (0..step.node.input_ids().len()).map(|slot| step.take(slot));
    let operands = operands.collect::<Attempt<Vec<_>>>()?;
    let suits_all = |layout: &Layout| {
        let has_one_size = |own| {
            operands
                .iter()
                .all(|other| other.shape.get(own) == operands[0].shape.get(own))
        };
        layout
            .axis()
            .is_some_and(|own| own != axis && has_one_size(own))
    };
    let layout = operands
        .iter()
        .map(|operand| operand.layout)
        .find(suits_all)
        .unwrap_or(Layout::Stacked);
    for operand in &operands {
        step.put(operand, layout)?;
    }
    if layout == Layout::Stacked {
        step.site.set_int("axis", axis as i64 + 1);
    }
    Ok(vec![layout])
}

/// Each of these inputs, by its slot, gets the batch in an axis that holds independent items.
/// It returns that layout for the axis 0.
fn by_items(step: &mut Step<'_, '_>, places: &[(usize, usize)]) -> Attempt<Layout> {
    let mut operands = Vec::new();
    for &(slot, axis) in places {
        if step.site.optional(slot).is_some() {
            operands.push((step.take(slot)?, axis));
        }
    }
    let layout = match operands
        .iter()
        .find(|(operand, axis)| operand.layout.axis() == Some(*axis))
    {
        Some((operand, _)) => operand.layout,
        None => {
            let (first, axis) = operands.first().ok_or("it has no input")?;
            step.leading_in(&first.shape, *axis)?
        }
    };
    for (operand, axis) in &operands {
        if *axis >= operand.shape.len() {
            return Err(format!("{} has too few axes", step.site.port(operand.slot)));
        }
        step.put(operand, layout.moved(|_| *axis))?;
    }
    Ok(layout.moved(|_| 0))
}

pub fn layer(step: &mut Step<'_, '_>, slots: &[usize]) -> Attempt<Vec<Layout>> {
    if step.node.flag("training_mode") {
        return Err("it trains, and so takes statistics over the batch".into());
    }
    Ok(vec![by_items(
        step,
        &Vec::from_iter(slots.iter().map(|&slot| (slot, 0))),
    )?])
}

/// The operators of `ai.onnx.ml` take a vector for one row.
pub fn rows(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if step.site.rank(0)? < 2 {
        return Err("its input has no axis for the rows".into());
    }
    layer(step, &[0])
}

pub fn max_pool(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if step.site.is_read(1) {
        return Err("its indices count through the whole batch".into());
    }
    layer(step, &[0])
}

pub fn recurrence(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if step.node.flag("layout") {
        return layer(step, &[0, 4, 5, 6]);
    }
    let layout = by_items(step, &[(0, 1), (4, 0), (5, 1), (6, 1)])?;
    Ok(vec![layout.moved(|_| 2), layout.moved(|_| 1)])
}

pub fn rotary_embedding(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    layer(
        step,
        if step.site.optional(3).is_some() {
            &[0, 3]
        } else {
            &[0, 1, 2]
        },
    )
}

pub fn attention(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let layouts = layer(step, &[0, 1, 2, 4, 5, 6])?;
    if step.site.optional(3).is_some() {
        let mask = step.take(3)?;
        let broadcasts = mask.shape.len() < 4 || mask.shape[0] == 1;
        if mask.layout != Layout::Shared || !broadcasts {
            let mask = step.padded(mask, 4);
            if mask.shape[0] != step.site.shape(0)?[0] {
                return Err("its mask differs between samples, but not between their items".into());
            }
            step.put(&mask, layouts[0])?;
        }
    }
    Ok(layouts)
}
