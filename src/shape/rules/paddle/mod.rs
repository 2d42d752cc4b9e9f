//! Paddle Lite's ops. Their arguments go by port name, though the data is always first and the
//! weights second.

mod kernel;
mod layers;
mod ports;
mod reduce;
mod tensors;
mod window;

use super::{BOOL, Is, Like, OWN, Row, SAME, elementwise};
use crate::ir::DType;
use crate::shape::call::Call;

pub const OPS: &[Row] = &[
    (
        "abs batch_norm clip cos dropout elu erf exp floor gelu group_norm hard_sigmoid \
         hard_swish increment instance_norm layer_norm leaky_relu log log_softmax mish pow prelu \
         relu relu6 rsqrt scale sigmoid silu sin softmax softplus sqrt square swish tanh",
        SAME,
        first_only,
    ),
    ("cumsum", SAME, reduce::accumulate),
    ("logical_not", BOOL, first_only),
    (
        "assign io_copy io_copy_once layout layout_once",
        SAME,
        elementwise::identity,
    ),
    ("calib calib_once", OWN, kernel::calibrate),
    ("cast", OWN, tensors::cast),
    (
        "elementwise_add elementwise_div elementwise_floordiv elementwise_max elementwise_min \
         elementwise_mod elementwise_mul elementwise_pow elementwise_sub \
         fusion_elementwise_add_activation fusion_elementwise_div_activation \
         fusion_elementwise_mul_activation fusion_elementwise_sub_activation",
        SAME,
        layers::binary,
    ),
    (
        "equal greater_equal greater_than less_equal less_than logical_and logical_or logical_xor \
         not_equal",
        BOOL,
        layers::binary,
    ),
    ("conv2d depthwise_conv2d", SAME, window::conv::<4, false>),
    ("conv2d_transpose", SAME, window::conv::<4, true>),
    ("pool2d", SAME, window::pool::<4>),
    ("fc mul", SAME, layers::flattened_product),
    ("matmul", SAME, layers::product_or_outer),
    ("matmul_v2", SAME, |c| {
        layers::product(c, ["trans_x", "trans_y"])
    }),
    ("lookup_table", OWN, layers::lookup::<true>),
    ("lookup_table_v2", OWN, layers::lookup::<false>),
    ("rnn", SAME, layers::recurrent),
    (
        "reduce_max reduce_mean reduce_min reduce_prod reduce_sum",
        SAME,
        reduce::along_axes,
    ),
    ("reshape reshape2", SAME, tensors::reshape),
    ("flatten_contiguous_range", SAME, tensors::flatten),
    ("squeeze squeeze2", SAME, tensors::squeeze),
    ("unsqueeze unsqueeze2", SAME, tensors::unsqueeze),
    ("transpose transpose2", SAME, tensors::transpose),
    ("concat", SAME, tensors::concat),
    ("split", SAME, tensors::split),
    ("slice", SAME, tensors::slice),
    ("shape", &[Is(DType::Int32)], super::create::shape),
    ("fill_constant", OWN, tensors::fill),
    ("select_input", &[Like(0)], tensors::select),
    ("write_to_array", OWN, tensors::write_to_array),
    ("read_from_array", OWN, tensors::read_from_array),
    ("write_back", OWN, |_| None),
];

/// The other outputs are leftovers of training.
fn first_only(c: &mut Call<'_>) -> Option<()> {
    c.set(0, c.shape(0)?)
}
