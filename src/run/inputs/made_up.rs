//! Seeded values with which a model runs: indices within their table, and masks of ones.

use hashbrown::HashSet;

use super::{Feed, Source, dtype_of};
use crate::base::error::{Error, Result};
use crate::ir::{DType, Node, Value};
use crate::ops::{Family, Trait};
use crate::run::array::{Array, count_of};
use crate::shape::Shapes;

/// How many values away from an input its table is looked for.
const MAX_VALUES_SEARCHED: usize = 256;
const SAMPLE_RATE: f64 = 16000.0;
/// Settings for which 1 changes nothing. A low speed makes speech very long.
const FACTORS: [&str; 3] = ["speed", "scale", "temperature"];

enum Recipe {
    All(f64),
    /// From 0 up to 1. With no negative numbers, a root or a logarithm gives no NaN by our doing.
    Fractions,
    Below(u64),
    /// Along the last axis, starting again at this limit.
    Counting(u64),
}

pub fn feed(input: Value<'_>, shapes: &Shapes, seed: u64) -> Result<Feed> {
    let dtype = dtype_of(input)?;
    let known = shapes.type_of(input);
    let sizes = known.shape().ok_or_else(|| {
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
    if dtype == DType::String {
        let strings = (0..count).map(|_| vec![random.lowercase() as u8]);
        return Ok(Feed {
            array: Array::of_strings(dims, strings.collect()),
            source: Source::MadeUp("random letters".into()),
        });
    }
    let recipe = recipe(input, dtype, count, shapes);
    let row = dims.last().map_or(1, |&size| size as u64);
    let numbers = (0..count as u64).map(|index| match recipe {
        Recipe::All(number) => number,
        Recipe::Fractions => random.f32().into(),
        Recipe::Below(limit) => random.u64(..limit) as f64,
        Recipe::Counting(limit) => (index % row % limit) as f64,
    });
    let how = match recipe {
        _ if count == 0 => "empty".into(),
        Recipe::All(number) if dtype == DType::Bool => format!("all {}", number != 0.0),
        Recipe::All(number) => format!("all {number}"),
        Recipe::Fractions => "random, from 0 to 1".into(),
        Recipe::Below(limit) => format!("random, from 0 to {}", limit - 1),
        Recipe::Counting(_) => "0, 1, 2 and so on".into(),
    };
    let array = Array::of_numbers(dtype, dims, numbers).ok_or_else(|| {
        Error::unsupported(format!(
            "elements of {dtype} cannot be made up; give a .pb file"
        ))
    })?;
    Ok(Feed {
        array,
        source: Source::MadeUp(how),
    })
}

fn recipe(input: Value<'_>, dtype: DType, count: usize, shapes: &Shapes) -> Recipe {
    let name = input.name().to_lowercase();
    if name.contains("mask") {
        return Recipe::All(1.0);
    }
    if !dtype.is_integral() {
        let is_factor = count == 1 && FACTORS.iter().any(|word| name.contains(word));
        return if is_factor {
            Recipe::All(1.0)
        } else {
            Recipe::Fractions
        };
    }
    // The largest power of two that the type can count to.
    let capacity = 1_u64 << (dtype.bits() - u32::from(dtype.is_signed_integer())).min(62);
    match smallest_table(input, shapes) {
        // The cache is empty, so the branch that reads it cannot run.
        _ if dtype == DType::Bool && name.contains("cache") => Recipe::All(0.0),
        _ if dtype == DType::Bool && count > 1 => Recipe::Below(2),
        _ if dtype == DType::Bool => Recipe::All(1.0),
        rows if name.contains("position") => Recipe::Counting(rows.unwrap_or(capacity)),
        Some(1) => Recipe::All(0.0),
        Some(rows) => Recipe::Below(rows.min(capacity)),
        None if name == "sr" || name.contains("sample_rate") => Recipe::All(SAMPLE_RATE),
        // A count, a length or a divisor.
        None if count == 1 || name.contains("len") => Recipe::All(1.0),
        None if dtype.bits() <= 8 => Recipe::Below(capacity),
        None => Recipe::Below(2),
    }
}

/// The fewest rows of any table that `input` indexes, after being moved, cast or passed on.
fn smallest_table(input: Value<'_>, shapes: &Shapes) -> Option<u64> {
    let mut values = vec![input];
    let mut visited = HashSet::new();
    let mut tables = Vec::new();
    while let Some(value) = values.pop().filter(|_| visited.len() < MAX_VALUES_SEARCHED) {
        for (reader, slot) in value
            .consumers()
            .filter(|(reader, slot)| reader.op().reads_elements(*slot))
        {
            let passes_on = reader.op().family == Family::Movement || reader.is(Trait::Forwards);
            let onward: Vec<_> = match (rows_indexed(reader, slot, shapes), reader.function()) {
                (Some(rows), _) => {
                    tables.push(rows);
                    continue;
                }
                (None, Some(function)) => function
                    .body()
                    .formal_inputs()
                    .nth(slot)
                    .into_iter()
                    .collect(),
                (None, None) if passes_on => reader.writes().collect(),
                (None, None) => continue,
            };
            values.extend(
                onward
                    .into_iter()
                    .filter(|value| visited.insert(value.id())),
            );
        }
    }
    tables.into_iter().filter(|&rows| rows > 0).min()
}

fn rows_indexed(reader: Node<'_>, slot: usize, shapes: &Shapes) -> Option<u64> {
    let (table, axis) = if reader.is(Trait::LooksUp) && slot == 1 {
        let axis = reader.attribute("axis").and_then(|axis| axis.value().int());
        (reader.given(0)?, axis.unwrap_or(0))
    } else if reader.is(Trait::IndexesTable(slot)) {
        (reader.given(slot + 2)?, 0)
    } else {
        // Every axis that is not empty has the index 0.
        let port = reader.inputs().nth(slot)?.name()?;
        return port.ends_with("indices").then_some(1);
    };
    let known = shapes.type_of(table);
    let shape = known.shape()?;
    shape[crate::base::index::wrapped(axis, shape.len())?].fixed()
}
