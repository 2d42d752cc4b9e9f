//! A rule's view of one node: its inputs, attributes and outputs.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use smallvec::SmallVec;

use super::explain::{Conflict, Operand, Pin};
use super::fact::{Content, Fact, MAX_FOLDED, MAX_RANK, Shape, foldable};
use super::inference::Inference;
use super::scalar::Scalar;
use super::strict::Strict;
use crate::base::index;
use crate::base::problem::Code;
use crate::base::text::counted;
use crate::ir::{AttributeValue, Attributes, DType, Function, Node, Type, ValueId};
use crate::shape::dim::{Dim, Dims};

/// The attributes of the call whose function body is being inferred.
pub type Bindings<'a> = [(&'a str, AttributeValue<'a>)];

/// A node whose attributes may refer to those of the call.
#[derive(Clone, Copy)]
pub struct BoundNode<'a, 'b> {
    pub node: Node<'a>,
    pub bindings: &'b Bindings<'a>,
}

impl<'a> BoundNode<'a, '_> {
    /// The attribute bindings with which the node's function is inferred.
    pub fn passed_on(self) -> Arc<Bindings<'a>> {
        let given = self.node.attributes();
        let given = given
            .filter_map(|attribute| Some((attribute.name(), self.resolve(attribute.value())?)));
        let defaults = self
            .node
            .function()
            .into_iter()
            .flat_map(Function::defaults);
        given
            .chain(defaults.map(|default| (default.name(), default.value())))
            .collect()
    }

    pub fn resolve(self, value: AttributeValue<'a>) -> Option<AttributeValue<'a>> {
        let AttributeValue::Reference(name) = value else {
            return Some(value);
        };
        let binding = self.bindings.iter().find(|(bound, _)| *bound == name);
        binding.map(|&(_, value)| value)
    }
}

impl<'a> Attributes<'a> for BoundNode<'a, '_> {
    fn attribute_value(&self, name: &str) -> Option<AttributeValue<'a>> {
        self.resolve(self.node.attribute_value(name)?)
    }
}

impl<'a> Attributes<'a> for Call<'a> {
    fn attribute_value(&self, name: &str) -> Option<AttributeValue<'a>> {
        BoundNode {
            node: self.node,
            bindings: self.bindings,
        }
        .attribute_value(name)
    }
}

/// A rule returns `None` to stop early: what it has set stays, and the rest is unknown.
pub struct Call<'a> {
    pub node: Node<'a>,
    pub d: &'a Dims,
    pub inference: &'a Inference,
    pub facts: &'a [Fact],
    pub bindings: &'a Bindings<'a>,
    /// The node runs whenever the model does.
    pub certain: bool,
    /// Present in strict mode, where sizes must hold for every input, also an empty one.
    pub strict: Option<&'a Strict>,
    pub outputs: SmallVec<[Fact; 1]>,
    pub conflict: RefCell<Option<Conflict>>,
    /// Why onnxruntime's CPU kernel refuses the node, which may be valid all the same.
    pub kernel_limit: RefCell<Option<Conflict>>,
    pub pin: Cell<Option<Pin>>,
    pub is_opaque: Cell<bool>,
    pub cautious: bool,
    pub disputed: &'a Cell<bool>,
}

impl<'a> Call<'a> {
    /// Notes that onnx's inference gives another result here, and says whether to leave ours open.
    pub fn dispute(&self) -> bool {
        self.disputed.set(true);
        self.cautious
    }

    /// `size`, or unknown in cautious mode if onnx's inference gives another number.
    pub fn unless_disputed(&self, size: Dim, by_onnx: Dim) -> Dim {
        let differs = by_onnx.constant().is_some() && by_onnx != size;
        if differs && self.dispute() {
            Dim::UNKNOWN
        } else {
            size
        }
    }

    pub fn opset(&self) -> i64 {
        self.node.opset().unwrap_or(i64::MAX)
    }

    pub fn arity(&self) -> usize {
        self.node.input_ids().len()
    }

    fn value_id(&self, slot: usize) -> ValueId {
        self.node
            .input_ids()
            .get(slot)
            .copied()
            .unwrap_or(ValueId::SKIPPED)
    }

    pub fn has(&self, slot: usize) -> bool {
        self.value_id(slot) != ValueId::SKIPPED
    }

    /// The file gives the input's shape, so onnxruntime sees that as it loads the model.
    pub fn is_declared(&self, slot: usize) -> bool {
        self.node.input_at(slot).is_some_and(|value| {
            value.tensor().is_some() || value.declared_type().and_then(Type::shape).is_some()
        })
    }

    pub fn input(&self, slot: usize) -> &'a Fact {
        &self.facts[self.value_id(slot).index()]
    }

    pub fn shape(&self, slot: usize) -> Option<&'a [Dim]> {
        self.input(slot).shape.as_deref()
    }

    pub fn rank(&self, slot: usize) -> Option<usize> {
        self.shape(slot).map(<[Dim]>::len)
    }

    /// The sizes of an input that must have `N` axes.
    pub fn ranked<const N: usize>(&self, slot: usize) -> Option<[Dim; N]> {
        let Some(shape) = self.shape(slot) else {
            return Some([Dim::UNKNOWN; N]);
        };
        shape.try_into().ok().or_else(|| {
            self.fail(
                format!("needs {N} axes but gets {}", shape.len()),
                &[Operand::whole(slot)],
            )
        })
    }

    /// One size of an input. A negative axis counts from the end.
    pub fn dim(&self, slot: usize, axis: i64) -> Dim {
        self.shape(slot)
            .and_then(|shape| Some(shape[index::wrapped(axis, shape.len())?]))
            .unwrap_or(Dim::UNKNOWN)
    }

    pub fn count(&self, slot: usize) -> Dim {
        self.shape(slot)
            .map_or(Dim::UNKNOWN, |shape| self.d.product(shape))
    }

    /// Whether [`Self::elements`] may succeed. It reads nothing.
    pub fn has_elements(&self, slot: usize) -> bool {
        matches!(
            self.input(slot).content,
            Content::Stored(_) | Content::Elements(_) | Content::Filled(_)
        )
    }

    pub fn elements(&self, slot: usize) -> Option<Arc<[Scalar]>> {
        self.inference
            .elements(self.node.model, self.input(slot))
            .unwrap_or_else(|_| {
                self.is_opaque.set(true);
                None
            })
    }

    /// The elements of a small input, unknown where they are not known.
    pub fn partial_elements(&self, slot: usize) -> Option<Arc<[Scalar]>> {
        self.elements(slot).or_else(|| {
            Some(vec![Scalar::UNKNOWN; index::count(&foldable(self.shape(slot)?)?)].into())
        })
    }

    /// The shape and the elements of a small input.
    pub fn array(&self, slot: usize) -> Option<(Vec<usize>, Arc<[Scalar]>)> {
        if !self.has_elements(slot) {
            return None;
        }
        Some((foldable(self.shape(slot)?)?, self.elements(slot)?))
    }

    /// An input that lists sizes or indices, some of which may be unknown.
    pub fn sizes(&self, slot: usize) -> Option<Shape> {
        let elements = self.partial_elements(slot)?;
        Some(elements.iter().map(|element| element.dim()).collect())
    }

    pub fn numbers(&self, slot: usize) -> Option<Vec<i64>> {
        self.elements(slot)?
            .iter()
            .map(|element| element.dim().constant())
            .collect()
    }

    pub fn scalar(&self, slot: usize) -> Scalar {
        self.elements(slot)
            .and_then(|elements| elements.first().copied())
            .unwrap_or(Scalar::UNKNOWN)
    }

    /// Reads a number that no shape depends on, since costs are counted without reading the file.
    pub fn keep_for_cost(&self, slot: usize) {
        self.elements(slot);
    }

    /// Whether a list is given that older opsets take as an attribute and newer ones as an input.
    pub fn has_list(&self, name: &str, slot: usize) -> bool {
        self.has(slot) || self.ints(name).is_some()
    }

    pub fn list(&self, name: &str, slot: usize) -> Option<Shape> {
        if self.has(slot) {
            self.sizes(slot)
        } else {
            Some(self.ints(name)?.iter().map(|&item| item.into()).collect())
        }
    }

    pub fn axis(&self, axis: i64, rank: usize) -> Option<usize> {
        let mismatch = || {
            self.fail(
                format!("axis {axis} does not exist among {rank} axes"),
                &[Operand::whole(0)],
            )
        };
        index::wrapped(axis, rank).or_else(mismatch)
    }

    /// Reports a list, the input at `slot` or else an attribute, that has not `wanted` items.
    pub fn expect_items(&self, name: &str, slot: usize, given: usize, wanted: usize) -> Option<()> {
        if given == wanted {
            return Some(());
        }
        let message = format!(
            "{name} has {}, and must have {wanted}",
            counted(given, "item")
        );
        let operands = [Operand::whole(slot)];
        self.fail(message, &operands[..usize::from(self.has(slot))])
    }

    /// Reports an input of one axis that is not as long as `wanted`.
    pub fn expect_length(&self, what: &str, slot: usize, wanted: Operand) -> Option<()> {
        if self.rank(slot) == Some(1) {
            self.unify(what, wanted, self.at(slot, 0))?;
        }
        Some(())
    }

    pub fn expect_rank_from(&self, slot: usize, least: usize) -> Option<()> {
        match self.rank(slot) {
            Some(rank) if rank < least => self.fail(
                format!("needs at least {least} axes but gets {rank}"),
                &[Operand::whole(slot)],
            ),
            _ => Some(()),
        }
    }

    /// The axes in `list`, if they are all known.
    pub fn axes(&self, list: &[Dim], rank: usize) -> Option<SmallVec<[usize; 4]>> {
        list.iter()
            .map(|axis| self.axis(axis.constant()?, rank))
            .collect()
    }

    /// Like [`Self::axes`], but reports an axis that is listed twice.
    pub fn distinct_axes(&self, list: &[Dim], rank: usize) -> Option<SmallVec<[usize; 4]>> {
        let axes = self.axes(list, rank)?;
        // Of more axes than there are, one comes twice among the first.
        match (0..axes.len()).find(|&at| axes[..at].contains(&axes[at])) {
            Some(at) => self.fail(format!("axis {} is listed twice", axes[at]), &[]),
            None => Some(axes),
        }
    }

    pub fn set(&mut self, output: usize, shape: &[Dim]) -> Option<()> {
        let mut numbers = shape.iter().filter_map(|size| size.constant());
        if let Some(size) = numbers.find(|&size| size < 0) {
            let message = format!("the result would have a size of {size}");
            return self.fail(message, &[Operand::whole(0)]);
        }
        if let Some(fact) = self.outputs.get_mut(output) {
            fact.shape = (shape.len() <= MAX_RANK).then(|| shape.into());
        }
        Some(())
    }

    pub fn set_rank(&mut self, output: usize, rank: usize) -> Option<()> {
        self.set(output, &vec![Dim::UNKNOWN; rank])
    }

    pub fn set_dtype(&mut self, output: usize, dtype: Option<DType>) {
        if let Some(fact) = self.outputs.get_mut(output) {
            fact.dtype = dtype;
        }
    }

    pub fn set_fact(&mut self, output: usize, fact: Fact) -> Option<()> {
        *self.outputs.get_mut(output)? = fact;
        Some(())
    }

    /// The shape of an output as numbers, if it is small enough to fold.
    pub fn foldable_output(&self, output: usize) -> Option<Vec<usize>> {
        foldable(self.outputs.get(output)?.shape.as_ref()?)
    }

    /// Gives an output its elements, as its type would hold them.
    pub fn fold(
        &mut self,
        output: usize,
        elements: impl IntoIterator<Item = Scalar>,
    ) -> Option<()> {
        let count = index::count(&self.foldable_output(output)?);
        let fact = self.outputs.get_mut(output)?;
        let dtype = fact.dtype?;
        let elements: Arc<[Scalar]> = elements
            .into_iter()
            .take(MAX_FOLDED + 1)
            .map(|element| element.stored_as(dtype))
            .collect();
        (elements.len() == count).then(|| fact.content = Content::Elements(elements))
    }

    /// Folds the first output from the first input's elements, taken at the positions that `pick`
    /// gives.
    pub fn fold_moved(
        &mut self,
        pick: impl FnOnce(&[usize], &[usize]) -> Option<Vec<usize>>,
    ) -> Option<()> {
        if !self.has_elements(0) {
            return None;
        }
        let to = self.foldable_output(0)?;
        let (from, elements) = self.array(0)?;
        let moved: Option<Vec<_>> = pick(&from, &to)?
            .into_iter()
            .map(|at| elements.get(at).copied())
            .collect();
        self.fold(0, moved?)
    }

    /// Reports that the node cannot run.
    pub fn fail<T>(&self, message: String, operands: &[Operand]) -> Option<T> {
        self.fail_as(Code::ShapeConflict, message, operands)
    }

    pub fn fail_as<T>(&self, code: Code, message: String, operands: &[Operand]) -> Option<T> {
        self.conflict.borrow_mut().get_or_insert_with(|| Conflict {
            code,
            message,
            operands: operands.to_vec(),
        });
        None
    }

    /// Notes that the node goes past a limit of onnxruntime's CPU kernel. Inference goes on.
    pub fn note_kernel_limit(&self, message: String, operands: &[Operand]) {
        self.kernel_limit
            .borrow_mut()
            .get_or_insert_with(|| Conflict {
                code: Code::NoKernel,
                message,
                operands: operands.to_vec(),
            });
    }

    /// Unifies the sizes of two operands, and returns the more informative. It reports a conflict.
    pub fn unify(&self, what: &str, left: Operand, right: Operand) -> Option<Dim> {
        let a = left.size;
        let b = right.size;
        if a == b || !b.is_known() {
            return Some(a);
        }
        if self.d.equal(a, b) == Some(false) {
            let [a, b] = [a, b].map(|size| self.d.text(size));
            return self.fail(format!("{what} differ, {a} against {b}"), &[left, right]);
        }
        self.note_pin(left, right);

        [a, b].into_iter().min_by_key(|&size| {
            (
                !size.is_known(),
                self.d.newest_fresh(size) > 0,
                self.d.complexity(size),
            )
        })
    }

    /// Notes that a free size meets a number, in case that number was baked in by the exporter.
    pub fn note_pin(&self, left: Operand, right: Operand) {
        let (free, fixed) = if left.size.is_symbolic() {
            (left, right)
        } else {
            (right, left)
        };
        if free.size.is_symbolic() && fixed.size.constant().is_some() {
            self.pin.set(Some(Pin {
                free: free.size,
                forced: fixed.size,
                by: fixed,
            }));
        }
    }

    /// One axis of an input, for [`Self::unify`].
    pub fn at(&self, slot: usize, axis: i64) -> Operand {
        let position = self.rank(slot).and_then(|rank| index::wrapped(axis, rank));
        Operand::axis(slot, position.unwrap_or(0), self.dim(slot, axis))
    }

    /// Records a lower bound without which this node could not run.
    pub fn assume_at_least(&self, size: Dim, least: i64) {
        if self.certain && size.is_symbolic() {
            self.d.assume_at_least(size, least);
        }
    }
}
