//! The runtimes that a model can be checked against.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use super::{Release, Releases};
use crate::base::error::Error;
use crate::base::text::{clip, suggestion};

/// A runtime in one release, with the versions that it loads, its kernels, and how strict it is.
///
/// ```
/// let target: onnxtui::Target = "onnxruntime-cpu@1.20.1".parse()?;
/// assert_eq!(target.name(), "onnxruntime-cpu@1.20");
/// # Ok::<(), onnxtui::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    pub(crate) release: Release,
    refuses: &'static [Refusal],
}

const NAME: &str = "onnxruntime-cpu";

/// Something that may be valid ONNX, and that a runtime refuses all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    CustomOperators,
    DuplicateNodeNames,
    ComplexInputs,
    UnshapedLoopCounters,
    /// Shapes that conflict in a branch or a loop that may never run.
    ConflictsInSubgraphs,
    /// Attributes and shapes beyond what its kernels take.
    KernelLimits,
    FailingFusions,
}

impl Target {
    /// The CPU provider of onnxruntime 1.32.
    pub const ONNXRUNTIME_CPU: Self = Self {
        release: Release::NEWEST,
        refuses: &[
            Refusal::CustomOperators,
            Refusal::DuplicateNodeNames,
            Refusal::ComplexInputs,
            Refusal::UnshapedLoopCounters,
            Refusal::ConflictsInSubgraphs,
            Refusal::KernelLimits,
            Refusal::FailingFusions,
        ],
    };
    /// All runtimes that are known, each in its newest release.
    pub const ALL: &[Self] = &[Self::ONNXRUNTIME_CPU];

    /// The name that `check --target` takes.
    pub fn name(self) -> &'static str {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            let all = Releases::ALL.iter();
            all.map(|release| format!("{NAME}@{release}")).collect()
        });
        if self.release == Release::NEWEST {
            NAME
        } else {
            &NAMES[self.release.index()]
        }
    }

    pub(crate) fn at(release: Release) -> Self {
        Self {
            release,
            ..Self::ONNXRUNTIME_CPU
        }
    }

    pub(crate) fn refuses(&self, refusal: Refusal) -> bool {
        self.refuses.contains(&refusal)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, version) = match text.trim().split_once('@') {
            Some((name, version)) => (name, Some(version)),
            None => (text.trim(), None),
        };
        if name != NAME {
            let mut advice = suggestion(name, [NAME]);
            if advice.is_empty() {
                advice = format!("; there is {NAME}");
            }
            return Err(Error::input(format!(
                "there is no target \"{}\"{advice}",
                clip(name, 60)
            )));
        }
        let Some(version) = version else {
            return Ok(Self::ONNXRUNTIME_CPU);
        };
        let release = match *version.split('.').collect::<Vec<_>>() {
            ["1", minor] => Release::with_minor(minor),
            ["1", minor, patch] if patch.parse::<u8>().is_ok() => Release::with_minor(minor),
            _ => None,
        };
        release.map(Self::at).ok_or_else(|| {
            Error::input(format!(
                "there is no table for the release \"{}\"; there are {} to {}",
                clip(version, 60),
                Release::OLDEST,
                Release::NEWEST
            ))
        })
    }
}

/// As messages call it: `onnxruntime 1.20`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "onnxruntime {}", self.release)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use crate::base::text::join;
    use crate::ops::{ML, Release, Releases, STANDARD};

    #[test]
    fn the_manual_has_the_table_of_releases() {
        let versions = |release: Release| {
            let [standard, ml] = [STANDARD, ML].map(|domain| release.newest_opset(domain).unwrap());
            [release.ir_version(), standard, ml].map(|version| version.to_string())
        };
        let all: Vec<_> = Releases::ALL.iter().collect();
        let rows = all
            .chunk_by(|&a, &b| versions(a) == versions(b))
            .map(|run| {
                let [ir_version, standard, ml] = versions(run[0]);
                [join(run, ", "), ir_version, standard, ml]
            });
        let header = [
            "Release",
            "Newest IR version",
            "Newest opset",
            "Newest `ai.onnx.ml`",
        ];
        crate::tests::manual::assert_table("docs/checking.md", header, rows);
    }
}
