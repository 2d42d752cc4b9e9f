//! Nodes and their ports.

use std::borrow::Cow;
use std::ops::Range;

use super::names::NamePrefix;
use super::{
    Attribute, Function, Graph, GraphId, NodeId, Operator, OperatorId, Value, ValueId, handle,
};
use crate::ops::{Op, Ports, Property, Standard};

pub struct NodeData {
    pub name: NamePrefix,
    pub operator: OperatorId,
    pub graph: GraphId,
    /// The inputs are `slots[0]..slots[1]`, and the outputs follow up to `slots[2]`.
    pub slots: [u32; 3],
    pub attributes: Range<u32>,
}

handle! {
    /// One use of an operator.
    ///
    /// ```
    /// # let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
    /// let conv = model.main_graph().nodes().find(|node| node.op_type() == "Conv").unwrap();
    /// assert_eq!(conv.label(), "/encoder/layer.0/conv/Conv");
    /// let ports: Vec<_> = conv.inputs().filter_map(|port| port.name()).collect();
    /// assert_eq!(ports, ["X", "W", "B"]);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    Node, NodeId, nodes, NodeData
}

/// One argument or result of a node.
#[derive(Clone, Copy, Debug)]
pub struct Port<'m> {
    name: Option<&'m str>,
    value: Value<'m>,
}

impl<'m> Port<'m> {
    /// The formal parameter's name, if the operator is known. The arguments of a variadic parameter
    /// share one.
    pub fn name(self) -> Option<&'m str> {
        self.name
    }

    /// The value. A skipped optional has the kind [`Skipped`](super::ValueKind::Skipped).
    pub fn value(self) -> Value<'m> {
        self.value
    }
}

impl<'m> Node<'m> {
    /// The name in the file, which may be empty or shared with another node.
    pub fn name(self) -> &'m str {
        self.model.names.stem(self.data().name)
    }

    /// A text that is unique in the node's graph: its name, else its operator, with a counter on
    /// repeats.
    pub fn label(self) -> &'m str {
        self.model.labels().node(self.id).unwrap_or(self.name())
    }

    /// The operator's name.
    pub fn op_type(self) -> &'m str {
        self.model.text(self.operator().op_type)
    }

    /// The operator's domain; `""` for standard ONNX, however the file spells it.
    pub fn domain(self) -> &'m str {
        self.model.text(self.operator().domain)
    }

    /// The imported version of the node's domain.
    pub fn opset(self) -> Option<i64> {
        self.operator().opset
    }

    /// The local function that the node calls.
    pub fn function(self) -> Option<Function<'m>> {
        self.operator().function.map(|id| self.model.function(id))
    }

    /// The graph that the node is in.
    pub fn graph(self) -> Graph<'m> {
        self.model.graph(self.data().graph)
    }

    /// The arguments, by position.
    pub fn inputs(self) -> impl ExactSizeIterator<Item = Port<'m>> {
        let signature = self.operator().signature.as_ref();
        self.ports(self.input_ids(), signature.map(|known| &known.inputs))
    }

    /// The input at `slot`, unless the node leaves it out.
    #[inline]
    pub(crate) fn input_at(self, slot: usize) -> Option<Value<'m>> {
        self.inputs()
            .nth(slot)
            .map(|port| port.value())
            .filter(|value| !value.is_skipped())
    }

    /// The results, by position.
    pub fn outputs(self) -> impl ExactSizeIterator<Item = Port<'m>> {
        let signature = self.operator().signature.as_ref();
        self.ports(self.output_ids(), signature.map(|known| &known.outputs))
    }

    /// The names of the input ports, each once, including those with no argument.
    ///
    /// ```
    /// # let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
    /// let conv = model.main_graph().nodes().find(|node| node.op_type() == "Conv").unwrap();
    /// assert_eq!(conv.input_names().collect::<Vec<_>>(), ["X", "W", "B"]);
    /// assert_eq!(conv.input("W").next().unwrap().name(), "encoder.layer.0.weight");
    /// assert!(conv.has_attribute("pads") && conv.attribute_at(0).unwrap().value().type_name() == "ints");
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn input_names(self) -> impl Iterator<Item = &'m str> {
        self.operator()
            .signature
            .iter()
            .flat_map(|signature| signature.inputs.distinct())
    }

    /// The names of the output ports, each once, including those with no result.
    pub fn output_names(self) -> impl Iterator<Item = &'m str> {
        self.operator()
            .signature
            .iter()
            .flat_map(|signature| signature.outputs.distinct())
    }

    /// The arguments of the input port with this name: none, one or many.
    pub fn input(self, port: &str) -> impl Iterator<Item = Value<'m>> {
        self.inputs()
            .filter(move |slot| slot.name == Some(port) && !slot.value.is_skipped())
            .map(Port::value)
    }

    /// The results of the output port with this name: none, one or many.
    pub fn output(self, port: &str) -> impl Iterator<Item = Value<'m>> {
        self.outputs()
            .filter(move |slot| slot.name == Some(port) && !slot.value.is_skipped())
            .map(Port::value)
    }

    /// The kernel or provider that the file has chosen to run the node, in words.
    pub fn kernel(self) -> Option<&'m str> {
        self.model
            .kernels
            .get(&self.id)
            .map(|&name| self.model.text(name))
    }

    /// Whether the file gives an attribute with this name.
    pub fn has_attribute(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// The attribute at this position.
    pub fn attribute_at(self, index: usize) -> Option<Attribute<'m>> {
        self.attributes().nth(index)
    }

    /// The attributes that the file gives.
    pub fn attributes(self) -> impl DoubleEndedIterator<Item = Attribute<'m>> + ExactSizeIterator {
        self.model.attribute_range(&self.data().attributes)
    }

    /// The attribute with this name.
    pub fn attribute(self, name: &str) -> Option<Attribute<'m>> {
        self.attributes().find(|attribute| attribute.name() == name)
    }

    /// The graphs in the node's attributes, in file order.
    pub fn subgraphs(self) -> impl DoubleEndedIterator<Item = Graph<'m>> {
        self.attributes()
            .flat_map(|attribute| attribute.data.value.graphs())
            .map(|&id| self.model.graph(id))
    }

    /// The operator's name, with the domain in front unless that is the standard one.
    pub(crate) fn qualified_op(self) -> Cow<'m, str> {
        match self.domain() {
            "" => self.op_type().into(),
            domain => format!("{domain}.{}", self.op_type()).into(),
        }
    }

    /// The defaults of the attributes that the file leaves out.
    pub(crate) fn omitted_defaults(self) -> impl Iterator<Item = &'m (String, String)> {
        let defaults = self
            .operator()
            .signature
            .iter()
            .flat_map(|signature| &signature.defaults);
        defaults.filter(move |(name, _)| self.attribute(name).is_none())
    }

    /// Everything that the node needs: its arguments, and what its subgraphs capture.
    pub(crate) fn reads(self) -> impl Iterator<Item = Value<'m>> {
        let arguments = self.input_ids().iter().map(|&id| self.model.value(id));
        arguments
            .chain(self.subgraphs().flat_map(Graph::captures))
            .filter(|value| !value.is_skipped())
    }

    /// The results that are not skipped.
    pub(crate) fn writes(self) -> impl Iterator<Item = Value<'m>> {
        self.output_ids()
            .iter()
            .map(|&id| self.model.value(id))
            .filter(|value| !value.is_skipped())
    }

    /// The nodes that read its results, once for each read.
    pub(crate) fn successors(self) -> impl Iterator<Item = Node<'m>> {
        let uses = self.writes().flat_map(Value::consumers);
        uses.map(|(consumer, _)| consumer)
    }

    #[inline]
    pub(crate) fn operator(self) -> &'m Operator {
        &self.model.operators[self.operator_index()]
    }

    /// What is known about the node's operator.
    #[inline]
    pub(crate) fn op(self) -> Op {
        self.operator().op
    }

    #[inline]
    pub(crate) fn standard(self) -> Option<Standard> {
        let operator = self.operator();
        if operator.function.is_some() {
            None
        } else {
            operator.standard
        }
    }

    #[inline(always)]
    pub(crate) fn is(self, wanted: Property) -> bool {
        self.op().has(wanted)
    }

    pub(crate) fn rule_domain(self) -> &'m str {
        self.model.rule_domain(self.operator())
    }

    pub(crate) fn operator_index(self) -> usize {
        self.data().operator as usize
    }

    pub(crate) fn input_ids(self) -> &'m [ValueId] {
        let [start, end, _] = self.data().slots;
        &self.model.slots[start as usize..end as usize]
    }

    pub(crate) fn output_ids(self) -> &'m [ValueId] {
        let [_, start, end] = self.data().slots;
        &self.model.slots[start as usize..end as usize]
    }

    fn ports(
        self,
        ids: &'m [ValueId],
        names: Option<&'m Ports>,
    ) -> impl ExactSizeIterator<Item = Port<'m>> {
        let port = move |(index, &id)| Port {
            name: names.and_then(|names| names.name(index)),
            value: self.model.value(id),
        };
        ids.iter().enumerate().map(port)
    }
}
