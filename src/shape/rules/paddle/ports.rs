//! A node's operands by port name, since their positions depend on which ports are in use.

use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::{MAX_RANK, Shape};

/// Ports that share their names with operators of ONNX.
pub const PAD: &str = "Pad";
pub const SCALE: &str = "Scale";
pub const SHAPE: &str = "Shape";

pub fn slots<'a>(c: &Call<'a>, port: &'a str) -> impl Iterator<Item = usize> + Clone + use<'a> {
    let named: Vec<_> = c
        .node
        .inputs()
        .enumerate()
        .filter(|(_, slot)| slot.name() == Some(port))
        .map(|(slot, _)| slot)
        .collect();
    named.into_iter()
}

pub fn slot(c: &Call<'_>, port: &str) -> Option<usize> {
    c.node.inputs().position(|input| input.name() == Some(port))
}

pub fn shape_of<'a>(c: &Call<'a>, port: &str) -> Option<&'a [Dim]> {
    c.shape(slot(c, port)?)
}

/// One size of an input, unknown if the port is not in use.
pub fn size_of(c: &Call<'_>, port: &str, axis: i64) -> Dim {
    slot(c, port).map_or(Dim::UNKNOWN, |slot| c.dim(slot, axis))
}

pub fn dtype_of(c: &Call<'_>, port: &str) -> Option<DType> {
    c.input(slot(c, port)?).dtype
}

pub fn outputs(c: &Call<'_>, port: &str) -> Vec<usize> {
    let all = c.node.outputs().enumerate();
    all.filter(|(_, output)| output.name() == Some(port))
        .map(|(position, _)| position)
        .collect()
}

/// Gives each result of a port this shape. The port may have none.
pub fn put(c: &mut Call<'_>, port: &str, shape: &[Dim]) -> Option<()> {
    if shape.len() > MAX_RANK {
        return None;
    }
    outputs(c, port)
        .into_iter()
        .try_for_each(|output| c.set(output, shape))
}

pub fn put_as(
    c: &mut Call<'_>,
    port: &str,
    dtype: impl Into<Option<DType>>,
    shape: &[Dim],
) -> Option<()> {
    let dtype = dtype.into();
    for output in outputs(c, port) {
        c.set_dtype(output, dtype);
    }
    put(c, port, shape)
}

/// Gives the first result the type and the shape of an input that may not be the first.
pub fn like(c: &mut Call<'_>, port: &str) -> Option<()> {
    c.set_dtype(0, dtype_of(c, port));
    c.set(0, shape_of(c, port)?)
}

/// The element type whose code an attribute holds.
pub fn named_dtype(c: &Call<'_>, attribute: &str) -> Option<DType> {
    DType::from_paddle(c.int(attribute)?)
}

/// A number that an attribute gives, unless a port overrides it.
pub fn number(c: &Call<'_>, attribute: &str, port: &str) -> Dim {
    match slot(c, port) {
        Some(slot) => c.scalar(slot).dim(),
        None => c.int(attribute).into(),
    }
}

/// The list at the first of these ports that is in use: one tensor, or one for each item.
pub fn list_at(c: &Call<'_>, ports: &[&'static str]) -> Option<Shape> {
    let port = ports.iter().find(|port| slot(c, port).is_some())?;
    match *slots(c, port).collect::<Vec<_>>() {
        [slot] => c.sizes(slot),
        ref slots => Some(slots.iter().map(|&slot| c.scalar(slot).dim()).collect()),
    }
}

/// A list that an attribute gives, unless one of the ports overrides it.
pub fn list(c: &Call<'_>, attribute: &str, ports: &[&'static str]) -> Option<Shape> {
    if ports.iter().any(|port| slot(c, port).is_some()) {
        return list_at(c, ports);
    }
    let single = || Some(Shape::from_elem(c.int(attribute)?.into(), 1));
    c.list(attribute, usize::MAX).or_else(single)
}
