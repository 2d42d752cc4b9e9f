//! What a value holds during a run.

use std::any::Any;
use std::rc::Rc;

use crate::ir::{TensorType, Type, ValueId};
use crate::weights::Array;

/// A sequence or a map, which only the engine can look into.
pub struct Opaque {
    pub known: Type,
    pub handle: Box<dyn Any>,
}

pub enum Content {
    Array(Array),
    Opaque(Opaque),
    /// An optional of this type that holds nothing.
    Nothing(Type),
}

impl Content {
    pub fn array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            Self::Opaque(_) | Self::Nothing(_) => None,
        }
    }

    pub fn known(&self) -> Type {
        match self {
            Self::Array(array) => Type::Tensor(array.tensor_type()),
            Self::Opaque(Opaque { known, .. }) | Self::Nothing(known) => known.clone(),
        }
    }

    /// Without sizes, so that one compiled step serves all of them.
    pub fn loose_type(&self) -> Type {
        match self {
            Self::Array(array) => Type::Tensor(TensorType {
                dtype: Some(array.dtype),
                shape: None,
            }),
            _ => self.known(),
        }
    }
}

/// From the least suspect to the most. A mask is made of negative infinities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NonFinite {
    NegativeInfinity,
    Infinity,
    NaN,
}

impl NonFinite {
    pub fn worst_in(array: &Array) -> Option<Self> {
        let of = |&number: &f64| match number {
            f64::INFINITY => Some(Self::Infinity),
            f64::NEG_INFINITY => Some(Self::NegativeInfinity),
            _ => number.is_nan().then_some(Self::NaN),
        };
        let mut worst = None;
        if !array.dtype.is_integral() {
            array.for_each_chunk(|numbers| worst = worst.max(numbers.iter().filter_map(of).max()));
        }
        worst
    }
}

/// Marks a value as not finite, and says where that started.
#[derive(Clone, Copy)]
pub struct Taint {
    pub worst: NonFinite,
    pub origin: ValueId,
}

impl Taint {
    /// The first of equals.
    pub fn worst_of(taints: impl Iterator<Item = Self>) -> Option<Self> {
        taints.min_by_key(|taint| std::cmp::Reverse(taint.worst))
    }
}

#[derive(Clone)]
pub struct Datum {
    pub content: Rc<Content>,
    pub taint: Option<Taint>,
    /// The stored value that it was read from. Its taint is looked for only when one is needed.
    pub weight: Option<ValueId>,
}

impl Datum {
    pub fn new(content: Content) -> Self {
        Self {
            content: content.into(),
            taint: None,
            weight: None,
        }
    }

    pub fn array(&self) -> Option<&Array> {
        self.content.array()
    }

    pub fn full_taint(&self) -> Option<Taint> {
        self.taint.or_else(|| {
            Some(Taint {
                origin: self.weight?,
                worst: NonFinite::worst_in(self.array()?)?,
            })
        })
    }
}

impl From<Array> for Datum {
    fn from(array: Array) -> Self {
        Self::new(Content::Array(array))
    }
}
