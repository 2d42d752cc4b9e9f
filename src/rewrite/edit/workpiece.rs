//! A model with the edits so far, which the next one is checked against.

use crate::base::error::{Error, Result};
use crate::base::text::suggestion;
use crate::ir::{Graph, Node, Value};
use crate::ops::{Signature, signature};
use crate::rewrite::plan::Plan;

/// Remarks on what else an edit affects.
pub type Notes = Vec<String>;

#[derive(Clone, Debug, Default)]
pub struct Workpiece {
    pub plan: Plan,
}

impl Workpiece {
    /// The value that `name` means in `graph`.
    pub fn visible<'m>(&self, graph: Graph<'m>, name: &str) -> Result<Value<'m>> {
        let values = || graph.scopes().flat_map(Graph::defined);
        values()
            .find(|&value| self.plan.name(value) == name)
            .ok_or_else(|| {
                let close = suggestion(name, values().map(|value| self.plan.name(value)));
                Error::input(format!("no value \"{name}\" can be seen from there{close}"))
            })
    }

    /// That of the node's operator as it is now, if it is one that we know.
    pub fn signature(&self, node: Node<'_>) -> Option<Signature> {
        match self
            .plan
            .change_of(node)
            .and_then(|change| change.operator.as_ref())
        {
            Some(operator) => {
                signature::find(&operator.domain, &operator.name, Some(operator.opset))
            }
            None if node.function().is_some() => None,
            None => signature::find(node.domain(), node.op_type(), node.opset()),
        }
    }
}
