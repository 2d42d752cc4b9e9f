//! Each operator's family and properties. One that has neither needs no row.

use super::Family::{self, Activation, Control, Layer, Movement, Other, Reduction};
use super::Property::{self, *};
use super::{BLOCKED, Binary, EnsembleKind, Idiom, ML, Op, PADDLE, STANDARD, Unary};

/// The names are separated by spaces.
struct OperatorRow(&'static str, Family, &'static [Property]);

/// These hold in every domain, since runtimes keep copies of the standard operators in domains of
/// their own.
#[rustfmt::skip]
const ANY_DOMAIN: &[OperatorRow] = &[
    OperatorRow("Conv DeformConv FusedConv", Layer, &[Convolves]),
    OperatorRow("ConvTranspose ConvTransposeWithDynamicPads", Layer, &[Convolves, StridesItsResult]),
    OperatorRow("NhwcConv NhwcFusedConv", Layer, &[Convolves, ChannelsLast]),
    OperatorRow("CausalConvWithState ConvStateReplay VarlenCausalConvWithState WordConvEmbedding", Layer, &[]),
    OperatorRow("Einsum", Layer, &[]),
    OperatorRow("FusedGemm Gemm GemmFastGelu GemmFloat8", Layer, &[FullyConnects]),
    OperatorRow("AttnLSTM GRU GRUUnit LSTM RNN", Layer, &[Recurs]),
    OperatorRow("LinearClassifier LinearRegressor SVMClassifier SVMRegressor", Layer, &[]),
    OperatorRow("Attention DecoderAttention DecoderMaskedMultiHeadAttention DecoderMaskedSelfAttention \
         DynamicSparseAttention GroupQueryAttention LinearAttention \
         LinearAttentionGate LongformerAttention MultiHeadAttention PackedAttention \
         PackedMultiHeadAttention PackedSparseAttentionIndexer PackedSparseAttentionIndexerMerge \
         PagedAttention QOrderedAttention QOrderedLongformerAttention SparseAttention \
         SparseAttentionIndexer SparsePagedAttention", Layer, &[Attends]),
    OperatorRow("FlexAttention", Layer, &[Attends, HasScoreModifiers]),
    OperatorRow("FusedMatMul FusedMatMulActivation GroupedMatMul MatMul MatMulBlockQuantizedFp4Weight \
         MatMulBlockQuantizedFp8Weight MatMulPacked QOrderedMatMul \
         SparseToDenseMatMul TransposeMatMul", Layer, &[MatrixProduct]),
    OperatorRow("DynamicQuantizeMatMul MatMulInteger MatMulInteger16 MatMulIntegerToFloat \
         MatMulNBitsMlp MatMulNBitsQkv QLinearMatMul", Layer, &[MatrixProduct, ComputesOnIntegers]),
    OperatorRow("MatMulNBits MatMulNBitsQLoRA", Layer, &[MatrixProduct, ComputesOnIntegers, PacksWeights(1)]),
    OperatorRow("MatMulBnb4 MatMulFpQ4", Layer, &[MatrixProduct, PacksWeights(1)]),
    OperatorRow("QMoE", Other, &[PacksWeights(2), PacksWeights(5), PacksWeights(8)]),
    OperatorRow("ConvInteger", Layer, &[Convolves, ComputesOnIntegers]),
    OperatorRow("DynamicQuantizeLSTM", Layer, &[Recurs, ComputesOnIntegers]),
    OperatorRow("QAttention", Layer, &[Attends, ComputesOnIntegers]),
    OperatorRow("QLinearConv", Layer, &[Convolves, ComputesOnIntegers, IntegerBias(8)]),
    OperatorRow("QLinearConvTranspose", Layer, &[Convolves, StridesItsResult, ComputesOnIntegers]),
    OperatorRow("QGemm", Layer, &[FullyConnects, ComputesOnIntegers, IntegerBias(6)]),

    OperatorRow("BranchwiseRMSNorm GatedRMSNorm LpNormalization MeanVarianceNormalization Normalizer \
         RMSNormRotary Scaler StringNormalizer", Reduction, &[]),
    OperatorRow("BatchNormalization", Reduction, &[Spells(Idiom::BatchNorm)]),
    OperatorRow("GroupNorm GroupNormalization", Reduction, &[Spells(Idiom::GroupNorm)]),
    OperatorRow("SkipGroupNorm", Reduction, &[Spells(Idiom::GroupNorm), AddsOperands]),
    OperatorRow("InstanceNormalization", Reduction, &[Spells(Idiom::InstanceNorm)]),
    OperatorRow("LayerNormalization", Reduction, &[Spells(Idiom::LayerNorm), IgnoresUnknownAttributes]),
    OperatorRow("QOrderedLayerNormalization", Reduction, &[Spells(Idiom::LayerNorm)]),
    OperatorRow("SkipLayerNormalization", Reduction, &[Spells(Idiom::LayerNorm), AddsOperands]),
    OperatorRow("RMSNormalization", Reduction, &[Spells(Idiom::RmsNorm)]),
    OperatorRow("SimplifiedLayerNormalization", Reduction, &[Spells(Idiom::RmsNorm), IgnoresUnknownAttributes]),
    OperatorRow("SkipSimplifiedLayerNormalization", Reduction, &[Spells(Idiom::RmsNorm), AddsOperands]),
    OperatorRow("ImageScaler", Reduction, &[IgnoresUnknownAttributes]),
    OperatorRow("ParametricSoftplus ScaledTanh", Activation, &[IgnoresUnknownAttributes]),
    OperatorRow("DynamicSlice", Movement, &[IgnoresUnknownAttributes]),
    OperatorRow("Affine Crop EPContext GivenTensorFill Scale", Other, &[IgnoresUnknownAttributes]),
    OperatorRow("DisentangledAttention_TRT", Layer, &[Attends, Plugin]),
    OperatorRow("EfficientNMS_TRT MultilevelCropAndResize_TRT PyramidROIAlign_TRT", Other, &[Plugin]),
    OperatorRow("EmbedLayerNormalization QEmbedLayerNormalization", Reduction, &[IndexesTable(0)]),
    OperatorRow("GlobalAveragePool ReduceMean", Reduction, &[Averages]),
    OperatorRow("AveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool MaxRoiPool", Reduction, &[]),
    OperatorRow("NhwcMaxPool", Reduction, &[ChannelsLast]),
    OperatorRow("ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare TopK", Reduction, &[]),
    OperatorRow("ReduceMax", Reduction, &[Combines(Binary::Max)]),
    OperatorRow("ReduceMin", Reduction, &[Combines(Binary::Min)]),
    OperatorRow("ReduceProd", Reduction, &[Combines(Binary::Mul)]),
    OperatorRow("ReduceSum", Reduction, &[Combines(Binary::Add)]),
    OperatorRow("QLinearAveragePool ReduceSumInteger", Reduction, &[ComputesOnIntegers]),
    OperatorRow("QLinearGlobalAveragePool QLinearReduceMean", Reduction, &[Averages, ComputesOnIntegers]),

    OperatorRow("BiasGelu FastGelu Gelu QOrderedGelu", Activation, &[Spells(Idiom::Gelu)]),
    OperatorRow("BiasSplitGelu Celu Elu Erf HardSigmoid HardSwish LeakyRelu LogSoftmax Mish PRelu QuickGelu Selu \
         SoftmaxCrossEntropyLoss Softsign Swish ThresholdedRelu", Activation, &[]),
    OperatorRow("BiasSoftmax Softmax", Activation, &[GivesShares]),
    OperatorRow("QLinearLeakyRelu QLinearSigmoid", Activation, &[ComputesOnIntegers]),
    OperatorRow("QLinearSoftmax", Activation, &[GivesShares, ComputesOnIntegers]),
    OperatorRow("Clip", Activation, &[Clamps]),
    OperatorRow("Relu", Activation, &[Maps(Unary::Relu), Clamps]),
    OperatorRow("Sigmoid", Activation, &[Maps(Unary::Sigmoid)]),
    OperatorRow("Softplus", Activation, &[Maps(Unary::Softplus)]),
    OperatorRow("Tanh", Activation, &[Maps(Unary::Tanh)]),

    OperatorRow("ConcatFromSequence ReverseSequence SequenceAt SequenceConstruct SequenceEmpty \
         SequenceErase SequenceInsert SequenceLength SplitToSequence", Control, &[]),

    OperatorRow("CastMap CenterCropPad Concat ConstantOfShape ExpandDims Flatten \
         GatherElements GatherND GatherPacked Pad RemovePadding \
         RestorePadding Scatter ScatterElements ScatterND Slice Split Squeeze StringConcat StringSplit \
         TensorScatter Tile Unsqueeze", Movement, &[]),
    OperatorRow("Gather", Movement, &[LooksUp]),
    OperatorRow("Transpose", Movement, &[Forwards]),
    OperatorRow("Identity", Other, &[Forwards]),
    OperatorRow("Expand Reshape", Movement, &[TakesTargetShape]),
    OperatorRow("GatherBlockQuantized", Movement, &[LooksUp, PacksWeights(0)]),
    OperatorRow("Cast", Movement, &[Forwards, Rescales, Converts]),
    OperatorRow("BitCast", Movement, &[Converts]),
    OperatorRow("CastLike", Movement, &[Converts, IgnoresElements(1)]),
    OperatorRow("EyeLike", Other, &[Converts, IgnoresElements(0)]),
    OperatorRow("Gradient", Other, &[NamesValues]),
    OperatorRow("DynamicQuantizeLinear QuantizeLinear", Movement, &[Quantises]),
    OperatorRow("DequantizeLinear", Movement, &[Dequantises]),
    OperatorRow("QLinearConcat", Movement, &[ComputesOnIntegers]),

    OperatorRow("DepthToSpace Resize Upsample", Other, &[Resizes]),
    OperatorRow("QLinearAdd", Other, &[AddsOperands, ComputesOnIntegers]),
    OperatorRow("MulInteger QLinearMul QLinearWhere", Other, &[ComputesOnIntegers]),
    OperatorRow("Bernoulli Multinomial RandomNormal RandomUniform", Other, &[Random, Converts]),
    OperatorRow("RandomNormalLike RandomUniformLike", Other, &[Random, Converts, IgnoresElements(0)]),
    OperatorRow("Abs", Other, &[Maps(Unary::Abs)]),
    OperatorRow("Ceil", Other, &[Maps(Unary::Ceil)]),
    OperatorRow("Exp", Other, &[Maps(Unary::Exp)]),
    OperatorRow("Floor", Other, &[Maps(Unary::Floor)]),
    OperatorRow("IsNaN", Other, &[Maps(Unary::IsNaN)]),
    OperatorRow("Log", Other, &[Maps(Unary::Log)]),
    OperatorRow("Neg", Other, &[Maps(Unary::Neg)]),
    OperatorRow("Not", Other, &[Maps(Unary::Not)]),
    OperatorRow("Reciprocal", Other, &[Maps(Unary::Reciprocal)]),
    OperatorRow("Round", Other, &[Maps(Unary::Round)]),
    OperatorRow("Sign", Other, &[Maps(Unary::Sign)]),
    OperatorRow("Sqrt", Other, &[Maps(Unary::Sqrt)]),
    OperatorRow("Add CumSum Sum", Other, &[Combines(Binary::Add)]),
    OperatorRow("Sub", Other, &[Combines(Binary::Sub)]),
    OperatorRow("Mul", Other, &[Combines(Binary::Mul), Rescales]),
    OperatorRow("CumProd", Other, &[Combines(Binary::Mul)]),
    OperatorRow("Div", Other, &[Combines(Binary::Div)]),
    OperatorRow("Mod", Other, &[Combines(Binary::Mod)]),
    OperatorRow("Pow", Other, &[Combines(Binary::Pow)]),
    OperatorRow("Min", Other, &[Combines(Binary::Min)]),
    OperatorRow("Max", Other, &[Combines(Binary::Max)]),
    OperatorRow("Equal", Other, &[Combines(Binary::Equal)]),
    OperatorRow("Less", Other, &[Combines(Binary::Less)]),
    OperatorRow("LessOrEqual", Other, &[Combines(Binary::LessOrEqual)]),
    OperatorRow("Greater", Other, &[Combines(Binary::Greater)]),
    OperatorRow("GreaterOrEqual", Other, &[Combines(Binary::GreaterOrEqual)]),
    OperatorRow("And", Other, &[Combines(Binary::And)]),
    OperatorRow("Or", Other, &[Combines(Binary::Or)]),
    OperatorRow("Xor", Other, &[Combines(Binary::Xor)]),
];

/// A namesake in another domain must not be taken for one of these.
#[rustfmt::skip]
const OF_STANDARD: &[OperatorRow] = &[
    OperatorRow("Constant", Family::Constant, &[Constant, IgnoresUnknownAttributes]),
    OperatorRow("If", Control, &[Branches]),
    OperatorRow("Loop", Control, &[Loops]),
    OperatorRow("Scan", Control, &[Scans]),
    OperatorRow("SequenceMap", Control, &[MapsItems]),
    OperatorRow("Shape", Movement, &[ReadsOnlyShape]),
    OperatorRow("Size", Other, &[ReadsOnlyShape]),
];

#[rustfmt::skip]
const OF_ML: &[OperatorRow] = &[
    OperatorRow("TreeEnsemble", Layer, &[Ensemble(EnsembleKind::Unified)]),
    OperatorRow("TreeEnsembleClassifier", Layer, &[Ensemble(EnsembleKind::Classifier)]),
    OperatorRow("TreeEnsembleRegressor", Layer, &[Ensemble(EnsembleKind::Regressor)]),
];

const OF_BLOCKED: &[OperatorRow] = &[OperatorRow("ReorderOutput", Movement, &[UnblocksChannels])];

#[rustfmt::skip]
const OF_PADDLE: &[OperatorRow] = &[
    OperatorRow("conv2d conv3d deformable_conv depthwise_conv2d", Layer, &[Convolves]),
    OperatorRow("conv2d_transpose depthwise_conv2d_transpose", Layer, &[Convolves, StridesItsResult]),
    OperatorRow("bicubic_interp_v2 bilinear_interp bilinear_interp_v2 nearest_interp nearest_interp_v2", Other, &[Resizes]),
    OperatorRow("elementwise_add fusion_elementwise_add_activation", Other, &[AddsOperands]),
    OperatorRow("batch_norm sync_batch_norm", Reduction, &[Spells(Idiom::BatchNorm)]),
    OperatorRow("layer_norm", Reduction, &[Spells(Idiom::LayerNorm)]),
    OperatorRow("bmm correlation fc match_matrix_tensor matmul matmul_v2 mul search_aligned_mat_mul search_fc \
         search_seq_fc sequence_conv sparse_conv2d var_conv_2d __xpu__squeeze_excitation_block", Layer, &[]),
    OperatorRow("gru gru_unit lstm rnn search_grnn", Layer, &[Recurs]),
    OperatorRow("fused_attention __xpu__multihead_cross_attn __xpu__multihead_self_attn", Layer, &[Attends]),
    OperatorRow("affine_channel arg_max group_norm instance_norm lrn max_pool2d_with_index \
         mean norm p_norm pool2d pool3d reduce_all reduce_any reduce_max reduce_mean reduce_min \
         reduce_prod reduce_sum roi_align sequence_pool sequence_pool_concat sequence_topk_avg_pooling \
         top_k top_k_v2 topk_pooling __xpu__gn_silu __xpu__softmax_topk", Reduction, &[]),
    OperatorRow("clip elu erf gelu hard_sigmoid hard_swish leaky_relu log_softmax mish prelu relu relu6 \
         relu_clipped sigmoid silu softplus softsign swish tanh thresholded_relu __xpu__quick_gelu", Activation, &[]),
    OperatorRow("search_seq_softmax sequence_softmax softmax", Activation, &[GivesShares]),
    OperatorRow("conditional_block lod_array_length merge_lod_tensor split_lod_tensor tensor_array_to_tensor while", Control, &[]),
    OperatorRow("cast concat crop crop_tensor expand expand_as expand_v2 flatten flatten2 flatten_contiguous_range \
         flip gather gather_nd im2sequence index_select lod_reset meshgrid pad pad2d pad3d pixel_shuffle \
         reshape reshape2 reverse roll scatter search_group_padding search_seq_depadding sequence_concat \
         sequence_expand sequence_expand_as sequence_pad sequence_reshape sequence_reverse sequence_unpad \
         set_value shuffle_channel slice split squeeze squeeze2 stack strided_slice temporal_shift tile \
         transpose transpose2 unbind unfold unsqueeze unsqueeze2 unstack", Movement, &[]),
    OperatorRow("fill_any_like fill_constant_batch_size_like fill_zeros_like shape", Movement, &[IgnoresElements(0)]),
    OperatorRow("gaussian_random sampling_id uniform_random", Other, &[Random]),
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
            .flat_map(move |&OperatorRow(names, family, properties)| {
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
