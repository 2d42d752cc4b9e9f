//! What a rewrite knows of a value. In a function, that is what holds in all its calls.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::ir::{DType, FunctionId, Tensor, TensorId, Value};
use crate::loader::LoadedModel;
use crate::shape::dim::{Dim, Dims};
use crate::shape::{CallId, Content, Fact, Shapes, ValueForm};
use crate::weights::Element;

/// The limit on a list of sizes, axes or scales.
const MAX_ITEMS: u64 = 1024;

pub struct Known<'m> {
    pub model: &'m LoadedModel,
    pub shapes: Arc<Shapes>,
    /// For arithmetic on the sizes of `shapes`.
    pub dims: Dims,
    calls: HashMap<FunctionId, Vec<CallId>>,
    /// The tensors that a caller may replace.
    defaults: HashSet<TensorId>,
}

impl<'m> Known<'m> {
    pub fn new(model: &'m LoadedModel, shapes: Arc<Shapes>) -> Self {
        let mut calls = HashMap::<_, Vec<_>>::new();
        for call in shapes.calls() {
            calls.entry(call.function()).or_default().push(call.id);
        }
        let mut defaults = HashSet::new();
        if !model.lists_weights_as_inputs() {
            let inputs = model.main_graph().formal_inputs();
            defaults.extend(inputs.filter_map(Value::tensor).map(Tensor::id));
        }
        Self {
            model,
            dims: Dims::resume(shapes.table()),
            shapes,
            calls,
            defaults,
        }
    }

    /// For all sizes of the free axes.
    pub fn of(model: &'m LoadedModel) -> Self {
        Self::new(model, model.free_shapes().clone())
    }

    fn agreed<T: PartialEq>(&self, value: Value<'_>, of: impl Fn(&Fact) -> Option<T>) -> Option<T> {
        let Some(function) = value.graph().function() else {
            return of(self.shapes.view(None).fact(value));
        };
        let calls = self.calls.get(&function.id())?.iter();
        let mut all = calls.map(|&call| of(self.shapes.view(Some(call)).fact(value)));
        let first = all.next()?;
        if all.all(|other| other == first) {
            first
        } else {
            None
        }
    }

    pub fn form(&self, value: Value<'_>) -> Option<ValueForm> {
        self.agreed(value, ValueForm::of)
    }

    pub fn dtype(&self, value: Value<'_>) -> Option<DType> {
        self.agreed(value, |fact| fact.dtype)
    }

    /// Whether the calls of a function give the value different types.
    pub fn has_several_forms(&self, value: Value<'_>) -> bool {
        let function = value.graph().function();
        function.is_some_and(|function| self.calls.contains_key(&function.id()))
            && self
                .agreed(value, |fact| Some(ValueForm::of(fact)))
                .is_none()
    }

    pub fn shape(&self, value: Value<'_>) -> Option<Vec<Dim>> {
        let rank = self.agreed(value, |fact| Some(fact.shape.as_ref()?.len()))?;
        let size = |axis| self.agreed(value, |fact| fact.sizes().get(axis).copied());
        Some(
            (0..rank)
                .map(|axis| size(axis).unwrap_or(Dim::UNKNOWN))
                .collect(),
        )
    }

    /// The stored tensor, unless a caller may replace it.
    pub fn constant(&self, value: Value<'m>) -> Option<Tensor<'m>> {
        let passed = || {
            let id = self.agreed(value, |fact| match fact.content {
                Content::Stored(id) => Some(id),
                _ => None,
            });
            Some(self.model.tensor(id?))
        };
        let tensor = value.tensor().or_else(passed)?;
        (!self.defaults.contains(&tensor.id())).then_some(tensor)
    }

    fn stored(&self, value: Value<'m>) -> Option<Vec<Element>> {
        let tensor = self.constant(value)?;
        if tensor.element_count()? > MAX_ITEMS {
            return None;
        }
        tensor.elements(0..MAX_ITEMS).ok()
    }

    /// The elements of a short list of integers, some of which may be expressions.
    pub fn sizes(&self, value: Value<'m>) -> Option<Vec<Dim>> {
        if let Some(elements) = self.stored(value) {
            return Some(elements.iter().map(|one| one.to_i64().into()).collect());
        }
        self.agreed(value, |fact| match &fact.content {
            Content::Elements(elements) => Some(elements.iter().map(|one| one.dim()).collect()),
            _ => None,
        })
    }

    pub fn integers(&self, value: Value<'m>) -> Option<Vec<i64>> {
        match self.stored(value) {
            Some(elements) => elements.iter().map(Element::to_i64).collect(),
            None => self.sizes(value)?.into_iter().map(Dim::constant).collect(),
        }
    }

    pub fn numbers(&self, value: Value<'m>) -> Option<Vec<f64>> {
        self.stored(value)?.iter().map(Element::to_f64).collect()
    }
}
