//! Sets of the rows in one group, with a bit for each row, so that one vector instruction handles
//! them all.

use std::ops::{BitAnd, BitOr, BitXor};

pub const GROUP_ROWS: usize = 256;
const BYTES: usize = GROUP_ROWS / 8;
const WORDS: usize = BYTES / 8;

/// One number for each row of a group.
pub type ExitIndices = [u8; GROUP_ROWS];

/// Row `r` is bit `r / 32` of byte `r % 32`, so that [`transpose_bits`] moves no bit to another
/// byte.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct RowSet([u64; WORDS]);

impl RowSet {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    #[inline(always)]
    pub fn insert(&mut self, row: usize) {
        let byte = row % BYTES;
        self.0[byte / 8] |= 1 << (byte % 8 * 8 + row / BYTES);
    }

    #[inline(always)]
    fn combined(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| {
            combine(self.0[word], other.0[word])
        }))
    }
}

impl BitAnd for RowSet {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        self.combined(other, u64::bitand)
    }
}

impl BitOr for RowSet {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        self.combined(other, u64::bitor)
    }
}

impl BitXor for RowSet {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        self.combined(other, u64::bitxor)
    }
}

/// Each row's number, given for each binary digit the rows in whose number it is 1.
#[inline(always)]
pub fn transpose_bits(mut digits: [RowSet; 8]) -> ExitIndices {
    // Within each byte, this transposes a matrix of 8 by 8 bits by swapping ever larger blocks.
    swap_blocks::<1>(&mut digits, 0x55);
    swap_blocks::<2>(&mut digits, 0x33);
    swap_blocks::<4>(&mut digits, 0x0f);
    let mut places = [0; GROUP_ROWS];
    for (bytes, set) in places.as_chunks_mut::<BYTES>().0.iter_mut().zip(digits) {
        for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(set.0) {
            *bytes = word.to_le_bytes();
        }
    }
    places
}

#[inline(always)]
fn swap_blocks<const SIZE: usize>(sets: &mut [RowSet; 8], low_bits: u8) {
    let mask = u64::from_le_bytes([low_bits; 8]);
    for pair in 0..4 {
        let first = pair / SIZE * 2 * SIZE + pair % SIZE;
        let second = first + SIZE;
        let differing = sets[first].combined(sets[second], |first, second| {
            (first >> SIZE ^ second) & mask
        });
        sets[second] = sets[second] ^ differing;
        sets[first] = sets[first].combined(differing, |first, differing| first ^ differing << SIZE);
    }
}
