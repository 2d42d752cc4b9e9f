//! The kernels of ai.onnx.ml that compute.

use std::sync::Arc;

use super::encoders::Key;
use crate::base::error::{Error, Result};
use crate::ir::Attributes;
use crate::ir::DType::{self, Float32};
use crate::kernels::movement;
use crate::kernels::{Cell, Grouping, Lists, Operands, Outputs, WideArray, checked_count};
use crate::ops::{EnsembleKind, Property};
use crate::trees::ensemble::{Ensemble, Transform};
use crate::weights::Element;

fn label_array(labels: &[Element], picked: &[usize]) -> Result<WideArray> {
    Ok(WideArray::from_elements(None, vec![labels.len()], labels)?
        .taken(vec![picked.len()], picked))
}

pub fn ensemble(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let ensemble: &Arc<Ensemble> =
        o.prepare(|| Err(Error::unsupported("its trees are not loaded")))?;
    let (rows, width) = input.as_matrix();
    if width < ensemble.forest.width {
        return Err(Error::input(format!(
            "its trees read {} features, but it gets {width}",
            ensemble.forest.width
        )));
    }
    let shape = vec![rows, ensemble.head.targets];
    checked_count(&shape)?;
    let found = ensemble.evaluate(&input.features()?, rows, input.dtype);
    let is_unified = o.node.is(Property::Ensemble(EnsembleKind::Unified));
    let dtype = if is_unified { input.dtype } else { Float32 };
    let scores = WideArray::floats(dtype, shape, found.scores);
    if ensemble.head.labels.is_empty() {
        return Ok(vec![scores]);
    }
    let labels = label_array(&ensemble.head.returned_labels(), &found.labels)?;
    Ok(vec![labels, scores])
}

/// A list with one item for all columns, or one for each.
pub fn per_column<T: Clone>(
    list: Vec<T>,
    input: &WideArray,
    name: &str,
) -> Result<impl Iterator<Item = T> + use<T>> {
    let width = input.as_matrix().1;
    if list.len() != 1 && list.len() != width {
        return Err(Error::malformed(format!(
            "{name} has {} items for {width} columns",
            list.len()
        )));
    }
    Ok(list.into_iter().cycle())
}

/// Each element's offset and scale.
pub fn scaling(
    o: &Operands<'_>,
    input: &WideArray,
) -> Result<impl Iterator<Item = (f64, f64)> + use<>> {
    let list = |name| per_column(o.node.numbers(name)?, input, name);
    Ok(list("offset")?.zip(list("scale")?))
}

/// Doubles keep their precision until the result, and all else is float32 throughout.
pub fn scaled(value: f64, (offset, scale): (f64, f64), dtype: DType) -> f64 {
    let shifted = match dtype {
        DType::Float64 => value - offset,
        _ => Float32.round(value - offset),
    };
    Float32.round(shifted * scale)
}

pub fn scale(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let values = input.features()?;
    let pairs = values.iter().zip(scaling(o, input)?);
    let scaled = pairs.map(|(&value, by)| scaled(value, by, input.dtype));
    let shape = input.shape.clone();
    Ok(vec![WideArray::floats(Float32, shape, scaled)])
}

pub fn impute(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let node = o.node;
    let fillers = node.first_of(&["imputed_value_floats", "imputed_value_int64s"])?;
    let fillers = fillers.iter().map(Cell::of).collect();
    let replaced = if input.dtype.is_integral() {
        Cell::Int(node.int_or("replaced_value_int64", 0))
    } else {
        Cell::Float(node.float("replaced_value_float").unwrap_or(0.0))
    };
    let fill = |(cell, filler): (Cell, Cell)| {
        if Key::of(&cell) == Key::of(&replaced) {
            filler
        } else {
            cell
        }
    };
    let fillers = per_column(fillers, input, "the imputed value")?;
    Ok(vec![input.with_cells(input.cells().zip(fillers).map(fill))])
}

pub fn binarise(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let threshold = o.node.float("threshold").unwrap_or(0.0);
    let values = input.numbers()?;
    if values.iter().any(|value| value.is_nan()) {
        return Err(Error::input("Binarizer does not take a missing value"));
    }
    let bits = values.iter().map(|&value| f64::from(value > threshold));
    Ok(vec![input.with_floats(bits)])
}

pub fn normalise(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let norm = o.node.text("norm").unwrap_or("MAX");
    let mut values: Vec<_> = input.numbers()?.iter().map(|&value| value as f32).collect();
    for row in values.chunks_mut(input.as_matrix().1.max(1)) {
        let divisor: f32 = match norm {
            "MAX" => row.iter().copied().fold(f32::MIN, f32::max),
            "L1" => row.iter().map(|value| value.abs()).sum(),
            "L2" => row.iter().map(|value| value * value).sum(),
            _ => return Err(Error::malformed(format!("{norm} is no norm"))),
        };
        if divisor == 0.0 {
            continue;
        }
        for value in row {
            *value = if norm == "L2" {
                (*value * *value / divisor).sqrt().copysign(*value)
            } else {
                *value / divisor
            };
        }
    }
    let (shape, values) = (input.shape.clone(), values.into_iter().map(f64::from));
    Ok(vec![WideArray::floats(Float32, shape, values)])
}

/// Each input is cut, or filled with zeros, to its stated width.
pub fn vectorise(o: &Operands<'_>) -> Outputs {
    let mut parts = Vec::new();
    let inputs = o.all()?.into_iter();
    for (input, &wanted) in inputs.zip(&*o.node.integers("inputdimensions")?) {
        let (rows, width) = input.as_matrix();
        let wanted = wanted as usize;
        let values = input.numbers()?;
        let value = |at: usize| {
            if at % wanted < width {
                values[at / wanted * width + at % wanted]
            } else {
                0.0
            }
        };
        let values = (0..checked_count(&[rows, wanted])?).map(value);
        parts.push(WideArray::floats(Float32, vec![rows, wanted], values));
    }
    if parts.len() != o.inputs.len().max(1) {
        return Err(Error::malformed(
            "inputdimensions does not have a width for each input",
        ));
    }
    Ok(vec![movement::join(&parts.iter().collect::<Vec<_>>(), 1)?])
}

pub fn linear(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let node = o.node;
    let weights = node.numbers("coefficients")?;
    let intercepts = node.numbers("intercepts")?;
    let (rows, width) = input.as_matrix();
    let labels = node.first_of(&["classlabels_strings", "classlabels_ints"])?;
    let is_one_sided = labels.len() == 2 && weights.len() == width;
    let targets = match labels.len() {
        0 => node.int_or("targets", 1) as usize,
        _ if is_one_sided => 1,
        classes => classes,
    };
    if Some(weights.len()) != targets.checked_mul(width) || weights.is_empty() {
        return Err(Error::unsupported(format!(
            "predictions need one row of coefficients for each of its {targets} outputs"
        )));
    }
    checked_count(&[rows, targets])?;
    let transform = Transform::of(node)?;
    if is_one_sided && transform == Transform::Probit {
        return Err(Error::unsupported(
            "onnxruntime leaves its scores undefined under PROBIT, with one row of coefficients",
        ));
    }
    let mut scores = Vec::new();
    let mut picked = Vec::new();
    for row in input.features()?.chunks_exact(width) {
        let dot = |(target, weights): (usize, &[f64])| {
            row.iter().zip(weights).map(|(a, b)| a * b).sum::<f64>()
                + intercepts.get(target).unwrap_or(&0.0)
        };
        let mut line: Vec<_> = weights.chunks_exact(width).enumerate().map(dot).collect();
        if is_one_sided {
            let score = line[0];
            picked.push(usize::from(score > 0.0));
            if transform == Transform::Logistic {
                let mut pair = [-score, score];
                transform.apply(&mut pair);
                scores.extend(pair);
            } else {
                // onnxruntime takes the score for a probability, and leaves the transform out.
                scores.extend([1.0 - score, score]);
            }
            continue;
        }
        picked.push((0..targets).fold(0, |best, at| if line[at] > line[best] { at } else { best }));
        if targets > 1 || transform == Transform::Probit {
            transform.apply(&mut line);
        }
        scores.extend(line);
    }
    let scores = WideArray::floats(Float32, vec![rows, targets.max(labels.len())], scores);
    Ok(if labels.is_empty() {
        vec![scores]
    } else {
        vec![label_array(&labels, &picked)?, scores]
    })
}

pub fn zip_map(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let keys: &Arc<[String]> = o.prepare(|| {
        let labels = o
            .node
            .first_of(&["classlabels_strings", "classlabels_int64s"])?;
        Ok(labels.iter().map(Element::to_string).collect())
    })?;
    let scores = input.reshaped(vec![input.as_matrix().0, keys.len()])?;
    Ok(vec![scores.grouped(Grouping::Keys(keys.clone()))])
}
