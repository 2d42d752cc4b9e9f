//! The table of the operators that predictions can run.

use std::cmp::Ordering;

use super::operands::{Operands, Outputs};
use super::{encoders, math, ml, movement, ngrams, reduce, words};
use crate::ir::Node;
use crate::ops::{ML, STANDARD};

#[derive(Clone, Copy)]
pub struct Kernel {
    pub run: fn(&Operands<'_>) -> Outputs,
    pub trace: Trace,
}

/// How the elements of a result come from those of the inputs, for tracing a feature back to its
/// column.
#[derive(Clone, Copy, PartialEq)]
pub enum Trace {
    /// They are the first input's, moved as the other inputs say.
    Moves,
    /// The same, but where the second input varies and the first does not, it looks values up in a
    /// table.
    Picks,
    Concatenates,
    Vectorises,
    /// They depend only on the input's shape.
    Measures,
    Elementwise,
    /// Each comes from all those along the node's `axis`, or along its `axes`.
    CollapsesAxis,
    CollapsesAxes,
    /// They stay as they are, but for missing values.
    Keeps,
    Casts,
    Scales,
    Binarises,
    Encodes,
    OneHot,
    /// It cuts or changes text, to a length that depends on the text.
    Words,
    /// Each counts one term.
    Counts,
    /// Each depends on its whole row.
    Mixes,
    Lost,
}

/// The names are separated by spaces.
struct Row(&'static str, fn(&Operands<'_>) -> Outputs, Trace);

#[rustfmt::skip]
const OF_STANDARD: &[Row] = &[
    Row("Identity", movement::identity, Trace::Keeps),
    Row("Reshape", movement::reshape, Trace::Moves),
    Row("Flatten", movement::flatten, Trace::Moves),
    Row("Squeeze", movement::squeeze, Trace::Moves),
    Row("Unsqueeze", movement::unsqueeze, Trace::Moves),
    Row("Transpose", movement::transpose, Trace::Moves),
    Row("Expand", movement::expand, Trace::Moves),
    Row("Slice", movement::slice, Trace::Moves),
    Row("Split", movement::split, Trace::Moves),
    Row("GatherElements", movement::gather_elements, Trace::Moves),
    Row("Gather", movement::gather, Trace::Picks),
    Row("ArrayFeatureExtractor", movement::extract_features, Trace::Picks),
    Row("Concat", movement::concat, Trace::Concatenates),
    Row("SequenceConstruct", movement::stack, Trace::Lost),
    Row("Shape", movement::shape, Trace::Measures),
    Row("ConstantOfShape", movement::constant_of_shape, Trace::Lost),

    Row("Cast", math::cast, Trace::Casts),
    Row("Clip", math::clip, Trace::Elementwise),
    Row("Where", math::select, Trace::Elementwise),
    Row("Abs Ceil Exp Floor IsNaN Log Neg Not Reciprocal", math::unary, Trace::Elementwise),
    Row("Relu Round Sigmoid Sign Softplus Sqrt Tanh", math::unary, Trace::Elementwise),
    Row("Add Div Max Min Mul Pow Sub Sum", math::binary, Trace::Elementwise),
    Row("And Equal Greater GreaterOrEqual Less LessOrEqual Or Xor", math::binary, Trace::Elementwise),
    Row("Mean", math::mean, Trace::Elementwise),
    Row("MatMul", math::mat_mul, Trace::Lost),

    Row("LpNormalization", reduce::lp_normalise, Trace::Lost),
    Row("Softmax", |o| reduce::log_softmax(o, f64::exp), Trace::Mixes),
    Row("LogSoftmax", |o| reduce::log_softmax(o, |log| log), Trace::Lost),
    Row("ArgMax", |o| reduce::arg(o, Ordering::Greater), Trace::CollapsesAxis),
    Row("ArgMin", |o| reduce::arg(o, Ordering::Less), Trace::CollapsesAxis),
    Row("CumSum", reduce::cumulative_sum, Trace::Lost),
    Row("TopK", reduce::top_k, Trace::Lost),
    Row("ReduceL1", |o| reduce::L1.run(o), Trace::CollapsesAxes),
    Row("ReduceL2", |o| reduce::L2.run(o), Trace::CollapsesAxes),
    Row("ReduceMax", |o| reduce::MAX.run(o), Trace::CollapsesAxes),
    Row("ReduceMean", |o| reduce::MEAN.run(o), Trace::CollapsesAxes),
    Row("ReduceMin", |o| reduce::MIN.run(o), Trace::CollapsesAxes),
    Row("ReduceProd", |o| reduce::PRODUCT.run(o), Trace::CollapsesAxes),
    Row("ReduceSum", |o| reduce::SUM.run(o), Trace::CollapsesAxes),
    Row("ReduceSumSquare", |o| reduce::SQUARES.run(o), Trace::CollapsesAxes),

    Row("StringNormalizer", words::normalise, Trace::Words),
    Row("TfIdfVectorizer", ngrams::count_terms, Trace::Counts),
];

#[rustfmt::skip]
const OF_ML: &[Row] = &[
    Row("TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor", ml::ensemble, Trace::Lost),
    Row("ArrayFeatureExtractor", movement::extract_features, Trace::Picks),
    Row("Scaler", ml::scale, Trace::Scales),
    Row("Imputer", ml::impute, Trace::Keeps),
    Row("Binarizer", ml::binarise, Trace::Binarises),
    Row("Normalizer", ml::normalise, Trace::Mixes),
    Row("OneHotEncoder", encoders::one_hot, Trace::OneHot),
    Row("CategoryMapper LabelEncoder", encoders::encode_labels, Trace::Encodes),
    Row("DictVectorizer", encoders::vectorise_map, Trace::Moves),
    Row("FeatureVectorizer", ml::vectorise, Trace::Vectorises),
    Row("LinearClassifier LinearRegressor", ml::linear, Trace::Lost),
    Row("ZipMap", ml::zip_map, Trace::Lost),
];

const OF_MICROSOFT: &[Row] = &[Row("Tokenizer", words::tokenise, Trace::Words)];

const DOMAINS: [(&str, &[Row]); 3] = [
    (STANDARD, OF_STANDARD),
    (ML, OF_ML),
    ("com.microsoft", OF_MICROSOFT),
];

pub fn find(node: Node<'_>) -> Option<Kernel> {
    // A sequence is held as its items stacked, which is right only for one that the graph just
    // returns.
    let is_read_sequence = node.op_type() == "SequenceConstruct"
        && node.writes().any(|output| output.consumers().len() > 0);
    if node.function().is_some() || is_read_sequence {
        return None;
    }
    let (_, rows) = DOMAINS
        .into_iter()
        .find(|&(domain, _)| domain == node.domain())?;
    let &Row(_, run, trace) = rows
        .iter()
        .find(|Row(names, ..)| names.split(' ').any(|name| name == node.op_type()))?;
    Some(Kernel { run, trace })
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
        let mut operators = Vec::new();
        for (domain, rows) in super::DOMAINS {
            operators.extend(rows.iter().flat_map(|row| Operator::each(domain, row.0)));
        }
        coverage::check(&operators, &["trees", "operators"], NO_ORACLE);
    }
}
