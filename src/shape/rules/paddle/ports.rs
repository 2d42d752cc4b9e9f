//! A node's operands by port name, since their positions depend on which ports are in use.

use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;

/// Ports that share their names with operators of ONNX.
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

/// A list that an attribute gives, unless a port overrides it with one tensor or with one for each
/// item.
pub fn list(c: &Call<'_>, attribute: &str, ports: &[&'static str]) -> Option<Shape> {
    match ports
        .iter()
        .map(|port| slots(c, port).collect::<Vec<_>>())
        .find(|slots| !slots.is_empty())
        .as_deref()
    {
        Some(&[slot]) => c.sizes(slot),
        Some(slots) => Some(slots.iter().map(|&slot| c.scalar(slot).dim()).collect()),
        None => c.list(attribute, usize::MAX).or_else(|| {
            c.int(attribute)
                .map(|item| [Dim::from(item)].into_iter().collect())
        }),
    }
}
