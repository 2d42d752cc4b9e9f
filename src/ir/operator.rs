//! What nodes of one kind share.

use super::{FunctionId, Name};

pub type OperatorId = u32;

/// The formal names of an operator's inputs or outputs.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Ports {
    pub names: Vec<String>,
    /// The last name takes all the remaining arguments.
    pub variadic: bool,
    /// Ports that the file lists with no argument.
    pub empty: Vec<String>,
    /// For each name, if the operator is in the table of signatures.
    pub rules: Vec<PortRule>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PortRule {
    pub is_optional: bool,
    /// A bit for the number of each element type that it accepts; none if it takes no tensor.
    pub dtypes: u32,
}

impl Ports {
    /// Each port once.
    pub fn distinct(&self) -> impl Iterator<Item = &str> {
        self.names
            .chunk_by(|a, b| a == b)
            .map(|run| &run[0])
            .chain(&self.empty)
            .map(String::as_str)
    }

    pub fn name(&self, index: usize) -> Option<&str> {
        self.names
            .get(index)
            .or(self.names.last().filter(|_| self.variadic))
            .map(String::as_str)
    }
}

#[derive(Default)]
pub struct Signature {
    pub since_version: i64,
    pub inputs: Ports,
    pub outputs: Ports,
    /// Attribute names with their defaults, ready to show.
    pub defaults: Vec<(String, String)>,
    /// All attribute names, each with its kind as [`type_name`](super::AttributeValue::type_name) spells it.
    pub attributes: Vec<(&'static str, &'static str)>,
    pub required: Vec<&'static str>,
}

#[derive(Default)]
pub struct Operator {
    /// The family of operators, if it is not ONNX's. Such an operator has no domain or version.
    pub dialect: Option<&'static str>,
    pub domain: Name,
    pub op_type: Name,
    pub overload: Name,
    /// The imported version of the domain.
    pub opset: Option<i64>,
    pub signature: Option<Signature>,
    pub function: Option<FunctionId>,
}

/// The standard domain is `""` in the model, which cannot be shown.
pub fn domain_text(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}
