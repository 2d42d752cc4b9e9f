//! Puts sizes in the place of several named symbols at once, in every expression of a table.

use hashbrown::HashMap;

use super::table::Atom;
use super::{Dim, Dims, Table};

pub struct Substitution {
    /// The old table's expressions, followed by the new ones.
    pub table: Table,
    /// By old expression, what it has become.
    sizes: Vec<Dim>,
}

impl Substitution {
    /// `dims` must have been resumed from `old`, and hold the `values`.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn new(old: &Table, dims: Dims, values: &HashMap<&str, Dim>) -> Self {
        let mut sizes = Vec::new();
        // An expression is made of earlier ones only.
        for dim in (0..old.expression_count()).map(Dim::from_expression) {
            let of_atom = |atom: Atom| match atom {
                Atom::Named(name) if let Some(&value) = values.get(&*name) => value,
                Atom::Apply(operation, left, right) => {
                    dims.apply(operation, replaced(&sizes, left), replaced(&sizes, right))
                }
                other => dims.atom(other),
            };
            let size = dims.map_atoms(&old.terms(dim), of_atom);
            sizes.push(size);
        }
        Self {
            table: dims.into_table(),
            sizes,
        }
    }

    /// What a size of the old table has become.
    pub fn of(&self, dim: Dim) -> Dim {
        replaced(&self.sizes, dim)
    }
}

fn replaced(sizes: &[Dim], dim: Dim) -> Dim {
    dim.expression().map_or(dim, |index| sizes[index])
}
