//! What a rewrite changes in a model. Applying it patches the file's fields and reads the result as
//! a new model, so whatever the plan does not touch is carried over byte for byte, and no weight is
//! held in memory.

mod additions;
mod assemble;
mod ids;
pub mod listing;
mod mentions;
mod orphans;
mod patch;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

pub use additions::{NewNode, NewWeight, Operator, Rest, WeightData};
pub use ids::IdMap;
pub use patch::set_type;

use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::base::wire::Patches;
use crate::formats::onnx::encode::{self, NewAttribute};
use crate::formats::onnx::proto;
use crate::ir::{
    DType, Edited, Format, FunctionId, Graph, GraphId, Model, Node, NodeId, TensorId, Type, Value,
    ValueId,
};
use crate::weights::Array;

/// A value of the model, or one that the plan adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wire {
    Old(ValueId),
    Added(usize),
}

impl Wire {
    pub const SKIPPED: Self = Self::Old(ValueId::SKIPPED);

    pub fn old(self) -> Option<ValueId> {
        match self {
            Self::Old(id) => Some(id),
            Self::Added(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct NodeChange {
    pub operator: Option<Operator>,
    pub name: Option<String>,
    pub inputs: Option<Vec<Wire>>,
    pub outputs: Option<Vec<Wire>>,
    /// `None` removes one.
    pub attributes: BTreeMap<String, Option<proto::Attribute>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    Before(NodeId),
    After(NodeId),
    EndOf(GraphId),
}

/// An input or an output of a graph, with the type to declare for it.
#[derive(Clone, Debug)]
pub struct Port {
    pub value: ValueId,
    pub declared: Type,
}

#[derive(Clone, Debug)]
pub struct Interface {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// Changes to an interface that is otherwise kept.
#[derive(Clone, Debug, Default)]
pub struct PortChanges {
    pub dropped_inputs: HashSet<ValueId>,
    pub dropped_outputs: HashSet<ValueId>,
    pub added_outputs: Vec<Port>,
}

/// What a graph is put together from. The nodes and weights may come from several graphs.
#[derive(Clone, Debug)]
pub struct Contents {
    /// The graph whose name and notes it takes.
    pub source: GraphId,
    pub nodes: Vec<NodeId>,
    pub weights: HashSet<ValueId>,
    /// `None` keeps the source's.
    pub interface: Option<Interface>,
    pub ports: PortChanges,
    pub added_weights: Vec<NewWeight>,
}

impl Contents {
    fn of(graph: Graph<'_>) -> Self {
        Self {
            source: graph.id(),
            nodes: graph.nodes().map(Node::id).collect(),
            weights: graph.initializers().map(Value::id).collect(),
            interface: None,
            ports: PortChanges::default(),
            added_weights: Vec::new(),
        }
    }
}

/// All that is kept of what lies beside the main graph.
#[derive(Clone, Debug)]
pub struct Dependencies {
    pub functions: HashSet<FunctionId>,
    pub domains: HashSet<String>,
}

/// One node of a rewritten graph.
#[derive(Clone, Copy)]
enum Member<'a> {
    Old(Node<'a>),
    Added(&'a NewNode),
}

/// Changes to one model, by its ids. A plan checks nothing: whoever fills it in keeps the
/// graph sound.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    nodes: BTreeMap<NodeId, NodeChange>,
    names: HashMap<ValueId, String>,
    /// The new dims and data.
    tensors: BTreeMap<TensorId, proto::Tensor>,
    /// The graphs that are put together anew.
    graphs: BTreeMap<GraphId, Contents>,
    removed: HashSet<NodeId>,
    added: BTreeMap<Position, Vec<NewNode>>,
    added_names: Vec<String>,
    dependencies: Option<Dependencies>,
    /// The values whose declarations get another element type.
    retyped: BTreeMap<ValueId, DType>,
    ir_version: Option<i64>,
    /// The new version of each of these domains, in the model and in its functions.
    imports: BTreeMap<String, i64>,
    /// The domains that the model must import, at this version unless it has another.
    required_imports: BTreeMap<String, Operator>,
    /// Values whose declared types no longer hold, beyond those that the changes imply.
    stale: Vec<ValueId>,
    /// The changes leave every value with the type that it had.
    keeps_declarations: bool,
}

pub struct Rewritten {
    pub model: Model,
    pub ids: IdMap,
}

pub fn require_format(model: &Model) -> Result<()> {
    match model.format() {
        Format::Onnx => Ok(()),
        other => Err(Error::unsupported(format!(
            "only ONNX models can be edited and written, and this one's format is {}",
            other.name()
        ))),
    }
}

/// Patches also need the file to be as it was.
pub fn require_onnx(model: &Model) -> Result<()> {
    require_format(model)?;
    model.source.check_unchanged()
}

impl Plan {
    /// The name must be free in the graph that will hold the value, and in those around and inside
    /// it.
    pub fn add_value(&mut self, name: impl Into<String>) -> Wire {
        self.added_names.push(name.into());
        Wire::Added(self.added_names.len() - 1)
    }

    pub fn add_node(&mut self, model: &Model, position: Position, node: NewNode) {
        self.contents(position.graph(model));
        self.added.entry(position).or_default().push(node);
    }

    /// Removes a node and its subgraphs. What reads its results must be rewired, unless a new node
    /// takes them over.
    pub fn remove_node(&mut self, node: Node<'_>) {
        self.contents(node.graph());
        self.removed.insert(node.id());
    }

    pub fn removes(&self, node: NodeId) -> bool {
        self.removed.contains(&node)
    }

    pub fn add_weight(&mut self, graph: Graph<'_>, weight: NewWeight) {
        self.contents(graph).added_weights.push(weight);
    }

    /// Makes `value` a weight of its graph. Nothing else may define it any more.
    pub fn store(&mut self, value: Value<'_>, data: WeightData) {
        let (graph, value) = (value.graph(), Wire::Old(value.id()));
        self.add_weight(graph, NewWeight { value, data });
    }

    pub fn set_output(&mut self, node: Node<'_>, slot: usize, value: Wire) {
        let mut outputs = self.outputs(node);
        outputs[slot] = value;
        self.change(node).outputs = Some(outputs);
    }

    /// Passes the inputs of all changed and added nodes through `map`.
    pub fn map_inputs(&mut self, map: impl Fn(Wire) -> Wire) {
        let changes = self.nodes.values_mut();
        let changed = changes.filter_map(|change| change.inputs.as_mut());
        let added = self.added.values_mut().flatten();
        for wire in changed.chain(added.map(|node| &mut node.inputs)).flatten() {
            *wire = map(*wire);
        }
    }

    pub fn retype(&mut self, port: ValueId, dtype: DType) {
        self.retyped.insert(port, dtype);
    }

    /// From version 4 on, a weight that is listed as an input is a default, so none stays listed.
    pub fn set_ir_version(&mut self, model: &Model, version: i64) {
        self.ir_version = Some(version);
        if model.lists_weights_as_inputs() {
            for graph in model
                .graphs()
                .filter(|graph| graph.initializers().len() > 0)
            {
                let weights = graph.initializers().map(Value::id);
                self.contents(graph).ports.dropped_inputs.extend(weights);
            }
        }
    }

    pub fn set_import(&mut self, domain: &str, version: i64) {
        self.imports.insert(domain.into(), version);
    }

    pub fn require_import(&mut self, operator: Operator) {
        self.required_imports
            .insert(operator.domain.clone(), operator);
    }

    /// How many of the model's nodes are changed or removed.
    pub fn changed_nodes(&self) -> usize {
        let changed = self
            .nodes
            .keys()
            .filter(|node| !self.removed.contains(*node));
        changed.count() + self.removed.len()
    }

    pub fn mark_stale(&mut self, value: ValueId) {
        self.stale.push(value);
    }

    pub fn keep_declarations(&mut self) {
        self.keeps_declarations = true;
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
            && self.names.is_empty()
            && self.tensors.is_empty()
            && self.graphs.is_empty()
            && self.dependencies.is_none()
            && self.retyped.is_empty()
            && self.ir_version.is_none()
            && self.imports.is_empty()
    }

    fn outputs(&self, node: Node<'_>) -> Vec<Wire> {
        let changed = self
            .change_of(node)
            .and_then(|change| change.outputs.clone());
        changed.unwrap_or_else(|| node.output_ids().iter().copied().map(Wire::Old).collect())
    }
}

impl Position {
    fn graph(self, model: &Model) -> Graph<'_> {
        match self {
            Self::Before(node) | Self::After(node) => model.node(node).graph(),
            Self::EndOf(graph) => model.graph(graph),
        }
    }
}

impl Plan {
    pub fn change(&mut self, node: Node<'_>) -> &mut NodeChange {
        self.nodes.entry(node.id()).or_default()
    }

    pub fn set_attribute(&mut self, node: Node<'_>, name: &str, value: NewAttribute) {
        let attributes = &mut self.change(node).attributes;
        attributes.insert(name.into(), Some(value.named(name)));
    }

    pub fn remove_attribute(&mut self, node: Node<'_>, name: &str) {
        self.change(node).attributes.insert(name.into(), None);
    }

    /// Skipped inputs at the end are left out.
    pub fn set_input(&mut self, node: Node<'_>, slot: usize, value: Wire) {
        let mut inputs = self.inputs(node);
        inputs.resize(inputs.len().max(slot + 1), Wire::SKIPPED);
        inputs[slot] = value;
        while inputs.pop_if(|last| *last == Wire::SKIPPED).is_some() {}
        self.change(node).inputs = Some(inputs);
    }

    pub fn rename(&mut self, value: ValueId, name: impl Into<String>) {
        self.names.insert(value, name.into());
    }

    pub fn set_tensor(&mut self, tensor: TensorId, array: &Array) {
        // The tensor keeps its own field for the type.
        let data = proto::Tensor {
            data_type: None,
            ..encode::tensor(array)
        };
        self.tensors.insert(tensor, data);
    }

    pub fn contents(&mut self, graph: Graph<'_>) -> &mut Contents {
        self.graphs
            .entry(graph.id())
            .or_insert_with(|| Contents::of(graph))
    }

    /// Also drops what the model holds for training.
    pub fn keep_only(&mut self, dependencies: Dependencies) {
        self.dependencies = Some(dependencies);
    }

    pub fn change_of(&self, node: Node<'_>) -> Option<&NodeChange> {
        self.nodes.get(&node.id())
    }

    /// What the value will be called.
    pub fn name<'a>(&'a self, value: Value<'a>) -> &'a str {
        self.names
            .get(&value.id())
            .map_or(value.name(), String::as_str)
    }

    /// What the node will read.
    pub fn inputs(&self, node: Node<'_>) -> Vec<Wire> {
        let changed = self
            .change_of(node)
            .and_then(|change| change.inputs.clone());
        changed.unwrap_or_else(|| node.input_ids().iter().copied().map(Wire::Old).collect())
    }

    /// The new model, which knows which of its declared types have gone stale.
    pub fn apply(&self, model: &Model) -> Result<Rewritten> {
        let mut new = self.apply_traced(model, Patches::new(&model.source))?;
        new.model.edited = self.staleness(model, &new.ids);
        Ok(new)
    }

    /// As [`apply_over`](Self::apply_over), with the map to the new model's ids.
    pub fn apply_traced<'a>(&'a self, old: &'a Model, patches: Patches<'a>) -> Result<Rewritten> {
        let model = self.apply_over(old, patches)?;
        let ids = IdMap::trace(self, old, &model);
        Ok(Rewritten { model, ids })
    }

    /// The new model, with some patches of the caller's too.
    pub fn apply_over<'a>(&'a self, model: &'a Model, mut patches: Patches<'a>) -> Result<Model> {
        require_onnx(model)?;
        patch::fields(self, model, &mut patches)?;
        // Inner graphs come first, since moving a node takes its subgraphs as they are by then.
        for &graph in self.graphs.keys().rev() {
            assemble::graph(self, model.graph(graph), &mut patches)?;
        }
        let source = Source::spliced(&model.source, patches.finish()?);
        crate::formats::read(source, model.external.clone(), &|_| {})
    }

    fn staleness(&self, model: &Model, ids: &IdMap) -> Edited {
        let mut values = Vec::new();
        if !self.keeps_declarations {
            for &node in self.nodes.keys() {
                values.extend(model.node(node).writes().map(Value::id));
            }
            for (value, tensor) in model.weights() {
                if self.tensors.contains_key(&tensor.id()) {
                    values.push(value.id());
                }
            }
            let taken_over = self.added.values().flatten().flat_map(|node| &node.outputs);
            values.extend(taken_over.filter_map(|wire| wire.old()));
        }
        values.extend(self.stale.iter().chain(&model.edited.values));
        let rewires =
            self.nodes.values().any(|change| change.inputs.is_some()) || !self.added.is_empty();
        Edited {
            values: values.iter().filter_map(|&old| ids.value(old)).collect(),
            rewired: rewires || model.edited.rewired,
        }
    }

    /// A name as the new file spells it.
    pub fn spell<'a>(&'a self, wire: Wire, model: &'a Model) -> &'a [u8] {
        match wire {
            Wire::Old(id) => self
                .names
                .get(&id)
                .map_or(model.value(id).name_bytes(), String::as_bytes),
            Wire::Added(index) => self.added_names[index].as_bytes(),
        }
    }

    /// The nodes that `graph` will have.
    fn members<'a>(&'a self, graph: Graph<'a>) -> Vec<Member<'a>> {
        let Some(contents) = self.graphs.get(&graph.id()) else {
            return graph.nodes().map(Member::Old).collect();
        };
        let added_at = |position| {
            let nodes = self.added.get(&position).into_iter().flatten();
            nodes.map(Member::Added)
        };
        let mut members = Vec::new();
        for &node in &contents.nodes {
            members.extend(added_at(Position::Before(node)));
            if !self.removed.contains(&node) {
                members.push(Member::Old(graph.model.node(node)));
            }
            members.extend(added_at(Position::After(node)));
        }
        members.extend(added_at(Position::EndOf(graph.id())));
        members
    }

    /// The weights that `graph` will have, outermost first.
    fn weights<'a>(&self, graph: Graph<'a>) -> Vec<Value<'a>> {
        let Some(contents) = self.graphs.get(&graph.id()) else {
            return graph.initializers().collect();
        };
        let sources = contents.sources(graph.model).into_iter();
        let all = sources.flat_map(Graph::initializers);
        all.filter(|weight| contents.weights.contains(&weight.id()))
            .collect()
    }
}

impl Contents {
    /// The graphs that it takes from, outermost first.
    fn sources<'m>(&self, model: &'m Model) -> Vec<Graph<'m>> {
        let mut values: Vec<_> = self.weights.iter().copied().collect();
        if let Some(Interface { inputs, outputs }) = &self.interface {
            values.extend(inputs.iter().chain(outputs).map(|port| port.value));
        }
        let mut graphs = std::collections::BTreeSet::from([self.source]);
        graphs.extend(self.nodes.iter().map(|&node| model.node(node).graph().id()));
        graphs.extend(values.iter().map(|&value| model.value(value).graph().id()));
        graphs.into_iter().map(|graph| model.graph(graph)).collect()
    }
}
