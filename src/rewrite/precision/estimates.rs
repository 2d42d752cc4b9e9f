//! How large a transformer's values can get, from its weights alone.
//!
//! A norm gives rows of a known length. The estimate follows a row that points exactly where the next
//! weight is strongest, as that of a special token may. Made-up inputs stay hundreds of times below it.

use hashbrown::HashMap;

use super::matrix::{Matrix, further, reach};
use crate::base::error::Result;
use crate::ir::{Node, Value, ValueId};
use crate::ops::Standard::*;
use crate::ops::{Family, Property};
use crate::rewrite::builder::Known;
use crate::rewrite::retarget::nodes;

/// The magnitudes in a weight.
#[derive(Clone, Copy)]
pub struct Magnitudes {
    pub reach: f32,
    rms: f32,
    /// For the rows and for the columns: their count of elements, and the length of the longest.
    longest: [(usize, f32); 2],
}

impl Magnitudes {
    pub fn of(matrix: Matrix<'_>) -> Result<Self> {
        let (mut far, mut longest_row, mut columns) = (0.0, 0.0_f32, Vec::new());
        matrix.for_each_row(|_, row| {
            far = further(far, reach(row));
            columns.resize(row.len(), 0.0_f32);
            row.iter_mut()
                .zip(&mut columns)
                .for_each(|(number, column)| {
                    *number *= *number;
                    *column += *number;
                });
            longest_row = longest_row.max(row.iter().sum());
            Ok(())
        })?;
        Ok(Self {
            reach: far,
            rms: (columns.iter().sum::<f32>() / matrix.count() as f32).sqrt(),
            longest: [
                (matrix.columns, longest_row.sqrt()),
                (matrix.rows, reach(&columns).sqrt()),
            ],
        })
    }
}

#[derive(Clone, Copy)]
enum Extent {
    Weight(Magnitudes),
    /// A norm's result, with its root mean square.
    Normalised(f32),
    /// The length of a row, which one element may take up.
    Length(f32),
    /// What a norm divides by, and its reciprocal.
    Deviation,
    InverseDeviation,
}

use Extent::*;

impl Extent {
    fn times(self, factor: f32) -> Self {
        match self {
            Normalised(rms) => Normalised(rms * factor),
            Length(length) => Length(length * factor),
            other => other,
        }
    }
}

/// For the values between a norm and the next residual sum.
pub fn reaches(known: &Known<'_>, weights: &HashMap<ValueId, Magnitudes>) -> HashMap<ValueId, f32> {
    let mut sizes: HashMap<_, _> = weights.iter().map(|(&id, &of)| (id, Weight(of))).collect();
    for node in nodes(known.model).filter(|node| !node.is(Property::Constant)) {
        let operands = [0, 1].map(|slot| sizes.get(&node.input_at(slot)?.id()).copied());
        if let Some(size) = size_of(known, node, operands) {
            sizes.extend(node.writes().map(|result| (result.id(), size)));
        }
    }
    let length = |(id, size)| match size {
        // It is an upper bound, so a small one tells nothing.
        Length(length) => Some((id, length.max(1.0))),
        _ => None,
    };
    sizes.into_iter().filter_map(length).collect()
}

fn follows_a_reduction(value: Value<'_>) -> bool {
    let is_reduced = |value: Value<'_>| {
        value
            .producer()
            .is_some_and(|(node, _)| node.op().family == Family::Reduction)
    };
    is_reduced(value)
        || value
            .producer()
            .is_some_and(|(sum, _)| sum.reads().any(is_reduced))
}

fn size_of(known: &Known<'_>, node: Node<'_>, operands: [Option<Extent>; 2]) -> Option<Extent> {
    let family = node.op().family;
    Some(match (node.standard(), operands) {
        (Some(BatchNormalization | InstanceNormalization), _) => return None,
        (_, [_, Some(Weight(gain))]) if family == Family::Reduction => Normalised(gain.rms),
        (Some(Sqrt), _) if follows_a_reduction(node.input_at(0)?) => Deviation,
        (Some(Reciprocal), [Some(Deviation), _])
        | (Some(Div), [Some(Weight(_)), Some(Deviation)]) => InverseDeviation,
        (Some(Div), [_, Some(Deviation)])
        | (Some(Mul), [_, Some(InverseDeviation)] | [Some(InverseDeviation), _]) => Normalised(1.0),
        (Some(Erf | Sigmoid | Softmax | Tanh), _) => Length(1.0),
        (Some(Div), [Some(size), Some(Weight(divisor))]) => size.times(divisor.rms.recip()),
        (Some(Mul), [Some(size), Some(Weight(factor))] | [Some(Weight(factor)), Some(size)]) => {
            size.times(factor.rms)
        }
        (Some(Mul | MatMul), [Some(Length(a)), Some(Length(b))]) => Length(a * b),
        // The other factor is a rotation, a gate or a mask.
        (Some(Mul), [Some(size @ Length(_)), None] | [None, Some(size @ Length(_))]) => size,
        (Some(Add), [Some(Length(a)), Some(Length(b))]) => Length(a.hypot(b)),
        (Some(Add), [Some(size), Some(Weight(bias))] | [Some(Weight(bias)), Some(size)]) => {
            match size {
                Normalised(rms) => Normalised(rms.hypot(bias.rms)),
                Length(length) => Length(length.hypot(bias.rms)),
                _ => return None,
            }
        }
        (Some(MatMul | Gemm), [Some(size), Some(Weight(weight))]) => {
            let channels = known.shape(node.input_at(0)?)?.last()?.constant()? as usize;
            let lengths = weight
                .longest
                .iter()
                .filter(|(count, _)| *count == channels);
            let gain = lengths.map(|&(_, length)| length).reduce(f32::max)?;
            match size {
                Normalised(rms) => Length(rms * (channels as f32).sqrt() * gain),
                Length(length) => Length(length * gain),
                _ => return None,
            }
        }
        (_, [Some(size), _])
            if matches!(family, Family::Movement | Family::Activation)
                || node.is(Property::Forwards) =>
        {
            size
        }
        _ => return None,
    })
}
