//! What is known about one value.

use std::sync::Arc;

use smallvec::SmallVec;

use super::scalar::Scalar;
use crate::ir::{DType, Size, Tensor, TensorId, TensorType, Type};
use crate::shape::dim::{Dim, Dims, Table};

pub type Shape = SmallVec<[Dim; 4]>;

/// Each insertion copies the list, so longer sequences are not tracked item by item.
pub const MAX_ITEMS: usize = 256;
/// Tensors with more elements than this are not folded.
pub const MAX_FOLDED: usize = 1024;
/// numpy's own limit. A shape with more axes is unknown.
pub const MAX_RANK: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Content {
    #[default]
    Unknown,
    /// Read only if a rule asks for it.
    Stored(TensorId),
    Elements(Arc<[Scalar]>),
    /// Every element has this value, however many there are.
    Filled(Arc<Scalar>),
    Sequence(Arc<Sequence>),
    /// Whether the value is present, if that is known, and its fact when it is.
    Optional(Option<bool>, Arc<Fact>),
    /// A map, a sparse tensor or an opaque value.
    Other(Arc<Type>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    /// What all items have in common.
    pub item: Fact,
    pub len: Dim,
    pub items: Option<Vec<Fact>>,
    /// What the items' sizes add up to along the first few axes, where items differ.
    pub totals: Shape,
    /// The axis along which a tensor was cut into these items, and the length of all but the last.
    pub cut: Option<(usize, Dim)>,
}

impl Sequence {
    /// The length of all items, joined along `axis`.
    pub fn total(&self, axis: usize, d: &Dims) -> Dim {
        let length = |item: &Fact| item.sizes().get(axis).copied().unwrap_or(Dim::UNKNOWN);
        match &self.items {
            Some(items) => d.sum(items.iter().map(length)),
            None => {
                let noted = self.totals.get(axis).copied().unwrap_or(Dim::UNKNOWN);
                d.mul(length(&self.item), self.len).or(noted)
            }
        }
    }
}

/// What happened upstream of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Provenance {
    /// One bit for each overridden axis, and [`Provenance::RESHAPED`] for a replaced input shape or
    /// an edit.
    pub overridden: u32,
    /// An unknown operator or an unreadable weight hides something.
    pub is_opaque: bool,
    /// A node cannot run.
    pub failed: bool,
}

impl Provenance {
    pub const RESHAPED: u32 = 1 << 31;

    /// Axes past the available bits count as a replaced shape, which trusts no declaration.
    pub fn axis_bit(index: usize) -> u32 {
        1 << index.min(31)
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            overridden: self.overridden | other.overridden,
            is_opaque: self.is_opaque || other.is_opaque,
            failed: self.failed || other.failed,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    pub dtype: Option<DType>,
    pub shape: Option<Shape>,
    pub content: Content,
    pub provenance: Provenance,
    /// Part of the type is taken from the file's declaration, and not inferred.
    pub declared: bool,
}

impl Fact {
    pub fn tensor(dtype: Option<DType>, shape: Option<Shape>) -> Self {
        Self {
            dtype,
            shape,
            ..Self::default()
        }
    }

    pub fn of(content: Content) -> Self {
        Self {
            content,
            ..Self::default()
        }
    }

    pub fn scalar(dtype: DType, value: Dim) -> Self {
        Self {
            content: Content::Elements([Scalar::Int(value)].into()),
            ..Self::tensor(Some(dtype), Some(Shape::new()))
        }
    }

    pub fn stored(tensor: Tensor<'_>) -> Self {
        let dims = tensor.dims();
        let size = |&size: &i64| (size >= 0).then_some(size).into();
        let shape = (dims.len() <= MAX_RANK).then(|| dims.iter().map(size).collect());
        Self {
            content: Content::Stored(tensor.id()),
            ..Self::tensor(tensor.dtype(), shape)
        }
    }

    /// Containers do not nest here, so that a chain of nodes cannot build an ever deeper type.
    pub fn sequence(item: Self, len: Dim, items: Option<Vec<Self>>) -> Self {
        let flat = |item: Self| {
            if matches!(item.content, Content::Sequence(_) | Content::Optional(..)) {
                Self::default()
            } else {
                item
            }
        };
        let items = items
            .filter(|items| items.len() <= MAX_ITEMS)
            .map(|items| items.into_iter().map(flat).collect());
        Self::of(Content::Sequence(Arc::new(Sequence {
            item: flat(item),
            len,
            items,
            totals: Shape::new(),
            cut: None,
        })))
    }

    /// Notes what the items of a sequence add up to.
    pub fn with_totals(mut self, totals: &[Dim]) -> Self {
        if let Content::Sequence(sequence) = &mut self.content {
            Arc::make_mut(sequence).totals = totals.into();
        }
        self
    }

    /// Notes that the items of a sequence are parts of this length, but for the last.
    pub fn cut_along(mut self, axis: usize, length: Dim) -> Self {
        if let Content::Sequence(sequence) = &mut self.content {
            Arc::make_mut(sequence).cut = Some((axis, length));
        }
        self
    }

    /// The same tensor of one element, with that element.
    pub fn with_element(&self, element: Scalar) -> Self {
        Self {
            content: Content::Elements([element].into()),
            ..self.clone()
        }
    }

    pub fn has_content(&self) -> bool {
        !matches!(self.content, Content::Unknown)
    }

    pub fn sequence_of(items: Vec<Self>) -> Self {
        let item = items.iter().skip(1).fold(
            items.first().cloned().unwrap_or_default(),
            |common, item| common.join(item),
        );
        Self::sequence(item, (items.len() as i64).into(), Some(items))
    }

    pub fn optional(present: Option<bool>, inner: Self) -> Self {
        let inner = if matches!(inner.content, Content::Optional(..)) {
            Self::default()
        } else {
            inner
        };
        Self::of(Content::Optional(present, inner.into()))
    }

    pub fn as_sequence(&self) -> Option<&Sequence> {
        if let Content::Sequence(sequence) = &self.content {
            Some(sequence)
        } else {
            None
        }
    }

    /// The sizes of a tensor, or of a sequence's items.
    pub fn sizes(&self) -> &[Dim] {
        self.as_sequence()
            .map_or(self, |sequence| &sequence.item)
            .shape
            .as_deref()
            .unwrap_or_default()
    }

    /// How many elements' worth of memory this fact alone holds.
    pub fn owned_elements(&self) -> usize {
        match &self.content {
            Content::Elements(elements) if Arc::strong_count(elements) == 1 => elements.len(),
            Content::Sequence(sequence) if Arc::strong_count(sequence) == 1 => sequence
                .items
                .iter()
                .flatten()
                .map(|item| 4 + item.owned_elements())
                .sum(),
            _ => 0,
        }
    }

    pub fn is_container(&self) -> bool {
        matches!(
            self.content,
            Content::Sequence(_) | Content::Optional(..) | Content::Other(_)
        )
    }

    /// What is true of a value that is either this or `other`.
    pub fn join(&self, other: &Self) -> Self {
        let common = |a: Dim, b: Dim| if a == b { a } else { Dim::UNKNOWN };
        let shapes = self
            .shape
            .as_ref()
            .zip(other.shape.as_ref())
            .filter(|(a, b)| a.len() == b.len());
        let shape = shapes.map(|(a, b)| a.iter().zip(b).map(|(&a, &b)| common(a, b)).collect());
        let content = match (&self.content, &other.content) {
            (a, b) if a == b && self.shape == other.shape => a.clone(),
            (Content::Sequence(a), Content::Sequence(b)) => {
                let item = if a.len == 0 {
                    b.item.clone()
                } else if b.len == 0 {
                    a.item.clone()
                } else {
                    a.item.join(&b.item)
                };
                Self::sequence(item, common(a.len, b.len), None).content
            }
            (Content::Optional(a_present, a), Content::Optional(b_present, b)) => {
                let inner = if *a_present == Some(false) {
                    b.clone()
                } else if *b_present == Some(false) {
                    a.clone()
                } else {
                    a.join(b).into()
                };
                let present = if a_present == b_present {
                    *a_present
                } else {
                    None
                };
                Content::Optional(present, inner)
            }
            _ => Content::Unknown,
        };
        // Both sides must have one element type, so either may tell it.
        let dtype = self
            .dtype
            .or(other.dtype)
            .filter(|&dtype| other.dtype.is_none_or(|other| other == dtype));
        Self {
            dtype,
            shape,
            content,
            provenance: self.provenance.and(other.provenance),
            declared: self.declared || other.declared,
        }
    }

    /// The same type with nothing known about the elements, and each size passed through `map`.
    pub fn with_sizes(&self, map: &mut dyn FnMut(Dim) -> Dim) -> Self {
        let content = match &self.content {
            Content::Sequence(sequence) => {
                Self::sequence(sequence.item.with_sizes(map), map(sequence.len), None).content
            }
            Content::Optional(present, inner) => {
                Content::Optional(*present, inner.with_sizes(map).into())
            }
            other @ Content::Other(_) => other.clone(),
            _ => Content::Unknown,
        };
        Self {
            shape: self
                .shape
                .as_ref()
                .map(|shape| shape.iter().map(|&size| map(size)).collect()),
            content,
            ..*self
        }
    }

    /// Forgets the elements, and each size with a fresh symbol newer than the first `kept`.
    pub fn without_fresh_sizes(&self, table: &Table, kept: u32) -> Self {
        self.with_sizes(&mut |size| {
            if table.newest_fresh(size) > kept {
                Dim::UNKNOWN
            } else {
                size
            }
        })
    }

    pub fn without_elements(&self) -> Self {
        self.with_sizes(&mut |size| size)
    }

    pub fn to_type(&self, text: &dyn Fn(Dim) -> String) -> Type {
        let size = |&dim: &Dim| match dim.constant() {
            Some(size) => size.try_into().map_or(Size::Unknown, Size::Fixed),
            None => dim
                .known()
                .map_or(Size::Unknown, |dim| Size::Symbol(text(dim))),
        };
        match &self.content {
            Content::Sequence(sequence) => Type::Sequence(sequence.item.to_type(text).into()),
            Content::Optional(_, inner) => Type::Optional(inner.to_type(text).into()),
            Content::Other(other) => Type::clone(other),
            _ if self.dtype.is_none() && self.shape.is_none() => Type::Unknown,
            _ => Type::Tensor(TensorType {
                dtype: self.dtype,
                shape: self
                    .shape
                    .as_ref()
                    .map(|shape| shape.iter().map(size).collect()),
            }),
        }
    }
}

pub fn without_axes(shape: &[Dim], is_dropped: impl Fn(usize) -> bool) -> Shape {
    let kept = (0..shape.len()).filter(|&axis| !is_dropped(axis));
    kept.map(|axis| shape[axis]).collect()
}

/// The sizes as numbers, if they all are and the tensor is small enough to fold.
pub fn foldable(shape: &[Dim]) -> Option<Vec<usize>> {
    let size = |dim: &Dim| {
        usize::try_from(dim.constant()?)
            .ok()
            .filter(|&size| size <= MAX_FOLDED)
    };
    let count = shape
        .iter()
        .try_fold(1_usize, |count, dim| count.checked_mul(size(dim)?.max(1)))?;
    (count <= MAX_FOLDED).then(|| shape.iter().filter_map(size).collect())
}
