//! One element of a small tensor, and arithmetic that is exact or unknown.

use crate::ir::DType;
use crate::ops::{Binary, Unary};
use crate::shape::dim::{Dim, Dims};
use crate::weights::Element;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// An integer or a `bool`.
    Int(Dim),
    Float(f64),
    /// A float that was computed from symbolic sizes.
    Ratio(Dim, Dim),
}

impl Scalar {
    pub const UNKNOWN: Self = Self::Int(Dim::UNKNOWN);

    pub fn of(element: &Element) -> Self {
        match *element {
            Element::Float(value) => Self::Float(value.into()),
            Element::Double(value) => Self::Float(value),
            _ => Self::Int(element.to_i64().into()),
        }
    }

    /// The value, if it is a whole number.
    pub fn dim(self) -> Dim {
        self.ratio()
            .filter(|&(_, denominator)| denominator == 1)
            .map_or(Dim::UNKNOWN, |(numerator, _)| numerator)
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Float(value) = self {
            Some(value)
        } else {
            self.dim().constant().map(|value| value as f64)
        }
    }

    /// A float counts only if it has so few bits that float32 multiplies a size by it without
    /// rounding.
    pub fn ratio(self) -> Option<(Dim, Dim)> {
        match self {
            Self::Int(value) => Some((value.known()?, Dim::ONE)),
            Self::Ratio(numerator, denominator) => Some((numerator.known()?, denominator.known()?)),
            Self::Float(value) if value.fract() == 0.0 && value.abs() < 1e15 => {
                Some(((value as i64).into(), Dim::ONE))
            }
            Self::Float(value) => (1..=12).map(|bits| 1_i64 << bits).find_map(|denominator| {
                let numerator = value * denominator as f64;
                (numerator.fract() == 0.0 && numerator.abs() < 1024.0)
                    .then(|| ((numerator as i64).into(), denominator.into()))
            }),
        }
    }

    pub fn is_true(self, d: &Dims) -> Option<bool> {
        if let Self::Float(value) = self {
            Some(value != 0.0)
        } else {
            d.equal(self.ratio()?.0, Dim::ZERO).map(|zero| !zero)
        }
    }

    /// 1 where it is true and 0 where it is not, which may depend on the sizes.
    pub fn condition(self, d: &Dims) -> Dim {
        match (self, self.ratio()) {
            (Self::Float(value), _) => i64::from(value != 0.0).into(),
            (_, Some((value, _))) if d.is_condition(value) => value,
            (_, Some((value, _))) => d.when_unequal(value, Dim::ZERO),
            (_, None) => Dim::UNKNOWN,
        }
    }

    pub fn cast(self, d: &Dims, to: DType) -> Self {
        match self {
            _ if to == DType::Bool => Self::Int(self.condition(d)),
            Self::Float(value)
                if to.is_integral()
                    && value.abs() < 9e18
                    && to.wrap(value as i64) == value as i64 =>
            {
                Self::Int((value as i64).into())
            }
            Self::Ratio(numerator, denominator) if to.is_integral() => {
                Self::Int(d.truncating_div(numerator, denominator)).stored_as(to)
            }
            Self::Int(_) if to.is_integral() => self.stored_as(to),
            _ if to.is_integral() => Self::UNKNOWN,
            Self::Int(value) => value
                .constant()
                .map_or(Self::Ratio(value, Dim::ONE), |value| {
                    Self::Float(value as f64)
                })
                .stored_as(to),
            _ => self.stored_as(to),
        }
    }

    /// Wraps or rounds as `dtype` would. A symbolic size is taken to fit 32 bits, but not fewer.
    pub fn stored_as(self, dtype: DType) -> Self {
        match self {
            Self::Int(value) if dtype.is_integral() => match value.constant() {
                Some(value) if dtype == DType::UInt64 && value < 0 => Self::UNKNOWN,
                Some(value) => Self::Int(dtype.wrap(value).into()),
                None if dtype == DType::Bool => self,
                None if dtype.is_signed_integer() && dtype.bits() >= 32 => self,
                None => Self::UNKNOWN,
            },
            Self::Float(value) if dtype.is_float() && dtype.bits() >= 16 => {
                Self::Float(dtype.round(value))
            }
            Self::Ratio(numerator, denominator) if dtype.is_float() && dtype.bits() >= 32 => {
                match (numerator.constant(), denominator.constant()) {
                    (Some(a), Some(b)) => Self::Float(dtype.round(a as f64 / b as f64)),
                    _ if numerator.is_known() && denominator.is_known() => self,
                    _ => Self::UNKNOWN,
                }
            }
            _ => Self::UNKNOWN,
        }
    }

    pub fn unary(self, d: &Dims, op: Unary) -> Option<Self> {
        Some(match (self, op) {
            (_, Unary::Not) => Self::Int(d.negated(self.condition(d))),
            (Self::Float(value), _) => Self::Float(op.apply(value)),
            (Self::Int(value), Unary::Neg) => Self::Int(d.neg(value)),
            (Self::Int(value), Unary::Abs) => Self::Int(d.max(value, d.neg(value))),
            (Self::Int(value), Unary::Relu) => Self::Int(d.max(value, 0)),
            (Self::Int(value), Unary::Sign) => Self::Int(d.max(d.min(value, 1), -1)),
            (Self::Ratio(a, b), Unary::Neg) => Self::Ratio(d.neg(a), b),
            (Self::Ratio(a, b), Unary::Floor) => Self::Ratio(d.floor_div(a, b), Dim::ONE),
            (Self::Ratio(a, b), Unary::Ceil) => Self::Ratio(d.ceil_div(a, b), Dim::ONE),
            (Self::Ratio(_, Dim::ONE), Unary::Round) => self,
            _ => return None,
        })
    }

    pub fn binary(self, d: &Dims, op: Binary, other: Self) -> Self {
        let conditions = || [self, other].map(|operand| operand.condition(d));
        match (op, self, other) {
            (Binary::And, ..) => Self::Int(d.product(&conditions())),
            (Binary::Or, ..) => {
                Self::Int(d.negated(d.product(&conditions().map(|holds| d.negated(holds)))))
            }
            (Binary::Xor, ..) => Self::Int(d.when_unequal(self.condition(d), other.condition(d))),
            (Binary::Greater, ..) => other.binary(d, Binary::Less, self),
            (Binary::GreaterOrEqual, ..) => other.binary(d, Binary::LessOrEqual, self),
            (Binary::Pow, Self::Int(a), _) => of_integers(d, op, a, other.dim()),
            (_, Self::Int(a), Self::Int(b)) => of_integers(d, op, a, b),
            _ => match (self.number(), other.number()) {
                (Some(a), Some(b)) => of_floats(op, a, b),
                _ => self
                    .ratio()
                    .zip(other.ratio())
                    .and_then(|(a, b)| of_ratios(d, op, a, b))
                    .unwrap_or(Self::UNKNOWN),
            },
        }
    }
}

fn of_integers(d: &Dims, op: Binary, a: Dim, b: Dim) -> Scalar {
    Scalar::Int(match op {
        Binary::Add => d.add(a, b),
        Binary::Sub => d.sub(a, b),
        Binary::Mul => d.mul(a, b),
        Binary::Div => d.truncating_div(a, b),
        Binary::Mod => d.rem(a, b),
        Binary::TruncatedMod if d.at_most(0, a) && d.at_most(0, b) => d.rem(a, b),
        Binary::TruncatedMod => d.sub(a, d.mul(b, d.truncating_div(a, b))),
        Binary::Pow => b
            .constant()
            .filter(|power| (0..64).contains(power))
            .map_or(Dim::UNKNOWN, |power| d.product(&vec![a; power as usize])),
        Binary::Min => d.min(a, b),
        Binary::Max => d.max(a, b),
        Binary::Equal => d.negated(d.when_unequal(a, b)),
        Binary::Less => d.when_less(a, b),
        Binary::LessOrEqual => d.negated(d.when_less(b, a)),
        _ => Dim::UNKNOWN,
    })
}

fn of_floats(op: Binary, a: f64, b: f64) -> Scalar {
    let result = op.on_floats(a, b);
    match op {
        // Floats have this remainder only with `fmod`, so the node is invalid.
        Binary::Mod => Scalar::UNKNOWN,
        _ if op.orderings().is_some() => Scalar::Int(i64::from(result != 0.0).into()),
        _ => Scalar::Float(result),
    }
}

/// One division rounds to the right side of every integer, but arithmetic on its rounded result may
/// not.
fn of_ratios(d: &Dims, op: Binary, (a, b): (Dim, Dim), (p, q): (Dim, Dim)) -> Option<Scalar> {
    let exact = |denominator: Dim| {
        denominator
            .constant()
            .is_some_and(|value| value > 0 && value.count_ones() == 1)
    };
    let shifts_by_integer = matches!(op, Binary::Add | Binary::Sub) && (b == 1 || q == 1);
    if !(exact(b) && exact(q) || shifts_by_integer) {
        return None;
    }
    let (numerator, denominator) = match op {
        Binary::Mul => (d.mul(a, p), d.mul(b, q)),
        Binary::Div => (d.mul(a, q), d.mul(b, p)),
        Binary::Pow if q == 1 => (
            of_integers(d, op, a, p).dim(),
            of_integers(d, op, b, p).dim(),
        ),
        Binary::Pow => return None,
        Binary::Equal | Binary::Less | Binary::LessOrEqual => {
            return Some(of_integers(d, op, d.mul(a, q), d.mul(p, b)));
        }
        _ => (
            of_integers(d, op, d.mul(a, q), d.mul(p, b)).dim(),
            d.mul(b, q),
        ),
    };
    let (numerator, denominator) = d.cancel(numerator, denominator);
    Some(Scalar::Ratio(numerator, denominator))
}
