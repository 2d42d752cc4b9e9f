//! Expressions as text that both a person and Python can read.

use super::table::{Atom, Operation, Table, Term};
use super::{Dim, Dims};
use crate::base::text::join;

impl Dims {
    pub fn count_text(&self, dim: Dim) -> String {
        self.table().count_text(dim)
    }

    pub fn text(&self, dim: Dim) -> String {
        self.table().text(dim)
    }
}

impl Table {
    pub fn text(&self, dim: Dim) -> String {
        match self.sole_atom(dim) {
            Some(Atom::Named(name)) => name.to_string(),
            _ => self.sum_text(dim),
        }
    }

    /// A number with its digits grouped, or an expression.
    pub fn count_text(&self, dim: Dim) -> String {
        dim.constant()
            .map_or_else(|| self.text(dim), crate::base::text::grouped)
    }

    /// A number in three digits, or an expression in full.
    pub fn magnitude_text(&self, dim: Dim) -> String {
        dim.constant().map_or_else(
            || self.text(dim),
            |number| crate::base::text::magnitude(number.unsigned_abs()),
        )
    }

    fn sole_atom(&self, dim: Dim) -> Option<&Atom> {
        match &*self.terms(dim) {
            [
                Term {
                    factors,
                    coefficient: 1,
                },
            ] if factors.len() == 1 => Some(&self.atoms[factors[0] as usize].atom),
            _ => None,
        }
    }

    fn sum_text(&self, dim: Dim) -> String {
        if !dim.is_symbolic() {
            return dim
                .constant()
                .map_or_else(|| "?".to_owned(), |number| number.to_string());
        }
        let terms = self.terms(dim);
        let leads_with_minus = terms.iter().all(|term| term.coefficient < 0);
        let key = |term: &Term| {
            (
                term.coefficient < 0,
                term.factors.is_empty(),
                self.product_text(term, leads_with_minus),
            )
        };
        let mut parts: Vec<_> = terms.iter().map(key).collect();
        parts.sort();
        let signed = parts
            .iter()
            .enumerate()
            .map(|(index, (negative, _, text))| match (index, negative) {
                (0, false) => text.clone(),
                (0, true) => format!("-{text}"),
                (_, false) => format!(" + {text}"),
                (_, true) => format!(" - {text}"),
            });
        signed.collect()
    }

    fn product_text(&self, term: &Term, may_follow_minus: bool) -> String {
        let number = term.coefficient.unsigned_abs();
        let alone = term.factors.len() == 1 && number == 1 && !may_follow_minus;
        let mut factors: Vec<_> = term
            .factors
            .iter()
            .map(|&atom| &self.atoms[atom as usize].atom)
            .map(|atom| {
                if alone {
                    self.atom_text(atom)
                } else {
                    self.factor_text(atom)
                }
            })
            .collect();
        factors.sort_by(|a, b| (a.starts_with('('), a).cmp(&(b.starts_with('('), b)));
        join(
            (number != 1 || factors.is_empty())
                .then(|| number.to_string())
                .into_iter()
                .chain(factors),
            "*",
        )
    }

    /// An atom as one factor of a product, with a quotient or a remainder in brackets.
    fn factor_text(&self, atom: &Atom) -> String {
        let text = self.atom_text(atom);
        match atom {
            Atom::Apply(Operation::Divide | Operation::Remainder, ..) => format!("({text})"),
            _ => text,
        }
    }

    fn atom_text(&self, atom: &Atom) -> String {
        match *atom {
            Atom::Named(ref name) if super::parse::is_name(name) => name.to_string(),
            Atom::Named(ref name) => format!("({name})"),
            Atom::Fresh(number) => format!("?{}", self.number(number)),
            Atom::Apply(Operation::Min, left, right) => {
                format!("min({}, {})", self.sum_text(left), self.sum_text(right))
            }
            Atom::Apply(Operation::Max, left, right) => {
                format!("max({}, {})", self.sum_text(left), self.sum_text(right))
            }
            Atom::Apply(operation, left, right) => {
                let sign = if operation == Operation::Divide {
                    "//"
                } else {
                    "%"
                };
                let [left, right] = [left, right].map(|side| self.operand_text(side));
                format!("{left} {sign} {right}")
            }
        }
    }

    fn operand_text(&self, dim: Dim) -> String {
        match self.sole_atom(dim) {
            Some(atom) => self.factor_text(atom),
            None if dim.constant().is_some_and(|number| number >= 0) => self.sum_text(dim),
            None => format!("({})", self.sum_text(dim)),
        }
    }
}
