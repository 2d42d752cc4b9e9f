//! What the elementwise operators do to numbers. Shape inference and predictions both compute with
//! these.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Abs,
    Ceil,
    Exp,
    Floor,
    IsNaN,
    Log,
    Neg,
    Not,
    Reciprocal,
    Relu,
    Round,
    Sigmoid,
    Sign,
    Softplus,
    Sqrt,
    Tanh,
}

impl Unary {
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Abs => x.abs(),
            Self::Ceil => x.ceil(),
            Self::Exp => x.exp(),
            Self::Floor => x.floor(),
            Self::IsNaN => x.is_nan().into(),
            Self::Log => x.ln(),
            Self::Neg => -x,
            Self::Not => (x == 0.0).into(),
            Self::Reciprocal => x.recip(),
            Self::Relu if x < 0.0 => 0.0,
            Self::Relu => x,
            Self::Round => x.round_ties_even(),
            Self::Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Sign if x == 0.0 => 0.0,
            Self::Sign => x.signum(),
            Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Sqrt => x.sqrt(),
            Self::Tanh => x.tanh(),
        }
    }

    /// Whether its result is a whole number, whatever it is given.
    pub fn rounds(self) -> bool {
        matches!(self, Self::Ceil | Self::Floor | Self::Round | Self::Sign)
    }

    pub fn returns_bool(self) -> bool {
        matches!(self, Self::IsNaN | Self::Not)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    /// With the sign of the divisor.
    Mod,
    /// With the sign of the dividend.
    TruncatedMod,
    Pow,
    Min,
    Max,
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Xor,
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | Min | Max | Equal | And | Or | Xor)
    }

    /// The orderings for which a comparison holds. `None` if this is no comparison.
    pub fn orderings(self) -> Option<&'static [Ordering]> {
        Some(match self {
            Self::Equal => &[Ordering::Equal],
            Self::Less => &[Ordering::Less],
            Self::LessOrEqual => &[Ordering::Less, Ordering::Equal],
            Self::Greater => &[Ordering::Greater],
            Self::GreaterOrEqual => &[Ordering::Greater, Ordering::Equal],
            _ => return None,
        })
    }

    fn holds(self, order: Option<Ordering>) -> bool {
        self.orderings()
            .zip(order)
            .is_some_and(|(wanted, order)| wanted.contains(&order))
    }

    /// A truth value is 0 or 1. The minimum and the maximum pass a NaN on.
    #[inline]
    pub fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Mod => a - b * (a / b).floor(),
            Self::TruncatedMod => a % b,
            Self::Pow => a.powf(b),
            Self::Min if a > b || b.is_nan() => b,
            Self::Max if a < b || b.is_nan() => b,
            Self::Min | Self::Max => a,
            Self::And => (a != 0.0 && b != 0.0).into(),
            Self::Or => (a != 0.0 || b != 0.0).into(),
            Self::Xor => ((a != 0.0) != (b != 0.0)).into(),
            _ => self.holds(a.partial_cmp(&b)).into(),
        }
    }

    /// It wraps on overflow. `None` for a division by zero.
    #[inline]
    pub fn on_integers(self, a: i64, b: i64) -> Option<i64> {
        Some(match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a.checked_div(b)?,
            Self::Mod => match a.checked_rem(b)? {
                rest if rest != 0 && (rest < 0) != (b < 0) => rest + b,
                rest => rest,
            },
            Self::TruncatedMod => a.checked_rem(b)?,
            Self::Pow => (a as f64).powf(b as f64) as i64,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            _ => self.holds(Some(a.cmp(&b))).into(),
        })
    }
}
