//! Whether a model holds the weights of a checkpoint, however the exporter has named and turned them.

mod files;
mod measure;
mod names;
mod pairing;
mod weight;

use super::Progress;
use crate::base::error::{Error, Result};
use crate::ir::{Model, ValueId};
pub use files::Checkpoint;
use pairing::Pair;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    Equal,
    Transposed,
    /// The rounding to another float type explains every element.
    Cast,
    /// The rounding to integers explains every element.
    Quantised,
    /// Only one side has it.
    Absent,
    Differs,
}

impl Relation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Equal => "equal",
            Self::Transposed => "transposed",
            Self::Cast => "cast",
            Self::Quantised => "quantised",
            Self::Absent => "absent",
            Self::Differs => "differs",
        }
    }

    pub fn is_fault(self) -> bool {
        self >= Self::Absent
    }
}

pub struct Row {
    /// The model's weight.
    pub weight: Option<ValueId>,
    /// The name in the checkpoint.
    pub other: Option<String>,
    pub relation: Relation,
    /// After transposing and dequantising. `None` where the shapes differ.
    pub largest_difference: Option<f64>,
    /// The model's type and the checkpoint's.
    pub types: [Option<String>; 2],
}

/// The faults come first, the largest difference at their head.
pub fn compare(model: &Model, checkpoint: &Checkpoint, progress: Progress<'_>) -> Result<Vec<Row>> {
    let ours = weight::of_model(model)?;
    let theirs = weight::of_checkpoint(checkpoint)?;
    let pairs = pairing::pairs(&ours, &theirs);
    let total: f64 = pairs
        .iter()
        .map(|pair| ours[pair.ours].count() as f64)
        .sum();
    let mut done = 0.0;
    let mut rows = Vec::new();
    let mut is_paired = [vec![false; ours.len()], vec![false; theirs.len()]];
    for Pair {
        ours: own,
        theirs: other,
        must_be_equal,
    } in pairs
    {
        let [weight, partner] = [&ours[own], &theirs[other]];
        let found = measure::relation(weight, partner, &|share| {
            progress((done + share * weight.count() as f64) / total)
        })?;
        let found = found.ok_or_else(|| Error::input("cancelled"))?;
        done += weight.count() as f64;
        if !(must_be_equal && found.relation.is_fault()) {
            is_paired[0][own] = true;
            is_paired[1][other] = true;
            rows.push(Row {
                weight: Some(weight.value.id()),
                other: Some(partner.value.name().into()),
                relation: found.relation,
                largest_difference: found.largest_difference,
                types: [weight, partner].map(|side| Some(side.tensor.tensor_type().to_string())),
            });
        }
    }
    let absent = |weight, other, types| Row {
        weight,
        other,
        relation: Relation::Absent,
        largest_difference: None,
        types,
    };
    for (weight, _) in ours
        .iter()
        .zip(&is_paired[0])
        .filter(|&(weight, &is_paired)| !is_paired && weight.is_learned)
    {
        rows.push(absent(
            Some(weight.value.id()),
            None,
            [Some(weight.tensor.tensor_type().to_string()), None],
        ));
    }
    for (other, _) in theirs
        .iter()
        .zip(&is_paired[1])
        .filter(|&(other, &is_paired)| !is_paired && other.is_learned)
    {
        rows.push(absent(
            None,
            Some(other.value.name().into()),
            [None, Some(other.tensor.tensor_type().to_string())],
        ));
    }
    let size = |row: &Row| row.largest_difference.map_or(f64::INFINITY, f64::abs);
    rows.sort_by(|a, b| {
        b.relation
            .cmp(&a.relation)
            .then(size(b).total_cmp(&size(a)))
            .then(a.weight.is_none().cmp(&b.weight.is_none()))
            .then(a.weight.cmp(&b.weight))
    });
    Ok(rows)
}
