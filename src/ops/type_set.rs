//! The types that a port or a kernel takes.

/// What holds the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Tensor,
    Sequence,
    OptionalTensor,
    OptionalSequence,
    /// A map, a sparse tensor or the like. Its elements are not told apart, and have the number 0.
    Other,
}

/// For each container, a bit for the number of each element type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeSet([u32; 5]);

impl TypeSet {
    /// As the tables spell it: `c02/c02`.
    pub(super) fn parse(text: &str) -> Self {
        let mut set = Self::default();
        for (mask, digits) in set.0.iter_mut().zip(text.split('/')) {
            *mask = u32::from_str_radix(digits, 16).unwrap_or(0);
        }
        set
    }

    pub fn mask(self, container: Container) -> u32 {
        self.0[container as usize]
    }

    pub fn contains(self, container: Container, element: i32) -> bool {
        self.mask(container) >> element & 1 == 1
    }

    pub fn elements(self, container: Container) -> impl Iterator<Item = i32> {
        (0..32).filter(move |&element| self.contains(container, element))
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|mask| mask.count_ones()).sum()
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }
}
