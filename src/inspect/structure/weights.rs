//! The stored tensor that a node really reads.

use crate::ir::Value;
use crate::ops::Property;

/// Exporters put at most a few conversions between a weight and its reader.
const MAX_CONVERSIONS: usize = 8;

/// The value, and then each one that it was converted, transposed or dequantised from.
pub fn conversion_chain(value: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let earlier = |value: &Value<'_>| {
        let (producer, _) = value.producer()?;
        let passes_on = producer.is(Property::Forwards) || producer.is(Property::Dequantises);
        passes_on.then(|| producer.input_at(0))?.map(Value::id)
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
