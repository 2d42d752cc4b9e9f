//! The table of the operators that predictions can run.

use super::operands::{Operands, Outputs};
use super::{math, ml, movement, reduce};
use crate::ir::Node;

pub type Kernel = fn(&Operands<'_>) -> Outputs;

struct Row {
    domain: &'static str,
    /// Separated by spaces.
    names: &'static str,
    kernel: Kernel,
}

impl Row {
    fn lists(&self, op: &str) -> bool {
        self.names.split(' ').any(|name| name == op)
    }
}

const fn standard(names: &'static str, kernel: Kernel) -> Row {
    Row {
        domain: "",
        names,
        kernel,
    }
}

const fn classical(names: &'static str, kernel: Kernel) -> Row {
    Row {
        domain: "ai.onnx.ml",
        names,
        kernel,
    }
}

/// Operators that only move their first input's elements, steered by the other inputs.
const MOVERS: &[Row] = &[
    standard("Identity", movement::identity),
    standard("Reshape", movement::reshape),
    standard("Flatten", movement::flatten),
    standard("Squeeze", movement::squeeze),
    standard("Unsqueeze", movement::unsqueeze),
    standard("Transpose", movement::transpose),
    standard("Expand", movement::expand),
    standard("Slice", movement::slice),
    standard("Split", movement::split),
    standard("Gather", movement::gather),
    standard("GatherElements", movement::gather_elements),
    standard("ArrayFeatureExtractor", movement::extract_features),
    classical("ArrayFeatureExtractor", movement::extract_features),
];

const OTHERS: &[Row] = &[
    classical(
        "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor",
        ml::ensemble,
    ),
    classical("Scaler", ml::scale),
    classical("Imputer", ml::impute),
    classical("Binarizer", ml::binarise),
    classical("Normalizer", ml::normalise),
    classical("OneHotEncoder", ml::one_hot),
    classical("CategoryMapper LabelEncoder", ml::encode_labels),
    classical("FeatureVectorizer", ml::vectorise),
    classical("LinearClassifier LinearRegressor", ml::linear),
    classical("ZipMap", ml::zip_map),
    standard("Concat", movement::concat),
    standard("SequenceConstruct", movement::stack),
    standard("Shape", movement::shape),
    standard("ConstantOfShape", movement::constant_of_shape),
    standard("Cast", math::cast),
    standard("Clip", math::clip),
    standard("Where", math::select),
    standard("MatMul", math::mat_mul),
    standard(
        "Abs Ceil Exp Floor IsNaN Log Neg Not Reciprocal Relu Round Sigmoid Sign Softplus Sqrt Tanh",
        math::unary,
    ),
    standard("Add Div Max Mean Min Mul Pow Sub Sum", math::binary),
    standard(
        "And Equal Greater GreaterOrEqual Less LessOrEqual Or Xor",
        math::binary,
    ),
    standard("LpNormalization", reduce::lp_normalise),
    standard("LogSoftmax Softmax", reduce::softmax),
    standard("ArgMax ArgMin", reduce::arg),
    standard("CumSum", reduce::cumulative_sum),
    standard("TopK", reduce::top_k),
    standard(
        "ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
        reduce::reduce,
    ),
];

fn rows() -> impl Iterator<Item = &'static Row> {
    MOVERS.iter().chain(OTHERS)
}

pub fn is_mover(op: &str) -> bool {
    MOVERS.iter().any(|row| row.lists(op))
}

pub fn find(node: Node<'_>) -> Option<Kernel> {
    let op = node.op_type();
    // A sequence is held as its items stacked, which is right only for one that the graph just returns.
    let is_read_sequence =
        op == "SequenceConstruct" && node.writes().any(|output| output.consumers().len() > 0);
    if node.function().is_some() || is_read_sequence {
        return None;
    }
    rows()
        .find(|row| row.domain == node.domain() && row.lists(op))
        .map(|row| row.kernel)
}

#[cfg(test)]
mod tests {
    use crate::tests::coverage::{self, NoOracle, Operator};

    const NO_ORACLE: &[NoOracle] = &[NoOracle {
        domain: "",
        names: "ArrayFeatureExtractor",
        reason: "onnxruntime knows it only in ai.onnx.ml",
    }];

    #[test]
    fn every_kernel_has_a_fixture() {
        let operators: Vec<_> = super::rows()
            .flat_map(|row| Operator::each(row.domain, row.names))
            .collect();
        coverage::check(&operators, &["trees", "operators"], NO_ORACLE);
    }
}
