//! The problems that show only in the weights' values.

use fearless_simd::{Level, dispatch};

use crate::base::problem::{Code, Severity};
use crate::base::text::{counted, grouped, rounded};
use crate::inspect::Progress;
use crate::inspect::dequantise::Numbers;
use crate::inspect::statistics::{Statistics, statistics};
use crate::ir::{DType, Format, Model, Problem, Storage, Tensor, Value};
use crate::weights::{Chunk, continue_if, number};

/// In float16, magnitudes from the first on become infinite, and those up to the second become
/// zero.
const HALF_OVERFLOW: f64 = 65520.0;
const HALF_UNDERFLOW: f64 = 1.0 / (1 << 25) as f64;
/// In a larger tensor, a few elements that round to zero are ordinary.
const SMALL_TENSOR: u64 = 16;

/// `None` if it was cancelled.
pub fn problems(model: &Model, progress: Progress<'_>) -> Option<Vec<Problem>> {
    let tensors = model.weights().map(|(_, tensor)| tensor);
    let total: f64 = tensors.map(|tensor| tensor.byte_count() as f64).sum();
    let mut found = Vec::new();
    let mut done = 0.0;
    // Absent external data is a structural finding.
    let weights = model.weights();
    for (value, tensor) in weights.filter(|(_, tensor)| tensor.open_external().is_ok()) {
        let problem = |code, severity, message| Problem::at_value(code, severity, value, message);
        let bytes = tensor.byte_count() as f64;
        let count = tensor.element_count().unwrap_or(1);
        let outcome = match tensor.dtype() {
            Some(dtype) if dtype.is_float() || dtype.is_complex() => {
                let progress = |share| progress((done + share * bytes) / total);
                if is_ordinary(tensor, dtype, &progress)? {
                    Ok(None)
                } else {
                    let statistics = statistics(Numbers::of(tensor, None), &progress);
                    statistics.transpose()?.map(Some)
                }
            }
            // Any bit pattern is a good integer, so it is enough that the last one is there.
            _ => tensor
                .elements(count.saturating_sub(1)..count)
                .map(|_| None),
        };
        match outcome {
            Ok(None) => {}
            Ok(Some(statistics)) => {
                found.extend(non_finite(value, &statistics));
                found.extend(half_range(value, tensor, &statistics));
            }
            Err(error) if model.source.check_unchanged().is_err() => {
                let message = format!("This and the later weights were not checked: {error}.");
                found.push(problem(Code::UncheckedWeights, Severity::Warning, message));
                break;
            }
            Err(error) => {
                let message = format!(
                    "Cannot read {}: {error}. Export or download the model again.",
                    value.name()
                );
                found.push(problem(Code::UnreadableWeight, Severity::Error, message));
            }
        }
        found.extend(surplus(value, tensor));
        done += bytes;
    }
    Some(found)
}

/// onnxruntime drops a weight that nothing reads before it looks at its data.
fn surplus(value: Value<'_>, tensor: Tensor<'_>) -> Option<Problem> {
    let is_used = value.consumers().len() > 0 || value.is_output();
    (is_used && value.model.format() == Format::Onnx && tensor.has_surplus()).then(|| {
        let message = format!(
            "{} holds more data than its type, {}, has room for. Correct its shape or its data.",
            value.name(),
            tensor.tensor_type()
        );
        Problem::at_value(Code::UnreadableWeight, Severity::Error, value, message)
    })
}

/// The bits of the greatest magnitude. Those of floats are in the same order as the numbers, with
/// NaN last.
#[inline(always)]
fn greatest_bits(dtype: DType, bytes: &[u8]) -> u32 {
    match dtype {
        DType::Float32 => bytes.as_chunks().0.iter().fold(0, |most, &bits| {
            most.max(u32::from_le_bytes(bits) & 0x7fff_ffff)
        }),
        _ => bytes
            .as_chunks()
            .0
            .iter()
            .fold(0, |most, &bits| most.max(u16::from_le_bytes(bits) & 0x7fff))
            .into(),
    }
}

/// Nearly every weight has nothing to report, which its greatest magnitude shows as fast as it can
/// be read. `None` if it was cancelled.
fn is_ordinary(tensor: Tensor<'_>, dtype: DType, progress: Progress<'_>) -> Option<bool> {
    let count = tensor.element_count().unwrap_or(0);
    let is_sparse = matches!(tensor.storage(), Storage::Sparse { .. });
    if count <= SMALL_TENSOR
        || is_sparse
        || !matches!(dtype, DType::Float32 | DType::Float16 | DType::BFloat16)
    {
        return Some(false);
    }
    let level = Level::new();
    let mut greatest = 0;
    let mut done = 0;
    let mut wanted = true;
    let read = tensor.read(0..count, &mut |chunk| {
        if let Chunk::Numbers(_, bytes) = chunk {
            greatest = dispatch!(level, _ => greatest_bits(dtype, bytes)).max(greatest);
            done += bytes.len();
        }
        wanted = progress(done as f64 / tensor.byte_count() as f64);
        continue_if(wanted)
    });
    let greatest = number(dtype, &greatest.to_le_bytes())
        .to_f64()
        .unwrap_or(f64::NAN);
    wanted.then_some(
        read.is_ok() && (greatest == 0.0 || HALF_UNDERFLOW < greatest && greatest < HALF_OVERFLOW),
    )
}

fn non_finite(value: Value<'_>, of: &Statistics) -> Option<Problem> {
    let name = value.name();
    let count = of.finite + of.nans + of.infinities;
    let (severity, message) = match (of.nans, of.infinities) {
        (0, 0) => return None,
        (0, infinities) => (
            Severity::Note,
            format!(
                "{name} is infinite in {} of {}. That is usual in a mask or a bound; in a trained \
                 weight, check the training run.",
                grouped(infinities),
                counted(count as usize, "element")
            ),
        ),
        _ if count == 1 => (
            Severity::Warning,
            format!("{name} is NaN. Check that it is meant as a marker for missing values."),
        ),
        (nans, _) => (
            Severity::Error,
            format!(
                "{name} is NaN in {} of {}, which spreads to all that they touch. Export from a \
                 sound checkpoint.",
                grouped(nans),
                counted(count as usize, "element")
            ),
        ),
    };
    let problem = Problem::at_value(Code::NonFiniteWeight, severity, value, message);
    Some(problem)
}

fn half_range(value: Value<'_>, tensor: Tensor<'_>, of: &Statistics) -> Option<Problem> {
    let is_wide = matches!(
        tensor.dtype()?,
        DType::Float32 | DType::Float64 | DType::BFloat16
    );
    if !is_wide || of.finite == 0 {
        return None;
    }
    let largest = if -of.min > of.max { of.min } else { of.max };
    let (severity, number, fate) = if largest.abs() >= HALF_OVERFLOW {
        (Severity::Warning, largest, "infinite")
    } else if of.tiniest <= HALF_UNDERFLOW
        && (of.finite <= SMALL_TENSOR || largest.abs() <= HALF_UNDERFLOW)
    {
        (Severity::Note, of.tiniest, "zero")
    } else {
        return None;
    };
    let message = format!(
        "{} holds {}, which is {fate} in float16. Before converting, clamp it or keep its readers \
         in float32.",
        value.name(),
        rounded(number, 3)
    );
    Some(Problem::at_value(Code::Fp16Range, severity, value, message))
}
