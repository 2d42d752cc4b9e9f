//! The table of operators. Each row gives a family its element types and its shape rule.

mod attention;
mod create;
mod elementwise;
mod forms;
mod index;
mod linear;
mod ml;
mod normalise;
mod paddle;
mod quantise;
mod rearrange;
mod reduce;
mod reshape;
mod resize;
mod runtime;
mod sequence;
mod signal;
mod slice;
mod window;

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::call::Call;
use super::driver::{InferencePass, Outputs};
use super::fact::Fact;
use crate::ir::DType::{self, Bool, Float32, Int32, Int64, UInt8};
use crate::ir::{Attributes, Node};
use crate::ops;

/// Where an output's element type comes from.
#[derive(Clone, Copy)]
enum DTypeSource {
    Is(DType),
    Like(usize),
    /// That input if it is given, else the other source.
    LikeOr(usize, &'static DTypeSource),
    /// That attribute if it is given, else the other source.
    Named(&'static str, &'static DTypeSource),
    /// The shape rule sets it.
    ByRule,
}
use DTypeSource::{ByRule, Is, Like, LikeOr, Named};

impl DTypeSource {
    fn resolve(self, c: &Call<'_>) -> Option<DType> {
        match self {
            Is(dtype) => Some(dtype),
            LikeOr(slot, otherwise) if !c.has(slot) => otherwise.resolve(c),
            Like(slot) | LikeOr(slot, _) => c.input(slot).dtype,
            Named(name, otherwise) if !c.flag(name) => otherwise.resolve(c),
            Named(name, _) => c.dtype_attribute(name),
            ByRule => None,
        }
    }
}

type Infer = fn(&mut Call<'_>) -> Option<()>;
/// Operator names; a type for each output, the last of which repeats; the shape rule.
type RuleRow = (&'static str, &'static [DTypeSource], Infer);

#[derive(Clone, Copy)]
pub struct Rule {
    types: &'static [DTypeSource],
    infer: Infer,
    form: Option<&'static forms::Constraints>,
}

impl Rule {
    pub fn apply(self, c: &mut Call<'_>) {
        for output in 0..c.node.output_ids().len() {
            let source = self.types.get(output).or(self.types.last());
            let dtype = source.and_then(|source| source.resolve(c));
            c.outputs.push(Fact::tensor(dtype, None));
        }
        (self.infer)(c);
        // A rewrite needs only the results, and may be about to mend what a rule would refuse.
        if let Some(form) = self.form
            && c.strict.is_none()
        {
            forms::check(c, form);
        }
    }
}

const SAME: &[DTypeSource] = &[Like(0)];
const BY_RULE: &[DTypeSource] = &[ByRule];
const BOOL: &[DTypeSource] = &[Is(Bool)];
const FLOAT: &[DTypeSource] = &[Is(Float32)];
const INDEX: &[DTypeSource] = &[Is(Int64)];
const WITH_INDICES: &[DTypeSource] = &[Like(0), Is(Int64)];
const LABEL_AND_SCORES: &[DTypeSource] = &[ByRule, Is(Float32)];
const STASHED: DTypeSource = Named("stash_type", &Is(Float32));

/// Operators of the standard domain, with the few that onnxruntime puts there.
const STANDARD: &[RuleRow] = &[
    (
        "Abs Ceil Floor Neg Reciprocal Relu Round Sign Sqrt",
        SAME,
        elementwise::unary,
    ),
    ("Not", BOOL, elementwise::unary),
    (
        "Acos Acosh Affine Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 GeGLU \
         Gelu HardSigmoid HardSwish ImageScaler LRN LeakyRelu Log Log1p Mish ParametricSoftplus \
         RotaryEmbedding Scale ScaledTanh Selu Shrink Sigmoid Sin Sinh Softplus Softsign SwiGLU \
         Swish Tan Tanh ThresholdedRelu",
        SAME,
        elementwise::same,
    ),
    (
        "Hardmax LogCumSumExp LogSoftmax LpNormalization Softmax TensorScatter",
        SAME,
        normalise::along_axis,
    ),
    ("MeanVarianceNormalization", SAME, normalise::over_axes),
    ("GroupNormalization", SAME, normalise::groups),
    ("ReverseSequence", SAME, rearrange::reverse),
    ("Trilu", SAME, linear::trilu),
    ("IsInf IsNaN RegexFullMatch", BOOL, elementwise::same),
    (
        "Identity MemcpyFromHost MemcpyToHost",
        SAME,
        elementwise::identity,
    ),
    ("Dropout", &[Like(0), Is(Bool)], elementwise::dropout),
    ("Clip", SAME, elementwise::clip),
    ("Cast", BY_RULE, elementwise::cast),
    ("CastLike", &[Like(1)], elementwise::convert),
    ("BitCast", &[Named("to", &ByRule)], elementwise::bit_cast),
    (
        "Bernoulli EyeLike RandomNormalLike RandomUniformLike",
        &[Named("dtype", &Like(0))],
        elementwise::same,
    ),
    (
        "Add Div Max Mean Min Mod Mul Sub Sum BitShift BitwiseAnd BitwiseOr BitwiseXor \
         StringConcat",
        BY_RULE,
        elementwise::arithmetic,
    ),
    ("Pow", SAME, elementwise::binary),
    ("PRelu", SAME, elementwise::prelu),
    (
        "And Equal Greater GreaterOrEqual Less LessOrEqual Or Xor",
        BOOL,
        elementwise::binary,
    ),
    ("Where", &[Like(1)], elementwise::select),
    (
        "QuantizeLinear",
        &[LikeOr(2, &Named("output_dtype", &Is(UInt8)))],
        quantise::linear,
    ),
    (
        "DequantizeLinear",
        &[Named("output_dtype", &Like(1))],
        quantise::linear,
    ),
    (
        "DynamicQuantizeLinear",
        &[Is(UInt8), Is(Float32), Is(UInt8)],
        quantise::dynamic,
    ),
    ("BatchNormalization", &[Like(0), Like(3)], normalise::batch),
    ("InstanceNormalization", SAME, normalise::instance),
    (
        "LayerNormalization RMSNormalization SimplifiedLayerNormalization",
        &[Like(1), STASHED],
        normalise::layer,
    ),
    ("Constant", BY_RULE, create::constant),
    ("ConstantOfShape", FLOAT, create::constant_of_shape),
    ("Shape", INDEX, create::shape),
    ("Size", INDEX, create::size),
    ("Range", SAME, create::range),
    (
        "RandomNormal RandomUniform",
        &[Named("dtype", &Is(Float32))],
        create::shape_attribute,
    ),
    (
        "DequantizePacked",
        &[Named("output_dtype", &Is(Float32))],
        create::shape_attribute,
    ),
    (
        "Multinomial",
        &[Named("dtype", &Is(Int32))],
        create::multinomial,
    ),
    ("OneHot", &[Like(2)], create::one_hot),
    ("Reshape", SAME, reshape::reshape),
    ("Flatten", SAME, reshape::flatten),
    ("Squeeze", SAME, reshape::squeeze),
    ("Unsqueeze", SAME, reshape::unsqueeze),
    ("Pack", &[Named("output_type", &Is(UInt8))], reshape::pack),
    ("Unpack", &[Is(UInt8)], reshape::unpack),
    ("Transpose", SAME, rearrange::transpose),
    ("Concat", BY_RULE, rearrange::concat),
    ("Split", SAME, rearrange::split),
    ("Expand", SAME, rearrange::expand),
    ("Tile", SAME, rearrange::tile),
    ("DepthToSpace", SAME, rearrange::depth_to_space),
    ("SpaceToDepth", SAME, rearrange::space_to_depth),
    ("Slice DynamicSlice", SAME, slice::slice),
    ("Pad", SAME, slice::pad),
    ("CenterCropPad", SAME, slice::center_crop_pad),
    ("Gather", SAME, index::gather),
    ("GatherElements", SAME, index::gather_elements),
    ("GatherND", SAME, index::gather_nd),
    ("Scatter ScatterElements", SAME, index::scatter),
    ("ScatterND", SAME, index::scatter_slices),
    ("Compress", SAME, index::compress),
    ("NonZero", INDEX, index::non_zero),
    ("Unique", WITH_INDICES, index::unique),
    ("TopK", WITH_INDICES, index::top_k),
    ("NonMaxSuppression", INDEX, index::non_max_suppression),
    (
        "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd \
         ReduceSum ReduceSumSquare",
        SAME,
        reduce::reduce,
    ),
    ("ArgMax ArgMin", INDEX, reduce::arg),
    ("CumProd CumSum", SAME, reduce::cumulative),
    (
        "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
        SAME,
        reduce::loss,
    ),
    ("MatMul", BY_RULE, linear::float_mat_mul),
    ("MatMulInteger", &[Is(Int32)], linear::mat_mul::<1>),
    ("QLinearMatMul", &[Like(7)], linear::mat_mul::<3>),
    ("Gemm", SAME, linear::gemm::<1, 2>),
    ("GroupedMatMul", SAME, linear::grouped),
    ("Einsum", SAME, linear::einsum),
    ("Det", SAME, linear::determinant),
    ("GRU LSTM RNN", SAME, linear::recurrent::<2>),
    ("Conv", SAME, window::conv::<1, 2>),
    ("DeformConv", SAME, window::conv_with_map::<3, 2>),
    (
        "ConvInteger",
        &[Is(Int32)],
        window::conv::<1, { usize::MAX }>,
    ),
    ("QLinearConv", &[Like(7)], window::conv::<3, 8>),
    ("ConvTranspose", SAME, window::conv_transpose::<1>),
    ("CausalConvWithState", SAME, window::causal_conv),
    ("AveragePool LpPool MaxPool", WITH_INDICES, window::pool),
    (
        "GlobalAveragePool GlobalLpPool GlobalMaxPool",
        SAME,
        window::global_pool,
    ),
    ("MaxUnpool", SAME, window::unpool),
    ("Col2Im", SAME, window::col_to_im),
    ("Resize", SAME, resize::resize),
    ("Upsample", SAME, resize::upsample),
    ("MaxRoiPool RoiAlign", SAME, resize::roi_pool),
    ("GridSample", SAME, resize::grid_sample),
    ("AffineGrid", SAME, resize::affine_grid),
    ("ImageDecoder", &[Is(UInt8)], resize::decode_image),
    (
        "Attention",
        &[Like(0), Like(0), Like(2), Like(0)],
        attention::standard,
    ),
    (
        "LinearAttention",
        &[Like(0), LikeOr(3, &Like(0))],
        attention::linear,
    ),
    (
        "BlackmanWindow HammingWindow HannWindow",
        &[Named("output_datatype", &Is(Float32))],
        signal::window,
    ),
    (
        "MelWeightMatrix",
        &[Named("output_datatype", &Is(Float32))],
        signal::mel_matrix,
    ),
    ("DFT", SAME, signal::dft),
    ("STFT", SAME, signal::stft),
    ("StringNormalizer", SAME, ml::normalise_strings),
    ("StringSplit", WITH_INDICES, ml::split_strings),
    ("TfIdfVectorizer", FLOAT, ml::tf_idf),
    ("SequenceEmpty", BY_RULE, sequence::empty),
    ("SequenceConstruct", BY_RULE, sequence::construct),
    ("SequenceInsert", BY_RULE, sequence::insert),
    ("SequenceErase", BY_RULE, sequence::erase),
    ("SequenceAt", BY_RULE, sequence::at),
    ("SequenceLength", INDEX, sequence::length),
    ("SplitToSequence", BY_RULE, sequence::split),
    ("ConcatFromSequence", BY_RULE, sequence::concat),
    ("Optional", BY_RULE, sequence::optional),
    ("OptionalHasElement", BOOL, sequence::has_element),
    ("OptionalGetElement", BY_RULE, sequence::get_element),
];

const ML: &[RuleRow] = &[
    ("Binarizer Imputer", SAME, elementwise::same),
    ("Normalizer Scaler", FLOAT, elementwise::same),
    ("CategoryMapper LabelEncoder", BY_RULE, ml::encode_labels),
    ("OneHotEncoder", FLOAT, ml::one_hot),
    ("ArrayFeatureExtractor", SAME, ml::extract_features),
    ("FeatureVectorizer", FLOAT, ml::vectorise_features),
    ("DictVectorizer", BY_RULE, ml::vectorise_map),
    ("CastMap", BY_RULE, ml::cast_map),
    ("LinearClassifier", LABEL_AND_SCORES, ml::linear_classifier),
    ("SVMClassifier", LABEL_AND_SCORES, ml::svm_classifier),
    (
        "TreeEnsembleClassifier",
        LABEL_AND_SCORES,
        ml::tree_classifier,
    ),
    ("LinearRegressor SVMRegressor", FLOAT, ml::regressor),
    ("TreeEnsembleRegressor", FLOAT, ml::tree_regressor),
    ("TreeEnsemble", SAME, ml::tree_regressor),
    ("ZipMap", BY_RULE, ml::zip_map),
];

const PREVIEW: &[RuleRow] = &[("FlexAttention", SAME, attention::flex)];
const TRAINING: &[RuleRow] = &[("Adagrad Adam Momentum", BY_RULE, ml::optimise)];

const DOMAINS: [(&str, &[RuleRow]); 10] = [
    (ops::STANDARD, STANDARD),
    (ops::ML, ML),
    (ops::PADDLE, paddle::OPS),
    (ops::STANDARD, runtime::IN_STANDARD),
    (ops::MICROSOFT, runtime::VARIANTS),
    (ops::MICROSOFT, runtime::MICROSOFT),
    (ops::BLOCKED, runtime::BLOCKED),
    (ops::CHANNELS_LAST, runtime::CHANNELS_LAST),
    ("ai.onnx.preview", PREVIEW),
    ("ai.onnx.preview.training", TRAINING),
];

type ControlRule = for<'a> fn(&mut InferencePass<'a>, Node<'a>) -> Option<Outputs>;

/// The operators that run other graphs, by domain and name.
#[rustfmt::skip]
const CONTROL: &[(&str, &str, ControlRule)] = &[
    (ops::STANDARD, "If", |run, node| run.infer_if(node)),
    (ops::STANDARD, "Loop", |run, node| run.infer_loop(node)),
    (ops::STANDARD, "Scan", |run, node| run.infer_scan(node)),
    (ops::STANDARD, "SequenceMap", |run, node| run.map_sequence(node)),
    (ops::MICROSOFT, "BeamSearch", |run, node| run.beam_search(node)),
    (ops::MICROSOFT, "WhisperBeamSearch", |run, node| run.beam_search(node)),
    (ops::MICROSOFT, "GreedySearch", |run, node| run.single_search(node)),
    (ops::MICROSOFT, "Sampling", |run, node| run.single_search(node)),
    (ops::PADDLE, "conditional_block", |run, node| run.conditional_block(node)),
    (ops::PADDLE, "while", |run, node| run.while_block(node)),
];

pub fn find_control(node: Node<'_>) -> Option<ControlRule> {
    let row = CONTROL
        .iter()
        .find(|&&(domain, name, _)| (domain, name) == (node.rule_domain(), node.op_type()));
    row.map(|&(.., follow)| follow)
}

/// For an operator that runs other graphs, a rule that only checks the constraints on its inputs.
pub fn find_form(node: Node<'_>) -> Option<Rule> {
    Some(Rule {
        types: BY_RULE,
        infer: |_| Some(()),
        form: Some(forms::find(node.rule_domain(), node.op_type())?),
    })
}

pub fn find(domain: &str, op_type: &str) -> Option<Rule> {
    static RULES: LazyLock<HashMap<(&str, &str), RuleRow>> = LazyLock::new(|| {
        let rows = DOMAINS
            .into_iter()
            .flat_map(|(domain, rows)| rows.iter().map(move |&row| (domain, row)));
        rows.flat_map(|(domain, row)| row.0.split(' ').map(move |name| ((domain, name), row)))
            .collect()
    });
    let &(_, types, infer) = RULES.get(&(domain, op_type))?;
    Some(Rule {
        types,
        infer,
        form: forms::find(domain, op_type),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::ops::signature;
    use crate::tests::coverage::{self, NoOracle, Operator};

    const NO_ORACLE: &[NoOracle] = &[
        NoOracle {
            domain: "paddle",
            names: coverage::ALL,
            reason: "onnxruntime does not read Paddle Lite's models",
        },
        NoOracle {
            domain: "com.microsoft",
            names: "BiasAdd BiasDropout BiasSoftmax BiasSplitGelu FusedMatMulActivation \
                    GemmFastGelu GroupNorm QLinearReduceMean SkipGroupNorm",
            reason: "onnxruntime has no CPU kernel, and onnx's reference evaluator does not know \
                     the domain",
        },
        NoOracle {
            domain: "com.microsoft",
            names: "ComplexMul ComplexMulConj DecoderMaskedSelfAttention DequantizeBFP Irfft \
                    QuantizeBFP ReduceSumInteger RelativePositionBias RemovePadding Rfft",
            reason: "onnxruntime has no CPU kernel, and its inference leaves a result open",
        },
        NoOracle {
            domain: "com.ms.internal.nhwc",
            names: "MaxUnpool QLinearConvTranspose",
            reason: "onnxruntime has no CPU kernel. Its inference takes the first one's channels \
                     from the wrong axis, and leaves the second one's shape open",
        },
        NoOracle {
            domain: "",
            names: "GRUUnit",
            reason: "onnxruntime has neither a kernel nor inference",
        },
    ];

    #[test]
    fn every_rule_has_a_fixture() {
        let control = super::CONTROL.iter();
        let mut operators: Vec<_> = control
            .flat_map(|(domain, name, _)| Operator::each(domain, name))
            .collect();
        for (domain, rows) in super::DOMAINS {
            operators.extend(
                rows.iter()
                    .flat_map(|(names, ..)| Operator::each(domain, names)),
            );
        }
        coverage::check(&operators, &["shapes"], NO_ORACLE);
    }

    /// The first column of the manual's table of operators without a rule.
    fn documented_without_rule() -> BTreeSet<&'static str> {
        let manual = include_str!("../../../docs/formats.md");
        let (_, rest) = manual.split_once("| Without a rule |").unwrap();
        let rows = rest
            .lines()
            .skip(2)
            .map_while(|line| line.split('|').nth(1));
        rows.flat_map(|cell| cell.split(','))
            .map(str::trim)
            .collect()
    }

    #[test]
    fn every_operator_has_a_rule_or_is_documented_without_one() {
        let is_control = |operator| {
            let mut rows = super::CONTROL.iter();
            rows.any(|&(domain, name, _)| (domain, name) == operator)
        };
        let without_rule: BTreeSet<_> = signature::operators()
            .filter(|&(domain, name)| super::find(domain, name).is_none())
            .filter(|&operator| !is_control(operator))
            .map(|(_, name)| name)
            .collect();
        assert_eq!(without_rule, documented_without_rule());
    }
}
