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

/// Fails if this much more would make the system swap without end, or kill the process.
pub fn ensure_available(bytes: u64) -> Result<()> {
    if bytes < SMALL_BYTES as u64 {
        return Ok(());
    }
    use sysinfo::{MemoryRefreshKind, RefreshKind, System};
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let Ok(system) = System::new_with_specifics(memory) else {
        return Ok(());
    };
    let in_container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory);
    let available = (system.available_memory() + system.free_swap()).min(in_container);
    if bytes > available {
        return Err(Error::limit(format!(
            "the run needs at least {} of memory, and {} is free; try smaller inputs",
            byte_size(bytes),
            byte_size(available)
        )));
    }
    ensure_free(bytes as usize)
}

/// The memory that this process holds.
#[cfg(feature = "run")]
pub fn resident_bytes() -> Option<u64> {
    let own = sysinfo::get_current_pid().ok()?;
    let mut system = sysinfo::System::new().ok()?;
    let memory = sysinfo::ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[own]), false, memory);
    Some(system.process(own)?.memory())
}
