//! Execution providers: those that are built in, and those of plugins.
//!
//! `ort` is built for API 17, so that older libraries load. The calls for plugins came with 22, and
//! are taken from the library's own table.
#![expect(
    unsafe_code,
    reason = "`ort` reaches providers only through features, one for each"
)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use ort::AsPointer;
use ort::environment::Environment;
use ort::session::builder::SessionBuilder;
use ort::sys::{OrtApiBase, OrtEnv, OrtSessionOptions, OrtStatusPtr};

use super::library::plugins_beside;
use crate::base::error::{Error, Result};
use crate::base::text::join;
use crate::run::SessionOptions;

const PLUGIN_API: u32 = 22;
/// Slots in the table of that API, which only ever grows.
const REGISTER_LIBRARY: usize = 301;
const GET_DEVICES: usize = 303;
const APPEND_DEVICES: usize = 304;
const NAME_OF_DEVICE: usize = 312;

/// The spellings that `SessionOptionsAppendExecutionProvider` takes, where they are not in capitals.
const SPELLINGS: [&str; 6] = [
    "CoreML",
    "OpenVINO",
    "VitisAI",
    "WebGPU",
    "NvTensorRtRtx",
    "MIGraphX",
];

type Device = *const c_void;
type Texts = *const *const c_char;

#[derive(Clone)]
pub struct Library {
    pub path: PathBuf,
    pub version: String,
    base: &'static OrtApiBase,
}

impl Library {
    /// `ort` has loaded it, and checks its version but does not give it.
    pub fn at(path: &Path) -> Option<Self> {
        // SAFETY: the library stays loaded, and `ort` has called the same two functions with the same
        // signatures. The table and the text are static, and the text ends in a zero.
        unsafe {
            let library = libloading::Library::new(path).ok()?;
            let base =
                library.get::<unsafe extern "system" fn() -> *const OrtApiBase>(b"OrtGetApiBase");
            let base = base.ok()?().as_ref()?;
            let version = CStr::from_ptr((base.GetVersionString)())
                .to_string_lossy()
                .into();
            Some(Self {
                path: path.into(),
                version,
                base,
            })
        }
    }

    /// 19 for 1.19.2, which is its API's version too.
    pub fn release(&self) -> u32 {
        let minor = self.version.split('.').nth(1);
        minor.and_then(|minor| minor.parse().ok()).unwrap_or(0)
    }

    /// # Safety
    /// `F` must be the type of the function in that slot.
    unsafe fn function<F: Copy>(&self, slot: usize) -> Option<F> {
        if self.release() < PLUGIN_API {
            return None;
        }
        // SAFETY: a table that is not null has all slots of its version.
        unsafe {
            let table = (self.base.GetApi)(PLUGIN_API).cast::<F>();
            (!table.is_null()).then(|| *table.add(slot))
        }
    }

    fn register(&self, environment: &Environment, name: &str, plugin: &Path) -> ort::Result<()> {
        type Register =
            unsafe extern "system" fn(*const OrtEnv, *const c_char, *const c_void) -> OrtStatusPtr;
        #[cfg(windows)]
        let units = std::os::windows::ffi::OsStrExt::encode_wide(plugin.as_os_str());
        #[cfg(not(windows))]
        let units = plugin.as_os_str().as_encoded_bytes().iter().copied();
        let path: Vec<_> = units.chain([0]).collect();
        let name = c_text(name)?;
        // SAFETY: that is the slot's type, and both texts end in a zero.
        unsafe {
            let register = self.function::<Register>(REGISTER_LIBRARY);
            let register =
                register.ok_or_else(|| ort::Error::new("plugins need onnxruntime 1.22"))?;
            ort::Error::result_from_status(register(
                environment.ptr(),
                name.as_ptr(),
                path.as_ptr().cast(),
            ))
        }
    }

    /// The first device of the provider with this short name.
    fn device(&self, environment: &Environment, name: &str) -> Option<Device> {
        type List = unsafe extern "system" fn(
            *const OrtEnv,
            *mut *const Device,
            *mut usize,
        ) -> OrtStatusPtr;
        type Name = unsafe extern "system" fn(Device) -> *const c_char;
        let (mut devices, mut count) = (null(), 0);
        // SAFETY: those are the slots' types. The environment owns the list and the names.
        unsafe {
            let status =
                self.function::<List>(GET_DEVICES)?(environment.ptr(), &mut devices, &mut count);
            ort::Error::result_from_status(status).ok()?;
            let name_of = self.function::<Name>(NAME_OF_DEVICE)?;
            (0..count).map(|at| *devices.add(at)).find(|&device| {
                SessionOptions::short_name(&CStr::from_ptr(name_of(device)).to_string_lossy())
                    == name
            })
        }
    }
}

fn c_text(text: &str) -> ort::Result<CString> {
    CString::new(text).map_err(ort::Error::wrap)
}

/// Their short names.
fn built_in() -> Vec<String> {
    let (mut names, mut count) = (null_mut(), 0);
    // SAFETY: the library gives `count` texts, which are read before they are released.
    unsafe {
        let api = ort::api();
        if ort::Error::<()>::result_from_status((api.GetAvailableProviders)(&mut names, &mut count))
            .is_err()
        {
            return Vec::new();
        }
        let name =
            |at| SessionOptions::short_name(&CStr::from_ptr(*names.add(at)).to_string_lossy());
        let all = (0..count as usize).map(name).collect();
        let _ = ort::Error::<()>::result_from_status((api.ReleaseAvailableProviders)(names, count));
        all
    }
}

/// A provider other than the CPU, which this onnxruntime has.
pub struct Provider {
    name: String,
    /// Given for a plugin's.
    device: Option<Device>,
}

impl Provider {
    pub fn find(asked: &str, library: &Library, environment: &Environment) -> Result<Self> {
        let name = SessionOptions::short_name(asked);
        let mut all = built_in();
        if all.contains(&name) {
            return Ok(Self { name, device: None });
        }
        let plugins = plugins_beside(&library.path);
        let Some((_, plugin)) = plugins.iter().find(|(its, _)| *its == name) else {
            all.extend(plugins.into_iter().map(|(name, _)| name));
            return Err(Error::unsupported(format!(
                "onnxruntime {} has no provider \"{asked}\"; it has {}",
                library.version,
                join(all, ", ")
            )));
        };
        let at_plugin = |cause: String| Error::unsupported(cause).at(plugin.display());
        if library.device(environment, &name).is_none() {
            let registered = library.register(environment, &name, plugin);
            registered.map_err(|error| at_plugin(error.to_string()))?;
        }
        let device = library.device(environment, &name).ok_or_else(|| {
            at_plugin(format!(
                "the provider {name} finds no device here; there is {}",
                join(all, ", ")
            ))
        })?;
        Ok(Self {
            name,
            device: Some(device),
        })
    }

    pub fn append_to(
        &self,
        builder: &mut SessionBuilder,
        options: &[(String, String)],
        library: &Library,
        environment: &Environment,
    ) -> ort::Result<()> {
        type Append = unsafe extern "system" fn(
            *mut OrtSessionOptions,
            *const OrtEnv,
            *const Device,
            usize,
            Texts,
            Texts,
            usize,
        ) -> OrtStatusPtr;
        let texts = options
            .iter()
            .map(|(key, value)| Ok((c_text(key)?, c_text(value)?)));
        let texts = texts.collect::<ort::Result<Vec<_>>>()?;
        let (keys, values): (Vec<_>, Vec<_>) = texts
            .iter()
            .map(|(key, value)| (key.as_ptr(), value.as_ptr()))
            .unzip();
        let (keys, values, count) = (keys.as_ptr(), values.as_ptr(), texts.len());
        let (api, session) = (ort::api(), builder.ptr_mut());
        let checked = |status| {
            // SAFETY: each status comes straight from the library.
            unsafe { ort::Error::result_from_status(status) }
        };
        macro_rules! with_own_options {
            ($create:ident, $update:ident, $append:ident, $release:ident) => {{
                let mut own = null_mut();
                checked((api.$create)(&mut own))?;
                let outcome = checked((api.$update)(own, keys, values, count))
                    .and_then(|()| checked((api.$append)(session, own)));
                (api.$release)(own);
                outcome
            }};
        }
        // SAFETY: there are `count` keys and values, which end in a zero and outlive the calls.
        unsafe {
            if let Some((device, append)) = self
                .device
                .and_then(|device| Some((device, library.function::<Append>(APPEND_DEVICES)?)))
            {
                return checked(append(
                    session,
                    environment.ptr(),
                    &device,
                    1,
                    keys,
                    values,
                    count,
                ));
            }
            match &*self.name {
                "cuda" => with_own_options!(
                    CreateCUDAProviderOptions,
                    UpdateCUDAProviderOptions,
                    SessionOptionsAppendExecutionProvider_CUDA_V2,
                    ReleaseCUDAProviderOptions
                ),
                "tensorrt" => with_own_options!(
                    CreateTensorRTProviderOptions,
                    UpdateTensorRTProviderOptions,
                    SessionOptionsAppendExecutionProvider_TensorRT_V2,
                    ReleaseTensorRTProviderOptions
                ),
                name => {
                    let spelt = SPELLINGS
                        .into_iter()
                        .find(|it| it.eq_ignore_ascii_case(name));
                    let name = c_text(spelt.unwrap_or(&name.to_uppercase()))?;
                    checked((api.SessionOptionsAppendExecutionProvider)(
                        session,
                        name.as_ptr(),
                        keys,
                        values,
                        count,
                    ))
                }
            }
        }
    }
}
