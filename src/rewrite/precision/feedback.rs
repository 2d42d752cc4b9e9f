//! Error feedback, as in GPTQ: the input channels of a weight are rounded in turn, and each makes up
//! for the errors of those before it, as far as the samples' channels go together.
//!
//! With `H = L Lᵀ`, the outputs' squared error is `|Lᵀ e|²`. Its term `k` has only the errors from
//! `k` on, so rounding from the last channel to the first can keep each term small.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par, Side};

/// `H` has the square of this many elements.
pub const MAX_CHANNELS: usize = 8192;
/// The share that is added to the diagonal, so that chance in the samples is not learnt.
const DAMPING: f32 = 0.1;
/// The channels whose feedback is one product.
const PANEL: usize = 32;

pub struct Correlation {
    /// The damped mean square of each input channel.
    pub powers: Vec<f32>,
    /// The channels by rising power.
    order: Vec<usize>,
    /// `L` in that order, with each column divided by its diagonal element.
    shares: Mat<f32>,
}

impl Correlation {
    /// `rows` holds the inputs, one after another. `None` if they show nothing.
    pub fn of(rows: &[f32], channels: usize) -> Option<Self> {
        let count = rows.len() / channels;
        let inputs = MatRef::from_column_major_slice(rows, channels, count);
        let mut moments = Mat::<f32>::zeros(channels, channels);
        let whole = BlockStructure::Rectangular;
        let mean = (count as f32).recip();
        triangular::matmul(
            &mut moments,
            BlockStructure::TriangularLower,
            Accum::Replace,
            inputs,
            whole,
            inputs.transpose(),
            whole,
            mean,
            Par::Seq,
        );
        let mut order: Vec<_> = (0..channels).collect();
        order.sort_by(|&a, &b| moments[(a, a)].total_cmp(&moments[(b, b)]));
        let power = |channel: usize| moments[(channel, channel)];
        let usual = power(order[channels / 2]).max(1e-6 * power(order[channels - 1]));
        // Few rows for many channels show correlations that are not there.
        let damping = DAMPING.max(DAMPING * channels as f32 / count as f32);
        let powers: Vec<_> = (0..channels)
            .map(|it| power(it) + damping * (power(it) + usual))
            .collect();
        let mut damped = Mat::<f32>::zeros(channels, channels);
        for (column, &b) in order.iter().enumerate() {
            let cells = &mut damped.col_as_slice_mut(column)[column..];
            for (cell, &a) in cells.iter_mut().zip(&order[column..]) {
                *cell = moments.col_as_slice(a.min(b))[a.max(b)];
            }
            cells[0] = powers[b];
        }
        drop(moments);
        let mut shares = damped.llt(Side::Lower).ok()?.L().to_owned();
        for column in 0..channels {
            let cells = &mut shares.col_as_slice_mut(column)[column..];
            let diagonal = cells[0];
            cells.iter_mut().for_each(|cell| *cell /= diagonal);
        }
        Some(Self {
            powers,
            order,
            shares,
        })
    }

    /// `slab` has a column for each input channel, and `to_steps` rounds the numbers of one.
    pub fn round(&self, slab: &mut Mat<f32>, to_steps: impl Fn(usize, &mut [f32])) {
        let channels = self.order.len();
        let mut errors = Mat::<f32>::zeros(slab.nrows(), channels);
        for start in (0..channels).step_by(PANEL).rev() {
            let end = channels.min(start + PANEL);
            let mut feedback = Mat::<f32>::zeros(slab.nrows(), end - start);
            matmul(
                &mut feedback,
                Accum::Replace,
                errors.get(.., end..),
                self.shares.get(end.., start..end),
                1.0,
                Par::Seq,
            );
            for place in (start..end).rev() {
                let (own, later) = (place - start, place + 1..end);
                let shares = self.shares.get(later.clone(), place..place + 1);
                matmul(
                    feedback.get_mut(.., own..own + 1),
                    Accum::Add,
                    errors.get(.., later),
                    shares,
                    1.0,
                    Par::Seq,
                );
                let (channel, rounded) = (self.order[place], feedback.col_as_slice_mut(own));
                let exact = slab.col_as_slice_mut(channel);
                rounded
                    .iter_mut()
                    .zip(&*exact)
                    .for_each(|(wanted, exact)| *wanted += exact);
                to_steps(channel, rounded);
                for ((error, exact), &rounded) in errors
                    .col_as_slice_mut(place)
                    .iter_mut()
                    .zip(exact)
                    .zip(&*rounded)
                {
                    *error = std::mem::replace(exact, rounded) - rounded;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn feedback_lowers_the_error_of_the_outputs_where_channels_go_together() {
        for (seed, channels) in [(1, 8), (2, 40), (3, 70)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut rows = Vec::new();
            for _ in 0..200 {
                let shared = random.f32() - 0.5;
                rows.extend((0..channels).map(|_| shared + 0.2 * (random.f32() - 0.5)));
            }
            let exact = Mat::from_fn(16, channels, |_, _| 8.0 * random.f32());
            let error = |rounded: &Mat<f32>| {
                let of_output = |row: &[f32], output| {
                    (0..channels)
                        .map(|it| row[it] * (exact[(output, it)] - rounded[(output, it)]))
                        .sum::<f32>()
                };
                rows.chunks(channels)
                    .flat_map(|row| (0..16).map(move |output| of_output(row, output).powi(2)))
                    .sum::<f32>()
            };
            let nearest =
                Mat::from_fn(16, channels, |output, input| exact[(output, input)].round());
            let mut with_feedback = exact.clone();
            let to_steps =
                |_, numbers: &mut [f32]| numbers.iter_mut().for_each(|it| *it = it.round());
            Correlation::of(&rows, channels)
                .unwrap()
                .round(&mut with_feedback, to_steps);
            assert!(
                error(&with_feedback) < 0.5 * error(&nearest),
                "{channels} channels"
            );
        }
    }
}
