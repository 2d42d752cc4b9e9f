//! The rows for the operators that onnxruntime has of its own, and for its two other layouts.

use super::{
    blocked, cached, channels_last, convolutions, images, like, padded, products, recurrences,
    tensors, tokens,
};
use crate::ir::DType::{BFloat16, Float32, Int8, Int32, Int64, UInt8, UInt32};
use crate::shape::rules::DTypeSource::{ByRule, Is, Like, LikeOr, Named};
use crate::shape::rules::{
    BOOL, BY_RULE, RuleRow, SAME, WITH_INDICES, attention, linear, resize, slice, window,
};

#[rustfmt::skip]
pub(in crate::shape::rules) const MICROSOFT: &[RuleRow] = &[
    ("BranchwiseRMSNorm EngramGate GatedAdd GatedRMSNorm HyperConnectionPostMix LinearAttentionGate \
      LongformerAttention MRotaryEmbedding MoEPacked QOrderedGelu QOrderedLayerNormalization \
      QOrderedLongformerAttention SampleOp ScaledSiLU", SAME, like::<0>),
    ("NGramRepeatBlock", &[Like(1)], like::<1>),
    ("ConvStateReplay GatedDeltaNetStateReplay", &[Like(2)], like::<2>),
    ("QuantizeWithOrder", &[Is(Int8)], like::<0>),
    ("DequantizeWithOrder", &[Named("to", &ByRule)], like::<0>),

    ("Pad", SAME, slice::pad),
    ("ExpandDims", SAME, tensors::expand_dims),
    ("UnfoldTensor", SAME, tensors::unfold),
    ("Unique", WITH_INDICES, tensors::unique),
    ("DynamicTimeWarping", &[Is(Int32)], tensors::dynamic_time_warping),
    ("IsAllFinite", BOOL, tensors::scalar),
    ("ComplexMul ComplexMulConj", SAME, tensors::broadcast_with::<1>),
    ("MulInteger", &[Is(Int32)], tensors::broadcast_with::<2>),
    ("SwiGLU", SAME, tensors::gate),
    ("BitmaskBiasDropout BitmaskDropout", &[Like(0), Is(UInt32)], tensors::dropout_with_bits),
    ("ReduceSumInteger", BY_RULE, tensors::sum_integers),
    ("Rfft", SAME, tensors::rfft),
    ("Irfft", SAME, tensors::irfft),
    ("QuantizeBFP", &[Is(UInt8), Is(Int64)], tensors::to_block_floats),
    ("DequantizeBFP", &[Named("dtype", &Is(Float32))], tensors::from_block_floats),

    ("Tokenizer", SAME, tokens::tokenise),
    ("MurmurHash3", &[Is(UInt32)], tokens::hash),
    ("NGramHashMapping", SAME, tokens::hash_ngrams),
    ("VarlenNGramHashMapping", &[Like(0), Like(0), Is(Int32), Like(0)], tokens::hash_packed_ngrams),
    ("BifurcationDetector", &[Is(Int64)], tokens::accept_predictions),
    ("SpeculativePrefixCommit", &[Is(Int32), Is(Int64)], tokens::commit_prefix),
    ("TorchEmbedding", SAME, tokens::embed),
    ("GatherPacked", &[Named("output_dtype", &Is(BFloat16))], tokens::embed_packed),

    ("GemmFloat8", &[Named("dtype", &Is(Float32))], linear::gemm::<1, 2>),
    ("QOrderedMatMul", SAME, linear::mat_mul::<2>),
    ("MatMulNBitsQLoRA MatMulPacked", SAME, linear::packed_mat_mul),
    ("MatMulFpQ4", SAME, products::mat_mul_fp_q4),
    ("MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight", SAME, products::mat_mul_block_quantised),
    ("SparseToDenseMatMul", &[Like(1)], products::sparse),
    ("CDist", SAME, products::distances),
    ("MatMulNBitsMlp", SAME, products::gated_projection),
    ("MatMulNBitsQkv", SAME, products::query_key_value),
    ("RouterGateUpProj", SAME, products::router_and_gate),
    ("MoEGroupRouter", &[Like(0), Is(Float32)], products::route_to_experts),
    ("HyperConnectionPreMix", SAME, products::merge_streams),
    ("HyperConnectionLowRankMix", SAME, products::low_rank_mix),

    ("NhwcFusedConv", SAME, window::conv::<1, 2>),
    ("MaxpoolWithMask", SAME, window::pool),
    ("NhwcConv", SAME, convolutions::with_either_weight_order),
    ("ConvTransposeWithDynamicPads", SAME, convolutions::transposed_with_pads),
    ("CausalConvWithState", SAME, convolutions::causal),
    ("VarlenCausalConvWithState", SAME, convolutions::packed_causal),
    ("WordConvEmbedding", &[Like(1)], convolutions::word_conv_embedding),
    ("CropAndResize", SAME, images::crop_and_resize),

    ("AttnLSTM", SAME, recurrences::attention_lstm),
    ("LinearAttention", &[Like(0), LikeOr(3, &Like(0))], recurrences::linear_attention),
    ("GatedDeltaNet", &[Like(0), Is(Float32)], recurrences::gated_delta),
    ("Mamba2Verify", &[Like(0), Like(1), Is(Float32), Like(0), Is(Float32)], recurrences::state_space),

    ("DecoderMaskedSelfAttention", SAME, attention::projected::<4>),
    ("DecoderMaskedMultiHeadAttention", &[Like(0), Like(0), Like(0), ByRule], cached::decoder_masked),
    ("DecoderAttention", SAME, cached::decoder_attention),
    ("PagedAttention SparsePagedAttention", &[Like(0), Like(3), Like(4)], cached::with_shared_buffers),
    ("SparseAttention", SAME, cached::block_sparse),
    ("DynamicSparseAttention", &[Like(0), Like(3), Like(4), Is(Int32)], cached::selected),
    ("SparseAttentionIndexer", &[Is(Int32), Like(0)], cached::indexer),
    ("PackedSparseAttentionIndexer",
     &[Is(Int32), Is(Int32), Like(12), Like(0), Like(0), Is(Int32), Like(0), Is(Int32)],
     cached::packed_indexer),
    ("PackedSparseAttentionIndexerMerge", &[Is(Int32)], cached::merge_selections),

    ("RemovePadding", &[Like(0), Is(Int32)], padded::remove_padding),
    ("RestorePadding", SAME, padded::restore_padding),
    ("PackedAttention", SAME, padded::packed_projected),
    ("PackedMultiHeadAttention", SAME, padded::packed_multi_head),
    ("QOrderedAttention", SAME, padded::separately_projected),
    ("RelativePositionBias", SAME, padded::relative_bias),
    ("GatedRelativePositionBias", SAME, padded::gated_relative_bias),
    ("RMSNormRotary", &[Is(BFloat16), Is(Float32)], padded::normalise_and_rotate),
    ("GemmaRotaryEmbedding", &[Like(1)], padded::rotate_queries_and_keys),
];

/// Operators that ONNX dropped, and plugins of TensorRT.
#[rustfmt::skip]
pub(in crate::shape::rules) const IN_STANDARD: &[RuleRow] = &[
    ("DisentangledAttention_TRT GRUUnit", SAME, like::<0>),
    ("GivenTensorFill", SAME, tensors::fill),
    ("Crop", SAME, images::crop),
    ("EfficientNMS_TRT", &[Is(Int32), Like(0), Like(0), Is(Int32)], images::detections),
    ("MultilevelCropAndResize_TRT PyramidROIAlign_TRT", SAME, images::pyramid_roi_align),
];

pub(in crate::shape::rules) const BLOCKED: &[RuleRow] = &[
    ("Conv", SAME, window::conv::<1, 2>),
    ("AveragePool MaxPool", SAME, window::pool),
    ("GlobalAveragePool GlobalMaxPool", SAME, window::global_pool),
    ("ReorderInput", SAME, blocked::reorder_input),
    ("ReorderOutput", SAME, blocked::reorder_output),
    ("Upsample", SAME, blocked::upsample),
];

/// Weights keep the standard order of their axes. Resize's scales and sizes follow its input's.
#[rustfmt::skip]
pub(in crate::shape::rules) const CHANNELS_LAST: &[RuleRow] = &[
    ("Conv", SAME, window::conv::<1, 2>),
    ("QLinearConv", &[Like(7)], window::conv::<3, 8>),
    ("ConvTranspose", SAME, window::conv_transpose::<1>),
    ("QLinearConvTranspose", &[Like(7)], window::conv_transpose::<3>),
    ("AveragePool LpPool MaxPool QLinearAveragePool", WITH_INDICES, window::pool),
    ("GlobalAveragePool GlobalLpPool GlobalMaxPool", SAME, window::global_pool),
    ("MaxUnpool", SAME, window::unpool),
    ("Resize", SAME, resize::resize),
    ("LRN", SAME, like::<0>),
    ("BatchNormalization InstanceNormalization", &[Like(0), Like(3)], channels_last::normalise),
    ("DepthToSpace", SAME, channels_last::depth_to_space),
    ("SpaceToDepth", SAME, channels_last::space_to_depth),
    ("GridSample", SAME, channels_last::grid_sample),
];
