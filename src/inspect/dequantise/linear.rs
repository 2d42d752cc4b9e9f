//! The arithmetic of QuantizeLinear and DequantizeLinear, in float32 as a runtime does it.

use std::ops::RangeInclusive;

use crate::ir::DType;
use crate::weights::Array;

#[derive(Clone, Copy, Debug)]
pub struct Quantisation {
    pub scale: f32,
    pub zero_point: f32,
}

/// The integers that `bits` bits of this type hold. Packed weights use fewer than the type has.
pub fn levels(dtype: DType, bits: u32) -> RangeInclusive<f64> {
    let count = 2_f64.powi(bits as i32);
    let least = if dtype.is_signed_integer() {
        -count / 2.0
    } else {
        0.0
    };
    least..=least + count - 1.0
}

impl Quantisation {
    pub fn real(self, stored: f64) -> f64 {
        ((stored as f32 - self.zero_point) * self.scale).into()
    }

    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub fn quantise(self, real: &Array, dtype: DType) -> Option<Array> {
        let (least, most) = levels(dtype, dtype.bits()).into_inner();
        real.converted(dtype, |number| {
            let steps = (number as f32 / self.scale).round_ties_even();
            (f64::from(steps) + f64::from(self.zero_point)).clamp(least, most)
        })
    }
}
