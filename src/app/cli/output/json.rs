//! What all JSON output shares.

use std::io::{self, Write};

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::ser::Formatter;

use crate::ir::{Size, Type, Value};
use crate::weights::Element;

/// Also escapes the controls that JSON allows as they are but a terminal obeys.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if !fragment.contains(crate::base::text::is_obeyed) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| {
            if crate::base::text::is_obeyed(c) {
                write!(out, "\\u{:04x}", u32::from(c))
            } else {
                write!(out, "{c}")
            }
        })
    }
}

fn value<W: Write + ?Sized>(out: &mut W, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(
        out,
        TerminalSafe,
    ))?)
}

pub fn line<W: Write + ?Sized>(out: &mut W, item: &impl Serialize) -> io::Result<()> {
    value(out, item)?;
    writeln!(out)
}

/// Streams a list, one item a line.
pub fn list(out: &mut dyn Write, items: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
    let mut buffer = b"[".to_vec();
    for (index, item) in items.enumerate() {
        buffer.extend_from_slice(if index == 0 { b"\n" } else { b",\n" });
        value(&mut buffer, &item)?;
        out.write_all(&buffer)?;
        buffer.clear();
    }
    out.write_all(&buffer)?;
    writeln!(out, "\n]")
}

/// Pairs as an object, in their order.
pub struct Object<K, V>(pub Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0
            .iter()
            .try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

pub struct Scalar<E = Element>(pub E);

impl<E: std::borrow::Borrow<Element>> Serialize for Scalar<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0.borrow(), self.0.borrow().to_f64()) {
            (_, Some(value)) if value.is_nan() => serializer.serialize_str("NaN"),
            (_, Some(f64::INFINITY)) => serializer.serialize_str("Infinity"),
            (_, Some(f64::NEG_INFINITY)) => serializer.serialize_str("-Infinity"),
            (Element::Bool(value), _) => value.serialize(serializer),
            (Element::Int(value), _) => value.serialize(serializer),
            (Element::UInt(value), _) => value.serialize(serializer),
            (Element::Float(value), _) => value.serialize(serializer),
            (Element::Double(value), _) => value.serialize(serializer),
            (&Element::Complex(real, imaginary), _) => {
                [real, imaginary].map(double).serialize(serializer)
            }
            (Element::Text(text), _) => text.serialize(serializer),
        }
    }
}

pub fn double(value: f64) -> Scalar {
    Scalar(Element::Double(value))
}

#[derive(Serialize)]
pub struct Typed {
    dtype: Option<&'static str>,
    shape: Option<Vec<serde_json::Value>>,
    /// Only for a value that is no dense tensor.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

impl From<&Type> for Typed {
    fn from(found: &Type) -> Self {
        let size = |size: &Size| match size {
            Size::Fixed(size) => (*size).into(),
            Size::Symbol(text) => text.as_str().into(),
            Size::Unknown => serde_json::Value::Null,
        };
        Self {
            dtype: found.dtype().map(|dtype| dtype.name()),
            shape: found.shape().map(|shape| shape.iter().map(size).collect()),
            text: (!matches!(found, Type::Tensor(_) | Type::Unknown)).then(|| found.to_string()),
        }
    }
}

#[derive(Serialize)]
pub struct Port<'m> {
    name: &'m str,
    #[serde(flatten)]
    typed: Typed,
}

impl<'m> Port<'m> {
    pub fn new(value: Value<'m>, known: &Type) -> Self {
        Self {
            name: value.name(),
            typed: known.into(),
        }
    }
}

/// `None` if there are none, so that the key can be left out.
pub type Metadata<'m> = Option<Object<&'m str, &'m str>>;

pub fn metadata<'m>(notes: impl IntoIterator<Item = &'m crate::ir::Note>) -> Metadata<'m> {
    let pairs: Vec<_> = notes
        .into_iter()
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .collect();
    (!pairs.is_empty()).then_some(Object(pairs))
}
