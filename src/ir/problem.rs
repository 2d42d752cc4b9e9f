//! Findings about a model.

use super::{NodeId, Value, ValueId};
use crate::base::problem::{Code, Severity};
use crate::base::text::counted;

/// A finding about a model. It comes with a result, never instead of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub(crate) code: Code,
    pub(crate) severity: Severity,
    pub(crate) node: Option<NodeId>,
    pub(crate) value: Option<ValueId>,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn at_node(code: Code, severity: Severity, node: NodeId, message: String) -> Self {
        Self {
            code,
            severity,
            node: Some(node),
            value: None,
            message,
        }
    }

    /// The node concerned is the value's producer, or else its first reader.
    pub(crate) fn at_value(
        code: Code,
        severity: Severity,
        value: Value<'_>,
        message: String,
    ) -> Self {
        let node = value
            .producer()
            .or_else(|| value.consumers().next())
            .map(|(node, _)| node.id());
        Self {
            code,
            severity,
            node,
            value: Some(value.id()),
            message,
        }
    }

    /// `1 error, 2 notes`.
    pub(crate) fn tally(problems: &[Self]) -> String {
        let mut counts = Vec::new();
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let count = problems
                .iter()
                .filter(|problem| problem.severity == severity)
                .count();
            if count > 0 {
                counts.push(counted(count, severity.name()));
            }
        }
        if counts.is_empty() {
            "no problems".into()
        } else {
            counts.join(", ")
        }
    }

    /// A stable name for the kind of problem, such as `shape-conflict`.
    pub fn code(&self) -> &'static str {
        self.code.name()
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The node concerned.
    pub fn node(&self) -> Option<NodeId> {
        self.node
    }

    /// What is wrong. It quotes names from the model as they are, control characters included.
    pub fn message(&self) -> &str {
        &self.message
    }
}
