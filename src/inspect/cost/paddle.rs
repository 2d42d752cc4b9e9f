//! The multiply-accumulates of Paddle Lite's ops, whose operands go by port name.

use crate::ir::{Attributes, Node};
use crate::shape::ShapeView;
use crate::shape::dim::{Dim, Dims};

/// `None` if the op does such work but it cannot be counted, or its shapes are unknown.
pub fn macs<'a>(node: Node<'a>, shapes: ShapeView<'a>, d: &'a Dims) -> Option<Dim> {
    let o = Operands { node, shapes, d };
    match node.op_type() {
        "conv2d" | "depthwise_conv2d" => o.per_output(o.filter_size()?),
        "conv2d_transpose" => o.transposed_conv(),
        "fc" => o.flattened_product("Input", "W"),
        "mul" => o.flattened_product("X", "Y"),
        "matmul" => o.product(node.flag("transpose_X")),
        "matmul_v2" => o.product(node.flag("trans_x")),
        "rnn" => o.listed_recurrent(),
        _ => Some(Dim::ZERO),
    }
}

struct Operands<'a> {
    node: Node<'a>,
    shapes: ShapeView<'a>,
    d: &'a Dims,
}

impl<'a> Operands<'a> {
    fn input(&self, port: &'static str) -> Option<&'a [Dim]> {
        let value = self.node.input(port).next()?;
        self.shapes.fact(value).shape.as_deref()
    }

    fn output(&self) -> Option<&'a [Dim]> {
        let value = self.node.outputs().next()?.value();
        self.shapes.fact(value).shape.as_deref()
    }

    fn count(&self, port: &'static str) -> Option<Dim> {
        Some(self.d.product(self.input(port)?))
    }

    fn filter_size(&self) -> Option<Dim> {
        Some(self.d.product(self.input("Filter")?.get(1..)?))
    }

    /// Each element of the output is a sum of this many products.
    fn per_output(&self, terms: Dim) -> Option<Dim> {
        Some(self.d.mul(self.d.product(self.output()?), terms))
    }

    fn transposed_conv(&self) -> Option<Dim> {
        Some(self.d.mul(self.count("Input")?, self.filter_size()?))
    }

    fn product(&self, is_transposed: bool) -> Option<Dim> {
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

    fn flattened_product(&self, left: &'static str, right: &'static str) -> Option<Dim> {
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
