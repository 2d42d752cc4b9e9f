//! Paddle Lite's ops. Their arguments go by port name, though the data is always first and the
//! weights second.

mod layers;
mod tensors;

use super::{BOOL, Is, Like, OWN, Row, SAME, elementwise};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;

pub const OPS: &[Row] = &[
    (
        "abs batch_norm clip cos cumsum dropout elu erf exp floor gelu group_norm hard_sigmoid \
         hard_swish increment instance_norm layer_norm leaky_relu log log_softmax mish pow prelu \
         relu relu6 rsqrt scale sigmoid silu sin softmax softplus sqrt square swish tanh",
        SAME,
        first_only,
    ),
    ("logical_not", BOOL, first_only),
    (
        "assign io_copy io_copy_once layout layout_once",
        SAME,
        elementwise::identity,
    ),
    ("calib calib_once", OWN, layers::calibrate),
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
    ("conv2d depthwise_conv2d", SAME, layers::conv::<false>),
    ("conv2d_transpose", SAME, layers::conv::<true>),
    ("pool2d", SAME, layers::pool),
    ("fc mul", SAME, layers::flattened_product),
    ("matmul", SAME, |c| {
        layers::product(c, ["transpose_X", "transpose_Y"])
    }),
    ("matmul_v2", SAME, |c| {
        layers::product(c, ["trans_x", "trans_y"])
    }),
    ("lookup_table", OWN, layers::lookup::<true>),
    ("lookup_table_v2", OWN, layers::lookup::<false>),
    ("rnn", SAME, layers::recurrent),
    (
        "reduce_max reduce_mean reduce_min reduce_prod reduce_sum",
        SAME,
        tensors::reduce,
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

fn slots<'a>(c: &Call<'a>, port: &'a str) -> impl Iterator<Item = usize> + Clone + use<'a> {
    let named: Vec<_> = c
        .node
        .inputs()
        .enumerate()
        .filter(|(_, slot)| slot.name() == Some(port))
        .map(|(slot, _)| slot)
        .collect();
    named.into_iter()
}

/// A list that an attribute gives, unless a port overrides it with one tensor or with one for each
/// item.
fn list(c: &Call<'_>, attribute: &str, ports: &[&'static str]) -> Option<Shape> {
    match ports
        .iter()
        .map(|port| slots(c, port).collect::<Vec<_>>())
        .find(|slots| !slots.is_empty())
        .as_deref()
    {
        Some(&[slot]) => c.sizes(slot),
        Some(slots) => Some(slots.iter().map(|&slot| c.scalar(slot).dim()).collect()),
        None => c.list(attribute, usize::MAX).or_else(|| {
            c.int(attribute)
                .map(|item| [Dim::from(item)].into_iter().collect())
        }),
    }
}
