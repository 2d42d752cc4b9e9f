//! Each operator's family and traits. One that has neither needs no row.

use super::Family::{self, Activation, Control, Layer, Movement, Other, Summary};
use super::Trait::{self, *};
use super::{BLOCKED, Binary, EnsembleKind, ML, Op, PADDLE, STANDARD, Unary};

/// The names are separated by spaces.
struct Row(&'static str, Family, &'static [Trait]);

/// These hold in every domain, since runtimes keep copies of the standard operators in domains of
/// their own.
#[rustfmt::skip]
const ANY_DOMAIN: &[Row] = &[
    Row("Conv ConvTranspose ConvTransposeWithDynamicPads DeformConv FusedConv", Layer, &[Convolves]),
    Row("NhwcConv NhwcFusedConv", Layer, &[Convolves, ChannelsLast]),
    Row("CausalConvWithState ConvStateReplay VarlenCausalConvWithState WordConvEmbedding", Layer, &[]),
    Row("Einsum FusedGemm Gemm GemmFastGelu GemmFloat8", Layer, &[]),
    Row("AttnLSTM GRU GRUUnit LSTM RNN", Layer, &[Recurs]),
    Row("LinearClassifier LinearRegressor SVMClassifier SVMRegressor", Layer, &[]),
    Row("Attention DecoderAttention DecoderMaskedMultiHeadAttention DecoderMaskedSelfAttention \
         DynamicSparseAttention GroupQueryAttention LinearAttention \
         LinearAttentionGate LongformerAttention MultiHeadAttention PackedAttention \
         PackedMultiHeadAttention PackedSparseAttentionIndexer PackedSparseAttentionIndexerMerge \
         PagedAttention QOrderedAttention QOrderedLongformerAttention SparseAttention \
         SparseAttentionIndexer SparsePagedAttention", Layer, &[Attends]),
    Row("FlexAttention", Layer, &[Attends, HasScoreModifiers]),
    Row("FusedMatMul FusedMatMulActivation GroupedMatMul MatMul MatMulBlockQuantizedFp4Weight \
         MatMulBlockQuantizedFp8Weight MatMulPacked QOrderedMatMul \
         SparseToDenseMatMul TransposeMatMul", Layer, &[MatrixProduct]),
    Row("DynamicQuantizeMatMul MatMulInteger MatMulInteger16 MatMulIntegerToFloat \
         MatMulNBitsMlp MatMulNBitsQkv QLinearMatMul", Layer, &[MatrixProduct, ComputesOnIntegers]),
    Row("MatMulNBits MatMulNBitsQLoRA", Layer, &[MatrixProduct, ComputesOnIntegers, PacksWeights(1)]),
    Row("MatMulBnb4 MatMulFpQ4", Layer, &[MatrixProduct, PacksWeights(1)]),
    Row("QMoE", Other, &[PacksWeights(2), PacksWeights(5), PacksWeights(8)]),
    Row("ConvInteger", Layer, &[Convolves, ComputesOnIntegers]),
    Row("DynamicQuantizeLSTM", Layer, &[Recurs, ComputesOnIntegers]),
    Row("QAttention", Layer, &[Attends, ComputesOnIntegers]),
    Row("QLinearConv", Layer, &[Convolves, ComputesOnIntegers, IntegerBias(8)]),
    Row("QLinearConvTranspose", Layer, &[Convolves, ComputesOnIntegers]),
    Row("QGemm", Layer, &[ComputesOnIntegers, IntegerBias(6)]),

    Row("BatchNormalization BranchwiseRMSNorm GatedRMSNorm GroupNorm \
         GroupNormalization InstanceNormalization LpNormalization \
         MeanVarianceNormalization Normalizer QOrderedLayerNormalization \
         RMSNormRotary RMSNormalization Scaler SkipGroupNorm \
         SkipLayerNormalization SkipSimplifiedLayerNormalization StringNormalizer", Summary, &[]),
    Row("ImageScaler LayerNormalization SimplifiedLayerNormalization", Summary, &[IgnoresUnknownAttributes]),
    Row("ParametricSoftplus ScaledTanh", Activation, &[IgnoresUnknownAttributes]),
    Row("DynamicSlice", Movement, &[IgnoresUnknownAttributes]),
    Row("Affine Crop EPContext GivenTensorFill Scale", Other, &[IgnoresUnknownAttributes]),
    Row("DisentangledAttention_TRT", Layer, &[Attends, Plugin]),
    Row("EfficientNMS_TRT MultilevelCropAndResize_TRT PyramidROIAlign_TRT", Other, &[Plugin]),
    Row("EmbedLayerNormalization QEmbedLayerNormalization", Summary, &[IndexesTable(0)]),
    Row("AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool MaxRoiPool", Summary, &[]),
    Row("NhwcMaxPool", Summary, &[ChannelsLast]),
    Row("ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare TopK", Summary, &[]),
    Row("ReduceMax", Summary, &[Combines(Binary::Max)]),
    Row("ReduceMin", Summary, &[Combines(Binary::Min)]),
    Row("ReduceProd", Summary, &[Combines(Binary::Mul)]),
    Row("ReduceSum", Summary, &[Combines(Binary::Add)]),
    Row("QLinearAveragePool QLinearGlobalAveragePool QLinearReduceMean ReduceSumInteger", Summary, &[ComputesOnIntegers]),

    Row("BiasGelu BiasSplitGelu Celu Elu Erf FastGelu Gelu HardSigmoid HardSwish \
         LeakyRelu LogSoftmax Mish PRelu QOrderedGelu QuickGelu Selu \
         SoftmaxCrossEntropyLoss Softsign Swish ThresholdedRelu", Activation, &[]),
    Row("BiasSoftmax Softmax", Activation, &[GivesShares]),
    Row("QLinearLeakyRelu QLinearSigmoid", Activation, &[ComputesOnIntegers]),
    Row("QLinearSoftmax", Activation, &[GivesShares, ComputesOnIntegers]),
    Row("Clip", Activation, &[Clamps]),
    Row("Relu", Activation, &[Maps(Unary::Relu), Clamps]),
    Row("Sigmoid", Activation, &[Maps(Unary::Sigmoid)]),
    Row("Softplus", Activation, &[Maps(Unary::Softplus)]),
    Row("Tanh", Activation, &[Maps(Unary::Tanh)]),

    Row("ConcatFromSequence ReverseSequence SequenceAt SequenceConstruct SequenceEmpty \
         SequenceErase SequenceInsert SequenceLength SplitToSequence", Control, &[]),

    Row("CastMap CenterCropPad Concat ConstantOfShape ExpandDims Flatten \
         GatherElements GatherND GatherPacked Pad RemovePadding \
         RestorePadding Scatter ScatterElements ScatterND Slice Split Squeeze StringConcat StringSplit \
         TensorScatter Tile Unsqueeze", Movement, &[]),
    Row("Gather", Movement, &[LooksUp]),
    Row("Transpose", Movement, &[Forwards]),
    Row("Identity", Other, &[Forwards]),
    Row("Expand Reshape", Movement, &[TakesTargetShape]),
    Row("GatherBlockQuantized", Movement, &[LooksUp, PacksWeights(0)]),
    Row("Cast", Movement, &[Forwards, Rescales, Converts]),
    Row("BitCast", Movement, &[Converts]),
    Row("CastLike", Movement, &[Converts, IgnoresElements(1)]),
    Row("EyeLike", Other, &[Converts, IgnoresElements(0)]),
    Row("Gradient", Other, &[NamesValues]),
    Row("DynamicQuantizeLinear QuantizeLinear", Movement, &[Quantises]),
    Row("DequantizeLinear", Movement, &[Dequantises]),
    Row("QLinearConcat", Movement, &[ComputesOnIntegers]),

    Row("MulInteger QLinearAdd QLinearMul QLinearWhere", Other, &[ComputesOnIntegers]),
    Row("Bernoulli Multinomial RandomNormal RandomUniform", Other, &[Random, Converts]),
    Row("RandomNormalLike RandomUniformLike", Other, &[Random, Converts, IgnoresElements(0)]),
    Row("Abs", Other, &[Maps(Unary::Abs)]),
    Row("Ceil", Other, &[Maps(Unary::Ceil)]),
    Row("Exp", Other, &[Maps(Unary::Exp)]),
    Row("Floor", Other, &[Maps(Unary::Floor)]),
    Row("IsNaN", Other, &[Maps(Unary::IsNaN)]),
    Row("Log", Other, &[Maps(Unary::Log)]),
    Row("Neg", Other, &[Maps(Unary::Neg)]),
    Row("Not", Other, &[Maps(Unary::Not)]),
    Row("Reciprocal", Other, &[Maps(Unary::Reciprocal)]),
    Row("Round", Other, &[Maps(Unary::Round)]),
    Row("Sign", Other, &[Maps(Unary::Sign)]),
    Row("Sqrt", Other, &[Maps(Unary::Sqrt)]),
    Row("Add CumSum Sum", Other, &[Combines(Binary::Add)]),
    Row("Sub", Other, &[Combines(Binary::Sub)]),
    Row("Mul", Other, &[Combines(Binary::Mul), Rescales]),
    Row("CumProd", Other, &[Combines(Binary::Mul)]),
    Row("Div", Other, &[Combines(Binary::Div)]),
    Row("Mod", Other, &[Combines(Binary::Mod)]),
    Row("Pow", Other, &[Combines(Binary::Pow)]),
    Row("Min", Other, &[Combines(Binary::Min)]),
    Row("Max", Other, &[Combines(Binary::Max)]),
    Row("Equal", Other, &[Combines(Binary::Equal)]),
    Row("Less", Other, &[Combines(Binary::Less)]),
    Row("LessOrEqual", Other, &[Combines(Binary::LessOrEqual)]),
    Row("Greater", Other, &[Combines(Binary::Greater)]),
    Row("GreaterOrEqual", Other, &[Combines(Binary::GreaterOrEqual)]),
    Row("And", Other, &[Combines(Binary::And)]),
    Row("Or", Other, &[Combines(Binary::Or)]),
    Row("Xor", Other, &[Combines(Binary::Xor)]),
];

/// A namesake in another domain must not be taken for one of these.
#[rustfmt::skip]
const OF_STANDARD: &[Row] = &[
    Row("Constant", Family::Constant, &[Constant, IgnoresUnknownAttributes]),
    Row("If", Control, &[Branches]),
    Row("Loop", Control, &[Loops]),
    Row("Scan", Control, &[Scans]),
    Row("SequenceMap", Control, &[MapsItems]),
    Row("Shape", Movement, &[ReadsOnlyShape]),
    Row("Size", Other, &[ReadsOnlyShape]),
];

#[rustfmt::skip]
const OF_ML: &[Row] = &[
    Row("TreeEnsemble", Layer, &[Ensemble(EnsembleKind::Unified)]),
    Row("TreeEnsembleClassifier", Layer, &[Ensemble(EnsembleKind::Classifier)]),
    Row("TreeEnsembleRegressor", Layer, &[Ensemble(EnsembleKind::Regressor)]),
];

const OF_BLOCKED: &[Row] = &[Row("ReorderOutput", Movement, &[UnblocksChannels])];

#[rustfmt::skip]
const OF_PADDLE: &[Row] = &[
    Row("conv2d conv2d_transpose depthwise_conv2d", Layer, &[Convolves]),
    Row("fc matmul matmul_v2 mul", Layer, &[]),
    Row("rnn", Layer, &[Recurs]),
    Row("batch_norm group_norm instance_norm layer_norm pool2d reduce_max reduce_mean reduce_min \
         reduce_prod reduce_sum", Summary, &[]),
    Row("clip elu erf gelu hard_sigmoid hard_swish leaky_relu log_softmax mish prelu relu relu6 sigmoid \
         silu softplus swish tanh", Activation, &[]),
    Row("softmax", Activation, &[GivesShares]),
    Row("conditional_block while", Control, &[]),
    Row("cast concat flatten_contiguous_range reshape reshape2 slice split squeeze squeeze2 \
         transpose transpose2 unsqueeze unsqueeze2", Movement, &[]),
    Row("shape", Movement, &[IgnoresElements(0)]),
];

/// By domain, where `None` is any, and by name.
pub fn entries() -> impl Iterator<Item = ((Option<&'static str>, &'static str), Op)> {
    let domains = [
        (None, ANY_DOMAIN),
        (Some(STANDARD), OF_STANDARD),
        (Some(ML), OF_ML),
        (Some(BLOCKED), OF_BLOCKED),
        (Some(PADDLE), OF_PADDLE),
    ];
    domains.into_iter().flat_map(|(domain, rows)| {
        rows.iter().flat_map(move |&Row(names, family, traits)| {
            names
                .split(' ')
                .map(move |name| ((domain, name), Op { family, traits }))
        })
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use crate::ops::{PADDLE, signature};

    #[test]
    fn each_operator_has_one_row_and_a_name_that_exists() {
        let known: HashSet<_> = signature::operators().map(|(_, name)| name).collect();
        let mut listed = HashSet::new();
        for ((domain, name), _) in super::entries() {
            assert!(listed.insert(name), "{name} has two rows");
            assert!(
                domain == Some(PADDLE) || known.contains(name),
                "{name} is no operator"
            );
        }
    }
}
