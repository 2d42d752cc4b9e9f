//! The distance of two activations, less the elements that an attention mask hides.

use super::report::MASK_FILL;
use crate::inspect::dequantise::Quantisation;
use crate::ir::DType;
use crate::weights::{Array, Distance, Mismatch};

/// Converters clamp a mask's fill to -10,000 or so, which changes nothing that follows.
pub const MASKED: f64 = -5000.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Inner,
    /// A prediction may well be below [`MASKED`], so only a true fill counts as a mask.
    Output,
}

/// The arrays must have equal shapes. `b` is dequantised if there is a `quantisation`.
pub fn distance(a: &Array, b: &Array, quantisation: Option<Quantisation>, role: Role) -> Distance {
    if a.strings() != b.strings() {
        return Mismatch::Text.into();
    }
    let mut total = Distance::default();
    let (mut left, mut right) = (Vec::new(), Vec::new());
    let are_singles = quantisation.is_none() && [a.dtype, b.dtype] == [DType::Float32; 2];
    for range in a.chunks() {
        let singles = |array| &Array::bytes(array).as_chunks().0[range.clone()];
        // Only a chunk that holds a large number can hold a mask.
        if are_singles
            && let Some(chunk) = Distance::of_singles(singles(a), singles(b))
            && chunk.a_squares < MASKED * MASKED
        {
            total.merge(chunk);
            continue;
        }
        a.numbers_into(range.clone(), &mut left);
        b.numbers_into(range, &mut right);
        for (a, b) in left.iter_mut().zip(&mut right) {
            *b = quantisation.map_or(*b, |quantisation| quantisation.real(*b));
            if *a < MASKED && *b < MASKED && (role == Role::Inner || *a <= MASK_FILL || a == b) {
                (*a, *b) = (0.0, 0.0);
            }
        }
        total.merge(Distance::of(&left, &right));
    }
    total
}
