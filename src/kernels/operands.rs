//! A kernel's view of one node.

use std::any::Any;
use std::sync::OnceLock;

use super::Lists;
use super::array::WideArray;
use crate::base::error::{Error, Result};
use crate::ir::{Attributes, Node};

pub type Outputs = Result<Vec<WideArray>>;

/// What a kernel derives from its node's attributes. It is made on the first run, and kept.
#[derive(Default)]
pub struct Prepared(OnceLock<Result<Box<dyn Any + Send + Sync>>>);

impl Prepared {
    pub fn of(table: impl Any + Send + Sync) -> Self {
        Self(OnceLock::from(Ok(Box::new(table) as Box<_>)))
    }
}

pub struct Operands<'a> {
    pub node: Node<'a>,
    pub inputs: Vec<Option<&'a WideArray>>,
    pub prepared: &'a Prepared,
}

impl<'a> Operands<'a> {
    /// Calls `make` on the node's first run, and returns the cached result from then on.
    pub fn prepare<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<&'a T> {
        let made = self.prepared.0.get_or_init(|| Ok(Box::new(make()?)));
        let table = made.as_ref().map_err(Error::clone)?.downcast_ref();
        table.ok_or_else(unsupported_inputs)
    }

    /// `None` only if the node leaves the input out.
    pub fn optional(&self, slot: usize) -> Result<Option<&'a WideArray>> {
        match self.node.input_at(slot) {
            Some(value) => self.inputs[slot].map(Some).ok_or_else(|| {
                Error::malformed(format!("nothing computes its input {}", value.name()))
            }),
            None => Ok(None),
        }
    }

    pub fn input(&self, slot: usize) -> Result<&'a WideArray> {
        self.optional(slot)?
            .ok_or_else(|| Error::malformed(format!("its input {slot} is missing")))
    }

    /// All inputs, of which there is at least one.
    pub fn all(&self) -> Result<Vec<&'a WideArray>> {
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

pub fn unsupported_inputs() -> Error {
    Error::unsupported("the operator cannot be run")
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
