//! Tensors that join several of the other side's, as a fused attention does with the matrices of
//! the query, the key and the value, and with their biases.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::likeness::{ALIKE, Index, MIN_TELLING, Sample};
use super::pairs::{Evidence, OURS, Pairs, THEIRS};
use super::reader::Reader;
use super::weight::{SAMPLE, Weight};
use crate::base::error::Result;

const MAX_EQUAL_PARTS: u64 = 6;
/// The most sizes that are tried for a first part.
const MAX_SIZES: usize = 16;
/// Among more weights than this, a name does not tell which is meant.
const MAX_KIN: usize = 8;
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
        let mut pieces = Pieces::of(pairs, 1 - side, rank);
        let is_candidate = |weight: &Weight<'_>| {
            weight.is_learned && weight.part.is_none() && weight.dims.len() == rank
        };
        let free = pairs.free(side).filter(|(_, weight)| is_candidate(weight));
        let wholes: Vec<_> = free.map(|(index, _)| index).collect();
        let mut unmatched = Vec::new();
        for whole in wholes {
            let mut tilings = pieces.tilings(&pairs.weights[side][whole])?;
            for tiling in &mut tilings {
                pieces.match_samples(tiling, pairs);
            }
            // Of equals, the first wins.
            tilings.sort_by_key(|tiling| (Reverse(tiling.anchors().count()), tiling.missing()));
            if tilings.first().is_some_and(Tiling::is_convincing) {
                pieces.complete(tilings.swap_remove(0), whole, pairs);
            } else {
                unmatched.push((whole, tilings));
            }
        }
        // All three parts have changed, so only the names can tell.
        for (whole, tilings) in unmatched {
            let named = tilings
                .into_iter()
                .find_map(|tiling| pieces.by_roles(tiling, pairs));
            if let Some(tiling) = named {
                pieces.complete(tiling, whole, pairs);
            }
        }
    }
    Ok(())
}

/// One way to cut a tensor up.
struct Tiling<'m> {
    parts: Vec<Weight<'m>>,
    partners: Vec<Option<usize>>,
}

impl Tiling<'_> {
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
struct Path<'a> {
    outer: &'a str,
    module: &'a str,
    own: &'a str,
}

impl<'a> Path<'a> {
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
struct Pieces {
    side: usize,
    index: Index,
    /// The sizes along one axis, by the size across it, which is 1 for a vector.
    sizes: HashMap<u64, BTreeSet<u64>>,
    /// The weights by shape class and outer module. With no module, all weights of that class.
    kin: HashMap<(Vec<u64>, Option<String>), Vec<usize>>,
}

impl Pieces {
    fn of(pairs: &Pairs<'_>, side: usize, rank: usize) -> Self {
        let free = || {
            let all = pairs.free(side);
            all.filter(|(_, weight)| {
                weight.part.is_none() && weight.dims.len() == rank && weight.count() >= MIN_TELLING
            })
        };
        let mut pieces = Self {
            side,
            index: Index::of_weights(free()),
            sizes: HashMap::new(),
            kin: HashMap::new(),
        };
        for (index, weight) in free() {
            for &size in &weight.dims {
                let across = weight.count() / size;
                pieces.sizes.entry(across).or_default().insert(size);
            }
            if weight.is_learned {
                for outer in [None, Some(Path::of(weight).outer.into())] {
                    let kin = pieces.kin.entry((weight.shape_class(), outer));
                    kin.or_default().push(index);
                }
            }
        }
        pieces
    }

    /// The sizes of the parts that `len` may be made of. With fewer heads for the key and the value,
    /// the three are not equal.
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

    fn tilings<'m>(&self, whole: &Weight<'m>) -> Result<Vec<Tiling<'m>>> {
        let mut cuts = Vec::new();
        for (axis, &len) in whole.dims.iter().enumerate() {
            let along = self.cuts(len, whole.count() / len);
            cuts.extend(along.into_iter().map(|sizes| (axis, sizes)));
        }
        if cuts.is_empty() {
            return Ok(Vec::new());
        }
        let reader = Reader::of(whole)?;
        let mut tilings = Vec::new();
        for (axis, sizes) in cuts {
            let mut parts = Vec::new();
            let mut start = 0;
            for &size in &sizes {
                parts.push(whole.cut(&reader, axis, start..start + size)?);
                start += size;
            }
            let partners = vec![None; sizes.len()];
            tilings.push(Tiling { parts, partners });
        }
        Ok(tilings)
    }

    fn match_samples(&mut self, tiling: &mut Tiling<'_>, pairs: &Pairs<'_>) {
        for (part, partner) in tiling.parts.iter().zip(&mut tiling.partners) {
            // Many ways are tried, so a short sample must be all the nearer.
            let limit = ALIKE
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
    fn free_kin(&self, part: &Weight<'_>, outer: Option<&str>, pairs: &Pairs<'_>) -> Vec<usize> {
        let key = (part.shape_class(), outer.map(String::from));
        let kin = self.kin.get(&key).filter(|kin| kin.len() <= MAX_KIN);
        let all = kin.into_iter().flatten().copied();
        all.filter(|&index| !pairs.is_taken[self.side][index])
            .collect()
    }

    /// The only weight among `kin` whose name has this role.
    fn with_role(&self, kin: &[usize], role: usize, pairs: &Pairs<'_>) -> Option<usize> {
        let has_it =
            |&&index: &&usize| Path::of(&pairs.weights[self.side][index]).role() == Some(role);
        match kin.iter().filter(has_it).collect::<Vec<_>>()[..] {
            [&only] => Some(only),
            _ => None,
        }
    }

    fn by_roles<'m>(&self, mut tiling: Tiling<'m>, pairs: &Pairs<'_>) -> Option<Tiling<'m>> {
        if tiling.parts.len() != ROLES.len() {
            return None;
        }
        for (role, part) in tiling.parts.iter().enumerate() {
            let named = [Some(Path::of(part).outer), None]
                .into_iter()
                .find_map(|outer| self.with_role(&self.free_kin(part, outer, pairs), role, pairs));
            tiling.partners[role] = Some(named.or_else(|| self.left_over(&tiling, role, pairs))?);
        }
        Some(tiling)
    }

    /// If the name says that it is joined, and just enough weights are left, they are taken in order.
    fn left_over(&self, tiling: &Tiling<'_>, place: usize, pairs: &Pairs<'_>) -> Option<usize> {
        let part = &tiling.parts[place];
        let kin = self.free_kin(part, None, pairs);
        let like =
            |parts: &[Weight<'_>]| parts.iter().filter(|other| other.dims == part.dims).count();
        let is_joined = JOINED.iter().any(|mark| part.name().contains(mark));
        if !is_joined || kin.len() != like(&tiling.parts) {
            return None;
        }
        Some(kin[like(&tiling.parts[..place])])
    }

    /// The partner of a part that has changed, or that holds one number throughout, is a weight
    /// beside the partner of another.
    fn by_kinship(&self, tiling: &Tiling<'_>, place: usize, pairs: &Pairs<'_>) -> Option<usize> {
        let part = &tiling.parts[place];
        let anchor = &pairs.weights[self.side][tiling.anchors().next()?];
        let mut kin = self.free_kin(part, Some(Path::of(anchor).outer), pairs);
        kin.retain(|&index| !tiling.anchors().any(|anchor| anchor == index));
        // Two parts are a key and a value.
        let role = (place + ROLES.len()).checked_sub(tiling.parts.len());
        let named = role.and_then(|role| self.with_role(&kin, role, pairs));
        if named.is_some() || !part.is_varied() {
            return named;
        }
        // Where nothing has a name, the order in the file is the best guess.
        if kin.len() > tiling.missing() {
            return None;
        }
        kin.first().copied()
    }

    fn complete<'m>(&mut self, mut tiling: Tiling<'m>, whole: usize, pairs: &mut Pairs<'m>) {
        for place in 0..tiling.parts.len() {
            let part = tiling.parts[place].clone();
            let found = tiling.partners[place];
            let partner = match found {
                Some(_) if part.is_varied() => found,
                _ => self.by_kinship(&tiling, place, pairs).or_else(|| {
                    // An earlier part may have taken the one that was found.
                    let samples = Sample::all_of(&part);
                    let equal = self.index.nearest(&samples, &pairs.is_taken[self.side]);
                    let equal = equal.filter(|equal| equal.distance == 0.0);
                    equal.map(|equal| equal.holder).or(found)
                }),
            };
            tiling.partners[place] = partner;
            let index = pairs.add_part(1 - self.side, whole, part);
            if let Some(partner) = partner {
                let mut both = [index; 2];
                both[self.side] = partner;
                pairs.add(both, Evidence::Likeness);
            }
        }
    }
}
