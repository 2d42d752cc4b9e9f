//! How alike two samples are, and which of many is the nearest, in logarithmic time.

use hashbrown::HashMap;

use super::weight::Weight;

/// Samples that are further apart than this, beside their size, have nothing in common.
pub const MAX_SIMILAR_DISTANCE: f64 = 0.3;
/// A shorter tensor may look like another by chance.
pub const MIN_DISTINCTIVE_LEN: u64 = 4;
/// Up to this many samples of one shape are all tried.
const MAX_TRIED: usize = 128;
/// More are sorted in so many orders, and so many on each side of a sample are tried in each.
const ORDERS: usize = 12;
const NEIGHBOURS: usize = 3;

/// 0 for equal samples, and about 1.4 for unrelated ones. What is not finite is passed over.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    let mean = b.iter().sum::<f64>() / b.len() as f64;
    let finite = |square: f64| if square.is_finite() { square } else { 0.0 };
    let mut error = 0.0;
    let mut spread = 0.0;
    for (a, b) in a.iter().zip(b) {
        error += finite((a - b) * (a - b));
        // Gains all lie around 1, so their spread counts for far more than their size.
        spread += finite((b - mean) * (b - mean) + 1e-5 * mean * mean);
    }
    if error == 0.0 {
        return 0.0;
    }
    (error / spread).sqrt()
}

/// The distance between two weights' samples: as stored, and with the checkpoint's transposed. Each
/// is `None` where the shapes do not fit.
pub fn distances(ours: &Weight<'_>, theirs: &Weight<'_>) -> [Option<f64>; 2] {
    let plain = (ours.dims == theirs.dims).then(|| distance(&ours.sample, &theirs.sample));
    let transposed = match &theirs.transposed_sample {
        Some(sample) if ours.dims.iter().eq(theirs.dims.iter().rev()) => {
            Some(distance(&ours.sample, sample))
        }
        _ => None,
    };
    [plain, transposed]
}

pub fn least_distance(ours: &Weight<'_>, theirs: &Weight<'_>) -> Option<f64> {
    let both = distances(ours, theirs);
    both.into_iter().flatten().reduce(f64::min)
}

/// Some numbers that stand for a tensor of these sizes.
pub struct Sample {
    pub dims: Vec<u64>,
    pub numbers: Vec<f64>,
}

impl Sample {
    /// The weight's sample, and that of its transpose if it has one.
    pub fn all_of(weight: &Weight<'_>) -> Vec<Self> {
        let plain = Self {
            dims: weight.dims.clone(),
            numbers: weight.sample.clone(),
        };
        let transposed = weight.transposed_sample.clone().map(|numbers| Self {
            dims: weight.dims.iter().rev().copied().collect(),
            numbers,
        });
        [plain].into_iter().chain(transposed).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Nearest {
    pub holder: usize,
    pub distance: f64,
    pub is_taken: bool,
}

/// A sample, with all the tensors that have it.
struct Entry {
    numbers: Vec<f64>,
    holders: Vec<usize>,
    /// How many of the first holders are known to be taken.
    taken: usize,
}

/// Where a sample stands in one order: which of some pairs of its numbers rise, which noise hardly
/// changes, and then one of the numbers.
#[derive(Clone, Copy)]
struct SortKey(u32, f64);

impl SortKey {
    fn of(numbers: &[f64], order: usize) -> Self {
        let len = numbers.len();
        let mut rises = 0;
        for step in 0..24 {
            let first = (11 * order + step) % len;
            let second = (first + 1 + 5 * order + step / len) % len;
            rises = rises << 1 | u32::from(numbers[first] < numbers[second]);
        }
        Self(rises, numbers[order % len])
    }

    fn compare(self, other: Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0).then(self.1.total_cmp(&other.1))
    }
}

/// The samples of one shape.
#[derive(Default)]
struct ShapeClass {
    entries: Vec<Entry>,
    /// Empty while the entries are few.
    orders: Vec<Vec<(SortKey, usize)>>,
}

impl ShapeClass {
    fn sort(&mut self) {
        if self.entries.len() <= MAX_TRIED {
            return;
        }
        for order in 0..ORDERS {
            let ranks = self
                .entries
                .iter()
                .map(|entry| SortKey::of(&entry.numbers, order));
            let mut ranked: Vec<_> = ranks.zip(0..).collect();
            ranked.sort_by(|a, b| a.0.compare(b.0));
            self.orders.push(ranked);
        }
    }

    fn candidates(&self, numbers: &[f64]) -> Vec<usize> {
        if self.orders.is_empty() {
            return (0..self.entries.len()).collect();
        }
        let mut near = Vec::new();
        for (order, ranked) in self.orders.iter().enumerate() {
            let rank = SortKey::of(numbers, order);
            let place = ranked.partition_point(|other| other.0.compare(rank).is_lt());
            let around = place.saturating_sub(NEIGHBOURS)..ranked.len().min(place + NEIGHBOURS);
            near.extend(ranked[around].iter().map(|&(_, entry)| entry));
        }
        near
    }
}

/// A nearest-neighbour index. It always finds an equal sample, and nearly always one within
/// [`MAX_SIMILAR_DISTANCE`].
pub struct Index(HashMap<Vec<u64>, ShapeClass>);

impl Index {
    /// Each sample comes with the number of what it stands for.
    pub fn new(samples: impl IntoIterator<Item = (usize, Sample)>) -> Self {
        let mut classes = HashMap::<_, ShapeClass>::new();
        let mut known = HashMap::new();
        for (holder, Sample { dims, numbers }) in samples {
            let bits: Vec<_> = numbers.iter().map(|number| number.to_bits()).collect();
            let entries = &mut classes.entry(dims.clone()).or_default().entries;
            let entry = *known.entry((dims, bits)).or_insert(entries.len());
            if entry == entries.len() {
                entries.push(Entry {
                    numbers,
                    holders: Vec::new(),
                    taken: 0,
                });
            }
            entries[entry].holders.push(holder);
        }
        classes.values_mut().for_each(ShapeClass::sort);
        Self(classes)
    }

    pub fn of_weights<'a, 'm: 'a>(weights: impl Iterator<Item = (usize, &'a Weight<'m>)>) -> Self {
        let distinctive = weights.filter(|(_, weight)| weight.count() >= MIN_DISTINCTIVE_LEN);
        Self::new(distinctive.flat_map(|(holder, weight)| {
            let samples = Sample::all_of(weight).into_iter();
            samples.map(move |sample| (holder, sample))
        }))
    }

    /// The nearest to any of `samples`, if it is alike. Of equals, one that is not taken comes first.
    pub fn nearest(&mut self, samples: &[Sample], is_taken: &[bool]) -> Option<Nearest> {
        let mut found = Vec::new();
        for sample in samples {
            let Some(class) = self.0.get_mut(&sample.dims) else {
                continue;
            };
            for entry in class.candidates(&sample.numbers) {
                let entry = &mut class.entries[entry];
                let distance = distance(&sample.numbers, &entry.numbers);
                if distance >= MAX_SIMILAR_DISTANCE || distance.is_nan() {
                    continue;
                }
                while entry
                    .holders
                    .get(entry.taken)
                    .is_some_and(|&holder| is_taken[holder])
                {
                    entry.taken += 1;
                }
                let holder = *entry.holders.get(entry.taken).unwrap_or(&entry.holders[0]);
                found.push(Nearest {
                    holder,
                    distance,
                    is_taken: is_taken[holder],
                });
            }
        }
        found.into_iter().min_by(|a, b| {
            let order = a.distance.total_cmp(&b.distance);
            order.then((a.is_taken, a.holder).cmp(&(b.is_taken, b.holder)))
        })
    }
}
