//! The way from a model's ids to those of its rewritten version.

use super::{Member, Plan, Wire};
use crate::ir::{FunctionId, Graph, GraphId, Model, Node, NodeId, Value, ValueId};

/// The new index for each old one. What was removed has none.
#[derive(Clone, Debug, Default)]
struct Table(Vec<Option<u32>>);

impl Table {
    fn get(&self, old: u32) -> Option<u32> {
        *self.0.get(old as usize)?
    }

    /// The first claim counts.
    fn pair(&mut self, old: u32, new: u32) {
        if self.0.len() <= old as usize {
            self.0.resize(old as usize + 1, None);
        }
        self.0[old as usize].get_or_insert(new);
    }

    fn then(&self, next: &Self) -> Self {
        Self(self.0.iter().map(|&own| next.get(own?)).collect())
    }

    fn reversed(&self) -> Self {
        self.to(&Self((0..self.0.len() as u32).map(Some).collect()))
    }

    fn to(&self, sibling: &Self) -> Self {
        let mut table = Self::default();
        for (&own, &other) in self.0.iter().zip(&sibling.0) {
            if let Some((own, other)) = own.zip(other) {
                table.pair(own, other);
            }
        }
        table
    }
}

#[derive(Clone, Debug, Default)]
pub struct IdMap {
    nodes: Table,
    values: Table,
    graphs: Table,
    functions: Table,
}

impl IdMap {
    pub fn identity(model: &Model) -> Self {
        let table = |count: usize| Table((0..count as u32).map(Some).collect());
        Self {
            nodes: table(model.node_id_count()),
            values: table(model.value_id_count()),
            graphs: table(model.graphs().len()),
            functions: table(model.functions().len()),
        }
    }

    pub fn node(&self, old: NodeId) -> Option<NodeId> {
        self.nodes.get(old.0).map(NodeId)
    }

    pub fn value(&self, old: ValueId) -> Option<ValueId> {
        self.values.get(old.0).map(ValueId)
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn graph(&self, old: GraphId) -> Option<GraphId> {
        self.graphs.get(old.0).map(GraphId)
    }

    pub fn function(&self, old: FunctionId) -> Option<FunctionId> {
        self.functions.get(old.0).map(FunctionId)
    }

    /// Whether each value has kept its id, so that side tables of the two models line up.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn keeps_values(&self) -> bool {
        let mut pairs = self.values.0.iter().zip(0..);
        pairs.all(|(&new, old)| new == Some(old))
    }

    /// The way through this rewrite and then through one of its result.
    pub fn then(&self, next: &Self) -> Self {
        Self {
            nodes: self.nodes.then(&next.nodes),
            values: self.values.then(&next.values),
            graphs: self.graphs.then(&next.graphs),
            functions: self.functions.then(&next.functions),
        }
    }

    /// The way from the rewrite's result back to the model.
    pub fn reversed(&self) -> Self {
        Self {
            nodes: self.nodes.reversed(),
            values: self.values.reversed(),
            graphs: self.graphs.reversed(),
            functions: self.functions.reversed(),
        }
    }

    /// The map from this rewrite's result to that of another rewrite of the same model.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn to(&self, sibling: &Self) -> Self {
        Self {
            nodes: self.nodes.to(&sibling.nodes),
            values: self.values.to(&sibling.values),
            graphs: self.graphs.to(&sibling.graphs),
            functions: self.functions.to(&sibling.functions),
        }
    }

    /// Walks what the plan says each graph holds beside what the new model has there. Names play no
    /// part.
    pub fn trace(plan: &Plan, old: &Model, new: &Model) -> Self {
        let mut ids = Self::default();
        ids.values.pair(ValueId::SKIPPED.0, ValueId::SKIPPED.0);
        let mut tracer = Tracer { plan, ids };
        tracer.graph(old.main_graph(), new.main_graph());
        let is_kept = |id| {
            plan.dependencies
                .as_ref()
                .is_none_or(|kept| kept.functions.contains(&id))
        };
        let functions = old.functions().filter(|function| is_kept(function.id()));
        for (old, new) in functions.zip(new.functions()) {
            tracer.ids.functions.pair(old.id().0, new.id().0);
            tracer.graph(old.body(), new.body());
        }
        tracer.ids
    }
}

struct Tracer<'p> {
    plan: &'p Plan,
    ids: IdMap,
}

impl Tracer<'_> {
    fn values<'m>(
        &mut self,
        old: impl IntoIterator<Item = ValueId>,
        new: impl Iterator<Item = Value<'m>>,
    ) {
        for (old, new) in old.into_iter().zip(new) {
            self.ids.values.pair(old.0, new.id().0);
        }
    }

    fn wires(&mut self, old: &[Wire], new: &[ValueId]) {
        for (wire, new) in old.iter().zip(new) {
            if let Wire::Old(old) = wire {
                self.ids.values.pair(old.0, new.0);
            }
        }
    }

    fn graph(&mut self, old: Graph<'_>, new: Graph<'_>) {
        let contents = self.plan.graphs.get(&old.id());
        let source = contents.map_or(old, |contents| old.model.graph(contents.source));
        self.ids.graphs.pair(source.id().0, new.id().0);
        let kept = self.plan.weights(old).into_iter();
        let kept = kept.map(|weight| Wire::Old(weight.id()));
        let added = contents.iter().flat_map(|contents| &contents.added_weights);
        let weights: Vec<_> = kept.chain(added.map(|weight| weight.value)).collect();
        self.wires(&weights, &new.data().initializers);

        let members = self.plan.members(old);
        // Results come before arguments, which in a graph that defines a name twice may resolve
        // otherwise now.
        for (member, node) in members.iter().zip(new.nodes()) {
            match member {
                Member::Old(old) => self.wires(&self.plan.outputs(*old), node.output_ids()),
                Member::Added(added) => self.wires(&added.outputs, node.output_ids()),
            }
        }
        match contents.and_then(|contents| contents.interface.as_ref()) {
            Some(interface) => {
                let inputs = interface.inputs.iter().map(|port| port.value);
                self.values(inputs, new.formal_inputs());
                let outputs = interface.outputs.iter().map(|port| port.value);
                self.values(outputs, new.outputs());
            }
            None => {
                let ports = contents.map(|contents| &contents.ports);
                let is_input = |id: &_| ports.is_none_or(|of| !of.dropped_inputs.contains(id));
                let inputs = source.formal_inputs().map(Value::id).filter(is_input);
                self.values(inputs, new.formal_inputs());
                let is_output = |id: &_| ports.is_none_or(|of| !of.dropped_outputs.contains(id));
                let outputs = source.outputs().map(Value::id).filter(is_output);
                self.values(outputs, new.outputs());
            }
        }
        for (member, node) in members.into_iter().zip(new.nodes()) {
            if let Member::Old(old) = member {
                self.node(old, node);
            }
        }
    }

    fn node(&mut self, old: Node<'_>, new: Node<'_>) {
        self.ids.nodes.pair(old.id().0, new.id().0);
        // This finds the values that nothing defines.
        let change = self.plan.change_of(old);
        match change.and_then(|change| change.inputs.as_ref()) {
            Some(inputs) => self.wires(inputs, new.input_ids()),
            None => self.values(
                old.input_ids().iter().copied(),
                new.inputs().map(|port| port.value()),
            ),
        }
        for (old, new) in old.subgraphs().zip(new.subgraphs()) {
            self.graph(old, new);
        }
    }
}
