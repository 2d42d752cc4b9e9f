//! Graphs, functions and nodes.

use super::numbers::graph::{INITIALIZER, NODE, SPARSE_INITIALIZER, VALUE_INFO};
use super::numbers::{function, node};
use super::{Decoder, entries, notes, proto, types};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::text::decode;
use crate::formats::MAX_SUBGRAPH_DEPTH;
use crate::ir::builder::{Interface, NewNode};
use crate::ir::{GraphId, Name, Owner, Type};
use crate::ops::Property;

impl Decoder<'_> {
    /// A message that occurs more than once is merged, so a graph may come in several parts.
    pub(super) fn graph(&mut self, parts: &[Span]) -> Result<GraphId> {
        if self.depth > MAX_SUBGRAPH_DEPTH {
            return Err(Error::limit(format!(
                "subgraphs are nested more than {MAX_SUBGRAPH_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let id = self.builder.start_graph();
        self.builder.origins.add_graph(parts);
        let mut graph = proto::Graph::default();
        let mut interface = Interface::default();
        let mut inner_types = Vec::new();
        for mut rest in parts.iter().copied() {
            let held = [NODE, INITIALIZER, VALUE_INFO, SPARSE_INITIALIZER];
            while let Some(field) = self.reader.next_held(&mut rest, &held, &mut graph)? {
                let span = field.delimited()?;
                match field.number {
                    NODE => self.node(id, span)?,
                    INITIALIZER => interface.initializers.push(self.tensor(&[span])?),
                    SPARSE_INITIALIZER => interface.initializers.push(self.sparse_tensor(&[span])?),
                    _ => {
                        let mut info = proto::ValueInfo::default();
                        self.reader.merge(span, &mut info)?;
                        self.declare(id, &info, &mut inner_types);
                    }
                }
                // Once in each mebibyte.
                if field.start >> 20 != span.end >> 20 {
                    (self.progress)(span.end);
                }
            }
        }
        let mut declare = |info| self.declare(id, info, &mut interface.declared);
        interface.inputs = graph.input.iter().map(&mut declare).collect();
        interface.outputs = graph.output.iter().map(declare).collect();
        interface.declared.append(&mut inner_types);
        let notes = notes(graph.doc_string(), &graph.metadata_props);
        self.builder.notes.add(Owner::Graph(id), notes);
        for annotation in &graph.quantization_annotation {
            let value = Owner::Value(id, self.builder.name(annotation.tensor_name()));
            let pairs = entries(&annotation.quant_parameter_tensor_names);
            let notes = pairs.map(|(key, name)| (format!("quantization.{key}"), name));
            self.builder.notes.add(value, notes);
        }
        self.builder.finish_graph(id, graph.name(), interface);
        self.depth -= 1;
        Ok(id)
    }

    pub(super) fn function(&mut self, span: Span) -> Result<()> {
        let mut rest = span;
        let mut function = proto::Function::default();
        let mut nodes = Vec::new();
        let mut defaults = Vec::new();
        let held = [function::NODE, function::DEFAULT];
        while let Some(field) = self.reader.next_held(&mut rest, &held, &mut function)? {
            match field.number {
                function::NODE => nodes.push(field.delimited()?),
                _ => defaults.push(field.delimited()?),
            }
        }
        let overridden: hashbrown::HashSet<_> = function
            .opset_import
            .iter()
            .map(|opset| self.builder.name(super::standardised(opset.domain())))
            .collect();
        let outer: Vec<_> = overridden
            .iter()
            .map(|&domain| (domain, self.opsets.get(&domain).copied()))
            .collect();
        self.import(&function.opset_import);
        self.function_imports = Some(overridden);

        let body = self.builder.start_graph();
        self.builder.origins.add_graph(&[span]);
        nodes
            .into_iter()
            .try_for_each(|span| self.node(body, span))?;
        let defaults = defaults.into_iter().map(|span| self.attribute(span));
        let defaults = defaults.collect::<Result<_>>()?;
        let mut names =
            |names: &[Vec<u8>]| names.iter().map(|name| self.builder.name(name)).collect();
        let mut interface = Interface {
            inputs: names(&function.input),
            outputs: names(&function.output),
            ..Interface::default()
        };
        for info in &function.value_info {
            self.declare(body, info, &mut interface.declared);
        }
        let notes = notes(function.doc_string(), &function.metadata_props);
        self.builder.notes.add(Owner::Graph(body), notes);
        self.builder.finish_graph(body, function.name(), interface);
        let key = self.operator_key(function.domain(), function.name(), function.overload());
        self.builder.add_function(key, body, defaults);

        for (domain, version) in outer {
            match version {
                Some(version) => self.opsets.insert(domain, version),
                None => self.opsets.remove(&domain),
            };
        }
        Ok(())
    }

    fn declare(
        &mut self,
        graph: GraphId,
        info: &proto::ValueInfo,
        declared: &mut Vec<(Name, Type)>,
    ) -> Name {
        let name = self.builder.name(info.name());
        let notes = notes(info.doc_string(), &info.metadata_props);
        self.builder.notes.add(Owner::Value(graph, name), notes);
        match types::convert(info.r#type.as_ref()) {
            Type::Unknown => {}
            known => declared.push((name, known)),
        }
        name
    }

    fn node(&mut self, graph: GraphId, mut rest: Span) -> Result<()> {
        let mut new = NewNode::default();
        let [mut domain, mut op_type, mut overload] = [Name::EMPTY; 3];
        while let Some(field) = self.reader.field(&mut rest)? {
            match field.number {
                node::INPUT => new.inputs.push(self.name(field)?),
                node::OUTPUT => new.outputs.push(self.name(field)?),
                node::NAME => {
                    let name = self.reader.string(field)?;
                    new.name = self.builder.node_name(name, &new.outputs);
                }
                node::OP_TYPE => op_type = self.name(field)?,
                node::DOMAIN => {
                    let written = self.reader.string(field)?;
                    let standard = super::standardised(written);
                    self.builder.spells_out_domain |= standard != written;
                    domain = self.builder.name(standard);
                }
                node::OVERLOAD => overload = self.name(field)?,
                node::ATTRIBUTE => new.attributes.push(self.attribute(field.delimited()?)?),
                node::DOC if field.payload.len() > 0 => new
                    .notes
                    .push(("doc".into(), decode(self.reader.string(field)?).into())),
                node::METADATA => {
                    let mut entry = proto::Entry::default();
                    self.reader.merge(field.delimited()?, &mut entry)?;
                    new.notes.extend(entries(&[entry]));
                }
                _ => {}
            }
        }
        new.operator = self.operator([domain, op_type, overload]);
        if self.builder.op(new.operator).has(Property::Constant) {
            let mut attributes = new.attributes.iter();
            new.constant = attributes.find_map(|attribute| self.constant(&attribute.value));
        }
        self.builder.add_node(graph, new);
        Ok(())
    }
}
