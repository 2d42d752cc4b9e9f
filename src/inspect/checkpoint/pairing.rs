//! Which tensor of a checkpoint each weight comes from. Surer evidence comes first.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::names::{Found, Names};
use super::weight::Weight;

/// Samples that are further apart than this, beside their size, have nothing in common.
const ALIKE: f64 = 0.3;
/// A shorter tensor may look like another by chance.
const MIN_TELLING: u64 = 4;

pub struct Pair {
    pub ours: usize,
    pub theirs: usize,
    /// The two are no pair after all if their elements differ.
    pub must_be_equal: bool,
}

/// 0 for equal samples, and about 1.4 for unrelated ones.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    let squares = |numbers: &mut dyn Iterator<Item = f64>| {
        numbers
            .filter(|number| number.is_finite())
            .map(|number| number * number)
            .sum::<f64>()
    };
    // Gains all lie around 1, so only their spread tells them apart.
    let mean = b.iter().sum::<f64>() / b.len() as f64;
    let error = squares(&mut a.iter().zip(b).map(|(a, b)| a - b));
    if error == 0.0 {
        0.0
    } else {
        (error / squares(&mut b.iter().map(|b| b - mean))).sqrt()
    }
}

/// The distance of their samples as they are, and with the checkpoint's transposed, where the
/// shapes allow it.
pub fn distances(ours: &Weight<'_>, theirs: &Weight<'_>) -> [Option<f64>; 2] {
    let turned = theirs
        .turned_sample
        .as_ref()
        .filter(|_| ours.dims.iter().eq(theirs.dims.iter().rev()));
    [(ours.dims == theirs.dims).then_some(&theirs.sample), turned]
        .map(|sample| Some(distance(&ours.sample, sample?)))
}

fn least_distance(ours: &Weight<'_>, theirs: &Weight<'_>) -> Option<f64> {
    distances(ours, theirs)
        .into_iter()
        .flatten()
        .reduce(f64::min)
}

fn shape_class(weight: &Weight<'_>) -> Vec<u64> {
    let mut dims = weight.dims.clone();
    if dims.len() == 2 {
        dims.sort_unstable();
    }
    dims
}

fn by_shape(weights: &[Weight<'_>]) -> HashMap<Vec<u64>, Vec<usize>> {
    let mut classes = HashMap::<_, Vec<_>>::new();
    for (index, weight) in weights
        .iter()
        .enumerate()
        .filter(|(_, weight)| weight.count() >= MIN_TELLING)
    {
        classes.entry(shape_class(weight)).or_default().push(index);
    }
    classes
}

struct Pairing<'a, 'm> {
    ours: &'a [Weight<'m>],
    theirs: &'a [Weight<'m>],
    is_paired: Vec<bool>,
    is_taken: Vec<bool>,
    pairs: Vec<Pair>,
}

pub fn pairs<'m>(ours: &[Weight<'m>], theirs: &[Weight<'m>]) -> Vec<Pair> {
    let mut pairing = Pairing {
        ours,
        theirs,
        is_paired: vec![false; ours.len()],
        is_taken: vec![false; theirs.len()],
        pairs: Vec::new(),
    };
    let names = Names::new(theirs.iter().map(|other| other.value.name()));
    let by_name: Vec<_> = ours
        .iter()
        .map(|weight| names.find(weight.name()))
        .collect();
    let by_scope: Vec<_> = ours
        .iter()
        .map(|weight| names.find(weight.likely_name.as_ref()?))
        .collect();
    let fits = |own: usize, found: Found| least_distance(&ours[own], &theirs[found.index]);

    pairing.by_names(&by_name, |_, found| found.is_sure);
    // Layers that start out equal differ in nothing but their places.
    for guesses in [&by_name, &by_scope] {
        pairing.by_names(guesses, |own, found| {
            fits(own, found).is_some_and(|distance| distance < ALIKE / 10.0)
        });
    }
    pairing.by_content();
    pairing.by_names(&by_name, |_, _| true);
    pairing.by_names(&by_scope, |own, found| fits(own, found).is_some());
    pairing.by_elimination();
    pairing.merged();
    pairing.pairs
}

impl Pairing<'_, '_> {
    fn pair(&mut self, ours: usize, theirs: usize, must_be_equal: bool) {
        self.is_paired[ours] = true;
        self.is_taken[theirs] = true;
        self.pairs.push(Pair {
            ours,
            theirs,
            must_be_equal,
        });
    }

    /// Of several claims to a tensor, the one that shares most of its name wins.
    fn by_names(&mut self, guesses: &[Option<Found>], accepts: impl Fn(usize, Found) -> bool) {
        let claims = guesses
            .iter()
            .enumerate()
            .filter_map(|(own, &found)| Some((own, found?)));
        let mut claims: Vec<_> = claims.filter(|&(own, found)| accepts(own, found)).collect();
        claims.sort_by_key(|&(own, found)| (Reverse(found.shared), self.ours[own].name().len()));
        for (own, found) in claims {
            if !self.is_paired[own] && !self.is_taken[found.index] {
                self.pair(own, found.index, false);
            }
        }
    }

    /// A tied embedding is one tensor of the checkpoint and two weights, so one that is taken may serve again.
    fn by_content(&mut self) {
        let classes = by_shape(self.theirs);
        for (own, weight) in self.ours.iter().enumerate() {
            let is_varied = weight
                .sample
                .iter()
                .any(|&number| number != weight.sample[0]);
            if self.is_paired[own] || !is_varied && !weight.is_learned {
                continue;
            }
            let candidates = classes.get(&shape_class(weight)).into_iter().flatten();
            let scored = candidates.filter_map(|&other| {
                Some((
                    least_distance(weight, &self.theirs[other])?,
                    self.is_taken[other],
                    other,
                ))
            });
            let best = scored.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            if let Some((_, is_taken, other)) = best.filter(|&(distance, ..)| distance < ALIKE) {
                self.pair(
                    own,
                    other,
                    !weight.is_learned || is_taken && weight.dims.len() < 2,
                );
            }
        }
    }

    /// The last matrix of its shape on each side.
    fn by_elimination(&mut self) {
        let theirs = by_shape(self.theirs);
        for (class, ours) in by_shape(self.ours)
            .into_iter()
            .filter(|(class, _)| class.len() > 1)
        {
            let ours: Vec<_> = ours
                .into_iter()
                .filter(|&own| !self.is_paired[own] && self.ours[own].is_learned)
                .collect();
            let free: Vec<_> = theirs
                .get(&class)
                .into_iter()
                .flatten()
                .filter(|&&other| !self.is_taken[other])
                .collect();
            if let (&[own], &[&other]) = (&ours[..], &free[..])
                && self.ours[own]
                    .likely_name
                    .as_ref()
                    .is_none_or(|name| name.starts_with('.'))
            {
                self.pair(own, other, false);
            }
        }
    }

    /// Exporters store equal tensors once.
    fn merged(&mut self) {
        let classes = by_shape(self.ours);
        for (other, tensor) in self.theirs.iter().enumerate() {
            let mut candidates = classes
                .get(&shape_class(tensor))
                .into_iter()
                .flatten()
                .filter(|_| !self.is_taken[other]);
            if let Some(&own) = candidates.find(|&&own| {
                self.ours[own].is_learned && least_distance(&self.ours[own], tensor) == Some(0.0)
            }) {
                self.pair(own, other, true);
            }
        }
    }
}
