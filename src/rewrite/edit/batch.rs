//! Edits that are gathered in one plan, so that the model is built anew once for them all.
//!
//! Each is checked against the model as it was before the first. So a batch admits only an edit that
//! would mean the same after the earlier ones, and the next batch starts with any other.

use hashbrown::{HashMap, HashSet};

use super::pending::{Notes, PendingEdits};
use super::ports::{self, Ports};
use super::{Edit, Kind, NodeEdit, PortEdit, ValueEdit};
use crate::base::error::Result;
use crate::ir::{Graph, GraphId, Node, Value, ValueId};
use crate::loader::LoadedModel;
use crate::rewrite::plan::{IdMap, Rewritten};
use crate::rewrite::rewiring::Rewiring;

pub struct Batch<'m> {
    pub(super) model: &'m LoadedModel,
    /// Borrows the pending edits' plan for each edit of the structure.
    pub(super) rewiring: Rewiring<'m>,
    pub(super) ports: Ports,
    /// The results of the nodes that are removed.
    pub(super) gone: HashSet<ValueId>,
    /// The values that have taken over the name of an output, each with that output.
    pub(super) renamed_outputs: HashMap<ValueId, Value<'m>>,
    /// The values with a reader that the model does not know of.
    pub(super) newly_read: HashSet<ValueId>,
    has_renamed: bool,
    has_restructured: bool,
}

/// The model after some edits.
pub struct Rebuilt {
    pub model: LoadedModel,
    pub ids: IdMap,
    pub notes: Notes,
}

impl<'m> Batch<'m> {
    pub fn new(model: &'m LoadedModel) -> Self {
        Self {
            model,
            rewiring: Rewiring::new(model),
            ports: Ports::of(model),
            gone: HashSet::new(),
            renamed_outputs: HashMap::new(),
            newly_read: HashSet::new(),
            has_renamed: false,
            has_restructured: false,
        }
    }

    pub fn has_restructured(&self) -> bool {
        self.has_restructured
    }

    pub fn admits(&mut self, edit: &Edit, pending: &mut PendingEdits) -> bool {
        let model = self.model;
        let visible = |graph: GraphId, name| pending.visible(model.graph(graph), name);
        match &edit.0 {
            Kind::Node(node, NodeEdit::Remove) => {
                self.with_plan(pending, |batch| batch.admits_removal(model.node(*node)))
            }
            Kind::Node(node, _) if pending.plan.removes(*node) => false,
            Kind::Node(node, NodeEdit::Input { value: name, .. }) if !name.is_empty() => {
                visible(model.node(*node).graph().id(), name)
                    .is_ok_and(|value| self.is_plain(value))
            }
            Kind::Node(..) => true,
            Kind::Value(graph, name, edit) => visible(*graph, name).is_ok_and(|value| match edit {
                ValueEdit::Rename(new) => self.admits_renaming(value, new),
                ValueEdit::Constant(_) => self.is_plain(value),
            }),
            // Overrides follow a renamed input by the places of the axes, which binding shifts.
            Kind::Port(_, PortEdit::Bind(_))
                if self.has_renamed && !model.overrides().is_empty() =>
            {
                false
            }
            Kind::Port(name, edit) => self.admits_port_edit(name, edit, pending),
            Kind::Model(_) => false,
        }
    }

    fn admits_renaming(&mut self, value: Value<'_>, name: &str) -> bool {
        let model = self.model;
        // This also keeps the name from being made for a new value.
        let is_made = self.rewiring.free_name(name) != name
            && model.values_named(name).is_empty()
            && model.nodes_labelled(name).is_empty();
        let shifts_overrides = self.ports.has_bound && !model.overrides().is_empty();
        !self.has_restructured || self.is_in_place(value) && !is_made && !shifts_overrides
    }

    /// Whether the value is still there, and stands for nothing else.
    pub(super) fn is_in_place(&self, value: Value<'_>) -> bool {
        !self.gone.contains(&value.id()) && !self.renamed_outputs.contains_key(&value.id())
    }

    /// Whether the value is in place, and has the type and the source that the model knows.
    pub(super) fn is_plain(&self, value: Value<'_>) -> bool {
        self.is_in_place(value) && !self.ports.is_recast(value)
    }

    /// A removal renames the values that would hide another, and goes by the names in the model.
    pub(super) fn knows_namesakes_of(&self, value: Value<'_>) -> bool {
        !self.has_renamed || self.model.values_named(value.name()).len() <= 1
    }

    /// An edit that fails changes nothing.
    pub fn make(&mut self, edit: &Edit, pending: &mut PendingEdits) -> Result<Notes> {
        let patched = edit.patch(self.model, pending).transpose()?;
        let mut notes = patched.unwrap_or_default();
        match &edit.0 {
            Kind::Node(node, NodeEdit::Remove) => {
                let node = self.model.node(*node);
                let removed = self.with_plan(pending, |batch| batch.remove(node));
                notes = removed.map_err(|error| error.at(node.label()))?;
                self.has_restructured = true;
            }
            Kind::Port(name, edit) => {
                notes = self.edit_port(name, edit, pending)?;
                self.has_restructured = true;
            }
            Kind::Node(node, _) => {
                let node = self.model.node(*node);
                let inputs = pending.plan.inputs(node).into_iter();
                self.newly_read.extend(inputs.filter_map(|wire| wire.old()));
                self.with_plan(pending, |batch| batch.mark_stale(node));
            }
            Kind::Value(_, _, ValueEdit::Rename(_)) => self.has_renamed = true,
            Kind::Value(graph, name, ValueEdit::Constant(_)) => {
                let value = pending.visible(self.model.graph(*graph), name)?;
                pending.plan.mark_stale(value.id());
            }
            Kind::Model(_) => {}
        }
        Ok(notes)
    }

    pub(super) fn with_plan<T>(
        &mut self,
        pending: &mut PendingEdits,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        std::mem::swap(&mut pending.plan, &mut self.rewiring.plan);
        let result = work(self);
        std::mem::swap(&mut pending.plan, &mut self.rewiring.plan);
        result
    }

    /// The readers of an output count too, since a Cast may come to lie between the two.
    pub(super) fn mark_stale(&mut self, node: Node<'_>) {
        let outputs = node.writes().filter(|result| result.is_output());
        let readers = outputs.flat_map(Value::consumers).map(|(reader, _)| reader);
        for value in readers.chain([node]).flat_map(Node::writes) {
            self.rewiring.plan.mark_stale(value.id());
        }
    }

    pub fn finish(mut self, pending: PendingEdits) -> Result<Rebuilt> {
        self.rewiring.plan = pending.plan;
        self.shorten_redirections();
        let mut plan = self.rewiring.finish();
        // These come now, since they alone go on reading the ports that they convert.
        for (position, cast) in std::mem::take(&mut self.ports.casts) {
            plan.add_node(self.model, position, cast);
        }
        // Each edit has marked what it makes stale.
        plan.keep_declarations();
        let rebuilt = Rebuilt::new(plan.apply(self.model)?, Notes::new());
        ports::add_outputs(rebuilt, &self.ports)
    }

    pub(super) fn main_graph(&self) -> Graph<'m> {
        self.model.main_graph()
    }
}

impl Rebuilt {
    pub fn new(Rewritten { model, ids }: Rewritten, notes: Notes) -> Self {
        let model = LoadedModel::new(model.into());
        Self { model, ids, notes }
    }

    /// This, and then `next`, which starts from its model.
    pub fn then(self, next: Self) -> Self {
        Self {
            model: next.model,
            ids: self.ids.then(&next.ids),
            notes: [self.notes, next.notes].concat(),
        }
    }
}
