//! Strings, the ids of tokens, and their embeddings.

use super::{copy_shape, sequence_count};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;

pub fn tokenise(c: &mut Call<'_>) -> Option<()> {
    let shape = c.shape(0)?;
    // Without strings there is no axis for their tokens.
    if c.count(0) == 0 {
        return c.set(0, shape);
    }
    c.set(0, &[shape, &[Dim::UNKNOWN]].concat())
}

pub fn hash(c: &mut Call<'_>) -> Option<()> {
    if c.int_or("positive", 1) != 1 {
        c.set_dtype(0, Some(DType::Int32));
    }
    copy_shape(c, 0, 0)
}

/// How many earlier ids the longest n-gram takes.
fn history(c: &Call<'_>) -> Dim {
    c.d.sub(c.int("max_ngram_size"), 1)
}

fn hashes_per_token(c: &Call<'_>) -> Dim {
    c.d.mul(history(c), c.int("n_head_per_ngram"))
}

pub fn hash_ngrams(c: &mut Call<'_>) -> Option<()> {
    let [batch, length] = c.ranked(0)?;
    c.set(0, &[batch, length, hashes_per_token(c)])?;
    c.set(1, &[batch, history(c)])
}

pub fn hash_packed_ngrams(c: &mut Call<'_>) -> Option<()> {
    let [tokens] = c.ranked(0)?;
    let batch = sequence_count(c, 3);
    let capacity = c.int_or("state_update_capacity", 0);
    c.set(0, &[tokens, hashes_per_token(c)])?;
    c.set(1, &[batch, history(c)])?;
    c.set(2, &[batch, history(c)])?;
    c.set(3, &[batch, capacity.into(), history(c)])
}

/// Predicted tokens are appended as far as they match the source.
pub fn accept_predictions(c: &mut Call<'_>) -> Option<()> {
    copy_shape(c, 1, 2)?;
    if c.has(3) {
        c.set_rank(0, 1)
    } else {
        copy_shape(c, 0, 1)
    }
}

pub fn commit_prefix(c: &mut Call<'_>) -> Option<()> {
    copy_shape(c, 1, 3)?;
    copy_shape(c, 2, 4)?;
    let batch = match c.rank(0) {
        Some(1) => Dim::ONE,
        _ => c.dim(0, 0),
    };
    c.set(0, &[batch])
}

pub fn embed(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[c.shape(1)?, &[c.dim(0, 1)]].concat())
}

pub fn embed_packed(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[c.shape(1)?, &[c.int("K").into()]].concat())
}
