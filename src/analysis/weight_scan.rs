//! The problems that show only in the weights' values.

use super::Progress;
use super::statistics::{Statistics, statistics};
use crate::ir::{DType, Model, Tensor, Value};
use crate::problem::{Problem, Severity};
use crate::text::{counted, grouped, rounded};

/// In float16, magnitudes from the first on become infinite, and those up to the second become zero.
const HALF_OVERFLOW: f64 = 65520.0;
const HALF_UNDERFLOW: f64 = 1.0 / (1 << 25) as f64;
/// In a larger tensor, a few elements that round to zero are ordinary.
const SMALL_TENSOR: u64 = 16;

/// `None` if it was cancelled.
pub fn problems(model: &Model, progress: Progress<'_>) -> Option<Vec<Problem>> {
    let total: f64 = model.weights().map(|(_, tensor)| tensor.byte_count() as f64).sum();
    let (mut found, mut done) = (Vec::new(), 0.0);
    // Absent external data is a structural finding.
    for (value, tensor) in model.weights().filter(|(_, tensor)| tensor.open_external().is_ok()) {
        let bytes = tensor.byte_count() as f64;
        let count = tensor.element_count().unwrap_or(1);
        let outcome = match tensor.dtype().filter(|dtype| dtype.is_float() || dtype.is_complex()) {
            Some(_) => {
                statistics(tensor, None, &|share| progress((done + share * bytes) / total)).transpose()?.map(Some)
            }
            // Any bit pattern is a good integer, so it is enough that the last one is there.
            None => tensor.elements(count.saturating_sub(1)..count).map(|_| None),
        };
        match outcome {
            Ok(None) => {}
            Ok(Some(statistics)) => {
                found.extend(non_finite(value, &statistics).into_iter().chain(half_range(value, tensor, &statistics)))
            }
            Err(error) => {
                let message = format!("Cannot read {}: {error}. Export or download the model again.", value.name());
                found.push(Problem::at_value("unreadable-weight", Severity::Error, value, message));
            }
        }
        done += bytes;
    }
    Some(found)
}

fn non_finite(value: Value<'_>, of: &Statistics) -> Option<Problem> {
    let (name, count) = (value.name(), of.finite + of.nans + of.infinities);
    let (severity, message) = match (of.nans, of.infinities) {
        (0, 0) => return None,
        (0, infinities) => (
            Severity::Note,
            format!(
                "{name} is infinite in {} of {}. That is usual in a mask or a bound; in a trained weight, check the training run.",
                grouped(infinities),
                counted(count as usize, "element")
            ),
        ),
        _ if count == 1 => {
            (Severity::Warning, format!("{name} is NaN. Check that it is meant as a marker for missing values."))
        }
        (nans, _) => (
            Severity::Error,
            format!(
                "{name} is NaN in {} of {}, which spreads to all that they touch. Export from a sound checkpoint.",
                grouped(nans),
                counted(count as usize, "element")
            ),
        ),
    };
    Some(Problem::at_value("non-finite-weight", severity, value, message))
}

fn half_range(value: Value<'_>, tensor: Tensor<'_>, of: &Statistics) -> Option<Problem> {
    tensor
        .dtype()
        .filter(|dtype| matches!(dtype, DType::Float32 | DType::Float64 | DType::BFloat16) && of.finite > 0)?;
    let largest = if -of.min > of.max { of.min } else { of.max };
    let (severity, number, fate) = if largest.abs() >= HALF_OVERFLOW {
        (Severity::Warning, largest, "infinite")
    } else if of.tiniest <= HALF_UNDERFLOW && (of.finite <= SMALL_TENSOR || largest.abs() <= HALF_UNDERFLOW) {
        (Severity::Note, of.tiniest, "zero")
    } else {
        return None;
    };
    let message = format!(
        "{} holds {}, which is {fate} in float16. Before converting, clamp it or keep its readers in float32.",
        value.name(),
        rounded(number, 3)
    );
    Some(Problem::at_value("fp16-range", severity, value, message))
}
