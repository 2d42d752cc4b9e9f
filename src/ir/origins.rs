//! Where in an ONNX file the messages lie that a writer may need to patch. A message may come in
//! several parts.

use smallvec::SmallVec;

use super::{Graph, Tensor, TensorId};
use crate::base::source::Span;

type Parts = SmallVec<[Span; 1]>;

#[derive(Default)]
pub struct MessageSpans {
    graphs: Vec<Parts>,
    tensors: Vec<Parts>,
}

impl MessageSpans {
    pub fn add_graph(&mut self, parts: &[Span]) {
        self.graphs.push(parts.into());
    }

    pub fn add_tensor(&mut self, id: TensorId, parts: &[Span]) {
        self.tensors.resize(id.index(), Parts::new());
        self.tensors.push(parts.into());
    }
}

impl<'m> Graph<'m> {
    /// For a function's body, the function's message.
    pub(crate) fn origin(self) -> &'m [Span] {
        self.model
            .origins
            .graphs
            .get(self.id.index())
            .map_or(&[], |parts| parts)
    }
}

impl<'m> Tensor<'m> {
    /// Empty for a sparse tensor, and for one made from an attribute's list.
    pub(crate) fn origin(self) -> &'m [Span] {
        self.model
            .origins
            .tensors
            .get(self.id.index())
            .map_or(&[], |parts| parts)
    }
}
