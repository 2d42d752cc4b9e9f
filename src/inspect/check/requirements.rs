//! What a runtime or a device asks of a model, beyond its being valid.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::text::clip;
use crate::ir::{DType, Node, domain_text};
use crate::ops::{Refusal, Target};

/// What a runtime or a device asks of a model, beyond its being valid.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Requirements {
    pub(crate) target: Option<Target>,
    pub(crate) max_opset: Option<i64>,
    pub(crate) operators: Option<OperatorList>,
    pub(crate) static_sizes: bool,
    pub(crate) forbidden_types: Vec<DType>,
}

impl Requirements {
    /// Asks only that the model is valid.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds what this runtime refuses.
    pub fn target(mut self, target: Target) -> Self {
        self.target = Some(target);
        self
    }

    /// Refuses an import of `ai.onnx` above this version.
    pub fn max_opset(mut self, version: i64) -> Self {
        self.max_opset = Some(version);
        self
    }

    /// Refuses the operators that `list` does not name. It has one a line, as `Relu` or
    /// `com.microsoft.Gelu`.
    pub fn operators(mut self, list: &str) -> Result<Self> {
        self.operators = Some(OperatorList::parse(list)?);
        Ok(self)
    }

    /// Refuses free axes, and sizes that depend on data.
    pub fn static_sizes(mut self) -> Self {
        self.static_sizes = true;
        self
    }

    /// Refuses an element type.
    pub fn forbid(mut self, dtype: DType) -> Self {
        self.forbidden_types.push(dtype);
        self
    }

    pub(super) fn refuse(&self, refusal: Refusal) -> bool {
        self.target.is_some_and(|target| target.refuses(refusal))
    }
}

/// Each as `domain:operator`.
#[derive(Clone, Debug)]
pub struct OperatorList(BTreeSet<String>);

impl OperatorList {
    /// One operator a line, as `Relu`, `com.microsoft:Gelu` or `com.microsoft.Gelu`. A `#` starts a
    /// comment.
    pub fn parse(text: &str) -> Result<Self> {
        let mut names = BTreeSet::new();
        let lines = text.split_terminator('\n');
        let lines = lines.flat_map(|line| line.trim_end().split('\r'));
        for (index, line) in lines.enumerate() {
            let entry = line.split('#').next().unwrap_or_default().trim();
            let (domain, name) = entry
                .rsplit_once(':')
                .or_else(|| entry.rsplit_once('.'))
                .unwrap_or(("", entry));
            let name = name.trim();
            if name.contains(|c: char| c.is_whitespace() || ",;\"".contains(c)) {
                let cause = format!(
                    "expected one operator, such as Relu or com.microsoft:Gelu, not \"{}\"",
                    clip(entry, 60)
                );
                return Err(Error::input(cause).at(format!("line {}", index + 1)));
            }
            if !name.is_empty() {
                let domain = domain_text(domain.trim_end_matches(':').trim());
                names.insert(format!("{domain}:{name}"));
            }
        }
        Ok(Self(names))
    }

    pub fn has(&self, node: Node<'_>) -> bool {
        let domain = domain_text(node.domain());
        self.0.contains(&format!("{domain}:{}", node.op_type()))
    }
}
