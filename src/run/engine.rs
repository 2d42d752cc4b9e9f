//! What computes a single node, or a whole model.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::datum::{Content, Opaque};
use crate::base::error::{Error, Result};
use crate::loader::LoadedModel;
use crate::weights::Array;

/// An ONNX model of one node, with its arguments.
pub struct NodeModel<'a> {
    /// Alike nodes give equal bytes, so an engine can keep what it has compiled.
    pub model: Vec<u8>,
    /// In the order of the model's inputs.
    pub inputs: Vec<&'a Content>,
    /// The node draws random numbers, and must start from its seed each time.
    pub has_state: bool,
}

/// How onnxruntime's sessions are configured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SessionOptions {
    /// The execution provider, such as `cuda` or `WebGpuExecutionProvider`. It is the CPU by default.
    pub provider: Option<String>,
    /// That provider's options.
    pub provider_options: Vec<(String, String)>,
    /// Libraries of custom operators.
    pub custom_ops: Vec<PathBuf>,
    /// The threads of one operator. By default there is one for each core.
    pub threads: Option<usize>,
}

impl SessionOptions {
    /// `cuda` for `CUDAExecutionProvider`.
    pub(crate) fn short_name(provider: &str) -> String {
        provider.to_lowercase().replace("executionprovider", "")
    }

    pub(crate) fn is_on_cpu(&self) -> bool {
        self.provider
            .as_deref()
            .is_none_or(|name| Self::short_name(name) == "cpu")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Optimisation {
    /// None, on the CPU.
    Off,
    /// What a user gets, on the provider that was asked for.
    Default,
    /// The same with threads of its own, which spin as a user's do.
    Timed,
}

pub type NamedInput<'a> = (&'a str, Rc<Content>);

pub trait Session {
    /// Takes the inputs by name, and gives the outputs in order.
    fn run(&mut self, inputs: &[NamedInput<'_>]) -> Result<Vec<Content>>;

    /// The file of the profiler's events.
    fn end_profiling(&mut self) -> Result<PathBuf>;
}

pub trait Engine {
    /// With its version.
    fn name(&self) -> String;

    /// The model's outputs, in order. A model that does not load gives an error of the kind
    /// `Unsupported`.
    fn run(&self, step: NodeModel<'_>) -> Result<Vec<Content>>;

    /// The whole model, with the value `shown` as a further output. `None` if the engine only steps.
    /// An error of the kind `Limit` says nothing against the model.
    fn session(
        &self,
        _model: &LoadedModel,
        _optimisation: Optimisation,
        _shown: Option<&str>,
    ) -> Option<Result<Box<dyn Session>>> {
        None
    }

    /// A timed session with the profiler on. It saves its graph as `optimised` if it can, and puts
    /// its other files beside that.
    fn profiled_session(&self, _model: &Path, _optimised: &Path) -> Result<Box<dyn Session>> {
        Err(Error::unsupported("the engine has no profiler"))
    }

    /// The tensors of a sequence, or the keys and the values of its maps.
    fn tensors_in(&self, _container: &Opaque) -> Option<Vec<Array>> {
        None
    }
}
