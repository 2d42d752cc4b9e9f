//! One node, with what is changed in it and added around it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::{Attempt, Builder};
use crate::base::index::wrapped;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::{Attributes, DType, Node, Value};
use crate::ops::Standard;
use crate::rewrite::plan::{NewNode, Operator, Position, Wire};
use crate::shape::dim::Dim;
use crate::weights::Array;

pub struct Site<'b, 'm> {
    pub builder: &'b Builder<'m>,
    /// As the model has it.
    pub node: Node<'m>,
    pub operator: Option<Standard>,
    /// What it becomes, if that is no standard operator.
    pub foreign: Option<Operator>,
    pub inputs: Vec<Wire>,
    outputs: Vec<Wire>,
    /// `None` removes one.
    attributes: BTreeMap<String, Option<NewAttribute>>,
    before: RefCell<Vec<NewNode>>,
    after: Vec<NewNode>,
    is_replaced: bool,
    /// A new node's operator that came after the opset.
    too_new: Cell<Option<Standard>>,
}

fn wires(ids: &[crate::ir::ValueId]) -> Vec<Wire> {
    ids.iter().copied().map(Wire::Old).collect()
}

fn rename(nodes: &mut [NewNode], old: Wire, new: Wire) {
    let ports = nodes
        .iter_mut()
        .flat_map(|node| node.inputs.iter_mut().chain(&mut node.outputs));
    ports
        .filter(|port| **port == old)
        .for_each(|port| *port = new);
}

// What the model has.
impl<'m> Site<'_, 'm> {
    /// `its input axes`.
    pub fn port(&self, slot: usize) -> String {
        match self.node.inputs().nth(slot).and_then(|port| port.name()) {
            Some(name) => format!("its input {name}"),
            None => format!("its input {slot}"),
        }
    }

    pub fn value(&self, slot: usize) -> Attempt<Value<'m>> {
        let value = self.node.input_at(slot);
        value.ok_or_else(|| format!("{} is missing", self.port(slot)))
    }

    pub fn dtype(&self, slot: usize) -> Attempt<DType> {
        let dtype = self.builder.known.dtype(self.value(slot)?);
        dtype.ok_or_else(|| format!("the element type of {} is not known", self.port(slot)))
    }

    pub fn shape(&self, slot: usize) -> Attempt<Vec<Dim>> {
        let shape = self.builder.known.shape(self.value(slot)?);
        shape.ok_or_else(|| format!("the rank of {} is not known", self.port(slot)))
    }

    pub fn result_shape(&self) -> Attempt<Vec<Dim>> {
        let result = self.node.writes().next();
        let shape = result.and_then(|result| self.builder.known.shape(result));
        shape.ok_or_else(|| "the rank of its result is not known".into())
    }

    pub fn rank(&self, slot: usize) -> Attempt<usize> {
        self.shape(slot).map(|shape| shape.len())
    }

    /// An axis of an input, counted from the first.
    pub fn axis(&self, slot: usize, axis: i64) -> Attempt<usize> {
        let found = wrapped(axis, self.rank(slot)?);
        found.ok_or_else(|| format!("{} has no axis {axis}", self.port(slot)))
    }

    pub fn fixed_size(&self, slot: usize, axis: i64) -> Attempt<i64> {
        let size = self.shape(slot)?[self.axis(slot, axis)?].constant();
        size.ok_or_else(|| format!("axis {axis} of {} has no fixed size", self.port(slot)))
    }

    /// Whether a node reads the result in this slot, or a graph returns it.
    pub fn is_read(&self, slot: usize) -> bool {
        let result = self.node.outputs().nth(slot).map(|port| port.value());
        result.is_some_and(|it| !it.is_skipped() && (it.is_output() || it.consumers().len() > 0))
    }
}

// The node as changed so far.
impl<'b, 'm> Site<'b, 'm> {
    pub(super) fn new(builder: &'b Builder<'m>, node: Node<'m>) -> Self {
        Self {
            builder,
            node,
            operator: None,
            foreign: None,
            inputs: wires(node.input_ids()),
            outputs: wires(node.output_ids()),
            attributes: BTreeMap::new(),
            before: RefCell::default(),
            after: Vec::new(),
            is_replaced: false,
            too_new: None.into(),
        }
    }

    pub fn optional(&self, slot: usize) -> Option<Wire> {
        let wire = self.inputs.get(slot).copied();
        wire.filter(|&wire| wire != Wire::SKIPPED)
    }

    pub fn input(&self, slot: usize) -> Attempt<Wire> {
        self.optional(slot)
            .ok_or_else(|| format!("{} is missing", self.port(slot)))
    }

    pub fn set_input(&mut self, slot: usize, wire: Wire) {
        self.inputs
            .resize(self.inputs.len().max(slot + 1), Wire::SKIPPED);
        self.inputs[slot] = wire;
        while self.inputs.pop_if(|last| *last == Wire::SKIPPED).is_some() {}
    }

    /// Passes an input through new nodes.
    pub fn map_input(&mut self, slot: usize, map: impl FnOnce(&Self, Wire) -> Wire) -> Attempt {
        let wire = map(self, self.input(slot)?);
        self.set_input(slot, wire);
        Ok(())
    }

    pub fn integers_in(&self, wire: Wire) -> Option<Vec<i64>> {
        match wire {
            Wire::Old(id) => self.builder.known.integers(self.node.model.value(id)),
            Wire::Added(_) => self.builder.integers.borrow().get(&wire).cloned(),
        }
    }

    pub fn integers(&self, slot: usize) -> Attempt<Vec<i64>> {
        let integers = self.integers_in(self.input(slot)?);
        integers.ok_or_else(|| format!("{} is not constant", self.port(slot)))
    }

    /// A list that older opsets take as an attribute, and newer ones as an input.
    pub fn list(&self, name: &str, slot: usize) -> Attempt<Option<Vec<i64>>> {
        if self.optional(slot).is_some() {
            return self.integers(slot).map(Some);
        }
        Ok(self.node.ints(name).map(<[i64]>::to_vec))
    }

    /// Gives such a list in the form of the builder's opset.
    pub fn set_list(&mut self, name: &str, slot: usize, items: &[i64]) {
        let operator = self.operator.or(self.node.standard());
        if operator.is_some_and(|own| self.builder.signature(own).kind_of(name).is_some()) {
            self.set_input(slot, Wire::SKIPPED);
            self.set(name, NewAttribute::Ints(items.into()));
        } else {
            self.remove(name);
            self.set_input(slot, self.ints(items));
        }
    }

    pub fn set(&mut self, name: &str, value: NewAttribute) {
        self.attributes.insert(name.into(), Some(value));
    }

    pub fn set_int(&mut self, name: &str, value: i64) {
        self.set(name, NewAttribute::Int(value));
    }

    pub fn set_text(&mut self, name: &str, text: &str) {
        self.set(name, NewAttribute::String(text.into()));
    }

    pub fn remove(&mut self, name: &str) {
        if self.node.has_attribute(name) {
            self.attributes.insert(name.into(), None);
        } else {
            self.attributes.remove(name);
        }
    }

    /// Whether the attribute is neither set anew nor removed.
    pub fn keeps(&self, name: &str) -> bool {
        !self.attributes.contains_key(name)
    }

    pub fn is_replaced(&self) -> bool {
        self.is_replaced
    }

    /// Drops the results from this slot on, which nothing may read.
    pub fn truncate_outputs(&mut self, count: usize) {
        self.outputs.truncate(count);
    }

    /// Passes a result through new nodes, the last of which takes over its name.
    pub fn map_result(
        &mut self,
        slot: usize,
        map: impl FnOnce(&Self, Wire) -> Attempt<Wire>,
    ) -> Attempt {
        let named = self.node.output_ids().get(slot).map(|&id| Wire::Old(id));
        let Some(named) = named.filter(|&wire| wire != Wire::SKIPPED) else {
            return Ok(());
        };
        let inner = self.builder.new_value(self.node, "result");
        let before = self.before.take();
        let mapped = map(self, inner);
        let mut added = self.before.replace(before);
        let mapped = mapped?;
        if mapped != inner {
            for nodes in [self.before.get_mut(), &mut self.after] {
                rename(nodes, named, inner);
            }
            self.outputs
                .iter_mut()
                .filter(|own| **own == named)
                .for_each(|own| *own = inner);
            self.bind(&mut added, mapped, named);
            self.after.extend(added);
        }
        Ok(())
    }

    /// Removes the node. `results` stand for its own, in order.
    pub fn replace(&mut self, results: &[Wire]) -> Attempt {
        if let Some(slot) = (results.len()..self.outputs.len()).find(|&slot| self.is_read(slot)) {
            return Err(format!("there is no way to compute its output {slot} here"));
        }
        let mut nodes = self.before.take();
        let mut results = results.to_vec();
        for slot in 0..results.len().min(self.outputs.len()) {
            let (result, named) = (results[slot], self.outputs[slot]);
            if named != Wire::SKIPPED {
                let definer = self.bind(&mut nodes, result, named);
                if slot == 0 {
                    nodes[definer].name = self.node.label().into();
                    let mut origins = self.builder.origins.borrow_mut();
                    origins.insert(self.node.label().into(), self.node.id());
                }
                let later = results.iter_mut().filter(|other| **other == result);
                later.for_each(|other| *other = named);
            }
        }
        self.before = nodes.into();
        self.is_replaced = true;
        Ok(())
    }

    /// Has one of `nodes` write `named` in the place of `wire`, and returns its position.
    fn bind(&self, nodes: &mut Vec<NewNode>, wire: Wire, named: Wire) -> usize {
        let writer = nodes.iter().position(|node| node.outputs == [wire]);
        let (Some(writer), false) = (writer, self.outputs.contains(&wire)) else {
            let mut identity = self
                .builder
                .new_node(self.node, Standard::Identity, vec![wire]);
            identity.outputs = vec![named];
            nodes.push(identity);
            return nodes.len() - 1;
        };
        rename(nodes, wire, named);
        writer
    }

    /// A new node. A list that its operator has no attribute for becomes the input of that name.
    pub fn op_with<const N: usize>(
        &self,
        operator: Standard,
        inputs: &[Wire],
        settings: [(&str, NewAttribute); N],
    ) -> Wire {
        let signature = self.builder.signature(operator);
        if signature.since_version > self.builder.opset {
            self.too_new.set(Some(operator));
        }
        let mut new = self.builder.new_node(self.node, operator, inputs.into());
        for (name, value) in settings {
            match (
                signature.inputs.names.iter().position(|port| port == name),
                value,
            ) {
                (Some(slot), NewAttribute::Ints(items)) => {
                    new.inputs
                        .resize(new.inputs.len().max(slot + 1), Wire::SKIPPED);
                    new.inputs[slot] = self.ints(&items);
                }
                (_, value) => new.attributes.push(value.named(name)),
            }
        }
        let result = new.outputs[0];
        self.before.borrow_mut().push(new);
        result
    }

    /// A new node with several results.
    #[cfg(feature = "run")]
    pub fn op_with_results<const N: usize>(
        &self,
        operator: Standard,
        inputs: &[Wire],
    ) -> [Wire; N] {
        let mut new = self.builder.new_node(self.node, operator, inputs.into());
        let mut wiring = self.builder.wiring.borrow_mut();
        new.outputs
            .resize_with(N, || wiring.add_value(&format!("{}_output", new.name)));
        let results = std::array::from_fn(|slot| new.outputs[slot]);
        self.before.borrow_mut().push(new);
        results
    }

    pub fn constant(&self, array: Array) -> Wire {
        self.builder.constant(self.node, array)
    }

    /// Enters the changes in the builder's plan.
    pub fn finish(self) -> Attempt {
        let Self { builder, node, .. } = self;
        if let Some(operator) = self.too_new.get() {
            return Err(format!(
                "it would need {}, which opset {} lacks; convert the model with --opset first",
                operator.name(),
                builder.opset
            ));
        }
        let plan = &mut builder.wiring.borrow_mut().plan;
        for new in self.before.into_inner() {
            plan.add_node(node.model, Position::Before(node.id()), new);
        }
        for new in self.after {
            plan.add_node(node.model, Position::After(node.id()), new);
        }
        if self.is_replaced {
            plan.remove_node(node);
            return Ok(());
        }
        if let Some(operator) = self
            .foreign
            .or(self.operator.map(|own| builder.operator(own)))
        {
            plan.change(node).operator = Some(operator);
        }
        if self.inputs != wires(node.input_ids()) {
            plan.change(node).inputs = Some(self.inputs);
        }
        if self.outputs != wires(node.output_ids()) {
            plan.change(node).outputs = Some(self.outputs);
        }
        for (name, value) in self.attributes {
            match value {
                Some(value) => plan.set_attribute(node, &name, value),
                None => plan.remove_attribute(node, &name),
            }
        }
        Ok(())
    }
}
