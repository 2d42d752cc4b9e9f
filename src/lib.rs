//! Opens ONNX models without reading their weights, walks their graphs, infers symbolic shapes and runs tree ensembles.
//! This is the library behind the `onnxtui` explorer.
//!
//! ```
//! let model = onnxtui::Loader::new().axis("batch", 4).load_path("assets/tagger.onnx")?;
//! for node in model.main_graph().walk().nodes() {
//!     for output in node.outputs() {
//!         println!("{} {}", node.label(), model.shapes().type_of(output.value()));
//!     }
//! }
//! # Ok::<(), onnxtui::Error>(())
//! ```
//!
//! Start at [`Loader`]. [`Graph`], [`Node`] and [`Value`] are cheap handles into the [`Model`], [`Shapes`] holds what
//! inference found, and [`Predictor`] runs tree ensembles. [`LoadedModel::edit`] and [`LoadedModel::save`] change
//! and write a model.
//!
//! The default feature `cli` is the program. Turn it off to build the library with no terminal dependencies.

// Much that is internal serves only the program.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod analysis;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod diff;
mod dim;
mod edit;
mod ensemble;
mod error;
mod external;
#[cfg(feature = "cli")]
mod folder;
mod formats;
#[cfg(fuzzing)]
#[doc(hidden)]
#[allow(clippy::unwrap_used)]
pub mod fuzzing;
mod interp;
mod ir;
mod layout;
mod loader;
mod predict;
mod problem;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod request;
#[cfg(feature = "cli")]
mod rows;
#[cfg(feature = "cli")]
mod search;
mod shape;
mod source;
#[cfg(feature = "cli")]
mod summary;
mod text;
#[cfg(feature = "cli")]
mod tui;
mod weights;
mod wire;
mod write;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run as run_cli;
pub use edit::{Edit, Editor};
pub use error::{Error, ErrorKind, Result};
pub use external::{ExternalData, ExternalDataProvider};
pub use ir::{
    Attribute, AttributeValue, DType, Format, Function, Graph, Model, Node, Port, Size, Strings,
    Tensor,
};
pub use ir::{FunctionId, GraphId, NodeId, TensorId, ValueId};
pub use ir::{TensorType, Type, Value, ValueKind, Walk, WalkEvent};
pub use loader::{LoadedModel, Loader};
pub use predict::{Column, Output, Predictor};
pub use problem::{Problem, Severity};
pub use shape::{Axis, CallShapes, Overrides, Shapes};
pub use weights::Element;
pub use write::{SaveOptions, Saved};
