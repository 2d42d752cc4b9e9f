//! onnxruntime as an [`Engine`], loaded at run time.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use ort::environment::{Environment, GlobalThreadPoolOptions};
use ort::memory::Allocator;
use ort::session::builder::GraphOptimizationLevel;
use ort::session::{Session, SessionInputValue};
use ort::value::{
    DynTensor, DynTensorValueType, DynValue, DynValueTypeMarker, TensorElementType, ValueType,
};

use super::library::{NO_TELEMETRY, Place};
use crate::base::error::{Error, Result};
use crate::base::text::join;
use crate::ir::{DType, TensorType, Type};
use crate::run::{Content, Engine, NodeModel, Opaque};
use crate::weights::{Array, Buffer};

/// A larger step holds weights, and is not met again.
const MAX_CACHED_BYTES: usize = 1 << 16;
const MAX_CACHED_SESSIONS: usize = 1024;

const TYPES: [(DType, TensorElementType); 26] = [
    (DType::Float32, TensorElementType::Float32),
    (DType::Float64, TensorElementType::Float64),
    (DType::Float16, TensorElementType::Float16),
    (DType::BFloat16, TensorElementType::Bfloat16),
    (DType::Int2, TensorElementType::Int2),
    (DType::Int4, TensorElementType::Int4),
    (DType::Int8, TensorElementType::Int8),
    (DType::Int16, TensorElementType::Int16),
    (DType::Int32, TensorElementType::Int32),
    (DType::Int64, TensorElementType::Int64),
    (DType::UInt2, TensorElementType::Uint2),
    (DType::UInt4, TensorElementType::Uint4),
    (DType::UInt8, TensorElementType::Uint8),
    (DType::UInt16, TensorElementType::Uint16),
    (DType::UInt32, TensorElementType::Uint32),
    (DType::UInt64, TensorElementType::Uint64),
    (DType::Bool, TensorElementType::Bool),
    (DType::String, TensorElementType::String),
    (DType::Complex64, TensorElementType::Complex64),
    (DType::Complex128, TensorElementType::Complex128),
    (DType::Float8E4M3Fn, TensorElementType::Float8E4M3FN),
    (DType::Float8E4M3Fnuz, TensorElementType::Float8E4M3FNUZ),
    (DType::Float8E5M2, TensorElementType::Float8E5M2),
    (DType::Float8E5M2Fnuz, TensorElementType::Float8E5M2FNUZ),
    (DType::Float8E8M0, TensorElementType::Float8E8M0),
    (DType::Float4E2M1, TensorElementType::Float4E2M1),
];

pub struct OnnxRuntime {
    environment: Environment,
    version: String,
    sessions: RefCell<HashMap<Vec<u8>, Session>>,
}

impl OnnxRuntime {
    pub fn find() -> Result<Self> {
        /// A process can have only one environment, so it stays.
        static LOADED: Mutex<Option<(Environment, String)>> = Mutex::new(None);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let (environment, version) = loaded.clone().map_or_else(Self::load, Ok)?;
        *loaded = Some((environment.clone(), version.clone()));
        Ok(Self {
            environment,
            version,
            sessions: RefCell::default(),
        })
    }

    #[expect(unsafe_code, reason = "only the environment turns all telemetry off")]
    fn load() -> Result<(Environment, String)> {
        if std::env::var_os(NO_TELEMETRY).is_none_or(|value| value != "1") {
            // SAFETY: Rust's own accesses hold a lock. `Runtime::in_process` tells a program whose C
            // code reads the environment in other threads to set it first.
            unsafe { std::env::set_var(NO_TELEMETRY, "1") };
        }
        for place in Place::ALL {
            for path in place.libraries()? {
                match (ort::init_from(&path), place) {
                    (Ok(builder), _) => return Self::start(builder, &path).map_err(plain),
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
        path: &std::path::Path,
    ) -> ort::Result<(Environment, String)> {
        // Threads that spin between steps would take the processor from the statistics.
        let threads = GlobalThreadPoolOptions::default().with_spin_control(false)?;
        let environment = builder
            .with_telemetry(false)
            .with_global_thread_pool(threads)
            .build()?;
        // Its errors come back as results, and are not to reach the terminal too.
        environment.set_log_level(ort::logging::LogLevel::Fatal);
        Ok((environment, version(path).unwrap_or_default()))
    }

    fn compile(&self, model: &[u8]) -> ort::Result<Session> {
        // An arena would keep each session's largest results for good.
        let processor = ort::ep::CPU::default().with_arena_allocator(false).build();
        Session::builder(&self.environment)?
            .with_optimization_level(GraphOptimizationLevel::Disable)?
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
        format!("onnxruntime {}", self.version).trim_end().into()
    }

    fn run(&self, step: NodeModel<'_>) -> Result<Vec<Content>> {
        let mut sessions = self.sessions.borrow_mut();
        let mut session = match sessions.remove(&step.model) {
            Some(session) => session,
            None => self
                .compile(&step.model)
                .map_err(|error| self.explained(error))?,
        };
        let results = compute(&mut session, &step.inputs).map_err(plain);
        if sessions.len() == MAX_CACHED_SESSIONS {
            sessions.clear();
        }
        if step.model.len() <= MAX_CACHED_BYTES && !step.has_state {
            sessions.insert(step.model, session);
        }
        results
    }

    fn tensors_in(&self, container: &Opaque) -> Option<Vec<Array>> {
        let value = container.handle.downcast_ref::<DynValue>()?;
        let mut tensors = Vec::new();
        for item in value.try_extract_sequence::<DynValueTypeMarker>().ok()? {
            if let ValueType::Map { .. } = item.dtype() {
                tensors.extend(keys_and_values(&item)?);
                continue;
            }
            let known = type_of(item.dtype());
            tensors.push(content(item, known).ok()?.array()?.clone());
        }
        Some(tensors)
    }
}

/// The keys and the values of a map that a classifier gives.
fn keys_and_values(map: &DynValue) -> Option<[Array; 2]> {
    let by_number = || {
        let entries = map.try_extract_key_values::<i64, f32>().ok()?.into_iter();
        Some(
            entries
                .map(|(key, value)| (key.to_string(), value))
                .collect(),
        )
    };
    let entries: Vec<(String, f32)> = map.try_extract_key_values().ok().or_else(by_number)?;
    let dims = vec![entries.len() as i64];
    let values = entries.iter().map(|&(_, value)| value.into());
    let values = Array::of_numbers(DType::Float32, dims.clone(), values)?;
    let keys = entries.into_iter().map(|(key, _)| key.into_bytes());
    Some([Array::of_strings(dims, keys.collect()), values])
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

/// `ort` checks the version but does not give it.
#[expect(unsafe_code, reason = "it calls a function of the library")]
fn version(path: &std::path::Path) -> Option<String> {
    // SAFETY: the library is loaded already, and `ort` has called the same two functions with the
    // same signatures. The text is static, and ends in a zero.
    unsafe {
        let library = libloading::Library::new(path).ok()?;
        let base = library
            .get::<unsafe extern "system" fn() -> *const ort::sys::OrtApiBase>(b"OrtGetApiBase");
        let text = (base.ok()?().as_ref()?.GetVersionString)();
        Some(std::ffi::CStr::from_ptr(text).to_string_lossy().into())
    }
}

fn compute(session: &mut Session, inputs: &[&Content]) -> ort::Result<Vec<Content>> {
    let names = session.inputs().iter().map(|input| input.name().to_owned());
    let arguments = names
        .zip(inputs)
        .map(|(name, input)| Ok((name, argument(input)?)));
    let arguments = arguments.collect::<ort::Result<Vec<_>>>()?;
    let types: Vec<_> = session
        .outputs()
        .iter()
        .map(|output| type_of(output.dtype()))
        .collect();
    let outputs = session.run(arguments)?.into_iter();
    outputs
        .zip(types)
        .map(|((_, value), known)| content(value, known))
        .collect()
}

fn argument(content: &Content) -> ort::Result<SessionInputValue<'_>> {
    let array = match content {
        Content::Array(array) => array,
        Content::Nothing(_) => return Err(ort::Error::new("an optional input holds nothing")),
        Content::Opaque(opaque) => {
            let value = opaque.handle.downcast_ref::<DynValue>();
            return value
                .map(Into::into)
                .ok_or_else(|| ort::Error::new("the value is of another engine"));
        }
    };
    if let Some(Elements(tensor)) = array.buffer() {
        return Ok(tensor.into());
    }
    if let Some(strings) = array.strings() {
        let texts: Vec<_> = strings
            .iter()
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned())
            .collect();
        return Ok(ort::value::Tensor::from_string_array((array.dims.clone(), &texts[..]))?.into());
    }
    let element = TYPES.iter().find(|(dtype, _)| *dtype == array.dtype);
    let (_, element) =
        element.ok_or_else(|| ort::Error::new(format!("{} is not supported", array.dtype)))?;
    let mut elements = Elements(DynTensor::new(
        &Allocator::default(),
        *element,
        array.dims.clone(),
    )?);
    elements.fill(array.bytes());
    Ok(elements.0.into())
}

fn content(value: DynValue, known: Type) -> ort::Result<Content> {
    let Some(dtype) = known.dtype() else {
        let handle = Box::new(value);
        return Ok(Content::Opaque(Opaque { known, handle }));
    };
    let tensor = value.downcast::<DynTensorValueType>()?;
    let dims = tensor.shape().to_vec();
    Ok(Content::Array(if dtype == DType::String {
        let (_, strings) = tensor.try_extract_strings()?;
        Array::of_strings(dims, strings.iter().collect())
    } else {
        Array::of_buffer(dtype, dims, Elements(tensor))
    }))
}

fn type_of(value: &ValueType) -> Type {
    let dtype = |element| {
        TYPES
            .iter()
            .find(|(_, other)| other == element)
            .map(|&(dtype, _)| dtype)
    };
    let tensor = |element| {
        Type::Tensor(TensorType {
            dtype: dtype(element),
            shape: None,
        })
    };
    match value {
        ValueType::Tensor { ty, .. } => tensor(ty),
        ValueType::Sequence(item) => Type::Sequence(type_of(item).into()),
        // An optional that holds something is simply that.
        ValueType::Optional(item) => type_of(item),
        ValueType::Map { key, value } => Type::Map(dtype(key), tensor(value).into()),
    }
}

/// A tensor of numbers in the processor's memory. `ort` has typed views of some types only.
struct Elements(DynTensor);

impl Elements {
    fn byte_count(&self) -> usize {
        let count = self.0.shape().num_elements();
        self.0.data_type().byte_size(count).unwrap_or(0)
    }

    #[expect(unsafe_code, reason = "`ort` gives untyped elements as a pointer")]
    fn fill(&mut self, bytes: &[u8]) {
        let count = self.byte_count().min(bytes.len());
        if count > 0 {
            // SAFETY: the tensor owns at least `count` bytes, and is borrowed mutably.
            unsafe {
                bytes
                    .as_ptr()
                    .copy_to_nonoverlapping(self.0.data_ptr_mut().cast(), count)
            }
        }
    }
}

impl Buffer for Elements {
    #[expect(unsafe_code, reason = "`ort` gives untyped elements as a pointer")]
    fn bytes(&self) -> &[u8] {
        match self.byte_count() {
            0 => &[],
            // SAFETY: the tensor owns that many bytes, and a step never writes to its inputs.
            count => unsafe { std::slice::from_raw_parts(self.0.data_ptr().cast(), count) },
        }
    }
}

/// The cause alone. onnxruntime puts the node, which has no name here, and a line of its own source
/// with the function's signature in front of it.
fn plain(error: ort::Error) -> Error {
    let text = error.to_string();
    let mut cause = text.rsplit("Status Message: ").next().unwrap_or(&text);
    if cause
        .split(' ')
        .next()
        .is_some_and(|word| word.contains(".cc:") || word.contains(".h:"))
    {
        let ends = [" was false. ", ") const ", ") "];
        cause = ends
            .iter()
            .find_map(|end| cause.split_once(end))
            .map_or(cause, |(_, rest)| rest);
    }
    let cause = if cause.trim().is_empty() {
        &text
    } else {
        cause
    };
    Error::input(join(cause.split_whitespace(), " "))
}
