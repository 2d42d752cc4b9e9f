//! Operators that make a tensor from attributes, sizes or bounds.

use crate::base::index;
use crate::ir::{AttributeValue, Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::{Content, Fact, Shape};
use crate::shape::scalar::Scalar;

pub fn constant(c: &mut Call<'_>) -> Option<()> {
    if let Some(tensor) = c.node.writes().next()?.tensor() {
        return c.set_fact(0, Fact::stored(tensor));
    }
    // In a function, the value may come from the call.
    let value = c
        .node
        .attributes()
        .find_map(|attribute| c.attribute_value(attribute.name()))?;
    let int = |&value: &i64| Scalar::Int(value.into());
    let float = |&value: &f32| Scalar::Float(value.into());
    let (dtype, len, elements) = match value {
        AttributeValue::Tensor(id) => return c.set_fact(0, Fact::stored(c.node.model.tensor(id))),
        AttributeValue::Int(value) => (DType::Int64, None, vec![int(&value)]),
        AttributeValue::Float(value) => (DType::Float32, None, vec![float(&value)]),
        AttributeValue::Ints(values) => (
            DType::Int64,
            Some(values.len()),
            values.iter().map(int).collect(),
        ),
        AttributeValue::Floats(values) => (
            DType::Float32,
            Some(values.len()),
            values.iter().map(float).collect(),
        ),
        AttributeValue::String(_) => (DType::String, None, Vec::new()),
        AttributeValue::Strings(values) => (DType::String, Some(values.iter().len()), Vec::new()),
        _ => return None,
    };
    let shape = len.into_iter().map(|len| Dim::from(len as i64)).collect();
    c.set_fact(0, Fact::tensor(Some(dtype), Some(shape)))?;
    c.fold(0, elements)
}

pub fn constant_of_shape(c: &mut Call<'_>) -> Option<()> {
    let mut value = Scalar::Float(0.0);
    if let Some(tensor) = c.attribute_value("value").and_then(AttributeValue::tensor) {
        let fact = Fact::stored(c.node.model.tensor(tensor));
        c.set_dtype(0, fact.dtype);
        value = c.inference.first_element(c.node.model, &fact);
    }
    c.set(0, &c.sizes(0)?)?;
    c.outputs.first_mut()?.content = Content::Filled(value.into());
    Some(())
}

pub fn shape(c: &mut Call<'_>) -> Option<()> {
    c.set_rank(0, 1)?;
    let shape = c.shape(0)?;
    let rank = shape.len() as i64;
    let (first, len) = index::slice_bounds(c.int_or("start", 0), c.int_or("end", rank), 1, rank);
    c.set(0, &[len.into()])?;
    let sizes = &shape[first as usize..][..len as usize];
    c.fold(0, sizes.iter().copied().map(Scalar::Int))
}

pub fn size(c: &mut Call<'_>) -> Option<()> {
    c.set_fact(0, Fact::scalar(DType::Int64, c.count(0)))
}

pub fn range(c: &mut Call<'_>) -> Option<()> {
    c.set_rank(0, 1)?;
    let d = c.d;
    let start = c.scalar(0);
    let limit = c.scalar(1);
    let step = if c.has(2) {
        c.scalar(2)
    } else {
        Scalar::Int(Dim::ONE)
    };
    if let (Scalar::Float(start), Scalar::Float(limit), Scalar::Float(step)) = (start, limit, step)
    {
        // Runtimes differ in the precision of this division, so a length that depends on it stays
        // unknown.
        let dtype = c.input(0).dtype?;
        let len = ((limit - start) / step).ceil().max(0.0);
        let rounded = dtype.round(dtype.round(limit - start) / step);
        if len >= 1e15 || len != rounded.ceil().max(0.0) {
            return None;
        }
        c.set(0, &[(len as i64).into()])?;
        // onnxruntime adds the step up, rounding each time.
        let items = std::iter::successors(Some(start), |item| Some(dtype.round(item + step)));
        return c.fold(0, items.take(len as usize).map(Scalar::Float));
    }
    let (a, b) = start.ratio()?;
    let (p, q) = limit.ratio()?;
    let (m, n) = step.ratio()?;
    let distance = d.sub(d.mul(p, b), d.mul(a, q));
    let len = d.max(d.ceil_div(d.mul(distance, n), d.product(&[b, q, m])), 0);
    c.set(0, &[len])?;
    c.fold(
        0,
        (0..len.constant()?).map(|index| Scalar::Int(d.add(start.dim(), d.mul(step.dim(), index)))),
    )
}

pub fn shape_attribute(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &c.list("shape", usize::MAX)?)
}

pub fn multinomial(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[c.dim(0, 0), c.int_or("sample_size", 1).into()])
}

pub fn one_hot(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let axis = c.axis(c.int_or("axis", -1), shape.len() + 1)?;
    shape.insert(axis, c.scalar(1).cast(c.d, DType::Int64).dim());
    c.set(0, &shape)?;

    // A traced `repeat_interleave` makes its list of repeats in this way.
    if !c.has_elements(0) {
        return None;
    }
    let to = c.foldable_output(0)?;
    let [off, on] = *c.elements(2)? else {
        return None;
    };
    let indices = c.numbers(0)?;
    let depth = to[axis];
    let behind = index::count(&to[axis + 1..]);
    let element = |at: usize| {
        let index = *indices.get(at / (behind * depth) * behind + at % behind)?;
        let is_on = index::wrapped(index, depth) == Some(at / behind % depth);
        // Older opsets do not count from the end.
        (index >= 0 || c.opset() >= 11).then_some(if is_on { on } else { off })
    };
    let elements: Option<Vec<_>> = (0..index::count(&to)).map(element).collect();
    c.fold(0, elements?)
}
