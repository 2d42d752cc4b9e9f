//! Refuses a run that cannot fit, before the system has to kill it.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::base::error::{Error, Result};
use crate::base::text::byte_size;
use crate::inspect::cost::Cost;
use crate::loader::LoadedModel;
use crate::shape::Shapes;

/// An input is encoded, sent, received and decoded on its way to the engine's process.
const COPIES_OF_AN_INPUT: u64 = 5;
const SMALL_BYTES: u64 = 32 << 20;

/// The widest point of the graph, the inputs' copies, and the largest weight with the engine's copy
/// of it. Sizes that depend on data are left out.
pub fn needed(model: &LoadedModel, shapes: &Shapes) -> u64 {
    let bytes_of = |value| {
        let known = shapes.type_of(value);
        let mut sizes = known.shape()?.iter().map(|size| size.fixed());
        let count = sizes.try_fold(1_u64, |count, size| Some(count.saturating_mul(size?)))?;
        Some(count.saturating_mul(known.dtype()?.bits().into()) / 8)
    };
    let cost = Cost::new(model, shapes);
    let peak = cost.peak().bytes(&cost.dims);
    // The peak is no number if it overflows, or has a size that depends on data.
    let largest_value = || model.main_graph().defined().filter_map(bytes_of).max();
    let activations = peak
        .constant()
        .map(|bytes| bytes as u64)
        .max(largest_value());
    let weight = model.weights().map(|(_, tensor)| tensor.byte_count()).max();
    let inputs = model.main_graph().inputs().filter_map(bytes_of);
    let inputs = inputs.fold(0, u64::saturating_add);
    let sum = activations
        .unwrap_or(0)
        .saturating_add(inputs.saturating_mul(COPIES_OF_AN_INPUT))
        .saturating_add(weight.unwrap_or(0).saturating_mul(2));
    sum.min(u64::MAX / 8)
}

pub fn ensure_available(bytes: u64) -> Result<()> {
    if bytes < SMALL_BYTES {
        return Ok(());
    }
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
    crate::base::memory::ensure_free(bytes as usize)
}
