//! Operators that carry a state of fixed size along a sequence.

use super::{copy_shape, sequence_count};
use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::Shape;

/// AttnLSTM. Its weights are wider than its input, since they also take the attention.
pub fn attention_lstm(c: &mut Call<'_>) -> Option<()> {
    let [length, batch, _] = c.ranked(0)?;
    let hidden = Dim::from(c.int("hidden_size")).or(c.dim(2, 2));
    let directions = Dim::from(1 + i64::from(c.text("direction") == Some("bidirectional")));
    c.set(0, &[length, directions, batch, hidden])?;
    (1..3).try_for_each(|output| c.set(output, &[directions, batch, hidden]))
}

/// Unlike the standard LinearAttention, this may have fewer heads for queries than for values.
pub fn linear_attention(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, length, query_width] = c.ranked(0)?;
    let query_heads = Dim::from(c.int("q_num_heads"));
    let value_heads = Dim::from(c.int("kv_num_heads"));
    let key_size = d.floor_div(query_width, query_heads);
    let value_size = d.floor_div(c.dim(2, -1), value_heads);
    let width = d.mul(d.max(query_heads, value_heads), value_size);
    c.set(0, &[batch, length, width])?;
    let mut state = Shape::from_slice(&[batch, value_heads, key_size, value_size]);
    if let slots @ 1.. = c.int_or("state_window", 0) {
        state.insert(0, slots.into());
    }
    c.set(1, &state)
}

/// The sizes of a GatedDeltaNet.
struct Delta<'a> {
    /// One axis of packed tokens, or the batch and the length.
    tokens: &'a [Dim],
    /// The keys of all heads together.
    key_width: Dim,
    key_size: Dim,
    value_heads: Dim,
    value_size: Dim,
}

impl<'a> Delta<'a> {
    const BOUNDARIES: usize = 3;
    const DECAY: usize = 4;
    const STATE: usize = 6;

    fn of_separate_inputs(c: &Call<'a>) -> Option<Self> {
        let (tokens, &[key_heads, key_size]) = c.shape(0)?.split_last_chunk()?;
        Some(Self {
            tokens,
            key_width: c.d.mul(key_heads, key_size),
            key_size,
            value_heads: c.dim(2, -2),
            value_size: c.dim(2, -1),
        })
    }

    /// Only the state tells where the queries and keys end.
    fn of_one_input(c: &Call<'a>) -> Option<Self> {
        let d = c.d;
        let (&width, tokens) = c.shape(0)?.split_last()?;
        let [_, value_heads, value_size, key_size] = c.ranked(Self::STATE)?;
        Some(Self {
            tokens,
            key_width: d.floor_div(d.sub(width, d.mul(value_heads, value_size)), 2),
            key_size,
            value_heads,
            value_size,
        })
    }

    fn batch(&self, c: &Call<'_>) -> Dim {
        match *self.tokens {
            [batch, _] => batch,
            _ => sequence_count(c, Self::BOUNDARIES).or(c.dim(Self::STATE, 0)),
        }
    }

    /// What is kept of one token: its decay, its keys and its change to the values.
    fn update_width(&self, c: &Call<'_>) -> Dim {
        let d = c.d;
        let decays_per_head = match c.rank(Self::DECAY) {
            Some(rank) if rank == self.tokens.len() + 2 => self.key_size,
            None if c.has(Self::DECAY) => Dim::UNKNOWN,
            _ => Dim::ONE,
        };
        let per_head = d.add(decays_per_head, self.value_size);
        d.add(self.key_width, d.mul(self.value_heads, per_head))
    }
}

pub fn gated_delta(c: &mut Call<'_>) -> Option<()> {
    let delta = if c.has(1) {
        Delta::of_separate_inputs(c)?
    } else {
        Delta::of_one_input(c)?
    };
    let Delta {
        tokens,
        key_size,
        value_heads,
        value_size,
        ..
    } = delta;
    let batch = delta.batch(c);
    let capacity = c.int_or("state_update_capacity", 0);
    c.set(0, &[tokens, &[value_heads, value_size]].concat())?;
    c.set(1, &[batch, value_heads, value_size, key_size])?;
    c.set(2, &[batch, c.d.mul(delta.update_width(c), capacity)])
}

pub fn state_space(c: &mut Call<'_>) -> Option<()> {
    let tokens = c.dim(0, 0);
    let width = c.d.mul(c.int("heads"), c.int_or("head_dim", 64));
    c.set(0, &[tokens, width])?;
    copy_shape(c, 1, 1)?;
    copy_shape(c, 2, 2)?;
    c.set(3, &[tokens, c.dim(1, 1)])?;
    c.set(4, &[tokens, width])
}
