//! Ops on sequences that lie one after another along the first axis. Where each one starts, the
//! LoD, is known only at run time, and so are their number and their lengths.

use super::ports::{
    PAD, dtype_of, named_dtype, number, put, put_as, shape_of, size_of, slot, slots,
};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;

/// The first result has this many rows, each like one of the input at `port`.
fn set_rows(c: &mut Call<'_>, rows: Dim, port: &str) -> Option<()> {
    let (_, row) = shape_of(c, port)?.split_first()?;
    c.set(0, &[&[rows], row].concat())
}

pub fn regroup(c: &mut Call<'_>) -> Option<()> {
    set_rows(c, Dim::UNKNOWN, "X")
}

pub fn expand_as(c: &mut Call<'_>) -> Option<()> {
    set_rows(c, size_of(c, "Y", 0), "X")
}

pub fn concat(c: &mut Call<'_>) -> Option<()> {
    let rows = c.d.sum(slots(c, "X").map(|slot| c.dim(slot, 0)));
    set_rows(c, rows, "X")
}

pub fn pool_and_concat(c: &mut Call<'_>) -> Option<()> {
    let width = |slot| Some(c.d.product(c.shape(slot)?.get(1..)?));
    let widths = slots(c, "X").map(|slot| width(slot).unwrap_or(Dim::UNKNOWN));
    c.set(0, &[Dim::UNKNOWN, c.d.sum(widths)])
}

pub fn pool_top(c: &mut Call<'_>) -> Option<()> {
    let width = c.d.mul(c.int("channel_num"), c.list_len("topks"));
    c.set(0, &[size_of(c, "ROW", 0), width])
}

pub fn pool_top_channels(c: &mut Call<'_>) -> Option<()> {
    let [batch, channels, height, width] = c.ranked(0)?;
    c.set(
        0,
        &[batch, c.d.mul(channels, c.int("top_k")), height, width],
    )
}

pub fn reshape(c: &mut Call<'_>) -> Option<()> {
    let width = c.int("new_dim")?;
    c.set(0, &[c.d.floor_div(c.count(0), width), width.into()])
}

pub fn conv(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[c.dim(0, 0), size_of(c, "Filter", 1)])
}

/// Each row becomes one of the width that an attribute gives.
pub fn project(c: &mut Call<'_>, width: &str) -> Option<()> {
    c.set(0, &[c.dim(0, 0), c.int(width).into()])
}

/// Multiplies the sequences in pairs. A length is a size of the result where it is transposed.
pub fn product(c: &mut Call<'_>) -> Option<()> {
    let unless = |flag, size| if c.flag(flag) { Dim::UNKNOWN } else { size };
    let rows = unless("transpose_X", c.dim(0, 0));
    let columns = unless("transpose_Y", c.dim(1, 1));
    c.set(0, &[rows, columns])
}

/// The results for all sequences lie in one column.
pub fn column(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[Dim::UNKNOWN, Dim::ONE])
}

pub fn pad(c: &mut Call<'_>) -> Option<()> {
    let sequences = c.d.fresh();
    put_as(c, "Length", DType::Int64, &[sequences])?;
    let length = c.int("padded_length").filter(|&length| length >= 0);
    let (_, row) = c.shape(0)?.split_first()?;
    put(c, "Out", &[&[sequences, length.into()], row].concat())
}

pub fn unpad(c: &mut Call<'_>) -> Option<()> {
    match c.shape(0)?.get(2..)? {
        [] => column(c),
        row => c.set(0, &[&[Dim::UNKNOWN], row].concat()),
    }
}

pub fn pad_group(c: &mut Call<'_>) -> Option<()> {
    let padded = c.d.fresh();
    put(c, "Out_emb_padding", &[padded, c.dim(0, 1)])?;
    put(c, "Out_new", &[c.dim(0, 0), Dim::ONE])?;
    put(c, "Out_padding", &[padded, Dim::ONE])
}

pub fn unpad_group(c: &mut Call<'_>) -> Option<()> {
    set_rows(c, size_of(c, "Src", 0), PAD)
}

/// A negative length stands for the longest sequence.
pub fn mask(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, named_dtype(c, "out_dtype"));
    let length = Some(number(c, "maxlen", "MaxLenTensor"))
        .filter(|&length| c.d.at_most(0, length))
        .unwrap_or(Dim::UNKNOWN);
    c.set(0, &[c.shape(0)?, &[length]].concat())
}

pub fn split_by_mask(c: &mut Call<'_>) -> Option<()> {
    let (_, row) = c.shape(0)?.split_first()?;
    let shape = [&[Dim::UNKNOWN], row].concat();
    put(c, "OutTrue", &shape)?;
    put(c, "OutFalse", &shape)
}

/// Either part may be empty, and then has no shape to go by.
pub fn merge_by_mask(c: &mut Call<'_>) -> Option<()> {
    c.set_dtype(0, dtype_of(c, "InTrue"));
    let (true_rows, row) = shape_of(c, "InTrue")?.split_first()?;
    let (false_rows, other_row) = shape_of(c, "InFalse")?.split_first()?;
    if row != other_row {
        return None;
    }
    set_rows(c, c.d.add(*true_rows, *false_rows), "InTrue")
}

/// With lengths, the sequences are padded and have an axis of their own.
pub fn decode_crf(c: &mut Call<'_>) -> Option<()> {
    let width = match slot(c, "Length") {
        Some(_) => size_of(c, "Emission", 1),
        None => Dim::ONE,
    };
    c.set(0, &[size_of(c, "Emission", 0), width])
}

pub fn decode_viterbi(c: &mut Call<'_>) -> Option<()> {
    let batch = c.dim(0, 0);
    put_as(c, "Path", DType::Int64, &[batch, Dim::UNKNOWN])?;
    put(c, "Scores", &[batch])
}

pub fn align_ctc(c: &mut Call<'_>) -> Option<()> {
    if slot(c, "InputLength").is_none() {
        return column(c);
    }
    put(c, "OutputLength", &[c.dim(0, 0), Dim::ONE])?;
    put(c, "Output", c.shape(0)?)
}

pub fn search_beams(c: &mut Call<'_>) -> Option<()> {
    let kept = c.d.fresh();
    put_as(c, "parent_idx", DType::Int32, &[kept])?;
    put_as(c, "selected_ids", DType::Int64, &[kept, Dim::ONE])?;
    put_as(c, "selected_scores", DType::Float32, &[kept, Dim::ONE])
}

pub fn decode_beams(c: &mut Call<'_>) -> Option<()> {
    let words = c.d.fresh();
    put_as(c, "SentenceIds", DType::Int64, &[words])?;
    put_as(c, "SentenceScores", DType::Float32, &[words])
}
