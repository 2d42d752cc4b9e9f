//! The runtimes that a model can be checked against.

use super::kernels::{self, Kernel};
use super::{BLOCKED, CHANNELS_LAST, MICROSOFT, ML, STANDARD};

/// A runtime, with the versions that it loads, its kernels, and how strict it is.
#[derive(Clone, Copy)]
pub struct Target {
    name: &'static str,
    /// As messages call it.
    pub(crate) release: &'static str,
    pub(crate) ir_version: i64,
    /// The newest version of each domain that it brings along.
    opsets: &'static [(&'static str, i64)],
    /// Those of an operator, by its domain and name.
    pub(crate) kernels: fn(&str, &str) -> &'static [Kernel],
    refuses: &'static [Refusal],
}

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
        name: "onnxruntime-cpu",
        release: "onnxruntime 1.32",
        ir_version: 14,
        opsets: &[
            (STANDARD, 28),
            (ML, 5),
            (MICROSOFT, 1),
            (BLOCKED, 1),
            (CHANNELS_LAST, 28),
        ],
        kernels: kernels::of,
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
    /// All that are known.
    pub const ALL: &[Self] = &[Self::ONNXRUNTIME_CPU];

    /// The name that `check --target` takes.
    pub fn name(self) -> &'static str {
        self.name
    }

    pub(crate) fn newest_opset(&self, domain: &str) -> Option<i64> {
        let found = self.opsets.iter().find(|(own, _)| *own == domain);
        found.map(|&(_, version)| version)
    }

    pub(crate) fn refuses(&self, refusal: Refusal) -> bool {
        self.refuses.contains(&refusal)
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use crate::base::text::join;
    use crate::ir::domain_text;

    #[test]
    fn the_manual_has_the_table_of_targets() {
        let rows = super::Target::ALL.iter().map(|target| {
            let opsets = target.opsets.iter();
            let opsets =
                opsets.map(|(domain, newest)| format!("`{}` {newest}", domain_text(domain)));
            let version = target.ir_version.to_string();
            [
                format!("`{}`", target.name),
                target.release.into(),
                version,
                join(opsets, ", "),
            ]
        });
        let header = ["Target", "Runtime", "Newest IR version", "Newest opsets"];
        crate::tests::manual::assert_table("docs/checking.md", header, rows);
    }
}
