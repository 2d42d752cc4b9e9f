//! Asks for memory ahead of a large job, since a failed allocation ends the process.

use super::error::{Error, Result};
use super::text::byte_size;

const SMALL_BYTES: usize = 32 << 20;

/// Fails if the system would not grant this much more.
pub fn ensure_free(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    if bytes > SMALL_BYTES && trial.try_reserve_exact(bytes).is_err() {
        return Err(Error::limit(format!(
            "this may take {} of memory, and there is less",
            byte_size(bytes as u64)
        )));
    }
    // Without this, the compiler leaves the allocation out.
    std::hint::black_box(trial);
    Ok(())
}
