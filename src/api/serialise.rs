//! The serialised form of the model's own types.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::base::problem::Severity;
use crate::base::text::decode;
use crate::ir::{AttributeValue, DType, Model, Node, Note, Port, Size, TensorId, Type};
use crate::trees::predict::Output;
use crate::weights::Element;

const MAX_LIST_ITEMS: usize = 4096;
/// The elements of a tensor attribute are listed only if there are this few.
const MAX_TENSOR_ITEMS: u64 = 64;

/// Pairs as an object, in their order.
pub struct Object<K, V>(pub Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// A number that is not finite is the string `NaN`, `Infinity` or `-Infinity`, which JSON can hold.
impl Serialize for Element {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self, self.to_f64()) {
            (_, Some(value)) if value.is_nan() => serializer.serialize_str("NaN"),
            (_, Some(f64::INFINITY)) => serializer.serialize_str("Infinity"),
            (_, Some(f64::NEG_INFINITY)) => serializer.serialize_str("-Infinity"),
            (Element::Bool(value), _) => value.serialize(serializer),
            (Element::Int(value), _) => value.serialize(serializer),
            (Element::UInt(value), _) => value.serialize(serializer),
            (Element::Float(value), _) => value.serialize(serializer),
            (Element::Double(value), _) => value.serialize(serializer),
            (&Element::Complex(real, imaginary), _) => {
                [real, imaginary].map(Element::Double).serialize(serializer)
            }
            (Element::Text(text), _) => text.serialize(serializer),
        }
    }
}

#[cfg_attr(not(feature = "run"), expect(dead_code))]
pub fn number<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    Element::Double(*number).serialize(serializer)
}

pub fn optional_number<S: Serializer>(
    number: &Option<f64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    number.map(Element::Double).serialize(serializer)
}

/// A number, an expression, or null.
impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fixed(size) => size.serialize(serializer),
            Self::Symbol(text) => text.serialize(serializer),
            Self::Unknown => serializer.serialize_none(),
        }
    }
}

impl Serialize for DType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl Serialize for Severity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

/// `dtype` and `shape`, and `type` in words for a value that is no dense tensor.
impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("dtype", &self.dtype())?;
        map.serialize_entry("shape", &self.shape())?;
        if !matches!(self, Self::Tensor(_) | Self::Unknown) {
            map.serialize_entry("type", &self.to_string())?;
        }
        map.end()
    }
}

/// `None` if there are none, so that the key can be left out.
pub type Metadata<'m> = Option<Object<&'m str, &'m str>>;

pub fn metadata<'m>(notes: impl IntoIterator<Item = &'m Note>) -> Metadata<'m> {
    let pairs: Vec<_> = notes
        .into_iter()
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .collect();
    (!pairs.is_empty()).then_some(Object(pairs))
}

#[derive(Serialize)]
struct Slot<'m> {
    port: Option<&'m str>,
    value: &'m str,
}

#[derive(Serialize)]
struct NodeJson<'m> {
    name: &'m str,
    label: &'m str,
    op: &'m str,
    domain: &'m str,
    graph: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'m str>,
    inputs: Vec<Slot<'m>>,
    outputs: Vec<Slot<'m>>,
    attributes: Object<&'m str, AttributeJson<'m>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Metadata<'m>,
}

#[derive(Serialize)]
struct TensorJson {
    #[serde(flatten)]
    typed: Type,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Vec<Element>>,
}

struct AttributeJson<'m>(&'m Model, AttributeValue<'m>);

impl Serialize for AttributeJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn cut<S: Serializer>(
            serializer: S,
            items: impl Iterator<Item = impl Serialize>,
        ) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(items.take(MAX_LIST_ITEMS))
        }
        let tensor = |&id: &TensorId| {
            let tensor = self.0.tensor(id);
            let small = tensor
                .element_count()
                .filter(|&count| count <= MAX_TENSOR_ITEMS);
            let values = small.and_then(|count| tensor.elements(0..count).ok());
            TensorJson {
                typed: Type::Tensor(tensor.tensor_type()),
                values,
            }
        };
        let graph = |&id| Object(vec![("graph", self.0.graph(id).path())]);
        match self.1 {
            AttributeValue::Int(value) => value.serialize(serializer),
            AttributeValue::Float(value) => Element::Float(value).serialize(serializer),
            AttributeValue::String(bytes) => decode(bytes).serialize(serializer),
            AttributeValue::Tensor(id) => tensor(&id).serialize(serializer),
            AttributeValue::Graph(id) => graph(&id).serialize(serializer),
            AttributeValue::Type(value) => value.serialize(serializer),
            AttributeValue::Ints(items) => cut(serializer, items.iter()),
            AttributeValue::Floats(items) => {
                cut(serializer, items.iter().copied().map(Element::Float))
            }
            AttributeValue::Strings(items) => cut(serializer, items.iter().map(decode)),
            AttributeValue::Tensors(items) => cut(serializer, items.iter().map(tensor)),
            AttributeValue::Graphs(items) => cut(serializer, items.iter().map(graph)),
            AttributeValue::Types(items) => cut(serializer, items.iter()),
            AttributeValue::Bool(value) => value.serialize(serializer),
            AttributeValue::Bools(items) => cut(serializer, items.iter()),
            AttributeValue::Double(value) => Element::Double(value).serialize(serializer),
            AttributeValue::Doubles(items) => {
                cut(serializer, items.iter().copied().map(Element::Double))
            }
            AttributeValue::Reference(name) => {
                Object(vec![("reference", name)]).serialize(serializer)
            }
            AttributeValue::Unknown => serializer.serialize_none(),
        }
    }
}

/// As `nodes --json` lists it.
impl<'m> Serialize for Node<'m> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let slot = |port: Port<'m>| Slot {
            port: port.name(),
            value: port.value().name(),
        };
        let attributes = self
            .attributes()
            .map(|one| (one.name(), AttributeJson(self.model, one.value())));
        let form = NodeJson {
            name: self.name(),
            label: self.label(),
            op: self.op_type(),
            domain: self.domain(),
            graph: self.graph().path(),
            kernel: self.kernel(),
            metadata: metadata(self.notes()),
            inputs: self.inputs().map(slot).collect(),
            outputs: self.outputs().map(slot).collect(),
            attributes: Object(attributes.collect()),
        };
        form.serialize(serializer)
    }
}

/// Elements as nested lists.
struct Nested<'o>(&'o [usize], &'o [Element]);

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some((&len, shape)) = self.0.split_first() else {
            return self.1.first().serialize(serializer);
        };
        let each = self.1.len() / len.max(1);
        serializer.collect_seq((0..len).map(|at| Nested(shape, &self.1[at * each..][..each])))
    }
}

/// Its elements: nested lists, or an object for a map.
impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rest = self.elements();
        match (self.item_shapes(), self.keys()) {
            (Some(shapes), _) => serializer.collect_seq(shapes.iter().map(|shape| {
                Nested(
                    shape,
                    rest.split_off(..crate::base::index::count(shape))
                        .unwrap_or_default(),
                )
            })),
            (None, Some(keys)) => serializer.collect_map(keys.iter().zip(rest)),
            (None, None) => Nested(self.shape(), rest).serialize(serializer),
        }
    }
}

/// The outputs of one row, by their names.
pub fn by_name(outputs: &[Output]) -> Object<&str, &Output> {
    Object(
        outputs
            .iter()
            .map(|output| (output.name(), output))
            .collect(),
    )
}
