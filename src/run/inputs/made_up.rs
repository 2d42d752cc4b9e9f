//! Seeded values with which a model runs: indices within their table, and masks of ones.

use super::roles::{self, Role};
use super::{Feed, Inputs, Source};
use crate::base::error::{Error, Result};
use crate::base::text::some_of;
use crate::ir::{DType, Type, Value};
use crate::shape::Shapes;
use crate::weights::{Array, count_of};

const SAMPLE_RATE: f64 = 16000.0;
/// Settings for which 1 changes nothing. A low speed makes speech very long.
const FACTORS: [&str; 3] = ["speed", "scale", "temperature"];
/// How far wide floats go on either side of 0.
const WIDE_REACH: f32 = 3.0;
const MAX_DIVISOR: u64 = 7;

/// What goes where neither a name nor a reader asks for anything in particular.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Values {
    #[default]
    Usual,
    /// Negative floats, padding and the other setting of a switch, for a second opinion.
    Wide,
    Ones,
    Zeros,
}

enum Recipe {
    /// These numbers, over and over.
    Cycle(Vec<f64>),
    /// From 0 up to 1. With no negative numbers, a root or a logarithm gives no NaN by our doing.
    Fractions,
    Signed,
    Integers(std::ops::Range<u64>),
    /// Along the last axis, starting again at this limit.
    Counting(u64),
    /// Ones, and zeros in the last quarter of each row.
    Padded,
}

fn all(number: f64) -> Recipe {
    Recipe::Cycle(vec![number])
}

/// The elements are of `dtype`, which may be narrower than the input's own.
pub fn feed(
    input: Value<'_>,
    dtype: DType,
    shapes: &Shapes,
    request: &Inputs,
    seed: u64,
) -> Result<Feed> {
    let known = shapes.type_of(input);
    let sizes = super::tensor_in(&known)
        .and_then(Type::shape)
        .ok_or_else(|| {
            Error::input(format!(
                "the model does not declare its shape; give --shape {}=DIMS",
                input.name()
            ))
        })?;
    let dims: Vec<_> = sizes
        .iter()
        .map(|size| size.fixed().unwrap_or(1) as i64)
        .collect();
    let count = count_of(&dims);
    let mut random = fastrand::Rng::with_seed(seed);
    let role = roles::of(input, shapes);
    if dtype == DType::String {
        let (texts, how) = match role {
            Some(Role::Category(texts)) => (texts, "categories that the model knows"),
            _ => (
                (b'a'..=b'z').map(|letter| vec![letter]).collect(),
                "random letters",
            ),
        };
        let strings = (0..count).map(|_| texts[random.usize(..texts.len())].clone());
        return Ok(Feed {
            array: Array::of_strings(dims, strings.collect()),
            source: Source::MadeUp(how.into()),
        });
    }
    let filling = request
        .fillings
        .iter()
        .find(|(name, _)| name == input.name());
    let recipe = match filling {
        Some(&(_, number)) => all(number as f64),
        None => recipe(input, dtype, count, role, request.values),
    };
    let row = dims.last().map_or(1, |&size| size as u64);
    let numbers = (0..count as u64).map(|index| match &recipe {
        Recipe::Cycle(numbers) => numbers[index as usize % numbers.len()],
        Recipe::Fractions => random.f32().into(),
        Recipe::Signed => ((2.0 * random.f32() - 1.0) * WIDE_REACH).into(),
        Recipe::Integers(range) => random.u64(range.clone()) as f64,
        Recipe::Counting(limit) => (index % row % limit) as f64,
        Recipe::Padded => (index % row < row - row / 4).into(),
    });
    let array = Array::of_numbers(dtype, dims, numbers).ok_or_else(|| {
        Error::unsupported(format!(
            "elements of {dtype} cannot be made up; give a .pb file"
        ))
    })?;
    let how = match recipe {
        _ if count == 0 => "empty".into(),
        Recipe::Cycle(numbers) => match *numbers {
            [number] if dtype == DType::Bool => format!("all {}", number != 0.0),
            [number] => format!("all {number}"),
            _ => some_of(numbers.iter().take(count)),
        },
        Recipe::Fractions => "random, from 0 to 1".into(),
        Recipe::Signed => format!("random, from -{WIDE_REACH} to {WIDE_REACH}"),
        Recipe::Integers(range) => format!("random, from {} to {}", range.start, range.end - 1),
        Recipe::Counting(_) => "0, 1, 2 and so on".into(),
        Recipe::Padded => "ones, then zeros for the last quarter".into(),
    };
    Ok(Feed {
        array,
        source: Source::MadeUp(how),
    })
}

fn recipe(
    input: Value<'_>,
    dtype: DType,
    count: usize,
    role: Option<Role>,
    values: Values,
) -> Recipe {
    let name = input.name().to_lowercase();
    let is_wide = values == Values::Wide;
    // The largest power of two that the type can count to.
    let capacity = 1_u64 << (dtype.bits() - u32::from(dtype.is_signed_integer())).min(62);
    match role {
        _ if name.contains("mask") && is_wide => return Recipe::Padded,
        _ if name.contains("mask") => return all(1.0),
        Some(Role::Exactly(numbers)) if !numbers.is_empty() => {
            return Recipe::Cycle(numbers.into_iter().map(|number| number as f64).collect());
        }
        Some(Role::Index(_)) if values == Values::Zeros => return all(0.0),
        Some(Role::Index(rows)) if name.contains("position") => return Recipe::Counting(rows),
        Some(Role::Index(1)) => return all(0.0),
        Some(Role::Index(rows)) => return Recipe::Integers(0..rows.min(capacity)),
        Some(Role::Ascending) => return Recipe::Counting(capacity),
        Some(Role::Divisor) if dtype.is_integral() && count > 1 => {
            return Recipe::Integers(1..capacity.min(MAX_DIVISOR + 1));
        }
        Some(Role::Divisor) if dtype.is_integral() => return all(1.0),
        _ => {}
    }
    if !dtype.is_integral() {
        return match values {
            _ if count == 1 && FACTORS.iter().any(|word| name.contains(word)) => all(1.0),
            Values::Usual => Recipe::Fractions,
            Values::Wide => Recipe::Signed,
            Values::Ones => all(1.0),
            Values::Zeros => all(0.0),
        };
    }
    let is_bool = dtype == DType::Bool;
    match values {
        _ if name == "sr" || name.contains("sample_rate") => all(SAMPLE_RATE),
        Values::Ones => all(1.0),
        Values::Zeros => all(0.0),
        // The cache is empty, so the branch that reads it cannot run.
        _ if is_bool && name.contains("cache") => all(0.0),
        _ if is_bool && count > 1 => Recipe::Integers(0..2),
        _ if is_bool => all(f64::from(!is_wide)),
        _ if name.contains("position") => Recipe::Counting(capacity),
        // A count or a length.
        _ if count == 1 || name.contains("len") => all(if is_wide { 3.0 } else { 1.0 }),
        _ if dtype.bits() <= 8 => Recipe::Integers(0..capacity),
        _ => Recipe::Integers(0..if is_wide { 8 } else { 2 }),
    }
}
