//! Puts other sizes in the place of symbols.

use super::table::{Atom, Operation, Term};
use super::{Dim, Dims};

impl Dims {
    /// `dim` with `value` wherever it has `symbol`.
    pub fn substitute(&self, dim: Dim, symbol: Dim, value: Dim) -> Dim {
        if !self.contains(dim, symbol) {
            return dim;
        }
        let target = self.as_atom(symbol);
        let of_atom = |atom: Atom| match atom {
            _ if Some(&atom) == target.as_ref() => value,
            Atom::Apply(operation, left, right) => {
                let left = self.substitute(left, symbol, value);
                self.apply(operation, left, self.substitute(right, symbol, value))
            }
            _ => self.atom(atom),
        };
        self.map_atoms(&self.terms(dim), of_atom)
    }

    /// The sum of `terms`, with each atom replaced by the size that `of_atom` gives for it.
    pub(super) fn map_atoms(&self, terms: &[Term], of_atom: impl Fn(Atom) -> Dim) -> Dim {
        self.sum(terms.iter().map(|term| {
            let factors = term.factors.iter().map(|&id| of_atom(self.atom_at(id)));
            factors.fold(term.coefficient.into(), |product, factor| {
                self.mul(product, factor)
            })
        }))
    }

    pub fn contains(&self, dim: Dim, symbol: Dim) -> bool {
        let target = self.as_atom(symbol);
        target.is_some_and(|target| self.table().has_symbol(dim, &|atom| *atom == target))
    }

    /// Whether it has a fresh symbol newer than `outside`, other than those `allowed`.
    pub fn has_newer(&self, dim: Dim, outside: u32, allowed: &[Dim]) -> bool {
        let is_allowed = |number| allowed.iter().any(|&one| self.newest_fresh(one) == number);
        let is_newer = |atom: &Atom| matches!(*atom, Atom::Fresh(number) if number > outside && !is_allowed(number));
        self.table().has_symbol(dim, &is_newer)
    }

    pub(super) fn as_atom(&self, dim: Dim) -> Option<Atom> {
        match self.as_linear(dim)? {
            (atom, 1, 0) => Some(self.atom_at(atom)),
            _ => None,
        }
    }

    pub(super) fn apply(&self, operation: Operation, left: Dim, right: Dim) -> Dim {
        match operation {
            Operation::Add => self.add(left, right),
            Operation::Multiply => self.mul(left, right),
            Operation::Divide => self.floor_div(left, right),
            Operation::Remainder => self.rem(left, right),
            Operation::Min | Operation::Max => self.min_or_max(operation, left, right),
        }
    }
}
