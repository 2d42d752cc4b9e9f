//! Folds BatchNormalization, and other scaling by channel, into the layer before it.

use super::compute;
use super::facts::{Facts, result};
use super::pass::{PassContext, Simplification};
use crate::base::error::Result;
use crate::ir::{Attributes, DType, Node, Tensor, Value};
use crate::kernels::WideArray;
use crate::ops::Standard::{Add, BatchNormalization, Conv, ConvTranspose, Div, Gemm, Mul, Sub};
use crate::rewrite::plan::{WeightData, Wire};
use crate::weights::{TensorRef, encode};

/// A node whose result is linear in its weight, plus a bias for each channel.
struct Layer<'m> {
    node: Node<'m>,
    weight: Value<'m>,
    tensor: Tensor<'m>,
    dtype: DType,
    /// The weight's axis of output channels.
    axis: usize,
    channels: usize,
    /// A ConvTranspose has only the channels of one group along that axis.
    groups: usize,
}

/// `scale * x + shift`, by channel.
struct Scaling {
    scales: Vec<f64>,
    shifts: Vec<f64>,
}

impl Scaling {
    fn then(&self, next: &Self) -> Self {
        let scale = |at: usize| self.scales[at] * next.scales[at];
        let shift = |at: usize| self.shifts[at] * next.scales[at] + next.shifts[at];
        Self {
            scales: (0..self.scales.len()).map(scale).collect(),
            shifts: (0..self.shifts.len()).map(shift).collect(),
        }
    }

    fn changes_weight(&self) -> bool {
        self.scales.iter().any(|&scale| scale != 1.0)
    }
}

pub fn fuse(pass: &mut PassContext<'_, '_>) -> Result<()> {
    let facts = pass.facts;
    for layer in facts.nodes().filter_map(|node| Layer::of(facts, node)) {
        let (Some(mut total), Some(mut last)) = (layer.bias(facts), result(layer.node)) else {
            continue;
        };
        let mut fused = Vec::new();
        while let Some((reader, scaling)) = layer.scaling_of(facts, last)
            && let Some(next) = result(reader)
            && !facts.rounding_matters(next)
        {
            let joined = total.then(&scaling);
            let mut numbers = joined.scales.iter().chain(&joined.shifts);
            let is_finite = numbers.all(|&number| layer.dtype.round(number).is_finite());
            if !is_finite || joined.changes_weight() && !layer.weight.is_read_once() {
                break;
            }
            (total, last) = (joined, next);
            fused.push(reader);
        }
        // A weight that cannot be read stays as it is.
        let is_readable =
            || layer.tensor.open_external().is_ok() && layer.tensor.elements(0..1).is_ok();
        if !fused.is_empty() && is_readable() {
            layer.take(pass, &total, last)?;
            for node in fused {
                pass.wiring.plan.remove_node(node);
                pass.note(Simplification::FusedScaling);
            }
        }
    }
    Ok(())
}

impl<'m> Layer<'m> {
    fn of(facts: &Facts<'m>, node: Node<'m>) -> Option<Self> {
        let axis = match node.standard()? {
            _ if node.opset() < Some(7) => return None,
            Conv => 0,
            ConvTranspose => 1,
            Gemm => usize::from(!node.flag("transB")),
            _ => return None,
        };
        let weight = node.input_at(1)?;
        let tensor = facts
            .constant(weight)
            .filter(|tensor| tensor.dims().len() >= 2 && tensor.element_count() > Some(0))?;
        // Sixteen bits would round the new weights too coarsely.
        let dtype = tensor
            .dtype()
            .filter(|dtype| matches!(dtype, DType::Float32 | DType::Float64))?;
        let groups = match node.standard() {
            Some(ConvTranspose) => node.int_or("group", 1),
            _ => 1,
        };
        if groups < 1 || tensor.dims()[0] % groups != 0 {
            return None;
        }
        let channels = usize::try_from(tensor.dims()[axis].checked_mul(groups)?)
            .ok()
            .filter(|&channels| channels <= 1 << 20)?;
        Some(Self {
            node,
            weight,
            tensor,
            dtype,
            axis,
            channels,
            groups: groups as usize,
        })
    }

    /// A constant that broadcasts along the channels of the result, and along nothing else.
    fn by_channel(&self, facts: &Facts<'m>, value: Value<'m>) -> Option<Vec<f64>> {
        let dims = facts.constant(value)?.dims();
        let missing = self.tensor.dims().len().checked_sub(dims.len())?;
        let fits = |(axis, &size): (usize, &i64)| {
            size == 1 || axis + missing == 1 && size == self.channels as i64
        };
        if !dims.iter().enumerate().all(fits) {
            return None;
        }
        let numbers = facts.numbers(value)?;
        Some(numbers.into_iter().cycle().take(self.channels).collect())
    }

    fn vector(&self, facts: &Facts<'m>, value: Value<'m>) -> Option<Vec<f64>> {
        facts
            .numbers(value)
            .filter(|numbers| numbers.len() == self.channels)
    }

    fn bias(&self, facts: &Facts<'m>) -> Option<Scaling> {
        let shifts = match self.node.input_at(2) {
            None => vec![0.0; self.channels],
            Some(bias) if self.node.standard() == Some(Gemm) => {
                let beta = self.node.float("beta").unwrap_or(1.0);
                let shifts = self.by_channel(facts, bias)?;
                shifts.into_iter().map(|shift| beta * shift).collect()
            }
            Some(bias) => self.vector(facts, bias)?,
        };
        Some(Scaling {
            scales: vec![1.0; self.channels],
            shifts,
        })
    }

    /// The only reader of `value`, if all that it does is scale.
    fn scaling_of(&self, facts: &Facts<'m>, value: Value<'m>) -> Option<(Node<'m>, Scaling)> {
        let (reader, slot) = value
            .consumers()
            .next()
            .filter(|(reader, _)| value.is_read_once() && reader.graph() == self.node.graph())?;
        let other = || self.by_channel(facts, reader.input_at(1_usize.checked_sub(slot)?)?);
        let ones = || vec![1.0; self.channels];
        let zeros = || vec![0.0; self.channels];
        let (scales, shifts) = match (reader.standard()?, slot) {
            (Add, _) => (ones(), other()?),
            (Mul, _) => (other()?, zeros()),
            (Sub, 0) => (ones(), other()?.into_iter().map(|shift| -shift).collect()),
            (Div, 0) => (other()?.into_iter().map(f64::recip).collect(), zeros()),
            (BatchNormalization, 0)
                if !reader.flag("training_mode") && reader.int_or("spatial", 1) == 1 =>
            {
                let [gains, biases, means, variances] =
                    [1, 2, 3, 4].map(|slot| self.vector(facts, reader.input_at(slot)?));
                let epsilon = reader.float("epsilon").unwrap_or(1e-5);
                let (gains, biases, means, variances) = (gains?, biases?, means?, variances?);
                let scale = |at: usize| gains[at] / (variances[at] + epsilon).sqrt();
                let shift = |at: usize| biases[at] - means[at] * scale(at);
                let channels = || 0..self.channels;
                (
                    channels().map(scale).collect(),
                    channels().map(shift).collect(),
                )
            }
            _ => return None,
        };
        Some((reader, Scaling { scales, shifts }))
    }

    /// Makes the layer return `last`, which is its old result with this scaling in place of its bias.
    fn take(
        &self,
        pass: &mut PassContext<'m, '_>,
        scaling: &Scaling,
        last: Value<'m>,
    ) -> Result<()> {
        if scaling.changes_weight() {
            let bytes = pass.spill.keep(self.tensor.byte_count(), |out| {
                self.write_scaled(&scaling.scales, out)
            })?;
            let data = WeightData::raw(self.dtype, self.tensor.dims(), bytes);
            self.overwrite(pass, self.weight, data);
        }
        let old_bias = self.node.input_at(2);
        if old_bias.is_some() || scaling.shifts.iter().any(|&shift| shift != 0.0) {
            let shifts = scaling.shifts.iter().copied();
            let shifts = WideArray::floats(self.dtype, vec![self.channels], shifts);
            let data = compute::encode(&shifts, pass.spill)?;
            let is_own = |bias: &Value<'_>| {
                let dims = bias.tensor().map(Tensor::dims);
                bias.is_read_once() && dims == Some(&[self.channels as i64])
            };
            match old_bias.filter(is_own) {
                Some(bias) => self.overwrite(pass, bias, data),
                None => {
                    let stem = format!("{}.bias", self.weight.name().trim_end_matches(".weight"));
                    let bias = pass.wiring.add_weight(self.node.graph(), &stem, data);
                    pass.wiring.plan.set_input(self.node, 2, bias);
                }
            }
            pass.wiring.plan.remove_attribute(self.node, "beta");
        }
        pass.wiring.unshadow(last);
        pass.wiring
            .plan
            .set_output(self.node, 0, Wire::Old(last.id()));
        Ok(())
    }

    fn overwrite(&self, pass: &mut PassContext<'m, '_>, weight: Value<'m>, data: WeightData) {
        pass.wiring.detach(weight);
        let plan = &mut pass.wiring.plan;
        plan.contents(weight.graph()).weights.remove(&weight.id());
        plan.store(weight, data);
    }

    fn write_scaled(&self, scales: &[f64], out: &mut dyn std::io::Write) -> Result<()> {
        let behind = self.tensor.dims()[self.axis + 1..].iter().product::<i64>() as usize;
        let before = self.tensor.dims()[..self.axis].iter().product::<i64>() as usize;
        let mut factors = scales
            .chunks(self.channels / self.groups)
            .flat_map(|group| std::iter::repeat_n(group, before / self.groups).flatten())
            .flat_map(|&scale| std::iter::repeat_n(scale, behind));
        let mut numbers = Vec::new();
        let mut bytes = Vec::new();
        TensorRef::Stored(self.tensor).try_for_each(|chunk| {
            chunk.numbers_into(&mut numbers);
            let scaled = numbers
                .iter()
                .zip(&mut factors)
                .map(|(number, factor)| number * factor);
            bytes.clear();
            encode(self.dtype, scaled, &mut bytes);
            out.write_all(&bytes)
        })
    }
}
