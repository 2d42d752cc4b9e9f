//! Each operator's family and properties. One that has neither needs no row.

use super::Family::{self, Activation, Control, Layer, Movement, Other, Reduction};
use super::Property::{self, *};
use super::{BLOCKED, Binary, EnsembleKind, ML, Op, PADDLE, STANDARD, Unary};

/// The names are separated by spaces.
struct Row(&'static str, Family, &'static [Property]);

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
         SkipLayerNormalization SkipSimplifiedLayerNormalization StringNormalizer", Reduction, &[]),
    Row("ImageScaler LayerNormalization SimplifiedLayerNormalization", Reduction, &[IgnoresUnknownAttributes]),
    Row("ParametricSoftplus ScaledTanh", Activation, &[IgnoresUnknownAttributes]),
    Row("DynamicSlice", Movement, &[IgnoresUnknownAttributes]),
    Row("Affine Crop EPContext GivenTensorFill Scale", Other, &[IgnoresUnknownAttributes]),
    Row("DisentangledAttention_TRT", Layer, &[Attends, Plugin]),
    Row("EfficientNMS_TRT MultilevelCropAndResize_TRT PyramidROIAlign_TRT", Other, &[Plugin]),
    Row("EmbedLayerNormalization QEmbedLayerNormalization", Reduction, &[IndexesTable(0)]),
    Row("AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool MaxRoiPool", Reduction, &[]),
    Row("NhwcMaxPool", Reduction, &[ChannelsLast]),
    Row("ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare TopK", Reduction, &[]),
    Row("ReduceMax", Reduction, &[Combines(Binary::Max)]),
    Row("ReduceMin", Reduction, &[Combines(Binary::Min)]),
    Row("ReduceProd", Reduction, &[Combines(Binary::Mul)]),
    Row("ReduceSum", Reduction, &[Combines(Binary::Add)]),
    Row("QLinearAveragePool QLinearGlobalAveragePool QLinearReduceMean ReduceSumInteger", Reduction, &[ComputesOnIntegers]),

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
    Row("conv2d conv2d_transpose conv3d deformable_conv depthwise_conv2d depthwise_conv2d_transpose", Layer, &[Convolves]),
    Row("bmm correlation fc match_matrix_tensor matmul matmul_v2 mul search_aligned_mat_mul search_fc \
         search_seq_fc sequence_conv sparse_conv2d var_conv_2d __xpu__squeeze_excitation_block", Layer, &[]),
    Row("gru gru_unit lstm rnn search_grnn", Layer, &[Recurs]),
    Row("fused_attention __xpu__multihead_cross_attn __xpu__multihead_self_attn", Layer, &[Attends]),
    Row("affine_channel arg_max batch_norm group_norm instance_norm layer_norm lrn max_pool2d_with_index \
         mean norm p_norm pool2d pool3d reduce_all reduce_any reduce_max reduce_mean reduce_min \
         reduce_prod reduce_sum roi_align sequence_pool sequence_pool_concat sequence_topk_avg_pooling \
         sync_batch_norm top_k top_k_v2 topk_pooling __xpu__gn_silu __xpu__softmax_topk", Reduction, &[]),
    Row("clip elu erf gelu hard_sigmoid hard_swish leaky_relu log_softmax mish prelu relu relu6 \
         relu_clipped sigmoid silu softplus softsign swish tanh thresholded_relu __xpu__quick_gelu", Activation, &[]),
    Row("search_seq_softmax sequence_softmax softmax", Activation, &[GivesShares]),
    Row("conditional_block lod_array_length merge_lod_tensor split_lod_tensor tensor_array_to_tensor while", Control, &[]),
    Row("cast concat crop crop_tensor expand expand_as expand_v2 flatten flatten2 flatten_contiguous_range \
         flip gather gather_nd im2sequence index_select lod_reset meshgrid pad pad2d pad3d pixel_shuffle \
         reshape reshape2 reverse roll scatter search_group_padding search_seq_depadding sequence_concat \
         sequence_expand sequence_expand_as sequence_pad sequence_reshape sequence_reverse sequence_unpad \
         set_value shuffle_channel slice split squeeze squeeze2 stack strided_slice temporal_shift tile \
         transpose transpose2 unbind unfold unsqueeze unsqueeze2 unstack", Movement, &[]),
    Row("fill_any_like fill_constant_batch_size_like fill_zeros_like shape", Movement, &[IgnoresElements(0)]),
    Row("gaussian_random sampling_id uniform_random", Other, &[Random]),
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
        rows.iter()
            .flat_map(move |&Row(names, family, properties)| {
                names
                    .split(' ')
                    .map(move |name| ((domain, name), Op { family, properties }))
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
