//! Turns changes into patches over the file's fields.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;

use super::changes::{Changes, NodeChange};
use crate::base::error::Result;
use crate::base::source::{Rope, Span};
use crate::base::text::decode;
use crate::base::wire::{Field, Patches, delimited, encoded};
use crate::formats::onnx::numbers::{attribute, function, model, node, tensor, value_info};
use crate::formats::onnx::{proto, standardised};
use crate::ir::{Graph, Model, Node, Storage, Value, ValueId};
use crate::rewrite::write::listing::{Listing, annotation_names};

struct Patcher<'a> {
    patches: Patches<'a>,
    model: &'a Model,
    changes: &'a Changes,
}

pub fn rope(model: &Model, changes: &Changes) -> Result<Rope> {
    model.source.check_unchanged()?;
    let mut patcher = Patcher {
        patches: Patches::new(&model.source),
        model,
        changes,
    };
    model.graphs().try_for_each(|graph| patcher.graph(graph))?;
    let numbers = [
        &tensor::PAYLOADS[..],
        &[tensor::DIMS, tensor::EXTERNAL_DATA, tensor::DATA_LOCATION],
    ]
    .concat();
    for (&id, data) in &changes.tensors {
        patcher
            .patches
            .set(model.tensor(id).origin(), &numbers, encoded(data))?;
    }
    patcher.imports()?;
    patcher.patches.finish()
}

fn string(number: u32, text: &[u8]) -> Rope {
    delimited(number, text.to_vec().into())
}

impl<'a> Patcher<'a> {
    fn new_name(&self, value: Value<'_>) -> Option<&'a [u8]> {
        self.changes.names.get(&value.id()).map(String::as_bytes)
    }

    fn graph(&mut self, graph: Graph<'a>) -> Result<()> {
        let seen = graph
            .captures()
            .chain(graph.defined())
            .filter(|_| !self.changes.names.is_empty());
        let renamed: HashMap<_, _> = seen
            .filter_map(|value| Some((value.name_bytes(), self.new_name(value)?)))
            .collect();
        let mentions_renamed = |node: Node<'_>| {
            self.changes
                .inputs(node)
                .iter()
                .chain(node.output_ids())
                .any(|id| self.changes.names.contains_key(id))
        };
        let touched: Vec<_> = graph
            .nodes()
            .filter(|&node| self.changes.nodes.contains_key(&node.id()) || mentions_renamed(node))
            .collect();
        if touched.is_empty() && renamed.is_empty() {
            return Ok(());
        }
        let listing = Listing::of(&mut self.patches, graph)?;
        touched
            .into_iter()
            .try_for_each(|node| self.node(node, listing.node(node.id()).payload))?;
        if renamed.is_empty() {
            return Ok(());
        }
        let ports = listing
            .inputs
            .iter()
            .zip(graph.formal_inputs())
            .chain(listing.outputs.iter().zip(graph.outputs()));
        for (&field, value) in ports {
            match self.new_name(value) {
                Some(name) if graph.is_function_body() => {
                    self.patches.replace(field, string(field.number, name));
                }
                Some(name) => self.patches.set(
                    &[field.payload],
                    &[value_info::NAME],
                    string(value_info::NAME, name),
                )?,
                None => {}
            }
        }
        for value in graph.initializers() {
            if let Some((name, stored)) = self.new_name(value).zip(value.tensor()) {
                let named = if let Storage::Sparse { values, .. } = *stored.storage() {
                    self.model.tensor(values)
                } else {
                    stored
                };
                self.patches
                    .set(named.origin(), &[tensor::NAME], string(tensor::NAME, name))?;
            }
        }
        let mut mentions: Vec<_> = listing
            .value_infos
            .iter()
            .map(|&field| (field, value_info::NAME))
            .collect();
        for &field in &listing.annotations {
            mentions.extend(annotation_names(&mut self.patches, field)?);
        }
        for (field, number) in mentions {
            if let Some(name) = renamed.get(self.patches.string_in(field, number)?.as_slice()) {
                self.patches
                    .set(&[field.payload], &[number], string(number, name))?;
            }
        }
        Ok(())
    }

    fn node(&mut self, of: Node<'a>, message: Span) -> Result<()> {
        for (number, ids) in [
            (node::INPUT, self.changes.inputs(of)),
            (node::OUTPUT, of.output_ids()),
        ] {
            let name = |&id: &ValueId| {
                self.new_name(self.model.value(id))
                    .unwrap_or(self.model.value(id).name_bytes())
            };
            let mut names = Rope::default();
            for name in ids.iter().map(name) {
                names.append(string(number, name));
            }
            self.patches.set(&[message], &[number], names)?;
        }
        let Some(NodeChange {
            operator,
            attributes,
            ..
        }) = self.changes.nodes.get(&of.id())
        else {
            return Ok(());
        };
        if let Some(choice) = operator {
            let mut fields = string(node::OP_TYPE, choice.op_type.as_bytes());
            if !choice.domain.is_empty() {
                fields.append(string(node::DOMAIN, choice.domain.as_bytes()));
            }
            self.patches.set(
                &[message],
                &[node::OP_TYPE, node::DOMAIN, node::OVERLOAD],
                fields,
            )?;
        }
        let mut existing = BTreeMap::<_, Vec<Field>>::new();
        for field in self
            .patches
            .fields_numbered(&[message], &[node::ATTRIBUTE])?
        {
            existing
                .entry(decode(&self.patches.string_in(field, attribute::NAME)?).into_owned())
                .or_default()
                .push(field);
        }
        let value_fields = [
            &attribute::OF_KIND[..],
            &[attribute::NAME, attribute::KIND, attribute::REFERENCE],
        ]
        .concat();
        for (name, value) in attributes {
            let mut old = existing.remove(name).unwrap_or_default();
            match value.as_ref().map(|value| (encoded(value), old.pop())) {
                Some((value, Some(field))) => {
                    self.patches.set(&[field.payload], &value_fields, value)?;
                }
                Some((value, None)) => self
                    .patches
                    .append(message, delimited(node::ATTRIBUTE, value)),
                None => {}
            }
            for field in old {
                self.patches.replace(field, Rope::default());
            }
        }
        Ok(())
    }

    /// A new operator's domain must be imported by the model, and by the function that the node is in.
    fn imports(&mut self) -> Result<()> {
        let mut done = BTreeSet::new();
        for (&id, choice) in self
            .changes
            .nodes
            .iter()
            .filter_map(|(id, change)| Some((id, change.operator.as_ref()?)))
        {
            let in_function = self
                .model
                .node(id)
                .graph()
                .function()
                .and_then(|function| function.body().origin().last());
            for (message, number) in in_function
                .map(|&span| (span, function::OPSET))
                .into_iter()
                .chain([(self.patches.whole(), model::OPSET)])
            {
                let mut is_imported = !done.insert((message.start, &choice.domain));
                for field in self.patches.fields_numbered(&[message], &[number])? {
                    is_imported |=
                        standardised(self.patches.decode::<proto::Opset>(field)?.domain())
                            == choice.domain.as_bytes();
                }
                if !is_imported {
                    let opset = proto::Opset {
                        domain: Some(choice.domain.as_str().into()),
                        version: Some(choice.opset),
                    };
                    self.patches
                        .append(message, delimited(number, encoded(&opset)));
                }
            }
        }
        Ok(())
    }
}
