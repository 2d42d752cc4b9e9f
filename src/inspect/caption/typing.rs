//! The types of values as they are shown: inferred if that is done, and for one call of each function.

use hashbrown::HashMap;

use crate::ir::ValueId;
use crate::ir::{DType, FunctionId, Size, Type, Value};
use crate::shape::dim::Substitution;
use crate::shape::{CallId, ShapeView, Shapes};

/// For each function, the call whose shapes its body shows.
#[derive(Clone, Default)]
pub struct Calls(HashMap<FunctionId, CallId>);

impl Calls {
    pub fn shown(&self, function: FunctionId) -> Option<CallId> {
        self.0.get(&function).copied()
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn show(&mut self, function: FunctionId, call: CallId) {
        self.0.insert(function, call);
    }

    /// A function shows its first call until another is chosen.
    pub fn complete(&mut self, shapes: &Shapes) {
        for call in shapes.calls() {
            self.0.entry(call.function()).or_insert(call.id);
        }
    }
}

/// The shapes that values had in a run.
pub type FoundSizes = HashMap<ValueId, Vec<i64>>;

#[derive(Clone, Copy)]
pub struct Typing<'a> {
    /// `None` until inference has run.
    pub shapes: Option<&'a Shapes>,
    /// Gives the axes their sizes, until inference has caught up with an edit.
    pub substitution: Option<&'a Substitution>,
    pub calls: &'a Calls,
    pub found: Option<&'a FoundSizes>,
}

impl<'a> Typing<'a> {
    /// The view that has `value`'s shape: for a function's value, that of the call being shown.
    pub fn around(self, value: Value<'_>) -> Option<ShapeView<'a>> {
        let call = value
            .graph()
            .function()
            .and_then(|function| self.calls.shown(function.id()));
        Some(self.shapes?.view(call).substituted(self.substitution))
    }

    /// The inferred type, or the declared one until inference has run.
    pub fn type_of(self, value: Value<'_>) -> Type {
        match self.around(value) {
            Some(shapes) => shapes.type_of(value),
            None => value.declared_type().cloned().unwrap_or_default(),
        }
    }

    /// The type, where each size that depends on data also says what a run found: `?3=17`.
    pub fn type_with_found(self, value: Value<'_>) -> Type {
        let mut known = self.type_of(value);
        let dims = self.found.and_then(|found| found.get(&value.id()));
        if let (Type::Tensor(tensor), Some(dims)) = (&mut known, dims) {
            let sizes = tensor
                .shape
                .get_or_insert_with(|| vec![Size::Unknown; dims.len()]);
            if sizes.len() != dims.len() {
                return known;
            }
            for (size, found) in sizes.iter_mut().zip(dims) {
                let text = size.to_string();
                if text.contains('?') {
                    *size = Size::Symbol(format!("{text}={found}"));
                }
            }
        }
        known
    }

    /// A value's type, with a note if it is only declared or lies behind a conflict.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn text(self, value: Value<'_>) -> String {
        self.text_with(value, str::to_owned)
    }

    /// Like [`Self::text`], with each name or expression in the shape passed through `reword`.
    pub fn text_with(self, value: Value<'_>, reword: impl Fn(&str) -> String) -> String {
        let mut found = self.type_with_found(value);
        if let Type::Tensor(tensor) = &mut found {
            for size in tensor.shape.iter_mut().flatten() {
                if let Size::Symbol(text) = size {
                    *text = reword(text);
                }
            }
        }
        let is_open = found
            .shape()
            .is_none_or(|shape| shape.contains(&Size::Unknown));
        match self.around(value).map(|shapes| shapes.fact(value)) {
            Some(fact) if fact.declared => format!("{found} declared"),
            Some(fact) if fact.provenance.failed && is_open => {
                format!("{} blocked", found.dtype().map_or("?", DType::short_name))
            }
            _ => found.to_string(),
        }
    }
}
