//! What a format reader fills in. Edges are given by name, and `resolve` turns them into ids.

use std::ops::Range;

use hashbrown::HashMap;

use super::graph::{FunctionData, GraphData};
use super::labels::UniqueNames;
use super::names::{Interner, NamePrefix, Names};
use super::node::NodeData;
use super::notes::{Note, Notes, Owner};
use super::{
    AttributeData, Format, FunctionId, GraphId, Model, Name, NodeId, Operator, OperatorId, Scales,
    Storage, StoredValue, TensorData, TensorId, Type,
};
use crate::base::external::ExternalStore;
use crate::base::source::Source;
use crate::ops::{Op, Ports, STANDARD, Signature, Standard};

/// The names that a graph lists.
#[derive(Default)]
pub struct Interface {
    pub inputs: Vec<Name>,
    pub outputs: Vec<Name>,
    pub initializers: Vec<TensorId>,
    /// The first type given for a name counts.
    pub declared: Vec<(Name, Type)>,
}

pub type NameList = smallvec::SmallVec<[Name; 4]>;

/// A node as a reader sees it.
#[derive(Default)]
pub struct NewNode<'a> {
    pub name: NamePrefix,
    pub operator: OperatorId,
    pub inputs: NameList,
    pub outputs: NameList,
    pub attributes: Vec<AttributeData>,
    pub notes: Vec<Note>,
    /// The tensor that a constant node returns.
    pub constant: Option<TensorId>,
    /// The kernel or provider that runs the node; empty if the file does not say.
    pub kernel: &'a str,
}

#[derive(Default)]
pub struct Builder {
    pub metadata: Vec<(String, String)>,
    pub opsets: Vec<(String, i64)>,
    /// Names are variables, which any number of nodes may write in turn.
    pub reassigns: bool,
    pub spells_out_domain: bool,
    pub scales: HashMap<TensorId, Scales>,
    pub origins: super::origins::MessageSpans,
    kernels: HashMap<NodeId, Name>,
    interner: Interner,
    pub(super) names: Names,
    operators: Vec<Operator>,
    pub(super) graphs: Vec<GraphData>,
    pub(super) interfaces: Vec<Interface>,
    pub(super) functions: Vec<FunctionData>,
    pub(super) nodes: Vec<NodeData>,
    pub notes: Notes,
    pub(super) constants: HashMap<NodeId, TensorId>,
    pub(super) slot_names: Vec<Name>,
    pub(super) attributes: Vec<AttributeData>,
    pub(super) tensors: Vec<TensorData>,
}

impl Builder {
    pub fn name(&mut self, bytes: &[u8]) -> Name {
        self.interner.intern(&mut self.names, bytes)
    }

    pub fn names(&mut self, list: &[Vec<u8>]) -> NameList {
        list.iter().map(|bytes| self.name(bytes)).collect()
    }

    /// Exporters name a node's output after it, so the two can share their text.
    pub fn node_name(&mut self, bytes: &[u8], outputs: &[Name]) -> NamePrefix {
        self.names
            .push_stem(bytes, outputs.first().copied().unwrap_or_default())
    }

    pub fn text(&self, name: Name) -> &str {
        self.names.get(name)
    }

    /// Adds the file's own pairs after the standard ones, which they must not pass for.
    pub fn add_own_metadata(&mut self, pairs: impl IntoIterator<Item = Note>) {
        let standard = self.metadata.len();
        for (key, value) in pairs {
            let clashes = key == "ir_version"
                || self.metadata[..standard]
                    .iter()
                    .any(|(taken, _)| *taken == key);
            let key = if clashes {
                format!("metadata_props.{key}")
            } else {
                key
            };
            self.metadata.push((key, value));
        }
    }

    /// The first graph to be started is the main one.
    pub fn start_graph(&mut self) -> GraphId {
        self.graphs.push(GraphData::default());
        self.interfaces.push(Interface::default());
        GraphId(self.graphs.len() as u32 - 1)
    }

    pub fn finish_graph(&mut self, graph: GraphId, name: &[u8], interface: Interface) {
        self.graphs[graph.index()].name = self.name(name);
        self.interfaces[graph.index()] = interface;
    }

    pub fn add_operator(&mut self, mut operator: Operator) -> OperatorId {
        operator.op = Op::find(
            operator.rule_domain(&self.names),
            self.text(operator.op_type),
        );
        if operator.rule_domain(&self.names) == STANDARD {
            operator.standard = Standard::named(self.text(operator.op_type));
        }
        self.operators.push(operator);
        self.operators.len() as u32 - 1
    }

    pub fn op(&self, operator: OperatorId) -> Op {
        self.operators[operator as usize].op
    }

    pub fn add_tensor(&mut self, tensor: TensorData) -> TensorId {
        self.tensors.push(tensor);
        TensorId(self.tensors.len() as u32 - 1)
    }

    /// The sparse tensor takes its name and type from `values`.
    pub fn add_sparse_tensor(
        &mut self,
        values: TensorId,
        indices: TensorId,
        dims: Vec<i64>,
    ) -> TensorId {
        let &TensorData { name, dtype, .. } = self.tensor(values);
        self.add_tensor(TensorData {
            name,
            dtype,
            dims: dims.into(),
            storage: Storage::Sparse { values, indices },
        })
    }

    pub fn tensor(&self, id: TensorId) -> &TensorData {
        &self.tensors[id.index()]
    }

    pub fn add_node(&mut self, graph: GraphId, node: NewNode<'_>) {
        let id = NodeId(self.nodes.len() as u32);
        let start = self.slot_names.len() as u32;
        self.slot_names.extend_from_slice(&node.inputs);
        self.slot_names.extend_from_slice(&node.outputs);
        self.adopt_subgraphs(id, &node.attributes);
        self.notes.add(Owner::Node(id), node.notes);
        if !node.kernel.is_empty() {
            let kernel = self.name(node.kernel.as_bytes());
            self.kernels.insert(id, kernel);
        }
        self.constants
            .extend(node.constant.map(|tensor| (id, tensor)));
        let attributes = self.add_attributes(node.attributes);
        self.nodes.push(NodeData {
            name: node.name,
            operator: node.operator,
            graph,
            slots: [
                start,
                start + node.inputs.len() as u32,
                self.slot_names.len() as u32,
            ],
            attributes,
        });
        self.graphs[graph.index()].nodes.push(id);
    }

    pub fn add_function(
        &mut self,
        [domain, name, overload]: [Name; 3],
        body: GraphId,
        defaults: Vec<AttributeData>,
    ) {
        let defaults = self.add_attributes(defaults);
        self.functions.push(FunctionData {
            domain,
            name,
            overload,
            body,
            defaults,
            values: 0..0,
        });
    }

    fn add_attributes(&mut self, attributes: Vec<AttributeData>) -> Range<u32> {
        let start = self.attributes.len() as u32;
        self.attributes.extend(attributes);
        start..self.attributes.len() as u32
    }

    fn adopt_subgraphs(&mut self, owner: NodeId, attributes: &[AttributeData]) {
        let mut roles = None;
        for attribute in attributes {
            for (index, graph) in attribute.value.graphs().iter().enumerate() {
                let role = match attribute.value {
                    StoredValue::Graph(_) => self.text(attribute.name).to_owned(),
                    _ => format!("{}[{index}]", self.text(attribute.name)),
                };
                let graph = &mut self.graphs[graph.index()];
                graph.owner = Some(owner);
                graph.role = self
                    .names
                    .push(&roles.get_or_insert_with(UniqueNames::default).unique(&role));
            }
        }
    }

    /// Points each call at its function, whose parameters then name the call's ports.
    fn link_calls(&mut self) {
        let mut functions = HashMap::new();
        for (index, function) in self.functions.iter().enumerate() {
            functions
                .entry([function.domain, function.name, function.overload])
                .or_insert(index);
        }
        for operator in &mut self.operators {
            let Some(&index) =
                functions.get(&[operator.domain, operator.op_type, operator.overload])
            else {
                continue;
            };
            let interface = &self.interfaces[self.functions[index].body.index()];
            let ports = |names: &[Name]| Ports {
                names: names
                    .iter()
                    .map(|&name| self.names.get(name).to_owned())
                    .collect(),
                ..Ports::default()
            };
            operator.function = Some(FunctionId(index as u32));
            operator.signature = Some(Signature {
                inputs: ports(&interface.inputs),
                outputs: ports(&interface.outputs),
                ..Signature::default()
            });
        }
    }

    pub fn finish(mut self, format: Format, source: Source, external: ExternalStore) -> Model {
        self.interner = Interner::default();
        self.link_calls();
        let (values, slots) = super::resolve::resolve(&mut self);
        Model {
            format,
            source: source.into(),
            origins: self.origins,
            edited: super::Edited::default(),
            external,
            metadata: self.metadata,
            opsets: self.opsets,
            names: self.names,
            operators: self.operators,
            graphs: self.graphs,
            functions: self.functions,
            nodes: self.nodes,
            notes: self.notes,
            slots,
            attributes: self.attributes,
            values,
            tensors: self.tensors,
            uses: Default::default(),
            labels: Default::default(),
            lookup: Default::default(),
            reassigns: self.reassigns,
            spells_out_domain: self.spells_out_domain,
            scales: self.scales,
            kernels: self.kernels,
        }
    }
}
