//! The places where onnxruntime's library may be.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::error::{Error, Result};

pub const PATH_VARIABLE: &str = "ORT_DYLIB_PATH";
/// onnxruntime reports its start unless this variable is 1 by then.
pub const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

/// Finds the package without importing it, and not in the current folder, whose files are not
/// to be run.
const ASK_PYTHON: &str = "\
import sys
sys.path[:] = [p for p in sys.path if p]
from importlib.util import find_spec
print(find_spec('onnxruntime').submodule_search_locations[0])";

#[derive(Clone, Copy)]
pub enum Place {
    Variable,
    /// The Python environment that pip has put this program into, activated or not.
    Own,
    /// The environment that this variable names.
    Environment(&'static str),
    Python,
    System,
}

impl Place {
    /// In the order in which they are tried.
    pub const ALL: [Self; 6] = [
        Self::Variable,
        Self::Own,
        Self::Environment("VIRTUAL_ENV"),
        Self::Environment("CONDA_PREFIX"),
        Self::Python,
        Self::System,
    ];

    pub fn name(self) -> String {
        match self {
            Self::Variable => format!("${PATH_VARIABLE}"),
            Self::Own => "the environment of onnxtui".into(),
            Self::Environment(variable) => format!("${variable}"),
            Self::Python => "python3's packages".into(),
            Self::System => "the system's libraries".into(),
        }
    }

    /// Fails where it finds the package without a library, since no other is the user's own.
    pub fn libraries(self) -> Result<Vec<PathBuf>> {
        let path_in = |variable| {
            std::env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        };
        match self {
            Self::Variable => Ok(match path_in(PATH_VARIABLE) {
                Some(folder) if folder.is_dir() => libraries_in(&folder),
                file => file.into_iter().collect(),
            }),
            Self::Own => match own_environment() {
                Some(root) => in_environment(&root),
                None => Ok(Vec::new()),
            },
            Self::Environment(variable) => match path_in(variable) {
                Some(root) => in_environment(&root),
                None => Ok(Vec::new()),
            },
            Self::Python => in_folders(Vec::from_iter(python_package()), Vec::new()),
            // Windows has an old onnxruntime.dll for its own use.
            Self::System if cfg!(windows) => Ok(Vec::new()),
            Self::System => {
                let name = format!("{DLL_PREFIX}onnxruntime.{DLL_EXTENSION}");
                Ok(vec![name.clone().into(), format!("{name}.1").into()])
            }
        }
    }
}

/// The folders of an environment in which pip may put packages.
fn package_folders(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let pythons = entries(&root.join("lib"), |name| name.starts_with("python"));
    let pythons = pythons.into_iter().chain([root.join("Lib"), root.into()]);
    pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
}

/// pipx and uv link to the program, which lies in the environment's `bin` or `Scripts`.
fn own_environment() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let program = if cfg!(windows) {
        program
    } else {
        program.canonicalize().ok()?
    };
    let root = program.parent()?.parent()?;
    let is_record = |name: &str| name.starts_with("onnxtui-") && name.ends_with(".dist-info");
    let mut folders = package_folders(root);
    folders
        .any(|folder| !entries(&folder, is_record).is_empty())
        .then(|| root.into())
}

fn in_environment(root: &Path) -> Result<Vec<PathBuf>> {
    let packages = package_folders(root).map(|folder| folder.join("onnxruntime"));
    in_folders(
        packages.collect(),
        vec![root.join("lib"), root.join("Library/bin")],
    )
}

/// `packages` are where Python's package may be.
fn in_folders(packages: Vec<PathBuf>, others: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let wheels: Vec<_> = packages
        .iter()
        .map(|package| package.join("capi"))
        .collect();
    let folders = wheels.iter().chain(&others);
    let libraries: Vec<_> = folders.flat_map(|folder| libraries_in(folder)).collect();
    match wheels.iter().find(|wheel| wheel.is_dir()) {
        Some(wheel) if libraries.is_empty() => Err(Error::unsupported(
            "this onnxruntime has no C library, which its wheels hold from 1.19 on; try: pip \
             install --upgrade onnxruntime",
        )
        .at(wheel.display())),
        _ => Ok(libraries),
    }
}

/// A wheel's file has the version in its name.
fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let start = format!("{DLL_PREFIX}onnxruntime.");
    entries(folder, |name| {
        name.starts_with(&start) && name.contains(&format!(".{DLL_EXTENSION}"))
    })
}

/// The providers' plugins among the Python packages that `library` is in, by their short names.
pub fn plugins_beside(library: &Path) -> Vec<(String, PathBuf)> {
    let Some(packages) = library.ancestors().nth(3) else {
        return Vec::new();
    };
    let start = format!("{DLL_PREFIX}onnxruntime_providers_");
    let folders = entries(packages, |name| name.starts_with("onnxruntime_"));
    let files = folders
        .iter()
        .flat_map(|folder| entries(folder, |name| name.ends_with(DLL_EXTENSION)));
    let named = |path: PathBuf| {
        let name = path
            .file_stem()?
            .to_str()?
            .strip_prefix(&start)?
            .to_lowercase();
        (name != "shared").then_some((name, path))
    };
    files.filter_map(named).collect()
}

fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let wanted = entries.filter(|entry| entry.file_name().to_str().is_some_and(&is_wanted));
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn python_package() -> Option<PathBuf> {
    let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
    let answer = python
        // On Windows it would otherwise answer in the system's code page.
        .env("PYTHONIOENCODING", "utf-8")
        .args(["-c", ASK_PYTHON])
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let path = String::from_utf8(answer.stdout).ok()?;
    answer.status.success().then(|| path.trim_end().into())
}
