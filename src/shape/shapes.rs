//! The result of inference.

use hashbrown::HashMap;

use super::fact::{Content, Fact};
use super::scalar::Scalar;
use crate::dim::{Dim, Table};
use crate::ir::{Function, FunctionId, NodeId, Type, Value};
use crate::problem::Problem;

pub type CallId = usize;

struct CallFacts {
    caller: Option<CallId>,
    node: NodeId,
    function: FunctionId,
    first_value: usize,
    facts: Vec<Fact>,
}

/// A function's body has shapes for each call, not of its own.
#[derive(Default)]
pub struct Calls {
    list: Vec<CallFacts>,
    by_site: HashMap<(Option<CallId>, NodeId), CallId>,
}

impl Calls {
    /// A call in a loop is inferred more than once, and keeps its last result.
    pub fn open(&mut self, caller: Option<CallId>, node: NodeId, function: Function<'_>) -> CallId {
        *self.by_site.entry((caller, node)).or_insert_with(|| {
            self.list.push(CallFacts {
                caller,
                node,
                function: function.id(),
                first_value: function.value_range().start,
                facts: Vec::new(),
            });
            self.list.len() - 1
        })
    }

    pub fn close(&mut self, call: CallId, facts: Vec<Fact>) {
        self.list[call].facts = facts;
    }

    fn chain(&self, call: Option<CallId>) -> impl Iterator<Item = &CallFacts> {
        std::iter::successors(call.map(|call| &self.list[call]), |call| call.caller.map(|caller| &self.list[caller]))
    }

    pub fn is_inside(&self, call: Option<CallId>, function: FunctionId) -> bool {
        self.chain(call).any(|call| call.function == function)
    }

    pub fn outermost(&self, call: Option<CallId>) -> Option<NodeId> {
        self.chain(call).last().map(|call| call.node)
    }
}

/// The inferred type of every value, for one set of overrides.
///
/// Expressions hold for free axes of 1 or more. A size that depends on data is a symbol such as `?3`.
///
/// ```
/// let model = onnxtui::Loader::new().axis("batch", 4).load_path("assets/tagger.onnx")?;
/// let output = model.main_graph().outputs().next().unwrap();
/// assert_eq!(model.shapes().type_of(output).to_string(), "f32 [4, (length + 1) // 2, 5]");
/// # Ok::<(), onnxtui::Error>(())
/// ```
pub struct Shapes {
    pub(super) table: Table,
    pub(super) facts: Vec<Fact>,
    pub(super) calls: Calls,
    pub(super) problems: Vec<Problem>,
    pub(super) axis_sizes: Vec<Dim>,
}

impl Shapes {
    /// The type of a value of the main graph or its subgraphs. For a function's values, see [`calls`](Self::calls).
    pub fn type_of(&self, value: Value<'_>) -> Type {
        self.view(None).type_of(value)
    }

    /// Whether part of the value's type was taken from the file, because an operator or a weight is unknown.
    pub fn is_declared(&self, value: Value<'_>) -> bool {
        self.view(None).fact(value).declared
    }

    /// The `shape-conflict` and `baked-axis` findings, in execution order.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Every call of a local function, nested ones included, in execution order.
    pub fn calls(&self) -> impl Iterator<Item = CallShapes<'_>> {
        (0..self.calls.list.len()).map(|id| CallShapes { shapes: self, id })
    }

    /// The shapes as they are during `call`, or outside any function.
    pub(crate) fn view(&self, call: Option<CallId>) -> ShapeView<'_> {
        ShapeView { shapes: self, call: call.filter(|&call| call < self.calls.list.len()) }
    }

    pub(crate) fn call_at(&self, caller: Option<CallId>, node: NodeId) -> Option<CallId> {
        self.calls.by_site.get(&(caller, node)).copied()
    }

    pub(crate) fn table(&self) -> &Table {
        &self.table
    }

    /// What the axis with this index came to.
    pub(crate) fn axis_text(&self, axis: usize) -> String {
        self.table.text(self.axis_sizes[axis])
    }
}

impl std::fmt::Debug for Shapes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shapes").field("problems", &self.problems).finish_non_exhaustive()
    }
}

/// The shapes in a function's body during one call.
#[derive(Clone, Copy, Debug)]
pub struct CallShapes<'s> {
    shapes: &'s Shapes,
    pub(crate) id: CallId,
}

impl CallShapes<'_> {
    /// The calling node.
    pub fn node(self) -> NodeId {
        self.shapes.calls.list[self.id].node
    }

    /// The function that is called.
    pub fn function(self) -> FunctionId {
        self.shapes.calls.list[self.id].function
    }

    /// The call during which this one is made, if its node is itself in a function.
    pub fn caller(self) -> Option<Self> {
        self.shapes.calls.list[self.id].caller.map(|id| Self { id, ..self })
    }

    /// The type of one of the function's values.
    pub fn type_of(self, value: Value<'_>) -> Type {
        self.shapes.view(Some(self.id)).type_of(value)
    }
}

#[derive(Clone, Copy)]
pub struct ShapeView<'s> {
    shapes: &'s Shapes,
    call: Option<CallId>,
}

impl<'s> ShapeView<'s> {
    pub fn fact(self, value: Value<'_>) -> &'s Fact {
        let in_call = self.call.map(|call| &self.shapes.calls.list[call]);
        let in_call = in_call.and_then(|call| call.facts.get(value.id().index().checked_sub(call.first_value)?));
        in_call.unwrap_or(&self.shapes.facts[value.id().index()])
    }

    pub fn type_of(self, value: Value<'_>) -> Type {
        match (self.fact(value).to_type(&self.shapes.table), value.tensor()) {
            (Type::Unknown, Some(tensor)) => Type::Tensor(tensor.tensor_type()),
            (inferred, _) => inferred,
        }
    }

    pub fn mentions(self, value: Value<'_>, symbol: &str) -> bool {
        let fact = self.fact(value);
        let tensor = fact.as_sequence().map_or(fact, |sequence| &sequence.item);
        tensor.shape.iter().flatten().any(|&size| self.shapes.table.mentions(size, symbol))
    }

    /// The elements that folding found, as text.
    pub fn folded(self, value: Value<'_>) -> Option<Vec<String>> {
        let Content::Elements(elements) = &self.fact(value).content else { return None };
        let text = |size| self.shapes.table.text(size);
        let element = |element: &Scalar| match *element {
            Scalar::Int(size) | Scalar::Ratio(size, Dim::ONE) => text(size),
            Scalar::Float(number) => crate::text::rounded(number, 6),
            Scalar::Ratio(numerator, denominator) => format!("({}) / ({})", text(numerator), text(denominator)),
        };
        elements.iter().any(|element| *element != Scalar::UNKNOWN).then(|| elements.iter().map(element).collect())
    }
}
