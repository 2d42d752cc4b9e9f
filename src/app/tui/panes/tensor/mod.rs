//! The elements of one tensor, which is a weight or the result of a run: their figures, and a grid.

pub mod grid;
mod heat;
mod slice;
pub mod stats;

use crate::base::error::{Error, Result};
use crate::inspect::dequantise::{Dequantiser, Packing};
use crate::ir::{Model, Tensor, ValueId};

/// A stored tensor, as it is or as real values.
#[derive(Clone, Copy, PartialEq)]
pub struct ShownTensor {
    pub value: ValueId,
    pub is_real: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Weight,
    Run,
}

impl ShownTensor {
    pub fn tensor(self, model: &Model) -> Option<Tensor<'_>> {
        model.value(self.value).tensor()
    }

    /// The tensor's dimensions. Those of a packed weight change when it is dequantised.
    pub fn dims(self, model: &Model) -> Option<Vec<i64>> {
        Some(match Packing::of(model.value(self.value)) {
            Some(packing) if self.is_real => packing.dims().to_vec(),
            _ => self.tensor(model)?.dims().to_vec(),
        })
    }

    pub fn dequantiser(self, model: &Model) -> Result<Option<Dequantiser>> {
        let missing =
            || Error::unsupported("its scale or zero point is not stored, or does not fit it");
        self.is_real
            .then(|| Dequantiser::of(model.value(self.value)).ok_or_else(missing))
            .transpose()
    }
}
