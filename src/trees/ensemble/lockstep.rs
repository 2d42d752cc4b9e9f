//! The fast walk below the top levels of a large tree: several rows go down one tree together, with
//! no branch that depends on the data.
//!
//! On the circle of keys NaN touches both infinities, so every comparison, with either rule for
//! missing values, is one test: is the key within an arc?

use super::forest::{Forest, Link, Split, Test};
use super::keys::{NAN_KEY, key, threshold_key};

/// The rows that go down level by level. Their keys stay in the first-level cache.
const ROWS_PER_BATCH: usize = 256;

/// A row that has not reached a leaf yet.
#[derive(Clone, Copy)]
struct Cursor {
    row: u32,
    position: u32,
}

#[derive(Clone, Copy)]
struct FlatNode {
    /// For a leaf, its index.
    arc_start: u32,
    /// 0 only for a leaf, whose test is therefore never true.
    arc_len: u32,
    feature: u32,
    /// The false child, which the true one follows. A leaf points at itself.
    next: u32,
}

pub struct Lockstep {
    /// The two children of each split, then the roots.
    nodes: Vec<FlatNode>,
    width: usize,
}

/// The first key for which the split holds and the first after that for which it does not, if those
/// form one arc.
fn arc(split: &Split) -> Option<(u32, u32)> {
    let at = threshold_key(split.threshold)?;
    let (lowest, end) = if split.missing_is_true {
        (NAN_KEY, 0)
    } else {
        (0, NAN_KEY)
    };
    match split.test {
        Test::LessOrEqual => Some((lowest, at + 1)),
        Test::Less => Some((lowest, at)),
        Test::GreaterOrEqual => Some((at, end)),
        Test::Greater => Some((at + 1, end)),
        Test::NotEqual => Some((at + 1, at)),
        Test::Equal => (!split.missing_is_true).then_some((at, at + 1)),
        Test::Member(_) => None,
    }
}

impl Lockstep {
    /// `None` if some split needs the plain walk.
    pub fn new(forest: &Forest) -> Option<Self> {
        let mut nodes = Vec::with_capacity(2 * forest.splits.len() + forest.trees.len());
        for link in forest
            .splits
            .iter()
            .flat_map(|split| split.children)
            .chain(forest.trees.iter().map(|tree| tree.root))
        {
            nodes.push(match link {
                Link::Split(index) => {
                    let split = &forest.splits[index as usize];
                    let (start, end) = arc(split)?;
                    FlatNode {
                        arc_start: start,
                        arc_len: end.wrapping_sub(start),
                        feature: split.feature,
                        next: index.checked_mul(2)?,
                    }
                }
                Link::Leaf(leaf) => FlatNode {
                    arc_start: leaf,
                    arc_len: 0,
                    feature: 0,
                    next: nodes.len().try_into().ok()?,
                },
            });
        }
        Some(Self {
            nodes,
            width: forest.width.max(1),
        })
    }

    /// The keys of a block of rows, row by row.
    pub fn keys(&self, block: &[f64], rows: usize) -> Vec<u32> {
        let mut keys = vec![0; rows * self.width];
        let rows = block.chunks_exact((block.len() / rows).max(1));
        for (keys, values) in keys.chunks_exact_mut(self.width).zip(rows) {
            for (slot, &value) in keys.iter_mut().zip(values) {
                *slot = key(value as f32);
            }
        }
        keys
    }

    /// Brings a tree's nodes into the cache. They lie between its root and the next tree's.
    pub fn warm(&self, forest: &Forest, tree: usize, rows: usize) {
        let start = |tree: usize| Some(2 * forest.trees.get(tree)?.root.split()? as usize);
        let end = start(tree + 1).unwrap_or(2 * forest.splits.len());
        let own = start(tree).and_then(|start| self.nodes.get(start..end));
        warm(own.unwrap_or_default(), rows);
    }

    /// Takes each row from its position to a leaf, and leaves the leaf's index in its place.
    #[inline(never)]
    pub fn walk(&self, keys: &[u32], rows: &mut [u32]) {
        let mut buffer = [Cursor {
            row: 0,
            position: 0,
        }; ROWS_PER_BATCH];
        for (keys, rows) in keys
            .chunks(ROWS_PER_BATCH * self.width)
            .zip(rows.chunks_mut(ROWS_PER_BATCH))
        {
            let mut cursors = &mut buffer[..rows.len()];
            for ((cursor, &position), row) in cursors.iter_mut().zip(&*rows).zip(0..) {
                *cursor = Cursor { row, position };
            }
            while !cursors.is_empty() {
                let mut kept = 0;
                for index in 0..cursors.len() {
                    let Cursor { row, position } = cursors[index];
                    let node = &self.nodes[position as usize];
                    let key = keys[row as usize * self.width + node.feature as usize];
                    let holds = key.wrapping_sub(node.arc_start) < node.arc_len;
                    // Both are written at every step, which is cheaper than a branch.
                    rows[row as usize] = node.arc_start;
                    cursors[kept] = Cursor {
                        row,
                        position: node.next + u32::from(holds),
                    };
                    kept += usize::from(node.arc_len != 0);
                }
                cursors = &mut cursors[..kept];
            }
        }
    }
}

/// Reads through `items` in order, if `rows` are about to read them at random. The processor
/// fetches ahead only for the former, and the walk through a large forest takes half the time.
pub fn warm<T: Copy>(items: &[T], rows: usize) {
    const LINE_BYTES: usize = 64;
    const MAX_LINES_PER_ROW: usize = 4;
    if size_of_val(items) <= rows * MAX_LINES_PER_ROW * LINE_BYTES {
        for &item in items.iter().step_by(LINE_BYTES / size_of::<T>()) {
            std::hint::black_box(item);
        }
    }
}

/// Where the walk is on reaching a child of a split.
pub fn child_position(split: u32, answer: bool) -> u32 {
    2 * split + u32::from(answer)
}

pub fn root_position(forest: &Forest, tree: usize) -> u32 {
    (2 * forest.splits.len() + tree) as u32
}
