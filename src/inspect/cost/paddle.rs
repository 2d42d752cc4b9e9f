//! The multiply-accumulates of Paddle Lite's ops, whose operands go by port name.

use crate::ir::{Attributes, Node};
use crate::shape::ShapeView;
use crate::shape::dim::{Dim, Dims};

/// `None` if the op does such work but it cannot be counted, or its shapes are unknown.
pub fn macs<'a>(node: Node<'a>, shapes: ShapeView<'a>, d: &'a Dims) -> Option<Dim> {
    let o = Operands { node, shapes, d };
    match node.op_type() {
        "conv2d" | "conv3d" | "deformable_conv" | "depthwise_conv2d" => {
            o.per_output(o.filter_size()?)
        }
        "conv2d_transpose" | "depthwise_conv2d_transpose" => o.transposed_conv(),
        "fc" => o.flattened_product("Input", "W"),
        "mul" => o.flattened_product("X", "Y"),
        "matmul" => o.product(Some("transpose_X")),
        "matmul_v2" => o.product(Some("trans_x")),
        "bmm" => o.product(None),
        "rnn" => o.listed_recurrent(),
        "gru" | "gru_unit" | "lstm" => o.per_row("Input", o.count("Weight")?),
        "sequence_conv" => o.per_row("X", o.count("Filter")?),
        "search_fc" | "search_seq_fc" => o.per_row("X", o.count("W")?),
        "search_grnn" => o.per_row("X", d.add(o.count("Wi")?, o.count("Wh")?)),
        "fused_attention" => o.attention(),
        "correlation" => o.correlation(),
        "cos_sim" => o.count("X"),
        // Each coordinate is a row of the matrix times (x, y, 1).
        "affine_grid" => o.per_output(3.into()),
        // Their work depends on the lengths of the sequences.
        "match_matrix_tensor" | "search_aligned_mat_mul" | "var_conv_2d" => None,
        // Their weights are packed for one kernel, or their work depends on its algorithm.
        "inverse"
        | "sparse_conv2d"
        | "__xpu__multihead_cross_attn"
        | "__xpu__multihead_self_attn"
        | "__xpu__squeeze_excitation_block" => None,
        _ => Some(Dim::ZERO),
    }
}

struct Operands<'a> {
    node: Node<'a>,
    shapes: ShapeView<'a>,
    d: &'a Dims,
}

impl<'a> Operands<'a> {
    fn input(&self, port: &str) -> Option<&'a [Dim]> {
        let value = self.node.input(port).next()?;
        self.shapes.fact(value).shape.as_deref()
    }

    fn output(&self) -> Option<&'a [Dim]> {
        let value = self.node.outputs().next()?.value();
        self.shapes.fact(value).shape.as_deref()
    }

    fn count(&self, port: &str) -> Option<Dim> {
        Some(self.d.product(self.input(port)?))
    }

    fn filter_size(&self) -> Option<Dim> {
        Some(self.d.product(self.input("Filter")?.get(1..)?))
    }

    /// Each element of the output is a sum of this many products.
    fn per_output(&self, terms: Dim) -> Option<Dim> {
        Some(self.d.mul(self.d.product(self.output()?), terms))
    }

    fn per_row(&self, port: &str, terms: Dim) -> Option<Dim> {
        Some(self.d.mul(*self.input(port)?.first()?, terms))
    }

    /// One product makes the queries, keys and values. Then each query meets every key, and each
    /// output sums over every value.
    fn attention(&self) -> Option<Dim> {
        let [batch, _, length, _] = *self.output()? else {
            return None;
        };
        let projection = self.d.product(&[batch, length, self.count("W")?]);
        Some(
            self.d
                .add(projection, self.per_output(self.d.mul(length, 2))?),
        )
    }

    fn correlation(&self) -> Option<Dim> {
        let channels = *self.input("Input1")?.get(1)?;
        let side = self.node.int("kernel_size").into();
        self.per_output(self.d.product(&[channels, side, side]))
    }

    fn transposed_conv(&self) -> Option<Dim> {
        Some(self.d.mul(self.count("Input")?, self.filter_size()?))
    }

    /// `transposes` is the attribute that says whether `X` is transposed.
    fn product(&self, transposes: Option<&str>) -> Option<Dim> {
        let is_transposed = transposes.is_some_and(|name| self.node.flag(name));
        match *self.input("X")? {
            // An outer product.
            [_] if self.input("Y")?.len() == 1 && self.output()?.len() == 2 => {
                self.per_output(Dim::ONE)
            }
            [.., terms, _] if is_transposed => self.per_output(terms),
            [.., terms] => self.per_output(terms),
            [] => None,
        }
    }

    fn flattened_product(&self, left: &str, right: &str) -> Option<Dim> {
        let summed_axes = self.node.int_or("y_num_col_dims", 1) as usize;
        let column_axes = self.input(right)?.len().checked_sub(summed_axes)?;
        let output = self.output()?;
        let columns = &output[output.len().checked_sub(column_axes)?..];
        Some(self.d.mul(self.count(left)?, self.d.product(columns)))
    }

    fn listed_recurrent(&self) -> Option<Dim> {
        let steps = self.d.product(self.input("Input")?.get(..2)?);
        let weights = self
            .node
            .input("WeightList")
            .map(|weight| self.shapes.fact(weight).sizes());
        let matrices = weights
            .filter(|sizes| sizes.len() == 2)
            .map(|sizes| self.d.product(sizes));
        Some(self.d.mul(steps, self.d.sum(matrices)))
    }
}
