//! What a model's outputs are for: caches, rows of classes, and the best of those.

use serde::{Deserialize, Serialize};

use crate::ir::{Model, Value};
use crate::weights::Array;

const TOP_COUNT: usize = 5;

fn is_named(value: Value<'_>, words: &[&str]) -> bool {
    let name = value.name().to_lowercase();
    words.iter().any(|word| name.contains(word))
}

/// Whether it holds a decoder's keys or values, for its next call.
pub fn is_cache(value: Value<'_>) -> bool {
    is_named(value, &["present", "past", "cache"]) && !is_named(value, &["represent", "use_"])
}

/// The outputs with their positions in the file. The caches come last.
pub fn main_first(model: &Model) -> Vec<(usize, Value<'_>)> {
    let mut outputs: Vec<_> = model.main_graph().outputs().enumerate().collect();
    outputs.sort_by_key(|&(_, output)| is_cache(output));
    outputs
}

/// The length of a row, if the output holds rows of classes.
pub fn class_count(output: Value<'_>, array: &Array) -> Option<usize> {
    let is_features = is_named(output, &["embed", "hidden", "pool", "feature", "state"]);
    let classes = match *array.dims() {
        _ if !array.dtype.is_float() || is_cache(output) => return None,
        [_, _, words] if is_named(output, &["logits"]) => words,
        [_, classes] | [_, classes, 1, 1] if !is_features => classes,
        _ => return None,
    };
    (classes >= 2).then_some(classes as usize)
}

/// The best classes of one row.
#[derive(Clone, Serialize, Deserialize)]
pub struct Top {
    pub class_count: usize,
    /// Given for a model that has a row for each token.
    pub position: Option<usize>,
    /// The row holds probabilities already.
    pub is_normalised: bool,
    pub guesses: Vec<Guess>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Guess {
    pub index: usize,
    pub value: f64,
    /// After a Softmax over the row, unless that is normalised.
    pub probability: f64,
}

impl Top {
    /// Of the first row, or of the last position that is no padding. A row with a NaN has no best.
    pub fn of(output: Value<'_>, array: &Array, token_count: Option<usize>) -> Option<Self> {
        let class_count = class_count(output, array)?;
        if array.count() == 0 {
            return None;
        }
        let position = match *array.dims() {
            [_, positions, _] => {
                Some((positions as usize).min(token_count.unwrap_or(usize::MAX)) - 1)
            }
            _ => None,
        };
        let start = position.unwrap_or(0) * class_count;
        let mut row = Vec::new();
        array.numbers_into(start..start + class_count, &mut row);
        if row
            .iter()
            .any(|&value| value.is_nan() || value == f64::INFINITY)
        {
            return None;
        }
        let mut order: Vec<_> = (0..class_count).collect();
        order.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
        let best = row[*order.first()?];
        let is_normalised =
            row.iter().all(|&value| value >= 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < 0.02;
        let total: f64 = row.iter().map(|value| (value - best).exp()).sum();
        let guess = |&index: &usize| Guess {
            index,
            value: row[index],
            probability: if is_normalised {
                row[index]
            } else {
                (row[index] - best).exp() / total
            },
        };
        Some(Self {
            class_count,
            position,
            is_normalised,
            guesses: order.iter().take(TOP_COUNT).map(guess).collect(),
        })
    }
}
