//! Convolutions, products and the other layers.

use super::slots;
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;
use crate::shape::rules::{elementwise, linear};

/// The second part of the chosen kernel's code, such as `fp32_to_int8` or `int8_out`.
fn variant<'a>(c: &Call<'a>) -> &'a str {
    c.text("__@kernel_type_attr@__")
        .and_then(|code| code.split('/').nth(1))
        .unwrap_or_default()
}

fn precision(name: &str) -> Option<DType> {
    let named = [
        ("fp32", DType::Float32),
        ("fp16", DType::Float16),
        ("int8", DType::Int8),
        ("uint8", DType::UInt8),
        ("int32", DType::Int32),
        ("int64", DType::Int64),
    ];
    named
        .into_iter()
        .find(|&(other, _)| other == name)
        .map(|(_, dtype)| dtype)
}

/// An int8 kernel's variant says what it returns.
fn set_computed(c: &mut Call<'_>, shape: &[Dim]) -> Option<()> {
    if let Some(dtype) = variant(c)
        .strip_suffix("out")
        .and_then(|name| precision(name.trim_end_matches('_')))
    {
        c.set_dtype(0, Some(dtype));
    }
    c.set(0, shape)
}

pub fn calibrate(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(
        0,
        variant(c)
            .split_once("_to_")
            .and_then(|(_, to)| precision(to)),
    );
    c.set(0, c.shape(0)?)
}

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

fn is_channels_last(c: &Call<'_>) -> bool {
    c.text("data_format") == Some("NHWC")
}

/// The stride, the two paddings together, and whether the padding is SAME.
fn stepping(c: &Call<'_>, axis: usize) -> Option<(i64, Dim, bool)> {
    let padding = match (c.text("padding_algorithm"), c.ints("paddings")?) {
        (Some("VALID"), _) => Dim::ZERO,
        (_, four @ [_, _, _, _]) => c.d.add(four[2 * axis], four[2 * axis + 1]),
        (_, two) => c.d.mul(*two.get(axis)?, 2),
    };
    Some((
        *c.ints("strides")?.get(axis)?,
        padding,
        c.text("padding_algorithm") == Some("SAME"),
    ))
}

pub fn conv<const TRANSPOSED: bool>(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = c.ranked::<4>(0).filter(|_| !is_channels_last(c))?;
    let filter = c.ranked::<4>(1)?;

    let groups = c.int_or("groups", 1);
    c.agree(
        "the channel counts",
        c.at(0, 1),
        if TRANSPOSED {
            c.at(1, 0)
        } else {
            c.at(1, 1).with_size(d.mul(filter[1], groups))
        },
    )?;
    shape[1] = if TRANSPOSED {
        d.mul(filter[1], groups)
    } else {
        filter[0]
    };
    for axis in 0..2 {
        let (stride, padding, same) = stepping(c, axis)?;
        let size = shape[axis + 2];
        let setting = |name| c.ints(name).and_then(|list| list.get(axis).copied());
        let reach = d.add(
            d.mul(
                d.sub(filter[axis + 2], 1),
                setting("dilations").unwrap_or(1),
            ),
            1,
        );
        shape[axis + 2] = match (TRANSPOSED, same) {
            (true, true) => Dim::UNKNOWN,
            (true, false) => Dim::from(setting("output_size")).or(d.sum([
                d.mul(d.sub(size, 1), stride),
                reach,
                d.neg(padding),
                setting("output_padding").unwrap_or(0).into(),
            ])),
            (false, true) => d.ceil_div(size, stride),
            (false, false) => d.add(d.floor_div(d.sub(d.add(size, padding), reach), stride), 1),
        };
    }
    set_computed(c, &shape)
}

pub fn pool(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let mut shape = c.ranked::<4>(0).filter(|_| !is_channels_last(c))?;
    for axis in 0..2 {
        let (stride, padding, same) = stepping(c, axis)?;
        let size = shape[axis + 2];
        let kernel = *c.ints("ksize")?.get(axis)?;
        let slack = d.sub(d.add(size, padding), kernel);
        shape[axis + 2] = match (c.flag("global_pooling"), c.flag("adaptive"), same) {
            (true, ..) => Dim::ONE,
            (_, true, _) => kernel.into(),
            (.., true) => d.ceil_div(size, stride),
            // The division is C++'s, so a window may overhang a short input.
            _ => d.max(
                d.add(
                    if c.flag("ceil_mode") {
                        d.ceil_div(slack, stride)
                    } else {
                        d.floor_div(slack, stride)
                    },
                    1,
                ),
                1,
            ),
        };
    }
    c.set(0, &shape)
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
    c.agree(
        "the inner sizes",
        Operand::axis(0, split, c.d.product(inner)),
        Operand::axis(1, 0, c.d.sub(c.d.product(other_inner), spare)),
    )?;
    set_computed(
        c,
        &rows
            .iter()
            .copied()
            .chain(columns.iter().map(|&size| c.d.sub(size, spare)))
            .collect::<Shape>(),
    )
}

/// The two attributes say which operands are transposed.
pub fn product(c: &mut Call<'_>, [left, right]: [&str; 2]) -> Option<()> {
    let shape = linear::product_shape(
        c,
        linear::arranged(c, 0, left, "")?,
        1,
        linear::arranged(c, 1, right, "")?,
    )?;
    set_computed(
        c,
        if shape.is_empty() {
            &[Dim::ONE]
        } else {
            &shape
        },
    )
}

/// The first version takes its ids with a last axis of one.
pub fn lookup<const DROPS_LAST_AXIS: bool>(c: &mut Call<'_>) -> Option<()> {
    // A quantised table is widened when the model is loaded.
    c.set_dtype(
        0,
        c.input(1).dtype.map(|dtype| {
            if dtype.is_float() {
                dtype
            } else {
                DType::Float32
            }
        }),
    );
    let ids = c.shape(0)?;
    let kept = if DROPS_LAST_AXIS {
        ids.split_last()?.1
    } else {
        ids
    };
    c.set(0, &[kept, &[c.dim(1, 1)]].concat())
}

pub fn recurrent(c: &mut Call<'_>) -> Option<()> {
    let [steps, batch, _] = c.ranked(0)?;
    let directions = 1 + i64::from(c.flag("is_bidirec"));
    let hidden = Dim::from(c.int("hidden_size"));
    c.agree(
        "the input sizes",
        c.at(0, 2),
        Operand::setting(c.int("input_size").into()),
    )?;
    let batch = slots(c, "PreState").try_fold(batch, |batch, slot| {
        c.agree(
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
