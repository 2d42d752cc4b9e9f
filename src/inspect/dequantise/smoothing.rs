//! A product's weight whose input channels were scaled against its input, before it was rounded.

use super::{WEIGHT_SUFFIX, floats};
use crate::ir::{Node, Value};
use crate::ops::Standard::{Mul, Reshape};
use crate::ops::{Family, Property};

/// A Transpose and a DequantizeLinear, or a DequantizeLinear, a QuantizeLinear and a Reshape.
const MAX_STEPS: usize = 4;

pub struct Smoothed {
    /// What each input channel is multiplied by. With 0, it is an outlier and goes another way.
    factors: Vec<f32>,
    /// The exact weights of the outliers, with a row for each.
    outliers: Vec<f32>,
}

fn first_reader(value: Value<'_>) -> Option<Node<'_>> {
    Some(
        value
            .consumers()
            .find(|(node, _)| !node.is(Property::LooksUp))?
            .0,
    )
}

impl Smoothed {
    /// For a weight with so many input and output channels.
    pub fn of(weight: Value<'_>, inputs: u64, outputs: u64) -> Option<Self> {
        let stem = weight.name().strip_suffix(WEIGHT_SUFFIX)?;
        let readers = std::iter::successors(first_reader(weight), |node| {
            first_reader(node.writes().next()?)
        });
        let product = readers
            .take(MAX_STEPS)
            .find(|node| node.op().family == Family::Layer)?;
        let before =
            |node: &Node<'_>| Some(weight.model.node(node.id()).input_at(0)?.producer()?.0);
        let rounds = |node: &Node<'_>| {
            node.is(Property::Quantises)
                || node.is(Property::Dequantises)
                || node.standard() == Some(Reshape)
        };
        let scaling = std::iter::successors(before(&product), before)
            .take(MAX_STEPS)
            .find(|node| !rounds(node))?;
        // The model's own scalings are no part of the weight.
        if scaling.standard() != Some(Mul) || !scaling.input_at(1)?.name().contains("_smoothing") {
            return None;
        }
        let factors =
            floats(scaling.input_at(1)?).filter(|factors| factors.len() as u64 == inputs)?;
        let count = factors.iter().filter(|&&factor| factor == 0.0).count();
        let outliers = match weight
            .model
            .values_named(&format!("{stem}_outliers"))
            .first()
        {
            Some(&rows) => floats(rows)?,
            None => Vec::new(),
        };
        (outliers.len() as u64 == count as u64 * outputs).then_some(Self { factors, outliers })
    }

    /// The weight that the original had, given the real value of its integer.
    pub fn undo(&self, input: usize, output: usize, real: f64) -> f64 {
        if self.factors[input] != 0.0 {
            return real * f64::from(self.factors[input]);
        }
        let [row, rows] = [&self.factors[..input], &self.factors]
            .map(|some| some.iter().filter(|&&factor| factor == 0.0).count());
        self.outliers[row * (self.outliers.len() / rows) + output].into()
    }
}
