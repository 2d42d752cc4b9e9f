//! Whether a model holds the weights of a checkpoint, however the exporter has renamed and
//! transposed them.

mod biases;
mod files;
mod fold;
mod folding;
mod fused;
mod measure;
mod names;
mod pairing;
mod pairs;
mod reader;
mod similarity;
mod weight;

use super::Progress;
use crate::base::error::{Error, Result};
use crate::ir::{Model, ValueId};
pub use files::Checkpoint;
use pairs::{Evidence, OURS, THEIRS};
use weight::Weight;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    Equal,
    Transposed,
    /// The rounding to another float type explains every element.
    Cast,
    /// Folding a BatchNormalization explains every element.
    Folded,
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
            Self::Folded => "folded",
            Self::Quantised => "quantised",
            Self::Absent => "absent",
            Self::Differs => "differs",
        }
    }

    pub fn is_fault(self) -> bool {
        self >= Self::Absent
    }
}

pub struct WeightComparison {
    /// The model's weight.
    pub weight: Option<ValueId>,
    /// The name in the checkpoint.
    pub other: Option<String>,
    /// The slice of each side that is meant, as in `[:, 0:384]`, if it joins several weights.
    pub parts: [Option<String>; 2],
    /// The BatchNormalization that is folded in.
    pub norm: Option<String>,
    pub relation: Relation,
    /// After transposing, folding and dequantising. `None` where the shapes differ.
    pub largest_difference: Option<f64>,
    /// The model's type and the checkpoint's.
    pub types: [Option<String>; 2],
}

impl WeightComparison {
    fn absent(sides @ [ours, theirs]: [Option<&Weight<'_>>; 2]) -> Self {
        Self {
            weight: ours.map(|weight| weight.value.id()),
            other: theirs.map(|tensor| tensor.value.name().into()),
            parts: sides.map(|side| Some(side?.part.as_ref()?.to_string())),
            norm: None,
            relation: Relation::Absent,
            largest_difference: None,
            types: sides.map(|side| Some(side?.tensor.tensor_type().to_string())),
        }
    }
}

pub struct Comparison {
    /// The faults come first, the largest difference at their head.
    pub rows: Vec<WeightComparison>,
    /// No weight has a partner, but for those that any two networks have in common, such as zeros.
    pub has_no_match: bool,
}

impl Comparison {
    pub fn passes(&self) -> bool {
        !self.has_no_match && !self.rows.iter().any(|row| row.relation.is_fault())
    }
}

pub fn compare(
    model: &Model,
    checkpoint: &Checkpoint,
    progress: Progress<'_>,
) -> Result<Comparison> {
    let pairs = pairing::pairs(weight::of_model(model)?, weight::of_checkpoint(checkpoint)?)?;
    let [ours, theirs] = &pairs.weights;
    let counts = pairs.list.iter().map(|pair| ours[pair.ours].count() as f64);
    let total: f64 = counts.sum();
    let mut done = 0.0;
    let mut rows = Vec::new();
    let mut has_no_match = true;
    let mut is_listed = pairs.is_split.clone();
    for pair in &pairs.list {
        let [weight, partner] = [&ours[pair.ours], &theirs[pair.theirs]];
        let found = measure::relation(weight, partner, pair.fold.as_ref(), &|share| {
            progress((done + share * weight.count() as f64) / total)
        })?;
        let found = found.ok_or_else(|| Error::input("cancelled"))?;
        done += weight.count() as f64;
        if pair.evidence == Evidence::Equality && found.relation.is_fault() {
            continue;
        }
        is_listed[OURS][pair.ours] = true;
        is_listed[THEIRS][pair.theirs] = true;
        for &tensor in pair.fold.iter().flat_map(|fold| &fold.tensors) {
            is_listed[THEIRS][tensor] = true;
        }
        let is_named_matrix = pair.evidence == Evidence::Name && weight.dims.len() > 1;
        let is_distinctive = weight.is_varied() || is_named_matrix || found.relation.is_fault();
        if is_distinctive && partner.is_learned && found.largest_difference.is_some() {
            has_no_match = false;
        }
        rows.push(WeightComparison {
            norm: pair.fold.as_ref().map(|fold| fold.module.clone()),
            relation: found.relation,
            largest_difference: found.largest_difference,
            ..WeightComparison::absent([Some(weight), Some(partner)])
        });
    }
    for side in [OURS, THEIRS] {
        for (weight, is_listed) in pairs.weights[side].iter().zip(&is_listed[side]) {
            if !is_listed && weight.is_learned && !is_filler(weight)? {
                let mut sides = [None; 2];
                sides[side] = Some(weight);
                rows.push(WeightComparison::absent(sides));
            }
        }
    }
    // Where all is accounted for, even a network of constants has been compared.
    has_no_match &= rows.is_empty() || rows.iter().any(|row| row.largest_difference.is_none());
    let size = |row: &WeightComparison| match row.relation {
        Relation::Folded => 0.0,
        _ => row.largest_difference.map_or(f64::INFINITY, f64::abs),
    };
    rows.sort_by(|a, b| {
        b.relation
            .cmp(&a.relation)
            .then(size(b).total_cmp(&size(a)))
            .then(a.weight.is_none().cmp(&b.weight.is_none()))
            .then(a.weight.cmp(&b.weight))
    });
    Ok(Comparison { rows, has_no_match })
}

/// A joined bias has zeros for a layer that has none.
fn is_filler(weight: &Weight<'_>) -> Result<bool> {
    if weight.part.is_none() || weight.dims.len() > 1 {
        return Ok(false);
    }
    let numbers = reader::Reader::of(weight)?.tile(weight, 0..1, 0..weight.count())?;
    Ok(numbers.iter().all(|&number| number == 0.0))
}
