//! The fast walk for float32 models: many rows go down one tree together, with no branch that depends on the data.
//!
//! A feature becomes an integer key in the same order as the floats, with NaN at the very top. On the circle of
//! integers NaN then touches both infinities, so every comparison, with either rule for missing values, is one test:
//! is the key within an arc?

use super::forest::{Forest, Link, Split, Test};

/// A block's keys stay in the cache while the trees stream past.
pub const BLOCK_ROWS: usize = 512;
const LANES: usize = 8;
const NAN_KEY: u32 = u32::MAX;
/// No float has this key.
const UNUSED_KEY: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
struct Step {
    arc_start: u32,
    arc_len: u32,
    feature: u32,
    /// The false child, which the true one follows. A leaf points at itself and is never true.
    next: u32,
}

pub struct Lockstep {
    /// The two children of each split, then the roots.
    steps: Vec<Step>,
    /// By position: the leaf's index and its first weight.
    leaves: Vec<(u32, f32)>,
    first_root: usize,
    width: usize,
}

fn key(value: f32) -> u32 {
    // Adding zero turns -0 into 0.
    let bits = (value + 0.0).to_bits();
    if value.is_nan() { NAN_KEY } else { bits ^ ((bits as i32 >> 31) as u32 | 1 << 31) }
}

fn is_single(value: f64) -> bool {
    f64::from(value as f32) == value
}

/// The first and last key for which the split holds, if those form one arc.
fn arc(split: &Split) -> Option<(u32, u32)> {
    let at = is_single(split.threshold).then(|| key(split.threshold as f32))?;
    let (lowest, highest) = if split.missing_is_true { (NAN_KEY, NAN_KEY) } else { (0, UNUSED_KEY) };
    match split.test {
        Test::LessOrEqual => Some((lowest, at)),
        Test::Less => Some((lowest, at - 1)),
        Test::GreaterOrEqual => Some((at, highest)),
        Test::Greater => Some((at + 1, highest)),
        Test::NotEqual => Some((at + 1, at - 1)),
        Test::Equal => (!split.missing_is_true).then_some((at, at)),
        Test::Member(_) => None,
    }
}

impl Lockstep {
    /// `None` if some split or weight needs the plain walk.
    pub fn new(forest: &Forest) -> Option<Self> {
        forest.votes.iter().all(|vote| is_single(vote.weight)).then_some(())?;
        let mut lockstep = Self {
            steps: Vec::new(),
            leaves: Vec::new(),
            first_root: 2 * forest.splits.len(),
            width: forest.width.max(1),
        };
        for link in
            forest.splits.iter().flat_map(|split| split.children).chain(forest.trees.iter().map(|tree| tree.root))
        {
            let (step, leaf) = match link {
                Link::Split(index) => {
                    let split = &forest.splits[index as usize];
                    let (first, last) = arc(split)?;
                    (
                        Step {
                            arc_start: first,
                            arc_len: last.wrapping_sub(first),
                            feature: split.feature,
                            next: index.checked_mul(2)?,
                        },
                        (0, 0.0),
                    )
                }
                Link::Leaf(leaf) => {
                    let weight = forest.votes_of(leaf).first().map_or(0.0, |vote| vote.weight as f32);
                    (
                        Step {
                            arc_start: UNUSED_KEY,
                            arc_len: 0,
                            feature: 0,
                            next: lockstep.steps.len().try_into().ok()?,
                        },
                        (leaf, weight),
                    )
                }
            };
            lockstep.steps.push(step);
            lockstep.leaves.push(leaf);
        }
        Some(lockstep)
    }

    /// The keys of each group of rows, one feature after another.
    pub fn keys(&self, block: &[f64], rows: usize) -> Vec<[u32; LANES]> {
        let mut keys = vec![[0; LANES]; rows.div_ceil(LANES) * self.width];
        for (row, values) in block.chunks_exact((block.len() / rows).max(1)).enumerate() {
            for (lanes, &value) in keys[row / LANES * self.width..][..self.width].iter_mut().zip(values) {
                lanes[row % LANES] = key(value as f32);
            }
        }
        keys
    }

    /// Tells `arrive` the position of the leaf that each row reaches in one tree.
    #[inline]
    pub fn walk(&self, tree: usize, keys: &[[u32; LANES]], rows: usize, mut arrive: impl FnMut(usize, u32)) {
        for (group, keys) in keys.chunks_exact(self.width).enumerate() {
            let mut positions = [(self.first_root + tree) as u32; LANES];
            let mut moved = 1;
            while moved != 0 {
                moved = 0;
                for (lane, position) in positions.iter_mut().enumerate() {
                    let step = self.steps[*position as usize];
                    let next = step.next
                        + u32::from(keys[step.feature as usize][lane].wrapping_sub(step.arc_start) <= step.arc_len);
                    moved |= next ^ *position;
                    *position = next;
                }
            }
            (group * LANES..rows).zip(positions).for_each(|(row, position)| arrive(row, position));
        }
    }

    pub fn leaf(&self, position: u32) -> u32 {
        self.leaves[position as usize].0
    }

    pub fn weight(&self, position: u32) -> f32 {
        self.leaves[position as usize].1
    }
}
