//! The operators of onnxruntime's own domains, and those that it adds to the standard one.

mod blocked;
mod cached;
mod channels_last;
mod convolutions;
mod images;
mod padded;
mod products;
mod recurrences;
mod table;
mod tensors;
mod tokens;
mod variants;

pub(super) use table::{BLOCKED, CHANNELS_LAST, IN_STANDARD, MICROSOFT};
pub(super) use variants::VARIANTS;

use crate::shape::call::Call;
use crate::shape::dim::Dim;

/// Gives an output the shape of an input. One that is not known does not stop the rule.
fn copy_shape(c: &mut Call<'_>, output: usize, slot: usize) -> Option<()> {
    c.shape(slot).map_or(Some(()), |shape| c.set(output, shape))
}

/// Each output has the shape of the input in `SLOT`.
fn like<const SLOT: usize>(c: &mut Call<'_>) -> Option<()> {
    (0..c.outputs.len()).try_for_each(|output| copy_shape(c, output, SLOT))
}

/// All sizes of the first input but the last.
fn leading<'a>(c: &Call<'a>) -> Option<&'a [Dim]> {
    Some(c.shape(0)?.split_last()?.1)
}

/// Gives an output the first input's shape, with another last size.
fn set_width(c: &mut Call<'_>, output: usize, width: Dim) -> Option<()> {
    c.set(output, &[leading(c)?, &[width]].concat())
}

/// The number of sequences in a packed batch, whose boundaries are the input in `slot`.
fn sequence_count(c: &Call<'_>, slot: usize) -> Dim {
    c.d.sub(c.dim(slot, 0), 1)
}
