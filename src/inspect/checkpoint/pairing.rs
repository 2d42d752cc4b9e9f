//! Which tensor of a checkpoint each weight comes from. Surer evidence comes first.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use hashbrown::HashMap;

use super::names::{NameMatch, Names};
use super::pairs::{Evidence, OURS, Pairs, THEIRS};
use super::similarity::{Index, MAX_SIMILAR_DISTANCE, MIN_DISTINCTIVE_LEN, Sample, least_distance};
use super::weight::Weight;
use super::{biases, folding, fused};
use crate::base::error::Result;

/// For each of the model's weights, the tensor that its name suggests.
type Guesses = [Option<NameMatch>];

pub fn pairs<'m>(ours: Vec<Weight<'m>>, theirs: Vec<Weight<'m>>) -> Result<Pairs<'m>> {
    let names = Names::new(theirs.iter().map(|other| other.value.name()));
    let by_name: Vec<_> = ours
        .iter()
        .map(|weight| names.find(weight.name()))
        .collect();
    let by_scope: Vec<_> = ours
        .iter()
        .map(|weight| names.find(weight.likely_name.as_ref()?))
        .collect();
    let mut pairs = Pairs::new([ours, theirs]);

    pairs.by_names(&by_name, |found, distance| {
        found.is_sure && distance.is_some()
    });
    // Layers that start out equal differ in nothing but their places.
    for guesses in [&by_name, &by_scope] {
        pairs.by_names(guesses, |_, distance| {
            distance.is_some_and(|distance| distance < MAX_SIMILAR_DISTANCE / 10.0)
        });
    }
    let rescaled = folding::find(&mut pairs, &by_scope)?;
    pairs.by_content(&by_name, 2..=usize::MAX);
    fused::find(&mut pairs, 2)?;
    biases::follow_matrices(&mut pairs)?;
    pairs.by_content(&by_name, 0..=1);
    fused::find(&mut pairs, 1)?;
    pairs.by_names(&by_name, |_, _| true);
    for both @ [own, other] in rescaled {
        if !pairs.is_taken[OURS][own] && !pairs.is_taken[THEIRS][other] {
            pairs.add(both, Evidence::Similarity);
        }
    }
    pairs.by_names(&by_scope, |_, distance| distance.is_some());
    pairs.by_elimination();
    pairs.by_deduplication();
    Ok(pairs)
}

impl Pairs<'_> {
    fn distance(&self, own: usize, other: usize) -> Option<f64> {
        least_distance(&self.weights[OURS][own], &self.weights[THEIRS][other])
    }

    /// Of several claims to a tensor, the one that shares most of its name wins. `accepts` is given
    /// the distance of the samples, if the shapes fit.
    fn by_names(&mut self, guesses: &Guesses, accepts: impl Fn(NameMatch, Option<f64>) -> bool) {
        let claims = guesses
            .iter()
            .enumerate()
            .filter_map(|(own, &found)| Some((own, found?)));
        let mut claims: Vec<_> = claims
            .filter(|&(own, found)| accepts(found, self.distance(own, found.index)))
            .collect();
        claims.sort_by_key(|&(own, found)| {
            (Reverse(found.shared), self.weights[OURS][own].name().len())
        });
        for (own, found) in claims {
            if !self.is_taken[OURS][own] && !self.is_taken[THEIRS][found.index] {
                self.add([own, found.index], Evidence::Name);
            }
        }
    }

    /// A tied embedding is one tensor of the checkpoint and two weights, so one that is taken may
    /// serve again.
    fn by_content(&mut self, by_name: &Guesses, ranks: RangeInclusive<usize>) {
        let mut index = Index::of_weights(
            self.weights[THEIRS]
                .iter()
                .enumerate()
                .filter(|(_, tensor)| ranks.contains(&tensor.dims.len())),
        );
        for (own, named) in by_name.iter().enumerate() {
            let weight = &self.weights[OURS][own];
            // The tensor of its name has another shape, and stays its partner unless one is a part
            // of the other.
            let is_promised =
                named.is_some_and(|found| found.is_sure && !self.is_taken[THEIRS][found.index]);
            if self.is_taken[OURS][own] || is_promised || !weight.is_varied() && !weight.is_learned
            {
                continue;
            }
            let Some(nearest) = index.nearest(&Sample::all_of(weight), &self.is_taken[THEIRS])
            else {
                continue;
            };
            let evidence = if !weight.is_learned || nearest.is_taken && weight.dims.len() < 2 {
                Evidence::Equality
            } else {
                Evidence::Similarity
            };
            self.add([own, nearest.holder], evidence);
        }
    }

    /// Pairs the matrices that are the last of their shape on both sides.
    fn by_elimination(&mut self) {
        let mut classes = HashMap::<_, [Vec<usize>; 2]>::new();
        for side in [OURS, THEIRS] {
            for (index, weight) in self.free(side) {
                if weight.dims.len() > 1
                    && weight.count() >= MIN_DISTINCTIVE_LEN
                    && weight.is_learned
                {
                    classes.entry(weight.shape_class()).or_default()[side].push(index);
                }
            }
        }
        for [ours, theirs] in classes.into_values() {
            if let (&[own], &[other]) = (&ours[..], &theirs[..])
                && self.weights[OURS][own]
                    .likely_name
                    .as_ref()
                    .is_none_or(|name| name.starts_with('.'))
            {
                self.add([own, other], Evidence::Similarity);
            }
        }
    }

    /// Pairs the tensors that equal a weight which is taken, since exporters store equal tensors
    /// once.
    fn by_deduplication(&mut self) {
        let ours = self.weights[OURS].iter().enumerate();
        let mut index = Index::of_weights(ours.filter(|(_, weight)| weight.is_learned));
        let mut found = Vec::new();
        for (other, tensor) in self.free(THEIRS) {
            let nearest = index.nearest(&Sample::all_of(tensor), &self.is_taken[OURS]);
            if let Some(nearest) = nearest.filter(|nearest| nearest.distance == 0.0) {
                found.push([nearest.holder, other]);
            }
        }
        for both in found {
            self.add(both, Evidence::Equality);
        }
    }
}
