//! Where a `.nb` file keeps its weights. The field numbers are those of `proto/paddle.fbs`.

use super::VERSION_TEXT;
use crate::formats::flat::{Scout, Way};

static PARAM_LIST: [Way; 1] = [Way::Tables(0, &PARAM)];
static PARAM: [Way; 1] = [Way::Table(3, &PARAM_TENSOR)];
static PARAM_TENSOR: [Way; 1] = [Way::Weights(4)];

pub fn locate(scout: &mut Scout<'_>) -> Option<()> {
    let start = after_list(scout, VERSION_TEXT.end, 1)?;
    match scout.number::<2>(0)? {
        0 => in_sequence(scout, start),
        1 => scout.explore(start, &PARAM_LIST),
        _ => in_records(scout, start),
    }
}

/// Steps over a count, and that many items.
fn after_list(scout: &mut Scout<'_>, at: usize, item_bytes: usize) -> Option<usize> {
    Some(at + 8 + scout.number::<8>(at)? * item_bytes)
}

/// It steps over what [`super::sequential::weights`] reads.
fn in_sequence(scout: &mut Scout<'_>, start: usize) -> Option<()> {
    let mut at = start + 8;
    for _ in 0..scout.number::<8>(start)? {
        let levels = after_list(scout, at, 1)? + 12;
        let after_levels = (0..scout.number::<8>(levels)?)
            .try_fold(levels + 8, |at, _| after_list(scout, at, 8))?;
        let data = after_list(scout, after_levels + 8, 8)?;
        at = after_list(scout, data, 1)?;
        scout.leave_out(data + 8..at)?;
    }
    Some(())
}

/// It steps over what [`super::flatbuffer::weight_records`] reads, until the file ends.
fn in_records(scout: &mut Scout<'_>, start: usize) -> Option<()> {
    let header = start + 4 + scout.number::<2>(start + 2)?;
    let mut at = header + 2 + scout.number::<2>(header)?;
    while let Some(len) = scout.number::<4>(at) {
        let record = at + 4;
        let skipped = scout.number::<4>(record)?;
        scout.explore(record + skipped, &PARAM)?;
        at = record + len;
    }
    Some(())
}
