//! What folding a BatchNormalization makes of the weight and the bias of the layer before it.

use super::reader::Reader;
use super::weight::Weight;
use crate::base::error::Result;

/// A BatchNormalization of the checkpoint.
pub struct BatchNorm {
    pub module: String,
    /// Indices into the checkpoint's weights: the shift, mean, gain and variance that it has.
    pub tensors: Vec<usize>,
    gain: Vec<f64>,
    shift: Vec<f64>,
    mean: Vec<f64>,
    variance: Vec<f64>,
}

/// A number that the exporter has computed, and the size of its terms, which its rounding follows.
#[derive(Clone, Copy)]
pub struct Computed {
    pub number: f64,
    pub size: f64,
}

impl BatchNorm {
    /// `find` gives the checkpoint's tensor of a name.
    pub fn read(
        module: &str,
        weights: &[Weight<'_>],
        find: impl Fn(&str) -> Option<usize>,
    ) -> Result<Option<Self>> {
        let own = |name: &str| find(&format!("{module}.{name}"));
        let (Some(mean), Some(variance)) = (own("running_mean"), own("running_var")) else {
            return Ok(None);
        };
        let gain = own("weight").or(own("gamma"));
        let shift = own("bias").or(own("beta"));
        let tensors: Vec<_> = [shift, Some(mean), gain, Some(variance)]
            .into_iter()
            .flatten()
            .collect();
        let len = weights[mean].count();
        if tensors.iter().any(|&index| weights[index].count() != len) {
            return Ok(None);
        }
        let read = |index: usize| Reader::of(&weights[index])?.run(&weights[index], 0..len);
        let [mean, variance] = [read(mean)?, read(variance)?];
        Ok(Some(Self {
            module: module.into(),
            tensors,
            gain: gain.map_or(Ok(vec![1.0; mean.len()]), read)?,
            shift: shift.map_or(Ok(vec![0.0; mean.len()]), read)?,
            mean,
            variance,
        }))
    }

    pub fn channels(&self) -> u64 {
        self.mean.len() as u64
    }

    /// What each channel's weights are multiplied by.
    pub fn factors(&self, epsilon: f64) -> impl Iterator<Item = f64> {
        let both = self.gain.iter().zip(&self.variance);
        both.map(move |(gain, variance)| gain / (variance + epsilon).sqrt())
    }

    /// The epsilon, to two digits, that gives the factor of the channel where it matters most. A
    /// large one is more likely a change of the variances.
    pub fn epsilon_behind(&self, factors: &[f64]) -> Option<f64> {
        let distinctive = (0..factors.len()).filter(|&channel| factors[channel].is_normal());
        let channel = distinctive.min_by(|&a, &b| self.variance[a].total_cmp(&self.variance[b]))?;
        let epsilon = (self.gain[channel] / factors[channel]).powi(2) - self.variance[channel];
        let rounded = format!("{epsilon:.1e}").parse().ok();
        rounded.filter(|epsilon| (0.0..1e-3).contains(epsilon))
    }

    /// `old` is the layer's own bias, and empty if it had none.
    pub fn bias(&self, epsilon: f64, old: &[f64]) -> impl Iterator<Item = Computed> {
        self.factors(epsilon).enumerate().map(|(channel, factor)| {
            let old = old.get(channel).unwrap_or(&0.0);
            let [mean, shift] = [self.mean[channel], self.shift[channel]];
            Computed {
                number: (old - mean) * factor + shift,
                size: (old.abs() + mean.abs()) * factor.abs() + shift.abs(),
            }
        })
    }
}

/// Where the output channels lie in a checkpoint's weight.
#[derive(Clone, Copy)]
pub struct Channels {
    /// How many elements of one channel follow each other.
    pub run: u64,
    per_group: u64,
    /// How many elements a group has.
    group_len: u64,
    groups: u64,
}

impl Channels {
    /// The possible layouts. Channels lie along the first axis, but in a transposed convolution
    /// along the second, group by group.
    pub fn ways(shape: &[u64], groups: u64) -> Vec<Self> {
        let count: u64 = shape.iter().product();
        let along = |axis: usize, groups| Self {
            run: shape[axis + 1..].iter().product(),
            per_group: shape[axis],
            group_len: count / groups,
            groups,
        };
        match shape {
            [] | [_] => Vec::new(),
            [first, ..] if first.is_multiple_of(groups) => vec![along(0, 1), along(1, groups)],
            _ => vec![along(0, 1)],
        }
    }

    pub fn count(self) -> u64 {
        self.per_group * self.groups
    }

    pub fn first_position(self, channel: u64) -> u64 {
        channel / self.per_group * self.group_len + channel % self.per_group * self.run
    }

    fn at(self, position: u64) -> u64 {
        position / self.group_len * self.per_group + position / self.run % self.per_group
    }
}

pub struct Fold {
    /// The name of the BatchNormalization.
    pub module: String,
    /// The BatchNormalization's tensors that the fold accounts for.
    pub tensors: Vec<usize>,
    pub effect: Effect,
}

pub enum Effect {
    Scales(Channels, Vec<f64>),
    Bias(Vec<Computed>),
}

impl Fold {
    /// What becomes of the checkpoint's `number` at this position.
    pub fn apply(&self, position: u64, number: f64) -> Computed {
        match &self.effect {
            Effect::Scales(channels, factors) => {
                let number = number * factors[channels.at(position) as usize];
                Computed {
                    number,
                    size: number.abs(),
                }
            }
            Effect::Bias(bias) => bias[position as usize],
        }
    }
}
