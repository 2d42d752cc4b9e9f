//! The scale and the zero point of an activation that is held as integers.

use super::Quantisation;
use crate::ir::{Node, Value};
use crate::ops::Property;

/// Pools and reshapes pass integers on unchanged, and only a few follow one another.
const MAX_VALUES_SEARCHED: usize = 32;

impl Quantisation {
    /// The scale with which the readers of `value` take it, or else that with which it was made.
    pub fn of(value: Value<'_>) -> Option<Self> {
        let mut values = vec![value];
        let mut next = 0;
        while let Some(&value) = values.get(next)
            && next < MAX_VALUES_SEARCHED
        {
            for (reader, slot) in value.consumers() {
                if reader.is(Property::Dequantises) || reader.is(Property::ComputesOnIntegers) {
                    if let Some(found) = Self::at(reader, slot + 1) {
                        return Some(found);
                    }
                } else if slot == 0
                    && reader.op().reads_elements(0)
                    && !reader.is(Property::Converts)
                {
                    values.extend(reader.writes().next());
                }
            }
            next += 1;
        }
        let (producer, _) = value
            .producer()
            .filter(|(node, _)| node.is(Property::Quantises))?;
        Self::at(producer, 1)
    }

    /// The scale is the node's input at `slot`, and the zero point the one after it.
    fn at(node: Node<'_>, slot: usize) -> Option<Self> {
        let number = |value: Value<'_>| {
            let tensor = value.tensor().filter(|of| of.element_count() == Some(1))?;
            Some(tensor.elements(0..1).ok()?.first()?.to_f64()? as f32)
        };
        let scale = node.input_at(slot)?;
        scale.tensor()?.dtype().filter(|dtype| dtype.is_float())?;
        Some(Self {
            scale: number(scale)?,
            zero_point: node.input_at(slot + 1).map_or(Some(0.0), number)?,
        })
    }
}
