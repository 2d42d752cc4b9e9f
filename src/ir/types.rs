//! The types of values, as a file declares them or as inference finds them.

use std::fmt;

use super::DType;
use crate::base::text::join;

/// The size of one axis: a number or a symbol.
///
/// ```
/// use onnxtui::Size;
/// assert_eq!(Size::from(4), Size::Fixed(4));
/// assert_eq!(Size::from("batch"), Size::Symbol("batch".into()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Size {
    /// A number.
    Fixed(u64),
    /// A name, or an expression of names such as `(height + 31) // 32`.
    Symbol(String),
    /// Nothing is known. It equals no other unknown size.
    Unknown,
}

impl Size {
    /// Files write "dynamic" as -1.
    pub(crate) fn declared(size: i64) -> Self {
        size.try_into().map_or(Self::Unknown, Self::Fixed)
    }

    /// Files also write "dynamic" as `?` and the like, none of which names an axis.
    pub(crate) fn named(name: &[u8]) -> Self {
        if matches!(name.trim_ascii(), b"" | b"?" | b"-1" | b"None") {
            Self::Unknown
        } else {
            Self::Symbol(crate::base::text::decode(name).into_owned())
        }
    }

    /// The number, if this is one.
    pub fn fixed(&self) -> Option<u64> {
        if let Self::Fixed(size) = self {
            Some(*size)
        } else {
            None
        }
    }
}

impl From<u64> for Size {
    fn from(size: u64) -> Self {
        Self::Fixed(size)
    }
}

impl From<&str> for Size {
    fn from(text: &str) -> Self {
        text.trim()
            .parse()
            .map_or_else(|_| Self::Symbol(text.trim().to_owned()), Self::Fixed)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => size.fmt(f),
            Self::Symbol(text) => f.write_str(text),
            Self::Unknown => f.write_str("?"),
        }
    }
}

/// An element type and a shape, either of which may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TensorType {
    pub(crate) dtype: Option<DType>,
    pub(crate) shape: Option<Vec<Size>>,
}

impl TensorType {
    /// The element type.
    pub fn dtype(&self) -> Option<DType> {
        self.dtype
    }

    /// The sizes; `None` if even the rank is unknown, and empty for a scalar.
    pub fn shape(&self) -> Option<&[Size]> {
        self.shape.as_deref()
    }
}

/// The type of a value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// Nothing is known.
    #[default]
    Unknown,
    /// A dense tensor.
    Tensor(TensorType),
    /// A sparse tensor.
    SparseTensor(TensorType),
    /// A sequence of values of one type.
    Sequence(Box<Type>),
    /// A map, with the types of its keys and of its values.
    Map(Option<DType>, Box<Type>),
    /// A value that may be absent.
    Optional(Box<Type>),
    /// A type that only its own domain understands.
    Opaque(String),
}

impl Type {
    /// Whether it is a sequence, or an optional one.
    #[cfg(feature = "run")]
    pub(crate) fn is_sequence(&self) -> bool {
        match self {
            Self::Optional(inner) => inner.is_sequence(),
            other => matches!(other, Self::Sequence(_)),
        }
    }

    fn tensor(&self) -> Option<&TensorType> {
        match self {
            Self::Tensor(tensor) | Self::SparseTensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// The element type of a tensor.
    pub fn dtype(&self) -> Option<DType> {
        self.tensor()?.dtype
    }

    /// The shape of a tensor of known rank.
    pub fn shape(&self) -> Option<&[Size]> {
        self.tensor()?.shape()
    }
}

/// `2x7x384` when all sizes are numbers, else `[batch, 7, 384]`.
pub(crate) fn shape_text(shape: &[Size]) -> String {
    match shape {
        [] => "scalar".to_owned(),
        [_, _, ..] if shape.iter().all(|size| size.fixed().is_some()) => join(shape, "x"),
        _ => format!("[{}]", join(shape, ", ")),
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dtype = self.dtype.map_or("?", DType::short_name);
        match self.shape() {
            Some(shape) => write!(f, "{dtype} {}", shape_text(shape)),
            None if self.dtype.is_some() => write!(f, "{dtype} [...]"),
            None => f.write_str("?"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("?"),
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::SparseTensor(tensor) => write!(f, "sparse<{tensor}>"),
            Self::Sequence(item) => write!(f, "seq<{item}>"),
            Self::Map(key, value) => {
                write!(f, "map<{}, {value}>", key.map_or("?", DType::short_name))
            }
            Self::Optional(item) => write!(f, "optional<{item}>"),
            Self::Opaque(name) => write!(f, "opaque<{name}>"),
        }
    }
}
