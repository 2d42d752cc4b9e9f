//! Conditions on sizes. A condition is an expression that is 1 where it holds and 0 elsewhere.

use super::table::{Atom, Operation};
use super::{Dim, Dims};

impl Dims {
    pub fn when_less(&self, left: Dim, right: Dim) -> Dim {
        if self.less(left, right) {
            Dim::ONE
        } else if self.at_most(right, left) {
            Dim::ZERO
        } else {
            self.min(self.max(self.sub(right, left), 0), 1)
        }
    }

    pub fn when_unequal(&self, left: Dim, right: Dim) -> Dim {
        match self.equal(left, right) {
            Some(equal) => i64::from(!equal).into(),
            None => self.min(self.max(self.sub(left, right), self.sub(right, left)), 1),
        }
    }

    pub fn negated(&self, condition: Dim) -> Dim {
        self.sub(1, condition)
    }

    pub fn is_condition(&self, dim: Dim) -> bool {
        self.at_most(0, dim) && self.at_most(dim, 1)
    }

    /// An expression that is at least 1 exactly where the condition holds.
    pub fn margin(&self, condition: Dim) -> Dim {
        let unclamped = |condition| match self.as_clamp(condition)? {
            (Operation::Min, inner, Dim::ONE) => match self.as_clamp(inner) {
                Some((Operation::Max, margin, Dim::ZERO)) => Some(margin),
                _ => Some(inner),
            },
            _ => None,
        };
        let of_opposite = || Some(self.sub(1, unclamped(self.negated(condition))?));
        unclamped(condition)
            .or_else(of_opposite)
            .unwrap_or(condition)
    }

    pub fn provably_equal(&self, left: Dim, right: Dim) -> bool {
        self.at_most(left, right) && self.at_most(right, left)
    }

    /// `yes` where the condition holds and `no` elsewhere, as briefly as can be found.
    pub fn choose(&self, condition: Dim, yes: Dim, no: Dim) -> Dim {
        match condition {
            Dim::ONE => yes,
            Dim::ZERO => no,
            _ if yes == no => yes,
            _ => self
                .plain_choice(condition, yes, no)
                .or_else(|| self.plain_choice(self.negated(condition), no, yes))
                .unwrap_or_else(|| self.add(no, self.mul(condition, self.sub(yes, no)))),
        }
    }

    /// The choices that code makes to cap a size, or to pad it.
    fn plain_choice(&self, condition: Dim, yes: Dim, no: Dim) -> Option<Dim> {
        let margin = self.margin(condition).known()?;
        let gain = self.sub(yes, no).known()?;
        let loss = self.neg(gain);
        if gain == margin {
            return Some(self.max(yes, no));
        }
        if loss == margin {
            return Some(self.min(yes, no));
        }
        let excess = self.max(margin, 0);
        if self.provably_equal(gain, excess) || self.provably_equal(loss, excess) {
            return Some(yes);
        }
        match self.as_atom(margin)? {
            Atom::Apply(Operation::Remainder, size, multiple)
                if self.less(0, multiple)
                    && self.provably_equal(gain, self.sub(multiple, margin)) =>
            {
                Some(self.add(no, self.rem(self.neg(size), multiple)))
            }
            _ => None,
        }
    }
}
