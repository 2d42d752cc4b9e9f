//! Whether the outputs of one run of two models agree.

use serde::{Deserialize, Serialize};

use crate::base::text::{counted, rounded};
use crate::ir::{DType, Model, Type, ValueId};
use crate::run::datum::{Content, Datum};
use crate::run::engine::Engine;
use crate::weights::{Array, Distance};

/// How many elements the usual magnitude of an output is taken from.
const MAX_SAMPLED: usize = 1 << 16;
/// A negative number this many times larger than the output's highest is a mask's.
const MASK_FACTOR: f64 = 64.0;

/// A value of the main graph that an edit has given another name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Renamed {
    pub old: String,
    pub new: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Checked {
    /// The output in the original, and in the result.
    pub output: [ValueId; 2],
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// With the largest difference.
    Agrees(f64),
    /// With how it differs, in words.
    Differs(String),
    /// The output would look the same if the models differed.
    Inconclusive(Inconclusive),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Inconclusive {
    NotFinite,
    NearZero,
    Zero,
    Empty,
    Opaque,
}

impl Inconclusive {
    /// What the output is.
    pub fn words(self) -> &'static str {
        match self {
            Self::NotFinite => "all NaN or infinite",
            Self::NearZero => "too near 0 to tell a change from rounding",
            Self::Zero => "all 0",
            Self::Empty => "empty",
            Self::Opaque => "of a type that cannot be compared",
        }
    }
}

#[derive(Clone, Copy)]
struct Tolerance {
    /// A share of an element's own magnitude and the output's usual one together.
    relative: f64,
    /// What rounding leaves in a result near 0 of numbers near 1, as behind a Sigmoid.
    absolute: f64,
}

const SINGLE: Tolerance = Tolerance {
    relative: 1e-4,
    absolute: 1e-6,
};
const HALF: Tolerance = Tolerance {
    relative: 1e-2,
    absolute: 1e-4,
};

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

fn is_half(dtype: Option<DType>) -> bool {
    dtype.is_some_and(|dtype| dtype.is_float() && dtype.bits() == 16)
}

/// The outputs that both models have. `results` are those of each model in order.
pub fn check(
    models: [&Model; 2],
    results: &[Vec<Option<Datum>>; 2],
    renames: &[Renamed],
    engine: &dyn Engine,
) -> Vec<Checked> {
    let has_halves = |model: &&Model| {
        let mut inputs = model.main_graph().inputs();
        inputs.any(|input| is_half(input.declared_type().and_then(Type::dtype)))
            || model.weights().any(|(_, tensor)| is_half(tensor.dtype()))
    };
    let tolerance = if models.iter().any(has_halves) {
        HALF
    } else {
        SINGLE
    };
    let others = models[1].main_graph().outputs().zip(&results[1]);
    let others: hashbrown::HashMap<_, _> = others.map(|other| (other.0.name(), other)).collect();
    let mut checked = Vec::new();
    for (output, before) in models[0].main_graph().outputs().zip(&results[0]) {
        let Some(&(other, after)) = others.get(last_name(output.name(), renames)) else {
            continue;
        };
        let outcome = match before.as_ref().zip(after.as_ref()) {
            Some((before, after)) => contents(&before.content, &after.content, tolerance, engine),
            None => Outcome::Inconclusive(Inconclusive::Opaque),
        };
        checked.push(Checked {
            output: [output, other].map(|value| value.id()),
            outcome,
        });
    }
    checked
}

fn contents(
    before: &Content,
    after: &Content,
    tolerance: Tolerance,
    engine: &dyn Engine,
) -> Outcome {
    let (before, after) = match (before, after) {
        (Content::Array(before), Content::Array(after)) => return arrays(before, after, tolerance),
        (Content::Nothing(_), Content::Nothing(_)) => {
            return Outcome::Inconclusive(Inconclusive::Empty);
        }
        (Content::Opaque(before), Content::Opaque(after)) => (before, after),
        _ => return Outcome::Differs(format!("was {} and is {}", before.known(), after.known())),
    };
    let Some((before, after)) = engine.tensors_in(before).zip(engine.tensors_in(after)) else {
        return Outcome::Inconclusive(Inconclusive::Opaque);
    };
    if before.len() != after.len() {
        let had = counted(before.len(), "tensor");
        return Outcome::Differs(format!("held {had} and holds {}", after.len()));
    }
    let items = before.iter().zip(&after);
    let items = items.map(|(before, after)| arrays(before, after, tolerance));
    items.fold(Outcome::Inconclusive(Inconclusive::Empty), Outcome::and)
}

impl Outcome {
    /// What two comparisons of one output show together.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (differs @ Self::Differs(_), _) | (_, differs @ Self::Differs(_)) => differs,
            (Self::Agrees(one), Self::Agrees(other)) => Self::Agrees(one.max(other)),
            (agrees @ Self::Agrees(_), _) | (_, agrees @ Self::Agrees(_)) => agrees,
            (Self::Inconclusive(one), Self::Inconclusive(other)) => {
                Self::Inconclusive(one.min(other))
            }
        }
    }
}

/// The median magnitude of the elements that are neither 0 nor masked.
fn usual_magnitude(array: &Array) -> f64 {
    let stride = array.count().div_ceil(MAX_SAMPLED) | 1;
    let mut sample = Vec::new();
    let mut seen = 0;
    array.for_each_chunk(|numbers| {
        let picked = numbers
            .iter()
            .skip((stride - seen % stride) % stride)
            .step_by(stride);
        sample.extend(picked.filter(|number| number.is_normal()));
        seen += numbers.len();
    });
    let highest = sample.iter().copied().fold(f64::MIN, f64::max);
    sample.retain(|&number| number >= -MASK_FACTOR * highest.abs().max(1.0));
    let mut magnitudes: Vec<_> = sample.into_iter().map(f64::abs).collect();
    magnitudes.sort_unstable_by(f64::total_cmp);
    let middle = magnitudes.len().saturating_sub(1) / 2;
    magnitudes.get(middle).copied().unwrap_or(0.0)
}

fn arrays(before: &Array, after: &Array, tolerance: Tolerance) -> Outcome {
    // An output that was given another type must still hold the same numbers.
    let is_text = |array: &Array| array.dtype == DType::String;
    if before.dims != after.dims || is_text(before) != is_text(after) {
        return Outcome::Differs(format!(
            "was {} and is {}",
            before.tensor_type(),
            after.tensor_type()
        ));
    }
    if before.count() == 0 {
        return Outcome::Inconclusive(Inconclusive::Empty);
    }
    if before.strings() != after.strings() {
        return Outcome::Differs("has other text".into());
    }
    let tolerance = match after.dtype {
        _ if !before.dtype.is_float() => Tolerance {
            relative: 0.0,
            absolute: 0.0,
        },
        dtype if is_half(Some(dtype)) => HALF,
        _ => tolerance,
    };
    let usual = usual_magnitude(before);
    let mut highest = None::<f64>;
    let mut distance = Distance::default();
    let mut needs_floor = false;
    // The pair of elements that is furthest beyond its tolerance, and by how much.
    let mut worst = (0.0, [0.0; 2]);
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for range in before.chunks() {
        before.numbers_into(range.clone(), &mut old);
        after.numbers_into(range, &mut new);
        for (&old, &new) in old.iter().zip(&new) {
            if old.is_finite() {
                highest = Some(old.abs().max(highest.unwrap_or(0.0)));
            }
            let difference = distance.add(old, new);
            if difference == 0.0 {
                continue;
            }
            let excess = if difference.is_finite() {
                difference - tolerance.relative * (old.abs() + usual)
            } else {
                f64::INFINITY
            };
            needs_floor |= excess > 0.0;
            if excess - tolerance.absolute > worst.0 {
                worst = (excess - tolerance.absolute, [old, new]);
            }
        }
    }
    // Doubles do not tell all large integers apart.
    let has_other_bits = before.dtype == after.dtype && before.bytes() != after.bytes();
    if worst.0 > 0.0 {
        let [old, new] = worst.1.map(|number| rounded(number, 6));
        return Outcome::Differs(format!(
            "differs by up to {}: an element that was {old} is {new}",
            rounded(distance.largest_difference(), 3)
        ));
    }
    if before.dtype.is_integral() && has_other_bits {
        return Outcome::Differs("has other integers".into());
    }
    match highest {
        None if !is_text(before) => Outcome::Inconclusive(Inconclusive::NotFinite),
        Some(highest) if needs_floor && highest < 100.0 * tolerance.absolute => {
            Outcome::Inconclusive(Inconclusive::NearZero)
        }
        Some(0.0) if before.dtype.is_float() => Outcome::Inconclusive(Inconclusive::Zero),
        _ => Outcome::Agrees(distance.largest_difference()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(before: &[f64], after: &[f64]) -> Outcome {
        let array = |numbers: &[f64]| {
            let dims = vec![numbers.len() as i64];
            Array::of_numbers(DType::Float32, dims, numbers.iter().copied()).unwrap()
        };
        arrays(&array(before), &array(after), SINGLE)
    }

    #[test]
    fn a_mask_does_not_widen_the_tolerance() {
        for fill in [-1e3, -1e4, -1e9, -3.4e38, f64::NEG_INFINITY] {
            for masked in [1, 7] {
                let with = |first| [&[first, 0.25][..], &vec![fill; masked]].concat();
                let found = outcome(&with(0.5), &with(0.51));
                assert!(matches!(found, Outcome::Differs(_)), "{fill} {masked}");
                assert!(matches!(
                    outcome(&with(0.5), &with(0.50001)),
                    Outcome::Agrees(_)
                ));
            }
        }
    }

    #[test]
    fn large_elements_do_not_hide_a_change_in_small_ones() {
        let found = outcome(&[640.0, 0.01, 0.02], &[640.0, 0.0, 0.02]);
        assert!(matches!(found, Outcome::Differs(_)));
    }

    #[test]
    fn rounding_near_zero_is_no_difference_and_no_proof() {
        assert_eq!(
            outcome(&[6e-7, 1e-7], &[5e-7, 1e-7]),
            Outcome::Inconclusive(Inconclusive::NearZero)
        );
        assert!(matches!(
            outcome(&[6e-7, 0.5, 1e-7], &[5e-7, 0.5, 1e-7]),
            Outcome::Agrees(_)
        ));
        assert_eq!(outcome(&[6e-7], &[6e-7]), Outcome::Agrees(0.0));
    }

    #[test]
    fn nans_show_nothing_and_one_sided_ones_differ() {
        assert_eq!(
            outcome(&[f64::NAN], &[f64::NAN]),
            Outcome::Inconclusive(Inconclusive::NotFinite)
        );
        for pair in [[1.0, f64::NAN], [f64::NAN, 1.0], [f64::INFINITY, 1e38]] {
            assert!(matches!(
                outcome(&pair[..1], &pair[1..]),
                Outcome::Differs(_)
            ));
        }
    }
}
