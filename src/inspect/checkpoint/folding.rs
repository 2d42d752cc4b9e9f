//! Finds the layers that have a BatchNormalization folded in.
//!
//! Folding multiplies each output channel by a factor. So the layer's weight is known by the
//! proportions within its channels, and the BatchNormalization by the factors and the new bias.

use hashbrown::{HashMap, HashSet};

use super::biases::{Biases, sole_reader};
use super::fold::{BatchNorm, Channels, Effect, Fold};
use super::names::NameMatch;
use super::pairs::{Evidence, OURS, Pair, Pairs, THEIRS};
use super::reader::{Orientation, Reader};
use super::similarity::{Index, MAX_SIMILAR_DISTANCE, Sample, distance, distances};
use super::weight::{SAMPLE, Weight, layer};
use crate::base::error::Result;
use crate::ir::{Attributes, Node};

/// A checkpoint does not hold the epsilon. These are tried, the commonest first, and then the one
/// that the factors suggest.
const EPSILONS: [f64; 11] = [
    1e-5, 1e-3, 1e-4, 1e-6, 2e-5, 1.001e-5, 1e-2, 1e-1, 1e-8, 1e-12, 0.0,
];
/// The proportions are taken from so many runs of elements.
const RUNS: u64 = 4;

/// Pairs the folded weights. Returns the other weights that have a tensor's proportions, whose
/// BatchNormalization must have changed.
pub fn find(pairs: &mut Pairs<'_>, by_scope: &[Option<NameMatch>]) -> Result<Vec<[usize; 2]>> {
    let Some(mut matcher) = FoldMatcher::new(pairs)? else {
        return Ok(Vec::new());
    };
    let named: HashMap<_, _> = pairs
        .list
        .iter()
        .map(|pair| (pair.ours, pair.theirs))
        .collect();
    let mut tensors = proportion_index(pairs)?;
    let mut folded = Vec::new();
    let mut rescaled = Vec::new();
    for (own, scoped) in by_scope.iter().enumerate() {
        let weight = &pairs.weights[OURS][own];
        let Some((node, _)) = layer(weight.value) else {
            continue;
        };
        if !weight.is_learned || weight.shape.len() < 2 || is_normalised(node) {
            continue;
        }
        let reader = Reader::of(weight)?;
        let mut partners = Vec::from_iter(named.get(&own).copied());
        let mut alike = None;
        if partners.is_empty() {
            alike = tensors.nearest(&proportions(weight, &reader)?, &pairs.is_taken[THEIRS]);
            partners.extend(alike.map(|nearest| nearest.holder));
            partners.extend(scoped.map(|found| found.index));
        }
        let before = folded.len();
        for other in partners {
            if let Some(found) = matcher.explain([own, other], node, &reader, pairs)? {
                folded.extend(found);
                break;
            }
        }
        for pair in &folded[before..] {
            pairs.is_taken[THEIRS][pair.theirs] = true;
        }
        rescaled.extend(alike.map(|nearest| [own, nearest.holder]));
    }
    let explained: HashSet<_> = folded.iter().map(|pair| pair.ours).collect();
    pairs.list.retain(|pair| !explained.contains(&pair.ours));
    for pair in folded {
        pairs.is_taken[OURS][pair.ours] = true;
        for &tensor in pair.fold.iter().flat_map(|fold| &fold.tensors) {
            pairs.is_taken[THEIRS][tensor] = true;
        }
        pairs.list.push(pair);
    }
    Ok(rescaled)
}

/// Whether the layer's BatchNormalization is still in the graph.
fn is_normalised(node: Node<'_>) -> bool {
    let is_variance = |name| ["input_var", "var"].contains(&name);
    sole_reader(node).is_some_and(|reader| reader.input_names().any(is_variance))
}

/// Magnitudes from a few kernels or rows, each as its share of those beside it.
fn proportions(weight: &Weight<'_>, reader: &Reader) -> Result<Vec<Sample>> {
    let mut orientations = vec![Orientation::AsStored];
    if weight.is_right_factor && weight.dims.len() == 2 {
        orientations.push(Orientation::Transposed);
    }
    let kernel: u64 = weight.shape[2..].iter().product();
    let mut samples = Vec::new();
    for orientation in orientations {
        let [rows, columns] = weight.matrix_as(orientation);
        let len = (SAMPLE / RUNS).min(if kernel > 1 {
            kernel.min(columns)
        } else {
            columns
        });
        let mut numbers = Vec::new();
        for run in 0..RUNS {
            let start = rows * run / RUNS * columns;
            let line = reader.line(weight, orientation, start..start + len)?;
            let sum: f64 = line.iter().map(|number| number.abs()).sum();
            numbers.extend(
                line.iter()
                    .map(|number| number.abs() / sum.max(f64::MIN_POSITIVE)),
            );
        }
        let mut dims = weight.dims.clone();
        if orientation == Orientation::Transposed {
            dims.reverse();
        }
        samples.push(Sample { dims, numbers });
    }
    Ok(samples)
}

fn proportion_index(pairs: &Pairs<'_>) -> Result<Index> {
    let mut samples = Vec::new();
    for (other, tensor) in pairs
        .free(THEIRS)
        .filter(|(_, tensor)| tensor.shape.len() > 1)
    {
        let own = proportions(tensor, &Reader::of(tensor)?)?;
        samples.extend(own.into_iter().map(|sample| (other, sample)));
    }
    Ok(Index::new(samples))
}

fn vector_sample(len: u64, numbers: impl Iterator<Item = f64>) -> Sample {
    Sample {
        dims: vec![len],
        numbers: numbers.take(SAMPLE as usize).collect(),
    }
}

/// What a layer of the model shows of the BatchNormalization in it.
struct FoldEvidence {
    channels: Channels,
    /// For the first channels, the factors between the checkpoint's weights and the model's.
    factors: Vec<f64>,
    /// The model's bias and the checkpoint's, each empty if there is none.
    bias: Vec<f64>,
    old_bias: Vec<f64>,
}

impl FoldEvidence {
    /// How far the factors and the bias are from what `norm` would give.
    fn distances(&self, norm: &BatchNorm, epsilon: f64) -> [f64; 2] {
        let factors: Vec<_> = norm.factors(epsilon).take(self.factors.len()).collect();
        let of_factors = distance(&self.factors, &factors);
        if self.bias.is_empty() {
            return [of_factors; 2];
        }
        let bias = norm
            .bias(epsilon, &self.old_bias)
            .map(|computed| computed.number);
        [of_factors, distance(&self.bias, &Vec::from_iter(bias))]
    }

    /// Either may be noisy or changed, and then the other decides.
    fn fit_error(&self, norm: &BatchNorm, epsilon: f64) -> f64 {
        let both = self.distances(norm, epsilon);
        both.map(|distance| distance.clamp(1e-9, 1e3))
            .iter()
            .product()
    }

    fn epsilon(&self, norm: &BatchNorm) -> f64 {
        let mut best = EPSILONS[0];
        let mut least = self.fit_error(norm, best);
        for epsilon in EPSILONS
            .into_iter()
            .chain(norm.epsilon_behind(&self.factors))
        {
            let fit_error = self.fit_error(norm, epsilon);
            if fit_error < least / 2.0 {
                (best, least) = (epsilon, fit_error);
            }
        }
        best
    }
}

struct FoldMatcher<'m> {
    /// Sorted by their names.
    norms: Vec<BatchNorm>,
    is_used: Vec<bool>,
    by_factors: Index,
    by_bias: Index,
    /// For each number of channels, how many of `norms` are not used yet.
    unused: HashMap<u64, usize>,
    biases: Biases<'m>,
}

impl<'m> FoldMatcher<'m> {
    /// `None` if the checkpoint has no BatchNormalization that the model lacks.
    fn new(pairs: &Pairs<'m>) -> Result<Option<Self>> {
        let biases = Biases::new(pairs);
        let mut norms = Vec::new();
        for (_, tensor) in pairs.free(THEIRS) {
            if let Some(module) = tensor.value.name().strip_suffix(".running_var") {
                norms.extend(BatchNorm::read(module, &pairs.weights[THEIRS], |name| {
                    biases.theirs.get(name).copied()
                })?);
            }
        }
        if norms.is_empty() {
            return Ok(None);
        }
        norms.sort_by(|a, b| a.module.cmp(&b.module));
        let mut unused = HashMap::new();
        for norm in &norms {
            *unused.entry(norm.channels()).or_default() += 1;
        }
        let index = |sample: fn(&BatchNorm, f64) -> Sample| {
            Index::new(norms.iter().enumerate().flat_map(|(holder, norm)| {
                EPSILONS[..2]
                    .iter()
                    .map(move |&epsilon| (holder, sample(norm, epsilon)))
            }))
        };
        Ok(Some(Self {
            by_factors: index(|norm, epsilon| {
                vector_sample(norm.channels(), norm.factors(epsilon))
            }),
            by_bias: index(|norm, epsilon| {
                let bias = norm.bias(epsilon, &[]).map(|computed| computed.number);
                vector_sample(norm.channels(), bias)
            }),
            is_used: vec![false; norms.len()],
            norms,
            unused,
            biases,
        }))
    }

    /// The BatchNormalization that explains what was observed, with its epsilon and its error.
    fn identify(&mut self, observed: &FoldEvidence, name: &str) -> Option<(usize, f64, f64)> {
        let count = observed.channels.count();
        // Untrained ones are all alike, so the neighbours by name come first.
        let place = self.norms.partition_point(|norm| *norm.module < *name);
        let mut candidates: Vec<_> =
            (place.saturating_sub(3)..self.norms.len().min(place + 3)).collect();
        candidates.sort_by_key(|&norm| {
            let both = self.norms[norm].module.bytes().zip(name.bytes());
            std::cmp::Reverse(both.take_while(|(a, b)| a == b).count())
        });
        for (index, numbers) in [
            (&mut self.by_factors, &observed.factors),
            (&mut self.by_bias, &observed.bias),
        ] {
            if !numbers.is_empty() {
                let sample = vector_sample(count, numbers.iter().copied());
                candidates.extend(
                    index
                        .nearest(&[sample], &self.is_used)
                        .map(|found| found.holder),
                );
            }
        }
        // While one is left over, using another twice would hide that it has changed.
        let may_reuse = self.unused.get(&count) == Some(&0);
        candidates.retain(|&norm| {
            self.norms[norm].channels() == count && (may_reuse || !self.is_used[norm])
        });
        let fitting = candidates.into_iter().filter_map(|index| {
            let norm = &self.norms[index];
            let epsilon = observed.epsilon(norm);
            let [of_factors, of_bias] = observed.distances(norm, epsilon);
            // A bias of zeros fits too many.
            let is_varied = observed
                .bias
                .iter()
                .any(|&number| number != observed.bias[0]);
            let fits =
                of_factors < MAX_SIMILAR_DISTANCE || is_varied && of_bias < MAX_SIMILAR_DISTANCE;
            fits.then(|| (index, epsilon, observed.fit_error(norm, epsilon)))
        });
        fitting.min_by(|a, b| a.2.total_cmp(&b.2))
    }

    /// The pairs of the layer's weight and bias, if the weight is the checkpoint's `other` folded.
    fn explain(
        &mut self,
        [own, other]: [usize; 2],
        node: Node<'_>,
        reader: &Reader,
        pairs: &Pairs<'_>,
    ) -> Result<Option<Vec<Pair>>> {
        let [ours, theirs] = &pairs.weights;
        let [weight, tensor] = [&ours[own], &theirs[other]];
        let distances = distances(weight, tensor);
        let orientation = match distances {
            [_, Some(_)] if weight.is_right_factor => Orientation::Transposed,
            [Some(_), _] => Orientation::AsStored,
            [None, Some(_)] => Orientation::Transposed,
            [None, None] => return Ok(None),
        };
        let whole = |weight: &Weight<'_>| Reader::of(weight)?.run(weight, 0..weight.count());
        let groups = node.int("group").unwrap_or(1).max(1) as u64;
        let tensor_reader = Reader::of(tensor)?;
        let mut found = Vec::new();
        for channels in Channels::ways(&tensor.shape, groups) {
            let mut factors = Vec::new();
            for channel in 0..channels.count().min(SAMPLE) {
                let start = channels.first_position(channel);
                let run = start..start + channels.run.min(SAMPLE);
                let old = tensor_reader.run(tensor, run.clone())?;
                factors.push(ratio(&reader.line(weight, orientation, run)?, &old));
            }
            if factors
                .iter()
                .all(|&factor| factor == 1.0 || factor.is_nan())
            {
                return Ok(None);
            }
            let bias = self.biases.of_layer(node, pairs);
            let bias = bias.filter(|&bias| ours[bias].count() == channels.count());
            let old_bias = self.biases.beside(other, pairs);
            let old_bias = old_bias.filter(|&bias| theirs[bias].count() == channels.count());
            let observed = FoldEvidence {
                channels,
                factors,
                bias: bias.map_or(Ok(Vec::new()), |bias| whole(&ours[bias]))?,
                old_bias: old_bias.map_or(Ok(Vec::new()), |bias| whole(&theirs[bias]))?,
            };
            if let Some(norm) = self.identify(&observed, tensor.value.name()) {
                found.push((norm, observed, bias, old_bias));
            }
        }
        let best = found.into_iter().min_by(|a, b| a.0.2.total_cmp(&b.0.2));
        let Some(((index, epsilon, _), observed, bias, old_bias)) = best else {
            return Ok(None);
        };
        let norm = &self.norms[index];
        if !std::mem::replace(&mut self.is_used[index], true) {
            self.unused
                .entry(norm.channels())
                .and_modify(|count| *count -= 1);
        }
        let new_bias: Vec<_> = norm.bias(epsilon, &observed.old_bias).collect();
        // An exporter may leave out a bias of zeros. If it lacks any other, that is reported absent.
        let mut tensors = norm.tensors.clone();
        if new_bias.iter().all(|computed| computed.number == 0.0) {
            tensors.extend(old_bias);
        } else if bias.is_none() {
            tensors.remove(0);
        }
        let pair = |ours, theirs, effect| Pair {
            ours,
            theirs,
            evidence: Evidence::Similarity,
            fold: Some(Fold {
                module: norm.module.clone(),
                tensors: tensors.clone(),
                effect,
            }),
        };
        let scales = Effect::Scales(observed.channels, norm.factors(epsilon).collect());
        let mut both = vec![pair(own, other, scales)];
        if let Some(bias) = bias {
            let partner = old_bias.unwrap_or(norm.tensors[0]);
            both.push(pair(bias, partner, Effect::Bias(new_bias)));
        }
        Ok(Some(both))
    }
}

/// The factor that brings `old` nearest to `new`. It is NaN if `old` is all zeros.
fn ratio(new: &[f64], old: &[f64]) -> f64 {
    let dot = |a: &[f64]| a.iter().zip(old).map(|(a, old)| a * old).sum::<f64>();
    dot(new) / dot(old)
}
