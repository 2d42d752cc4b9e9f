//! Puts a graph together from the fields of the old ones, and from new nodes.

use hashbrown::{HashMap, HashSet};

use super::listing::{Listing, annotation_names};
use super::patch::{names, operator_fields};
use super::{Contents, Interface, Member, NewNode, NewWeight, Plan, Port, Rest, WeightData, Wire};
use crate::base::error::Result;
use crate::base::source::Rope;
use crate::base::wire::{Field, Patches, delimited, encoded, string};
use crate::formats::onnx::numbers::{function, graph, node, tensor, value_info};
use crate::formats::onnx::{proto, types};
use crate::ir::{Graph, GraphId, Model, Value, ValueId};

pub fn graph<'a>(plan: &'a Plan, target: Graph<'a>, patches: &mut Patches<'a>) -> Result<()> {
    let model = target.model;
    let contents = &plan.graphs[&target.id()];
    let mut listings = HashMap::new();
    for source in contents.sources(model) {
        listings.insert(source.id(), Listing::of(patches, source)?);
    }
    let members = plan.members(target);

    let mut assembly = Assembly {
        plan,
        model,
        contents,
        listings: &listings,
        patches,
        fields: Rope::default(),
    };
    assembly.nodes(&members, target)?;
    assembly.weights()?;
    match &contents.interface {
        Some(interface) => assembly.new_interface(interface)?,
        None => assembly.old_interface()?,
    }
    assembly.declarations(&members)?;
    let fields = assembly.fields;
    patches.rewrite(target.origin(), fields);
    Ok(())
}

struct Assembly<'a, 'p> {
    plan: &'a Plan,
    model: &'a Model,
    contents: &'a Contents,
    listings: &'p HashMap<GraphId, Listing<'a>>,
    patches: &'p mut Patches<'a>,
    fields: Rope,
}

impl<'a> Assembly<'a, '_> {
    fn keep<'f>(&mut self, fields: impl IntoIterator<Item = &'f Field>) -> Result<()> {
        for &field in fields {
            self.fields.append(self.patches.patched(field)?);
        }
        Ok(())
    }

    /// Keeps each of `fields` whose value, the one at the same position, is wanted.
    fn keep_if<'v>(
        &mut self,
        fields: &[Field],
        values: impl Iterator<Item = Value<'v>>,
        is_wanted: impl Fn(&ValueId) -> bool,
    ) -> Result<()> {
        let wanted = fields
            .iter()
            .zip(values)
            .filter(|(_, of)| is_wanted(&of.id()));
        self.keep(wanted.map(|(field, _)| field))
    }

    fn nodes(&mut self, members: &[Member<'_>], target: Graph<'_>) -> Result<()> {
        let number = if target.is_function_body() {
            function::NODE
        } else {
            graph::NODE
        };
        for member in members {
            match member {
                Member::Old(node) => {
                    self.keep([&self.listings[&node.graph().id()].node(node.id())])?
                }
                Member::Added(node) => {
                    let fields = self.encode(node)?;
                    self.fields.append(delimited(number, fields))
                }
            }
        }
        self.keep(&self.listings[&self.contents.source].others)
    }

    fn encode(&mut self, new: &NewNode) -> Result<Rope> {
        let mut fields = names(node::INPUT, &new.inputs, self.plan, self.model);
        fields.append(names(node::OUTPUT, &new.outputs, self.plan, self.model));
        if !new.name.is_empty() {
            fields.append(string(node::NAME, new.name.as_bytes()));
        }
        fields.append(operator_fields(&new.operator));
        for attribute in &new.attributes {
            fields.append(delimited(node::ATTRIBUTE, encoded(attribute)));
        }
        match new.rest {
            Rest::None => {}
            Rest::Encoded(ref rest) => fields.append(rest.clone()),
            Rest::NotesOf(id) => {
                let message = self.listings[&self.model.node(id).graph().id()]
                    .node(id)
                    .payload;
                for field in self
                    .patches
                    .fields_numbered(&[message], &[node::METADATA])?
                {
                    fields.append(self.patches.patched(field)?);
                }
            }
        }
        Ok(fields)
    }

    fn weights(&mut self) -> Result<()> {
        for source in self.contents.sources(self.model) {
            let fields = &self.listings[&source.id()].initializers;
            let kept = &self.contents.weights;
            self.keep_if(fields, source.initializers(), |id| kept.contains(id))?;
        }
        for weight in &self.contents.added_weights {
            let fields = self.added_weight(weight)?;
            self.fields.append(delimited(graph::INITIALIZER, fields));
        }
        Ok(())
    }

    fn added_weight(&mut self, weight: &NewWeight) -> Result<Rope> {
        let mut fields = string(tensor::NAME, self.plan.spell(weight.value, self.model));
        match &weight.data {
            WeightData::Encoded(data) => fields.append(data.clone()),
            &WeightData::Moved(id) => {
                for field in self.patches.fields(self.model.tensor(id).origin())? {
                    if field.number != tensor::NAME {
                        fields.append(self.patches.patched(field)?);
                    }
                }
            }
        }
        Ok(fields)
    }

    fn old_interface(&mut self) -> Result<()> {
        let source = &self.listings[&self.contents.source];
        let graph = self.model.graph(self.contents.source);
        let changes = &self.contents.ports;
        let is_input = |id: &ValueId| !changes.dropped_inputs.contains(id);
        self.keep_if(&source.inputs, graph.formal_inputs(), is_input)?;
        let is_output = |id: &ValueId| !changes.dropped_outputs.contains(id);
        self.keep_if(&source.outputs, graph.outputs(), is_output)?;
        for port in &changes.added_outputs {
            let fields = self.port(port, None)?;
            self.fields.append(delimited(graph::OUTPUT, fields));
        }
        Ok(())
    }

    fn new_interface(&mut self, interface: &Interface) -> Result<()> {
        let mut declarations = HashMap::new();
        for source in self.contents.sources(self.model) {
            let listing = &self.listings[&source.id()];
            let lists = [&listing.value_infos, &listing.outputs, &listing.inputs];
            for &field in lists.into_iter().flatten() {
                declarations.insert(self.patches.string_in(field, value_info::NAME)?, field);
            }
        }
        for (number, ports) in [
            (graph::INPUT, &interface.inputs),
            (graph::OUTPUT, &interface.outputs),
        ] {
            for port in ports {
                let name = self.model.value(port.value).name_bytes();
                let fields = self.port(port, declarations.get(name).copied())?;
                self.fields.append(delimited(number, fields));
            }
        }
        // The checker wants a name.
        if self.model.graph(self.contents.source).name().is_empty() {
            self.fields.append(string(graph::NAME, b"part"));
        }
        Ok(())
    }

    /// A port keeps the notes of the value's `old` declaration.
    fn port(&mut self, port: &Port, old: Option<Field>) -> Result<Rope> {
        let mut old_type = None;
        let mut notes = Rope::default();
        if let Some(old) = old {
            old_type = self.patches.decode::<proto::ValueInfo>(old)?.r#type;
            for field in self.patches.fields(&[old.delimited()?])? {
                if ![value_info::NAME, value_info::TYPE].contains(&field.number) {
                    notes.append(self.patches.patched(field)?);
                }
            }
        }
        let declared = types::encode_like(&port.declared, old_type.unwrap_or_default());
        let mut fields = encoded(&proto::ValueInfo {
            name: Some(self.plan.spell(Wire::Old(port.value), self.model).into()),
            r#type: Some(declared),
            ..Default::default()
        });
        fields.append(notes);
        Ok(fields)
    }

    /// The old names of what the graph still defines, other than by a new input.
    fn defined(&self, members: &[Member<'a>]) -> HashSet<&'a [u8]> {
        let contents = self.contents;
        let mut wires: Vec<_> = contents.added_weights.iter().map(|new| new.value).collect();
        for member in members {
            match member {
                Member::Old(node) => wires.extend(self.plan.outputs(*node)),
                Member::Added(node) => wires.extend(&node.outputs),
            }
        }
        let mut values: Vec<_> = wires.into_iter().filter_map(Wire::old).collect();
        values.extend(&contents.weights);
        if contents.interface.is_none() {
            let inputs = self.model.graph(contents.source).formal_inputs();
            values.extend(inputs.map(Value::id));
        }
        let name = |value| self.model.value(value).name_bytes();
        values.into_iter().map(name).collect()
    }

    /// Keeps the declared types and the quantisation annotations of the values that are still
    /// there.
    fn declarations(&mut self, members: &[Member<'a>]) -> Result<()> {
        let mut listings = self.listings.values();
        if listings.all(|it| it.value_infos.is_empty() && it.annotations.is_empty()) {
            return Ok(());
        }
        let interface = self.contents.interface.as_ref();
        let name = |port: &Port| self.model.value(port.value).name_bytes();
        let mut inner = self.defined(members);
        let mut present = inner.clone();
        if let Some(Interface { inputs, outputs }) = interface {
            present.extend(inputs.iter().map(name));
            for output in outputs {
                inner.remove(name(output));
            }
        }
        // An output is declared as such.
        for port in &self.contents.ports.added_outputs {
            inner.remove(name(port));
        }
        for source in self.contents.sources(self.model) {
            let listing = &self.listings[&source.id()];
            let own: HashSet<_> = source.defined().map(Value::name_bytes).collect();
            // A graph that stays in its place may go on speaking of the values around it.
            let is_outside = |name: &[u8]| interface.is_none() && !own.contains(name);
            for field in &listing.value_infos {
                let name = self.patches.string_in(*field, value_info::NAME)?;
                if is_outside(&name) || own.contains(&*name) && inner.contains(&*name) {
                    self.keep([field])?;
                }
            }
            for field in &listing.annotations {
                let mut is_whole = true;
                for (holder, number) in annotation_names(self.patches, *field)? {
                    let name = self.patches.string_in(holder, number)?;
                    is_whole &= is_outside(&name) || present.contains(&*name);
                }
                self.keep(is_whole.then_some(field))?;
            }
        }
        Ok(())
    }
}
