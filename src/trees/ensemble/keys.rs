//! Floats as integers in the same order, with NaN at the very top, so that the fast walks compare
//! integers.

pub const NAN_KEY: u32 = u32::MAX;

#[inline]
pub fn key(value: f32) -> u32 {
    // Adding zero turns -0 into 0.
    let bits = (value + 0.0).to_bits();
    if value.is_nan() {
        NAN_KEY
    } else {
        bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)
    }
}

pub fn is_float32(value: f64) -> bool {
    f64::from(value as f32) == value
}

/// `None` if it is NaN or no float32. The keys on either side of one that it gives are never 0 or
/// [`NAN_KEY`].
pub fn threshold_key(threshold: f64) -> Option<u32> {
    is_float32(threshold).then(|| key(threshold as f32))
}
