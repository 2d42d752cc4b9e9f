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
//! inference found, and [`Predictor`] runs tree ensembles.

mod analysis;
mod cli;
mod diff;
mod dim;
mod edit;
mod ensemble;
mod error;
mod external;
mod folder;
mod formats;
mod interp;
mod ir;
mod layout;
mod loader;
mod predict;
mod problem;
mod report;
mod request;
mod rows;
mod search;
mod shape;
mod source;
mod summary;
mod text;
mod tui;
mod weights;
mod wire;
mod write;

#[doc(hidden)]
pub use cli::run as run_cli;
pub use edit::{Edit, Editor};
pub use error::{Error, ErrorKind, Result};
pub use external::{ExternalData, ExternalDataProvider};
pub use ir::{Attribute, AttributeValue, DType, Format, Function, Graph, Model, Node, Port, Size, Strings, Tensor};
pub use ir::{FunctionId, GraphId, NodeId, TensorId, ValueId};
pub use ir::{TensorType, Type, Value, ValueKind, Walk, WalkEvent};
pub use loader::{LoadedModel, Loader};
pub use predict::{Column, Output, Predictor};
pub use problem::{Problem, Severity};
pub use shape::{Axis, CallShapes, Overrides, Shapes};
pub use weights::Element;
pub use write::{SaveOptions, Saved};
