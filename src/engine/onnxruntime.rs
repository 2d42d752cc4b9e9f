//! onnxruntime as an [`Engine`], loaded at run time.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use ort::environment::{Environment, GlobalThreadPoolOptions};
use ort::session::Session;
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};

use super::library::{NO_TELEMETRY, Place};
use super::providers::{Library, Provider};
use super::values;
use super::whole_model::WholeModel;
use crate::base::error::{Error, Result};
use crate::base::text::join;
use crate::loader::LoadedModel;
use crate::run::{
    Content, Engine, Mode, NamedInput, NodeModel, Opaque, Optimisation, RunRequest, SessionOptions,
};
use crate::weights::Array;

/// A larger step holds weights, and is not met again.
const MAX_CACHED_BYTES: usize = 1 << 16;
const MAX_CACHED_SESSIONS: usize = 1024;
const SAVED_WEIGHTS_KEY: &str = "session.optimized_model_external_initializers_file_name";
/// Those of `[ONNXRuntimeError] : 11 : EP_FAIL :`, and the line itself.
const MAX_WORDS_BEFORE_SOURCE: usize = 7;

pub struct OnnxRuntime {
    environment: Environment,
    library: Library,
    options: SessionOptions,
    /// `None` for the CPU.
    provider: Option<Provider>,
    /// A verification has no whole sessions, so its steps run on the provider.
    steps_on_provider: bool,
    sessions: RefCell<HashMap<Vec<u8>, Session>>,
}

impl OnnxRuntime {
    /// Fails if the request's sessions cannot be configured, so the CPU never stands in.
    pub fn find(request: &RunRequest) -> Result<Self> {
        /// A process can have only one environment, so it stays.
        static LOADED: Mutex<Option<(Environment, Library)>> = Mutex::new(None);
        let options = request.session.clone();
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let (environment, library) = loaded.clone().map_or_else(|| Self::load(&options), Ok)?;
        *loaded = Some((environment.clone(), library.clone()));
        let provider = match &options.provider {
            Some(name) if !options.is_on_cpu() => {
                Some(Provider::find(name, &library, &environment)?)
            }
            _ if options.provider_options.is_empty() => None,
            _ => {
                return Err(Error::input(
                    "the CPU provider takes no options; choose another with --provider",
                ));
            }
        };
        let engine = Self {
            environment,
            library,
            options,
            steps_on_provider: provider.is_some() && matches!(request.mode, Mode::Verify { .. }),
            provider,
            sessions: RefCell::default(),
        };
        let trial = engine.builder(Optimisation::Default);
        trial.map_err(|error| plain(error).at("cannot set up the session"))?;
        Ok(engine)
    }

    #[expect(unsafe_code, reason = "only the environment turns all telemetry off")]
    fn load(options: &SessionOptions) -> Result<(Environment, Library)> {
        if std::env::var_os(NO_TELEMETRY).is_none_or(|value| value != "1") {
            // SAFETY: Rust's own accesses hold a lock. `Runtime::in_process` tells a program whose C
            // code reads the environment in other threads to set it first.
            unsafe { std::env::set_var(NO_TELEMETRY, "1") };
        }
        for place in Place::ALL {
            for path in place.libraries()? {
                match (ort::init_from(&path), place) {
                    (Ok(builder), _) => return Self::start(builder, &path, options).map_err(plain),
                    (Err(_), Place::System) => {}
                    // Another library would give other answers than the user's own.
                    (Err(error), _) => {
                        let cause = format!(
                            "cannot load it ({}); try: pip install --upgrade onnxruntime",
                            loading_fault(&error)
                        );
                        return Err(Error::unsupported(cause).at(path.display()));
                    }
                }
            }
        }
        Err(Error::unsupported(format!(
            "running a network needs onnxruntime: pip install onnxruntime. It is not in {}",
            join(Place::ALL.map(Place::name), ", ")
        )))
    }

    fn start(
        builder: ort::environment::EnvironmentBuilder,
        path: &Path,
        options: &SessionOptions,
    ) -> ort::Result<(Environment, Library)> {
        // Threads that spin between steps would take the processor from the statistics.
        let threads = GlobalThreadPoolOptions::default()
            .with_spin_control(false)?
            .with_intra_threads(options.threads.unwrap_or(0))?;
        let environment = builder
            .with_telemetry(false)
            .with_global_thread_pool(threads)
            .build()?;
        // Its errors come back as results, and are not to reach the terminal too.
        environment.set_log_level(ort::logging::LogLevel::Fatal);
        let library =
            Library::at(path).ok_or_else(|| ort::Error::new("it does not tell its version"))?;
        Ok((environment, library))
    }

    fn builder(&self, optimisation: Optimisation) -> ort::Result<SessionBuilder> {
        let mut builder = Session::builder(&self.environment)?;
        for library in &self.options.custom_ops {
            // The system would look for a bare name everywhere but here.
            let path = std::path::absolute(library).map_err(ort::Error::wrap)?;
            builder = builder.with_operator_library(path)?;
        }
        if let Some(provider) = &self.provider
            && (optimisation != Optimisation::Off || self.steps_on_provider)
        {
            let options = &self.options.provider_options;
            provider.append_to(&mut builder, options, &self.library, &self.environment)?;
        }
        Ok(match optimisation {
            Optimisation::Off => {
                builder.with_optimization_level(GraphOptimizationLevel::Disable)?
            }
            Optimisation::Default => builder,
            Optimisation::Timed => builder
                .with_independent_thread_pool()?
                .with_intra_threads(self.options.threads.unwrap_or(0))?,
        })
    }

    fn compile(&self, model: &[u8]) -> ort::Result<Session> {
        // An arena would keep each session's largest results for good.
        let processor = ort::ep::CPU::default().with_arena_allocator(false).build();
        self.builder(Optimisation::Off)?
            .with_memory_pattern(false)?
            .with_execution_providers([processor])?
            .commit_from_memory(model)
    }

    fn explained(&self, error: ort::Error) -> Error {
        let text = error.to_string();
        let is_too_old = text.contains("IR version") || text.contains("official support");
        match Error::unsupported(plain(error).to_string()) {
            error if is_too_old => {
                error.at(format_args!("{} is too old for this model", self.name()))
            }
            error => error,
        }
    }
}

impl Engine for OnnxRuntime {
    fn name(&self) -> String {
        format!("onnxruntime {}", self.library.version)
    }

    fn run(&self, step: NodeModel<'_>) -> Result<Vec<Content>> {
        let mut sessions = self.sessions.borrow_mut();
        let mut session = match sessions.remove(&step.model) {
            Some(session) => session,
            None => self
                .compile(&step.model)
                .map_err(|error| self.explained(error))?,
        };
        let names: Vec<_> = session
            .inputs()
            .iter()
            .map(|it| it.name().to_owned())
            .collect();
        let inputs = names.iter().map(String::as_str).zip(step.inputs);
        let results = values::compute(&mut session, inputs).map_err(plain);
        if sessions.len() == MAX_CACHED_SESSIONS {
            sessions.clear();
        }
        if step.model.len() <= MAX_CACHED_BYTES && !step.has_state {
            sessions.insert(step.model, session);
        }
        results
    }

    fn session(
        &self,
        model: &LoadedModel,
        optimisation: Optimisation,
        shown: Option<&str>,
    ) -> Option<Result<Box<dyn crate::run::Session>>> {
        let open = |whole: WholeModel| {
            let session = self
                .builder(optimisation)
                .and_then(|builder| whole.commit(builder));
            Ok(Box::new(session.map_err(|error| self.explained(error))?) as _)
        };
        Some(WholeModel::of(model, shown, self.library.release()).and_then(open))
    }

    fn profiled_session(
        &self,
        model: &Path,
        optimised: &Path,
    ) -> Result<Box<dyn crate::run::Session>> {
        let profiled = || -> ort::Result<_> {
            Ok(self
                .builder(Optimisation::Timed)?
                .with_profiling(optimised.with_extension(""))?)
        };
        let saving = || {
            profiled()?
                .with_optimized_model_path(optimised)?
                .with_config_entry(SAVED_WEIGHTS_KEY, "optimised.bin")?
                .commit_from_file(model)
        };
        // A graph with compiled nodes cannot be saved.
        let session = saving().or_else(|_| profiled()?.commit_from_file(model));
        Ok(Box::new(session.map_err(|error| self.explained(error))?))
    }

    fn tensors_in(&self, container: &Opaque) -> Option<Vec<Array>> {
        values::tensors_in(container)
    }
}

impl crate::run::Session for Session {
    fn run(&mut self, inputs: &[NamedInput<'_>]) -> Result<Vec<Content>> {
        let inputs = inputs.iter().map(|(name, content)| (*name, &**content));
        values::compute(self, inputs).map_err(plain)
    }

    fn end_profiling(&mut self) -> Result<PathBuf> {
        Session::end_profiling(self)
            .map(PathBuf::from)
            .map_err(plain)
    }
}

/// The system's own words, which name what the library lacks.
fn loading_fault(error: &ort::LoadDynamicError) -> String {
    match error {
        ort::LoadDynamicError::Dlopen { error, .. } => {
            std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
        }
        other => other.to_string(),
    }
}

/// The cause alone. onnxruntime puts the node, which has no name here, and a line of its own source
/// with the function's signature in front of it.
fn plain(error: ort::Error) -> Error {
    let text = error.to_string();
    let mut cause = text.rsplit("Status Message: ").next().unwrap_or(&text);
    let is_source_line = |word: &&str| word.contains(".cc:") || word.contains(".h:");
    if let Some(line) = cause
        .split(' ')
        .take(MAX_WORDS_BEFORE_SOURCE)
        .find(is_source_line)
        && let Some((_, after)) = cause.split_once(line)
    {
        let signature = after.trim_start();
        let ends = [" was false. ", ") const ", ") ", " "];
        let end = ends.iter().find_map(|end| signature.split_once(end));
        cause = end.map_or(signature, |(_, rest)| rest);
    }
    let cause = if cause.trim().is_empty() {
        &text
    } else {
        cause
    };
    Error::input(join(cause.split_whitespace(), " "))
}
