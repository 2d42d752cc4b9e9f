//! Opens ONNX models without reading their weights, walks their graphs, infers symbolic shapes and
//! runs tree ensembles. This is the library behind the `onnxtui` explorer.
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
//! Start at [`Loader`]. [`Graph`], [`Node`] and [`Value`] are cheap handles into the [`Model`],
//! [`Shapes`] holds what inference found, and [`Predictor`] runs tree ensembles.
//! [`LoadedModel::edit`] and [`LoadedModel::save`] change and write a model.
//!
//! | Command | In the library |
//! |---|---|
//! | `check`, `cost`, `find` | [`LoadedModel::check`], [`LoadedModel::cost`], [`LoadedModel::find`] |
//! | `tree`, `draw` | [`LoadedModel::write_outline`], [`LoadedModel::draw`] |
//! | `diff` | [`LoadedModel::diff`], [`LoadedModel::diff_checkpoint`] |
//! | `predict`, `explain` | [`Predictor::predict`], [`Predictor::explain`] |
//! | `run`, `compare`, `--verify` | `Runtime`, with an [`Array`] for each input and output |
//!
//! A result serialises with serde as its command's `--json` does, and `write_text` writes what the
//! command prints.
//!
//! The default feature `cli` is the program. Turn it off to build the library with no terminal
//! dependencies, and turn on `run` for `Runtime`.

mod api;
#[cfg(feature = "cli")]
mod app;
mod base;
#[cfg(feature = "run")]
mod engine;
mod formats;
mod inspect;
mod ir;
mod kernels;
mod loader;
mod ops;
mod rewrite;
#[cfg(feature = "run")]
mod run;
mod shape;
#[cfg(test)]
mod tests;
mod trees;
mod weights;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use app::cli::run as run_cli;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use app::fuzzing;
pub use base::error::{Error, ErrorKind, Result};
pub use base::external::{ExternalData, ExternalDataProvider};
pub use base::problem::Severity;
pub use ir::{
    Attribute, AttributeValue, DType, Format, Function, Graph, Model, Node, Port, Problem, Size,
    Strings, Tensor,
};
pub use ir::{FunctionId, GraphId, NodeId, TensorId, ValueId};
pub use ir::{TensorType, Type, Value, ValueKind, Walk, WalkEvent};
pub use loader::{LoadedModel, Loader};
pub use rewrite::{Edit, Editor, SaveOptions, Saved};
pub use shape::{Axis, CallShapes, Overrides, Shapes};
pub use trees::predict::{Background, Column, Output, Predictor};
pub use weights::{Array, Element, Primitive};

pub use api::check::{CheckEntry, CheckReport};
pub use api::cost::{CostEntry, CostReport};
pub use api::diff::{
    CheckpointEntry, CheckpointReport, DiffChange, DiffEntry, DiffReport, Listing,
};
pub use api::draw::{Diagram, DiagramBox, DiagramEdge, DrawOptions};
pub use api::explain::{Decision, DecisionPath, Explanation, LeafVote, RawScore};
pub use api::outline::OutlineOptions;
pub use inspect::{check::Requirements, diff::tolerance::Tolerance};
pub use ops::Target;
#[cfg(feature = "run")]
pub use {
    api::compare::{CompareOptions, CompareReport, ComparedOutput, ComparedValue, SuspectValue},
    api::convert::{ConvertOptions, ConvertReport, TriedScheme},
    api::profile::{
        KernelTime, Latency, ModelProfile, OperatorTime, ProfileReport, RemovedNode, ScopeTime,
    },
    api::run::{RunOutput, RunReport, RunValue, TopClass},
    api::runtime::{FedInput, RunFailure, Runtime},
    api::verify::Verification,
    rewrite::precision::Scheme,
    run::SessionOptions,
    run::inputs::{ChannelOrder, Inputs, Normalize},
};
