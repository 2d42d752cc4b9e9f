//! Reads the lists that operators keep in attributes, in whichever form they come.

use std::borrow::Cow;

use crate::base::error::{Error, Result};
use crate::ir::{AttributeValue, Attributes, Model, Node};
use crate::weights::Element;

/// The limit on a sparse tensor that is expanded for a kernel.
pub const MAX_SPARSE_ELEMENTS: u64 = 1 << 22;

/// A list that is absent is empty.
pub trait Lists<'m>: Attributes<'m> + Copy {
    fn model(self) -> &'m Model;

    fn elements(self, name: &str) -> Result<Vec<Element>> {
        let text = |bytes| Element::Text(crate::base::text::decode(bytes).into_owned());
        Ok(match self.attribute_value(name) {
            Some(AttributeValue::Int(value)) => vec![Element::Int(value)],
            Some(AttributeValue::Float(value)) => vec![Element::Float(value)],
            Some(AttributeValue::String(bytes)) => vec![text(bytes)],
            Some(AttributeValue::Ints(values)) => {
                values.iter().copied().map(Element::Int).collect()
            }
            Some(AttributeValue::Floats(values)) => {
                values.iter().copied().map(Element::Float).collect()
            }
            Some(AttributeValue::Strings(values)) => values.iter().map(text).collect(),
            Some(AttributeValue::Tensor(id)) => {
                let tensor = self.model().tensor(id);
                let fits = tensor.limit_expansion(MAX_SPARSE_ELEMENTS);
                fits.and_then(|()| tensor.elements(0..u64::MAX))
                    .map_err(|error| error.at(name))?
            }
            _ => Vec::new(),
        })
    }

    /// The first of these lists that is not empty.
    fn first_of(self, names: &[&str]) -> Result<Vec<Element>> {
        names
            .iter()
            .map(|name| self.elements(name))
            .find(|list| !list.as_ref().is_ok_and(Vec::is_empty))
            .unwrap_or(Ok(Vec::new()))
    }

    fn integers(self, name: &str) -> Result<Cow<'m, [i64]>> {
        if let Some(AttributeValue::Ints(values)) = self.attribute_value(name) {
            return Ok(values.into());
        }
        self.elements(name)?
            .iter()
            .map(Element::to_i64)
            .collect::<Option<_>>()
            .ok_or_else(|| Error::malformed(format!("{name} must hold integers")))
    }

    /// A list of numbers. The attribute of that name with `_as_tensor` replaces it.
    fn numbers(self, name: &str) -> Result<Vec<f64>> {
        let as_tensor = format!("{name}_as_tensor");
        if let (None, Some(AttributeValue::Floats(values))) =
            (self.attribute_value(&as_tensor), self.attribute_value(name))
        {
            return Ok(values.iter().copied().map(f64::from).collect());
        }
        let elements = self.first_of(&[&as_tensor, name])?;
        elements
            .iter()
            .map(Element::to_f64)
            .collect::<Option<_>>()
            .ok_or_else(|| Error::malformed(format!("{name} must hold numbers")))
    }
}

impl<'m> Lists<'m> for Node<'m> {
    fn model(self) -> &'m Model {
        self.model
    }
}
