//! Paddle Lite's ops. Their arguments go by port name, though the ports `Input`, `X` and `Ids` come
//! first, and then the weights.

mod arrays;
mod create;
mod detection;
mod images;
mod kernel;
mod layers;
mod ports;
mod reduce;
mod repeat;
mod select;
mod sequences;
mod tensors;
#[cfg(test)]
mod tests;
mod window;

use super::{
    BOOL, BY_RULE, ByRule, DTypeSource, FLOAT, INDEX, Is, Like, RuleRow, SAME, WITH_INDICES,
    elementwise,
};
use crate::ir::DType;
use crate::shape::call::Call;
use crate::shape::dim::Dim;

/// For ops whose other results are scratch space, or get their types from the rule.
const FIRST_SAME: &[DTypeSource] = &[Like(0), ByRule];

#[rustfmt::skip]
pub const OPS: &[RuleRow] = &[
    ("abs acos asin atan atan2 bitwise_not ceil clip cos dropout elu erf exp floor gelu hard_sigmoid \
      hard_swish increment leaky_relu log log1p log_softmax mish negative pow prelu reciprocal relu \
      relu6 relu_clipped round rsqrt scale sigmoid sign silu sin softmax softplus softsign sqrt square \
      sum swish tan tanh thresholded_relu where __xpu__logit __xpu__quick_gelu", SAME, first_only),
    ("affine_channel batch_norm group_norm instance_norm layer_norm lrn norm sync_batch_norm \
      __xpu__gn_silu", SAME, first_only),
    ("box_clip fill_zeros_like flip gather_tree inverse lod_reset polygon_box_transform reverse roll \
      scatter scatter_nd_add set_value shuffle_channel temporal_shift tril_triu", SAME, first_only),
    ("attention_padding_mask search_attention_padding_mask search_seq_arithmetic search_seq_softmax \
      sequence_arithmetic sequence_reverse sequence_softmax", FIRST_SAME, first_only),
    ("__xpu__multihead_cross_attn __xpu__multihead_self_attn __xpu__roformer_relative_embedding \
      __xpu__squeeze_excitation_block", FIRST_SAME, first_only),
    ("logical_not", BOOL, first_only),
    ("dequantize_log", FLOAT, first_only),
    ("argsort", WITH_INDICES, elementwise::same),
    ("axpy", BY_RULE, |c| ports::like(c, "Bias")),
    ("decode_bboxes", BY_RULE, |c| ports::like(c, "Loc")),
    ("assign io_copy io_copy_once layout layout_once print share_data", SAME, elementwise::identity),
    ("calib calib_inplace calib_once", BY_RULE, kernel::calibrate),

    ("bitwise_and bitwise_or bitwise_xor elementwise_add elementwise_div elementwise_floordiv \
      elementwise_max elementwise_min elementwise_mod elementwise_mul elementwise_pow elementwise_sub \
      fusion_elementwise_add_activation fusion_elementwise_div_activation \
      fusion_elementwise_max_activation fusion_elementwise_min_activation \
      fusion_elementwise_mul_activation fusion_elementwise_sub_activation", SAME, layers::binary),
    ("equal greater_equal greater_than less_equal less_than logical_and logical_or logical_xor \
      not_equal", BOOL, layers::binary),
    ("fc mul", SAME, layers::flattened_product),
    ("matmul", SAME, layers::product_or_outer),
    ("bmm matmul_v2", SAME, |c| layers::product(c, ["trans_x", "trans_y"])),
    ("cos_sim", SAME, layers::cosine_similarity),
    ("fused_attention", BY_RULE, layers::attention),
    ("lookup_table sequence_reverse_embedding", BY_RULE, layers::lookup),
    ("lookup_table_v2", BY_RULE, layers::lookup_v2),
    ("lookup_table_dequant", FLOAT, layers::packed_lookup),
    ("rnn", SAME, layers::recurrent),
    ("gru gru_unit", SAME, layers::gated::<3>),
    ("lstm", SAME, layers::gated::<4>),

    ("conv2d deformable_conv depthwise_conv2d", SAME, window::conv::<4>),
    ("conv2d_transpose depthwise_conv2d_transpose", SAME, window::conv_transpose),
    ("conv3d", SAME, window::conv::<5>),
    ("sparse_conv2d", SAME, window::sparse_conv),
    ("pool2d", SAME, window::pool::<4>),
    ("pool3d", SAME, window::pool::<5>),
    ("max_pool2d_with_index", FIRST_SAME, window::pool_with_index),
    ("unfold", SAME, window::unfold),
    ("im2sequence", SAME, window::image_to_sequence),
    ("correlation", SAME, window::correlation),

    ("reduce_all reduce_any reduce_max reduce_mean reduce_min reduce_prod reduce_sum", SAME, reduce::along_axes),
    ("cumsum", SAME, reduce::accumulate),
    ("mean", SAME, reduce::whole),
    ("is_empty", BOOL, reduce::whole),
    ("p_norm", SAME, reduce::norm),
    ("arg_max", BY_RULE, reduce::arg_max),

    ("cast", BY_RULE, tensors::cast),
    ("reshape reshape2", SAME, tensors::reshape),
    ("flatten flatten2", SAME, super::reshape::flatten),
    ("flatten_contiguous_range", SAME, tensors::flatten),
    ("squeeze squeeze2", SAME, tensors::squeeze),
    ("unsqueeze unsqueeze2", SAME, tensors::unsqueeze),
    ("transpose transpose2", SAME, tensors::transpose),
    ("concat", SAME, tensors::concat),
    ("split", SAME, tensors::split),
    ("slice", SAME, tensors::slice),

    ("stack", SAME, repeat::stack),
    ("unbind unstack", SAME, repeat::unstack),
    ("tile", SAME, repeat::tile),
    ("expand", SAME, repeat::expand_by_counts),
    ("expand_v2", SAME, repeat::expand_to_shape),
    ("expand_as", SAME, repeat::expand_as),
    ("meshgrid", SAME, repeat::mesh),

    ("gather", SAME, select::gather),
    ("gather_nd", SAME, select::gather_nd),
    ("index_select", SAME, select::index_select),
    ("strided_slice", SAME, select::strided_slice),
    ("where_index", INDEX, select::where_index),
    ("top_k", WITH_INDICES, select::top_of_last),
    ("top_k_v2", WITH_INDICES, select::top),
    ("__xpu__softmax_topk", FIRST_SAME, select::top_of_last),
    ("unique unique_with_counts", FIRST_SAME, select::unique),
    ("sampling_id", INDEX, select::sample_each_row),

    ("shape", &[Is(DType::Int32)], super::create::shape),
    ("empty gaussian_random uniform_random", BY_RULE, create::shaped),
    ("fill_constant", BY_RULE, create::fill),
    ("fill_any_like", BY_RULE, create::fill_like),
    ("fill_constant_batch_size_like", BY_RULE, create::fill_like_batch),
    ("assign_value", BY_RULE, create::listed),
    ("one_hot", BY_RULE, create::one_hot),
    ("one_hot_v2", BY_RULE, create::one_hot_v2),
    ("range", BY_RULE, create::range),
    ("linspace", BY_RULE, create::linspace),

    ("bicubic_interp_v2 bilinear_interp bilinear_interp_v2 nearest_interp nearest_interp_v2", SAME, images::interpolate),
    ("pad", SAME, images::pad),
    ("pad2d", SAME, images::pad2d),
    ("pad3d", SAME, images::pad3d),
    ("crop", SAME, images::crop),
    ("crop_tensor", SAME, images::crop_to_tensor),
    ("pixel_shuffle", SAME, images::pixel_shuffle),
    ("grid_sampler", SAME, images::sample_grid),
    ("affine_grid", BY_RULE, images::affine_grid),

    ("prior_box", SAME, detection::priors),
    ("density_prior_box", SAME, detection::dense_priors),
    ("anchor_generator", SAME, detection::anchors),
    ("yolo_box", SAME, detection::yolo_boxes),
    ("box_coder", SAME, detection::box_coder),
    ("multiclass_nms multiclass_nms2 multiclass_nms3", SAME, detection::multiclass_nms),
    ("matrix_nms retinanet_detection_output", SAME, detection::nms),
    ("generate_proposals", SAME, detection::generate_proposals),
    ("generate_proposals_v2", SAME, detection::generate_proposals_v2),
    ("distribute_fpn_proposals", SAME, detection::distribute),
    ("collect_fpn_proposals", BY_RULE, detection::collect),
    ("roi_align", SAME, detection::roi_align),
    ("roi_perspective_transform", FIRST_SAME, detection::roi_perspective_transform),

    ("sequence_expand sequence_pool", FIRST_SAME, sequences::regroup),
    ("sequence_expand_as", SAME, sequences::expand_as),
    ("sequence_concat", SAME, sequences::concat),
    ("sequence_pool_concat", SAME, sequences::pool_and_concat),
    ("sequence_topk_avg_pooling", FIRST_SAME, sequences::pool_top),
    ("topk_pooling", SAME, sequences::pool_top_channels),
    ("sequence_reshape", SAME, sequences::reshape),
    ("sequence_conv", SAME, sequences::conv),
    ("search_fc search_seq_fc", SAME, |c| sequences::project(c, "out_size")),
    ("search_grnn", FIRST_SAME, |c| sequences::project(c, "num_hidden")),
    ("search_aligned_mat_mul", FIRST_SAME, sequences::product),
    ("match_matrix_tensor var_conv_2d", FIRST_SAME, sequences::column),
    ("sequence_pad", SAME, sequences::pad),
    ("sequence_unpad", SAME, sequences::unpad),
    ("search_group_padding", SAME, sequences::pad_group),
    ("search_seq_depadding", SAME, sequences::unpad_group),
    ("sequence_mask", BY_RULE, sequences::mask),
    ("split_lod_tensor", SAME, sequences::split_by_mask),
    ("merge_lod_tensor", BY_RULE, sequences::merge_by_mask),
    ("crf_decoding", INDEX, sequences::decode_crf),
    ("viterbi_decode", SAME, sequences::decode_viterbi),
    ("ctc_align", SAME, sequences::align_ctc),
    ("beam_search", BY_RULE, sequences::search_beams),
    ("beam_search_decode", BY_RULE, sequences::decode_beams),

    ("select_input", SAME, arrays::select),
    ("write_to_array", BY_RULE, arrays::write_to_array),
    ("read_from_array", BY_RULE, arrays::read_from_array),
    ("tensor_array_to_tensor", BY_RULE, arrays::join),
    ("lod_array_length", INDEX, |c| c.set(0, &[Dim::ONE])),
    ("write_back", BY_RULE, |_| None),
];

/// The other outputs are leftovers of training.
fn first_only(c: &mut Call<'_>) -> Option<()> {
    c.set(0, c.shape(0)?)
}
