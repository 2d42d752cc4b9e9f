//! The stored tensor that a node really reads.

use crate::ir::{Node, Value};
use crate::ops::Property;
use crate::ops::Standard::{Cast, Mul, Sub};

/// Exporters put at most a few conversions between a weight and its reader.
const MAX_CONVERSIONS: usize = 8;

/// The integers in `(Cast(integers) - zero_point) * scale`, if `product` is that Mul.
fn scaled_integers(product: Node<'_>) -> Option<Value<'_>> {
    let source = |node: Node<'_>, wanted| {
        let (producer, _) = product.model.node(node.id()).input_at(0)?.producer()?;
        (producer.standard() == Some(wanted)).then_some(producer)
    };
    if product.standard() != Some(Mul) {
        return None;
    }
    let integers = source(source(product, Sub)?, Cast)?.input_at(0)?;
    integers
        .tensor()?
        .dtype()?
        .is_integral()
        .then_some(integers)
}

/// The value, and then each one that it was converted, transposed or dequantised from.
pub fn conversion_chain(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let earlier = |value: &Value<'_>| {
        let (producer, _) = value.producer()?;
        let passes_on = producer.is(Property::Forwards) || producer.is(Property::Dequantises);
        let earlier = if passes_on {
            producer.input_at(0)
        } else {
            scaled_integers(producer)
        };
        earlier.map(Value::id)
    };
    std::iter::successors(Some(value), move |form| {
        Some(value.model.value(earlier(form)?))
    })
    .take(MAX_CONVERSIONS)
}

/// The stored value that this one is, or is another form of.
pub fn weight_behind(value: Value<'_>) -> Option<Value<'_>> {
    conversion_chain(value).find(|form| form.tensor().is_some())
}
