//! The limits that the kernels of com.microsoft's operators state as they are made.

use super::Limit::*;
use super::{ANY, FLAG, Rule, refused, unsupported};

const EXPERTS: &str = "MoE QMoE";
const NORMALISERS: &str = "EmbedLayerNormalization QEmbedLayerNormalization SkipLayerNormalization \
                           SkipSimplifiedLayerNormalization";
const CONVOLUTIONS_WITH_STATE: &str = "CausalConvWithState VarlenCausalConvWithState";
const HASHES: &str = "NGramHashMapping VarlenNGramHashMapping";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    refused("Attention", "qkv_hidden_sizes", Length(3)),
    refused("DecoderMaskedMultiHeadAttention SparseAttention", "num_heads", AtLeast(1)),
    refused("SparseAttention", "kv_num_heads", AtLeast(1)),
    refused("SparseAttention", "sparse_block_size", AtLeast(1)),
    refused("GroupQueryAttention", "causal", FLAG),
    refused("GroupQueryAttention", "k_quant_type", WordsInAnyCase("NONE PER_TENSOR PER_CHANNEL")),
    refused("GroupQueryAttention", "v_quant_type", WordsInAnyCase("NONE PER_TENSOR PER_CHANNEL")),
    refused("MRotaryEmbedding", "num_heads", AtLeast(0)),
    refused("MRotaryEmbedding", "rotary_embedding_dim", AtLeast(0)),
    refused("MRotaryEmbedding", "mrope_layout", FLAG),
    refused("MRotaryEmbedding", "mrope_section", Length(3)),
    refused("MRotaryEmbedding", "mrope_section", AtLeast(0)),

    refused(ANY, "state_window", AtLeast(0)),
    refused(ANY, "state_window", AtMost(8)),
    unsupported(ANY, "state_window", Numbers(&[0])),
    refused(ANY, "state_update_capacity", AtLeast(0)),
    refused(ANY, "state_update_capacity", AtMost(8)),
    refused("GatedDeltaNet", "update_rule", Words("linear gated delta gated_delta")),
    refused("GatedDeltaNet", "gate_activation", Words("none softplus qwen sigmoid kda")),
    refused("GatedDeltaNet", "beta_activation", Words("none sigmoid")),
    refused("GatedDeltaNet", "gate_lower_bound", Negative),
    refused("GatedDeltaNet", "chunk_size", AtLeast(1)),
    refused(CONVOLUTIONS_WITH_STATE, "activation", Words("none silu swish")),
    refused(CONVOLUTIONS_WITH_STATE, "dilation", AtLeast(1)),
    refused("CausalConvWithState", "ndim", Numbers(&[1, 2, 3])),
    refused("CausalConvWithState", "channels_last", FLAG),
    unsupported("CausalConvWithState", "input_channel_offset", Numbers(&[0])),
    unsupported("CausalConvWithState", "input_channels", Numbers(&[0])),
    unsupported("CausalConvWithState", "state_channels_last", Numbers(&[-1])),
    unsupported("CausalConvWithState", "state_length", Numbers(&[0])),
    unsupported("CausalConvWithState", "state_update_capacity", Numbers(&[0])),
    unsupported("VarlenCausalConvWithState", "delta_offset", Numbers(&[0])),
    unsupported("VarlenCausalConvWithState", "group_size", Numbers(&[1])),

    refused(NORMALISERS, "epsilon", NotNegative),
    refused("GatedRMSNorm", "activation", Words("silu swish sigmoid")),

    refused(EXPERTS, "k", AtLeast(1)),
    unsupported(EXPERTS, "activation_type", Words("relu gelu silu swiglu identity")),
    unsupported(EXPERTS, "swiglu_limit_after_activation", Numbers(&[0])),
    refused("QMoE", "expert_weight_bits", Numbers(&[2, 3, 4, 8])),
    refused("QMoE", "fc1_expert_weight_bits", Numbers(&[2, 3, 4, 8])),
    refused("QMoE", "fc2_expert_weight_bits", Numbers(&[2, 3, 4, 8])),
    refused("QMoE", "fc3_expert_weight_bits", Numbers(&[2, 3, 4, 8])),
    refused("QMoE", "block_size", AtLeast(0)),
    unsupported("QMoE", "weights_prepacked", Numbers(&[-1, 0, 1])),
    refused("MoEGroupRouter", "top_k", AtLeast(1)),
    refused("MoEGroupRouter", "n_group", AtLeast(1)),
    refused("MoEGroupRouter", "group_topk", AtLeast(1)),
    refused("MoEGroupRouter", "topk_group", AtLeast(1)),

    refused("MatMulNBits", "bits", Numbers(&[2, 4, 8])),
    refused("MatMulNBits", "block_size", AtLeast(16)),
    refused("MatMulNBits GatherBlockQuantized", "block_size", PowerOfTwo),
    refused("MatMulBnb4 GatherPacked", "K", AtLeast(1)),
    refused("MatMulBnb4", "N", AtLeast(1)),
    refused("MatMulBnb4", "block_size", AtLeast(1)),
    refused("MatMulBnb4", "quant_type", FLAG),
    refused("GatherPacked", "output_dtype", Numbers(&[1, 10, 16])),
    unsupported("FusedGemm", "activation", Given),
    unsupported("FusedGemm", "activation", Words("Celu Elu HardSigmoid LeakyRelu ParametricSoftplus Relu ScaledTanh Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu")),
    refused("CDist", "metric", Words("sqeuclidean euclidean")),

    refused("FusedConv", "activation", Words("Relu Tanh Sigmoid LeakyRelu HardSigmoid HardSwish Clip")),
    refused("MaxpoolWithMask", "kernel_shape", Given),
    refused("CropAndResize", "mode", WordsInAnyCase("bilinear nearest")),
    refused("UnfoldTensor", "size", AtLeast(1)),
    refused("UnfoldTensor", "step", AtLeast(1)),

    refused(HASHES, "max_ngram_size", AtLeast(2)),
    refused(HASHES, "n_head_per_ngram", AtLeast(1)),
    refused("NGramRepeatBlock", "ngram_size", AtLeast(1)),
    refused("BifurcationDetector", "min_ngram_size", AtLeast(1)),
    refused("Tokenizer", "mincharnum", AtLeast(1)),
    refused("Sampling", "min_tokens_to_keep", AtLeast(0)),
];
