//! The result of inference.

use hashbrown::HashMap;

use super::fact::Fact;
use super::open_sizes::OpenSize;
use super::scalar::Scalar;
use crate::ir::{Function, FunctionId, GraphId, NodeId, Problem, Type, Value};
use crate::shape::dim::{Dim, Substitution, Table};

pub type CallId = usize;
/// How often a subgraph runs each time that its node does; once for a branch that may be taken.
pub type RunCounts = HashMap<(Option<CallId>, GraphId), Dim>;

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
        std::iter::successors(call.map(|call| &self.list[call]), |call| {
            call.caller.map(|caller| &self.list[caller])
        })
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
/// Expressions hold where the model runs and no tensor is empty. A size that depends on data is a
/// symbol such as `?3`.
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
    /// The nodes that onnxruntime's CPU kernels refuse at these sizes. A node may come twice.
    pub(crate) kernel_limits: Vec<Problem>,
    pub(super) axis_sizes: Vec<Dim>,
    pub(super) pins: Vec<(Dim, i64)>,
    pub(super) open_sizes: Vec<OpenSize>,
    pub(super) runs: RunCounts,
    /// Somewhere onnx's inference and onnxruntime disagree.
    pub(crate) is_disputed: bool,
}

impl Shapes {
    /// The type of a value of the main graph or its subgraphs. For a function's values, see
    /// [`calls`](Self::calls).
    pub fn type_of(&self, value: Value<'_>) -> Type {
        self.view(None).type_of(value)
    }

    /// Whether part of the value's type was taken from the file, because an operator or a weight is
    /// unknown.
    pub fn is_declared(&self, value: Value<'_>) -> bool {
        self.view(None).fact(value).declared
    }

    /// The `shape-conflict`, `input-type`, `baked-axis` and `ambiguous-axis` findings, in execution
    /// order.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Every call of a local function, nested ones included, in execution order.
    pub fn calls(&self) -> impl Iterator<Item = CallShapes<'_>> {
        (0..self.calls.list.len()).map(|id| CallShapes { shapes: self, id })
    }

    /// The shapes as they are during `call`, or outside any function.
    pub(crate) fn view(&self, call: Option<CallId>) -> ShapeView<'_> {
        ShapeView {
            shapes: self,
            call: call.filter(|&call| call < self.calls.list.len()),
            substitution: None,
        }
    }

    pub(crate) fn call_at(&self, caller: Option<CallId>, node: NodeId) -> Option<CallId> {
        self.calls.by_site.get(&(caller, node)).copied()
    }

    /// The sizes that depend on data, set or not, in execution order.
    pub(crate) fn open_sizes(&self) -> &[OpenSize] {
        &self.open_sizes
    }

    /// The numbers that constants pin a free axis to.
    pub(crate) fn pinned_sizes(&self, axis: &str) -> impl Iterator<Item = i64> {
        let own = self
            .pins
            .iter()
            .filter(move |(symbol, _)| self.table.text(*symbol) == axis);
        own.map(|&(_, size)| size)
    }

    pub(crate) fn table(&self) -> &Table {
        &self.table
    }

    pub(crate) fn runs(&self, call: Option<CallId>, graph: GraphId) -> Option<Dim> {
        self.runs.get(&(call, graph)).copied()
    }

    /// False if a limit stopped the call.
    pub(crate) fn was_inferred(&self, call: CallId) -> bool {
        !self.calls.list[call].facts.is_empty()
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn call(&self, id: CallId) -> Option<CallShapes<'_>> {
        (id < self.calls.list.len()).then_some(CallShapes { shapes: self, id })
    }

    /// By value: whether `test` holds for its fact outside functions or in any call.
    fn marks(&self, mut test: impl FnMut(Option<CallId>, usize, &Fact) -> bool) -> Vec<bool> {
        let mut marks: Vec<_> = self
            .facts
            .iter()
            .enumerate()
            .map(|(at, fact)| test(None, at, fact))
            .collect();
        for (id, call) in self.calls.list.iter().enumerate() {
            for (at, fact) in call.facts.iter().enumerate() {
                marks[call.first_value + at] |= test(Some(id), at, fact);
            }
        }
        marks
    }

    /// By value: whether its shape has this symbol in it.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn mentioning(&self, symbol: &str) -> Vec<bool> {
        let mut seen = HashMap::new();
        self.marks(|_, _, fact| {
            let mut symbolic = fact.sizes().iter().filter(|size| size.is_symbolic());
            symbolic.any(|&size| {
                *seen
                    .entry(size)
                    .or_insert_with(|| self.table.mentions(size, symbol))
            })
        })
    }

    /// What the axis with this index came to.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn axis_text(&self, axis: usize) -> String {
        self.table.text(self.axis_sizes[axis])
    }
}

impl std::fmt::Debug for Shapes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shapes")
            .field("problems", &self.problems)
            .finish_non_exhaustive()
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
        self.shapes.calls.list[self.id]
            .caller
            .map(|id| Self { id, ..self })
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
    /// Applies to what is shown as types or text. Facts stay as they are.
    substitution: Option<&'s Substitution>,
}

impl<'s> ShapeView<'s> {
    pub fn substituted(self, substitution: Option<&'s Substitution>) -> Self {
        Self {
            substitution,
            ..self
        }
    }

    fn size(self, size: Dim) -> Dim {
        self.substitution
            .map_or(size, |substitution| substitution.of(size))
    }

    fn table(self) -> &'s Table {
        self.substitution
            .map_or(&self.shapes.table, |substitution| &substitution.table)
    }

    /// By value: whether its shape differs from that in `before`, which is for the same model.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn changed_since(self, before: ShapeView<'_>) -> Vec<bool> {
        let mut seen = HashMap::new();
        let (old_table, new_table) = (before.table(), self.table());
        let mut differs = |old: Dim, new: Dim| {
            if !old.is_symbolic() || !new.is_symbolic() {
                return old != new;
            }
            // The fresh symbols inside loops are numbered anew in each run.
            if old_table.newest_fresh(old) > 0 && new_table.newest_fresh(new) > 0 {
                return false;
            }
            let compare = || old_table.text(old) != new_table.text(new);
            *seen.entry((old, new)).or_insert_with(compare)
        };
        self.shapes.marks(|call, at, fact| {
            let old = call.map_or(Some(&before.shapes.facts), |call| {
                before.shapes.calls.list.get(call).map(|call| &call.facts)
            });
            let old = old
                .and_then(|facts| facts.get(at))
                .map_or(&[][..], Fact::sizes);
            let new = fact.sizes();
            let mut pairs = old.iter().zip(new);
            old.len() != new.len()
                || pairs.any(|(&old, &new)| differs(before.size(old), self.size(new)))
        })
    }

    pub fn fact(self, value: Value<'_>) -> &'s Fact {
        let in_call = self.call.map(|call| &self.shapes.calls.list[call]);
        let in_call = in_call.and_then(|call| {
            call.facts
                .get(value.id().index().checked_sub(call.first_value)?)
        });
        in_call.unwrap_or(&self.shapes.facts[value.id().index()])
    }

    pub fn type_of(self, value: Value<'_>) -> Type {
        let fact = self.fact(value);
        let substituted = self
            .substitution
            .map(|substitution| fact.with_sizes(&mut |size| substitution.of(size)));
        let inferred = substituted
            .as_ref()
            .unwrap_or(fact)
            .to_type(&|size| self.table().text(size));
        match (inferred, value.tensor()) {
            (Type::Unknown, Some(tensor)) => Type::Tensor(tensor.tensor_type()),
            (inferred, _) => inferred,
        }
    }

    /// The type without the symbols for sizes that depend on data, which mean nothing outside this
    /// run.
    pub fn static_type_of(self, value: Value<'_>) -> Type {
        let table = &self.shapes.table;
        let fact = self.fact(value).without_fresh_sizes(table, 0);
        fact.to_type(&|size| table.text(size))
    }

    /// The number of the newest size in the value's shape that depends on data; 0 if there is none.
    pub fn newest_fresh(self, value: Value<'_>) -> u32 {
        let sizes = self.fact(value).sizes().iter();
        sizes
            .map(|&size| self.shapes.table.newest_fresh(size))
            .max()
            .unwrap_or(0)
    }

    /// Whether an override or an edit may have changed the value's type.
    pub fn is_stale(self, value: Value<'_>) -> bool {
        self.fact(value).provenance.overridden != 0
    }

    /// The one integer that a value holds, if inference found or used it.
    pub fn known_size(self, inference: &super::Inference, value: Value<'_>) -> Option<Dim> {
        match *inference.elements_in_memory(self.fact(value))? {
            [Scalar::Int(size)] => size.known(),
            _ => None,
        }
    }

    /// The elements of a small tensor as text, if inference found or used them. It reads no file.
    pub fn known_elements(
        self,
        inference: &super::Inference,
        value: Value<'_>,
    ) -> Option<Vec<String>> {
        let elements = inference.elements_in_memory(self.fact(value))?;
        let text = |size| self.table().text(self.size(size));
        let element = |element: &Scalar| match *element {
            Scalar::Int(size) | Scalar::Ratio(size, Dim::ONE) => text(size),
            Scalar::Float(number) => crate::base::text::rounded(number, 6),
            Scalar::Ratio(numerator, denominator) => {
                format!("({}) / ({})", text(numerator), text(denominator))
            }
        };
        elements
            .iter()
            .any(|element| *element != Scalar::UNKNOWN)
            .then(|| elements.iter().map(element).collect())
    }
}
