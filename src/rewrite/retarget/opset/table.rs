//! What each version of a standard operator has changed.

use super::{attention, expansions, forms, normalisation, quantisers, resize};
use crate::ops::STANDARD;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;
use Change::{Form, New, Same};

/// onnxruntime runs nothing older.
pub const OLDEST_SOURCE: i64 = 7;

/// Changes the node across one version.
pub type Step = fn(&mut Site<'_, '_>) -> Attempt;
/// Computes the node's results with other operators.
pub type Expansion = fn(&Site<'_, '_>) -> Attempt<Vec<Wire>>;

#[derive(Clone, Copy)]
pub enum Change {
    /// The meaning stays. It may take other types, or more attributes and inputs whose defaults
    /// mean what the older version did. The signatures tell those.
    Same,
    Form {
        down: Step,
        up: Step,
    },
    /// The operator's first version.
    New(Option<Expansion>),
}

const fn down(down: Step) -> Change {
    Form {
        down,
        up: |_| Ok(()),
    }
}

/// For a version that no conversion goes below.
const fn up(up: Step) -> Change {
    Form {
        down: |_| Ok(()),
        up,
    }
}

const fn both(down: Step, up: Step) -> Change {
    Form { down, up }
}

/// The version, the operators, separated by spaces, and what it changed in them.
#[rustfmt::skip]
const ROWS: &[(i64, &str, Change)] = &[
    (8, "Expand Scan", New(None)),
    (8, "Max MaxPool Mean Min Sum", Same),

    (9, "Acosh Asinh Atanh Compress ConstantOfShape Cosh Erf EyeLike IsNaN MaxUnpool MeanVarianceNormalization NonZero \
         OneHot Scatter Shrink Sign Sinh TfIdfVectorizer Where", New(None)),
    (9, "Cast Constant Flatten Gemm Greater Less MatMul PRelu", Same),
    (9, "BatchNormalization", Same),
    (9, "Scan", up(|_| Err("before opset 9, Scan has a batch axis of its own".into()))),
    (9, "Upsample", Same),

    (10, "ConvInteger DequantizeLinear IsInf MatMulInteger Mod NonMaxSuppression QLinearConv QLinearMatMul QuantizeLinear \
          Resize ReverseSequence RoiAlign StringNormalizer ThresholdedRelu", New(None)),
    (10, "AveragePool MaxPool", Same),
    (10, "Dropout", up(forms::dropout_mask_up)),
    (10, "Slice", up(forms::slice_up)),
    (10, "TopK", up(forms::top_k_up)),
    (10, "Upsample", up(resize::from_upsample)),

    (11, "BitShift ConcatFromSequence CumSum Det DynamicQuantizeLinear GatherElements GatherND Range Round ScatterElements \
          ScatterND SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength \
          SplitToSequence Unique", New(None)),
    (11, "ArgMax ArgMin AveragePool Compress Concat Constant Conv ConvTranspose DepthToSpace Equal Flatten Gather Gemm \
          Hardmax If LogSoftmax Loop LpPool MaxPool MaxUnpool NonMaxSuppression OneHot ReduceL1 ReduceL2 ReduceLogSum \
          ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Scan Slice Softmax Split \
          Squeeze TopK Unsqueeze", Same),
    (11, "Clip", up(forms::clip_up)),
    (11, "Pad", up(forms::pad_up)),
    (11, "Resize", up(resize::from_first_form)),
    (11, "Scatter", up(forms::scatter_up)),

    (12, "Einsum NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", New(None)),
    (12, "Celu", New(Some(expansions::celu))),
    (12, "GreaterOrEqual LessOrEqual", New(Some(expansions::or_equal))),
    (12, "GatherND MaxPool ReduceMax ReduceMin", Same),
    (12, "ArgMax ArgMin", down(forms::last_index_down)),
    (12, "Clip Max Min", down(forms::integer_bounds_down)),
    (12, "Constant", down(forms::constant_down)),
    (12, "Dropout", both(forms::dropout_down, forms::dropout_up)),
    (12, "Pow", down(forms::pow_down)),

    (13, "Abs Add ArgMax ArgMin Cast Ceil Clip Concat Constant DepthToSpace Div Dropout Equal Erf Exp Expand Flatten Floor \
          Gather GatherElements GatherND Gemm Greater Identity If IsNaN LRN Less Log Loop MatMul Max Mean \
          MeanVarianceNormalization Min Mod Mul Neg NegativeLogLikelihoodLoss NonZero Pad Pow Reciprocal ReduceL1 ReduceL2 \
          ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare Relu Reshape \
          ScatterElements ScatterND Shape Sigmoid Sign Size Slice SoftmaxCrossEntropyLoss SpaceToDepth Sqrt Sub Sum Tanh \
          Tile Transpose", Same),
    (13, "DequantizeLinear QuantizeLinear", down(quantisers::axis_down)),
    (13, "Hardmax LogSoftmax Softmax", both(forms::softmax_down, forms::softmax_up)),
    (13, "ReduceSum Squeeze Unsqueeze", both(forms::axes_down, forms::axes_up)),
    (13, "Resize", both(resize::skipped_inputs_down, resize::skipped_inputs_up)),
    (13, "Split", both(forms::split_sizes_down, forms::split_sizes_up)),

    (14, "HardSwish", New(Some(expansions::hard_swish))),
    (14, "Trilu", New(Some(expansions::trilu))),
    (14, "Add CumSum Div GRU Identity LSTM Mul RNN Sub", Same),
    (14, "BatchNormalization", both(forms::require_inference, forms::require_inference)),
    (14, "Relu", down(forms::integer_bounds_down)),
    (14, "Reshape", down(forms::allow_zero_down)),

    (15, "Optional OptionalGetElement OptionalHasElement", New(None)),
    (15, "Bernoulli", New(Some(expansions::bernoulli))),
    (15, "CastLike", New(Some(expansions::cast_like))),
    (15, "BatchNormalization Pow", Same),
    (15, "Shape", down(forms::shape_down)),

    (16, "GridSample", New(None)),
    (16, "GreaterOrEqual Identity If LeakyRelu LessOrEqual Loop PRelu Scan ScatterElements ScatterND Where", Same),
    (16, "RoiAlign", both(resize::roi_align_down, resize::roi_align_up)),

    (17, "DFT MelWeightMatrix STFT SequenceMap", New(None)),
    (17, "BlackmanWindow HammingWindow HannWindow", New(Some(expansions::window))),
    (17, "LayerNormalization", New(Some(normalisation::layer))),

    (18, "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Col2Im", New(None)),
    (18, "CenterCropPad", New(Some(expansions::center_crop_pad))),
    (18, "GroupNormalization", New(Some(normalisation::group))),
    (18, "Mish", New(Some(expansions::mish))),
    (18, "LpPool OptionalGetElement OptionalHasElement", Same),
    (18, "Pad", down(forms::pad_axes_down)),
    (18, "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare",
        both(forms::axes_down, forms::axes_up)),
    (18, "Resize", down(resize::axes_down)),
    (18, "ScatterElements ScatterND", down(|site| forms::refuse_words(site, "reduction", &["max", "min"]))),
    (18, "Split", both(forms::split_count_down, forms::split_count_up)),

    (19, "DeformConv", New(None)),
    (19, "AveragePool Constant DequantizeLinear Equal Identity If Loop Reshape Scan Shape Size", Same),
    // Only float8 saturates, which the older version does not take.
    (19, "Cast CastLike QuantizeLinear", down(|site| forms::drop_attribute(site, "saturate"))),
    (19, "Pad", down(forms::pad_wrap_down)),
    (19, "Resize", down(|site| forms::refuse_words(site, "coordinate_transformation_mode", &["half_pixel_symmetric"]))),

    (20, "ImageDecoder RegexFullMatch StringConcat StringSplit", New(None)),
    (20, "AffineGrid", New(Some(resize::affine_grid))),
    (20, "Gelu", New(Some(expansions::gelu))),
    (20, "ConstantOfShape IsInf IsNaN ReduceMax ReduceMin", Same),
    (20, "DFT", both(forms::dft_down, forms::dft_up)),
    (20, "GridSample", both(resize::grid_sample_down, resize::grid_sample_up)),

    (21, "Cast CastLike Constant ConstantOfShape Flatten Identity If Loop Pad QLinearMatMul Reshape Scan Shape Size Squeeze \
          Transpose Unsqueeze", Same),
    (21, "DequantizeLinear QuantizeLinear", down(quantisers::blocks_down)),
    // onnx's checker refuses the older version.
    (21, "GroupNormalization", both(normalisation::replace_group, normalisation::replace_group)),

    (22, "Acos Acosh Asin Asinh Atan Atanh Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det Dropout Elu EyeLike GRU \
          GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HardSigmoid HardSwish InstanceNormalization LSTM \
          LpNormalization MaxRoiPool MaxUnpool Mish Multinomial NegativeLogLikelihoodLoss RNN RandomNormal \
          RandomNormalLike RandomUniform RandomUniformLike RoiAlign Round Selu Sin Sinh Softplus Softsign Tan \
          ThresholdedRelu", Same),
    (22, "AveragePool LpPool MaxPool", down(forms::last_window_down)),

    (23, "Attention", New(Some(attention::attention))),
    (23, "RMSNormalization", New(Some(normalisation::rms))),
    (23, "RotaryEmbedding", New(Some(attention::rotary_embedding))),
    (23, "Cast CastLike Constant ConstantOfShape Flatten Identity If Loop Pad QuantizeLinear Reshape Scan Shape Size Squeeze \
          Transpose Unsqueeze", Same),
    (23, "DequantizeLinear", down(quantisers::output_type_down)),

    (24, "Swish", New(Some(expansions::swish))),
    (24, "TensorScatter", New(Some(attention::tensor_scatter))),
    (24, "Attention Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear Reshape Scan Shape \
          Size SplitToSequence Squeeze TopK Transpose Unsqueeze", Same),
    // Only float8e8m0 has a choice of rounding.
    (24, "Cast CastLike", down(|site| forms::drop_attribute(site, "round_mode"))),

    (25, "Attention Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear \
          Reshape Scan Shape Size Squeeze Transpose Unsqueeze", Same),

    (26, "BitCast CumProd", New(None)),

    (27, "LinearAttention", New(None)),
    (27, "CausalConvWithState", New(Some(expansions::causal_conv))),
    (27, "Range", Same),

    (28, "SwiGLU", New(Some(expansions::swish))),
    (28, "BitShift Cast Celu Compress DepthToSpace DequantizeLinear Einsum OneHot Optional OptionalGetElement \
          OptionalHasElement QuantizeLinear ReduceLogSum ReduceLogSumExp ReverseSequence Unique", Same),
    (28, "Mod", down(forms::floored_mod_down)),
    (28, "SpaceToDepth", down(resize::space_to_depth_down)),

    (29, "DequantizePacked GroupedMatMul LogCumSumExp Pack Unpack", New(None)),
    (29, "Expm1", New(Some(expansions::expm1))),
    (29, "GeGLU", New(Some(expansions::gelu))),
    (29, "Log1p", New(Some(expansions::log1p))),
    (29, "CausalConvWithState GatherND LinearAttention MeanVarianceNormalization", Same),
    (29, "Gemm", down(forms::gemm_down)),
    (29, "HammingWindow", both(|site| site.replace(&expansions::window(site)?), forms::hamming_up)),
    (29, "ScatterElements ScatterND", down(|site| forms::refuse_words(site, "reduction", &["mean"]))),
];

fn rows_of(domain: &str, op_type: &str) -> impl Iterator<Item = (i64, Change)> {
    let rows = if domain == STANDARD { ROWS } else { &[] };
    let own = rows
        .iter()
        .filter(move |row| row.1.split_whitespace().any(|name| name == op_type));
    own.map(|&(version, _, change)| (version, change))
}

pub fn find(domain: &str, op_type: &str, version: i64) -> Option<Change> {
    rows_of(domain, op_type)
        .find(|row| row.0 == version)
        .map(|row| row.1)
}

pub fn expansion(domain: &str, op_type: &str) -> Option<Expansion> {
    rows_of(domain, op_type).find_map(|(_, change)| match change {
        New(expansion) => expansion,
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::ops::signature::{self, SchemaStatus};

    #[test]
    fn each_version_of_each_operator_is_in_one_row() {
        let mut listed = BTreeSet::new();
        for &(version, names, _) in ROWS {
            for name in names.split_whitespace() {
                assert!(
                    listed.insert((name, version)),
                    "{name} {version} has two rows"
                );
            }
        }
        let operators: BTreeSet<_> = signature::operators()
            .filter(|own| own.0 == STANDARD)
            .collect();
        let mut missing = Vec::new();
        for (_, name) in operators {
            let mut is_first = true;
            for version in signature::history(STANDARD, name) {
                let since = version.since_version;
                let is_listed = listed.remove(&(name, since));
                if version.status == SchemaStatus::Standard && since > OLDEST_SOURCE && !is_listed {
                    missing.push((name, since));
                }
                let is_new = matches!(find(STANDARD, name, since), Some(New(_)));
                assert!(!is_listed || is_new == is_first, "{name} {since}");
                is_first &= version.status != SchemaStatus::Standard && !is_listed;
            }
        }
        assert_eq!(missing, [], "these are in no row");
        assert_eq!(listed, BTreeSet::new(), "these do not exist");
    }
}
