//! Matrix products, Einsum and the recurrent operators. A const parameter is the slot of that
//! operand.

use std::collections::BTreeMap;

use super::elementwise::{broadcast, broadcast_size, shared_dtype};
use crate::ir::Attributes;
use crate::shape::Equation;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::equation::Term;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;

const INNER: &str = "the inner sizes";

pub fn float_mat_mul(c: &mut Call<'_>) -> Option<()> {
    shared_dtype(c, 0..2)?;
    mat_mul::<1>(c)
}

/// An operand's shape after the transpositions that onnxruntime fuses into a product.
pub fn transposed_operand(
    c: &Call<'_>,
    slot: usize,
    transposes: &str,
    transposes_batch: &str,
) -> Option<Shape> {
    let mut shape = Shape::from(c.shape(slot)?);
    if let Some(rows) = shape.len().checked_sub(2) {
        if c.flag(transposes_batch) {
            shape[..=rows].rotate_left(1);
        }
        if c.flag(transposes) {
            shape.swap(rows, rows + 1);
        }
    }
    Some(shape)
}

pub fn mat_mul<const B: usize>(c: &mut Call<'_>) -> Option<()> {
    let a = transposed_operand(c, 0, "transA", "transBatchA")?;
    let b = transposed_operand(c, B, "transB", "transBatchB")?;
    c.set(0, &product_shape(c, a, B, b)?)
}

/// `a` is the first input's shape, and `b` that of the input in `slot`.
pub fn product_shape(c: &Call<'_>, a: Shape, slot: usize, b: Shape) -> Option<Shape> {
    let a_batch = a.len().saturating_sub(2);
    let b_batch = b.len().saturating_sub(2);
    c.unify(
        INNER,
        Operand::axis(0, a.len().checked_sub(1)?, *a.last()?),
        Operand::axis(slot, b_batch, *b.get(b_batch)?),
    )?;
    let mut shape = broadcast(c, [(0, &a[..a_batch]), (slot, &b[..b_batch])])?;
    if a.len() > 1 {
        shape.push(a[a_batch]);
    }
    shape.extend(b.get(b_batch + 1).copied());
    Some(shape)
}

pub fn packed_mat_mul(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    let (inner, outer) = if c.int_or("transB", 1) == 0 {
        ("N", "K")
    } else {
        ("K", "N")
    };
    c.unify(INNER, c.at(0, -1), Operand::setting(c.int(inner).into()))?;
    *shape.last_mut()? = c.int(outer).into();
    c.set(0, &shape)
}

pub fn gemm<const B: usize, const C: usize>(c: &mut Call<'_>) -> Option<()> {
    c.ranked::<2>(B)?;
    let a = i64::from(c.flag("transA"));
    let b = i64::from(c.flag("transB"));
    // onnxruntime takes a vector as one row.
    if c.rank(0) == Some(1) {
        let rows = if a == 0 { Dim::ONE } else { Dim::UNKNOWN };
        return c.set(0, &[rows, c.dim(B, 1 - b)]);
    }
    c.ranked::<2>(0)?;
    c.unify(INNER, c.at(0, 1 - a), c.at(B, b))?;
    if c.rank(C).is_some_and(|rank| rank > 0) {
        broadcast_size(c, c.at(B, 1 - b), c.at(C, -1))?;
    }
    if c.rank(C) == Some(2) {
        broadcast_size(c, c.at(0, a), c.at(C, 0))?;
    }
    c.set(0, &[c.dim(0, a), c.dim(B, 1 - b)])
}

pub fn grouped(c: &mut Call<'_>) -> Option<()> {
    let transposed = i64::from(c.flag("transB"));
    c.unify(INNER, c.at(0, 1), c.at(1, 1 + transposed))?;
    let rows = c.unify("the row counts", c.at(0, 0), c.at(2, 0))?;
    c.set(0, &[rows, c.dim(2, 1), c.dim(1, 2 - transposed)])
}

pub fn trilu(c: &mut Call<'_>) -> Option<()> {
    c.expect_rank_from(0, 2)?;
    c.set(0, c.shape(0)?)
}

pub fn determinant(c: &mut Call<'_>) -> Option<()> {
    c.expect_rank_from(0, 2)?;
    c.unify("the counts of rows and columns", c.at(0, -2), c.at(0, -1))?;
    let shape = c.shape(0)?;
    c.set(0, &shape[..shape.len().checked_sub(2)?])
}

pub fn einsum(c: &mut Call<'_>) -> Option<()> {
    let Equation { operands, result } = Equation::parse(c.text("equation")?);
    let mut letters = BTreeMap::<u8, Operand>::new();
    let mut ellipses = Vec::new();
    for (slot, term) in operands.iter().enumerate() {
        let shape = c.shape(slot)?;
        let leading = term.before.len();
        let named = term.letters().count();
        if shape.len() < named || shape.len() > named && !term.ellipsis {
            let message = format!("a term has {named} letters for {} axes", shape.len());
            return c.fail(message, &[Operand::whole(slot)]);
        }
        let hidden = shape.len() - named;
        if term.ellipsis {
            ellipses.push((slot, &shape[leading..][..hidden]));
        }
        for (letter, axis) in term.letters().zip((0..leading).chain(leading + hidden..)) {
            let operand = Operand::axis(slot, axis, shape[axis]);
            let known = letters.entry(letter).or_insert(operand);
            if known.slot == slot && c.d.equal(known.size, operand.size) == Some(false) {
                c.unify("the sizes of a diagonal", *known, operand)?;
            }
            *known = broadcast_size(c, *known, operand)?;
        }
    }
    note_ellipsis_limits(c, &ellipses, &result);
    let sizes = |part: &[u8]| {
        part.iter()
            .map(|letter| Some(letters.get(letter)?.size))
            .collect::<Option<Shape>>()
    };
    let middle = if result.ellipsis {
        broadcast(c, ellipses)?
    } else {
        Shape::new()
    };
    c.set(
        0,
        &[&*sizes(&result.before)?, &middle, &sizes(&result.after)?].concat(),
    )
}

/// numpy broadcasts ellipses of any length.
fn note_ellipsis_limits(c: &Call<'_>, ellipses: &[(usize, &[Dim])], result: &Term) {
    // Only as it loads does onnxruntime count an ellipsis of no axes.
    let sees_shapes = (0..c.arity()).all(|slot| c.is_declared(slot));
    let mut counted = ellipses
        .iter()
        .filter(|(_, axes)| sees_shapes || !axes.is_empty());
    let Some(&(first, axes)) = counted.next() else {
        return;
    };
    if let Some(&(slot, other)) = counted.find(|(_, other)| other.len() != axes.len()) {
        let message = format!(
            "each ellipsis must stand for as many axes, not for {} and {}",
            axes.len(),
            other.len()
        );
        c.note_kernel_limit(message, &[first, slot].map(Operand::whole));
    } else if !axes.is_empty() && !result.ellipsis {
        c.note_kernel_limit("the result must have the inputs' ellipsis".into(), &[]);
    }
}

/// `FEATURES` is the weights' axis of input features. Quantised weights are transposed.
pub fn recurrent<const FEATURES: i64>(c: &mut Call<'_>) -> Option<()> {
    let [first, second, _] = c.ranked(0)?;

    c.unify("the input sizes", c.at(0, 2), c.at(1, FEATURES))?;
    let hidden = c.unify(
        "hidden_size and the weight's size",
        Operand::setting(c.int("hidden_size").into()),
        c.at(2, FEATURES),
    )?;
    let directions = Dim::from(1 + i64::from(c.text("direction") == Some("bidirectional")));
    c.unify(
        "the counts of directions",
        Operand::setting(directions),
        c.at(1, 0),
    )?;
    if c.flag("layout") {
        c.set(0, &[first, second, directions, hidden])?;
        return (1..3).try_for_each(|output| c.set(output, &[first, directions, hidden]));
    }
    let batch = if c.has(5) {
        c.unify("the batch sizes", c.at(0, 1), c.at(5, 1))?
    } else {
        second
    };
    c.set(0, &[first, directions, batch, hidden])?;
    (1..3).try_for_each(|output| c.set(output, &[directions, batch, hidden]))
}
