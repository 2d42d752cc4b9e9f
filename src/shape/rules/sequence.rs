//! Sequences and optionals.

use crate::base::index;
use crate::ir::{AttributeValue, Attributes, DType};
use crate::shape::call::Call;
use crate::shape::declared::{fact_of, fixed};
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::{Content, Fact, MAX_FOLDED, MAX_ITEMS, Sequence, Shape};

pub fn empty(c: &mut Call<'_>) -> Option<()> {
    let item = Fact::tensor(c.dtype_attribute("dtype").or(Some(DType::Float32)), None);
    c.set_fact(0, Fact::sequence(item, Dim::ZERO, Some(Vec::new())))
}

pub fn construct(c: &mut Call<'_>) -> Option<()> {
    c.set_fact(
        0,
        Fact::sequence_of((0..c.arity()).map(|slot| c.input(slot).clone()).collect()),
    )
}

pub fn insert(c: &mut Call<'_>) -> Option<()> {
    let sequence = c.input(0).as_sequence()?;
    let new = c.input(1);
    let items = sequence.items.clone().and_then(|mut items| {
        let position = if c.has(2) {
            c.scalar(2).dim().constant()?
        } else {
            items.len() as i64
        };
        let at = if position == items.len() as i64 {
            items.len()
        } else {
            index::wrapped(position, items.len())?
        };
        items.insert(at, new.clone());
        Some(items)
    });
    let item = if sequence.len == 0 {
        new.clone()
    } else {
        sequence.item.join(new)
    };
    let is_listed = items.as_ref().is_some_and(|items| items.len() <= MAX_ITEMS);
    let uneven = item.sizes().iter().rposition(|size| !size.is_known());
    let totalled_axes = match uneven {
        Some(axis) if !is_listed => axis + 1,
        _ => 0,
    };
    let total = |axis| c.d.add(sequence.total(axis, c.d), c.dim(1, axis as i64));
    let totals: Shape = (0..totalled_axes).map(total).collect();
    c.set_fact(
        0,
        Fact::sequence(item, c.d.add(sequence.len, 1), items).with_totals(&totals),
    )
}

pub fn erase(c: &mut Call<'_>) -> Option<()> {
    let sequence = c.input(0).as_sequence()?;
    let items = sequence.items.clone().and_then(|mut items| {
        let position = if c.has(1) {
            c.scalar(1).dim().constant()?
        } else {
            -1
        };
        items.remove(index::wrapped(position, items.len())?);
        Some(items)
    });
    match items {
        Some(items) if !items.is_empty() => c.set_fact(0, Fact::sequence_of(items)),
        items => c.set_fact(
            0,
            Fact::sequence(sequence.item.clone(), c.d.sub(sequence.len, 1), items),
        ),
    }
}

pub fn at(c: &mut Call<'_>) -> Option<()> {
    let sequence = c.input(0).as_sequence()?;
    let exact = sequence
        .items
        .as_ref()
        .and_then(|items| items.get(index::wrapped(c.scalar(1).dim().constant()?, items.len())?));
    let mut item = exact.unwrap_or(&sequence.item).clone();
    if let Some((axis, each)) = sequence.cut
        && let Some(length) = item.shape.as_mut().and_then(|shape| shape.get_mut(axis))
    {
        *length = length.or(part_length(c, sequence, axis, each));
    }
    c.set_fact(0, item)
}

/// The length of one part of a split, as the difference of two cuts, so that a loop over the parts
/// can add them up.
fn part_length(c: &Call<'_>, sequence: &Sequence, axis: usize, each: Dim) -> Dim {
    let d = c.d;
    let mut position = c.scalar(1).dim();
    if d.less(position, 0) {
        position = d.add(position, sequence.len);
    } else if !d.at_most(0, position) {
        return Dim::UNKNOWN;
    }
    let whole = sequence.totals.get(axis).copied().unwrap_or(Dim::UNKNOWN);
    let cut = |parts: Dim| d.min(d.mul(parts, each), whole);
    d.sub(cut(d.add(position, 1)), cut(position))
}

pub fn length(c: &mut Call<'_>) -> Option<()> {
    let sequence = c.input(0).as_sequence();
    let len = sequence.map_or(Dim::UNKNOWN, |sequence| sequence.len);
    c.set_fact(0, Fact::scalar(DType::Int64, len))
}

pub fn split(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let dtype = c.input(0).dtype;
    c.set_fact(
        0,
        Fact::sequence(Fact::tensor(dtype, None), Dim::UNKNOWN, None),
    )?;
    let shape = c.shape(0)?;
    let axis = c.axis(c.int_or("axis", 0), shape.len())?;
    let part = |length: Option<Dim>| {
        let sizes = shape[..axis]
            .iter()
            .copied()
            .chain(length)
            .chain(shape[axis + 1..].iter().copied());
        Fact::tensor(dtype, Some(sizes.collect()))
    };
    let drops_given_axis = c.has(1) && c.int_or("keepdims", 1) == 0;
    if drops_given_axis && c.dispute() {
        return None;
    }
    let fact = match (c.has(1), c.rank(1), c.sizes(1)) {
        // onnxruntime also honours `keepdims` for parts of length 1, and PyTorch's export of unbind
        // relies on that.
        (given, rank, _) if !given || rank == Some(0) && c.scalar(1).dim() == 1 => Fact::sequence(
            part((c.int_or("keepdims", 1) != 0).then_some(Dim::ONE)),
            shape[axis],
            None,
        ),
        (true, Some(0), _) => {
            let each = c.scalar(1).dim();
            let len = d.ceil_div(shape[axis], each);
            let nth = |index| part(Some(d.min(each, d.sub(shape[axis], d.mul(each, index)))));
            let parts = match len.constant() {
                Some(len @ 1..) if len <= MAX_FOLDED as i64 => {
                    Fact::sequence_of((0..len).map(nth).collect())
                }
                _ if d.rem(shape[axis], each) == 0 => Fact::sequence(part(Some(each)), len, None),
                _ => Fact::sequence(part(Some(Dim::UNKNOWN)), len, None),
            };
            parts.cut_along(axis, each)
        }
        (true, _, Some(lengths)) if !lengths.is_empty() => {
            c.unify(
                "the axis and the sum of its parts",
                c.at(0, axis as i64),
                Operand::element(1, d.sum(lengths.iter().copied())),
            )?;
            Fact::sequence_of(lengths.into_iter().map(Some).map(part).collect())
        }
        _ => Fact::sequence(part(Some(Dim::UNKNOWN)), c.dim(1, 0), None),
    };
    let mut totals = Shape::new();
    if fact.sizes().len() == shape.len() && fact.sizes()[axis] == Dim::UNKNOWN {
        totals.resize(axis, Dim::UNKNOWN);
        totals.push(shape[axis]);
    }
    c.set_fact(0, fact.with_totals(&totals))
}

pub fn concat(c: &mut Call<'_>) -> Option<()> {
    let sequence = c.input(0).as_sequence()?;
    c.set_dtype(0, sequence.item.dtype);
    let mut shape: Shape = sequence.item.shape.clone()?;
    let axis = c.axis(
        c.int("axis")?,
        shape.len() + usize::from(c.flag("new_axis")),
    )?;
    if c.flag("new_axis") {
        shape.insert(axis, sequence.len);
    } else {
        shape[axis] = sequence.total(axis, c.d);
    }
    c.set(0, &shape)
}

pub fn optional(c: &mut Call<'_>) -> Option<()> {
    let inner = match c.attribute_value("type") {
        Some(AttributeValue::Type(declared)) if !c.has(0) => {
            fact_of(declared, &mut |_, size| fixed(size))
        }
        _ => c.input(0).clone(),
    };
    c.set_fact(0, Fact::optional(Some(c.has(0)), inner))
}

pub fn has_element(c: &mut Call<'_>) -> Option<()> {
    let input = c.input(0);
    let present = match &input.content {
        _ if !c.has(0) => Some(false),
        Content::Optional(present, _) => *present,
        _ => (input.dtype.is_some() || input.is_container()).then_some(true),
    };
    c.set_fact(0, Fact::scalar(DType::Bool, present.map(i64::from).into()))
}

pub fn get_element(c: &mut Call<'_>) -> Option<()> {
    match &c.input(0).content {
        Content::Optional(_, inner) => c.set_fact(0, Fact::clone(inner)),
        _ => c.set_fact(0, c.input(0).clone()),
    }
}
