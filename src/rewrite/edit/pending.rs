//! A model with the edits so far, which the next one is checked against.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::unsorted::UnsortedRanges;
use crate::base::error::{Error, Result};
use crate::base::text::suggestion;
use crate::ir::{Graph, Model, Node, Value, ValueId, ValueKind};
use crate::ops::{Signature, signature};
use crate::rewrite::plan::Plan;

/// Remarks on what else an edit affects.
pub type Notes = Vec<String>;

#[derive(Clone, Debug, Default)]
pub struct PendingEdits {
    pub plan: Plan,
    /// The values that have been given each name, though some may have another by now.
    new_names: HashMap<String, BTreeSet<ValueId>>,
    unsorted: Option<UnsortedRanges>,
}

impl PendingEdits {
    pub fn rename(&mut self, value: ValueId, name: &str) {
        self.plan.rename(value, name);
        self.new_names.entry_ref(name).or_default().insert(value);
    }

    pub fn unsorted(&mut self, model: &Model) -> &mut UnsortedRanges {
        self.unsorted
            .get_or_insert_with(|| UnsortedRanges::of(model))
    }

    /// The values that have this name now, in any graph.
    pub fn named<'m>(&self, model: &'m Model, name: &str) -> Vec<Value<'m>> {
        let mut ids = self.new_names.get(name).cloned().unwrap_or_default();
        ids.extend(model.values_named(name).into_iter().map(Value::id));
        let values = ids.into_iter().map(|id| model.value(id));
        values
            .filter(|&value| self.plan.name(value) == name)
            .collect()
    }

    /// The value that `name` means in `graph`.
    pub fn visible<'m>(&self, graph: Graph<'m>, name: &str) -> Result<Value<'m>> {
        let mut defined = self.named(graph.model, name);
        defined.retain(|value| value.kind() != ValueKind::Unknown);
        let in_scope = |scope| defined.iter().copied().find(|value| value.graph() == scope);
        graph.scopes().find_map(in_scope).ok_or_else(|| {
            let values = graph.scopes().flat_map(Graph::defined);
            let close = suggestion(name, values.map(|value| self.plan.name(value)));
            Error::input(format!("no value \"{name}\" can be seen from there{close}"))
        })
    }

    /// The signature of the node's operator as it is now, if it is one that we know.
    pub fn signature(&self, node: Node<'_>) -> Option<Signature> {
        let change = self.plan.change_of(node);
        match change.and_then(|change| change.operator.as_ref()) {
            Some(operator) => {
                signature::find(&operator.domain, &operator.name, Some(operator.opset))
            }
            None if node.function().is_some() => None,
            None => signature::find(node.domain(), node.op_type(), node.opset()),
        }
    }
}
