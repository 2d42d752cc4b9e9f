//! Division, with Python's meaning unless said otherwise.

use super::table::{Atom, Factors, Operation, Term};
use super::{Dim, Dims};

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 {
        a.saturating_abs()
    } else {
        gcd(b, a.wrapping_rem(b))
    }
}

fn floor_quotient(a: i64, b: i64) -> Option<i64> {
    let quotient = a.checked_div(b)?;
    Some(quotient - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}

/// The factors of `all` that are left after taking out `some`, if it has them.
fn without(all: &Factors, some: &Factors) -> Option<Factors> {
    let mut rest = all.clone();
    for factor in some {
        rest.remove(rest.iter().position(|other| other == factor)?);
    }
    Some(rest)
}

fn term_quotient(term: &Term, by: &Term) -> Option<Term> {
    let coefficient = (term.coefficient.checked_rem(by.coefficient)? == 0)
        .then(|| term.coefficient / by.coefficient)?;
    Some(Term {
        factors: without(&term.factors, &by.factors)?,
        coefficient,
    })
}

impl Dims {
    pub fn floor_div(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> Dim {
        let left = left.into();
        let right = right.into();
        match (left.constant(), right.constant()) {
            (Some(left), Some(right)) => floor_quotient(left, right).into(),
            (_, Some(0)) => Dim::UNKNOWN,
            (_, Some(1)) => left,
            (_, Some(..0)) => self.floor_div(self.neg(left), self.neg(right)),
            _ => self.memoised(Operation::Divide, left, right, || {
                if let Some(divisor) = right.constant() {
                    return self.floor_div_by(left, divisor);
                }
                // A negative index, wrapped around an axis that is long enough.
                if self.less(left, 0) && self.at_most(self.neg(right), left) {
                    return Some((-1).into());
                }
                let (left, right) = self.cancel(left, right);
                self.exact_div(left, right).or_else(|| {
                    Some(match right.constant() {
                        Some(_) => self.floor_div(left, right),
                        None => self.atom(Atom::Apply(Operation::Divide, left, right)),
                    })
                })
            }),
        }
    }

    pub fn ceil_div(&self, left: impl Into<Dim>, right: impl Into<Dim>) -> Dim {
        let left = left.into();
        let right = right.into();
        if self.at_most(1, right) {
            let (left, right) = self.cancel(left, right);
            return self.floor_div(self.add(left, self.sub(right, 1)), right);
        }
        self.neg(self.floor_div(self.neg(left), right))
    }

    /// Rounds towards zero, as ONNX's integer division does.
    pub fn truncating_div(&self, left: Dim, right: Dim) -> Dim {
        if let (Some(left), Some(right)) = (left.constant(), right.constant()) {
            return left.checked_div(right).into();
        }
        if self.at_most(0, right) {
            if let Some(exact) = self.exact_div(left, right)
                && !self.at_most(0, left)
            {
                return exact;
            }
            let rounded = |side| self.floor_div(self.max(side, 0), right);
            self.sub(rounded(left), rounded(self.neg(left)))
        } else if self.at_most(right, 0) {
            self.truncating_div(self.neg(left), self.neg(right))
        } else {
            self.exact_div(left, right).unwrap_or(Dim::UNKNOWN)
        }
    }

    /// The quotient, if the division leaves no remainder whatever the symbols are.
    pub fn exact_div(&self, mut left: Dim, right: Dim) -> Option<Dim> {
        let divisor = self.terms(right);
        let leading = divisor.first()?;
        let mut quotient = Dim::ZERO;
        for _ in 0..super::table::MAX_COMPLEXITY {
            if left.known()? == 0 {
                return quotient.known();
            }
            let step = self.polynomial(vec![term_quotient(self.terms(left).first()?, leading)?]);
            quotient = self.add(quotient, step);
            left = self.sub(left, self.mul(step, right));
        }
        None
    }

    /// Divides both sides of a ratio by the factors that all their terms share.
    pub fn cancel(&self, left: Dim, right: Dim) -> (Dim, Dim) {
        let sides = [self.terms(left), self.terms(right)];
        let (Some(_), Some(mut common)) = (sides[0].first(), sides[1].first().cloned()) else {
            return (left, right);
        };
        for term in sides.iter().flat_map(|terms| terms.iter()) {
            let mut available = term.factors.clone();
            common.factors.retain(|factor| {
                available
                    .iter()
                    .position(|other| other == factor)
                    .map(|at| available.remove(at))
                    .is_some()
            });
            common.coefficient = gcd(common.coefficient, term.coefficient);
        }
        let reduced = |terms: &[Term]| {
            let terms: Option<_> = terms
                .iter()
                .map(|term| term_quotient(term, &common))
                .collect();
            terms.map_or(Dim::UNKNOWN, |terms| self.polynomial(terms))
        };
        (reduced(&sides[0]), reduced(&sides[1]))
    }

    /// `(whole, rest)` such that `dim = divisor * whole + rest`, where the constant in `rest` is in
    /// `0..divisor`.
    pub(super) fn split_multiples(&self, dim: Dim, divisor: i64) -> (Dim, Dim) {
        let mut whole = Vec::new();
        let mut rest = Vec::new();
        for term in self.terms(dim).iter() {
            let scaled = |coefficient| Term {
                factors: term.factors.clone(),
                coefficient,
            };
            if term.factors.is_empty() || term.coefficient % divisor == 0 {
                whole.push(scaled(term.coefficient.div_euclid(divisor)));
                rest.push(scaled(term.coefficient.rem_euclid(divisor)));
            } else {
                rest.push(term.clone());
            }
        }
        (self.polynomial(whole), self.polynomial(rest))
    }

    fn floor_div_by(&self, dim: Dim, divisor: i64) -> Option<Dim> {
        // Keeping a clamp outermost stops a chain of pools from nesting one in another.
        if let Some((operation, inner, bound)) = self.as_clamp(dim) {
            return Some(self.min_or_max(
                operation,
                self.floor_div(inner, divisor),
                self.floor_div(bound, divisor),
            ));
        }
        let (whole, rest) = self.split_multiples(dim, divisor);
        let terms = self.terms(rest.known()?);
        let constant = terms
            .last()
            .filter(|term| term.factors.is_empty())
            .map_or(0, |term| term.coefficient);
        let symbolic = || terms.iter().filter(|term| !term.factors.is_empty());
        let common = symbolic().fold(divisor, |common, term| gcd(common, term.coefficient));
        // One form for both roundings: (-n) // 7 is -((n + 6) // 7).
        if symbolic().next().is_some() && symbolic().all(|term| term.coefficient < 0) {
            return Some(self.sub(whole, self.floor_div(self.sub(divisor - 1, rest), divisor)));
        }
        let inner_quotient =
            symbolic().find_map(|term| match (term.coefficient, term.factors.as_slice()) {
                (1, &[atom]) => match self.atom_at(atom) {
                    Atom::Apply(Operation::Divide, numerator, by) => {
                        Some((term, numerator, by.constant()?))
                    }
                    _ => None,
                },
                _ => None,
            });
        let bounds = self.bounds(rest);
        let fraction = if bounds.low >= 0.0 && bounds.high < divisor as f64 {
            Dim::ZERO
        } else if common > 1 {
            // (2n + 1) // 4 is n // 2.
            let reduced = self.exact_div(self.sub(rest, constant), common.into())?;
            self.floor_div(self.add(reduced, constant / common), divisor / common)
        } else if let Some((term, numerator, by)) = inner_quotient {
            // (n // 2 + 1) // 2 is (n + 2) // 4.
            let others = self.sub(rest, self.polynomial(vec![term.clone()]));
            self.floor_div(
                self.add(numerator, self.mul(others, by)),
                divisor.checked_mul(by)?,
            )
        } else {
            self.atom(Atom::Apply(Operation::Divide, rest, divisor.into()))
        };
        Some(self.add(whole, fraction))
    }
}
