//! Reads attributes by name and kind. One of the wrong kind counts as absent.

use super::{AttributeValue, DType, Node};

/// Whatever has attributes: a node, or a node in a function's body together with the call.
pub trait Attributes<'m> {
    fn attribute_value(&self, name: &str) -> Option<AttributeValue<'m>>;

    fn int(&self, name: &str) -> Option<i64> {
        self.attribute_value(name)?.int()
    }

    fn int_or(&self, name: &str, default: i64) -> i64 {
        self.int(name).unwrap_or(default)
    }

    fn flag(&self, name: &str) -> bool {
        self.int_or(name, 0) != 0
    }

    fn float(&self, name: &str) -> Option<f64> {
        self.attribute_value(name)?.float().map(f64::from)
    }

    fn text(&self, name: &str) -> Option<&'m str> {
        self.attribute_value(name)?.text()
    }

    fn ints(&self, name: &str) -> Option<&'m [i64]> {
        self.attribute_value(name)?.ints()
    }

    fn dtype_attribute(&self, name: &str) -> Option<DType> {
        DType::from_onnx(self.int(name)?)
    }

    /// The length of a list of any kind; 0 if it is absent.
    fn list_len(&self, name: &str) -> i64 {
        match self.attribute_value(name) {
            Some(AttributeValue::Ints(items)) => items.len() as i64,
            Some(AttributeValue::Floats(items)) => items.len() as i64,
            Some(AttributeValue::Strings(items)) => items.iter().len() as i64,
            _ => 0,
        }
    }
}

impl<'m> Attributes<'m> for Node<'m> {
    fn attribute_value(&self, name: &str) -> Option<AttributeValue<'m>> {
        self.attribute(name).map(|attribute| attribute.value())
    }
}
