//! Fills in a plan that has readers read other values, and keeps every name meaning one thing.

use hashbrown::{HashMap, HashSet};

use super::plan::{NewNode, NewWeight, Operator, Plan, Position, Rest, WeightData, Wire};
use crate::ir::{Graph, GraphId, Model, Node, Value, ValueId};
use crate::ops::Standard;

/// For a graph and a name: the values of that name in the graphs inside it.
type Nested<'m> = HashMap<(GraphId, &'m [u8]), Vec<Value<'m>>>;

pub struct Rewiring<'m> {
    pub model: &'m Model,
    pub plan: Plan,
    replaced: HashMap<ValueId, Wire>,
    /// The values that have taken over the name of an output.
    renamed_to_outputs: HashSet<ValueId>,
    /// For each name that was made or tried, the next number to try behind it.
    made_names: HashMap<String, usize>,
    nested: Nested<'m>,
}

impl<'m> Rewiring<'m> {
    pub fn new(model: &'m Model) -> Self {
        let mut nested = Nested::new();
        for graph in model.graphs() {
            for outer in graph.scopes().skip(1) {
                for value in graph.defined() {
                    let key = (outer.id(), value.name_bytes());
                    nested.entry(key).or_default().push(value);
                }
            }
        }
        Self {
            model,
            plan: Plan::default(),
            replaced: HashMap::new(),
            renamed_to_outputs: HashSet::new(),
            made_names: HashMap::new(),
            nested,
        }
    }

    /// `stem`, with a number behind it if a value or a node has that name.
    pub fn free_name(&mut self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while self.made_names.contains_key(&name)
            || !self.model.values_named(&name).is_empty()
            || !self.model.nodes_labelled(&name).is_empty()
        {
            let number = self.made_names.entry_ref(stem).or_insert(1);
            name = format!("{stem}_{number}");
            *number += 1;
        }
        self.made_names.insert(name.clone(), 1);
        name
    }

    pub fn add_value(&mut self, stem: &str) -> Wire {
        let name = self.free_name(stem);
        self.plan.add_value(name)
    }

    pub fn add_weight(&mut self, graph: Graph<'_>, stem: &str, data: WeightData) -> Wire {
        let value = self.add_value(stem);
        self.plan.add_weight(graph, NewWeight { value, data });
        value
    }

    /// What is read in the place of `wire`.
    pub fn resolve(&self, mut wire: Wire) -> Wire {
        while let Some(&next) = wire.old().and_then(|id| self.replaced.get(&id)) {
            wire = next;
        }
        wire
    }

    /// Has `by` read wherever `value` is. It returns false if that would gain nothing.
    ///
    /// `by` must be there by the time that `value` is. Nodes that lose their readers stay in the graph.
    pub fn replace(&mut self, value: Value<'m>, by: Value<'m>) -> bool {
        let wire = self.resolve(Wire::Old(by.id()));
        let by = wire.old().map_or(by, |id| self.model.value(id));
        if by == value || value.is_output() && !self.keep_name(value, by) {
            return false;
        }
        self.unshadow(by);
        self.redirect(value, wire);
        true
    }

    /// Has `by` read wherever `value` is, by nodes only.
    pub fn redirect(&mut self, value: Value<'_>, by: Wire) {
        self.replaced.insert(value.id(), by);
    }

    /// An output's name goes to its replacement, or else to an Identity of that.
    fn keep_name(&mut self, output: Value<'m>, by: Value<'m>) -> bool {
        let Some((producer, _)) = output.producer() else {
            return false;
        };
        let can_inherit = by.producer().is_some()
            && by.graph() == output.graph()
            && !by.is_output()
            && output.name().as_bytes() == output.name_bytes()
            && self.renamed_to_outputs.insert(by.id());
        if !can_inherit && producer.standard() == Some(Standard::Identity) {
            return false;
        }
        let is_gone = self.detach(output);
        if can_inherit {
            self.unshadow(output);
            self.plan.rename(by.id(), output.name());
        } else {
            let name = if is_gone { producer.name() } else { "" };
            self.pass_on(by, output, Position::Before(producer.id()), name);
        }
        true
    }

    /// Adds an Identity that defines `to`.
    pub fn pass_on(&mut self, from: Value<'_>, to: Value<'_>, position: Position, name: &str) {
        let identity = NewNode {
            name: name.into(),
            operator: Operator::standard(Standard::Identity, self.model),
            inputs: vec![Wire::Old(from.id())],
            outputs: vec![Wire::Old(to.id())],
            attributes: Vec::new(),
            rest: Rest::None,
        };
        self.plan.add_node(self.model, position, identity);
    }

    /// Stops the value's producer from defining it. It returns whether the node is gone.
    pub fn detach(&mut self, value: Value<'_>) -> bool {
        let Some((producer, slot)) = value.producer() else {
            return false;
        };
        if producer.writes().nth(1).is_none() {
            self.plan.remove_node(producer);
            return true;
        }
        let unused = self.add_value(&format!("{}_unused", value.name()));
        self.plan.set_output(producer, slot, unused);
        false
    }

    /// Renames the values of inner graphs that would hide this one.
    pub fn unshadow(&mut self, value: Value<'m>) {
        let key = (value.graph().id(), value.name_bytes());
        for namesake in self.nested.remove(&key).unwrap_or_default() {
            let name = self.free_name(namesake.name());
            self.plan.rename(namesake.id(), name);
        }
    }

    /// Makes `node` read these values and nothing else.
    pub fn set_inputs(&mut self, node: Node<'_>, inputs: Vec<Wire>) {
        for id in inputs.iter().filter_map(|wire| wire.old()) {
            self.unshadow(self.model.value(id));
        }
        self.plan.change(node).inputs = Some(inputs);
    }

    pub fn finish(mut self) -> Plan {
        let mut plan = std::mem::take(&mut self.plan);
        let replaced = self.replaced.keys().map(|&id| self.model.value(id));
        for (reader, _) in replaced.flat_map(Value::consumers) {
            if plan.change(reader).inputs.is_none() {
                plan.change(reader).inputs = Some(plan.inputs(reader));
            }
        }
        plan.map_inputs(|wire| self.resolve(wire));
        plan
    }
}
