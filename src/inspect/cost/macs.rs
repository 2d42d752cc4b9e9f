//! The multiply-accumulates of one node. Biases and elementwise work are not counted.

use crate::base::index::wrapped;
use crate::ir::{Attributes, Node};
use crate::shape::Equation;
use crate::shape::ShapeView;
use crate::shape::dim::{Dim, Dims};

struct Operands<'a> {
    node: Node<'a>,
    shapes: ShapeView<'a>,
    d: &'a Dims,
}

impl<'a> Operands<'a> {
    fn input(&self, slot: usize) -> Option<&'a [Dim]> {
        self.shapes.fact(self.node.given(slot)?).shape.as_deref()
    }

    fn output(&self) -> Option<&'a [Dim]> {
        self.shapes
            .fact(self.node.outputs().next()?.value())
            .shape
            .as_deref()
    }

    fn size(&self, slot: usize, axis: i64) -> Option<Dim> {
        self.input(slot)
            .and_then(|shape| Some(shape[wrapped(axis, shape.len())?]))
    }

    fn past(&self, slot: usize) -> Option<Dim> {
        self.node
            .given(slot)
            .map_or(Some(Dim::ZERO), |_| self.size(slot, -2))
    }

    /// The length of keys whose heads are packed into the last axis, or are an axis before the length.
    fn length(&self, slot: usize) -> Option<Dim> {
        self.size(slot, if self.input(slot)?.len() == 4 { 2 } else { 1 })
    }

    /// Each element of the output is a sum of this many products.
    fn per_output(&self, terms: Dim) -> Option<Dim> {
        Some(self.d.mul(self.d.product(self.output()?), terms))
    }

    /// Each query meets every key, and each output sums over every value.
    fn attention(&self, query_elements: Dim, keys: Dim) -> Option<Dim> {
        Some(
            self.d
                .add(self.d.mul(query_elements, keys), self.per_output(keys)?),
        )
    }

    fn einsum(&self) -> Option<Dim> {
        let Equation { operands, result } =
            Equation::parse(self.node.attribute("equation")?.value().text()?);
        let kept: std::collections::BTreeSet<_> = result.letters().collect();
        let mut summed = std::collections::BTreeMap::new();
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

    fn macs(&self) -> Option<Dim> {
        let d = self.d;
        let count = |slot| Some(self.d.product(self.input(slot)?));
        let per_filter = |slot| Some(d.product(self.input(slot)?.get(1..)?));
        let leading = |slot| Some(d.product(self.input(slot)?.get(..2)?));
        let flag = |name| self.node.int(name).unwrap_or(0) != 0;
        match (
            self.node.operator().dialect.unwrap_or(self.node.domain()),
            self.node.op_type(),
        ) {
            ("paddle", "conv2d" | "depthwise_conv2d") => self.per_output(per_filter(1)?),
            ("paddle", "conv2d_transpose") => Some(d.mul(count(0)?, per_filter(1)?)),
            ("paddle", "fc" | "mul") => {
                Some(d.mul(
                    count(0)?,
                    d.product(
                        self.output()?.get(
                            self.output()?.len().checked_sub(
                                self.input(1)?.len().checked_sub(
                                    self.node.int("y_num_col_dims").unwrap_or(1) as usize,
                                )?,
                            )?..,
                        )?,
                    ),
                ))
            }
            ("paddle", "matmul" | "matmul_v2") => self.per_output(self.size(
                0,
                if (flag("trans_x") || flag("transpose_X")) && self.input(0)?.len() > 1 {
                    -2
                } else {
                    -1
                },
            )?),
            ("paddle", "rnn") => {
                let matrices = self
                    .node
                    .input("WeightList")
                    .map(|weight| self.shapes.fact(weight).sizes())
                    .filter(|sizes| sizes.len() == 2);
                Some(d.mul(leading(0)?, d.sum(matrices.map(|sizes| d.product(sizes)))))
            }

            (
                _,
                "Gemm"
                | "FusedGemm"
                | "QGemm"
                | "FusedMatMul"
                | "FusedMatMulActivation"
                | "TransposeMatMul",
            ) if flag("transA") => self.per_output(self.size(
                0,
                if flag("transBatchA") || self.input(0)?.len() == 1 {
                    0
                } else {
                    -2
                },
            )?),
            (_, op) if op.contains("MatMul") || op.contains("Gemm") => {
                self.per_output(self.size(0, -1)?)
            }
            (_, "Conv" | "FusedConv" | "ConvInteger" | "DeformConv" | "CausalConvWithState") => {
                self.per_output(per_filter(1)?)
            }
            (_, "QLinearConv") => self.per_output(per_filter(3)?),
            (_, "ConvTranspose") => Some(d.mul(count(0)?, per_filter(1)?)),
            (_, "Einsum") => self.einsum(),
            (_, "RNN" | "GRU" | "LSTM" | "DynamicQuantizeLSTM") => {
                Some(d.mul(leading(0)?, d.add(count(1)?, count(2)?)))
            }
            (_, "LinearClassifier" | "LinearRegressor") => Some(d.mul(
                self.size(0, 0)?,
                self.node.attribute("coefficients")?.value().floats()?.len() as i64,
            )),
            ("", "Attention") => self.attention(count(0)?, d.add(self.past(4)?, self.length(1)?)),
            (_, "FlexAttention") => self.attention(count(0)?, self.length(1)?),
            (_, op @ ("Attention" | "QAttention")) if !flag("past_present_share_buffer") => {
                let keys = d.add(
                    self.past(if op == "Attention" { 4 } else { 8 })?,
                    self.size(0, 1)?,
                );
                let query_width = d.floor_div(d.sub(self.size(1, 1)?, *self.output()?.last()?), 2);
                Some(d.add(
                    d.mul(leading(0)?, count(1)?),
                    self.attention(d.mul(leading(0)?, query_width), keys)?,
                ))
            }
            (_, "MultiHeadAttention") if self.node.given(1).is_none() => {
                self.attention(d.product(self.output()?), self.size(0, 1)?)
            }
            (_, "MultiHeadAttention") if self.node.given(8).is_none() => {
                self.attention(count(0)?, d.add(self.past(6)?, self.length(1)?))
            }
            (_, "GroupQueryAttention") => self.attention(
                d.product(self.output()?),
                self.shapes
                    .fact(self.node.outputs().nth(1)?.value())
                    .sizes()
                    .get(2)
                    .copied()?,
            ),
            (_, op) if op.contains("Attention") || op.contains("MoE") || op.starts_with("SVM") => {
                None
            }
            _ => Some(Dim::ZERO),
        }
    }
}

/// `None` if the operator does such work but it cannot be counted, or its shapes are unknown.
pub fn of_node<'a>(node: Node<'a>, shapes: ShapeView<'a>, d: &'a Dims) -> Option<Dim> {
    Operands { node, shapes, d }.macs()?.known()
}
