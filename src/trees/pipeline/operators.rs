//! The table of the operators that predictions can run.

use super::{encoders, ml, ngrams, words};
use crate::ir::Node;
use crate::kernels::{self, Kernel, movement};
use crate::ops::{ML, STANDARD};

#[derive(Clone, Copy)]
pub struct Operator {
    pub run: Kernel,
    pub trace: Trace,
}

/// How the elements of a result come from those of the inputs, for tracing a feature back to its
/// column.
#[derive(Clone, Copy, PartialEq)]
pub enum Trace {
    /// The elements are the first input's, moved as the other inputs say.
    Moves,
    /// The same, but where the second input varies and the first does not, it looks values up in a
    /// table.
    Picks,
    Concatenates,
    Vectorises,
    /// The elements depend only on the input's shape.
    Measures,
    Elementwise,
    /// Each comes from all those along the node's `axis`, or along its `axes`.
    CollapsesAxis,
    CollapsesAxes,
    /// The elements stay as they are, but for missing values.
    Keeps,
    Casts,
    Scales,
    Binarises,
    Encodes,
    OneHot,
    /// The operator cuts or changes text, to a length that depends on the text.
    Words,
    /// Each counts one term.
    Counts,
    /// Each depends on its whole row.
    Mixes,
    Lost,
}

/// The standard operators that have one of the shared [`kernels`]. Names are separated by spaces.
#[rustfmt::skip]
const SHARED: &[(&str, Trace)] = &[
    ("Identity", Trace::Keeps),
    ("Reshape Flatten Squeeze Unsqueeze Transpose Expand Slice Split GatherElements", Trace::Moves),
    ("Gather", Trace::Picks),
    ("Concat", Trace::Concatenates),
    ("Shape", Trace::Measures),
    ("Cast", Trace::Casts),
    ("Abs Ceil Exp Floor IsNaN Log Neg Not Reciprocal Relu Round Sigmoid Sign Softplus Sqrt Tanh \
      Add Div Max Mean Min Mul Pow Sub Sum Clip Where \
      And Equal Greater GreaterOrEqual Less LessOrEqual Or Xor", Trace::Elementwise),
    ("Softmax", Trace::Mixes),
    ("ArgMax ArgMin", Trace::CollapsesAxis),
    ("ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare", Trace::CollapsesAxes),
    ("ConstantOfShape CumSum LogSoftmax LpNormalization MatMul TopK", Trace::Lost),
];

/// Operators with a kernel that only predictions use.
struct OwnKernel(&'static str, Kernel, Trace);

#[rustfmt::skip]
const OF_STANDARD: &[OwnKernel] = &[
    OwnKernel("ArrayFeatureExtractor", movement::extract_features, Trace::Picks),
    OwnKernel("SequenceConstruct", movement::stack, Trace::Lost),
    OwnKernel("StringNormalizer", words::normalise, Trace::Words),
    OwnKernel("TfIdfVectorizer", ngrams::count_terms, Trace::Counts),
];

#[rustfmt::skip]
const OF_ML: &[OwnKernel] = &[
    OwnKernel("TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor", ml::ensemble, Trace::Lost),
    OwnKernel("ArrayFeatureExtractor", movement::extract_features, Trace::Picks),
    OwnKernel("Scaler", ml::scale, Trace::Scales),
    OwnKernel("Imputer", ml::impute, Trace::Keeps),
    OwnKernel("Binarizer", ml::binarise, Trace::Binarises),
    OwnKernel("Normalizer", ml::normalise, Trace::Mixes),
    OwnKernel("OneHotEncoder", encoders::one_hot, Trace::OneHot),
    OwnKernel("CategoryMapper LabelEncoder", encoders::encode_labels, Trace::Encodes),
    OwnKernel("DictVectorizer", encoders::vectorise_map, Trace::Moves),
    OwnKernel("FeatureVectorizer", ml::vectorise, Trace::Vectorises),
    OwnKernel("LinearClassifier LinearRegressor", ml::linear, Trace::Lost),
    OwnKernel("ZipMap", ml::zip_map, Trace::Lost),
];

const OF_MICROSOFT: &[OwnKernel] = &[OwnKernel("Tokenizer", words::tokenise, Trace::Words)];

const DOMAINS: [(&str, &[OwnKernel]); 3] = [
    (STANDARD, OF_STANDARD),
    (ML, OF_ML),
    ("com.microsoft", OF_MICROSOFT),
];

pub fn find(node: Node<'_>) -> Option<Operator> {
    // A sequence is held as its items stacked, which is right only for one that the graph just
    // returns.
    let is_read_sequence = node.op_type() == "SequenceConstruct"
        && node.writes().any(|output| output.consumers().len() > 0);
    if node.function().is_some() || is_read_sequence {
        return None;
    }
    let is_among = |names: &str| names.split(' ').any(|name| name == node.op_type());
    if let Some(&(_, trace)) = SHARED.iter().find(|(names, _)| is_among(names)) {
        return kernels::find(node).map(|run| Operator { run, trace });
    }
    let (_, rows) = DOMAINS
        .into_iter()
        .find(|&(domain, _)| domain == node.domain())?;
    let &OwnKernel(_, run, trace) = rows.iter().find(|OwnKernel(names, ..)| is_among(names))?;
    Some(Operator { run, trace })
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
        let shared = super::SHARED.iter();
        let mut operators: Vec<_> = shared.flat_map(|row| Operator::each("", row.0)).collect();
        for (domain, rows) in super::DOMAINS {
            operators.extend(rows.iter().flat_map(|row| Operator::each(domain, row.0)));
        }
        coverage::check(&operators, &["trees", "operators"], NO_ORACLE);
    }
}
