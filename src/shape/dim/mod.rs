//! Size expressions: interned, and kept in one canonical form, so that equal sizes compare equal as
//! integers.
//!
//! An expression is a polynomial over atoms. An atom is a symbol, or a quotient, remainder, minimum
//! or maximum that could not be simplified away.

mod arithmetic;
mod bounds;
mod choose;
mod divide;
mod estimate;
mod parse;
mod print;
mod remainder;
mod series;
mod substitute;
mod substitution;
mod table;
#[cfg(test)]
mod tests;

pub use parse::{continues_name, is_name};
pub use substitution::Substitution;
pub use table::{Dims, Table};

/// A number, an expression in a [`Dims`], or nothing known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dim(i64);

/// Expressions are numbered in a range that no real size or index uses.
const FIRST_ID: i64 = -(1 << 62) - (1 << 40);
const ID_COUNT: i64 = 1 << 32;

impl Dim {
    pub const UNKNOWN: Self = Self(FIRST_ID);
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn constant(self) -> Option<i64> {
        (!(FIRST_ID..FIRST_ID + ID_COUNT).contains(&self.0)).then_some(self.0)
    }

    pub fn is_known(self) -> bool {
        self != Self::UNKNOWN
    }

    pub fn known(self) -> Option<Self> {
        self.is_known().then_some(self)
    }

    /// This size if it is known, else `other`.
    pub fn or(self, other: Self) -> Self {
        self.known().unwrap_or(other)
    }

    pub fn is_symbolic(self) -> bool {
        self.expression().is_some()
    }

    fn from_expression(index: usize) -> Self {
        Self(FIRST_ID + 1 + index as i64)
    }

    fn expression(self) -> Option<usize> {
        (self.is_known() && self.constant().is_none()).then(|| (self.0 - FIRST_ID - 1) as usize)
    }
}

impl From<i64> for Dim {
    fn from(number: i64) -> Self {
        Self(number).constant().map_or(Self::UNKNOWN, Self)
    }
}

impl From<Option<i64>> for Dim {
    fn from(number: Option<i64>) -> Self {
        number.map_or(Self::UNKNOWN, Self::from)
    }
}

impl PartialEq<i64> for Dim {
    fn eq(&self, number: &i64) -> bool {
        self.constant() == Some(*number)
    }
}
