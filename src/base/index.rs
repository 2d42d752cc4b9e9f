//! Index arithmetic for row-major arrays, shared by constant folding and the interpreter.
//!
//! A function that rearranges an array returns, for each element of the result, its position in the
//! source.

/// The index that a possibly negative one stands for, if it is in `0..len`.
pub fn wrapped(index: i64, len: usize) -> Option<usize> {
    let index = if index < 0 {
        index.checked_add(len as i64)?
    } else {
        index
    };
    usize::try_from(index).ok().filter(|&index| index < len)
}

/// The number of elements; saturates, so that a limit can be checked afterwards.
pub fn count(shape: &[usize]) -> usize {
    shape
        .iter()
        .fold(1, |count, &size| count.saturating_mul(size))
}

/// The number of elements, unless a size is negative or the product overflows.
pub fn product(sizes: &[i64]) -> Option<u64> {
    let times = |count: u64, &size: &i64| count.checked_mul(size.try_into().ok()?);
    sizes.iter().try_fold(1, times)
}

/// The element counts before, along and after `axis`.
pub fn lanes(shape: &[usize], axis: usize) -> (usize, usize, usize) {
    let (before, after) = (&shape[..axis], &shape[axis + 1..]);
    (count(before), shape[axis], count(after))
}

pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len())
        .map(|axis| count(&shape[axis + 1..]))
        .collect()
}

/// The positions in an array of shape `to`, given what each coordinate adds to the position.
pub fn positions(to: &[usize], offset: impl Fn(usize, usize) -> usize) -> Vec<usize> {
    if to.contains(&0) {
        return Vec::new();
    }
    let mut positions = vec![0];
    for (axis, &size) in to.iter().enumerate() {
        let offset = &offset;
        positions = positions
            .iter()
            .flat_map(|&base| (0..size).map(move |at| base + offset(axis, at)))
            .collect();
    }
    positions
}

/// Repeats `from` along each axis until it fills `to`: both broadcasting and tiling.
pub fn repeated(from: &[usize], to: &[usize]) -> Option<Vec<usize>> {
    let added = to.len().checked_sub(from.len())?;
    if from.contains(&0) && !to.contains(&0) {
        return None;
    }
    let strides = strides(from);
    Some(positions(to, |axis, at| {
        axis.checked_sub(added)
            .map_or(0, |axis| at % from[axis] * strides[axis])
    }))
}

pub fn transposed(from: &[usize], permutation: &[usize]) -> Vec<usize> {
    let strides = strides(from);
    let to: Vec<_> = permutation.iter().map(|&axis| from[axis]).collect();
    positions(&to, |axis, at| at * strides[permutation[axis]])
}

/// The elements at the [`transposed`] positions, without a list of those.
pub fn transpose<T: Clone>(values: &[T], from: &[usize], permutation: &[usize]) -> Vec<T> {
    /// Rows that are filled together share the source's cache lines.
    const TILE_ROWS: usize = 8;
    let (Some(filler), Some((&last, outer))) = (values.first(), permutation.split_last()) else {
        return values.to_vec();
    };
    let row_starts = transposed(from, outer);
    let row_len = from[last];
    let stride = count(&from[last + 1..]);
    let mut result = vec![filler.clone(); values.len()];
    let tiles = result.chunks_mut(TILE_ROWS * row_len);
    for (tile, starts) in tiles.zip(row_starts.chunks(TILE_ROWS)) {
        for at in 0..row_len {
            for (row, start) in starts.iter().enumerate() {
                tile[row * row_len + at].clone_from(&values[start + at * stride]);
            }
        }
    }
    result
}

/// Whether `axes` holds each of `0..rank` once.
pub fn permutation(axes: &[i64], rank: usize) -> Option<Vec<usize>> {
    let mut seen = vec![false; rank];
    let once =
        |&axis: &i64| wrapped(axis, rank).filter(|&axis| !std::mem::replace(&mut seen[axis], true));
    axes.iter()
        .map(once)
        .collect::<Option<Vec<_>>>()
        .filter(|axes| axes.len() == rank)
}

/// Takes the given indices along one axis.
pub fn gathered(from: &[usize], axis: usize, indices: &[usize]) -> Vec<usize> {
    let (outer, len, inner) = lanes(from, axis);
    positions(&[outer, indices.len(), inner], |level, at| match level {
        0 => at * len * inner,
        1 => indices[at] * inner,
        _ => at,
    })
}

/// Takes, for each element of `indices`, that index along `axis` and its own coordinates along the
/// others.
pub fn gathered_elements(
    from: &[usize],
    axis: usize,
    to: &[usize],
    indices: &[i64],
) -> Option<Vec<usize>> {
    if from.len() != to.len() || (0..to.len()).any(|other| other != axis && to[other] > from[other])
    {
        return None;
    }
    let strides = strides(from);
    let bases = positions(to, |other, at| {
        if other == axis {
            0
        } else {
            at * strides[other]
        }
    });
    bases
        .iter()
        .zip(indices)
        .map(|(base, &index)| Some(base + wrapped(index, from[axis])? * strides[axis]))
        .collect()
}

/// Joins arrays that share their first `outer` coordinates.
pub fn concatenated<T: Clone>(parts: &[&[T]], outer: usize) -> Vec<T> {
    let mut joined = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
    if parts.iter().any(|part| !part.is_empty()) {
        for index in 0..outer {
            for part in parts {
                let len = part.len() / outer;
                joined.extend_from_slice(&part[index * len..][..len]);
            }
        }
    }
    joined
}

/// The first index and the length of ONNX's slice of an axis of `len` elements.
pub fn slice_bounds(start: i64, end: i64, step: i64, len: i64) -> (i64, i64) {
    let step = i128::from(step);
    let len = i128::from(len);
    let from_end = |index: i64| i128::from(index) + if index < 0 { len } else { 0 };
    let (first, distance) = if step > 0 {
        let first = from_end(start).min(len).max(0);
        (first, from_end(end).min(len) - first)
    } else {
        let first = from_end(start).max(0).min(len - 1);
        // onnxruntime reads the largest integers as "to the end" in either direction.
        let end = if end == i64::MAX || end == i64::from(i32::MAX) {
            -1
        } else {
            from_end(end).max(-1)
        };
        (first, first - end)
    };
    let count = (distance.max(0) + step.abs() - 1) / step.abs().max(1);
    (first as i64, count.max(0) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_takes_the_elements_at_the_transposed_positions() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let shape: Vec<_> = (0..random.usize(..5)).map(|_| random.usize(..11)).collect();
            let mut order: Vec<_> = (0..shape.len()).collect();
            random.shuffle(&mut order);
            let own_positions: Vec<_> = (0..count(&shape)).collect();
            assert_eq!(
                transpose(&own_positions, &shape, &order),
                transposed(&shape, &order),
                "{shape:?} by {order:?}"
            );
        }
    }
}
