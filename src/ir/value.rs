//! Values: the edges of a graph.

use super::{Graph, GraphId, Model, Name, Node, NodeId, Tensor, TensorId, Type, ValueId, handle};

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueKind {
    /// An input of its graph.
    Input,
    /// The result of a node.
    NodeOutput,
    /// A stored tensor, even one that is also listed as an input.
    Initializer,
    /// An optional argument or result that the node leaves out. Its name is empty.
    Skipped,
    /// A name that is read but never defined.
    Unknown,
}

impl ValueKind {
    /// The name used in reports, such as `node_output`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::NodeOutput => "node_output",
            Self::Initializer => "initializer",
            Self::Skipped => "skipped",
            Self::Unknown => "unknown",
        }
    }
}

pub struct ValueData {
    pub name: Name,
    pub graph: GraphId,
    pub kind: ValueKind,
    pub is_output: bool,
    pub producer: Option<(NodeId, u32)>,
    pub tensor: Option<TensorId>,
    pub declared: Option<Box<Type>>,
}

impl ValueId {
    /// All skipped slots share this value.
    pub(crate) const SKIPPED: Self = Self(0);
}

handle! {
    /// A tensor or other value that flows between nodes. Two values of different graphs may share a
    /// name.
    ///
    /// ```
    /// # let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
    /// let tokens = model.main_graph().inputs().next().unwrap();
    /// assert_eq!(tokens.kind(), onnxtui::ValueKind::Input);
    /// assert!(tokens.consumers().any(|(node, index)| node.op_type() == "Gather" && index == 1));
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    Value, ValueId, values, ValueData
}

impl<'m> Value<'m> {
    /// The name in the file.
    pub fn name(self) -> &'m str {
        self.model.text(self.data().name)
    }

    /// Where the value comes from.
    pub fn kind(self) -> ValueKind {
        self.data().kind
    }

    /// The graph that defines it.
    pub fn graph(self) -> Graph<'m> {
        self.model.graph(self.data().graph)
    }

    /// Whether some graph returns it.
    pub fn is_output(self) -> bool {
        self.data().is_output
    }

    /// The node that writes it, and the index of that output.
    pub fn producer(self) -> Option<(Node<'m>, usize)> {
        self.data()
            .producer
            .map(|(node, index)| (self.model.node(node), index as usize))
    }

    /// The nodes that read it, also from inside subgraphs, each with the index of that input.
    pub fn consumers(self) -> impl ExactSizeIterator<Item = (Node<'m>, usize)> {
        let uses = self.model.uses.get_or_init(|| Uses::of(self.model));
        let range =
            uses.starts[self.id.index()] as usize..uses.starts[self.id.index() + 1] as usize;
        uses.readers[range]
            .iter()
            .map(|&(node, index)| (self.model.node(node), index as usize))
    }

    /// The stored tensor of an initializer or of a constant node's output.
    pub fn tensor(self) -> Option<Tensor<'m>> {
        self.data().tensor.map(|id| self.model.tensor(id))
    }

    /// The type that the file declares, which may be stale. [`Shapes`](crate::Shapes) has the
    /// inferred one.
    pub fn declared_type(self) -> Option<&'m Type> {
        self.data().declared.as_deref()
    }

    /// Equal exactly when the bytes of the names are.
    pub(crate) fn name_id(self) -> Name {
        self.data().name
    }

    pub(crate) fn name_bytes(self) -> &'m [u8] {
        self.model.bytes(self.data().name)
    }

    pub(crate) fn is_skipped(self) -> bool {
        self.id == ValueId::SKIPPED
    }
}

/// The readers of every value, in one list.
pub struct Uses {
    starts: Vec<u32>,
    readers: Vec<(NodeId, u32)>,
}

impl Uses {
    fn of(model: &Model) -> Self {
        let reads = || {
            let nodes = (0..model.nodes.len() as u32).map(|index| model.node(NodeId(index)));
            let slots = nodes.flat_map(|node| {
                node.input_ids()
                    .iter()
                    .zip(0..)
                    .map(move |(&value, slot)| (value, node.id, slot))
            });
            slots.filter(|&(value, ..)| value != ValueId::SKIPPED)
        };
        let mut starts = vec![0; model.values.len() + 1];
        for (value, ..) in reads() {
            starts[value.index() + 1] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut next = starts.clone();
        let mut readers = vec![(NodeId(0), 0); starts[model.values.len()] as usize];
        for (value, node, slot) in reads() {
            readers[next[value.index()] as usize] = (node, slot);
            next[value.index()] += 1;
        }
        Self { starts, readers }
    }
}
