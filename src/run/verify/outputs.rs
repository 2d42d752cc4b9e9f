//! Whether a rewritten model returns what the original does.

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::array::Array;
use super::datum::Datum;
use crate::base::text::rounded;
use crate::ir::{DType, Graph, Model, Node, Value, ValueId};
use crate::rewrite::simplify::draws_random_numbers;

/// Of the largest magnitude in an output, by which floats may differ.
const TOLERANCE: f64 = 1e-4;
/// The same for a model with floats of 16 bits.
const HALF_TOLERANCE: f64 = 1e-2;

/// A value of the main graph that an edit has given another name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Renamed {
    pub old: String,
    pub new: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Checked {
    pub output: String,
    pub outcome: Outcome,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Outcome {
    /// With the largest difference.
    Agrees(f64),
    /// In this way.
    Differs(String),
    /// It is random, or no tensor.
    NotCompared,
}

/// The values of the main graph that random numbers go into.
fn random_values(model: &Model) -> HashSet<ValueId> {
    let in_functions = model
        .functions()
        .any(|function| function.walk().nodes().any(draws_random_numbers));
    let draws =
        |node: Node<'_>| draws_random_numbers(node) || in_functions && node.function().is_some();
    let mut random = HashSet::new();
    for node in model
        .main_graph()
        .execution_order()
        .iter()
        .map(|&id| model.node(id))
    {
        let mut inner = node.subgraphs().flat_map(|graph| graph.walk().nodes());
        if draws(node) || inner.any(draws) || node.reads().any(|value| random.contains(&value.id()))
        {
            random.extend(node.writes().map(Value::id));
        }
    }
    random
}

fn last_name<'n>(first: &'n str, renames: &'n [Renamed]) -> &'n str {
    let step = |name, rename: &'n Renamed| {
        if name == rename.old {
            &*rename.new
        } else {
            name
        }
    };
    renames.iter().fold(first, step)
}

/// The outputs that both models have. `results` are those of each model in order.
pub fn outputs(
    models: [&Model; 2],
    results: &[Vec<Option<Datum>>; 2],
    renames: &[Renamed],
) -> Vec<Checked> {
    let is_half =
        |dtype: Option<DType>| dtype.is_some_and(|dtype| dtype.is_float() && dtype.bits() == 16);
    let has_halves = |graph: Graph<'_>| {
        graph
            .inputs()
            .any(|input| is_half(input.declared_type().and_then(|known| known.dtype())))
            || graph
                .model
                .weights()
                .any(|(_, tensor)| is_half(tensor.dtype()))
    };
    let is_coarse = models.iter().any(|model| has_halves(model.main_graph()));
    let random = random_values(models[0]);
    let mut checked = Vec::new();
    for (output, before) in models[0].main_graph().outputs().zip(&results[0]) {
        let mut others = models[1].main_graph().outputs().zip(&results[1]);
        let name = last_name(output.name(), renames);
        let Some((_, after)) = others.find(|(other, _)| other.name() == name) else {
            continue;
        };
        let outcome = match [before, after].map(|datum| datum.as_ref()?.array()) {
            [Some(before), Some(after)] if !random.contains(&output.id()) => compare(
                before,
                after,
                if is_coarse || is_half(Some(after.dtype)) {
                    HALF_TOLERANCE
                } else {
                    TOLERANCE
                },
            ),
            _ => Outcome::NotCompared,
        };
        checked.push(Checked {
            output: output.name().into(),
            outcome,
        });
    }
    checked
}

fn compare(before: &Array, after: &Array, tolerance: f64) -> Outcome {
    // An output that was given another type must still hold the same numbers.
    let is_text = |array: &Array| array.dtype == DType::String;
    if before.dims != after.dims || is_text(before) != is_text(after) {
        return Outcome::Differs(format!(
            "was {} and is {}",
            before.tensor_type(),
            after.tensor_type()
        ));
    }
    if before.dtype == after.dtype
        && before.bytes() == after.bytes()
        && before.strings() == after.strings()
    {
        return Outcome::Agrees(0.0);
    }
    let (mut scale, mut largest) = (0.0_f64, 0.0_f64);
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for range in before.chunks() {
        before.numbers_into(range.clone(), &mut old);
        after.numbers_into(range, &mut new);
        for (&old, &new) in old.iter().zip(&new) {
            scale = if old.is_finite() {
                scale.max(old.abs())
            } else {
                scale
            };
            if old != new && !(old.is_nan() && new.is_nan()) {
                largest = if (old - new).is_nan() {
                    f64::INFINITY
                } else {
                    largest.max((old - new).abs())
                };
            }
        }
    }
    match before.dtype {
        DType::String => Outcome::Differs("has other text".into()),
        _ if before.dtype != after.dtype && largest == 0.0 => Outcome::Agrees(0.0),
        dtype if dtype.is_float() && largest <= tolerance * scale => Outcome::Agrees(largest),
        _ => Outcome::Differs(format!(
            "differs by up to {}, where its largest element is {}",
            rounded(largest, 3),
            rounded(scale, 3)
        )),
    }
}
