//! Finds the values in which a change that is as a rule harmless may change a result altogether.

use crate::ir::{Attributes, DType, Graph, Node, Value, ValueSet, upstream};
use crate::loader::LoadedModel;
use crate::ops::Standard::{self, *};
use crate::ops::{Binary, Family, ML, Property, Unary};
use crate::shape::ShapeView;

/// A constant with more elements is not read to see whether one is 0.
const MAX_READ: u64 = 1 << 12;

/// The floats from which a size, an index or a condition follows.
pub fn to_rounding(model: &LoadedModel, shapes: ShapeView<'_>) -> ValueSet {
    let is_source = |node: Node<'_>, slot: usize, input: Value<'_>| {
        let fact = shapes.fact(input);
        fact.dtype.is_none_or(DType::is_float)
            && !fact.is_container()
            && (is_opaque(model, node) || makes_steps(shapes, node, slot))
    };
    reaching(model, is_source, |_| true)
}

/// The floats whose zeros reach a divisor, where the sign decides between two infinities.
pub fn to_sign_of_zero(model: &LoadedModel, shapes: ShapeView<'_>) -> ValueSet {
    let is_source = |node: Node<'_>, slot: usize, _: Value<'_>| match node.standard() {
        Some(Div) => slot == 1,
        Some(Pow) => slot == 0 && !all_elements(node.input_at(1), |power| power >= 0.0),
        Some(BitCast | Reciprocal) => true,
        Some(Cast) => node.dtype_attribute("to") == Some(DType::String),
        _ => is_opaque(model, node),
    };
    let keeps_sign = |node: Node<'_>| {
        let has_floats = |value| shapes.fact(value).dtype.is_none_or(DType::is_float);
        node.writes().any(has_floats) && !clears_sign(node)
    };
    reaching(model, is_source, keeps_sign)
}

/// Whether nothing is known of what the node does with its inputs.
fn is_opaque(model: &LoadedModel, node: Node<'_>) -> bool {
    node.function().is_none()
        && node.op().family != Family::Control
        && !model.inference().has_rule(node)
}

/// Whether the node's result jumps as the input in `slot` passes a threshold.
fn makes_steps(shapes: ShapeView<'_>, node: Node<'_>, slot: usize) -> bool {
    let op = node.op();
    let rounds = op.unary().is_some_and(Unary::rounds);
    let compares = op.binary().and_then(Binary::orderings).is_some();
    // A quantised number is off by one step at most, and is no index.
    let is_exempt = op.has(Property::Quantises)
        || op.has(Property::ComputesOnIntegers)
        || op.unary() == Some(Unary::IsNaN)
        || op.family == Family::Control
        || node.function().is_some();
    let is_whole = |value| shapes.fact(value).dtype.is_some_and(DType::is_integral);
    match node.standard() {
        Some(ArgMax | ArgMin | Hardmax | Mod | NonMaxSuppression | NonZero | Range | Unique) => {
            true
        }
        Some(TopK) => slot == 0,
        Some(OneHot) => slot < 2,
        Some(Resize | Upsample) => slot > 0,
        Some(GridSample) => slot == 1 && node.text("mode") == Some("nearest"),
        Some(Cast) => !node.dtype_attribute("to").is_some_and(DType::is_float),
        Some(CastLike) => node
            .writes()
            .any(|value| !shapes.fact(value).dtype.is_some_and(DType::is_float)),
        Some(Dropout | IsInf) => false,
        _ if is_exempt => false,
        _ => rounds || compares || node.domain() == ML || node.writes().any(is_whole),
    }
}

/// Whether the node gives the same for 0 as for -0.
fn clears_sign(node: Node<'_>) -> bool {
    let op = node.op();
    let has_no_zero = |slot| all_elements(node.input_at(slot), |number| number != 0.0);
    match node.standard() {
        Some(Standard::Add | Standard::Sub) => has_no_zero(0) || has_no_zero(1),
        Some(Standard::Mul) => node.input_at(0) == node.input_at(1),
        Some(Standard::Pow) => all_elements(node.input_at(1), |power| power % 2.0 == 0.0),
        Some(Cos) => true,
        // A sum of products starts from 0.
        _ if op.family == Family::Layer || op.has(Property::GivesShares) => true,
        _ => matches!(
            op.unary(),
            Some(Unary::Abs | Unary::Exp | Unary::Sigmoid | Unary::Softplus)
        ),
    }
}

/// Whether the value is a small constant, all of whose elements pass the test.
fn all_elements(value: Option<Value<'_>>, test: impl Fn(f64) -> bool) -> bool {
    let elements = || {
        let value = value?;
        let tensor = value.tensor()?;
        let is_default = value.graph().formal_inputs().any(|input| input == value);
        if is_default || tensor.element_count()? > MAX_READ {
            return None;
        }
        tensor.elements(0..MAX_READ).ok()
    };
    elements().is_some_and(|all| all.iter().all(|one| one.to_f64().is_some_and(&test)))
}

/// The inputs that are sources, and all whose elements reach one through nodes that pass them on.
fn reaching<'m>(
    model: &'m LoadedModel,
    is_source: impl Fn(Node<'m>, usize, Value<'m>) -> bool,
    passes_on: impl Fn(Node<'m>) -> bool,
) -> ValueSet {
    let mut sources = Vec::new();
    for node in model.graphs().flat_map(Graph::nodes) {
        for (slot, port) in node.inputs().enumerate() {
            if node.op().reads_elements(slot) && is_source(node, slot, port.value()) {
                sources.push(port.value());
            }
        }
    }
    let follows = |node: Node<'m>, slot| node.op().reads_elements(slot) && passes_on(node);
    upstream(model, sources, follows, |_| true)
}
