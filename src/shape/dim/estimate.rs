//! Estimates a long expression by its largest term, without the rounding.

use super::Dim;
use super::table::{Atom, Operation, Table};

/// Terms are compared as if every axis had this size.
const TYPICAL_SIZE: f64 = 128.0;

/// A number times some names.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub coefficient: f64,
    /// Sorted, and repeated for powers.
    pub factors: Vec<String>,
    pub is_exact: bool,
}

impl Estimate {
    fn number(coefficient: f64) -> Self {
        Self {
            coefficient,
            factors: Vec::new(),
            is_exact: true,
        }
    }

    fn name(name: String) -> Self {
        Self {
            factors: vec![name],
            ..Self::number(1.0)
        }
    }

    fn times(mut self, other: Self) -> Self {
        self.factors.extend(other.factors);
        self.factors.sort();
        Self {
            coefficient: self.coefficient * other.coefficient,
            is_exact: self.is_exact && other.is_exact,
            ..self
        }
    }

    fn rough(self) -> Self {
        Self {
            is_exact: false,
            ..self
        }
    }

    pub fn typical(&self) -> f64 {
        self.coefficient * TYPICAL_SIZE.powi(self.factors.len() as i32)
    }
}

impl Table {
    /// `None` if the size is unknown, or is divided by a name.
    pub fn estimate(&self, dim: Dim) -> Option<Estimate> {
        let mut sums: Vec<Estimate> = Vec::new();
        for term in self.terms(dim.known()?).iter() {
            let mut product = Estimate::number(term.coefficient as f64);
            for &atom in &term.factors {
                product = product.times(self.estimate_atom(&self.atoms[atom as usize].atom)?);
            }
            match sums.iter_mut().find(|sum| sum.factors == product.factors) {
                Some(sum) => {
                    sum.coefficient += product.coefficient;
                    sum.is_exact = false;
                }
                None => sums.push(product),
            }
        }
        let is_whole = sums.len() <= 1;
        let largest = sums
            .into_iter()
            .max_by(|a, b| a.typical().total_cmp(&b.typical()));
        largest
            .map(|largest| if is_whole { largest } else { largest.rough() })
            .or(Some(Estimate::number(0.0)))
    }

    fn estimate_atom(&self, atom: &Atom) -> Option<Estimate> {
        let (operation, left, right) = match *atom {
            Atom::Named(ref name) => return Some(Estimate::name(name.to_string())),
            Atom::Fresh(number) => {
                return Some(Estimate::name(format!("?{}", self.number(number))));
            }
            Atom::Apply(operation, left, right) => {
                (operation, self.estimate(left)?, self.estimate(right)?)
            }
        };
        let is_left_smaller = left.typical() < right.typical();
        let estimate = match operation {
            Operation::Divide if right.factors.is_empty() => {
                left.times(Estimate::number(right.coefficient.recip()))
            }
            Operation::Remainder => right.times(Estimate::number(0.5)),
            Operation::Min if is_left_smaller => left,
            Operation::Max if !is_left_smaller => left,
            Operation::Min | Operation::Max => right,
            _ => return None,
        };
        Some(estimate.rough())
    }
}

#[cfg(test)]
mod tests {
    use crate::shape::dim::Dims;

    #[test]
    fn the_largest_term_stands_for_the_sum() {
        let dims = Dims::default();
        let estimate = |text| {
            let dim = dims.parse(text, &mut |name| dims.symbol(name)).unwrap();
            let found = dims.table().estimate(dim)?;
            Some((found.coefficient, found.factors.concat(), found.is_exact))
        };
        assert_eq!(estimate("12*s*b"), Some((12.0, "bs".into(), true)));
        assert_eq!(
            estimate("1000*b*s + 2*b*s*s"),
            Some((1000.0, "bs".into(), false))
        );
        assert_eq!(
            estimate("8*((h+1)//2)*((w+1)//2) + 16*((h+3)//4)*((w+3)//4)"),
            Some((3.0, "hw".into(), false))
        );
        assert_eq!(estimate("h//w"), None);
    }
}
