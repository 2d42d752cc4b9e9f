//! What nodes of one kind share.

use super::names::Names;
use super::{FunctionId, Name};
use crate::ops::{Op, Signature, Standard};

pub type OperatorId = u32;

#[derive(Default)]
pub struct Operator {
    /// The family of operators, if it is not ONNX's. Such an operator has no domain or version.
    pub dialect: Option<&'static str>,
    pub domain: Name,
    pub op_type: Name,
    pub overload: Name,
    /// The imported version of the domain.
    pub opset: Option<i64>,
    /// The operator is used in a function that does not import its domain, so `opset` is the
    /// model's.
    pub borrows_opset: bool,
    pub signature: Option<Signature>,
    /// This and `standard` are filled in by `Builder::add_operator`.
    pub op: Op,
    pub standard: Option<Standard>,
    pub function: Option<FunctionId>,
}

/// The standard domain is `""` in the model, which cannot be shown.
pub fn domain_text(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}

impl Operator {
    /// The domain by which its shape and cost rules are looked up.
    pub fn rule_domain<'m>(&self, names: &'m Names) -> &'m str {
        self.dialect.unwrap_or(names.get(self.domain))
    }
}
