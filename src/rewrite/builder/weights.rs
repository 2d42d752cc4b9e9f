//! What a builder needs to change weights and the types of values.

use super::{Attempt, Builder, Site};
use crate::base::error::{Error, Result};
use crate::ir::{DType, Graph, Node, Value};
use crate::rewrite::plan::{WeightData, Wire};

impl<'m> Builder<'m> {
    /// Makes the `change` at the node's [site](Self::site).
    pub fn rewrite(
        &self,
        node: Node<'m>,
        change: impl FnOnce(&mut Site<'_, 'm>) -> Attempt,
    ) -> Result<()> {
        let mut site = self.site(node);
        let outcome = change(&mut site).and_then(|()| site.finish());
        outcome.map_err(|cause| Error::unsupported(cause).at(node.label()))
    }

    pub fn add_weight(&self, graph: Graph<'_>, stem: &str, data: WeightData) -> Wire {
        self.wiring.borrow_mut().add_weight(graph, stem, data)
    }

    /// An initializer takes the place of the old one, or of the Constant node.
    pub fn replace_weight(&self, weight: Value<'_>, data: WeightData) {
        let plan = &mut self.wiring.borrow_mut().plan;
        match weight.producer() {
            Some((constant, _)) => plan.remove_node(constant),
            None => _ = plan.contents(weight.graph()).weights.remove(&weight.id()),
        }
        plan.store(weight, data);
    }

    /// Changes the element type that is declared for the value.
    pub fn retype(&self, value: Value<'_>, dtype: DType) {
        self.wiring.borrow_mut().plan.retype(value.id(), dtype);
    }
}
