//! How each operator takes a batch.

use super::layout::{Layout, Step};
use super::{control, indexing, products, reshapes, rules};
use crate::ir::Node;
use crate::ops::{MICROSOFT, ML, STANDARD};
use crate::rewrite::builder::Attempt;

/// Changes the node, and returns the layout of each result. The last also holds for those after it.
pub type Rule = fn(&mut Step<'_, '_>) -> Attempt<Vec<Layout>>;

/// The operators are separated by spaces.
#[rustfmt::skip]
const OF_STANDARD: &[(&str, Rule)] = &[
    ("Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli BitCast BitwiseNot Cast Ceil Celu Clip Cos Cosh Dropout Elu Erf Exp \
      Expm1 Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not RandomNormalLike \
      RandomUniformLike Reciprocal RegexFullMatch Relu Round Selu SequenceAt Shrink Sigmoid Sign Sin Sinh Softplus Softsign \
      Sqrt Swish Tan Tanh ThresholdedRelu", rules::each_element),
    ("CastLike", |step| { step.allow(1); rules::each_element(step) }),
    ("DynamicQuantizeLinear", |step| Ok(vec![step.allow(0), Layout::Shared])),
    ("DequantizeLinear QuantizeLinear", rules::quantiser),
    ("Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal GeGLU Greater GreaterOrEqual Less LessOrEqual Max Mean Min \
      Mod Mul Or PRelu Pow StringConcat Sub Sum SwiGLU Where Xor", rules::broadcast),
    ("Hardmax LogSoftmax Softmax", rules::softmax),
    ("LayerNormalization RMSNormalization SimplifiedLayerNormalization", |step| rules::from_axis_on(step, -1)),
    ("LpNormalization TopK", |step| rules::along_axis(step, -1)),
    ("LogCumSumExp Split", |step| rules::along_axis(step, 0)),
    ("SplitToSequence", rules::split_to_sequence),
    ("CumProd CumSum", rules::cumulative),
    ("ArgMax ArgMin", rules::arg_reduce),
    ("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
        rules::reduce),
    ("Trilu", |step| rules::last_axes(step, 2)),
    ("Concat GatherElements ScatterElements", rules::together),

    ("AveragePool BatchNormalization Col2Im Conv ConvInteger ConvTranspose DepthToSpace GlobalAveragePool GlobalLpPool \
      GlobalMaxPool GroupNormalization InstanceNormalization LRN LpPool QLinearConv STFT SpaceToDepth",
        |step| rules::layer(step, &[0])),
    ("MaxPool", rules::max_pool),
    ("GridSample", |step| rules::layer(step, &[0, 1])),
    ("CausalConvWithState", |step| rules::layer(step, &[0, 3])),
    ("DeformConv", |step| rules::layer(step, &[0, 2, 4])),
    ("TensorScatter", |step| rules::layer(step, &[0, 1, 2])),
    ("RotaryEmbedding", rules::rotary_embedding),
    ("Attention", rules::attention),
    ("GRU LSTM RNN", rules::recurrence),
    ("Resize Upsample", reshapes::resize),

    ("MatMul MatMulInteger", |step| products::mat_mul(step, 1)),
    ("QLinearMatMul", |step| products::mat_mul(step, 3)),
    ("Gemm", products::gemm),
    ("Einsum", products::einsum),

    ("Reshape", reshapes::reshape),
    ("Flatten", reshapes::flatten),
    ("Squeeze", reshapes::squeeze),
    ("Unsqueeze", reshapes::unsqueeze),
    ("Transpose", reshapes::transpose),
    ("Expand", reshapes::expand),
    ("Shape Size", reshapes::shape),

    ("Slice", indexing::slice),
    ("Pad", indexing::pad),
    ("Tile", indexing::tile),
    ("Gather", indexing::gather),
    
    ("GatherND ScatterND", indexing::by_coordinates),
    ("OneHot", indexing::one_hot),

    ("If", control::branch),
    ("Loop", control::repeat),
    ("Compress NonMaxSuppression NonZero Unique", |_| Err("the length of its result differs between samples".into())),
];

#[rustfmt::skip]
const OF_MICROSOFT: &[(&str, Rule)] = &[
    ("Gelu QLinearLeakyRelu QLinearSigmoid QuickGelu", rules::each_element),
    ("BiasGelu FastGelu MatMulBnb4 MatMulNBits", |step| rules::last_axes(step, 1)),
    ("FusedConv GroupNorm NhwcConv QLinearAveragePool QLinearGlobalAveragePool", |step| rules::layer(step, &[0])),
    ("SkipLayerNormalization SkipSimplifiedLayerNormalization", |step| rules::layer(step, &[0, 1])),
];

#[rustfmt::skip]
const OF_ML: &[(&str, Rule)] = &[
    ("Binarizer CategoryMapper LabelEncoder", rules::each_element),
    ("Imputer LinearClassifier LinearRegressor Normalizer OneHotEncoder SVMClassifier SVMRegressor Scaler TreeEnsemble \
      TreeEnsembleClassifier TreeEnsembleRegressor ZipMap", rules::rows),
    ("ArrayFeatureExtractor", |step| rules::last_axes(step, 1)),
];

const DOMAINS: [(&str, &[(&str, Rule)]); 3] = [
    (STANDARD, OF_STANDARD),
    (MICROSOFT, OF_MICROSOFT),
    (ML, OF_ML),
];

pub fn rule(node: Node<'_>) -> Attempt<Rule> {
    static RULES: std::sync::LazyLock<hashbrown::HashMap<(&str, &str), Rule>> =
        std::sync::LazyLock::new(|| {
            let rows = DOMAINS
                .iter()
                .flat_map(|&(domain, rows)| rows.iter().map(move |row| (domain, row)));
            rows.flat_map(|(domain, &(names, rule))| {
                names
                    .split_whitespace()
                    .map(move |name| ((domain, name), rule))
            })
            .collect()
        });
    let rule = RULES.get(&(node.domain(), node.op_type())).copied();
    rule.ok_or_else(|| format!("it is not known how {} takes a batch", node.qualified_op()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_operator_exists() {
        for (domain, rows) in super::DOMAINS {
            for name in rows.iter().flat_map(|row| row.0.split_whitespace()) {
                assert!(
                    crate::ops::signature::find(domain, name, None).is_some(),
                    "{name}"
                );
            }
        }
    }
}
