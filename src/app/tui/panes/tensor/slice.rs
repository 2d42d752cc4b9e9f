//! Which two axes of a tensor show, and at which index along each of the others.

/// A place along an axis.
#[derive(Clone, Copy)]
pub struct Index {
    pub at: u64,
    pub size: u64,
}

impl Index {
    pub fn start(size: u64) -> Self {
        Self { at: 0, size }
    }

    pub fn step(&mut self, by: isize) {
        let last = self.size.saturating_sub(1);
        self.at = self.at.saturating_add_signed(by as i64).min(last);
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Channels {
    /// The last two axes show.
    #[default]
    First,
    /// The two before the last show, as for NHWC.
    Last,
}

/// Where a slice's elements are among the tensor's.
#[derive(Clone, Copy, PartialEq)]
pub struct Plane {
    start: u64,
    pub rows: u64,
    pub columns: u64,
    /// From one column to the next.
    pub stride: u64,
}

impl Plane {
    pub fn position(self, row: u64, column: u64) -> u64 {
        let index = row.saturating_mul(self.columns).saturating_add(column);
        self.start.saturating_add(index.saturating_mul(self.stride))
    }

    /// The positions from one element up to `count` of them, in the slice's order.
    pub fn span(self, row: u64, column: u64, count: u64) -> std::ops::Range<u64> {
        let first = self.position(row, column);
        let length = count
            .saturating_mul(self.stride)
            .saturating_sub(self.stride - 1);
        first..first.saturating_add(length)
    }
}

pub struct Slice {
    /// `None` for an axis that shows.
    indices: Vec<Option<Index>>,
    sizes: Vec<u64>,
    /// The axis that the keys step along.
    axis: usize,
}

impl Slice {
    pub fn new(dims: &[i64], channels: Channels) -> Self {
        let sizes: Vec<_> = dims.iter().map(|&size| size.max(0) as u64).collect();
        let end = sizes.len() - usize::from(channels == Channels::Last && sizes.len() > 2);
        let index = |(axis, &size): (usize, &u64)| {
            (axis + 2 < end || axis >= end).then(|| Index::start(size))
        };
        let indices: Vec<_> = sizes.iter().enumerate().map(index).collect();
        let can_step = |index: &Option<Index>| index.is_some_and(|index| index.size > 1);
        Self {
            axis: indices.iter().position(can_step).unwrap_or(0),
            indices,
            sizes,
        }
    }

    pub fn step(&mut self, by: isize) {
        if let Some(Some(index)) = self.indices.get_mut(self.axis) {
            index.step(by);
        }
    }

    pub fn next_axis(&mut self) {
        let count = self.indices.len();
        let mut axes = (1..=count).map(|offset| (self.axis + offset) % count);
        self.axis = axes.find(|&axis| self.indices[axis].is_some()).unwrap_or(0);
    }

    /// A vector is one column.
    pub fn plane(&self) -> Plane {
        let axes = || self.indices.iter().zip(&self.sizes);
        let mut shown = axes()
            .filter(|(index, _)| index.is_none())
            .map(|(_, &size)| size);
        Plane {
            start: axes().fold(0_u64, |before, (index, &size)| {
                before
                    .saturating_mul(size)
                    .saturating_add(index.map_or(0, |index| index.at))
            }),
            rows: shown.next().unwrap_or(1),
            columns: shown.next().unwrap_or(1),
            stride: self
                .indices
                .last()
                .copied()
                .flatten()
                .map_or(1, |last| last.size.max(1)),
        }
    }
}

/// `[0, ‹3›, :, :]`.
impl std::fmt::Display for Slice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let texts = self
            .indices
            .iter()
            .enumerate()
            .map(|(axis, index)| match index {
                None => ":".into(),
                Some(index) if axis == self.axis => format!("‹{}›", index.at),
                Some(index) => index.at.to_string(),
            });
        write!(f, "[{}]", crate::base::text::join(texts, ", "))
    }
}

#[test]
fn a_channel_is_found_in_either_layout() {
    let third = |dims: &[i64], channels| {
        let mut slice = Slice::new(dims, channels);
        slice.step(2);
        (
            slice.plane().position(1, 3),
            slice.plane().span(0, 0, 20).end,
        )
    };
    assert_eq!(third(&[1, 3, 4, 5], Channels::First), (2 * 20 + 5 + 3, 60));
    assert_eq!(third(&[1, 4, 5, 3], Channels::Last), ((5 + 3) * 3 + 2, 60));
}
