//! Products, embeddings and recurrent layers.

use super::kernel::set_computed;
use super::ports::{dtype_of, put, shape_of, slots};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;
use crate::shape::rules::{elementwise, linear};

/// The operand with fewer axes is laid along the other one from `axis` on.
pub fn binary(c: &mut Call<'_>) -> Option<()> {
    let mut shapes = [Shape::from(c.shape(0)?), c.shape(1)?.into()];
    let rank = shapes[0].len().max(shapes[1].len());
    if let Ok(axis) = usize::try_from(c.int_or("axis", -1)) {
        for shape in shapes.iter_mut().filter(|shape| shape.len() + axis < rank) {
            shape.resize(rank - axis, Dim::ONE);
        }
    }
    c.set(
        0,
        &elementwise::broadcast(c, [(0, &*shapes[0]), (1, &*shapes[1])])?,
    )
}

/// Each operand is flattened to a matrix at its `num_col_dims`.
pub fn flattened_product(c: &mut Call<'_>) -> Option<()> {
    let left = c.shape(0)?;
    let right = c.shape(1)?;
    let split = c
        .int("in_num_col_dims")
        .or(c.int("x_num_col_dims"))
        .unwrap_or(1) as usize;
    // An fc made from a matmul multiplies along the last axis, whatever the rank has become.
    let split = if c.text("op_type").is_some_and(|op| op.starts_with("matmul")) {
        left.len().checked_sub(1)?
    } else {
        split
    };
    let (rows, inner) = left.split_at_checked(split)?;
    let (other_inner, columns) = right.split_at_checked(c.int_or("y_num_col_dims", 1) as usize)?;
    let spare = if c.flag("padding_weights") { 4 } else { 0 };
    c.unify(
        "the inner sizes",
        Operand::axis(0, split, c.d.product(inner)),
        Operand::axis(1, 0, c.d.sub(c.d.product(other_inner), spare)),
    )?;
    let columns = columns.iter().map(|&size| c.d.sub(size, spare));
    let shape: Shape = rows.iter().copied().chain(columns).collect();
    set_computed(c, &shape)
}

/// The two attributes say which operands are transposed.
pub fn product(c: &mut Call<'_>, [left, right]: [&str; 2]) -> Option<()> {
    let left = linear::transposed_operand(c, 0, left, "")?;
    let right = linear::transposed_operand(c, 1, right, "")?;
    let mut shape = linear::product_shape(c, left, 1, right)?;
    if shape.is_empty() {
        shape.push(Dim::ONE);
    }
    set_computed(c, &shape)
}

/// Only the first version takes two transposed vectors for a column and a row.
pub fn product_or_outer(c: &mut Call<'_>) -> Option<()> {
    let transposes = ["transpose_X", "transpose_Y"];
    match (c.shape(0)?, c.shape(1)?) {
        (&[rows], &[columns]) if transposes.iter().all(|name| c.flag(name)) => {
            set_computed(c, &[rows, columns])
        }
        _ => product(c, transposes),
    }
}

/// A quantised table is widened when the model is loaded.
fn set_table_dtype(c: &mut Call<'_>) {
    match c.input(1).dtype {
        Some(dtype) if !dtype.is_float() => c.set_dtype(0, Some(DType::Float32)),
        dtype => c.set_dtype(0, dtype),
    }
}

/// The first version takes its ids with a last axis of one.
pub fn lookup(c: &mut Call<'_>) -> Option<()> {
    set_table_dtype(c);
    c.set(0, &[c.shape(0)?.split_last()?.1, &[c.dim(1, 1)]].concat())
}

pub fn lookup_v2(c: &mut Call<'_>) -> Option<()> {
    set_table_dtype(c);
    c.set(0, &[c.shape(0)?, &[c.dim(1, 1)]].concat())
}

pub fn recurrent(c: &mut Call<'_>) -> Option<()> {
    let [steps, batch, _] = c.ranked(0)?;
    let directions = 1 + i64::from(c.flag("is_bidirec"));
    let hidden = Dim::from(c.int("hidden_size"));
    c.unify(
        "the input sizes",
        c.at(0, 2),
        Operand::setting(c.int("input_size").into()),
    )?;
    let batch = slots(c, "PreState").try_fold(batch, |batch, slot| {
        c.unify(
            "the batch sizes",
            c.at(0, 1).with_size(batch),
            c.at(slot, 1),
        )
    })?;
    for (output, port) in c.node.outputs().enumerate() {
        match port.name() {
            Some("Out") => c.set(output, &[steps, batch, c.d.mul(hidden, directions)])?,
            Some("State") => c.set(
                output,
                &[c.d.mul(c.int("num_layers"), directions), batch, hidden],
            )?,
            _ => c.set_dtype(output, None),
        }
    }
    Some(())
}

/// Each row of the table holds two floats for its range, then four bytes in each other float.
pub fn packed_lookup(c: &mut Call<'_>) -> Option<()> {
    let (_, kept) = c.shape(0)?.split_last()?;
    let width = c.d.mul(c.d.sub(c.dim(1, 1), 2), 4);
    c.set(0, &[kept, &[width]].concat())
}

pub fn cosine_similarity(c: &mut Call<'_>) -> Option<()> {
    put(c, "Out", &[c.dim(0, 0), Dim::ONE])?;
    put(c, "XNorm", &[c.dim(0, 0), Dim::ONE])?;
    put(c, "YNorm", &[c.dim(1, 0), Dim::ONE])
}

/// The result keeps its heads apart, as an axis before the length.
pub fn attention(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    // The port had a number at first.
    let port = if shape_of(c, "Input").is_some() {
        "Input"
    } else {
        "Input0"
    };
    c.set_dtype(0, dtype_of(c, port).filter(|dtype| dtype.is_float()));
    let from = shape_of(c, port)?;
    let target: [i64; 4] = c.ints("reshape_shape")?.try_into().ok()?;
    let sizes: [Dim; 4] = std::array::from_fn(|axis| match target[axis] {
        0 => from.get(axis).copied().unwrap_or(Dim::UNKNOWN),
        size => size.into(),
    });
    let given = d.neg(d.product(&sizes));
    let rest = match target.iter().filter(|&&size| size < 0).count() {
        1 => d.floor_div(d.product(from), given),
        _ => Dim::UNKNOWN,
    };
    let [batch, length, heads, width] = sizes.map(|size| if size == -1 { rest } else { size });
    c.set(0, &[batch, heads, length, width])
}

/// GRU and LSTM over rows that are projected already, to one block of columns for each gate.
pub fn gated<const GATES: i64>(c: &mut Call<'_>) -> Option<()> {
    let [rows, projected] = c.ranked(0)?;
    let hidden = c.d.floor_div(projected, GATES);
    for (output, port) in c.node.outputs().enumerate() {
        let holds_gates = matches!(port.name(), Some("Gate" | "BatchGate"));
        c.set(
            output,
            &[rows, if holds_gates { projected } else { hidden }],
        )?;
    }
    Some(())
}
