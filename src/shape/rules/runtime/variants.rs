//! The rows for com.microsoft's fused and quantised forms of standard operators.

use crate::ir::DType::{Bool, Float32, Int32, UInt8};
use crate::shape::rules::DTypeSource::{Is, Like, LikeOr};
use crate::shape::rules::{
    RuleRow, SAME, attention, create, elementwise, index, linear, normalise, quantise, rearrange,
    reduce, resize, window,
};

pub(in crate::shape::rules) const VARIANTS: &[RuleRow] = &[
    (
        "BiasAdd BiasGelu BiasSoftmax FastGelu Gelu GroupNorm Inverse MoE QMoE QLinearLeakyRelu \
         QLinearSigmoid QLinearSoftmax QuickGelu RotaryEmbedding SkipGroupNorm Trilu",
        SAME,
        elementwise::same,
    ),
    ("BiasDropout", &[Like(0), Is(Bool)], elementwise::same),
    ("QuantizeLinear", &[LikeOr(2, &Is(UInt8))], quantise::linear),
    ("DequantizeLinear", &[Like(1)], quantise::linear),
    ("QLinearAdd QLinearMul", SAME, elementwise::quantised_binary),
    ("QLinearWhere", &[Like(1)], elementwise::quantised_select),
    ("BiasSplitGelu", SAME, elementwise::halve_last),
    (
        "SkipLayerNormalization SkipSimplifiedLayerNormalization",
        &[Like(0), Is(Float32), Is(Float32), Like(0)],
        normalise::skip_layer,
    ),
    (
        "EmbedLayerNormalization",
        &[Like(2), Is(Int32), Like(2)],
        normalise::embed_layer,
    ),
    (
        "QEmbedLayerNormalization",
        &[Is(Float32), Is(Int32)],
        normalise::embed_layer_in_order,
    ),
    ("QLinearConcat", &[Like(1)], rearrange::quantised_concat),
    ("QLinearReduceMean", SAME, reduce::quantised_mean),
    ("GatherND", SAME, index::gather_nd),
    ("GatherBlockQuantized", &[Like(2)], index::gather_quantised),
    ("Range", SAME, create::range),
    (
        "FusedMatMul FusedMatMulActivation TransposeMatMul DynamicQuantizeMatMul GemmFastGelu",
        SAME,
        linear::mat_mul::<1>,
    ),
    ("MatMulIntegerToFloat", &[Like(2)], linear::mat_mul::<1>),
    ("MatMulInteger16", &[Is(Int32)], linear::mat_mul::<1>),
    ("MatMulNBits MatMulBnb4", SAME, linear::packed_mat_mul),
    ("FusedGemm", SAME, linear::gemm::<1, 2>),
    ("QGemm", &[LikeOr(8, &Is(Float32))], linear::gemm::<3, 6>),
    ("DynamicQuantizeLSTM", SAME, linear::recurrent::<1>),
    ("FusedConv", SAME, window::conv_with_map::<2, 3>),
    ("QLinearConv", &[Like(7)], window::conv::<3, 8>),
    ("QLinearAveragePool NhwcMaxPool", SAME, window::pool),
    ("QLinearGlobalAveragePool", SAME, window::global_pool),
    ("GridSample", SAME, resize::grid_sample),
    ("Attention", SAME, attention::projected::<4>),
    ("QAttention", &[Like(2)], attention::projected::<8>),
    ("MultiHeadAttention", SAME, attention::multi_head),
    (
        "GroupQueryAttention",
        &[Like(0), LikeOr(3, &Like(0)), LikeOr(4, &Like(0)), Like(0)],
        attention::group_query,
    ),
];
