//! One column of input, and how text becomes its value.

use std::sync::Arc;

use hashbrown::HashMap;

use super::number::{self, Decimal};
use crate::base::error::{Error, Result};
use crate::ir::DType;
use crate::kernels::Cell;
use crate::weights::Element;

/// The values that an encoder knows.
#[derive(Debug)]
pub struct Categories {
    list: Arc<[Element]>,
    /// The categories by their text, with and without surrounding spaces.
    spellings: HashMap<String, Arc<str>>,
}

impl Categories {
    pub fn new(list: Arc<[Element]>) -> Self {
        let texts = || {
            list.iter().filter_map(|category| match category {
                Element::Text(text) => Some(text.as_str()),
                _ => None,
            })
        };
        let trimmed = texts().map(|text| (text.trim(), text));
        let spellings = trimmed
            .chain(texts().map(|text| (text, text)))
            .map(|(spelling, text)| (spelling.to_owned(), text.into()))
            .collect();
        Self { list, spellings }
    }

    fn find(&self, text: &str) -> Option<&Arc<str>> {
        self.spellings
            .get(text)
            .or_else(|| self.spellings.get(text.trim()))
    }
}

/// One value of a row of input.
#[derive(Debug)]
pub struct Column {
    name: String,
    dtype: DType,
    categories: Arc<Categories>,
    is_key: bool,
    #[cfg(feature = "cli")]
    pub(super) cuts: std::sync::OnceLock<Vec<super::cut::Cut>>,
}

impl Column {
    pub(super) fn new(name: String, dtype: DType, categories: Arc<Categories>) -> Self {
        Self {
            name,
            dtype,
            categories,
            is_key: false,
            #[cfg(feature = "cli")]
            cuts: Default::default(),
        }
    }

    pub(super) fn of_key(key: String, dtype: DType, categories: Arc<Categories>) -> Self {
        Self {
            is_key: true,
            ..Self::new(key, dtype, categories)
        }
    }

    /// Whether the column is an entry of a map, which may be left out and then counts as 0.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn is_key(&self) -> bool {
        self.is_key
    }

    /// The input's name, with the position in brackets if the input has several columns. For
    /// an entry of a map, its key.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The values that the column's encoder knows, if it has one.
    pub fn categories(&self) -> &[Element] {
        &self.categories.list
    }

    pub(crate) fn is_text(&self) -> bool {
        self.dtype == DType::String
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn knows(&self, text: &str) -> bool {
        self.categories.find(text).is_some()
    }

    /// What [`parse`](Self::parse) gives for a float as programs write it, which nearly every cell
    /// is.
    #[inline]
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn parse_plain(&self, bytes: &[u8], decimal: Decimal) -> Option<Cell> {
        let (cell, rest) = self.parse_start(bytes, decimal)?;
        rest.is_empty().then_some(cell)
    }

    /// The plain float that `bytes` start with, and what follows it.
    #[inline]
    pub(crate) fn parse_start<'b>(
        &self,
        bytes: &'b [u8],
        decimal: Decimal,
    ) -> Option<(Cell, &'b [u8])> {
        let (value, rest) = number::parse_start(bytes, decimal)?;
        match self.dtype {
            DType::Float32 => Some((Cell::Float((value as f32).into()), rest)),
            DType::Float64 => Some((Cell::Float(value), rest)),
            _ => None,
        }
    }

    /// Spaces around a text are dropped, unless they are part of a known category.
    pub(crate) fn parse(&self, text: &str, decimal: Decimal) -> Result<Cell> {
        if self.is_text() {
            let known = self.categories.find(text);
            return Ok(Cell::Text(
                known.cloned().unwrap_or_else(|| text.trim().into()),
            ));
        }
        let text = if self.is_key && text.trim().is_empty() {
            "0"
        } else {
            text
        };
        if self.dtype.is_float() {
            return number::parse(text, decimal).map(|value| Cell::Float(self.dtype.round(value)));
        }
        let text = text.trim();
        let value = match text.strip_suffix(".0").unwrap_or(text).parse::<i64>() {
            Ok(value) => value,
            Err(_) => match number::parse(text, decimal)? {
                value if value.is_nan() => {
                    return Err(Error::input(format!(
                        "an input of {} cannot be missing",
                        self.dtype
                    )));
                }
                value if value.fract() != 0.0 => {
                    return Err(Error::input(format!("\"{text}\" is not a whole number")));
                }
                value if value.abs() >= 2_f64.powi(63) => {
                    return Err(Error::input(format!("{text} does not fit {}", self.dtype)));
                }
                value => value as i64,
            },
        };
        if self.dtype.wrap(value) != value {
            return Err(Error::input(format!("{text} does not fit {}", self.dtype)));
        }
        Ok(Cell::Int(value))
    }

    /// The text that parses back to `cell`.
    pub(crate) fn spell(&self, cell: &Cell) -> String {
        if matches!(cell, Cell::Float(value) if value.is_nan() && !self.is_key) {
            String::new()
        } else {
            cell.element(self.dtype).to_string()
        }
    }
}
