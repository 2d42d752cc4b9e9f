//! Takes a node from one version of its operator to the next or the last.

use crate::base::index::wrapped;
use crate::formats::onnx::encode::NewAttribute::{self, Float, Int, Ints};
use crate::ir::{Attributes, DType};
use crate::ops::Standard::*;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;
use crate::shape::dim::Dim;

pub fn drop_attribute(site: &mut Site<'_, '_>, name: &str) -> Attempt {
    site.remove(name);
    Ok(())
}

pub fn refuse_words(site: &Site<'_, '_>, name: &str, words: &[&str]) -> Attempt {
    match site.node.text(name).filter(|given| words.contains(given)) {
        Some(given) => Err(format!(
            "opset {} does not have {name} = {given}",
            site.builder.opset
        )),
        None => Ok(()),
    }
}

fn list_up(site: &mut Site<'_, '_>, name: &str, slot: usize) {
    if let Some(items) = site.node.ints(name) {
        site.remove(name);
        site.set_input(slot, site.ints(items));
    }
}

fn number_up(site: &mut Site<'_, '_>, name: &str, slot: usize, dtype: DType) {
    if let Some(number) = site.node.float(name) {
        site.remove(name);
        site.set_input(slot, site.number(dtype, number));
    }
}

pub fn slice_up(site: &mut Site<'_, '_>) -> Attempt {
    for (name, slot) in [("starts", 1), ("ends", 2), ("axes", 3)] {
        list_up(site, name, slot);
    }
    Ok(())
}

pub fn top_k_up(site: &mut Site<'_, '_>) -> Attempt {
    site.set_input(1, site.ints(&[site.node.int_or("k", 0)]));
    drop_attribute(site, "k")
}

pub fn clip_up(site: &mut Site<'_, '_>) -> Attempt {
    let dtype = site.dtype(0)?;
    number_up(site, "min", 1, dtype);
    number_up(site, "max", 2, dtype);
    Ok(())
}

pub fn pad_up(site: &mut Site<'_, '_>) -> Attempt {
    list_up(site, "pads", 1);
    number_up(site, "value", 2, site.dtype(0)?);
    Ok(())
}

pub fn scatter_up(site: &mut Site<'_, '_>) -> Attempt {
    site.operator = Some(ScatterElements);
    Ok(())
}

pub fn dropout_mask_up(site: &mut Site<'_, '_>) -> Attempt {
    if site.is_read(1) {
        return Err("before opset 10, its mask has another type".into());
    }
    site.truncate_outputs(1);
    Ok(())
}

pub fn dropout_up(site: &mut Site<'_, '_>) -> Attempt {
    number_up(site, "ratio", 1, DType::Float32);
    Ok(())
}

pub fn dropout_down(site: &mut Site<'_, '_>) -> Attempt {
    if site.optional(2).is_some() && site.integers(2)? != [0] {
        return Err("before opset 12, Dropout cannot be made to train".into());
    }
    if site.is_read(1) {
        let x = site.input(0)?;
        let all = site.op(
            Expand,
            &[site.number(DType::Bool, 1.0), site.op(Shape, &[x])],
        );
        return site.replace(&[x, all]);
    }
    site.inputs.truncate(1);
    drop_attribute(site, "seed")
}

pub fn constant_down(site: &mut Site<'_, '_>) -> Attempt {
    let node = site.node;
    let Some(short) = node.attributes().find(|it| it.name().starts_with("value_")) else {
        return Ok(());
    };
    let tensor = node.writes().next().and_then(|result| result.tensor());
    let array = tensor.ok_or("its value is not known")?.to_array();
    site.remove(short.name());
    site.set(
        "value",
        NewAttribute::Tensor(array.map_err(|error| error.to_string())?),
    );
    Ok(())
}

/// The last of equal extremes is the first of the reversed axis.
pub fn last_index_down(site: &mut Site<'_, '_>) -> Attempt {
    if site.node.flag("select_last_index") {
        let (x, axis) = (site.input(0)?, site.node.int_or("axis", 0));
        site.set_input(0, site.slice_by(x, axis, [-1, i64::MIN, -1]));
        let last = site.op(Sub, &[site.size(x, axis), site.int(1)]);
        site.map_result(0, |site, index| Ok(site.op(Sub, &[last, index])))?;
    }
    drop_attribute(site, "select_last_index")
}

/// Max, Min, Clip and Relu took only floats at first.
pub fn integer_bounds_down(site: &mut Site<'_, '_>) -> Attempt {
    let Some(dtype) = site.dtype(0).ok().filter(|dtype| dtype.is_integral()) else {
        return Ok(());
    };
    let bounds: Vec<_> = match site.node.standard() {
        Some(Max) => site.inputs[1..]
            .iter()
            .map(|&other| (Less, Some(other)))
            .collect(),
        Some(Min) => site.inputs[1..]
            .iter()
            .map(|&other| (Greater, Some(other)))
            .collect(),
        Some(Clip) => vec![(Less, site.optional(1)), (Greater, site.optional(2))],
        _ => vec![(Less, Some(site.number(dtype, 0.0)))],
    };
    let mut result = site.input(0)?;
    for (passes, bound) in bounds {
        if let Some(bound) = bound {
            result = site.op(Where, &[site.op(passes, &[result, bound]), bound, result]);
        }
    }
    site.replace(&[result])
}

/// Pow took only floats of one type.
pub fn pow_down(site: &mut Site<'_, '_>) -> Attempt {
    let [base, exponent] = [site.dtype(0)?, site.dtype(1)?];
    let common = match base {
        _ if base.is_integral() => DType::Float64,
        _ if exponent.is_float() && exponent.bits() > base.bits() => exponent,
        _ => base,
    };
    site.map_input(0, |site, x| site.convert(x, base, common))?;
    site.map_input(1, |site, y| site.convert(y, exponent, common))?;
    site.map_result(0, |site, power| Ok(site.convert(power, common, base)))
}

/// The older form works on all axes from `axis` on, and so on one only if that is the last.
pub fn softmax_down(site: &mut Site<'_, '_>) -> Attempt {
    let axis = site.node.int_or("axis", -1);
    if axis == -1 {
        // Runtimes of that time may not take a negative axis.
        let last = site.rank(0).map_or(-1, |rank| rank as i64 - 1);
        site.set_int("axis", last);
        return Ok(());
    }
    let (axis, rank) = (site.axis(0, axis)?, site.rank(0)?);
    site.set_int("axis", rank as i64 - 1);
    site.map_input(0, |site, x| site.move_axis(x, rank, axis, rank - 1))?;
    site.map_result(0, |site, y| Ok(site.move_axis(y, rank, rank - 1, axis)))
}

pub fn softmax_up(site: &mut Site<'_, '_>) -> Attempt {
    let axis = site.node.int_or("axis", 1);
    let sizes_behind = site.shape(0).ok().and_then(|shape| {
        let behind = shape.get(wrapped(axis, shape.len())? + 1..)?;
        Some(behind.to_vec())
    });
    if axis == -1 || sizes_behind.is_some_and(|sizes| sizes.iter().all(|&size| size == 1)) {
        site.set_int("axis", axis);
        return Ok(());
    }
    let x = site.input(0)?;
    site.set_input(0, site.op_along(Flatten, &[x], axis));
    site.set_int("axis", -1);
    site.map_result(
        0,
        |site, y| Ok(site.op(Reshape, &[y, site.op(Shape, &[x])])),
    )
}

pub fn axes_up(site: &mut Site<'_, '_>) -> Attempt {
    if site.node.ints("axes") == Some(&[]) {
        return drop_attribute(site, "axes");
    }
    list_up(site, "axes", 1);
    Ok(())
}

pub fn axes_down(site: &mut Site<'_, '_>) -> Attempt {
    let is_empty = site.shape(1).is_ok_and(|shape| shape.contains(&Dim::ZERO));
    let axes = if is_empty {
        Vec::new()
    } else {
        site.list("axes", 1)?.unwrap_or_default()
    };
    site.inputs.truncate(1);
    if !axes.is_empty() {
        site.set("axes", Ints(axes));
    } else if site.node.flag("noop_with_empty_axes") {
        // A new axis of one element leaves what the operator does to each, such as squaring it.
        site.map_input(0, |site, x| site.unsqueeze(x, &[0]))?;
        site.set("axes", Ints(vec![0]));
        site.set_int("keepdims", 0);
    } else if site.node.standard() == Some(Unsqueeze) {
        return site.replace(&[site.input(0)?]);
    }
    drop_attribute(site, "noop_with_empty_axes")
}

pub fn split_sizes_up(site: &mut Site<'_, '_>) -> Attempt {
    list_up(site, "split", 1);
    Ok(())
}

pub fn split_sizes_down(site: &mut Site<'_, '_>) -> Attempt {
    let Some(sizes) = site.optional(1) else {
        site.inputs.truncate(1);
        return Ok(());
    };
    if let Some(sizes) = site.integers_in(sizes)
        && sizes.iter().all(|&size| size >= 0)
    {
        site.inputs.truncate(1);
        site.set("split", Ints(sizes));
        return Ok(());
    }
    let (x, axis) = (site.input(0)?, site.ints(&[site.node.int_or("axis", 0)]));
    let mut start = site.ints(&[0]);
    let mut parts = Vec::new();
    for part in 0..site.node.output_ids().len() {
        let end = site.op(Add, &[start, site.pick(sizes, &[part])]);
        parts.push(site.op(Slice, &[x, start, end, axis]));
        start = end;
    }
    site.replace(&parts)
}

pub fn split_count_up(site: &mut Site<'_, '_>) -> Attempt {
    if site.optional(1).is_none() {
        site.inputs.truncate(1);
        site.set_int("num_outputs", site.node.output_ids().len() as i64);
    }
    Ok(())
}

/// The last part may be short, where the older form wants equal ones.
pub fn split_count_down(site: &mut Site<'_, '_>) -> Attempt {
    site.remove("num_outputs");
    let count = site.node.output_ids().len() as i64;
    if site.optional(1).is_some() || count < 2 {
        return Ok(());
    }
    let axis = site.node.int_or("axis", 0);
    let size = site
        .axis(0, axis)
        .and_then(|axis| Ok(site.shape(0)?[axis]))
        .unwrap_or(Dim::UNKNOWN);
    let sizes = match size.constant() {
        _ if site.builder.known.dims.rem(size, count.into()) == 0 => return Ok(()),
        Some(size) => {
            let part = size / count + 1;
            let mut sizes = vec![part; count as usize - 1];
            sizes.push(size - part * (count - 1));
            site.ints(&sizes)
        }
        None => {
            let size = site.unsqueeze(site.size(site.input(0)?, axis), &[0]);
            let part = site.op(
                Div,
                &[site.op(Add, &[size, site.int(count - 1)]), site.int(count)],
            );
            let mut sizes = vec![part; count as usize - 1];
            sizes.push(site.op(Sub, &[size, site.op(Mul, &[part, site.int(count - 1)])]));
            site.join(&sizes)
        }
    };
    site.set_input(1, sizes);
    Ok(())
}

pub fn require_inference(site: &mut Site<'_, '_>) -> Attempt {
    if site.node.flag("training_mode") || site.node.writes().count() > 1 {
        return Err("it trains, for which opset 14 changed its outputs".into());
    }
    site.truncate_outputs(1);
    Ok(())
}

/// In the older form a 0 copies the input's size. For an empty tensor, a -1 comes to 0 instead.
pub fn allow_zero_down(site: &mut Site<'_, '_>) -> Attempt {
    site.remove("allowzero");
    if !site.node.flag("allowzero") {
        return Ok(());
    }
    let known = &site.builder.known;
    let given = site.shape(0).unwrap_or_default();
    let target = known.sizes(site.value(1)?);
    let is_copy = |axis: usize, item: Dim| item.is_known() && given.get(axis) == Some(&item);
    let items = target.iter().flatten().copied().enumerate();
    let items: Vec<_> = items.filter(|&(axis, item)| !is_copy(axis, item)).collect();
    let is_open = |item: Dim| !item.is_known() || known.shapes.table().newest_fresh(item) > 0;
    let has_rest = items.iter().any(|&(_, item)| item == -1);
    match items.iter().filter(|&&(_, item)| item == 0).count() {
        0 if has_rest || target.is_some() && !items.iter().any(|&(_, item)| is_open(item)) => {
            Ok(())
        }
        0 | 1 if !has_rest => site.map_input(1, |site, target| match site.integers_in(target) {
            Some(items) => site.ints(&Vec::from_iter(
                items.iter().map(|&it| if it == 0 { -1 } else { it }),
            )),
            None => site.op(
                Where,
                &[site.op(Equal, &[target, site.int(0)]), site.int(-1), target],
            ),
        }),
        _ => Err(
            "its target has sizes of 0, which an older Reshape takes for those of the input".into(),
        ),
    }
}

pub fn shape_down(site: &mut Site<'_, '_>) -> Attempt {
    let (start, end) = (
        site.node.int_or("start", 0),
        site.node.int_or("end", i64::MAX),
    );
    site.remove("start");
    site.remove("end");
    if (start, end) == (0, i64::MAX) {
        return Ok(());
    }
    site.map_result(0, |site, shape| Ok(site.slice(shape, 0, start, end)))
}

/// For each axis of the first input, its place in `axes`.
pub fn places_of(site: &Site<'_, '_>, axes: &[i64]) -> Attempt<Vec<Option<usize>>> {
    let mut places = vec![None; site.rank(0)?];
    for (place, &axis) in axes.iter().enumerate() {
        places[site.axis(0, axis)?] = Some(place);
    }
    Ok(places)
}

pub fn pad_axes_down(site: &mut Site<'_, '_>) -> Attempt {
    if site.optional(3).is_none() {
        return Ok(());
    }
    let axes = site.integers(3)?;
    let places = places_of(site, &axes)?;
    let side = |offset: usize| {
        places
            .iter()
            .map(move |place| place.map_or(0, |place| 1 + offset + place))
    };
    let places: Vec<_> = side(0).chain(side(axes.len())).collect();
    site.set_input(3, Wire::SKIPPED);
    site.map_input(1, |site, pads| {
        site.pick(site.join(&[site.ints(&[0]), pads]), &places)
    })
}

pub fn pad_wrap_down(site: &mut Site<'_, '_>) -> Attempt {
    if site.node.text("mode") != Some("wrap") {
        return Ok(());
    }
    let pads = site.integers(1)?;
    let (starts, ends) = pads.split_at(pads.len() / 2);
    let axes = site
        .list("axes", 3)?
        .unwrap_or_else(|| (0..starts.len() as i64).collect());
    if pads.iter().any(|&pad| pad < 0) {
        return Err("it both crops and wraps, which no older Pad does".into());
    }
    let mut x = site.input(0)?;
    for ((&axis, &start), &end) in axes.iter().zip(starts).zip(ends) {
        if (start, end) != (0, 0) {
            let size = site.size(x, axis);
            let places = site.op(
                Range,
                &[
                    site.int(-start),
                    site.op(Add, &[size, site.int(end)]),
                    site.int(1),
                ],
            );
            x = site.op_along(Gather, &[x, site.op(Mod, &[places, size])], axis);
        }
    }
    site.replace(&[x])
}

pub fn dft_up(site: &mut Site<'_, '_>) -> Attempt {
    site.set_input(2, site.int(site.node.int_or("axis", 1)));
    drop_attribute(site, "axis")
}

pub fn dft_down(site: &mut Site<'_, '_>) -> Attempt {
    let axis = site
        .list("axis", 2)?
        .and_then(|axis| axis.first().copied())
        .unwrap_or(-2);
    site.set_int("axis", site.axis(0, axis).map_or(axis, |axis| axis as i64));
    site.set_input(2, Wire::SKIPPED);
    Ok(())
}

/// With `ceil_mode`, the older form also takes a last window that starts in the padding.
pub fn last_window_down(site: &mut Site<'_, '_>) -> Attempt {
    let node = site.node;
    if !node.flag("ceil_mode")
        || node
            .text("auto_pad")
            .is_some_and(|mode| mode.starts_with("SAME"))
    {
        return Ok(());
    }
    let window = node.ints("kernel_shape").unwrap_or_default();
    let item = |name, at: usize, default| {
        i128::from(
            *node
                .ints(name)
                .and_then(|list| list.get(at))
                .unwrap_or(&default),
        )
    };
    let (mut skips, mut rounds_up) = (false, false);
    for (axis, &length) in window.iter().enumerate() {
        let (stride, start, end) = (
            item("strides", axis, 1).max(1),
            item("pads", axis, 0),
            item("pads", axis + window.len(), 0),
        );
        let reach = (i128::from(length) - 1) * item("dilations", axis, 1) + 1;
        let size = site.fixed_size(0, axis as i64 + 2).map(i128::from);
        if end + stride <= reach {
            rounds_up |= size.map_or(stride > 1, |size| {
                (size + start + end - reach) % stride != 0
            });
            continue;
        }
        let room = size.clone()? + start + end - reach;
        let is_skipped = (room + stride - 1) / stride * stride >= size? + start;
        // Rounding down drops just that window, unless it fits whole.
        skips |= is_skipped;
        rounds_up |= is_skipped == (room % stride == 0);
    }
    match (skips, rounds_up) {
        (false, _) => Ok(()),
        (true, false) => drop_attribute(site, "ceil_mode"),
        (true, true) => {
            Err("it skips a last window that starts in the padding, as no older pool does".into())
        }
    }
}

/// The older form takes floats only with the sign of the dividend.
pub fn floored_mod_down(site: &mut Site<'_, '_>) -> Attempt {
    let dtype = site.dtype(0)?;
    if site.node.flag("fmod") || dtype.is_integral() {
        return Ok(());
    }
    let (divisor, zero) = (site.input(1)?, site.number(dtype, 0.0));
    site.set("fmod", Int(1));
    site.map_result(0, |site, rest| {
        let signs = site.op(Mul, &[site.op(Sign, &[rest]), site.op(Sign, &[divisor])]);
        Ok(site.op(
            Where,
            &[
                site.op(Less, &[signs, zero]),
                site.op(Add, &[rest, divisor]),
                rest,
            ],
        ))
    })
}

/// The older form takes only a matrix for A.
pub fn gemm_down(site: &mut Site<'_, '_>) -> Attempt {
    let (node, rank) = (site.node, site.rank(0)?);
    if rank == 2 {
        return Ok(());
    }
    let dtype = site.dtype(0)?;
    let scaled = |x: Wire, name| match node.float(name) {
        None | Some(1.0) => x,
        Some(factor) => site.op(Mul, &[x, site.number(dtype, factor)]),
    };
    let (mut a, mut b) = (site.input(0)?, site.input(1)?);
    if node.flag("transA") && rank > 2 {
        a = site.move_axis(a, rank, rank - 2, rank - 1);
    }
    if node.flag("transB") {
        b = site.transpose(b, &[1, 0]);
    }
    let mut result = scaled(site.op(MatMul, &[a, b]), "alpha");
    if let Some(c) = site.optional(2)
        && node.float("beta") != Some(0.0)
    {
        result = site.op(Add, &[result, scaled(c, "beta")]);
    }
    site.replace(&[result])
}

pub fn hamming_up(site: &mut Site<'_, '_>) -> Attempt {
    site.set("alpha", Float(25.0 / 46.0));
    site.set("beta", Float(21.0 / 46.0));
    Ok(())
}
