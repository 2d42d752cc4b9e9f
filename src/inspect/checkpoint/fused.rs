//! Tensors that join several of the other side's, as a fused attention does with the matrices of
//! the query, the key and the value, and with their biases.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::pairs::{Evidence, OURS, Pairs, THEIRS};
use super::reader::Reader;
use super::similarity::{Index, MAX_SIMILAR_DISTANCE, MIN_DISTINCTIVE_LEN, Sample};
use super::weight::{SAMPLE, Weight};
use crate::base::error::Result;

const MAX_EQUAL_PARTS: u64 = 6;
/// The most sizes that are tried for a first part.
const MAX_SIZES: usize = 16;
/// Among more weights than this, a name does not tell which is meant.
const MAX_SIBLINGS: usize = 8;
/// The words that mark the three parts of an attention, in their order.
const ROLES: [[&str; 3]; 3] = [
    ["q", "wq", "query"],
    ["k", "wk", "key"],
    ["v", "wv", "value"],
];

/// What the name of a fused query, key and value contains.
const JOINED: [&str; 4] = ["qkv", "in_proj", "c_attn", "query_key_value"];

/// `rank` is 1 for vectors and 2 for matrices.
pub fn find(pairs: &mut Pairs<'_>, rank: usize) -> Result<()> {
    for side in [OURS, THEIRS] {
        let mut pieces = PartCandidates::of(pairs, 1 - side, rank);
        let is_candidate = |weight: &Weight<'_>| {
            weight.is_learned && weight.part.is_none() && weight.dims.len() == rank
        };
        let free = pairs.free(side).filter(|(_, weight)| is_candidate(weight));
        let wholes: Vec<_> = free.map(|(index, _)| index).collect();
        let mut unmatched = Vec::new();
        for whole in wholes {
            let mut partitions = pieces.partitions(&pairs.weights[side][whole])?;
            for partition in &mut partitions {
                pieces.match_samples(partition, pairs);
            }
            // Of equals, the first wins.
            partitions.sort_by_key(|partition| {
                (Reverse(partition.anchors().count()), partition.missing())
            });
            if partitions.first().is_some_and(Partition::is_convincing) {
                pieces.complete(partitions.swap_remove(0), whole, pairs);
            } else {
                unmatched.push((whole, partitions));
            }
        }
        // All three parts have changed, so only the names can tell.
        for (whole, partitions) in unmatched {
            let named = partitions
                .into_iter()
                .find_map(|partition| pieces.by_roles(partition, pairs));
            if let Some(partition) = named {
                pieces.complete(partition, whole, pairs);
            }
        }
    }
    Ok(())
}

/// One way to cut a tensor up.
struct Partition<'m> {
    parts: Vec<Weight<'m>>,
    partners: Vec<Option<usize>>,
}

impl Partition<'_> {
    /// The partners of the parts that cannot be alike by chance.
    fn anchors(&self) -> impl Iterator<Item = usize> {
        let both = self.parts.iter().zip(&self.partners);
        both.filter(|(part, _)| part.is_varied())
            .filter_map(|(_, &partner)| partner)
    }

    fn missing(&self) -> usize {
        self.partners
            .iter()
            .filter(|partner| partner.is_none())
            .count()
    }

    fn is_convincing(&self) -> bool {
        self.anchors().next().is_some() || self.missing() == 0
    }
}

/// A weight's name as the words before its module's, that module's, and its own.
struct ModulePath<'a> {
    outer: &'a str,
    module: &'a str,
    own: &'a str,
}

impl<'a> ModulePath<'a> {
    fn of(weight: &'a Weight<'_>) -> Self {
        let name = match &weight.likely_name {
            Some(likely) if !weight.name().contains('.') => likely,
            _ => weight.name(),
        };
        let (rest, own) = name.rsplit_once('.').unwrap_or((name, ""));
        let (outer, module) = rest.rsplit_once('.').unwrap_or(("", rest));
        Self { outer, module, own }
    }

    /// 0, 1 or 2 if the name marks a query, a key or a value.
    fn role(&self) -> Option<usize> {
        let words = || {
            [self.module, self.own]
                .into_iter()
                .flat_map(|name| name.split('_'))
        };
        ROLES
            .iter()
            .position(|marks| words().any(|word| marks.contains(&word)))
    }
}

/// The weights of one side that have no partner, and may be parts of the other's.
struct PartCandidates {
    side: usize,
    index: Index,
    /// The sizes along one axis, by the size across it, which is 1 for a vector.
    sizes: HashMap<u64, BTreeSet<u64>>,
    /// The weights by shape class and outer module. With no module, all weights of that class.
    siblings: HashMap<(Vec<u64>, Option<String>), Vec<usize>>,
}

impl PartCandidates {
    fn of(pairs: &Pairs<'_>, side: usize, rank: usize) -> Self {
        let free = || {
            let all = pairs.free(side);
            all.filter(|(_, weight)| {
                weight.part.is_none()
                    && weight.dims.len() == rank
                    && weight.count() >= MIN_DISTINCTIVE_LEN
            })
        };
        let mut pieces = Self {
            side,
            index: Index::of_weights(free()),
            sizes: HashMap::new(),
            siblings: HashMap::new(),
        };
        for (index, weight) in free() {
            for &size in &weight.dims {
                let across = weight.count() / size;
                pieces.sizes.entry(across).or_default().insert(size);
            }
            if weight.is_learned {
                for outer in [None, Some(ModulePath::of(weight).outer.into())] {
                    let siblings = pieces.siblings.entry((weight.shape_class(), outer));
                    siblings.or_default().push(index);
                }
            }
        }
        pieces
    }

    /// The sizes of the parts that `len` may be made of. With fewer heads for the key and the
    /// value, the three are not equal.
    fn cuts(&self, len: u64, across: u64) -> BTreeSet<Vec<u64>> {
        let mut cuts = BTreeSet::new();
        let Some(sizes) = self.sizes.get(&across) else {
            return cuts;
        };
        for &first in sizes.range(..len).rev().take(MAX_SIZES) {
            let rest = len - first;
            let count = (len / first).min(MAX_EQUAL_PARTS) as usize;
            let ways = [
                vec![first; count],
                vec![first, rest],
                vec![first, rest / 2, rest / 2],
                vec![first, first, rest.saturating_sub(first)],
            ];
            cuts.extend(ways.into_iter().filter(|way| {
                way.iter().sum::<u64>() == len && way.iter().all(|size| sizes.contains(size))
            }));
        }
        cuts
    }

    fn partitions<'m>(&self, whole: &Weight<'m>) -> Result<Vec<Partition<'m>>> {
        let mut cuts = Vec::new();
        for (axis, &len) in whole.dims.iter().enumerate() {
            let along = self.cuts(len, whole.count() / len);
            cuts.extend(along.into_iter().map(|sizes| (axis, sizes)));
        }
        if cuts.is_empty() {
            return Ok(Vec::new());
        }
        let reader = Reader::of(whole)?;
        let mut partitions = Vec::new();
        for (axis, sizes) in cuts {
            let mut parts = Vec::new();
            let mut start = 0;
            for &size in &sizes {
                parts.push(whole.cut(&reader, axis, start..start + size)?);
                start += size;
            }
            let partners = vec![None; sizes.len()];
            partitions.push(Partition { parts, partners });
        }
        Ok(partitions)
    }

    fn match_samples(&mut self, partition: &mut Partition<'_>, pairs: &Pairs<'_>) {
        for (part, partner) in partition.parts.iter().zip(&mut partition.partners) {
            // Many ways are tried, so a short sample must be all the nearer.
            let limit = MAX_SIMILAR_DISTANCE
                * (2.0 * part.sample.len() as f64 / SAMPLE as f64)
                    .min(1.0)
                    .powi(2);
            let nearest = self
                .index
                .nearest(&Sample::all_of(part), &pairs.is_taken[self.side]);
            *partner = nearest
                .filter(|nearest| nearest.distance < limit)
                .map(|nearest| nearest.holder);
        }
    }

    /// The free weights that have the part's shape, and lie in this module if one is given.
    fn free_siblings(
        &self,
        part: &Weight<'_>,
        outer: Option<&str>,
        pairs: &Pairs<'_>,
    ) -> Vec<usize> {
        let key = (part.shape_class(), outer.map(String::from));
        let siblings = self
            .siblings
            .get(&key)
            .filter(|siblings| siblings.len() <= MAX_SIBLINGS);
        let all = siblings.into_iter().flatten().copied();
        all.filter(|&index| !pairs.is_taken[self.side][index])
            .collect()
    }

    /// The only weight among `siblings` whose name has this role.
    fn with_role(&self, siblings: &[usize], role: usize, pairs: &Pairs<'_>) -> Option<usize> {
        let has_it = |&&index: &&usize| {
            ModulePath::of(&pairs.weights[self.side][index]).role() == Some(role)
        };
        match siblings.iter().filter(has_it).collect::<Vec<_>>()[..] {
            [&only] => Some(only),
            _ => None,
        }
    }

    fn by_roles<'m>(
        &self,
        mut partition: Partition<'m>,
        pairs: &Pairs<'_>,
    ) -> Option<Partition<'m>> {
        if partition.parts.len() != ROLES.len() {
            return None;
        }
        for (role, part) in partition.parts.iter().enumerate() {
            let named = [Some(ModulePath::of(part).outer), None]
                .into_iter()
                .find_map(|outer| {
                    self.with_role(&self.free_siblings(part, outer, pairs), role, pairs)
                });
            partition.partners[role] =
                Some(named.or_else(|| self.left_over(&partition, role, pairs))?);
        }
        Some(partition)
    }

    /// If the name says that it is joined, and just enough weights are left, they are taken in
    /// order.
    fn left_over(
        &self,
        partition: &Partition<'_>,
        place: usize,
        pairs: &Pairs<'_>,
    ) -> Option<usize> {
        let part = &partition.parts[place];
        let siblings = self.free_siblings(part, None, pairs);
        let like =
            |parts: &[Weight<'_>]| parts.iter().filter(|other| other.dims == part.dims).count();
        let is_joined = JOINED.iter().any(|mark| part.name().contains(mark));
        if !is_joined || siblings.len() != like(&partition.parts) {
            return None;
        }
        Some(siblings[like(&partition.parts[..place])])
    }

    /// The partner of a part that has changed, or that holds one number throughout, is a weight
    /// beside the partner of another.
    fn by_sibling(
        &self,
        partition: &Partition<'_>,
        place: usize,
        pairs: &Pairs<'_>,
    ) -> Option<usize> {
        let part = &partition.parts[place];
        let anchor = &pairs.weights[self.side][partition.anchors().next()?];
        let mut siblings = self.free_siblings(part, Some(ModulePath::of(anchor).outer), pairs);
        siblings.retain(|&index| !partition.anchors().any(|anchor| anchor == index));
        // Two parts are a key and a value.
        let role = (place + ROLES.len()).checked_sub(partition.parts.len());
        let named = role.and_then(|role| self.with_role(&siblings, role, pairs));
        if named.is_some() || !part.is_varied() {
            return named;
        }
        // Where nothing has a name, the order in the file is the best guess.
        if siblings.len() > partition.missing() {
            return None;
        }
        siblings.first().copied()
    }

    fn complete<'m>(&mut self, mut partition: Partition<'m>, whole: usize, pairs: &mut Pairs<'m>) {
        for place in 0..partition.parts.len() {
            let part = partition.parts[place].clone();
            let found = partition.partners[place];
            let partner = match found {
                Some(_) if part.is_varied() => found,
                _ => self.by_sibling(&partition, place, pairs).or_else(|| {
                    // An earlier part may have taken the one that was found.
                    let samples = Sample::all_of(&part);
                    let equal = self.index.nearest(&samples, &pairs.is_taken[self.side]);
                    let equal = equal.filter(|equal| equal.distance == 0.0);
                    equal.map(|equal| equal.holder).or(found)
                }),
            };
            partition.partners[place] = partner;
            let index = pairs.add_part(1 - self.side, whole, part);
            if let Some(partner) = partner {
                let mut both = [index; 2];
                both[self.side] = partner;
                pairs.add(both, Evidence::Similarity);
            }
        }
    }
}
