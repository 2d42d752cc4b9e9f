//! Arrays in the form that kernels compute with.

use std::borrow::Cow;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::index;
use crate::base::memory::ensure_free;
use crate::ir::DType;
use crate::weights::{Array, Element};

/// The most elements that one intermediate result may have.
const MAX_ELEMENTS: usize = 1 << 26;
const MAX_RANK: usize = 64;
/// What a kernel takes for each element at most: its result, positions and a converted input.
const WORKING_BYTES: usize = 32;

/// One element, as a row of input holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Float(f64),
    Int(i64),
    Text(Arc<str>),
}

impl Cell {
    pub fn of(element: &Element) -> Self {
        match (element, element.to_i64()) {
            (Element::Text(text), _) => Self::Text(text.as_str().into()),
            (_, Some(value)) => Self::Int(value),
            _ => Self::Float(element.to_f64().unwrap_or(f64::NAN)),
        }
    }

    #[inline]
    pub fn number(&self) -> f64 {
        match self {
            Self::Float(value) => *value,
            Self::Int(value) => *value as f64,
            Self::Text(_) => f64::NAN,
        }
    }

    pub fn element(&self, dtype: DType) -> Element {
        match *self {
            Self::Float(value) if dtype == DType::Float64 => Element::Double(value),
            Self::Float(value) => Element::Float(value as f32),
            Self::Int(value) if dtype == DType::Bool => Element::Bool(value != 0),
            Self::Int(value) => Element::Int(value),
            Self::Text(ref text) => Element::Text(text.to_string()),
        }
    }
}

/// Each family of types is held at its widest, already rounded or wrapped to the array's own type.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Float(Vec<f64>),
    Int(Vec<i64>),
    Text(Vec<Arc<str>>),
}

/// An array whose elements are widened, so that one kernel serves every element type.
#[derive(Clone, Debug, PartialEq)]
pub struct WideArray {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub data: Data,
    pub grouping: Grouping,
}

/// What the positions along the last axis stand for.
#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    Plain,
    /// The entries of a map.
    Keys(Arc<[String]>),
    /// The items of a sequence, one after another, with the shape that each has in one row.
    Items(Arc<[Vec<usize>]>),
}

/// Refuses work on this many elements if the memory for it is not there.
pub fn ensure_room(elements: usize) -> Result<()> {
    ensure_free(elements.saturating_mul(WORKING_BYTES))
}

/// The number of elements, if that is within the limit.
pub fn checked_count(shape: &[usize]) -> Result<usize> {
    let bulk = |bulk: usize, &size: &usize| bulk.saturating_mul(size.max(1));
    if shape.len() > MAX_RANK || shape.iter().fold(1, bulk) > MAX_ELEMENTS {
        return Err(Error::limit(format!(
            "a result would have more than {MAX_ELEMENTS} elements or {MAX_RANK} axes"
        )));
    }
    let count = index::count(shape);
    ensure_room(count).map(|()| count)
}

impl WideArray {
    pub fn of(dtype: DType, shape: Vec<usize>, data: Data) -> Self {
        Self {
            dtype,
            shape,
            data,
            grouping: Grouping::Plain,
        }
    }

    pub fn floats(dtype: DType, shape: Vec<usize>, values: impl IntoIterator<Item = f64>) -> Self {
        if dtype.is_integral() {
            let truncated = values.into_iter().map(|value| dtype.truncate(value));
            return Self::ints(dtype, shape, truncated);
        }
        let dtype = match dtype {
            DType::String => DType::Float32,
            _ => dtype,
        };
        let rounded = values.into_iter().map(|value| dtype.round(value));
        Self::of(dtype, shape, Data::Float(rounded.collect()))
    }

    /// An array of the same type and shape, with these elements.
    pub fn with_floats(&self, values: impl IntoIterator<Item = f64>) -> Self {
        Self::floats(self.dtype, self.shape.clone(), values)
    }

    /// An array of the same type and shape, with these elements.
    pub fn with_cells(&self, cells: impl IntoIterator<Item = Cell>) -> Self {
        Self::from_cells(self.dtype, self.shape.clone(), cells)
    }

    pub fn grouped(self, grouping: Grouping) -> Self {
        Self { grouping, ..self }
    }

    pub fn ints(dtype: DType, shape: Vec<usize>, values: impl IntoIterator<Item = i64>) -> Self {
        let wrapped = values.into_iter().map(|value| dtype.wrap(value));
        Self::of(dtype, shape, Data::Int(wrapped.collect()))
    }

    pub fn of_texts(shape: Vec<usize>, texts: Vec<Arc<str>>) -> Self {
        Self::of(DType::String, shape, Data::Text(texts))
    }

    pub fn from_cells<C: std::borrow::Borrow<Cell>>(
        dtype: DType,
        shape: Vec<usize>,
        cells: impl IntoIterator<Item = C>,
    ) -> Self {
        let cells = cells.into_iter();
        if dtype == DType::String {
            let text = |cell: C| match cell.borrow() {
                Cell::Text(text) => text.clone(),
                Cell::Int(value) => value.to_string().into(),
                &Cell::Float(value) => float_text(value).into(),
            };
            Self::of_texts(shape, cells.map(text).collect())
        } else if dtype.is_integral() {
            let integer = |cell: C| match cell.borrow() {
                Cell::Int(value) => *value,
                other => other.number() as i64,
            };
            Self::ints(dtype, shape, cells.map(integer))
        } else {
            Self::floats(dtype, shape, cells.map(|cell| cell.borrow().number()))
        }
    }

    /// Without a `dtype`, the first element tells it.
    pub fn from_elements(
        dtype: Option<DType>,
        shape: Vec<usize>,
        elements: &[Element],
    ) -> Result<Self> {
        let dtype = dtype.unwrap_or(match elements.first() {
            Some(Element::Text(_)) => DType::String,
            Some(Element::Int(_)) => DType::Int64,
            Some(Element::Double(_)) => DType::Float64,
            _ => DType::Float32,
        });
        if dtype.is_complex() || checked_count(&shape)? != elements.len() {
            return Err(Error::unsupported(format!(
                "a tensor of {dtype} with {} elements cannot be used here",
                elements.len()
            )));
        }
        let cells = elements.iter().map(Cell::of);
        Ok(Self::from_cells(dtype, shape, cells))
    }

    pub fn widened(array: &Array) -> Result<Self> {
        let shape: Vec<_> = array.dims.iter().map(|&size| size as usize).collect();
        if array.dtype.is_integral() && array.dtype != DType::UInt64 {
            let mut integers = Vec::with_capacity(checked_count(&shape)?);
            array.for_each(|element| integers.extend(element.to_i64()));
            return Ok(Self::of(array.dtype, shape, Data::Int(integers)));
        }
        if !array.dtype.is_float() {
            return Self::from_elements(Some(array.dtype), shape, &array.elements());
        }
        let mut numbers = Vec::with_capacity(checked_count(&shape)?);
        array.numbers_into(0..array.count(), &mut numbers);
        Ok(Self::of(array.dtype, shape, Data::Float(numbers)))
    }

    pub fn narrowed(&self) -> Result<Array> {
        let dims = self.shape.iter().map(|&size| size as i64).collect();
        if let Data::Int(integers) = &self.data {
            return Ok(Array::of_integers(self.dtype, dims, integers));
        }
        let array = Array::of_numbers(self.dtype, dims, self.numbers()?.iter().copied());
        array.ok_or_else(|| Error::unsupported(format!("{} cannot be written", self.dtype)))
    }

    pub fn len(&self) -> usize {
        index::count(&self.shape)
    }

    pub fn cell(&self, at: usize) -> Cell {
        match &self.data {
            Data::Float(values) => Cell::Float(values[at]),
            Data::Int(values) => Cell::Int(values[at]),
            Data::Text(values) => Cell::Text(values[at].clone()),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        (0..self.len()).map(|at| self.cell(at))
    }

    pub fn numbers(&self) -> Result<Cow<'_, [f64]>> {
        match &self.data {
            Data::Float(values) => Ok(values.into()),
            Data::Int(values) => Ok(values.iter().map(|&value| value as f64).collect()),
            Data::Text(_) => Err(Error::malformed("it gets strings where it needs numbers")),
        }
    }

    /// The numbers as a tree ensemble compares them: doubles stay, and all else is rounded to
    /// float32.
    pub fn features(&self) -> Result<Cow<'_, [f64]>> {
        match &self.data {
            Data::Int(values) => Ok(values
                .iter()
                .map(|&value| f64::from(value as f32))
                .collect()),
            _ => self.numbers(),
        }
    }

    pub fn integers(&self) -> Result<&[i64]> {
        let Data::Int(values) = &self.data else {
            let message = format!("it gets {} where it needs integers", self.dtype);
            return Err(Error::malformed(message));
        };
        Ok(values)
    }

    pub fn texts(&self) -> Result<&[Arc<str>]> {
        match &self.data {
            Data::Text(texts) => Ok(texts),
            _ => Err(Error::malformed("it gets numbers where it needs strings")),
        }
    }

    /// The rows and columns of a matrix. A vector is one row.
    pub fn as_matrix(&self) -> (usize, usize) {
        match self.shape.as_slice() {
            [rows, rest @ ..] if !rest.is_empty() => (*rows, index::count(rest)),
            _ => (1, self.len()),
        }
    }

    pub fn taken(&self, shape: Vec<usize>, positions: &[usize]) -> Self {
        fn take<T: Clone>(values: &[T], positions: &[usize]) -> Vec<T> {
            positions.iter().map(|&at| values[at].clone()).collect()
        }
        let data = match &self.data {
            Data::Float(values) => Data::Float(take(values, positions)),
            Data::Int(values) => Data::Int(take(values, positions)),
            Data::Text(values) => Data::Text(take(values, positions)),
        };
        Self::of(self.dtype, shape, data)
    }

    pub fn transposed(&self, order: &[usize]) -> Self {
        let data = match &self.data {
            Data::Float(values) => Data::Float(index::transpose(values, &self.shape, order)),
            Data::Int(values) => Data::Int(index::transpose(values, &self.shape, order)),
            Data::Text(values) => Data::Text(index::transpose(values, &self.shape, order)),
        };
        let shape = order.iter().map(|&axis| self.shape[axis]).collect();
        Self::of(self.dtype, shape, data)
    }

    pub fn reshaped(&self, shape: Vec<usize>) -> Result<Self> {
        if checked_count(&shape)? != self.len() {
            return Err(Error::malformed(format!(
                "it cannot give the shape {shape:?} to an input of shape {:?}",
                self.shape
            )));
        }
        Ok(Self::of(self.dtype, shape, self.data.clone()))
    }

    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Cow<'_, Self>> {
        if self.shape == shape {
            return Ok(Cow::Borrowed(self));
        }
        let positions = index::repeated(&self.shape, shape)
            .ok_or_else(|| Error::malformed("its inputs do not broadcast"))?;
        Ok(Cow::Owned(self.taken(shape.to_vec(), &positions)))
    }
}

/// As onnxruntime casts a float to a string: C's `%.8g`.
fn float_text(value: f64) -> String {
    const DIGITS: i32 = 8;
    if value.is_nan() {
        return "NaN".into();
    }
    let scientific = format!("{value:.*e}", DIGITS as usize - 1);
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.to_uppercase();
    };
    let trimmed = |text: &str| match text.split_once('.') {
        Some(_) => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        None => text.to_owned(),
    };
    match exponent.parse().unwrap_or(0) {
        exponent @ -4..DIGITS => trimmed(&format!("{value:.*}", (DIGITS - 1 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

pub fn broadcast_shape<'s>(shapes: impl IntoIterator<Item = &'s [usize]>) -> Result<Vec<usize>> {
    let mut from_last = Vec::new();
    for shape in shapes {
        from_last.resize(from_last.len().max(shape.len()), 1);
        for (so_far, &size) in from_last.iter_mut().zip(shape.iter().rev()) {
            if *so_far == 1 {
                *so_far = size;
            } else if size != 1 && size != *so_far {
                return Err(Error::malformed(format!(
                    "the sizes {so_far} and {size} do not broadcast"
                )));
            }
        }
    }
    from_last.reverse();
    checked_count(&from_last).map(|_| from_last)
}
