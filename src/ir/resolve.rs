//! Turns names into values, by scope.
//!
//! A name means its innermost definition. Where one graph defines it twice, it means the latest
//! earlier one.

use super::builder::Builder;
use super::value::ValueData;
use super::{FunctionId, GraphId, Name, NodeId, ValueId, ValueKind};

struct Resolver<'b> {
    builder: &'b mut Builder,
    values: Vec<ValueData>,
    slots: Vec<ValueId>,
    /// By name, the value that it is bound to now; `SKIPPED` if none.
    bindings: Vec<ValueId>,
    /// Shadowed bindings, to restore when a graph ends.
    shadowed: Vec<(Name, ValueId)>,
    /// The graphs being resolved, outermost first, each with the node that it has reached.
    scopes: Vec<(GraphId, Option<NodeId>)>,
}

/// Returns all values, and the value in each slot of each node.
pub fn resolve(builder: &mut Builder) -> (Vec<ValueData>, Vec<ValueId>) {
    let mut resolver = Resolver {
        values: Vec::with_capacity(builder.nodes.len() + builder.tensors.len() + 1),
        slots: vec![ValueId::SKIPPED; builder.slot_names.len()],
        bindings: vec![ValueId::SKIPPED; builder.names.len()],
        shadowed: Vec::new(),
        scopes: Vec::new(),
        builder,
    };
    resolver.add_value(Name::EMPTY, GraphId(0), ValueKind::Skipped);
    resolver.graph(GraphId(0), None);
    for index in 0..resolver.builder.functions.len() {
        let start = resolver.values.len() as u32;
        resolver.graph(
            resolver.builder.functions[index].body,
            Some(FunctionId(index as u32)),
        );
        resolver.builder.functions[index].values = start..resolver.values.len() as u32;
    }
    (resolver.values, resolver.slots)
}

impl Resolver<'_> {
    fn add_value(&mut self, name: Name, graph: GraphId, kind: ValueKind) -> ValueId {
        self.values.push(ValueData {
            name,
            graph,
            kind,
            is_output: false,
            producer: None,
            tensor: None,
            declared: None,
        });
        ValueId(self.values.len() as u32 - 1)
    }

    fn bind(&mut self, name: Name, value: ValueId) {
        if name != Name::EMPTY {
            self.shadowed.push((
                name,
                std::mem::replace(&mut self.bindings[name.index()], value),
            ));
        }
    }

    fn define(&mut self, name: Name, graph: GraphId, kind: ValueKind) -> ValueId {
        let value = self.add_value(name, graph, kind);
        self.bind(name, value);
        value
    }

    fn local(&self, name: Name, graph: GraphId) -> Option<ValueId> {
        let value = self.bindings[name.index()];
        (value != ValueId::SKIPPED && self.values[value.index()].graph == graph).then_some(value)
    }

    fn read(&mut self, name: Name, graph: GraphId) -> ValueId {
        let value = self.bindings[name.index()];
        if value == ValueId::SKIPPED {
            return if name == Name::EMPTY {
                value
            } else {
                self.define(name, graph, ValueKind::Unknown)
            };
        }
        let data = &self.values[value.index()];
        for &(scope, reached) in self.scopes.iter().rev() {
            let scope_data = &mut self.builder.graphs[scope.index()];
            if scope == data.graph {
                scope_data.unsorted |= data
                    .producer
                    .zip(reached)
                    .is_some_and(|((producer, _), reader)| producer >= reader);
                break;
            }
            scope_data.captures.push(value);
        }
        value
    }

    fn graph(&mut self, graph: GraphId, function: Option<FunctionId>) {
        let interface = std::mem::take(&mut self.builder.interfaces[graph.index()]);
        let nodes = std::mem::take(&mut self.builder.graphs[graph.index()].nodes);
        let outer_bindings = self.shadowed.len();

        let inputs: Vec<_> = interface
            .inputs
            .iter()
            .map(|&name| self.define(name, graph, ValueKind::Input))
            .collect();
        let mut initializers = Vec::with_capacity(interface.initializers.len());
        for tensor in interface.initializers {
            let name = self.builder.tensors[tensor.index()].name;
            let input = self
                .local(name, graph)
                .filter(|value| self.values[value.index()].kind == ValueKind::Input);
            let value = input.unwrap_or_else(|| self.define(name, graph, ValueKind::Initializer));
            self.values[value.index()].kind = ValueKind::Initializer;
            self.values[value.index()].tensor = Some(tensor);
            initializers.push(value);
        }
        // An input's name may be written again, so its type is attached before that.
        let mut declared = interface.declared;
        declared.retain(|(name, found)| {
            let Some(input) = self.local(*name, graph) else {
                return true;
            };
            let declared = &mut self.values[input.index()].declared;
            declared.get_or_insert_with(|| found.clone().into());
            false
        });
        for &node in &nodes {
            self.define_outputs(node, graph);
        }

        self.scopes.push((graph, None));
        let depth = self.scopes.len() - 1;
        for &node in &nodes {
            self.scopes[depth].1 = Some(node);
            self.node(node, graph, function);
        }
        self.scopes[depth].1 = None;
        let outputs: Vec<_> = interface
            .outputs
            .iter()
            .map(|&name| self.read(name, graph))
            .collect();
        self.scopes.pop();

        for output in &outputs {
            self.values[output.index()].is_output = true;
        }
        for (name, declared) in declared {
            if let Some(value) = self.local(name, graph) {
                self.values[value.index()]
                    .declared
                    .get_or_insert_with(|| Box::new(declared));
            }
        }
        for (name, binding) in self.shadowed.drain(outer_bindings..).rev() {
            self.bindings[name.index()] = binding;
        }
        let data = &mut self.builder.graphs[graph.index()];
        data.captures.sort_unstable();
        data.captures.dedup();
        data.nodes = nodes;
        data.inputs = inputs;
        data.outputs = outputs;
        data.initializers = initializers;
        data.function = function;
    }

    /// Outputs are defined before any input is read, because files may be unsorted.
    fn define_outputs(&mut self, node: NodeId, graph: GraphId) {
        let [_, start, end] = self.builder.nodes[node.index()].slots;
        for slot in start..end {
            let name = self.builder.slot_names[slot as usize];
            if name == Name::EMPTY {
                continue;
            }
            let value = self.add_value(name, graph, ValueKind::NodeOutput);
            self.values[value.index()].producer = Some((node, slot - start));
            if slot == start {
                self.values[value.index()].tensor = self.builder.constants.get(&node).copied();
            }
            self.slots[slot as usize] = value;
            if !self.builder.reassigns && self.local(name, graph).is_none() {
                self.bind(name, value);
            }
        }
    }

    fn node(&mut self, node: NodeId, graph: GraphId, function: Option<FunctionId>) {
        let [inputs, outputs, end] = self.builder.nodes[node.index()]
            .slots
            .map(|slot| slot as usize);
        for slot in inputs..outputs {
            self.slots[slot] = self.read(self.builder.slot_names[slot], graph);
        }
        for attribute in self.builder.nodes[node.index()].attributes.clone() {
            let value = &self.builder.attributes[attribute as usize].value;
            for subgraph in value.graphs().to_vec() {
                self.graph(subgraph, function);
            }
        }
        for slot in outputs..end {
            let name = self.builder.slot_names[slot];
            let value = self.slots[slot];
            if self.bindings[name.index()] != value {
                self.bind(name, value);
            }
        }
    }
}
