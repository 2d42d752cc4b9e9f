//! Evens out the channels of a product's input, so that one scale suits them all.
//!
//! The large channels are scaled down, and the weight's rows up. The few that would still spoil a
//! scale are set to 0, and go through a small product in float.

use hashbrown::HashMap;
use petgraph::unionfind::UnionFind;

use super::calibration::Calibration;
use super::matrix::widen;
use super::weights::Weight;

const MAX_OUTLIERS: usize = 4;
/// An outlier's row has four bytes for each output, so a narrow product has fewer.
const CHANNELS_PER_OUTLIER: usize = 32;
/// An outlier's largest term is this many times that of the median channel.
const OUTLIER_RATIO: f32 = 3.0;
/// Factors that all stay above this are not worth their node.
const SLIGHT_FACTOR: f32 = 0.7;

#[derive(Clone)]
pub struct Smoothing {
    /// Weights with the same number have the same factors.
    pub group: usize,
    /// What each input channel is multiplied by.
    pub factors: Vec<f32>,
    pub outliers: Vec<usize>,
}

fn median(numbers: &[f32]) -> f32 {
    let mut numbers = numbers.to_vec();
    let middle = numbers.len() / 2;
    *numbers.select_nth_unstable_by(middle, f32::total_cmp).1
}

/// One for each weight that needs any. Products of one input share theirs, and so quantise it once.
pub fn of_all(weights: &[Weight<'_>], calibration: &Calibration) -> Vec<Option<Smoothing>> {
    let mut groups = UnionFind::new(weights.len());
    let mut first_readers = HashMap::new();
    for (index, weight) in weights.iter().enumerate() {
        for input in weight.product_inputs() {
            let first = first_readers.entry((input.id(), weight.channels().0));
            groups.union(index, *first.or_insert(index));
        }
    }
    let labels = groups.into_labeling();
    let mut members = HashMap::<_, Vec<_>>::new();
    for (weight, &group) in weights.iter().zip(&labels) {
        if weight.product_inputs().next().is_some() {
            members.entry(group).or_default().push(weight);
        }
    }
    let found = members
        .iter()
        .filter_map(|(&group, own)| Some((group, Smoothing::of(group, own, calibration)?)));
    let found: HashMap<_, _> = found.collect();
    labels
        .iter()
        .map(|group| found.get(group).cloned())
        .collect()
}

impl Smoothing {
    fn of(group: usize, weights: &[&Weight<'_>], calibration: &Calibration) -> Option<Self> {
        let channels = weights[0].channels().0;
        let (mut of_inputs, mut of_weights) = (
            vec![f32::MIN_POSITIVE.sqrt(); channels],
            vec![0.0; channels],
        );
        for weight in weights {
            widen(&mut of_weights, &weight.input_reaches);
            for rows in weight
                .product_inputs()
                .filter_map(|input| calibration.rows_of(input.id()))
            {
                widen(&mut of_inputs, &rows.least);
                widen(&mut of_inputs, &rows.most);
            }
        }
        // Channels that no sample has woken tell nothing of the usual size.
        let mut awake = of_inputs.clone();
        awake.retain(|&reach| reach > f32::MIN_POSITIVE.sqrt());
        let usual = if awake.is_empty() {
            1.0
        } else {
            median(&awake)
        };
        of_inputs
            .iter_mut()
            .for_each(|reach| *reach = reach.max(usual));

        let mut factors: Vec<_> = of_inputs
            .iter()
            .map(|reach| (usual / reach).sqrt())
            .collect();
        // A table is read as it is by its lookups, so its rows cannot be scaled.
        let is_fixed = weights.iter().any(|weight| weight.is_table());
        let terms = of_inputs.iter().zip(&of_weights);
        let terms: Vec<_> = terms
            .map(|(&input, weight)| if is_fixed { input } else { input * weight })
            .collect();
        let mut outliers: Vec<_> = (0..channels).collect();
        outliers.sort_by(|&a, &b| terms[b].total_cmp(&terms[a]));
        outliers.truncate(MAX_OUTLIERS.min(channels / CHANNELS_PER_OUTLIER));
        let limit = OUTLIER_RATIO * median(&terms);
        outliers.retain(|&channel| terms[channel] > limit);
        outliers.sort_unstable();

        if outliers.is_empty() && (is_fixed || factors.iter().all(|&factor| factor > SLIGHT_FACTOR))
        {
            return None;
        }
        if is_fixed {
            factors.fill(1.0);
        }
        outliers.iter().for_each(|&channel| factors[channel] = 0.0);
        Some(Self {
            group,
            factors,
            outliers,
        })
    }

    /// What the weight is multiplied by, for each input channel.
    pub fn gains(&self) -> Vec<f32> {
        let gain = |&factor: &f32| if factor == 0.0 { 0.0 } else { factor.recip() };
        self.factors.iter().map(gain).collect()
    }
}
