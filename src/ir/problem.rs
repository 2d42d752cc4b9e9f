//! Findings about a model.

use hashbrown::HashSet;

use super::{NodeId, Value, ValueId};
use crate::base::problem::{Code, Severity};
use crate::base::text::counted;
use crate::ops::Target;

/// A finding about a model. It comes with a result, never instead of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub(crate) code: Code,
    pub(crate) severity: Severity,
    pub(crate) node: Option<NodeId>,
    pub(crate) value: Option<ValueId>,
    pub(crate) message: String,
    pub(crate) fix: Option<Box<Fix>>,
}

/// An edit of the problem's node, or of the whole model, that makes the problem go away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fix {
    SetOperator(String),
    SetAttribute {
        name: String,
        text: String,
    },
    RemoveAttribute(String),
    RenameResult {
        old: String,
        new: String,
    },
    Opset(i64),
    Target(Target),
    /// With the name of the axis.
    FreeBatch(String),
}

impl Fix {
    /// The option of `save` that makes an edit of the whole model. It is empty for any other.
    pub fn options(&self) -> Vec<String> {
        match self {
            Self::Opset(version) => vec!["--opset".into(), version.to_string()],
            Self::Target(target) => vec!["--for".into(), target.name().into()],
            Self::FreeBatch(name) => vec!["--free-batch".into(), name.clone()],
            _ => Vec::new(),
        }
    }
}

impl std::fmt::Display for Fix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::SetOperator(name) => write!(f, "makes it {name}"),
            Self::SetAttribute { name, text } => write!(f, "sets {name} to {text}"),
            Self::RemoveAttribute(name) => write!(f, "removes {name}"),
            Self::RenameResult { new, .. } => write!(f, "renames it {new}"),
            Self::Opset(version) => write!(f, "converts the model to opset {version}"),
            Self::Target(target) => write!(f, "converts the model for {target}"),
            Self::FreeBatch(name) => write!(f, "frees {name} in the whole model"),
        }
    }
}

impl Problem {
    pub(crate) fn at_node(code: Code, severity: Severity, node: NodeId, message: String) -> Self {
        Self {
            node: Some(node),
            ..Self::of_model(code, severity, message)
        }
    }

    pub(crate) fn of_model(code: Code, severity: Severity, message: String) -> Self {
        Self {
            code,
            severity,
            node: None,
            value: None,
            message,
            fix: None,
        }
    }

    pub(crate) fn with_fix(self, fix: Option<Fix>) -> Self {
        Self {
            fix: fix.map(Box::new),
            ..self
        }
    }

    pub(crate) fn with_value(mut self, value: Value<'_>) -> Self {
        self.value = Some(value.id());
        self
    }

    /// Whether it is about one of these nodes.
    pub(crate) fn is_among(&self, nodes: &HashSet<NodeId>) -> bool {
        self.node.is_some_and(|node| nodes.contains(&node))
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The node concerned is the value's producer, or else its first reader.
    pub(crate) fn at_value(
        code: Code,
        severity: Severity,
        value: Value<'_>,
        message: String,
    ) -> Self {
        let node = value.producer().or_else(|| value.consumers().next());
        Self {
            node: node.map(|(node, _)| node.id()),
            ..Self::of_model(code, severity, message).with_value(value)
        }
    }

    /// `1 error, 2 notes`.
    pub(crate) fn tally(problems: &[Self]) -> String {
        let mut counts = Vec::new();
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let count = problems.iter().filter(|of| of.severity == severity).count();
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
