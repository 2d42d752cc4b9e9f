//! Sums of sizes over the iterations of a loop.

use super::table::{Atom, Operation};
use super::{Dim, Dims};

/// The iterations that are added up one by one, where no formula fits.
const MAX_TERMS: i64 = 4096;

impl Dims {
    /// The sum of `term` as the symbol `index` goes from 0 to `count - 1`.
    pub fn series(&self, term: Dim, index: Dim, count: Dim) -> Dim {
        let at = |value: Dim| self.substitute(term, index, value);
        let slope = self.slope(term, index);
        if let Some(slope) = slope {
            let pairs = self.floor_div(self.mul(count, self.sub(count, 1)), 2);
            return self.add(self.mul(at(Dim::ZERO), count), self.mul(slope, pairs));
        }
        let one_by_one = || {
            let count = count.constant().filter(|&count| count <= MAX_TERMS)?;
            (0..count).try_fold(Dim::ZERO, |sum, value| {
                self.add(sum, at(value.into())).known()
            })
        };
        self.telescoped(term, index, count)
            .or_else(one_by_one)
            .unwrap_or(Dim::UNKNOWN)
    }

    /// What `dim` gains when `index` grows by one, if that is always the same.
    pub fn slope(&self, dim: Dim, index: Dim) -> Option<Dim> {
        let slope = self.sub(self.substitute(dim, index, self.add(index, 1)), dim);
        slope.known().filter(|&slope| !self.contains(slope, index))
    }

    /// A telescoping sum: chunks that each start where the last one ended add up to the whole span.
    fn telescoped(&self, term: Dim, index: Dim, count: Dim) -> Option<Dim> {
        let terms = self.terms(term);
        let taken_away = terms.iter().filter(|term| term.coefficient < 0);
        let start = self.neg(self.polynomial(taken_away.cloned().collect()));
        let at = |value: Dim| self.substitute(start, index, value);
        let step = self.sub(at(self.add(index, 1)), start);
        self.provably_equal(step, term)
            .then(|| self.sub(at(count), at(Dim::ZERO)))
    }

    /// The two sizes of which `dim` is the smaller.
    pub fn as_minimum(&self, dim: Dim) -> Option<[Dim; 2]> {
        match (self.as_clamp(dim), self.as_atom(dim)) {
            (Some((Operation::Min, left, right)), _)
            | (_, Some(Atom::Apply(Operation::Min, left, right))) => Some([left, right]),
            _ => None,
        }
    }
}
