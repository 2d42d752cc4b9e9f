//! Graphs and local functions.

use std::ops::Range;

use super::{
    Attribute, FunctionId, GraphId, Name, Node, NodeId, Value, ValueId, ValueKind, Walk, handle,
};

#[derive(Default)]
pub struct GraphData {
    pub name: Name,
    pub owner: Option<NodeId>,
    /// The owner's attribute that holds it: `body`, `branches[1]`.
    pub role: Name,
    pub function: Option<FunctionId>,
    pub nodes: Vec<NodeId>,
    pub inputs: Vec<ValueId>,
    pub outputs: Vec<ValueId>,
    pub initializers: Vec<ValueId>,
    pub captures: Vec<ValueId>,
    /// Some node reads a value before the node that writes it.
    pub unsorted: bool,
}

pub struct FunctionData {
    pub domain: Name,
    pub name: Name,
    pub overload: Name,
    pub body: GraphId,
    pub defaults: Range<u32>,
    /// The values of the body and its subgraphs have consecutive ids.
    pub values: Range<u32>,
}

handle! {
    /// The main graph, a subgraph or the body of a function.
    ///
    /// ```
    /// # let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
    /// let graph = model.main_graph();
    /// let inputs: Vec<_> = graph.inputs().map(|input| input.name()).collect();
    /// assert_eq!(inputs, ["tokens", "smooth"]);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    Graph, GraphId, graphs, GraphData
}

impl<'m> Graph<'m> {
    /// The name in the file, which may be empty.
    pub fn name(self) -> &'m str {
        self.model.text(self.data().name)
    }

    /// `""` for the main graph, else a text that no other graph has, such as
    /// `If>then_branch>Loop>body`.
    pub fn path(self) -> String {
        let escaped = |part: &str| part.replace('\\', "\\\\").replace('>', "\\>");
        match (self.owner(), self.function()) {
            (Some(owner), _) => {
                let outer = owner.graph().path();
                let separator = if outer.is_empty() { "" } else { ">" };
                format!(
                    "{outer}{separator}{}>{}",
                    escaped(owner.label()),
                    escaped(self.role())
                )
            }
            (None, Some(function)) => escaped(function.label()),
            (None, None) => String::new(),
        }
    }

    /// The node that holds this subgraph.
    pub fn owner(self) -> Option<Node<'m>> {
        self.data().owner.map(|id| self.model.node(id))
    }

    /// The function that this graph is the body of, or is nested in.
    pub fn function(self) -> Option<Function<'m>> {
        self.data().function.map(|id| self.model.function(id))
    }

    /// The graph's own nodes, in file order.
    pub fn nodes(self) -> impl DoubleEndedIterator<Item = Node<'m>> + ExactSizeIterator {
        self.data().nodes.iter().map(|&id| self.model.node(id))
    }

    /// The inputs that a caller must feed. An input that is also an initializer is a default, and
    /// is left out.
    pub fn inputs(self) -> impl Iterator<Item = Value<'m>> {
        self.formal_inputs()
            .filter(|input| input.kind() == ValueKind::Input)
    }

    /// The outputs.
    pub fn outputs(self) -> impl ExactSizeIterator<Item = Value<'m>> {
        self.listed(&self.data().outputs)
    }

    /// The initializers.
    pub fn initializers(self) -> impl ExactSizeIterator<Item = Value<'m>> {
        self.listed(&self.data().initializers)
    }

    /// The values of outer graphs that this graph or its subgraphs read.
    pub fn captures(self) -> impl ExactSizeIterator<Item = Value<'m>> {
        self.listed(&self.data().captures)
    }

    /// Walks this graph and its subgraphs, depth first.
    pub fn walk(self) -> Walk<'m> {
        Walk::new(self)
    }

    /// All listed inputs, which is what arguments bind to by position.
    pub(crate) fn formal_inputs(self) -> impl ExactSizeIterator<Item = Value<'m>> {
        self.listed(&self.data().inputs)
    }

    /// The inputs, the initializers and what the nodes write. An initializer that is also an input
    /// comes twice.
    pub(crate) fn defined(self) -> impl Iterator<Item = Value<'m>> {
        self.formal_inputs()
            .chain(self.initializers())
            .chain(self.nodes().flat_map(Node::writes))
    }

    /// This graph, then each one that it is nested in.
    pub(crate) fn scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |graph| Some(graph.owner()?.graph()))
    }

    pub(crate) fn is_function_body(self) -> bool {
        self.owner().is_none() && self.function().is_some()
    }

    pub(crate) fn role(self) -> &'m str {
        self.model.text(self.data().role)
    }

    /// A name with the path before it, as a command line takes it.
    pub(crate) fn qualify(self, name: &str) -> String {
        if self.is_main() {
            name.into()
        } else {
            format!("{}>{name}", self.path())
        }
    }

    pub(crate) fn is_unsorted(self) -> bool {
        self.data().unsorted
    }

    pub(crate) fn is_main(self) -> bool {
        self.id.0 == 0
    }

    fn listed(self, ids: &'m [ValueId]) -> impl ExactSizeIterator<Item = Value<'m>> {
        ids.iter().map(|&id| self.model.value(id))
    }
}

handle! {
    /// A function defined in the model.
    Function, FunctionId, functions, FunctionData
}

impl<'m> Function<'m> {
    /// The operator type that calls it.
    pub fn name(self) -> &'m str {
        self.model.text(self.data().name)
    }

    /// The domain that calls it.
    pub fn domain(self) -> &'m str {
        self.model.text(self.data().domain)
    }

    /// What tells it from other functions of the same domain and name; usually empty.
    pub fn overload(self) -> &'m str {
        self.model.text(self.data().overload)
    }

    /// `domain.name:overload`, unique in the model.
    pub fn label(self) -> &'m str {
        self.model.labels().function(self.id)
    }

    /// The body. Its inputs have no types, and it captures nothing.
    pub fn body(self) -> Graph<'m> {
        self.model.graph(self.data().body)
    }

    /// The attributes that a call may leave out, with their defaults.
    pub fn defaults(self) -> impl ExactSizeIterator<Item = Attribute<'m>> {
        self.model.attribute_range(&self.data().defaults)
    }

    /// Walks the body and its subgraphs, depth first.
    pub fn walk(self) -> Walk<'m> {
        self.body().walk()
    }

    pub(crate) fn values(self) -> impl Iterator<Item = Value<'m>> {
        self.data()
            .values
            .clone()
            .map(|index| self.model.value(ValueId(index)))
    }

    pub(crate) fn value_range(self) -> Range<usize> {
        self.data().values.start as usize..self.data().values.end as usize
    }
}
