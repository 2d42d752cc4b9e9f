//! Symbolic shape inference. Unknown is always better than a guess.

pub mod advice;
mod assumptions;
mod axes;
mod baked;
mod blocks;
mod call;
mod control;

mod declared;
pub mod dim;
mod driver;
mod equation;
mod explain;
mod fact;
mod fixed_point;
mod form;
mod generation;
mod inference;
pub mod loading;
mod loops;
mod open_sizes;
mod overrides;
#[cfg(feature = "cli")]
mod preview;
mod rules;
mod scalar;
mod shapes;
mod strict;

pub use axes::{Axis, AxisNames};
pub(crate) use call::{Bindings, BoundNode};
pub(crate) use equation::Equation;
pub(crate) use form::ValueForm;
pub(crate) use inference::Inference;

pub(crate) use assumptions::Branches;
pub(crate) use fact::{Content, Fact};
#[cfg(feature = "cli")]
pub(crate) use open_sizes::{OpenSize, OpenSizeOrigin};
pub use overrides::Overrides;
#[cfg(feature = "cli")]
pub(crate) use overrides::parse_shape;
pub(crate) use scalar::Scalar;
pub(crate) use shapes::{CallId, ShapeView};
pub use shapes::{CallShapes, Shapes};
pub(crate) use strict::is_reproducible;
