//! The multiply-accumulates of one node. Biases and elementwise work are not counted.

mod runtime;

use std::collections::{BTreeMap, BTreeSet};

use crate::base::index::wrapped;
use crate::ir::{Attributes, Node};
use crate::ops::{PADDLE, STANDARD};
use crate::shape::dim::{Dim, Dims};
use crate::shape::{Equation, Inference, ShapeView};

/// `None` if the operator does such work but it cannot be counted, or its shapes are unknown.
pub fn of_node<'a>(
    node: Node<'a>,
    inference: &'a Inference,
    shapes: ShapeView<'a>,
    d: &'a Dims,
) -> Option<Dim> {
    let o = Operands {
        node,
        inference,
        shapes,
        d,
    };
    let macs = match (node.rule_domain(), node.op_type()) {
        (PADDLE, _) => super::paddle::macs(node, shapes, d),

        (_, "MatMul" | "MatMulInteger" | "MatMulInteger16" | "MatMulIntegerToFloat")
        | (_, "QLinearMatMul" | "DynamicQuantizeMatMul" | "MatMulNBits" | "MatMulBnb4")
        | (_, "GroupedMatMul" | "GemmFastGelu") => o.product(),
        (_, "Gemm" | "FusedGemm" | "QGemm")
        | (_, "FusedMatMul" | "FusedMatMulActivation" | "TransposeMatMul") => o.gemm(),
        (_, "Conv" | "FusedConv" | "ConvInteger" | "DeformConv" | "CausalConvWithState") => {
            o.conv(1)
        }
        (_, "QLinearConv") => o.conv(3),
        (_, "ConvTranspose") => o.transposed_conv(),
        (_, "Einsum") => o.einsum(),
        (_, "RNN" | "GRU" | "LSTM" | "DynamicQuantizeLSTM") => o.recurrent(),
        (_, "LinearClassifier" | "LinearRegressor") => o.linear_model(),
        (STANDARD, "Attention") => o.attention_with_past(4),
        (_, "FlexAttention") => o.attention(o.count(0)?, o.length(1)?),
        (_, "Attention") => o.projected_attention(4),
        (_, "QAttention") => o.projected_attention(8),
        (_, "MultiHeadAttention") => o.multi_head_attention(),
        (_, "GroupQueryAttention") => o.group_query_attention(),
        (_, "LinearAttention") => o.linear_attention(),
        (_, "SVMClassifier" | "SVMRegressor") => o.support_vectors(),
        _ => o.of_other(),
    };
    macs?.known()
}

struct Operands<'a> {
    node: Node<'a>,
    inference: &'a Inference,
    shapes: ShapeView<'a>,
    d: &'a Dims,
}

impl<'a> Operands<'a> {
    fn has(&self, slot: usize) -> bool {
        self.node.input_at(slot).is_some()
    }

    /// The one integer that an input holds.
    fn number(&self, slot: usize) -> Option<Dim> {
        self.shapes
            .known_size(self.inference, self.node.input_at(slot)?)
    }

    fn input(&self, slot: usize) -> Option<&'a [Dim]> {
        self.shapes.fact(self.node.input_at(slot)?).shape.as_deref()
    }

    fn output(&self, slot: usize) -> Option<&'a [Dim]> {
        self.shapes
            .fact(self.node.outputs().nth(slot)?.value())
            .shape
            .as_deref()
    }

    fn size(&self, slot: usize, axis: i64) -> Option<Dim> {
        let shape = self.input(slot)?;
        Some(shape[wrapped(axis, shape.len())?])
    }

    fn count(&self, slot: usize) -> Option<Dim> {
        Some(self.d.product(self.input(slot)?))
    }

    fn output_count(&self) -> Option<Dim> {
        Some(self.d.product(self.output(0)?))
    }

    /// The batch times the length, in either order.
    fn steps(&self) -> Option<Dim> {
        Some(self.d.product(self.input(0)?.get(..2)?))
    }

    fn filter_size(&self, slot: usize) -> Option<Dim> {
        Some(self.d.product(self.input(slot)?.get(1..)?))
    }

    /// Each element of the output is a sum of this many products.
    fn per_output(&self, terms: Dim) -> Option<Dim> {
        Some(self.d.mul(self.output_count()?, terms))
    }

    fn product(&self) -> Option<Dim> {
        self.per_output(self.size(0, -1)?)
    }

    /// A product whose first operand may be transposed.
    fn gemm(&self) -> Option<Dim> {
        if !self.node.flag("transA") {
            return self.product();
        }
        let sums_first = self.node.flag("transBatchA") || self.input(0)?.len() == 1;
        self.per_output(self.size(0, if sums_first { 0 } else { -2 })?)
    }

    fn conv(&self, weight_slot: usize) -> Option<Dim> {
        self.per_output(self.filter_size(weight_slot)?)
    }

    fn transposed_conv(&self) -> Option<Dim> {
        Some(self.d.mul(self.count(0)?, self.filter_size(1)?))
    }

    fn recurrent(&self) -> Option<Dim> {
        let weights = self.d.add(self.count(1)?, self.count(2)?);
        Some(self.d.mul(self.steps()?, weights))
    }

    fn linear_model(&self) -> Option<Dim> {
        let coefficients = self.node.attribute_value("coefficients")?.floats()?;
        Some(self.d.mul(self.size(0, 0)?, coefficients.len() as i64))
    }

    /// Each row meets each support vector, and each coefficient weighs one of the results.
    fn support_vectors(&self) -> Option<Dim> {
        let rows = match *self.input(0)? {
            [rows, _] => rows,
            _ => Dim::ONE,
        };
        let weights = self.node.list_len("support_vectors") + self.node.list_len("coefficients");
        Some(self.d.mul(rows, weights))
    }

    fn einsum(&self) -> Option<Dim> {
        let Equation { operands, result } = Equation::parse(self.node.text("equation")?);
        let kept: BTreeSet<_> = result.letters().collect();
        let mut summed = BTreeMap::new();
        for (slot, term) in operands.iter().enumerate() {
            let axes = (0..term.before.len() as i64).chain(-(term.after.len() as i64)..);
            for (letter, axis) in term
                .letters()
                .zip(axes)
                .filter(|(letter, _)| !kept.contains(letter))
            {
                let size = summed.entry(letter).or_insert(Dim::ONE);
                *size = self.d.max(*size, self.size(slot, axis)?);
            }
        }
        match operands.len() {
            1 => Some(Dim::ZERO),
            2 if summed.is_empty() => Some(Dim::ZERO),
            2 => self.per_output(self.d.product(&summed.into_values().collect::<Vec<_>>())),
            // The cost depends on the order in which a runtime contracts them.
            _ => None,
        }
    }

    fn past(&self, slot: usize) -> Option<Dim> {
        self.node
            .input_at(slot)
            .map_or(Some(Dim::ZERO), |_| self.size(slot, -2))
    }

    /// The length of keys whose heads are packed into the last axis, or are an axis before the
    /// length.
    fn length(&self, slot: usize) -> Option<Dim> {
        self.size(slot, if self.input(slot)?.len() == 4 { 2 } else { 1 })
    }

    /// Each query meets every key, and each output sums over every value.
    fn attention(&self, query_elements: Dim, keys: Dim) -> Option<Dim> {
        let scores = self.d.mul(query_elements, keys);
        Some(self.d.add(scores, self.per_output(keys)?))
    }

    fn attention_with_past(&self, past_slot: usize) -> Option<Dim> {
        self.attention(
            self.count(0)?,
            self.d.add(self.past(past_slot)?, self.length(1)?),
        )
    }

    /// Attention that makes its own queries, keys and values with one product.
    fn projected_attention(&self, past_slot: usize) -> Option<Dim> {
        let d = self.d;
        // An input tells how much of a shared buffer is in use.
        let past = if self.node.flag("past_present_share_buffer") {
            self.number(6)?
        } else {
            self.past(past_slot)?
        };
        let keys = d.add(past, self.size(0, 1)?);
        let query_width = d.floor_div(d.sub(self.size(1, 1)?, *self.output(0)?.last()?), 2);
        let projection = d.mul(self.steps()?, self.count(1)?);
        Some(d.add(
            projection,
            self.attention(d.mul(self.steps()?, query_width), keys)?,
        ))
    }

    fn multi_head_attention(&self) -> Option<Dim> {
        let is_packed = self.node.input_at(1).is_none();
        let shares_buffer = self.has(6) && self.has(8);
        match (is_packed, shares_buffer) {
            (true, _) => self.attention(self.output_count()?, self.size(0, 1)?),
            (false, false) => self.attention_with_past(6),
            (false, true) => {
                self.attention(self.count(0)?, self.d.add(self.number(8)?, self.length(1)?))
            }
        }
    }

    fn linear_attention(&self) -> Option<Dim> {
        let key_size = self
            .d
            .floor_div(self.size(0, -1)?, self.node.int("q_num_heads"));
        self.through_state(key_size, self.count(2)?)
    }

    /// Each value is written into a state by its key, and each output is read from it by a query.
    /// The delta rules first read what the state holds for that key.
    fn through_state(&self, key_size: Dim, values: Dim) -> Option<Dim> {
        let passes = match self.node.text("update_rule") {
            Some("linear" | "gated") => 1,
            _ => 2,
        };
        let updates = self.d.product(&[values, key_size, passes.into()]);
        Some(self.d.add(updates, self.per_output(key_size)?))
    }

    /// The cache may be a buffer that is longer than the keys in use.
    fn group_query_attention(&self) -> Option<Dim> {
        let total = self.number(6);
        self.attention(
            self.output_count()?,
            total.or_else(|| self.output(1)?.get(2).copied())?,
        )
    }
}
