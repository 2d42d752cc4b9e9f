//! Operators that keep the elements and their order, and change only the shape.

use crate::base::text::{grouped, join};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::{Operand, Pin};
use crate::shape::fact::{Shape, foldable, without_axes};
use crate::shape::strict::{Strict, is_zero_with};

fn set_keeping_elements(c: &mut Call<'_>, shape: &[Dim]) -> Option<()> {
    c.set(0, shape)?;
    if !c.input(0).is_container()
        && c.has_elements(0)
        && (foldable(shape).is_none() || c.count(0) == c.d.product(shape))
    {
        c.outputs.first_mut()?.content = c.input(0).content.clone();
    }
    Some(())
}

pub fn reshape(c: &mut Call<'_>) -> Option<()> {
    let target = c.list("shape", 1)?;
    if target.iter().filter(|&&size| size == -1).count() > 1 {
        return c.fail(
            "only one size of the target may be -1".into(),
            &[Operand::whole(1)][..usize::from(c.has(1))],
        );
    }
    if !c.flag("allowzero")
        && let Some(last_copied) = target.iter().rposition(|&size| size == 0)
    {
        c.expect_rank_from(0, last_copied + 1)?;
    }
    match c.strict {
        Some(strict) => reshape_strictly(c, strict, &target),
        None => reshape_to(c, target),
    }
}

/// A computed item of the target may turn out 0, which copies a size, or -1.
fn reshape_strictly(c: &mut Call<'_>, strict: &Strict, target: &[Dim]) -> Option<()> {
    let d = c.d;
    let count = c.count(0);
    let rest_axis = target.iter().position(|&item| item == -1);
    let size = |(axis, &item): (usize, &Dim)| {
        let copied = c.dim(0, axis as i64);
        let has_no_copy = c.flag("allowzero") || c.rank(0).is_some_and(|rank| axis >= rank);
        if item.is_known() && item == copied {
            return item;
        }
        // Beside one -1, another makes the node fail.
        if item == -1 || rest_axis.is_none() && !d.at_most(0, item) {
            return Dim::UNKNOWN;
        }
        if has_no_copy || !item.is_known() {
            return item;
        }
        if item == 0 {
            return copied;
        }
        // With no elements to hold and no other 0, what is copied can only be 0 too.
        let mut others = target.iter().enumerate().filter(|&(at, _)| at != axis);
        if others.all(|(_, &other)| d.at_most(1, other)) && is_zero_with(d, count, item) {
            return item;
        }
        strict.target(d, item, copied)
    };
    let mut shape: Shape = target.iter().enumerate().map(size).collect();
    let mut open = (0..shape.len()).filter(|&axis| !shape[axis].is_known());
    let (Some(open), None) = (open.next(), open.next()) else {
        return set_keeping_elements(c, &shape);
    };
    let mut others = shape.clone();
    others.remove(open);
    if rest_axis == Some(open) && !c.flag("allowzero") {
        // Nothing can be divided by 0, so the node runs only if none of them is.
        others.iter().for_each(|&size| c.assume_at_least(size, 1));
        shape[open] = d.floor_div(count, d.product(&others));
    } else if others.iter().all(|&size| d.at_most(1, size)) {
        shape[open] = d.floor_div(count, d.product(&others));
    } else if let Some(given) = c.shape(0)
        && rest_axis == Some(open)
    {
        shape[open] = strict.rest(d, given, &others);
    }
    set_keeping_elements(c, &shape)
}

pub fn reshape_to(c: &mut Call<'_>, target: Shape) -> Option<()> {
    let d = c.d;
    let mut shape = target.clone();
    for (axis, size) in shape.iter_mut().enumerate() {
        if *size == 0 && !c.flag("allowzero") {
            *size = c.dim(0, axis as i64);
        } else if *size == -1 {
            *size = Dim::UNKNOWN;
        }
    }
    let count = c.count(0);
    let given: Shape = shape
        .iter()
        .copied()
        .filter(|size| size.is_known())
        .collect();
    let asked = d.product(&given);
    let open = shape.len() - given.len();
    let mismatch = |demand: String| {
        let spell = |size: Dim| size.constant().map_or_else(|| d.text(size), grouped);
        let message = format!(
            "the input has {} elements, but the target [{}] asks for {demand}{}",
            spell(count),
            join(target.iter().map(|&size| d.text(size)), ","),
            spell(asked)
        );
        c.fail(
            message,
            &[Operand::whole(0), Operand::whole(1)][..c.arity().min(2)],
        )
    };
    match open {
        0 if d.equal(count, asked) == Some(false)
            && asked.constant().is_some()
            && count.constant().is_some() =>
        {
            return mismatch(String::new());
        }
        0 => note_pinned_count(c, &target, count, asked),
        1 if asked != 0 => {
            if d.rem(count, asked).constant().is_some_and(|rest| rest != 0) {
                return mismatch("a multiple of ".into());
            }
            let rest = d.floor_div(count, asked);
            if d.exact_div(count, asked).is_none() {
                note_pinned_axis(c, &target, &shape);
            }
            *shape.iter_mut().find(|size| !size.is_known())? = rest;
        }
        _ => {}
    }
    set_keeping_elements(c, &shape)
}

/// The two element counts are equal only for some sizes of the free axes.
fn note_pinned_count(c: &Call<'_>, target: &[Dim], count: Dim, asked: Dim) {
    if count == asked || !count.is_symbolic() {
        return;
    }
    let (free, forced) = c.d.cancel(count, asked);
    let from = c.shape(0).unwrap_or_default();
    let fixed = || {
        target
            .iter()
            .filter(|size| size.constant().is_some_and(|size| size > 0))
    };
    let culprit = fixed()
        .find(|&&size| size != 1 && !from.contains(&size))
        .or(fixed().next());
    if free.is_symbolic()
        && forced.constant().is_some()
        && let Some(&culprit) = culprit
    {
        c.pin.set(Some(Pin {
            free,
            forced,
            by: Operand::element(1, culprit),
        }));
    }
}

/// Notes a number in the target that stands where a free axis was, with as many elements behind it.
/// A -1 elsewhere absorbs the difference, so the node does not fail.
fn note_pinned_axis(c: &Call<'_>, target: &[Dim], shape: &[Dim]) {
    let from = c.shape(0).unwrap_or_default();
    for axis in 0..from.len().min(shape.len()) {
        let same_count_behind =
            || c.d.product(&from[axis + 1..]).known() == Some(c.d.product(&shape[axis + 1..]));
        if from[axis].is_symbolic()
            && target[axis].constant().is_some_and(|size| size > 1)
            && axis + 1 < from.len()
            && same_count_behind()
        {
            c.note_pin(
                Operand::axis(0, axis, from[axis]),
                Operand::element(1, target[axis]),
            );
        }
    }
}

pub fn flatten(c: &mut Call<'_>) -> Option<()> {
    c.set_rank(0, 2)?;
    let shape = c.shape(0)?;
    let axis = c.int_or("axis", 1);
    let axis = if axis == shape.len() as i64 {
        shape.len()
    } else {
        c.axis(axis, shape.len())?
    };
    set_keeping_elements(
        c,
        &[c.d.product(&shape[..axis]), c.d.product(&shape[axis..])],
    )
}

pub fn squeeze(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    let listed = if c.has_list("axes", 1) {
        c.list("axes", 1)?
    } else {
        Shape::new()
    };
    if listed.is_empty() {
        // Without axes, the rank depends on which sizes are 1.
        let ones: Vec<_> = shape
            .iter()
            .map(|&size| c.d.equal(size, Dim::ONE))
            .collect::<Option<_>>()?;
        return set_keeping_elements(c, &without_axes(shape, |axis| ones[axis]));
    }
    let Some(axes) = c.axes(&listed, shape.len()) else {
        return c.set_rank(0, shape.len().checked_sub(listed.len())?);
    };
    if let Some(&axis) = axes
        .iter()
        .find(|&&axis| c.d.equal(shape[axis], Dim::ONE) == Some(false))
    {
        return c.fail(
            format!("axis {axis} must be 1 but is {}", c.d.text(shape[axis])),
            &[c.at(0, axis as i64)],
        );
    }
    set_keeping_elements(c, &without_axes(shape, |axis| axes.contains(&axis)))
}

pub fn unsqueeze(c: &mut Call<'_>) -> Option<()> {
    let from = c.shape(0)?;
    let listed = c.list("axes", 1)?;
    let rank = from.len() + listed.len();
    if rank > crate::shape::fact::MAX_RANK {
        return None;
    }
    let Some(axes) = c.distinct_axes(&listed, rank) else {
        return c.set_rank(0, rank);
    };
    let mut kept = from.iter().copied();
    let shape: Option<Shape> = (0..rank)
        .map(|axis| {
            if axes.contains(&axis) {
                Some(Dim::ONE)
            } else {
                kept.next()
            }
        })
        .collect();
    set_keeping_elements(c, &shape?)
}

pub fn pack(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(c.int_or("axis", -1), shape.len())?;
    let group = c.int_or("group_size", 1);
    let bits_for_group = || {
        let values = c.int("radix")?.checked_pow(group.try_into().ok()?)?;
        Some(i64::from(values.checked_sub(1)?.checked_ilog2()?) + 1)
    };
    let group_bits = c.int("bits").or_else(bits_for_group);
    let word_bits = c.outputs.first()?.dtype.map(DType::bits).map(i64::from);
    shape[axis] = d.ceil_div(d.mul(d.ceil_div(shape[axis], group), group_bits), word_bits);
    c.set(0, &shape)
}

pub fn unpack(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(c.int_or("axis", -1), shape.len())?;
    shape[axis] = c.scalar(1).dim();
    c.set(0, &shape)
}
