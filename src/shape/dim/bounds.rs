//! Proves inequalities. "No" always means "not proved".

use super::table::{Atom, Operation, Term};
use super::{Dim, Dims};

/// The cases that one proof may try.
const PROOF_STEPS: u32 = 48;

/// A closed interval. Floats give the infinities; ends too large to be exact are widened.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    const ANY: Self = Self {
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    fn new(low: f64, high: f64) -> Self {
        const EXACT: f64 = (1_u64 << 52) as f64;
        Self {
            low: if low >= -EXACT {
                low.min(EXACT)
            } else {
                Self::ANY.low
            },
            high: if high <= EXACT {
                high.max(-EXACT)
            } else {
                Self::ANY.high
            },
        }
    }

    fn times(self, other: Self) -> Self {
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let corners =
            [self.low, self.high].map(|end| [product(end, other.low), product(end, other.high)]);
        let corners = corners.as_flattened().iter().copied();
        Self::new(
            corners.clone().fold(f64::INFINITY, f64::min),
            corners.fold(f64::NEG_INFINITY, f64::max),
        )
    }
}

impl Dims {
    pub fn at_most(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> bool {
        let left = left.into();
        let right = right.into();
        match (left.constant(), right.constant()) {
            (Some(left), Some(right)) => left <= right,
            // No size comes near the ends of the integer range, where a difference would overflow.
            (_, Some(i64::MAX)) | (Some(i64::MIN), _) => left.is_known() && right.is_known(),
            _ => self.never_negative(self.sub(right, left), &mut { PROOF_STEPS }),
        }
    }

    pub fn less(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> bool {
        self.at_most(self.add(left, 1), right)
    }

    /// Whether the two are equal, if that does not depend on the symbols.
    pub fn equal(&self, left: Dim, right: Dim) -> Option<bool> {
        if left.known()? == right.known()? || left.constant().and(right.constant()).is_some() {
            return Some(left == right);
        }
        (self.less(left, right) || self.less(right, left)).then_some(false)
    }

    /// Records that the model runs only if `dim >= least`, which lets later expressions simplify.
    pub fn assume_at_least(&self, dim: Dim, least: i64) {
        let Some((atom, scale @ 1.., offset)) = self.as_linear(dim) else {
            return;
        };
        let Some(least) = self.ceil_div(self.sub(least, offset), scale).constant() else {
            return;
        };
        {
            let bounds = &mut self.table.borrow_mut().atoms[atom as usize].bounds;
            *bounds = Bounds::new(bounds.low.max(least as f64), bounds.high);
        }
        if let Atom::Apply(Operation::Divide, numerator, divisor) = self.atom_at(atom)
            && let Some(least) = self.mul(least, divisor).constant()
            && self.less(0, divisor)
        {
            self.assume_at_least(numerator, least);
        }
    }

    pub(super) fn bounds(&self, dim: Dim) -> Bounds {
        let table = self.table();
        let of_term = |term: &Term| {
            let coefficient = Bounds::new(term.coefficient as f64, term.coefficient as f64);
            term.factors.iter().fold(coefficient, |product, &atom| {
                product.times(table.atoms[atom as usize].bounds)
            })
        };
        let zero = if dim.is_known() {
            Bounds::new(0.0, 0.0)
        } else {
            Bounds::ANY
        };
        table
            .terms(dim)
            .iter()
            .map(of_term)
            .fold(zero, |sum, term| {
                Bounds::new(sum.low + term.low, sum.high + term.high)
            })
    }

    pub(super) fn atom_bounds(&self, atom: &Atom) -> Bounds {
        let (operation, left, right) = match *atom {
            Atom::Named(_) => return Bounds::new(1.0, f64::INFINITY),
            Atom::Fresh(_) => return Bounds::new(0.0, f64::INFINITY),
            Atom::Apply(operation, left, right) => {
                (operation, self.bounds(left), self.bounds(right))
            }
        };
        // A divisor is never 0 in a model that runs.
        let least_divisor = right.low.max(1.0);
        match operation {
            Operation::Min => Bounds::new(left.low.min(right.low), left.high.min(right.high)),
            Operation::Max => Bounds::new(left.low.max(right.low), left.high.max(right.high)),
            Operation::Remainder if right.low >= 0.0 => Bounds::new(0.0, right.high - 1.0),
            Operation::Divide if right.low >= 0.0 => {
                let low = left.low
                    / if left.low < 0.0 {
                        least_divisor
                    } else {
                        right.high
                    };
                let high = left.high
                    / if left.high < 0.0 {
                        right.high
                    } else {
                        least_divisor
                    };
                Bounds::new(low.floor(), high.floor())
            }
            _ => Bounds::ANY,
        }
    }

    /// Intervals lose the link between `n` and `n // 2`, so the outermost atom is opened up and the
    /// proof retried.
    fn never_negative(&self, dim: Dim, steps: &mut u32) -> bool {
        let bounds = self.bounds(dim);
        if bounds.low >= 0.0 {
            return true;
        }
        if bounds.high < 0.0 || !dim.is_known() || *steps == 0 {
            return false;
        }
        *steps -= 1;
        let terms = self.terms(dim);
        let opened = terms.iter().filter_map(|term| match *term.factors {
            [atom] => match self.atom_at(atom) {
                Atom::Apply(operation, left, right) => Some((atom, term, operation, left, right)),
                _ => None,
            },
            _ => None,
        });
        // Proving both sides of a minimum loses nothing, so that comes before picking a side.
        let needs_both = |term: &Term, operation| match operation {
            Operation::Min | Operation::Max => {
                Some((operation == Operation::Min) == (term.coefficient > 0))
            }
            _ => None,
        };
        let newest = opened.clone().max_by_key(|&(atom, ..)| atom);
        let picks_a_side = newest
            .is_some_and(|(_, term, operation, ..)| needs_both(term, operation) == Some(false));
        let lossless = opened.filter(|&(_, term, operation, ..)| {
            picks_a_side && needs_both(term, operation) == Some(true)
        });
        let Some((_, term, operation, left, right)) =
            lossless.max_by_key(|&(atom, ..)| atom).or(newest)
        else {
            return self.never_negative_by_factor(&terms, steps);
        };
        let scale = term.coefficient;
        let rest = self.sub(dim, self.polynomial(vec![term.clone()]));
        let mut holds_with =
            |rest, atom| self.never_negative(self.add(rest, self.mul(atom, scale)), steps);
        match (operation, right.constant()) {
            (Operation::Min | Operation::Max, _) if needs_both(term, operation) == Some(true) => {
                holds_with(rest, left) && holds_with(rest, right)
            }
            (Operation::Min | Operation::Max, _) => {
                // One side must not use up the steps where the other is plain to see.
                let is_plain = |side| self.bounds(self.add(rest, self.mul(side, scale))).low >= 0.0;
                is_plain(right) || holds_with(rest, left) || holds_with(rest, right)
            }
            (Operation::Divide, Some(divisor @ 1..)) => {
                // The whole is an integer, so it is enough that `divisor` times it exceeds
                // `-divisor`.
                let worst = if scale > 0 {
                    self.sub(left, divisor - 1)
                } else {
                    left
                };
                holds_with(self.add(self.mul(rest, divisor), divisor - 1), worst)
            }
            (Operation::Remainder, Some(divisor @ 1..)) => {
                holds_with(rest, if scale > 0 { 0 } else { divisor - 1 }.into())
            }
            _ => false,
        }
    }

    /// `a*b - a` is not negative, because `a` and `b - 1` are not.
    fn never_negative_by_factor(&self, terms: &[Term], steps: &mut u32) -> bool {
        let shared = |atom: &&u32| terms.iter().all(|term| term.factors.contains(atom));
        let Some(&atom) = terms
            .first()
            .and_then(|term| term.factors.iter().find(shared))
        else {
            return false;
        };
        let factor = self.polynomial(vec![Term {
            factors: [atom].into_iter().collect(),
            coefficient: 1,
        }]);
        let rest = self.exact_div(self.polynomial(terms.to_vec()), factor);
        self.bounds(factor).low >= 0.0 && rest.is_some_and(|rest| self.never_negative(rest, steps))
    }
}
