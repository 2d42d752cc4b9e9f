//! Removes a node, whose readers read its first input instead.

use super::batch::Batch;
use super::pending::Notes;
use crate::base::error::{Error, Result};
use crate::ir::{Node, Value};
use crate::rewrite::plan::Wire;

impl<'m> Batch<'m> {
    /// What the node reads first, as the edits so far leave it.
    fn source(&mut self, node: Node<'m>) -> Option<Wire> {
        let first = *self.rewiring.plan.inputs(node).first()?;
        if first == Wire::SKIPPED {
            return None;
        }
        let source = self.rewiring.resolve(first);
        if let Some(id) = first.old().filter(|id| self.gone.contains(id)) {
            self.rewiring.redirect(self.model.value(id), source);
        }
        Some(source)
    }

    fn is_returned(&self, value: Value<'_>) -> bool {
        self.ports.is_returned(value) || self.renamed_outputs.contains_key(&value.id())
    }

    /// Whether the value has the name and the role that the model knows.
    fn is_untouched(&self, value: Value<'_>) -> bool {
        self.is_plain(value)
            && self.rewiring.plan.name(value) == value.name()
            && self.ports.is_as_it_was(value)
    }

    pub(super) fn admits_removal(&mut self, node: Node<'m>) -> bool {
        if self.rewiring.plan.removes(node.id()) || node.subgraphs().next().is_some() {
            return false;
        }
        let Some(source) = self.source(node) else {
            return false;
        };
        let by = source.old().map(|id| self.model.value(id));
        if by.is_some_and(|by| !self.knows_namesakes_of(by)) {
            return false;
        }
        let Some(result) = node.writes().find(|&result| self.is_returned(result)) else {
            return true;
        };
        let Some(by) = by.filter(|&by| self.is_untouched(by)) else {
            return false;
        };
        if self.renamed_outputs.contains_key(&result.id()) {
            return by != result
                && by.producer().is_some()
                && by.graph() == result.graph()
                && !by.is_output();
        }
        let change = self.rewiring.plan.change_of(node);
        self.is_untouched(result)
            && self.knows_namesakes_of(result)
            && change.is_none_or(|change| change.operator.is_none())
    }

    pub(super) fn remove(&mut self, node: Node<'m>) -> Result<Notes> {
        let source = self
            .source(node)
            .ok_or_else(|| Error::input("it has no input that its readers could read instead"))?;
        let is_read = |value: &Value<'_>| {
            self.is_returned(*value)
                || value.consumers().len() > 0
                || !value.is_skipped() && self.newly_read.contains(&value.id())
        };
        let mut results = node.outputs().map(|port| port.value());
        let first = results.next().filter(|first| !first.is_skipped());
        if let Some(other) = results.find(is_read) {
            return Err(Error::input(format!(
                "its result \"{}\" is read too, and only the first can be replaced",
                other.name()
            )));
        }
        let mut notes = Notes::new();
        if let Some(result) = first {
            notes.extend(self.replace(result, source)?);
            self.rewiring.plan.mark_stale(result.id());
            for (reader, _) in result.consumers() {
                self.mark_stale(reader);
            }
        }
        self.gone.extend(node.writes().map(Value::id));
        self.rewiring.plan.remove_node(node);
        Ok(notes)
    }

    /// Returns a note if the source takes over the name of an output.
    fn replace(&mut self, result: Value<'m>, source: Wire) -> Result<Option<String>> {
        let name = result.name();
        let refusal = || Error::input(format!("\"{name}\" needs this node to keep its name"));
        let Some(by) = source.old().map(|id| self.model.value(id)) else {
            self.rewiring.redirect(result, source);
            return Ok(None);
        };
        if by == result {
            return Err(refusal());
        }
        let output = match self.renamed_outputs.remove(&result.id()) {
            Some(output) => {
                self.rewiring.plan.rename(by.id(), output.name());
                Some(output)
            }
            None if self.is_returned(result) => {
                if !self.rewiring.replace(result, by) {
                    return Err(refusal());
                }
                self.newly_read.insert(by.id());
                Some(result)
            }
            None => None,
        };
        self.rewiring.unshadow(by);
        self.rewiring.redirect(result, source);
        let Some(output) = output else {
            return Ok(None);
        };
        if self.rewiring.plan.name(by) == by.name() {
            return Ok(None);
        }
        self.renamed_outputs.insert(by.id(), output);
        self.rewiring.plan.mark_stale(by.id());
        let note = format!("{} is now called {}", by.name(), output.name());
        Ok(Some(note))
    }

    /// Nodes that were removed from the last to the first leave a chain of redirections, which each
    /// reader would follow to its end.
    pub(super) fn shorten_redirections(&mut self) {
        let mut gone: Vec<_> = self.gone.iter().copied().collect();
        gone.sort_unstable();
        for id in gone {
            let source = self.rewiring.resolve(Wire::Old(id));
            if source != Wire::Old(id) {
                self.rewiring.redirect(self.model.value(id), source);
            }
        }
    }
}
