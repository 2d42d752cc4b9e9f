//! A kernel's view of one node.

use super::array::Array;
use crate::base::error::{Error, Result};
use crate::ir::{Attributes, Node};
use crate::trees::ensemble::{Ensemble, Lists};

pub type Outputs = Result<Vec<Array>>;

pub struct Operands<'a> {
    pub node: Node<'a>,
    pub inputs: Vec<Option<&'a Array>>,
    pub ensemble: Option<&'a Ensemble>,
}

impl<'a> Operands<'a> {
    /// `None` only if the node leaves the input out.
    pub fn optional(&self, slot: usize) -> Result<Option<&'a Array>> {
        match self.node.given(slot) {
            Some(value) => self.inputs[slot].map(Some).ok_or_else(|| {
                Error::malformed(format!("nothing computes its input {}", value.name()))
            }),
            None => Ok(None),
        }
    }

    pub fn input(&self, slot: usize) -> Result<&'a Array> {
        self.optional(slot)?
            .ok_or_else(|| Error::malformed(format!("its input {slot} is missing")))
    }

    /// All inputs, of which there is at least one.
    pub fn all(&self) -> Result<Vec<&'a Array>> {
        (0..self.inputs.len().max(1))
            .map(|slot| self.input(slot))
            .collect()
    }

    /// A list that older opsets take as an attribute and newer ones as an input. It is empty if
    /// absent.
    pub fn list(&self, name: &str, slot: usize) -> Result<Vec<i64>> {
        match self.optional(slot)? {
            Some(array) => array.integers().map(<[i64]>::to_vec),
            None => self.node.integers(name).map(Vec::from),
        }
    }

    pub fn axis(&self, default: i64, rank: usize) -> Result<usize> {
        index(self.node.int_or("axis", default), rank)
    }
}

/// An axis or an index that may count from the end.
pub fn index(index: i64, len: usize) -> Result<usize> {
    crate::base::index::wrapped(index, len).ok_or_else(|| {
        Error::malformed(format!(
            "the axis or index {index} is out of range for {len}"
        ))
    })
}

pub fn indices(list: &[i64], len: usize) -> Result<Vec<usize>> {
    list.iter().map(|&item| index(item, len)).collect()
}
