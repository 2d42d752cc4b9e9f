//! The value of an expression at one node. A condition comes to 1, 0 or unknown.

use smallvec::SmallVec;

use super::syntax::{AttributeDefault, Expression, ExpressionKind, Operator, Query, QueryTarget};
use crate::base::index::wrapped;
use crate::ir::{AttributeValue, Attributes, DType, Type};
use crate::shape::call::Call;
use crate::shape::declared::fixed;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Size(Dim),
    Word(&'a str),
    /// An attribute with no default. It is false, equals nothing, and is no number.
    Absent,
}

impl Value<'_> {
    const UNKNOWN: Self = Self::Size(Dim::UNKNOWN);

    fn of_truth(truth: Option<bool>) -> Self {
        Self::Size(truth.map(i64::from).into())
    }

    fn of_dtype(dtype: Option<DType>) -> Self {
        dtype.map_or(Self::UNKNOWN, |dtype| Self::Word(dtype.name()))
    }

    fn size(self) -> Dim {
        match self {
            Self::Size(size) => size,
            _ => Dim::UNKNOWN,
        }
    }
}

/// What a name stands for.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Free,
    Computed(Dim),
    Axis(Operand),
    Axes(&'a [Dim]),
}

#[derive(Clone)]
pub struct Scope<'c, 'a> {
    pub c: &'c Call<'a>,
    pub bindings: SmallVec<[Binding<'a>; 8]>,
}

impl<'a> Scope<'_, 'a> {
    pub fn size(&self, expression: &'static Expression) -> Dim {
        self.value(expression).size()
    }

    pub fn truth(&self, expression: &'static Expression) -> Option<bool> {
        match self.value(expression) {
            Value::Size(size) => size.constant().map(|number| number != 0),
            Value::Word(_) => None,
            Value::Absent => Some(false),
        }
    }

    pub fn value(&self, expression: &'static Expression) -> Value<'a> {
        match &expression.kind {
            &ExpressionKind::Number(number) => Value::Size(number.into()),
            ExpressionKind::Word(word) => Value::Word(word),
            ExpressionKind::Opset => Value::Size(self.c.opset().into()),
            ExpressionKind::ListedInputs => Value::Size((self.c.arity() as i64).into()),
            ExpressionKind::SkippedInputs => {
                let skipped = (0..self.c.arity()).filter(|&slot| !self.c.has(slot));
                Value::Size((skipped.count() as i64).into())
            }
            &ExpressionKind::Variable(index) => match self.bindings[index] {
                Binding::Computed(size) | Binding::Axis(Operand { size, .. }) => Value::Size(size),
                Binding::Free | Binding::Axes(_) => Value::UNKNOWN,
            },
            ExpressionKind::Ask(query @ (Query::Least | Query::Most | Query::Sum), list) => self
                .summary(*query, list)
                .map_or(Value::UNKNOWN, Value::Size),
            &ExpressionKind::Ask(query, QueryTarget::Input(slot)) => self.of_input(query, slot),
            &ExpressionKind::Ask(_, QueryTarget::Output(slot)) => {
                let port = self.c.node.outputs().nth(slot);
                Value::of_truth(Some(port.is_some_and(|port| !port.value().is_skipped())))
            }
            ExpressionKind::Ask(query, QueryTarget::Attribute { name, default }) => {
                self.of_attribute(*query, name, default)
            }
            ExpressionKind::Size(slot, axis) => {
                let axis = self.size(axis).constant();
                Value::Size(axis.map_or(Dim::UNKNOWN, |axis| self.c.dim(*slot, axis)))
            }
            ExpressionKind::Item(list, index) => {
                self.item(list, index).map_or(Value::UNKNOWN, Value::Size)
            }
            ExpressionKind::Not(inner) => Value::of_truth(self.truth(inner).map(|truth| !truth)),
            ExpressionKind::Binary(operator, operands) => self.binary(*operator, operands),
            ExpressionKind::Among(given, choices) => {
                let given = self.value(given);
                let is_it = |choice| self.equal(given, self.value(choice));
                Value::of_truth(any(choices.iter().map(is_it)))
            }
        }
    }

    fn items(&self, list: &QueryTarget) -> Option<Shape> {
        let c = self.c;
        match *list {
            // No shape depends on these, so an unreadable one must not leave the result blind.
            QueryTarget::Input(slot) => {
                let elements = c.inference.elements(c.node.model, c.input(slot)).ok()??;
                Some(elements.iter().map(|element| element.dim()).collect())
            }
            QueryTarget::Attribute { name, .. } => match self.first_result(name) {
                Some(result) => Some(result.shape()?.iter().map(fixed).collect()),
                None => c.list(name, usize::MAX),
            },
            QueryTarget::Output(_) => None,
        }
    }

    /// A subgraph stands for the declaration of its first output.
    fn first_result(&self, name: &str) -> Option<&'a Type> {
        let AttributeValue::Graph(id) = self.c.attribute_value(name)? else {
            return None;
        };
        self.c
            .node
            .model
            .graph(id)
            .outputs()
            .next()?
            .declared_type()
    }

    fn item(&self, list: &QueryTarget, index: &'static Expression) -> Option<Dim> {
        let items = self.items(list)?;
        Some(items[wrapped(self.size(index).constant()?, items.len())?])
    }

    fn summary(&self, query: Query, list: &QueryTarget) -> Option<Dim> {
        let items = self.items(list)?;
        let numbers: Option<Vec<_>> = items.iter().map(|item| item.constant()).collect();
        match query {
            Query::Least => Some(numbers?.into_iter().min().into()),
            Query::Most => Some(numbers?.into_iter().max().into()),
            _ => Some(self.c.d.sum(items)),
        }
    }

    fn of_input(&self, query: Query, slot: usize) -> Value<'a> {
        let c = self.c;
        let Some(given) = c.node.input_at(slot) else {
            return match query {
                Query::Has | Query::Stored | Query::Declared => Value::of_truth(Some(false)),
                _ => Value::UNKNOWN,
            };
        };
        match query {
            Query::Has => Value::of_truth(Some(true)),
            Query::Stored => Value::of_truth(Some(given.tensor().is_some())),
            Query::Declared => Value::of_truth(Some(c.is_declared(slot))),
            Query::Rank => Value::Size(c.rank(slot).map(|rank| rank as i64).into()),
            Query::Count => match c.input(slot).as_sequence() {
                Some(sequence) => Value::Size(sequence.len),
                None => Value::Size(c.count(slot)),
            },
            Query::Type => Value::of_dtype(c.input(slot).dtype),
            _ => {
                let items = self.items(&QueryTarget::Input(slot)).unwrap_or_default();
                items
                    .first()
                    .map_or(Value::UNKNOWN, |&first| Value::Size(first))
            }
        }
    }

    fn of_attribute(
        &self,
        query: Query,
        name: &str,
        default: &'static AttributeDefault,
    ) -> Value<'a> {
        match (query, self.c.attribute_value(name)) {
            (Query::Has, given) => Value::of_truth(Some(given.is_some())),
            (Query::Type, _) => Value::of_dtype(self.first_result(name).and_then(Type::dtype)),
            (Query::Count, _) => Value::Size(self.c.list_len(name).into()),
            (Query::Value, Some(AttributeValue::Int(number))) => Value::Size(number.into()),
            (Query::Value, Some(given)) => given.text().map_or(Value::UNKNOWN, Value::Word),
            (Query::Value, None) => match default {
                AttributeDefault::None => Value::Absent,
                &AttributeDefault::Number(number) => Value::Size(number.into()),
                AttributeDefault::Word(word) => Value::Word(word),
            },
            _ => Value::UNKNOWN,
        }
    }

    fn equal(&self, left: Value<'_>, right: Value<'_>) -> Option<bool> {
        match (left, right) {
            (Value::Word(left), Value::Word(right)) => Some(left == right),
            (Value::Absent, _) | (_, Value::Absent) => Some(false),
            _ => self.gap(left.size(), right.size()).map(|gap| gap == 0),
        }
    }

    /// Sizes are compared only if they lie a number apart. `past + length` may equal `length`, since
    /// a cache may be empty, and onnxruntime does not hold two axes of one name to one size.
    pub fn gap(&self, left: Dim, right: Dim) -> Option<i64> {
        self.c.d.sub(left, right).constant()
    }

    fn less(&self, left: Dim, right: Dim) -> Option<bool> {
        self.gap(left, right).map(|gap| gap < 0)
    }

    fn binary(&self, operator: Operator, operands: &'static [Expression; 2]) -> Value<'a> {
        let d = self.c.d;
        let not = |truth: Option<bool>| truth.map(|truth| !truth);
        let truths = operands.iter().map(|operand| self.truth(operand));
        let equal = || self.equal(self.value(&operands[0]), self.value(&operands[1]));
        let left = || self.size(&operands[0]);
        let right = || self.size(&operands[1]);
        match operator {
            Operator::Or => Value::of_truth(any(truths)),
            Operator::And => Value::of_truth(not(any(truths.map(not)))),
            Operator::Equal => Value::of_truth(equal()),
            Operator::Unequal => Value::of_truth(not(equal())),
            Operator::Less => Value::of_truth(self.less(left(), right())),
            Operator::Greater => Value::of_truth(self.less(right(), left())),
            Operator::AtLeast => Value::of_truth(not(self.less(left(), right()))),
            Operator::AtMost => Value::of_truth(not(self.less(right(), left()))),
            Operator::Add => Value::Size(d.add(left(), right())),
            Operator::Subtract => Value::Size(d.sub(left(), right())),
            Operator::Multiply => Value::Size(d.mul(left(), right())),
            Operator::Divide => Value::Size(d.floor_div(left(), right())),
            Operator::DivideUp => Value::Size(d.ceil_div(left(), right())),
            Operator::Remainder => Value::Size(d.rem(left(), right())),
        }
    }
}

/// Three-valued `or`: one true operand decides, even beside unknown ones.
fn any(truths: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut verdict = Some(false);
    for truth in truths {
        match truth {
            Some(true) => return truth,
            Some(false) => {}
            None => verdict = None,
        }
    }
    verdict
}
