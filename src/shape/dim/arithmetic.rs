//! Sums, products, minima and maxima. Anything with an unknown operand, or that overflows, is
//! unknown.

use super::table::{Atom, AtomId, Operation, Term};
use super::{Dim, Dims};

impl Dims {
    pub fn add(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> Dim {
        let left = left.into();
        let right = right.into();
        match (left.constant(), right.constant()) {
            (Some(left), Some(right)) => left.checked_add(right).into(),
            (Some(0), _) => right,
            (_, Some(0)) => left,
            _ => self.memoised(Operation::Add, left, right, || {
                let sum = self.polynomial([&*self.terms(left), &*self.terms(right)].concat());
                Some(self.rounded(sum))
            }),
        }
    }

    pub fn sub(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> Dim {
        self.add(left, self.neg(right))
    }

    pub fn neg(&self, dim: impl Into<Dim>) -> Dim {
        self.mul(dim, -1)
    }

    pub fn mul(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> Dim {
        let left = left.into();
        let right = right.into();
        match (left.constant(), right.constant()) {
            (Some(left), Some(right)) => left.checked_mul(right).into(),
            (Some(0), _) | (_, Some(0)) => Dim::ZERO,
            (Some(1), _) => right,
            (_, Some(1)) => left,
            _ => self.memoised(Operation::Multiply, left, right, || {
                let mut terms = Vec::new();
                for a in self.terms(left).iter() {
                    for b in self.terms(right).iter() {
                        let mut factors = a.factors.clone();
                        factors.extend_from_slice(&b.factors);
                        factors.sort_unstable();
                        terms.push(Term {
                            factors,
                            coefficient: a.coefficient.checked_mul(b.coefficient)?,
                        });
                    }
                }
                Some(self.polynomial(terms))
            }),
        }
    }

    pub fn product(&self, dims: &[Dim]) -> Dim {
        dims.iter()
            .fold(Dim::ONE, |product, &dim| self.mul(product, dim))
    }

    pub fn sum(&self, dims: impl IntoIterator<Item = Dim>) -> Dim {
        dims.into_iter()
            .fold(Dim::ZERO, |sum, dim| self.add(sum, dim))
    }

    pub fn min(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> Dim {
        self.min_or_max(Operation::Min, left.into(), right.into())
    }

    pub fn max(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> Dim {
        self.min_or_max(Operation::Max, left.into(), right.into())
    }

    pub(super) fn min_or_max(&self, operation: Operation, left: Dim, right: Dim) -> Dim {
        let pick = |smaller, larger| {
            if operation == Operation::Min {
                smaller
            } else {
                larger
            }
        };
        if left == right || left.constant().and(right.constant()).is_some() {
            return pick(left.min(right), left.max(right));
        }
        // Expressions sort before numbers, which gives `min(n, 512)`.
        let (left, right) = (left.min(right), left.max(right));
        self.memoised(operation, left, right, || {
            Some(if self.at_most(left, right) {
                pick(left, right)
            } else if self.at_most(right, left) {
                pick(right, left)
            } else if let Some((_, inner, bound)) = self
                .as_clamp(left)
                .filter(|clamp| clamp.0 == operation && !right.is_symbolic())
            {
                self.min_or_max(operation, inner, self.min_or_max(operation, bound, right))
            } else {
                self.atom(Atom::Apply(operation, left, right))
            })
        })
    }

    /// `dim` as the minimum or maximum of an expression and a number, if it is one up to an added
    /// number.
    pub(super) fn as_clamp(&self, dim: Dim) -> Option<(Operation, Dim, Dim)> {
        let (atom, scale, offset) = self.as_linear(dim)?;
        match self.atom_at(atom) {
            Atom::Apply(operation @ (Operation::Min | Operation::Max), inner, bound)
                if scale == 1 && !bound.is_symbolic() =>
            {
                Some((operation, self.add(inner, offset), self.add(bound, offset)))
            }
            _ => None,
        }
    }

    /// `dim` as `scale * atom + offset`.
    pub(super) fn as_linear(&self, dim: Dim) -> Option<(AtomId, i64, i64)> {
        let terms = self.terms(dim);
        let (term, offset) = match &*terms {
            [term] => (term, 0),
            [term, constant] if constant.factors.is_empty() => (term, constant.coefficient),
            _ => return None,
        };
        if let [atom] = *term.factors {
            Some((atom, term.coefficient, offset))
        } else {
            None
        }
    }
}
