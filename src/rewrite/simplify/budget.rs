//! How much folding may add to a model.

use crate::base::error::Result;
use crate::ir::{Model, Tensor};
use crate::rewrite::plan::listing::declaration_bytes;

const GROWTH_PERCENT: u64 = 4;
const SLACK_BYTES: u64 = 1024;
/// However large the model, or however much else has gone, no node is worth more than this.
const MAX_GROWTH_BYTES: i64 = 1 << 20;

pub struct Budget {
    limit: i64,
    spent: i64,
}

fn size(model: &Model) -> Result<u64> {
    let external = model.tensors().filter(|tensor| tensor.location().is_some());
    let inside = model.source.len() - declaration_bytes(model)?;
    Ok(external
        .map(Tensor::byte_count)
        .fold(inside, u64::saturating_add)
        .min(1 << 60))
}

impl Budget {
    pub fn of(model: &Model) -> Result<Self> {
        let size = size(model)?;
        Ok(Self {
            limit: (size + size / 100 * GROWTH_PERCENT + SLACK_BYTES) as i64,
            spent: 0,
        })
    }

    /// The bytes that may still be added to this version of the model.
    pub fn room(&self, model: &Model) -> Result<i64> {
        Ok((self.limit - size(model)? as i64)
            .min(MAX_GROWTH_BYTES - self.spent)
            .max(0))
    }

    pub fn spend(&mut self, bytes: i64) {
        self.spent += bytes.max(0);
    }
}
