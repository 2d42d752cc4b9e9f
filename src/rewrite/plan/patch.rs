//! The part of a plan that changes single fields: names, operators, attributes, tensors and
//! imports.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;

use super::listing::{Listing, annotation_names};
use super::{Dependencies, Operator, Plan, Wire, mentions};
use crate::base::error::Result;
use crate::base::source::{Rope, Span};
use crate::base::text::decode;
use crate::base::wire::{Field, Patches, delimited, encoded, integer, string};
use crate::formats::onnx::numbers::{attribute, function, model, node, opset, tensor, value_info};
use crate::formats::onnx::{proto, standardised, types};
use crate::ir::{DType, FunctionId, Graph, Model, Node, Storage, TensorType, Type, Value, ValueId};
use crate::ops::Property;

pub fn fields<'a>(plan: &'a Plan, model: &'a Model, patches: &mut Patches<'a>) -> Result<()> {
    let mut patcher = Patcher {
        plan,
        model,
        patches,
    };
    if !plan.nodes.is_empty() || !plan.names.is_empty() {
        for graph in model.graphs() {
            patcher.graph(graph)?;
        }
    }
    patcher.tensors()?;
    patcher.types()?;
    patcher.ir_version()?;
    patcher.import_versions()?;
    if let Some(dependencies) = &plan.dependencies {
        patcher.drop_others(dependencies)?;
    }
    patcher.imports()
}

pub fn names(number: u32, wires: &[Wire], plan: &Plan, model: &Model) -> Rope {
    let mut fields = Rope::default();
    for &wire in wires {
        fields.append(string(number, plan.spell(wire, model)));
    }
    fields
}

pub fn operator_fields(operator: &Operator) -> Rope {
    let mut fields = string(node::OP_TYPE, operator.name.as_bytes());
    if !operator.domain.is_empty() {
        fields.append(string(node::DOMAIN, operator.domain.as_bytes()));
    }
    fields
}

/// Replaces the type in the declaration of a value.
pub fn set_type(patches: &mut Patches<'_>, declaration: Field, new: &proto::Type) -> Result<()> {
    let field = delimited(value_info::TYPE, encoded(new));
    patches.set(&[declaration.payload], &[value_info::TYPE], field)
}

struct Patcher<'a, 'p> {
    plan: &'a Plan,
    model: &'a Model,
    patches: &'p mut Patches<'a>,
}

impl<'a> Patcher<'a, '_> {
    fn new_name(&self, value: Value<'_>) -> Option<&'a [u8]> {
        self.plan.names.get(&value.id()).map(String::as_bytes)
    }

    fn set_string(&mut self, message: &[Span], number: u32, text: &[u8]) -> Result<()> {
        self.patches.set(message, &[number], string(number, text))
    }

    fn graph(&mut self, graph: Graph<'a>) -> Result<()> {
        let seen = graph.captures().chain(graph.defined());
        let renamed: HashMap<_, _> = seen
            .filter_map(|value| Some((value.name_bytes(), self.new_name(value)?)))
            .collect();
        let is_renamed = |id: &ValueId| self.plan.names.contains_key(id);
        let is_touched = |node: &Node<'_>| {
            let mut ports = node.input_ids().iter().chain(node.output_ids());
            !self.plan.removed.contains(&node.id())
                && (self.plan.change_of(*node).is_some()
                    || node.is(Property::NamesValues)
                    || ports.any(is_renamed))
        };
        let touched: Vec<_> = graph.nodes().filter(is_touched).collect();
        if touched.is_empty() && renamed.is_empty() {
            return Ok(());
        }
        let listing = Listing::of(self.patches, graph)?;
        for node in touched {
            let message = listing.node(node.id()).payload;
            self.node(node, message)?;
            let mut fields = mentions::in_sharding(self.patches, message)?;
            let change = self.plan.change_of(node);
            let keeps_attributes = change.is_none_or(|change| change.attributes.is_empty());
            if node.is(Property::NamesValues) && keeps_attributes {
                fields.extend(mentions::in_attributes(self.patches, message)?);
            }
            self.rename_fields(fields, &renamed)?;
        }
        if graph.is_main() && !renamed.is_empty() {
            let fields = mentions::in_training(self.patches)?;
            self.rename_fields(fields, &renamed)?;
        }
        if !renamed.is_empty() {
            self.rename_ports(graph, &listing)?;
            self.rename_weights(graph)?;
            self.rename_mentions(&listing, &renamed)?;
        }
        Ok(())
    }

    /// Replaces the text of each of `fields` that holds the old name of a renamed value.
    fn rename_fields(&mut self, fields: Vec<Field>, renamed: &HashMap<&[u8], &[u8]>) -> Result<()> {
        for field in fields {
            if let Some(name) = renamed.get(self.patches.bytes(field)?) {
                self.patches.replace(field, string(field.number, name));
            }
        }
        Ok(())
    }

    fn rename_ports(&mut self, graph: Graph<'a>, listing: &Listing<'_>) -> Result<()> {
        let inputs = listing.inputs.iter().zip(graph.formal_inputs());
        let outputs = listing.outputs.iter().zip(graph.outputs());
        for (&field, value) in inputs.chain(outputs) {
            match self.new_name(value) {
                Some(name) if graph.is_function_body() => {
                    self.patches.replace(field, string(field.number, name))
                }
                Some(name) => self.set_string(&[field.payload], value_info::NAME, name)?,
                None => {}
            }
        }
        Ok(())
    }

    fn rename_weights(&mut self, graph: Graph<'a>) -> Result<()> {
        for value in graph.initializers() {
            if let Some((name, stored)) = self.new_name(value).zip(value.tensor()) {
                let named = match *stored.storage() {
                    Storage::Sparse { values, .. } => self.model.tensor(values),
                    _ => stored,
                };
                self.set_string(named.origin(), tensor::NAME, name)?;
            }
        }
        Ok(())
    }

    fn rename_mentions(
        &mut self,
        listing: &Listing<'_>,
        renamed: &HashMap<&[u8], &[u8]>,
    ) -> Result<()> {
        let declarations = listing.value_infos.iter();
        let mut mentions: Vec<_> = declarations.map(|&of| (of, value_info::NAME)).collect();
        for &field in &listing.annotations {
            mentions.extend(annotation_names(self.patches, field)?);
        }
        for (holder, number) in mentions {
            if let Some(name) = renamed.get(self.patches.string_in(holder, number)?.as_slice()) {
                self.set_string(&[holder.payload], number, name)?;
            }
        }
        Ok(())
    }

    fn node(&mut self, of: Node<'a>, message: Span) -> Result<()> {
        let outputs = self.plan.outputs(of);
        for (number, wires) in [(node::INPUT, self.plan.inputs(of)), (node::OUTPUT, outputs)] {
            let fields = names(number, &wires, self.plan, self.model);
            self.patches.set(&[message], &[number], fields)?;
        }
        let Some(change) = self.plan.change_of(of) else {
            return Ok(());
        };
        if let Some(name) = &change.name {
            self.set_string(&[message], node::NAME, name.as_bytes())?;
        }
        if let Some(fields) = change.operator.as_ref().map(operator_fields) {
            let numbers = [node::OP_TYPE, node::DOMAIN, node::OVERLOAD];
            self.patches.set(&[message], &numbers, fields)?;
        }
        if !change.attributes.is_empty() {
            self.attributes(message, &change.attributes)?;
        }
        Ok(())
    }

    fn attributes(
        &mut self,
        message: Span,
        changes: &BTreeMap<String, Option<proto::Attribute>>,
    ) -> Result<()> {
        let mut existing = BTreeMap::<_, Vec<Field>>::new();
        for field in self
            .patches
            .fields_numbered(&[message], &[node::ATTRIBUTE])?
        {
            let name = decode(&self.patches.string_in(field, attribute::NAME)?).into_owned();
            existing.entry(name).or_default().push(field);
        }
        // An attribute that is set keeps its documentation.
        let value_numbers = [
            &attribute::OF_KIND[..],
            &[attribute::NAME, attribute::KIND, attribute::REFERENCE],
        ]
        .concat();
        for (name, value) in changes {
            let mut old = existing.remove(name).unwrap_or_default();
            if let Some(value) = value.as_ref().map(encoded) {
                match old.pop() {
                    Some(field) => self.patches.set(&[field.payload], &value_numbers, value)?,
                    None => self
                        .patches
                        .append(message, delimited(node::ATTRIBUTE, value)),
                }
            }
            for field in old {
                self.patches.remove(field);
            }
        }
        Ok(())
    }

    fn tensors(&mut self) -> Result<()> {
        let numbers = [
            &tensor::PAYLOADS[..],
            &[tensor::DIMS, tensor::EXTERNAL_DATA, tensor::DATA_LOCATION],
        ]
        .concat();
        for (&id, data) in &self.plan.tensors {
            self.patches
                .set(self.model.tensor(id).origin(), &numbers, encoded(data))?;
        }
        Ok(())
    }

    /// Every declaration of a port that is retyped follows.
    fn types(&mut self) -> Result<()> {
        if self.plan.retyped.is_empty() {
            return Ok(());
        }
        for graph in self.model.graphs() {
            let seen = graph.captures().chain(graph.defined());
            let retyped: HashMap<_, _> = seen
                .filter_map(|port| Some((port.name_bytes(), *self.plan.retyped.get(&port.id())?)))
                .collect();
            if retyped.is_empty() {
                continue;
            }
            let listing = Listing::of(self.patches, graph)?;
            for field in [listing.inputs, listing.outputs, listing.value_infos].concat() {
                let name = self.patches.string_in(field, value_info::NAME)?;
                if let Some(&dtype) = retyped.get(name.as_slice()) {
                    self.set_dtype(field, dtype)?;
                }
            }
        }
        Ok(())
    }

    fn set_dtype(&mut self, declaration: Field, dtype: DType) -> Result<()> {
        let old = self.patches.decode::<proto::ValueInfo>(declaration)?.r#type;
        let Type::Tensor(tensor) = types::convert(old.as_ref()) else {
            return Ok(());
        };
        let new = Type::Tensor(TensorType {
            dtype: Some(dtype),
            ..tensor
        });
        let new = types::encode_like(&new, old.unwrap_or_default());
        set_type(self.patches, declaration, &new)
    }

    fn ir_version(&mut self) -> Result<()> {
        let Some(version) = self.plan.ir_version else {
            return Ok(());
        };
        let field = integer(model::IR_VERSION, version);
        self.patches
            .set(&[self.patches.whole()], &[model::IR_VERSION], field)
    }

    fn imported_domain(&mut self, opset: Field) -> Result<String> {
        let opset: proto::Opset = self.patches.decode(opset)?;
        Ok(decode(standardised(opset.domain())).into())
    }

    fn import_versions(&mut self) -> Result<()> {
        if self.plan.imports.is_empty() {
            return Ok(());
        }
        let mut fields = self
            .patches
            .fields_numbered(&[self.patches.whole()], &[model::OPSET])?;
        for function in self.model.functions() {
            fields.extend(
                self.patches
                    .fields_numbered(function.body().origin(), &[function::OPSET])?,
            );
        }
        for field in fields {
            if let Some(&version) = self.plan.imports.get(&self.imported_domain(field)?) {
                self.patches.set(
                    &[field.payload],
                    &[opset::VERSION],
                    integer(opset::VERSION, version),
                )?;
            }
        }
        Ok(())
    }

    fn drop_others(&mut self, kept: &Dependencies) -> Result<()> {
        let mut functions = (0..).map(FunctionId);
        for field in self.patches.fields(&[self.patches.whole()])? {
            let is_kept = match field.number {
                model::TRAINING => false,
                model::OPSET => kept.domains.contains(&self.imported_domain(field)?),
                model::FUNCTION => functions
                    .next()
                    .is_some_and(|id| kept.functions.contains(&id)),
                _ => true,
            };
            if !is_kept {
                self.patches.remove(field);
            }
        }
        Ok(())
    }

    /// A new operator's domain must be imported by the model, and by the function that the node is
    /// in.
    fn imports(&mut self) -> Result<()> {
        let mut operators = Vec::new();
        for (&node, change) in &self.plan.nodes {
            if let Some(operator) = &change.operator {
                operators.push((self.model.node(node).graph(), operator));
            }
        }
        for (position, nodes) in &self.plan.added {
            let graph = position.graph(self.model);
            operators.extend(nodes.iter().map(|node| (graph, &node.operator)));
        }
        let required = self.plan.required_imports.values();
        operators.extend(required.map(|operator| (self.model.main_graph(), operator)));
        let mut done = BTreeSet::new();
        for (graph, operator) in operators {
            let function = graph
                .function()
                .and_then(|function| function.body().origin().last());
            let of_function = function.map(|&message| (message, function::OPSET));
            let of_model = (self.patches.whole(), model::OPSET);
            for (message, number) in of_function.into_iter().chain([of_model]) {
                if done.insert((message.start, &operator.domain)) {
                    self.import(message, number, operator)?;
                }
            }
        }
        Ok(())
    }

    fn import(&mut self, message: Span, number: u32, operator: &Operator) -> Result<()> {
        for field in self.patches.fields_numbered(&[message], &[number])? {
            if self.imported_domain(field)? == operator.domain {
                return Ok(());
            }
        }
        let opset = proto::Opset {
            domain: Some(operator.domain.as_str().into()),
            version: Some(operator.opset),
        };
        self.patches
            .append(message, delimited(number, encoded(&opset)));
        Ok(())
    }
}
