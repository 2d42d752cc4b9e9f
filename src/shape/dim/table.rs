//! Storage and interning.

use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::Dim;
use super::bounds::Bounds;

/// An expression with more symbols, numbers and operators than this is unknown instead.
pub const MAX_COMPLEXITY: u32 = 200;

pub type AtomId = u32;
pub type Factors = SmallVec<[AtomId; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// Sorted, and repeated for powers.
    pub factors: Factors,
    pub coefficient: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    Named(Arc<str>),
    /// A size that depends on data, numbered from 1.
    Fresh(u32),
    Apply(Operation, Dim, Dim),
}

#[derive(Clone)]
pub struct AtomData {
    pub atom: Atom,
    pub bounds: Bounds,
    complexity: u32,
    newest_fresh: u32,
}

#[derive(Clone)]
struct Expression {
    terms: Arc<[Term]>,
    complexity: u32,
    newest_fresh: u32,
}

/// The expressions behind [`Dim`]s, for reading.
#[derive(Clone, Default)]
pub struct Table {
    expressions: Vec<Expression>,
    pub(super) atoms: Vec<AtomData>,
    /// The number by which a fresh symbol is shown, where that does not follow from its age.
    numbers: HashMap<u32, u32>,
    numbers_taken: u32,
}

impl Table {
    pub(super) fn expression_count(&self) -> usize {
        self.expressions.len()
    }

    /// Sorted from the highest degree down, so a constant comes last.
    pub(super) fn terms(&self, dim: Dim) -> Arc<[Term]> {
        match (dim.expression(), dim.constant()) {
            (Some(index), _) => self.expressions[index].terms.clone(),
            (_, None | Some(0)) => Arc::default(),
            (_, Some(coefficient)) => Arc::new([Term {
                factors: Factors::new(),
                coefficient,
            }]),
        }
    }

    pub fn complexity(&self, dim: Dim) -> u32 {
        dim.expression()
            .map_or(1, |index| self.expressions[index].complexity)
    }

    /// The highest number among the fresh symbols in `dim`; 0 if it has none.
    pub fn newest_fresh(&self, dim: Dim) -> u32 {
        dim.expression()
            .map_or(0, |index| self.expressions[index].newest_fresh)
    }

    /// What the `nth` fresh symbol is shown as.
    pub fn number(&self, nth: u32) -> u32 {
        self.numbers
            .get(&nth)
            .copied()
            .unwrap_or(self.numbers_taken.saturating_add(nth))
    }

    pub fn mentions(&self, dim: Dim, name: &str) -> bool {
        self.has_symbol(
            dim,
            &|atom| matches!(atom, Atom::Named(named) if **named == *name),
        )
    }

    pub(super) fn has_symbol(&self, dim: Dim, is_sought: &dyn Fn(&Atom) -> bool) -> bool {
        let in_atom = |&atom: &AtomId| match &self.atoms[atom as usize].atom {
            &Atom::Apply(_, left, right) => {
                self.has_symbol(left, is_sought) || self.has_symbol(right, is_sought)
            }
            symbol => is_sought(symbol),
        };
        dim.expression().is_some_and(|index| {
            self.expressions[index]
                .terms
                .iter()
                .flat_map(|term| &term.factors)
                .any(in_atom)
        })
    }
}

#[derive(Default)]
struct Lookup {
    expressions: HashMap<Arc<[Term]>, Dim>,
    atoms: HashMap<Atom, AtomId>,
    fresh_count: u32,
}

/// Makes and simplifies expressions. Methods take `&self`, so that calls can nest.
#[derive(Default)]
pub struct Dims {
    pub(super) table: RefCell<Table>,
    lookup: RefCell<Lookup>,
    results: RefCell<HashMap<(Operation, Dim, Dim), Dim>>,
}

impl Dims {
    /// Goes on computing with the sizes of a finished table.
    pub fn resume(table: &Table) -> Self {
        let expressions = table.expressions.iter().enumerate();
        let atoms = || table.atoms.iter();
        let lookup = Lookup {
            expressions: expressions
                .map(|(index, expression)| (expression.terms.clone(), Dim::from_expression(index)))
                .collect(),
            atoms: atoms().map(|data| data.atom.clone()).zip(0..).collect(),
            fresh_count: atoms().map(|data| data.newest_fresh).max().unwrap_or(0),
        };
        Self {
            table: table.clone().into(),
            lookup: lookup.into(),
            results: RefCell::default(),
        }
    }

    pub fn into_table(self) -> Table {
        self.table.into_inner()
    }

    /// No expression can be made while this is held, so it does not leave the module.
    pub fn table(&self) -> std::cell::Ref<'_, Table> {
        self.table.borrow()
    }

    pub fn complexity(&self, dim: Dim) -> u32 {
        self.table().complexity(dim)
    }

    pub fn newest_fresh(&self, dim: Dim) -> u32 {
        self.table().newest_fresh(dim)
    }

    /// A named axis. It is taken to be at least 1.
    pub fn symbol(&self, name: &str) -> Dim {
        self.atom(Atom::Named(name.into()))
    }

    /// A size that equals no other. It may be 0.
    pub fn fresh(&self) -> Dim {
        self.lookup.borrow_mut().fresh_count += 1;
        self.atom(Atom::Fresh(self.fresh_count()))
    }

    pub fn is_fresh(&self, dim: Dim) -> bool {
        self.newest_fresh(dim) > 0 && matches!(self.as_atom(dim), Some(Atom::Fresh(_)))
    }

    pub fn renumber(&self, symbol: Dim, number: u32) {
        let nth = self.newest_fresh(symbol);
        self.table.borrow_mut().numbers.insert(nth, number);
    }

    /// Fresh symbols that are not [renumbered](Self::renumber) are shown by numbers above `taken`.
    pub fn number_from(&self, taken: u32) {
        self.table.borrow_mut().numbers_taken = taken;
    }

    pub fn fresh_count(&self) -> u32 {
        self.lookup.borrow().fresh_count
    }

    pub(super) fn terms(&self, dim: Dim) -> Arc<[Term]> {
        self.table().terms(dim)
    }

    pub(super) fn atom_at(&self, id: AtomId) -> Atom {
        self.table().atoms[id as usize].atom.clone()
    }

    /// Layers repeat, so nearly every symbolic operation has been done before.
    pub(super) fn memoised(
        &self,
        operation: Operation,
        left: Dim,
        right: Dim,
        work: impl FnOnce() -> Option<Dim>,
    ) -> Dim {
        if !left.is_known() || !right.is_known() {
            return Dim::UNKNOWN;
        }
        if let Some(&result) = self.results.borrow().get(&(operation, left, right)) {
            return result;
        }
        let result = work().unwrap_or(Dim::UNKNOWN);
        self.results
            .borrow_mut()
            .insert((operation, left, right), result);
        result
    }

    pub(super) fn atom(&self, atom: Atom) -> Dim {
        let known = self.lookup.borrow().atoms.get(&atom).copied();
        let id = match known {
            Some(id) => id,
            None => {
                let (complexity, newest_fresh) = match atom {
                    Atom::Apply(_, left, right) if !left.is_known() || !right.is_known() => {
                        return Dim::UNKNOWN;
                    }
                    Atom::Apply(_, left, right) => {
                        let table = self.table();
                        (
                            1 + table.complexity(left) + table.complexity(right),
                            table.newest_fresh(left).max(table.newest_fresh(right)),
                        )
                    }
                    Atom::Named(_) => (1, 0),
                    Atom::Fresh(number) => (1, number),
                };
                let bounds = self.atom_bounds(&atom);
                let id = self.table().atoms.len() as AtomId;
                self.lookup.borrow_mut().atoms.insert(atom.clone(), id);
                self.table.borrow_mut().atoms.push(AtomData {
                    atom,
                    bounds,
                    complexity,
                    newest_fresh,
                });
                id
            }
        };
        self.polynomial(vec![Term {
            factors: smallvec![id],
            coefficient: 1,
        }])
    }

    /// The sum of terms in any order.
    pub(super) fn polynomial(&self, mut terms: Vec<Term>) -> Dim {
        terms.sort_by(|a, b| {
            b.factors
                .len()
                .cmp(&a.factors.len())
                .then_with(|| a.factors.cmp(&b.factors))
        });
        let mut overflowed = false;
        terms.dedup_by(|term, kept| {
            let alike = term.factors == kept.factors;
            if alike {
                let (sum, overflow) = kept.coefficient.overflowing_add(term.coefficient);
                kept.coefficient = sum;
                overflowed = overflowed || overflow;
            }
            alike
        });
        terms.retain(|term| term.coefficient != 0);
        match terms.as_slice() {
            _ if overflowed => Dim::UNKNOWN,
            [] => Dim::ZERO,
            [term] if term.factors.is_empty() => term.coefficient.into(),
            _ => self.intern(terms),
        }
    }

    fn intern(&self, terms: Vec<Term>) -> Dim {
        let mut table = self.table.borrow_mut();
        let mut lookup = self.lookup.borrow_mut();
        if let Some(&dim) = lookup.expressions.get(terms.as_slice()) {
            return dim;
        }
        let atoms = || {
            terms
                .iter()
                .flat_map(|term| &term.factors)
                .map(|&atom| &table.atoms[atom as usize])
        };
        let complexity = terms.len() as u32 + atoms().map(|atom| atom.complexity).sum::<u32>();
        let newest_fresh = atoms().map(|atom| atom.newest_fresh).max().unwrap_or(0);
        // Leaving headroom in the coefficients lets every rule negate them freely.
        if complexity > MAX_COMPLEXITY
            || terms
                .iter()
                .any(|term| term.coefficient.unsigned_abs() > 1 << 52)
        {
            return Dim::UNKNOWN;
        }
        let terms: Arc<[Term]> = terms.into();
        let dim = Dim::from_expression(table.expressions.len());
        lookup.expressions.insert(terms.clone(), dim);
        table.expressions.push(Expression {
            terms,
            complexity,
            newest_fresh,
        });
        dim
    }
}
