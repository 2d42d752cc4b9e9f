//! Remainders, and the sums in which they round a size to a multiple.

use super::table::{Atom, Operation, Term};
use super::{Dim, Dims};

/// `scale * (size % divisor)`.
struct Scaled {
    scale: i64,
    size: Dim,
    divisor: i64,
}

impl Dims {
    /// With the divisor's sign, as in Python.
    pub fn rem(&self, left: Dim, right: Dim) -> Dim {
        if left.constant().and(right.constant()).is_some() {
            return self.sub(left, self.mul(right, self.floor_div(left, right)));
        }
        self.memoised(Operation::Remainder, left, right, || {
            let (left, reduced) = match right.constant() {
                Some(divisor @ 1..) => {
                    let congruent = self.without_inner_remainders(left, divisor);
                    (congruent, self.split_multiples(congruent, divisor).1)
                }
                _ => (left, left),
            };
            let quotient = self.floor_div(left, right).known()?;
            let direct = self.sub(left, self.mul(right, quotient));
            let symbolic = self.atom(Atom::Apply(Operation::Remainder, reduced, right));
            let is_shorter =
                direct.is_known() && self.complexity(direct) < self.complexity(symbolic);
            Some(if is_shorter { direct } else { symbolic })
        })
    }

    fn as_remainder(&self, term: &Term) -> Option<Scaled> {
        let [atom] = *term.factors else { return None };
        let Atom::Apply(Operation::Remainder, size, divisor) = self.atom_at(atom) else {
            return None;
        };
        let divisor = divisor.constant().filter(|&divisor| divisor > 0)?;
        Some(Scaled {
            scale: term.coefficient,
            size,
            divisor,
        })
    }

    /// `(7 - n % 7) % 7` is `(7 - n) % 7`.
    fn without_inner_remainders(&self, dim: Dim, divisor: i64) -> Dim {
        let congruent = |term: &Term| match self.as_remainder(term) {
            Some(inner) if inner.divisor % divisor == 0 => self.mul(inner.size, inner.scale),
            _ => self.polynomial(vec![term.clone()]),
        };
        self.sum(self.terms(dim).iter().map(congruent)).or(dim)
    }

    /// `n - n % 4` is `4 * (n // 4)`, which shows that it is a multiple.
    pub(super) fn rounded(&self, sum: Dim) -> Dim {
        let terms = self.terms(sum);
        let shorter = |term: &Term| {
            let Scaled {
                scale,
                size,
                divisor,
            } = self.as_remainder(term)?;
            // A number is as odd as its negative.
            let negative = (divisor == 2).then(|| self.neg(size));
            [size].into_iter().chain(negative).find_map(|size| {
                let multiple = self.mul(self.floor_div(size, divisor), -divisor);
                let mut parts: Vec<_> = terms
                    .iter()
                    .filter(|&other| other != term)
                    .cloned()
                    .collect();
                for part in [size, multiple] {
                    parts.extend(self.terms(self.mul(part, scale).known()?).iter().cloned());
                }
                let rewritten = self.polynomial(parts).known()?;
                (self.terms(rewritten).len() < terms.len()).then_some(rewritten)
            })
        };
        terms.iter().find_map(shorter).unwrap_or(sum)
    }
}
