//! The values that attributes may have. The schemas say this only in prose, so the rules are
//! written here, and `scripts/check_validity.py` tries them on onnxruntime.

use std::ops::RangeInclusive;

use Condition::{On, ResultIsNot, Unless};
use Limit::*;

/// For a list, a limit on values holds for each item.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// Separated by spaces.
    Words(&'static str),
    WordsInAnyCase(&'static str),
    Numbers(&'static [i64]),
    AtLeast(i64),
    AtMost(i64),
    Odd,
    /// It is not 0.
    Set,
    Positive,
    ElementType,
    Length(usize),
    /// This many items for each spatial axis.
    PerAxis(usize),
    /// This many items for each direction of a recurrent operator.
    PerDirection(usize),
    /// As many items as the first of these attributes that is given.
    AsLongAs(&'static str),
    Distinct,
    /// The node has at least one of these attributes.
    AnyOf(&'static str),
    /// The node has at most one of these attributes, empty lists aside.
    Exclusive(&'static str),
    /// As many items as this attribute says.
    CountedBy(&'static str),
    AtLeastCountedBy(&'static str),
    /// One item for each result that a scan stacks.
    PerStackedResult,
    NotBelow(&'static str),
    /// It says whether there are more outputs than one.
    AddsOutputs,
    /// It is below the stride or the dilation of its axis.
    WithinStride,
    /// It must differ from this attribute, where each has this default.
    Unlike {
        other: &'static str,
        default: i64,
        other_default: i64,
    },
    /// It must be given, although the schema calls it optional.
    Given,
    /// It fits the inputs as Einsum's equation.
    Equation,
    /// Each pad is smaller than the window.
    WithinWindow,
    /// It is given only if `auto_pad` leaves the padding to it.
    WithoutAutoPad,
    /// It is the number of outputs, and stands in for this input.
    CountsOutputs(usize),
    /// A tensor of one element.
    Single,
}

/// What a breach of a rule leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    /// The specification forbids it, and onnxruntime refuses it.
    Refused,
    /// The specification forbids it, but onnxruntime runs it.
    Tolerated,
    /// The specification allows it, but onnxruntime refuses it.
    Unsupported,
}

/// The nodes for which a rule holds. Types and words are separated by spaces.
#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Always,
    /// The first input has one of these types.
    On(&'static str),
    /// The first result has a type whose name does not start so.
    ResultIsNot(&'static str),
    /// This attribute is absent, or none of these words.
    Unless(&'static str, &'static str),
}

pub struct Rule {
    /// Separated by spaces. If it is empty, every operator that has the attribute.
    operators: &'static str,
    opsets: RangeInclusive<i64>,
    pub attribute: &'static str,
    pub limit: Limit,
    pub breach: Breach,
    pub condition: Condition,
}

const fn refused(operators: &'static str, attribute: &'static str, limit: Limit) -> Rule {
    Rule {
        operators,
        opsets: 0..=i64::MAX,
        attribute,
        limit,
        breach: Breach::Refused,
        condition: Condition::Always,
    }
}

const fn tolerated(operators: &'static str, attribute: &'static str, limit: Limit) -> Rule {
    Rule {
        breach: Breach::Tolerated,
        ..refused(operators, attribute, limit)
    }
}

const fn unsupported(operators: &'static str, attribute: &'static str, limit: Limit) -> Rule {
    Rule {
        breach: Breach::Unsupported,
        ..refused(operators, attribute, limit)
    }
}

impl Rule {
    const fn only(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    const fn since(self, first: i64) -> Self {
        Self {
            opsets: first..=*self.opsets.end(),
            ..self
        }
    }

    const fn until(self, last: i64) -> Self {
        Self {
            opsets: *self.opsets.start()..=last,
            ..self
        }
    }
}

const ANY: &str = "";
const FLAG: Limit = Numbers(&[0, 1]);
const POOLS: &str = "AveragePool LpPool MaxPool NhwcMaxPool QLinearAveragePool";
const CONSTANTS: &str =
    "value sparse_value value_float value_floats value_int value_ints value_string value_strings";
const FLOATS: &str = "float16 float32 float64 bfloat16";
const RECURRENT: &str = "GRU LSTM RNN";
const SCATTERS: &str = "ScatterElements ScatterND";
const ROUNDINGS: Limit = Words("round_prefer_floor round_prefer_ceil floor ceil");
const SCALING: &str = "Resize Upsample";
const LOSSES: &str = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss";
const KEYS: &str = "keys_int64s keys_floats keys_strings";
const SCORED: &str = "LinearClassifier LinearRegressor SVMClassifier SVMRegressor \
                      TreeEnsembleClassifier TreeEnsembleRegressor";
const ACTIVATIONS: &str = "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh \
                           HardSigmoid Elu Softsign Softplus";

/// Of the rules that one attribute breaks, only the first is reported.
#[rustfmt::skip]
const RULES: &[Rule] = &[
    refused(ANY, "auto_pad", Words("NOTSET SAME_UPPER SAME_LOWER VALID ")),
    refused(ANY, "kernel_shape", AtLeast(1)),
    refused(ANY, "strides", PerAxis(1)),
    refused(ANY, "strides", AtLeast(1)),
    refused(ANY, "dilations", PerAxis(1)),
    refused(ANY, "dilations", AtLeast(1)),
    refused("Conv ConvInteger ConvTranspose DeformConv FusedConv QLinearConv Col2Im MaxUnpool", "pads", PerAxis(2)),
    refused("Conv ConvInteger ConvTranspose DeformConv FusedConv QLinearConv Col2Im", "pads", AtLeast(0)),
    tolerated("MaxUnpool", "pads", AtLeast(0)),
    refused("Conv ConvInteger ConvTranspose FusedConv QLinearConv", "pads", WithoutAutoPad),
    refused(POOLS, "pads", PerAxis(2)),
    refused(POOLS, "pads", AtLeast(0)),
    unsupported(POOLS, "pads", WithinWindow),
    refused(ANY, "group", AtLeast(1)),
    refused("DeformConv", "offset_group", AtLeast(1)),
    refused("ConvTranspose", "output_padding", PerAxis(1)),
    refused("ConvTranspose", "output_padding", AtLeast(0)),
    refused("ConvTranspose", "output_padding", WithinStride),
    refused("ConvTranspose", "output_shape", PerAxis(1)),
    refused("ConvTranspose", "output_shape", AtLeast(1)),
    refused("MaxPool", "storage_order", FLAG),
    refused("MaxRoiPool", "pooled_shape", Length(2)),
    refused("MaxRoiPool", "pooled_shape", AtLeast(1)),
    refused("LRN", "size", AtLeast(1)),
    unsupported("LRN", "size", Odd),
    unsupported("LRN", "alpha", Positive),
    unsupported("LRN", "beta", Positive),
    refused("BatchNormalization", "training_mode", AddsOutputs),
    refused("LayerNormalization", "stash_type", ElementType),
    refused("GroupNormalization", "stash_type", Numbers(&[1, 10, 11, 16])),
    refused("Range", "stash_type", Numbers(&[1, 11])).only(On("float16 bfloat16")),
    refused("LpNormalization", "p", Numbers(&[1, 2])),
    refused("GroupNormalization", "num_groups", AtLeast(1)),

    refused("Cast BitCast", "to", ElementType).since(6),
    refused(ANY, "dtype", ElementType),
    refused(ANY, "output_datatype", ElementType),
    refused("Cast", "round_mode", Words("up down nearest")),
    tolerated("CastLike", "round_mode", Words("up down nearest")),
    unsupported("Cast", "round_mode", Words("up")).only(ResultIsNot("float8_e8m0")),
    unsupported("Cast CastLike", "saturate", Set).only(ResultIsNot("float8")),
    refused("QuantizeLinear DequantizeLinear", "block_size", AtLeast(0)),
    refused("Constant", "value", AnyOf(CONSTANTS)),
    tolerated("Constant", "value", Exclusive(CONSTANTS)),
    refused("ConstantOfShape", "value", Single),
    refused("RandomNormal RandomUniform", "shape", AtLeast(0)),
    refused("Multinomial", "sample_size", AtLeast(0)),

    refused("BitShift", "direction", Words("LEFT RIGHT")),
    refused("Mod", "fmod", FLAG),
    refused("Mod", "fmod", Given).only(On(FLOATS)).until(27),
    refused("Mod", "fmod", Numbers(&[1])).only(On(FLOATS)).until(27),
    refused("CumSum CumProd", "exclusive", FLAG),
    refused("CumSum CumProd", "reverse", FLAG),
    refused("Gelu GeGLU", "approximate", Words("none tanh")),
    unsupported("Gelu", "approximate", Given).only(On("float64")),
    unsupported("Gelu", "approximate", Words("tanh")).only(On("float64")),
    refused("Einsum", "equation", Equation),
    tolerated(LOSSES, "reduction", Words("none sum mean")),

    refused("DepthToSpace SpaceToDepth", "blocksize", AtLeast(1)),
    refused("DepthToSpace SpaceToDepth", "mode", Words("DCR CRD")),
    refused("Pad", "mode", Words("constant reflect edge wrap")),
    tolerated("Pad", "mode", Words("constant reflect edge")).until(18),
    refused("ReverseSequence", "batch_axis", AtMost(1)),
    refused("ReverseSequence", "time_axis", AtMost(1)),
    refused("ReverseSequence", "time_axis", Unlike { other: "batch_axis", default: 0, other_default: 1 }),
    tolerated("ReverseSequence", "batch_axis", FLAG),
    tolerated("ReverseSequence", "time_axis", FLAG),
    refused("Transpose", "perm", AtLeast(0)),
    refused("Transpose", "perm", Distinct),
    refused("Flatten", "axis", AtLeast(0)).until(10),
    refused("Slice", "ends", AsLongAs("starts")),
    refused("Slice", "axes", AsLongAs("starts")),
    refused("Slice Unsqueeze Resize CenterCropPad", "axes", Distinct),
    refused("Split", "split", AtLeast(0)),
    refused("Split", "num_outputs", CountsOutputs(1)),
    refused("ConcatFromSequence", "new_axis", FLAG),
    refused("GatherND", "batch_dims", AtLeast(0)),
    unsupported("ScatterND", "reduction", Words("none")).only(On("float16 bfloat16")),
    unsupported("ScatterND", "reduction", Words("none add mul")).only(On("bool")),
    unsupported("ScatterElements", "reduction", Words("none max min mean")).only(On("float16")),
    tolerated(SCATTERS, "reduction", Words("none add mul max min mean")),
    tolerated(SCATTERS, "reduction", Words("none add mul max min")).until(28),
    tolerated(SCATTERS, "reduction", Words("none add mul")).until(17),
    refused("TensorScatter", "mode", Words("linear circular")),
    refused("TopK", "k", AtLeast(0)),
    refused("NonMaxSuppression", "center_point_box", FLAG),

    refused(SCALING, "mode", Words("nearest linear cubic")),
    refused("Resize", "nearest_mode", ROUNDINGS).only(Unless("mode", "linear cubic")),
    tolerated("Resize", "nearest_mode", ROUNDINGS),
    refused("Resize", "coordinate_transformation_mode", Words("half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_crop_and_resize tf_half_pixel_for_nn")),
    refused("Resize", "keep_aspect_ratio_policy", Words("stretch not_larger not_smaller")),
    unsupported("Resize", "antialias", Numbers(&[0])).only(Unless("mode", "linear cubic")),
    unsupported("Resize", "exclude_outside", Numbers(&[0])).only(Unless("mode", "linear cubic")),
    refused("RoiAlign", "mode", WordsInAnyCase("avg max")),
    tolerated("RoiAlign", "coordinate_transformation_mode", Words("half_pixel output_half_pixel")),
    refused("RoiAlign", "sampling_ratio", AtLeast(0)),
    refused("RoiAlign", "output_height", AtLeast(0)),
    refused("RoiAlign", "output_width", AtLeast(0)),
    refused("GridSample", "mode", Words("bilinear nearest bicubic")).until(19),
    refused("GridSample", "mode", Words("linear nearest cubic")).since(20),
    refused("GridSample", "padding_mode", Words("zeros border reflection")),
    refused("ImageDecoder", "pixel_format", Words("RGB BGR Grayscale")),

    refused("GRU LSTM RNN AttnLSTM DynamicQuantizeLSTM", "direction", Words("forward reverse bidirectional")),
    unsupported(RECURRENT, "hidden_size", Given),
    refused(RECURRENT, "hidden_size", AtLeast(1)),
    refused(RECURRENT, "layout", FLAG),
    unsupported(RECURRENT, "layout", Numbers(&[0])),
    refused("LSTM", "activations", PerDirection(3)),
    refused("GRU", "activations", PerDirection(2)),
    refused("RNN", "activations", PerDirection(1)),
    refused(RECURRENT, "activations", WordsInAnyCase(ACTIVATIONS)),
    refused("Scan", "num_scan_inputs", AtLeast(1)),
    refused("Scan", "directions", CountedBy("num_scan_inputs")),
    refused("Scan", "scan_input_axes", CountedBy("num_scan_inputs")),
    refused("Scan", "scan_input_directions", CountedBy("num_scan_inputs")),
    refused("Scan", "scan_output_axes", PerStackedResult),
    refused("Scan", "scan_output_directions", PerStackedResult),
    refused("Scan", "directions", FLAG),
    refused("Scan", "scan_input_directions", FLAG),
    refused("Scan", "scan_output_directions", FLAG),

    refused("Attention", "qk_matmul_output_mode", Numbers(&[-1, 0, 1, 2, 3])),
    tolerated("Attention", "qk_matmul_output_mode", Numbers(&[0, 1, 2, 3])),
    refused("Attention MultiHeadAttention GroupQueryAttention QAttention", "num_heads", AtLeast(1)),
    refused("GroupQueryAttention LinearAttention", "kv_num_heads", AtLeast(1)),
    refused("LinearAttention", "q_num_heads", AtLeast(1)),
    refused("RotaryEmbedding", "num_heads", AtLeast(0)),
    refused("RotaryEmbedding", "rotary_embedding_dim", AtLeast(0)),
    refused("LinearAttention", "update_rule", Words("linear gated delta gated_delta")),
    refused("CausalConvWithState", "activation", Words("none silu swish")),

    refused("StringNormalizer", "case_change_action", Words("LOWER UPPER NONE")),
    refused("RegexFullMatch", "pattern", Given),
    refused("TfIdfVectorizer", "pool_int64s", AnyOf("pool_int64s pool_strings")),
    refused("TfIdfVectorizer", "ngram_counts", AtLeast(0)),
    refused("TfIdfVectorizer", "mode", Words("TF IDF TFIDF")),
    refused("TfIdfVectorizer", "min_gram_length", AtLeast(1)),
    refused("TfIdfVectorizer", "max_gram_length", NotBelow("min_gram_length")),
    refused("TfIdfVectorizer", "ngram_counts", AtLeastCountedBy("max_gram_length")),
    refused("TfIdfVectorizer", "max_skip_count", AtLeast(0)),
    refused("TfIdfVectorizer", "ngram_indexes", AtLeast(0)),
    refused("TfIdfVectorizer", "weights", AsLongAs("ngram_indexes")),

    tolerated(SCORED, "post_transform", Words("NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT")),
    tolerated("SVMClassifier SVMRegressor", "kernel_type", Words("LINEAR POLY RBF SIGMOID")),
    tolerated("TreeEnsembleRegressor", "aggregate_function", Words("AVERAGE SUM MIN MAX")),
    refused("Normalizer", "norm", Words("MAX L1 L2")),
    refused("CastMap", "cast_to", Words("TO_FLOAT TO_STRING TO_INT64")),
    refused("CastMap", "map_form", Words("DENSE SPARSE")),
    refused("Scaler", "scale", Given),
    refused("Scaler", "offset", Given),
    refused("Scaler", "scale", AsLongAs("offset")),
    refused("CategoryMapper", "cats_int64s", AsLongAs("cats_strings")),
    refused("OneHotEncoder", "cats_int64s", AnyOf("cats_int64s cats_strings")),
    refused("OneHotEncoder", "cats_int64s", Exclusive("cats_int64s cats_strings")),
    refused("Imputer", "imputed_value_floats", AnyOf("imputed_value_floats imputed_value_int64s")),
    refused("Imputer", "imputed_value_floats", Exclusive("imputed_value_floats imputed_value_int64s")),
    refused("ZipMap", "classlabels_int64s", AnyOf("classlabels_int64s classlabels_strings")),
    refused("ZipMap", "classlabels_int64s", Exclusive("classlabels_int64s classlabels_strings")),
    refused("DictVectorizer", "int64_vocabulary", AnyOf("int64_vocabulary string_vocabulary")),
    refused("DictVectorizer", "int64_vocabulary", Exclusive("int64_vocabulary string_vocabulary")),
    refused("LabelEncoder", "keys_int64s", AnyOf("keys_int64s keys_floats keys_strings keys_tensor")).since(2),
    refused("LabelEncoder", "keys_int64s", Exclusive("keys_int64s keys_floats keys_strings keys_tensor")).since(2),
    refused("LabelEncoder", "values_int64s", AnyOf("values_int64s values_floats values_strings values_tensor")).since(2),
    refused("LabelEncoder", "values_int64s", Exclusive("values_int64s values_floats values_strings values_tensor")).since(2),
    refused("LabelEncoder", "values_int64s", AsLongAs(KEYS)),
    refused("LabelEncoder", "values_floats", AsLongAs(KEYS)),
    refused("LabelEncoder", "values_strings", AsLongAs(KEYS)),

    refused("FusedConv", "activation", Words("Relu Tanh Sigmoid LeakyRelu HardSigmoid HardSwish Clip")),
    refused("CDist", "metric", Words("sqeuclidean euclidean")),
    refused("CropAndResize", "mode", WordsInAnyCase("bilinear nearest")),
    refused("MatMulNBits", "bits", Numbers(&[2, 4, 8])),
];

/// The rules for an operator that has these attributes.
pub fn of(op_type: &str, opset: i64, has: impl Fn(&str) -> bool) -> Vec<&'static Rule> {
    let applies = |rule: &&Rule| {
        (rule.operators == ANY || rule.operators.split(' ').any(|name| name == op_type))
            && rule.opsets.contains(&opset)
            && has(rule.attribute)
    };
    RULES.iter().filter(applies).collect()
}

#[cfg(test)]
mod tests {
    use crate::ops::signature;

    #[test]
    fn each_rule_names_an_attribute_that_its_operators_have() {
        for rule in super::RULES {
            for name in rule.operators.split_whitespace() {
                let has_it = signature::operators()
                    .filter(|operator| operator.1 == name)
                    .any(|(domain, _)| {
                        signature::history(domain, name)
                            .any(|version| version.kind_of(rule.attribute).is_some())
                    });
                assert!(has_it, "{name} has no {}", rule.attribute);
            }
        }
    }
}
