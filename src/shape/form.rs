//! A value's type without its sizes.

use std::fmt;

use super::fact::{Content, Fact};
use crate::base::text::alternatives;
use crate::ir::{DType, Type};
use crate::ops::{Container, TypeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueForm {
    container: Container,
    /// `None` only in [`Container::Other`].
    pub dtype: Option<DType>,
}

impl ValueForm {
    const OTHER: Self = Self {
        container: Container::Other,
        dtype: None,
    };

    pub fn tensor(dtype: Option<DType>) -> Option<Self> {
        Some(Self {
            container: Container::Tensor,
            dtype: Some(dtype?),
        })
    }

    fn in_sequence(self) -> Self {
        match self.container {
            Container::Tensor => Self {
                container: Container::Sequence,
                ..self
            },
            _ => Self::OTHER,
        }
    }

    fn in_optional(self) -> Self {
        let container = match self.container {
            Container::Tensor => Container::OptionalTensor,
            Container::Sequence => Container::OptionalSequence,
            _ => return Self::OTHER,
        };
        Self { container, ..self }
    }

    pub fn of(fact: &Fact) -> Option<Self> {
        match &fact.content {
            Content::Sequence(sequence) => Self::of(&sequence.item).map(Self::in_sequence),
            Content::Optional(_, inner) => Self::of(inner).map(Self::in_optional),
            Content::Other(_) => Some(Self::OTHER),
            _ => Self::tensor(fact.dtype),
        }
    }

    pub fn declared(declared: &Type) -> Option<Self> {
        match declared {
            Type::Unknown => None,
            Type::Tensor(tensor) => Self::tensor(tensor.dtype()),
            // onnxruntime makes a sparse constant dense.
            Type::SparseTensor(_) => None,
            Type::Sequence(item) => Self::declared(item).map(Self::in_sequence),
            Type::Optional(inner) => Self::declared(inner).map(Self::in_optional),
            Type::Map(..) | Type::Opaque(_) => Some(Self::OTHER),
        }
    }

    pub fn is_in(self, set: TypeSet) -> bool {
        set.contains(self.container, self.dtype.map_or(0, DType::onnx_code))
    }

    /// A value may stand for an optional one of its type.
    pub fn passes_for(self, other: Self) -> bool {
        self == other || self.in_optional() == other || self == other.in_optional()
    }

    /// What `set` offers in place of this type, such as `float32 or float64`.
    pub fn choices(self, set: TypeSet) -> String {
        let containers = [
            self.container,
            Container::Tensor,
            Container::Sequence,
            Container::OptionalTensor,
            Container::Other,
        ];
        let is_offered = |&container: &Container| set.mask(container) != 0;
        match containers.into_iter().find(is_offered) {
            Some(container) if container == self.container || container == Container::Tensor => {
                let codes = set.elements(container);
                alternatives(codes.filter_map(|code| DType::from_onnx(code.into())))
            }
            Some(Container::Sequence) => "a sequence".into(),
            Some(Container::OptionalTensor) => "an optional".into(),
            _ => Self::OTHER.to_string(),
        }
    }
}

impl fmt::Display for ValueForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dtype = self.dtype.map_or("", DType::name);
        match self.container {
            Container::Tensor => f.write_str(dtype),
            Container::Sequence => write!(f, "a sequence of {dtype}"),
            Container::OptionalTensor => write!(f, "an optional {dtype}"),
            Container::OptionalSequence => write!(f, "an optional sequence of {dtype}"),
            Container::Other => f.write_str("a map or the like"),
        }
    }
}
