//! Finds a threshold in a column's own units, by bisection through the steps before the trees.

use crate::ir::DType;

/// Two neighbouring values of a column that some split tells apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub below: f64,
    pub above: f64,
    /// The threshold as written is `above`.
    pub starts_above: bool,
}

impl Cut {
    pub fn threshold(self) -> f64 {
        if self.starts_above {
            self.above
        } else {
            self.below
        }
    }
}

/// The finite values of a type, numbered in order.
pub struct Scale(pub DType);

impl Scale {
    fn last(&self) -> i64 {
        match self.0 {
            DType::Float64 => f64::MAX.to_bits() as i64,
            dtype if dtype.is_float() => f32::MAX.to_bits().into(),
            _ => 1 << 53,
        }
    }

    fn value(&self, rank: i64) -> f64 {
        let magnitude = match self.0 {
            DType::Float64 => f64::from_bits(rank.unsigned_abs()),
            dtype if dtype.is_float() => {
                dtype.round(f32::from_bits(rank.unsigned_abs() as u32).into())
            }
            _ => rank.unsigned_abs() as f64,
        };
        if rank < 0 { -magnitude } else { magnitude }
    }

    /// Where a test that changes at most once does so.
    pub fn cut(&self, holds: impl Fn(f64) -> bool, starts_above: bool) -> Option<Cut> {
        let mut low = -self.last();
        let mut high = self.last();
        let at_low = holds(self.value(low));
        if at_low == holds(self.value(high)) {
            return None;
        }

        while low + 1 < high {
            let middle = low.midpoint(high);
            if holds(self.value(middle)) == at_low {
                low = middle;
            } else {
                high = middle;
            }
        }
        Some(Cut {
            below: self.value(low),
            above: self.value(high),
            starts_above,
        })
    }
}
