//! Puts several nodes in the place of one, or around it, in the form that an opset wants.
//!
//! A [`Site`] is one node with its changes so far. New nodes stay in its scope.

mod known;
mod operators;
mod site;
#[cfg(feature = "run")]
mod weights;

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;

pub use known::Known;
pub use site::Site;

use super::plan::{NewNode, Operator, Plan, Position, Rest, WeightData, Wire};
use super::rewiring::Rewiring;
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::{DType, GraphId, Node, NodeId};
use crate::ops::{STANDARD, Signature, Standard, signature};
use crate::weights::Array;

/// Fails with why a node stands in the way, as a clause that follows its name.
pub type Attempt<T = ()> = Result<T, String>;

type ConstantKey = (GraphId, DType, Vec<i64>, Vec<u8>);

pub struct Builder<'m> {
    pub known: Known<'m>,
    /// That of the nodes that are added.
    pub opset: i64,
    wiring: RefCell<Rewiring<'m>>,
    signatures: RefCell<HashMap<Standard, Rc<Signature>>>,
    constants: RefCell<HashMap<ConstantKey, Wire>>,
    /// The elements of the integer constants that were added.
    integers: RefCell<HashMap<Wire, Vec<i64>>>,
    origins: RefCell<Origins>,
}

/// For the name of each new node, the node that it was made for.
pub type Origins = HashMap<String, NodeId>;

impl<'m> Builder<'m> {
    pub fn new(known: Known<'m>, opset: i64) -> Self {
        Self {
            wiring: Rewiring::new(known.model).into(),
            known,
            opset,
            signatures: Default::default(),
            constants: Default::default(),
            integers: Default::default(),
            origins: Default::default(),
        }
    }

    /// The nodes of a graph must come in execution order, since they share their new constants.
    pub fn site(&self, node: Node<'m>) -> Site<'_, 'm> {
        Site::new(self, node)
    }

    /// Every value must have kept its type, or lie behind an input that is declared anew.
    pub fn finish(self) -> (Plan, Origins) {
        let mut plan = self.wiring.into_inner().finish();
        plan.keep_declarations();
        (plan, self.origins.into_inner())
    }

    fn signature(&self, operator: Standard) -> Rc<Signature> {
        let find = || signature::find(STANDARD, operator.name(), Some(self.opset));
        let mut signatures = self.signatures.borrow_mut();
        let entry = signatures.entry(operator);
        entry
            .or_insert_with(|| find().unwrap_or_default().into())
            .clone()
    }

    fn operator(&self, operator: Standard) -> Operator {
        Operator {
            domain: STANDARD.into(),
            name: operator.name().into(),
            opset: self.opset,
        }
    }

    fn new_value(&self, node: Node<'_>, role: &str) -> Wire {
        let stem = format!("{}_{role}", node.label());
        self.wiring.borrow_mut().add_value(&stem)
    }

    fn new_node(&self, node: Node<'_>, operator: Standard, inputs: Vec<Wire>) -> NewNode {
        let stem = format!("{}_{}", node.label(), operator.name());
        let mut wiring = self.wiring.borrow_mut();
        let name = wiring.free_name(&stem);
        self.origins.borrow_mut().insert(name.clone(), node.id());
        NewNode {
            outputs: vec![wiring.add_value(&format!("{name}_output"))],
            name,
            operator: self.operator(operator),
            inputs,
            attributes: Vec::new(),
            rest: Rest::NotesOf(node.id()),
        }
    }

    fn constant(&self, node: Node<'_>, array: Array) -> Wire {
        let graph = node.graph();
        let key = (
            graph.id(),
            array.dtype,
            array.dims.clone(),
            array.bytes().into(),
        );
        if let Some(&wire) = self.constants.borrow().get(&key) {
            return wire;
        }
        let integers: Option<Vec<_>> = array.elements().iter().map(|one| one.to_i64()).collect();
        // A function can have no initializers, and the oldest models must list theirs as inputs.
        let wire = if graph.function().is_some() || node.model.lists_weights_as_inputs() {
            let mut new = self.new_node(node, Standard::Constant, Vec::new());
            new.attributes
                .push(NewAttribute::Tensor(array).named("value"));
            let wire = new.outputs[0];
            let plan = &mut self.wiring.borrow_mut().plan;
            plan.add_node(node.model, Position::Before(node.id()), new);
            wire
        } else {
            let stem = format!("{}_constant", node.label());
            let mut wiring = self.wiring.borrow_mut();
            wiring.add_weight(graph, &stem, WeightData::of(&array))
        };
        self.constants.borrow_mut().insert(key, wire);
        self.integers
            .borrow_mut()
            .extend(integers.map(|all| (wire, all)));
        wire
    }
}
