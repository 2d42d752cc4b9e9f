//! The options that make a gate of the checks. A mistyped one is refused, so that it cannot open it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use encoding_rs_io::DecodeReaderBytes;

use crate::base::problem::{Code, Severity};
use crate::base::text::{join, suggestion};
use crate::inspect::check::{Requirements, Target};
use crate::ir::{DType, Problem};

const MAX_LIST_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    Error,
    #[value(alias = "warnings")]
    Warning,
    Note,
}

impl Level {
    pub fn covers(self, problem: &Problem) -> bool {
        let least = match self {
            Self::Error => Severity::Error,
            Self::Warning => Severity::Warning,
            Self::Note => Severity::Note,
        };
        problem.severity() <= least
    }
}

#[derive(Args)]
pub struct GateArgs {
    /// Exit with 1 for a problem of this severity too
    #[arg(
        long,
        value_name = "SEVERITY",
        default_value = "error",
        hide_default_value = true
    )]
    deny: Level,
    /// Leave out the problems with this code, or only that at one node or value; may be repeated
    #[arg(long, value_name = "CODE[:NAME]", value_parser = findings)]
    allow: Vec<Findings>,
}

/// Codes, the last of which may have a name. A name may hold commas and colons.
#[derive(Clone)]
struct Findings(Vec<String>);

impl GateArgs {
    pub fn allowed(&self) -> impl Iterator<Item = &String> {
        self.allow.iter().flat_map(|findings| &findings.0)
    }

    pub fn denies(&self, problem: &Problem) -> bool {
        self.deny.covers(problem)
    }
}

#[derive(Args)]
pub struct RequirementArgs {
    /// Add what this runtime refuses: onnxruntime-cpu, or a release such as onnxruntime-cpu@1.17
    #[arg(long, value_name = "NAME")]
    target: Option<Target>,
    /// Refuse an import of ai.onnx above this
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    max_opset: Option<i64>,
    /// Refuse the operators that this file does not list, one a line
    #[arg(long, value_name = "FILE")]
    ops: Option<PathBuf>,
    /// Refuse free axes, and sizes that depend on data
    #[arg(long = "static")]
    static_sizes: bool,
    /// Refuse this element type, such as float64; may be repeated
    #[arg(long, value_name = "TYPE", value_parser = dtype, value_delimiter = ',')]
    no_dtype: Vec<DType>,
}

impl RequirementArgs {
    pub fn read(&self) -> Result<Requirements> {
        let requirements = Requirements {
            target: self.target,
            max_opset: self.max_opset,
            operators: None,
            static_sizes: self.static_sizes,
            forbidden_types: self.no_dtype.clone(),
        };
        let Some(path) = &self.ops else {
            return Ok(requirements);
        };
        with_operators(requirements, path).with_context(|| path.display().to_string())
    }
}

fn with_operators(requirements: Requirements, path: &Path) -> Result<Requirements> {
    let mut text = String::new();
    let decoded = DecodeReaderBytes::new(File::open(path)?);
    decoded.take(MAX_LIST_BYTES + 1).read_to_string(&mut text)?;
    ensure!(
        text.len() as u64 <= MAX_LIST_BYTES,
        "a list of operators may have at most 1 MiB"
    );
    Ok(requirements.operators(text.trim_start_matches('\u{feff}'))?)
}

fn named<T: Copy>(
    text: &str,
    noun: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T, String> {
    let names = || all.iter().map(|&each| name(each));
    all.iter()
        .copied()
        .find(|&each| name(each) == text.trim())
        .ok_or_else(|| match suggestion(text, names()) {
            close if close.is_empty() => {
                format!("there is no such {noun}; there are {}", join(names(), ", "))
            }
            close => format!("there is no such {noun}{close}"),
        })
}

fn findings(text: &str) -> Result<Findings, String> {
    let (codes, name) = text.split_at(text.find(':').unwrap_or(text.len()));
    let code = |text| named(text, "code", Code::ALL, Code::name).map(|code| code.name().to_owned());
    let mut all = codes.split(',').map(code).collect::<Result<Vec<_>, _>>()?;
    if let Some(last) = all.last_mut() {
        *last += name;
    }
    Ok(Findings(all))
}

fn dtype(text: &str) -> Result<DType, String> {
    let all: Vec<_> = DType::all().collect();
    named(text, "element type", &all, DType::name)
}
