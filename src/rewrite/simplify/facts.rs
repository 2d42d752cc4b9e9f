//! What is certain about a model's values, whatever it is fed.

use std::cell::OnceCell;
use std::sync::Arc;

use hashbrown::HashSet;

use super::sensitivity;
use crate::base::problem::Code;
use crate::ir::{Attributes, DType, Graph, Node, Storage, Tensor, Value, ValueId, ValueSet};
use crate::loader::LoadedModel;
use crate::ops::{Property, Standard};
use crate::shape::dim::{Dim, Dims};
use crate::shape::{Content, Fact, Scalar, Shapes};
use crate::weights::{Element, continue_if};

/// The limit on a list of sizes, axes or bounds.
const MAX_ITEMS: u64 = 1024;
/// A sparse constant or a short external file may claim any size.
const MAX_SCANNED: u64 = 1 << 26;

pub struct Facts<'m> {
    pub model: &'m LoadedModel,
    pub dims: Dims,
    shapes: Shapes,
    /// The initializers that callers may replace, or that annotations name.
    pinned: HashSet<ValueId>,
    /// By graph: inference has followed it to the end.
    is_followed: Vec<bool>,
    rounding_matters: OnceCell<ValueSet>,
    sign_of_zero_matters: OnceCell<ValueSet>,
}

/// Whether two runs of the node itself may differ.
pub fn draws_random_numbers(node: Node<'_>) -> bool {
    let is_off = |mode: Value<'_>| {
        let first = mode
            .tensor()
            .and_then(|tensor| tensor.elements(0..1).ok()?.first()?.to_i64());
        first == Some(0) && !mode.graph().formal_inputs().any(|input| input == mode)
    };
    let trains = || match node.opset() {
        Some(..7) => !node.flag("is_test"),
        _ => node.input_at(2).is_some_and(|mode| !is_off(mode)),
    };
    node.is(Property::Random) || node.standard() == Some(Standard::Dropout) && trains()
}

fn is_sure(fact: &Fact) -> bool {
    !fact.provenance.is_opaque && !fact.provenance.failed
}

impl<'m> Facts<'m> {
    pub fn of(model: &'m LoadedModel, mut pinned: HashSet<ValueId>) -> Self {
        let shapes = model.inference().run_strictly(model);
        let dims = Dims::resume(shapes.table());
        pinned.extend(model.graphs().flat_map(Graph::formal_inputs).map(Value::id));
        let mut problems = shapes.problems().iter();
        let gave_up = problems.any(|problem| problem.code == Code::InferenceLimit);
        let is_certain = |value| is_sure(shapes.view(None).fact(value));
        let ends_well = |owner: Node<'m>| !gave_up && owner.writes().all(is_certain);
        let is_followed = |graph: Graph<'m>| {
            graph.function().is_none() && graph.scopes().filter_map(Graph::owner).all(ends_well)
        };
        Self {
            model,
            is_followed: model.graphs().map(is_followed).collect(),
            rounding_matters: OnceCell::new(),
            sign_of_zero_matters: OnceCell::new(),
            dims,
            shapes,
            pinned,
        }
    }

    /// The nodes outside functions, where constants can be added. Those of a graph come in
    /// execution order, and before those of its subgraphs.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'m>> + use<'m> {
        let graphs = self
            .model
            .graphs()
            .filter(|graph| graph.function().is_none());
        graphs.flat_map(Graph::nodes)
    }

    pub fn fact(&self, value: Value<'_>) -> Option<&Fact> {
        let fact = self.shapes.view(None).fact(value);
        (self.is_followed[value.graph().id().index()] && is_sure(fact)).then_some(fact)
    }

    /// Whether some node cannot run, as in a branch for inputs of another rank.
    pub fn has_failed_node(&self) -> bool {
        let mut values = self.model.values();
        values.any(|value| self.shapes.view(None).fact(value).provenance.failed)
    }

    pub fn dtype(&self, value: Value<'_>) -> Option<DType> {
        self.fact(value)?.dtype
    }

    pub fn shape(&self, value: Value<'_>) -> Option<&[Dim]> {
        let shape = self.fact(value)?.shape.as_deref()?;
        shape.iter().all(|size| size.is_known()).then_some(shape)
    }

    pub fn have_one_shape(&self, a: Value<'_>, b: Value<'_>) -> bool {
        self.shape(a).is_some() && self.shape(a) == self.shape(b)
    }

    pub fn constant<'v>(&self, value: Value<'v>) -> Option<Tensor<'v>> {
        let tensor = value.tensor()?;
        let is_odd = matches!(
            tensor.storage(),
            Storage::Sparse { .. } | Storage::Broken(_)
        );
        (!is_odd && !self.pinned.contains(&value.id())).then_some(tensor)
    }

    /// The elements that inference has worked out, some of which may be expressions.
    pub fn elements(&self, value: Value<'_>) -> Option<&Arc<[Scalar]>> {
        match &self.fact(value)?.content {
            Content::Elements(elements) => Some(elements),
            _ => None,
        }
    }

    /// A constant of at most `limit` elements.
    fn bounded<'v>(&self, value: Value<'v>, limit: u64) -> Option<Tensor<'v>> {
        let tensor = self.constant(value)?;
        (tensor.element_count()? <= limit).then_some(tensor)
    }

    pub fn integers(&self, value: Value<'_>) -> Option<Vec<i64>> {
        let elements = self.bounded(value, MAX_ITEMS)?.elements(0..MAX_ITEMS);
        elements.ok()?.iter().map(Element::to_i64).collect()
    }

    pub fn numbers(&self, value: Value<'_>) -> Option<Vec<f64>> {
        let elements = self.bounded(value, 1 << 20)?.elements(0..u64::MAX);
        elements.ok()?.iter().map(Element::to_f64).collect()
    }

    /// A list that older opsets take as an attribute and newer ones as an input. It is empty if
    /// it is left out, and `None` if it is not constant.
    pub fn list(&self, node: Node<'_>, name: &str, slot: usize) -> Option<Vec<i64>> {
        match (node.input_at(slot), node.attribute(name)) {
            (Some(input), _) => self.integers(input),
            (None, Some(attribute)) => attribute.value().ints().map(<[i64]>::to_vec),
            (None, None) => Some(Vec::new()),
        }
    }

    /// The number that all elements are, bit for bit.
    pub fn splat_value(&self, value: Value<'_>) -> Option<f64> {
        if let Some(Content::Filled(element)) = self.fact(value).map(|fact| &fact.content) {
            return element.number();
        }
        let tensor = self.bounded(value, MAX_SCANNED)?;
        let first = tensor.elements(0..1).ok()?.first()?.to_f64()?;
        if first != 0.0 && first != 1.0 {
            return None;
        }
        let mut numbers = Vec::new();
        let mut is_uniform = true;
        let scan = tensor.read(1..u64::MAX, &mut |chunk| {
            chunk.numbers_into(&mut numbers);
            is_uniform = numbers.iter().all(|one| one.to_bits() == first.to_bits());
            continue_if(is_uniform)
        });
        (scan.is_ok() && is_uniform).then_some(first)
    }

    /// Whether a size, an index or a condition may follow from the last bit of the value.
    pub fn rounding_matters(&self, value: Value<'_>) -> bool {
        let marks = || sensitivity::to_rounding(self.model, self.shapes.view(None));
        self.rounding_matters.get_or_init(marks).has(value)
    }

    /// Whether a result may be another if the value has 0 in the place of -0.
    pub fn sign_of_zero_matters(&self, value: Value<'_>) -> bool {
        let marks = || sensitivity::to_sign_of_zero(self.model, self.shapes.view(None));
        self.sign_of_zero_matters.get_or_init(marks).has(value)
    }
}

/// The node's one result.
pub fn result(node: Node<'_>) -> Option<Value<'_>> {
    node.outputs()
        .next()
        .map(|port| port.value())
        .filter(|first| !first.is_skipped() && node.writes().nth(1).is_none())
}
