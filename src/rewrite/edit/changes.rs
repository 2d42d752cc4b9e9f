//! Checks each edit, and folds it into what differs from the untouched model.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::{Kind, literal, operator};
use crate::base::error::{Error, Result};
use crate::base::text::{some_of, suggestion};
use crate::formats::onnx::proto;
use crate::ir::{
    AttributeValue, Graph, Model, Node, NodeId, Storage, Tensor, TensorId, Value, ValueId,
};
use crate::ops::{Signature, signature};

#[derive(Clone, Debug, Default)]
pub struct NodeChange {
    pub operator: Option<operator::Choice>,
    pub inputs: Option<Vec<ValueId>>,
    /// `None` removes one.
    pub attributes: BTreeMap<String, Option<proto::Attribute>>,
}

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub nodes: BTreeMap<NodeId, NodeChange>,
    pub names: HashMap<ValueId, String>,
    /// The new dims and data.
    pub tensors: BTreeMap<TensorId, proto::Tensor>,
}

type Notes = Vec<String>;

impl Changes {
    pub fn apply(&mut self, model: &Model, edit: &Kind) -> Result<Notes> {
        let at = |node: NodeId| move |error: Error| error.at(model.node(node).label());
        match edit {
            Kind::OpType(node, text) => self
                .set_operator(model.node(*node), text)
                .map_err(at(*node)),
            Kind::Input(node, port, value) => self
                .rewire(model.node(*node), port, value)
                .map_err(at(*node)),
            Kind::Attribute(node, name, text) => self
                .set_attribute(model.node(*node), name, text.as_deref())
                .map_err(at(*node)),
            Kind::Rename(graph, old, new) => {
                self.rename(self.visible(model.graph(*graph), old)?, new)
            }
            Kind::Constant(graph, name, text) => self
                .set_constant(self.visible(model.graph(*graph), name)?, text)
                .map_err(|error| error.at(name)),
        }
    }

    pub fn name<'a>(&'a self, value: Value<'a>) -> &'a str {
        self.names
            .get(&value.id())
            .map_or(value.name(), String::as_str)
    }

    pub fn inputs<'a>(&'a self, node: Node<'a>) -> &'a [ValueId] {
        self.nodes
            .get(&node.id())
            .and_then(|change| change.inputs.as_deref())
            .unwrap_or(node.input_ids())
    }

    fn change(&mut self, node: Node<'_>) -> &mut NodeChange {
        self.nodes.entry(node.id()).or_default()
    }

    fn visible<'m>(&self, graph: Graph<'m>, name: &str) -> Result<Value<'m>> {
        let values = || graph.scopes().flat_map(Graph::defined);
        values()
            .find(|&value| self.name(value) == name)
            .ok_or_else(|| {
                let close = suggestion(name, values().map(|value| self.name(value)));
                Error::input(format!("no value \"{name}\" can be seen from there{close}"))
            })
    }

    /// The node's operator as it is now, if it is one that we know.
    fn signature(&self, node: Node<'_>) -> Option<Signature> {
        match self
            .nodes
            .get(&node.id())
            .and_then(|change| change.operator.as_ref())
        {
            Some(choice) => signature::find(&choice.domain, &choice.op_type, Some(choice.opset)),
            None => signature::find(node.domain(), node.op_type(), node.opset())
                .filter(|_| node.function().is_none()),
        }
    }

    fn attribute_names(&self, node: Node<'_>) -> Vec<String> {
        let mut present: BTreeMap<_, _> = node
            .attributes()
            .map(|attribute| (attribute.name(), true))
            .collect();
        let changed = self
            .nodes
            .get(&node.id())
            .into_iter()
            .flat_map(|change| &change.attributes);
        present.extend(changed.map(|(name, value)| (name.as_str(), value.is_some())));
        present
            .into_iter()
            .filter(|&(_, present)| present)
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    fn set_operator(&mut self, node: Node<'_>, text: &str) -> Result<Notes> {
        let choice = operator::choose(node, text.trim())?;
        let op = choice.op_type.clone();
        let mut notes = Vec::from_iter(
            choice
                .is_new_import
                .then(|| format!("imported {} {}", choice.domain, choice.opset)),
        );
        self.change(node).operator = Some(choice);
        let Some(signature) = self.signature(node) else {
            return Ok(notes);
        };
        for name in self.attribute_names(node) {
            if !signature.attributes.iter().any(|&(known, _)| known == name)
                && !holds_graph(node, &name)
            {
                notes.push(format!(
                    "removed the attribute {name}, which {op} does not have"
                ));
                self.change(node).attributes.insert(name, None);
            }
        }
        Ok(notes)
    }

    fn slot(&self, node: Node<'_>, port: &str) -> Result<usize> {
        let own = || {
            node.operator()
                .signature
                .as_ref()
                .map(|signature| signature.inputs.clone())
        };
        let ports = self
            .signature(node)
            .map(|signature| signature.inputs)
            .or_else(own);
        let count = self.inputs(node).len();
        let names = ports.as_ref().map_or(&[][..], |ports| &ports.names);
        let is_open = ports.as_ref().is_none_or(|ports| ports.variadic);
        let slot = port
            .parse()
            .ok()
            .or_else(|| names.iter().position(|name| name == port));
        slot.filter(|&slot| slot < names.len().max(count + usize::from(is_open)))
            .ok_or_else(|| {
                let listed = (0..names.len().max(count)).map(|slot| {
                    names
                        .get(slot)
                        .map_or(slot.to_string(), |name| format!("{slot} ({name})"))
                });
                Error::input(format!(
                    "it has no input \"{port}\"; its inputs are {}",
                    some_of(listed)
                ))
            })
    }

    /// Whether `node` has to run for `value` to be there.
    fn depends_on(&self, value: Value<'_>, node: Node<'_>) -> bool {
        let producer = |&id: &ValueId| Some(node.model.value(id).producer()?.0);
        let mut pending = Vec::from_iter(producer(&value.id()));
        let mut seen = HashSet::new();
        while let Some(next) = pending.pop() {
            if seen.insert(next.id()) {
                pending.extend(self.inputs(next).iter().filter_map(producer));
                pending.extend(next.subgraphs().flat_map(Graph::nodes));
                pending.extend(
                    next.subgraphs()
                        .flat_map(Graph::outputs)
                        .filter_map(|output| producer(&output.id())),
                );
            }
        }
        seen.contains(&node.id())
    }

    fn rewire(&mut self, node: Node<'_>, port: &str, name: &str) -> Result<Notes> {
        let slot = self.slot(node, port)?;
        let value = if name.is_empty() {
            node.model.value(ValueId::SKIPPED)
        } else {
            self.visible(node.graph(), name)?
        };
        if self.depends_on(value, node) {
            return Err(Error::input(format!(
                "\"{name}\" is computed from this node, so that would make a cycle"
            )));
        }
        let mut inputs = self.inputs(node).to_vec();
        inputs.resize(inputs.len().max(slot + 1), ValueId::SKIPPED);
        inputs[slot] = value.id();
        while inputs.pop_if(|last| *last == ValueId::SKIPPED).is_some() {}
        self.change(node).inputs = Some(inputs);
        let comes_later = value
            .producer()
            .is_some_and(|(producer, _)| producer.id() > node.id());
        Ok(Vec::from_iter(comes_later.then(|| {
            "the nodes are put back in order when the model is written".to_owned()
        })))
    }

    fn rename(&mut self, value: Value<'_>, name: &str) -> Result<Notes> {
        let home = value.graph();
        let is_related = |graph: Graph<'_>| {
            graph.scopes().any(|scope| scope == home) || home.scopes().any(|scope| scope == graph)
        };
        if name.is_empty() {
            return Err(Error::input("a name cannot be empty"));
        }
        if value
            .model
            .values()
            .any(|other| other != value && self.name(other) == name && is_related(other.graph()))
        {
            return Err(Error::input(format!(
                "another value is called \"{name}\" already"
            )));
        }
        self.names.insert(value.id(), name.into());
        Ok(Notes::new())
    }

    fn set_attribute(&mut self, node: Node<'_>, name: &str, text: Option<&str>) -> Result<Notes> {
        let old = node.attribute(name).map(|attribute| attribute.value());
        let present = self.attribute_names(node);
        if holds_graph(node, name) {
            return Err(Error::unsupported(format!(
                "{name} is a subgraph; edit its nodes instead"
            )));
        }
        let is_present = present.iter().any(|present| present == name);
        let missing = |known: Vec<&str>| {
            let close =
                Some(suggestion(name, known.iter().copied())).filter(|close| !close.is_empty());
            let listed = if known.is_empty() {
                "; it has none".into()
            } else {
                format!("; it has {}", some_of(known))
            };
            Error::input(format!(
                "it has no attribute \"{name}\"{}",
                close.unwrap_or(listed)
            ))
        };
        let value = match (text, old) {
            (None, _) if !is_present => {
                return Err(missing(present.iter().map(String::as_str).collect()));
            }
            (None, _) => None,
            (Some(text), Some(AttributeValue::Tensor(id))) => {
                self.set_tensor(node.model.tensor(id), text)
                    .map_err(|error| error.at(name))?;
                self.change(node).attributes.remove(name);
                return Ok(Notes::new());
            }
            (Some(text), _) => {
                let wanted = self.signature(node).map(|signature| signature.attributes);
                let kind = wanted
                    .iter()
                    .flatten()
                    .find(|&&(known, _)| known == name)
                    .map(|&(_, kind)| kind);
                if let Some(wanted) = wanted.filter(|_| kind.is_none() && !is_present) {
                    return Err(missing(
                        wanted.into_iter().map(|(known, _)| known).collect(),
                    ));
                }
                let default = node.function().and_then(|function| {
                    function.defaults().find(|default| default.name() == name)
                });
                let given = old
                    .or(default.map(|default| default.value()))
                    .map(AttributeValue::type_name);
                let kind = kind.or(given.filter(|&kind| !matches!(kind, "reference" | "unknown")));
                Some(literal::attribute(name, kind, text).map_err(|error| error.at(name))?)
            }
        };
        self.change(node).attributes.insert(name.into(), value);
        Ok(Notes::new())
    }

    fn set_tensor(&mut self, tensor: Tensor<'_>, text: &str) -> Result<()> {
        if matches!(tensor.storage(), Storage::Sparse { .. }) {
            return Err(Error::unsupported("a sparse tensor cannot be replaced"));
        }
        let dtype = tensor
            .dtype()
            .ok_or_else(|| Error::unsupported("its element type is unknown"))?;
        self.tensors
            .insert(tensor.id(), literal::tensor(dtype, tensor.dims(), text)?);
        Ok(())
    }

    fn set_constant(&mut self, value: Value<'_>, text: &str) -> Result<Notes> {
        let tensor = value.tensor().ok_or_else(|| {
            Error::input("it is neither an initializer nor the output of a Constant")
        })?;
        match value.producer().map(|(node, _)| node) {
            // The Constant holds a number or a list, whose kind must stay what its name says.
            Some(node)
                if tensor.origin().is_empty()
                    && !matches!(tensor.storage(), Storage::Sparse { .. }) =>
            {
                let name = node
                    .attributes()
                    .find(|attribute| attribute.name().starts_with("value_"));
                self.set_attribute(
                    node,
                    name.map_or("value", |attribute| attribute.name()),
                    Some(text),
                )?;
            }
            producer => {
                self.set_tensor(tensor, text)?;
                if let Some(node) = producer {
                    self.change(node);
                }
            }
        }
        let readers = value.consumers().len();
        Ok(Vec::from_iter((readers > 1).then(|| {
            format!(
                "{} is read in {readers} places, and changes in all",
                self.name(value)
            )
        })))
    }
}

fn holds_graph(node: Node<'_>, name: &str) -> bool {
    let mut named = node
        .attributes()
        .filter(|attribute| attribute.name() == name);
    named.any(|attribute| {
        matches!(
            attribute.value(),
            AttributeValue::Graph(_) | AttributeValue::Graphs(_)
        )
    })
}
