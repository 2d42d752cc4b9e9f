//! Computes standard operators on arrays in memory, for predictions and for constant folding.

mod array;
mod indexing;
mod lists;
pub mod math;
pub mod movement;
mod operands;
pub mod reduce;

use std::cmp::Ordering;

pub use array::{Cell, Grouping, WideArray, broadcast_shape, checked_count, ensure_room};
pub use lists::{Lists, MAX_SPARSE_ELEMENTS};
pub use operands::{Operands, Outputs, Prepared, indices};

use crate::ir::Node;
use crate::ops::STANDARD;

pub type Kernel = fn(&Operands<'_>) -> Outputs;

pub fn find(node: Node<'_>) -> Option<Kernel> {
    if node.domain() != STANDARD || node.function().is_some() {
        return None;
    }
    Some(match node.op_type() {
        "Identity" => movement::identity,
        "Reshape" => movement::reshape,
        "Flatten" => movement::flatten,
        "Squeeze" => movement::squeeze,
        "Unsqueeze" => movement::unsqueeze,
        "Transpose" => movement::transpose,
        "Expand" => movement::expand,
        "Slice" => movement::slice,
        "Split" => movement::split,
        "GatherElements" => movement::gather_elements,
        "Gather" => movement::gather,
        "Concat" => movement::concat,
        "Shape" => movement::shape,
        "ConstantOfShape" => movement::constant_of_shape,
        "Cast" => math::cast,
        "Clip" => math::clip,
        "Where" => math::select,
        "Abs" | "Ceil" | "Exp" | "Floor" | "IsNaN" | "Log" | "Neg" | "Not" | "Reciprocal" => {
            math::unary
        }
        "Relu" | "Round" | "Sigmoid" | "Sign" | "Softplus" | "Sqrt" | "Tanh" => math::unary,
        "Add" | "Div" | "Max" | "Min" | "Mul" | "Pow" | "Sub" | "Sum" => math::binary,
        "And" | "Equal" | "Greater" | "GreaterOrEqual" | "Less" | "LessOrEqual" | "Or" | "Xor" => {
            math::binary
        }
        "Mean" => math::mean,
        "MatMul" => math::mat_mul,
        "LpNormalization" => reduce::lp_normalise,
        "Softmax" => |o| reduce::log_softmax(o, f64::exp),
        "LogSoftmax" => |o| reduce::log_softmax(o, |log| log),
        "ArgMax" => |o| reduce::arg(o, Ordering::Greater),
        "ArgMin" => |o| reduce::arg(o, Ordering::Less),
        "CumSum" => reduce::cumulative_sum,
        "TopK" => reduce::top_k,
        "ReduceL1" => |o| reduce::L1.run(o),
        "ReduceL2" => |o| reduce::L2.run(o),
        "ReduceMax" => |o| reduce::MAX.run(o),
        "ReduceMean" => |o| reduce::MEAN.run(o),
        "ReduceMin" => |o| reduce::MIN.run(o),
        "ReduceProd" => |o| reduce::PRODUCT.run(o),
        "ReduceSum" => |o| reduce::SUM.run(o),
        "ReduceSumSquare" => |o| reduce::SQUARES.run(o),
        "Cos" => |o| math::map(o, f64::cos),
        "Sin" => |o| math::map(o, f64::sin),
        "IsInf" => math::is_infinite,
        "Mod" => math::modulo,
        "Range" => math::range,
        "GatherND" => indexing::gather_nd,
        "NonZero" => indexing::non_zero,
        "Pad" => indexing::pad,
        "ScatterND" => indexing::scatter_nd,
        "Tile" => indexing::tile,
        "Trilu" => indexing::triangle,
        _ => return None,
    })
}
