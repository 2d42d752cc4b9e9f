//! Findings about a model.

use crate::ir::{NodeId, Value, ValueId};

/// How much a [`Problem`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// The model will not load or run.
    Error,
    /// The model runs, but probably not as meant.
    Warning,
    /// Worth knowing.
    Note,
}

impl Severity {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// A finding about a model. It comes with a result, never instead of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub(crate) code: &'static str,
    pub(crate) severity: Severity,
    pub(crate) node: Option<NodeId>,
    pub(crate) value: Option<ValueId>,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn at_node(
        code: &'static str,
        severity: Severity,
        node: NodeId,
        message: String,
    ) -> Self {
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
        code: &'static str,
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
        let count = |severity: Severity| {
            (
                problems
                    .iter()
                    .filter(|problem| problem.severity == severity)
                    .count(),
                severity.name(),
            )
        };
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .map(count)
            .into_iter()
            .filter(|&(count, _)| count > 0);
        if problems.is_empty() {
            "no problems".into()
        } else {
            crate::text::join(
                counts.map(|(count, noun)| crate::text::counted(count, noun)),
                ", ",
            )
        }
    }

    /// A stable name for the kind of problem, such as `shape-conflict`.
    pub fn code(&self) -> &'static str {
        self.code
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
