//! Runs one node on constants.

use hashbrown::HashMap;

use super::facts::Facts;
use crate::base::error::Result;
use crate::base::index;
use crate::base::source::Spill;
use crate::ir::{DType, Node, Tensor, Value, ValueId};
use crate::kernels::{self, Operands, Prepared, WideArray};
use crate::ops::{Family, Standard};
use crate::rewrite::plan::WeightData;
use crate::shape::dim::Dim;
use crate::shape::{Scalar, is_reproducible};

/// The limit on an input or a result. Each element takes about 30 bytes while it is worked on.
const MAX_ELEMENTS: usize = 1 << 22;
/// The most multiplications in one product.
const MAX_WORK: usize = 1 << 26;
/// A longer sum of floats depends too much on the order in which it is added up.
const MAX_SUMMED: usize = 1 << 14;
/// Most kernels compute with doubles, which hold every integer below this.
const MAX_EXACT: u64 = 1 << 53;
/// Every float type holds the multiples of a half up to this.
const MAX_PLAIN: f64 = 128.0;

pub fn is_supported(dtype: DType) -> bool {
    match dtype {
        DType::UInt64 => false,
        _ if dtype.is_integral() => dtype.bits() >= 8,
        _ => dtype.is_float() && dtype.bits() >= 16,
    }
}

/// The sizes of a value that can be held in memory.
fn sizes(facts: &Facts<'_>, value: Value<'_>) -> Option<Vec<usize>> {
    facts.dtype(value).filter(|&dtype| is_supported(dtype))?;
    let size = |size: &Dim| usize::try_from(size.constant()?).ok();
    let sizes = facts.shape(value)?.iter().map(size);
    let sizes: Vec<_> = sizes.collect::<Option<_>>()?;
    let bulk = sizes
        .iter()
        .try_fold(1_usize, |bulk, &size| bulk.checked_mul(size.max(1)))?;
    (bulk <= MAX_ELEMENTS).then_some(sizes)
}

pub fn bytes(facts: &Facts<'_>, value: Value<'_>) -> Option<i64> {
    Some(index::count(&sizes(facts, value)?) as i64 * i64::from(facts.dtype(value)?.bits() / 8))
}

pub fn is_inferred(facts: &Facts<'_>, value: Value<'_>) -> bool {
    let is_number = |element: &Scalar| element.number().is_some();
    facts
        .elements(value)
        .is_some_and(|elements| elements.iter().all(is_number))
        && inferred(facts, value).is_some()
}

pub fn inferred(facts: &Facts<'_>, value: Value<'_>) -> Option<WideArray> {
    let elements = facts.elements(value)?;
    let dtype = facts.dtype(value)?;
    let shape = sizes(facts, value).filter(|shape| index::count(shape) == elements.len())?;
    if dtype.is_integral() {
        let integers: Option<Vec<_>> = elements.iter().map(|one| one.dim().constant()).collect();
        return Some(WideArray::ints(dtype, shape, integers?));
    }
    let numbers: Option<Vec<_>> = elements.iter().map(|one| one.number()).collect();
    Some(WideArray::floats(dtype, shape, numbers?))
}

/// Whether the node is one to compute, going by its operator, types and sizes.
pub fn is_possible(facts: &Facts<'_>, node: Node<'_>) -> bool {
    let counts = |values: &mut dyn Iterator<Item = Value<'_>>| {
        values
            .map(|value| Some(index::count(&sizes(facts, value)?)))
            .collect::<Option<Vec<_>>>()
    };
    // Before opset 7, `broadcast` lined operands up in another way.
    let is_legacy = node.has_attribute("broadcast");
    // Near 0 a LogSoftmax depends on the runtime's precision.
    if kernels::find(node).is_none() || is_legacy || node.standard() == Some(Standard::LogSoftmax) {
        return false;
    }
    let (Some(inputs), Some(outputs)) = (counts(&mut node.reads()), counts(&mut node.writes()))
    else {
        return false;
    };
    let (Some(&input), Some(&output), Some(first)) =
        (inputs.first(), outputs.first(), node.input_at(0))
    else {
        return false;
    };
    let summed = match node.op().family {
        Family::Layer => sizes(facts, first)
            .and_then(|shape| shape.last().copied())
            .unwrap_or(1),
        Family::Reduction => input / output.max(1),
        _ => 1,
    };
    let is_half = facts
        .dtype(first)
        .is_some_and(|dtype| dtype.is_float() && dtype.bits() < 32);
    summed * output <= MAX_WORK && summed <= if is_half { 1 } else { MAX_SUMMED }
}

pub fn read(tensor: Tensor<'_>) -> Option<WideArray> {
    WideArray::widened(&tensor.to_array().ok()?).ok()
}

/// Whether all elements are small multiples of a half, as in `Pow(64, 0.5)`.
fn needs_no_rounding(array: &WideArray) -> bool {
    let is_plain = |number: &f64| (2.0 * number).fract() == 0.0 && number.abs() <= MAX_PLAIN;
    !array.dtype.is_float() || array.numbers().is_ok_and(|all| all.iter().all(is_plain))
}

/// `None` unless the results are just what inference expects. `live` has the computed inputs.
pub fn run(
    facts: &Facts<'_>,
    node: Node<'_>,
    live: &HashMap<ValueId, WideArray>,
) -> Option<Vec<WideArray>> {
    let mut weights = HashMap::new();
    for value in node.reads().filter(|value| !live.contains_key(&value.id())) {
        weights.insert(value.id(), read(facts.constant(value)?)?);
    }
    let array = |id| live.get(id).or(weights.get(id));
    let mut inputs: Vec<_> = node.input_ids().iter().map(array).collect();
    // A running sum in the array's own type loses more than a runtime's sum of partial sums does.
    let summed = match inputs.first() {
        Some(&Some(first)) if node.op().family == Family::Reduction && first.dtype.is_float() => {
            Some(first)
        }
        _ => None,
    };
    let widened = summed.map(|array| WideArray {
        dtype: DType::Float64,
        ..array.clone()
    });
    if widened.is_some() {
        inputs[0] = widened.as_ref();
    }
    let operands = Operands {
        node,
        inputs,
        prepared: &Prepared::default(),
    };
    let mut results = kernels::find(node)?(&operands).ok()?;
    if let (Some(summed), Some(result)) = (summed, results.first_mut())
        && result.dtype.is_float()
    {
        let numbers = result.numbers().ok()?.into_owned();
        *result = WideArray::floats(summed.dtype, result.shape.clone(), numbers);
    }

    let is_exact = |array: &WideArray| {
        array.integers().map_or(true, |all| {
            all.iter().all(|item| item.unsigned_abs() < MAX_EXACT)
        })
    };
    let all = operands.inputs.iter().flatten().copied().chain(&results);
    if node.op().family != Family::Movement && !all.clone().all(is_exact) {
        return None;
    }
    let may_differ = |(value, array): (Value<'_>, &WideArray)| {
        !is_reproducible(node, array.dtype) && facts.rounding_matters(value)
    };
    if node.writes().zip(&results).any(may_differ) && !all.clone().all(needs_no_rounding) {
        return None;
    }
    let mut results = results.into_iter();
    let mut kept = Vec::new();
    for value in node.outputs().map(|port| port.value()) {
        let array = results.next()?;
        if !value.is_skipped() {
            if array.dtype != facts.dtype(value)? || array.shape != sizes(facts, value)? {
                return None;
            }

            kept.push(array);
        }
    }
    Some(kept)
}

/// A large array waits in the spill file.
pub fn encode(array: &WideArray, spill: &mut Spill) -> Result<WeightData> {
    let array = array.narrowed()?;
    let bytes = array.bytes();
    let kept = spill.keep(bytes.len() as u64, |out| Ok(out.write_all(bytes)?))?;
    Ok(WeightData::raw(array.dtype, &array.dims, kept))
}
