//! Where a `.nb` file keeps its weights. The field numbers are those of `proto/paddle.fbs`.

use super::VERSION_TEXT;
use crate::formats::flat::{FieldPath, WeightLocator};

static PARAM_LIST: [FieldPath; 1] = [FieldPath::Tables(0, &PARAM)];
static PARAM: [FieldPath; 1] = [FieldPath::Table(3, &PARAM_TENSOR)];
static PARAM_TENSOR: [FieldPath; 1] = [FieldPath::Weights(4)];

pub fn locate(locator: &mut WeightLocator<'_>) -> Option<()> {
    let start = after_list(locator, VERSION_TEXT.end, 1)?;
    match locator.number::<2>(0)? {
        0 => in_sequence(locator, start),
        1 => locator.visit(start, &PARAM_LIST),
        _ => in_records(locator, start),
    }
}

/// Steps over a count, and that many items.
fn after_list(locator: &mut WeightLocator<'_>, at: usize, item_bytes: usize) -> Option<usize> {
    Some(at + 8 + locator.number::<8>(at)? * item_bytes)
}

/// Steps over what [`super::sequential::weights`] reads.
fn in_sequence(locator: &mut WeightLocator<'_>, start: usize) -> Option<()> {
    let mut at = start + 8;
    for _ in 0..locator.number::<8>(start)? {
        let levels = after_list(locator, at, 1)? + 12;
        let after_levels = (0..locator.number::<8>(levels)?)
            .try_fold(levels + 8, |at, _| after_list(locator, at, 8))?;
        let data = after_list(locator, after_levels + 8, 8)?;
        at = after_list(locator, data, 1)?;
        locator.skip_weights(data + 8..at)?;
    }
    Some(())
}

/// Steps over what [`super::flatbuffer::weight_records`] reads, until the file ends.
fn in_records(locator: &mut WeightLocator<'_>, start: usize) -> Option<()> {
    let header = start + 4 + locator.number::<2>(start + 2)?;
    let mut at = header + 2 + locator.number::<2>(header)?;
    while let Some(len) = locator.number::<4>(at) {
        let record = at + 4;
        let skipped = locator.number::<4>(record)?;
        locator.visit(record + skipped, &PARAM)?;
        at = record + len;
    }
    Some(())
}
