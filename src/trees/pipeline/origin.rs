//! Where one of an ensemble's features comes from, and what has happened to it on the way.

use std::sync::Arc;

use super::ml;
use crate::ir::DType;
use crate::ops::Binary;
use crate::weights::Element;

/// Past this many steps an origin stops recording them.
const MAX_STEPS: usize = 16;

/// Whether a value is still in its column's own units after a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Units {
    Kept,
    Changed,
}

/// A monotonic change of a value.
#[derive(Clone, Copy)]
pub(super) enum MonotonicStep {
    Scale((f64, f64), DType),
    /// An operation with a constant on the right, in this type.
    Apply(Binary, f64, DType),
    Cast(DType),
    Binarise(f64),
}

/// Where one element comes from.
#[derive(Clone, Default)]
pub struct Origin {
    /// `None` if it depends on several columns, or on none.
    pub column: Option<usize>,
    /// The category that a one-hot feature stands for.
    pub category: Option<Element>,
    /// The category is one of the column's own values, and nothing else decides the feature.
    pub is_indicator: bool,
    /// The words that it counts in a text.
    pub term: Option<Arc<str>>,
    /// `None` once the value has changed in a way that cannot be followed.
    pub(super) steps: Option<Vec<MonotonicStep>>,
    /// The feature is no longer in the column's own units.
    pub changed: bool,
    /// The feature depends on no input at all.
    pub(super) constant: bool,
    /// While tracing: the element type at this point.
    pub(super) dtype: Option<DType>,
}

impl Origin {
    /// What a value of the column has become here, if it gets here by monotonic steps.
    pub fn forward(&self, value: f64) -> Option<f64> {
        let stored = |value: f64, dtype: DType| {
            if dtype.is_integral() {
                value.trunc()
            } else {
                dtype.round(value)
            }
        };
        let step = |value, step: &MonotonicStep| match *step {
            MonotonicStep::Scale(by, dtype) => ml::scaled(value, by, dtype),
            MonotonicStep::Binarise(threshold) => f64::from(value > threshold),
            MonotonicStep::Apply(op, constant, dtype) => {
                stored(op.on_floats(value, constant), dtype)
            }
            MonotonicStep::Cast(dtype) => stored(value, dtype),
        };
        Some(self.steps.as_ref()?.iter().fold(value, step))
    }

    /// Whether the value has at most been shifted and stretched.
    pub fn is_rescaled(&self) -> bool {
        let binarises = |step: &MonotonicStep| matches!(step, MonotonicStep::Binarise(_));
        matches!(&self.steps, Some(steps) if !steps.iter().any(binarises))
    }

    pub(super) fn then(&self, step: Option<MonotonicStep>, units: Units) -> Self {
        let steps = match (&self.steps, step) {
            (Some(steps), Some(step)) if steps.len() < MAX_STEPS => {
                Some([steps, &[step][..]].concat())
            }
            _ => None,
        };
        let dtype = step.map(|step| match step {
            MonotonicStep::Apply(.., dtype) | MonotonicStep::Cast(dtype) => dtype,
            _ => DType::Float32,
        });
        Self {
            steps,
            changed: self.changed || units == Units::Changed,
            dtype,
            ..self.clone()
        }
    }
}
