//! Attributes.

use std::ops::Range;

use super::{GraphId, Model, Name, TensorId, Type};

pub struct AttributeData {
    pub name: Name,
    pub value: StoredValue,
    /// The file does not say its kind, which was told from the field that is filled.
    pub is_untyped: bool,
}

pub enum StoredValue {
    Int(i64),
    Float(f32),
    String(Box<[u8]>),
    Tensor(TensorId),
    Graph(GraphId),
    Type(Box<Type>),
    Ints(Box<[i64]>),
    Floats(Box<[f32]>),
    Strings(Box<Strings>),
    Tensors(Box<[TensorId]>),
    Graphs(Box<[GraphId]>),
    Types(Box<[Type]>),
    Bool(bool),
    Bools(Box<[bool]>),
    Double(f64),
    Doubles(Box<[f64]>),
    Reference(Name),
    Unknown,
}

impl StoredValue {
    pub fn graphs(&self) -> &[GraphId] {
        match self {
            Self::Graph(graph) => std::slice::from_ref(graph),
            Self::Graphs(graphs) => graphs,
            _ => &[],
        }
    }
}

/// A list of byte strings, which need not be UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Strings {
    /// The strings, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len()).map(|index| self.get(index))
    }

    pub(crate) fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub(crate) fn of(items: &[impl AsRef<[u8]>]) -> Self {
        items.iter().collect()
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.ends.push(self.bytes.len());
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Strings {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut strings = Self::default();
        items
            .into_iter()
            .for_each(|item| strings.push(item.as_ref()));
        strings
    }
}

/// The value of an attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum AttributeValue<'m> {
    /// An integer.
    Int(i64),
    /// A float.
    Float(f32),
    /// Bytes, usually text.
    String(&'m [u8]),
    /// A dense or sparse tensor.
    Tensor(TensorId),
    /// A subgraph.
    Graph(GraphId),
    /// A type.
    Type(&'m Type),
    /// A list of integers.
    Ints(&'m [i64]),
    /// A list of floats.
    Floats(&'m [f32]),
    /// A list of byte strings.
    Strings(&'m Strings),
    /// A list of dense or sparse tensors.
    Tensors(&'m [TensorId]),
    /// A list of subgraphs.
    Graphs(&'m [GraphId]),
    /// A list of types.
    Types(&'m [Type]),
    /// A truth value.
    Bool(bool),
    /// A list of truth values.
    Bools(&'m [bool]),
    /// A double.
    Double(f64),
    /// A list of doubles.
    Doubles(&'m [f64]),
    /// In a function's body: whatever the call gives for the attribute with this name.
    Reference(&'m str),
    /// No value, or one of a kind that this release does not know.
    Unknown,
}

impl<'m> AttributeValue<'m> {
    /// The kind in a word, such as `int` or `floats`.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::String(_) => "string",
            Self::Tensor(_) => "tensor",
            Self::Graph(_) => "graph",
            Self::Type(_) => "type",
            Self::Ints(_) => "ints",
            Self::Floats(_) => "floats",
            Self::Strings(_) => "strings",
            Self::Tensors(_) => "tensors",
            Self::Graphs(_) => "graphs",
            Self::Types(_) => "types",
            Self::Bool(_) => "bool",
            Self::Bools(_) => "bools",
            Self::Double(_) => "double",
            Self::Doubles(_) => "doubles",
            Self::Reference(_) => "reference",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn int(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value),
            Self::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    pub(crate) fn float(self) -> Option<f32> {
        if let Self::Float(value) = self {
            Some(value)
        } else {
            None
        }
    }

    pub(crate) fn text(self) -> Option<&'m str> {
        if let Self::String(bytes) = self {
            std::str::from_utf8(bytes).ok()
        } else {
            None
        }
    }

    pub(crate) fn ints(self) -> Option<&'m [i64]> {
        if let Self::Ints(values) = self {
            Some(values)
        } else {
            None
        }
    }

    pub(crate) fn floats(self) -> Option<&'m [f32]> {
        if let Self::Floats(values) = self {
            Some(values)
        } else {
            None
        }
    }

    pub(crate) fn strings(self) -> Option<&'m Strings> {
        if let Self::Strings(values) = self {
            Some(values)
        } else {
            None
        }
    }

    pub(crate) fn tensor(self) -> Option<TensorId> {
        if let Self::Tensor(id) = self {
            Some(id)
        } else {
            None
        }
    }
}

/// A named setting of a node.
#[derive(Clone, Copy)]
pub struct Attribute<'m> {
    model: &'m Model,
    pub(super) data: &'m AttributeData,
}

impl<'m> Attribute<'m> {
    /// The name.
    pub fn name(self) -> &'m str {
        self.model.text(self.data.name)
    }

    pub(crate) fn is_untyped(self) -> bool {
        self.data.is_untyped
    }

    /// The value.
    pub fn value(self) -> AttributeValue<'m> {
        match &self.data.value {
            StoredValue::Int(value) => AttributeValue::Int(*value),
            StoredValue::Float(value) => AttributeValue::Float(*value),
            StoredValue::String(bytes) => AttributeValue::String(bytes),
            StoredValue::Tensor(id) => AttributeValue::Tensor(*id),
            StoredValue::Graph(id) => AttributeValue::Graph(*id),
            StoredValue::Type(value) => AttributeValue::Type(value),
            StoredValue::Ints(values) => AttributeValue::Ints(values),
            StoredValue::Floats(values) => AttributeValue::Floats(values),
            StoredValue::Strings(values) => AttributeValue::Strings(values),
            StoredValue::Tensors(ids) => AttributeValue::Tensors(ids),
            StoredValue::Graphs(ids) => AttributeValue::Graphs(ids),
            StoredValue::Types(values) => AttributeValue::Types(values),
            StoredValue::Reference(name) => AttributeValue::Reference(self.model.text(*name)),
            StoredValue::Bool(value) => AttributeValue::Bool(*value),
            StoredValue::Bools(values) => AttributeValue::Bools(values),
            StoredValue::Double(value) => AttributeValue::Double(*value),
            StoredValue::Doubles(values) => AttributeValue::Doubles(values),
            StoredValue::Unknown => AttributeValue::Unknown,
        }
    }
}

impl std::fmt::Debug for Attribute<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} = {:?}", self.name(), self.value())
    }
}

impl Model {
    pub(super) fn attribute_range<'m>(
        &'m self,
        range: &Range<u32>,
    ) -> impl DoubleEndedIterator<Item = Attribute<'m>> + ExactSizeIterator + use<'m> {
        self.attributes[range.start as usize..range.end as usize]
            .iter()
            .map(|data| Attribute { model: self, data })
    }
}
