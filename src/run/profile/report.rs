//! What a profile found, as plain data that can go to another process.

use serde::{Deserialize, Serialize};

use crate::ir::NodeId;

#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    pub timing: Timing,
    /// In the order of their first calls.
    pub kernels: Vec<Kernel>,
    /// The nodes that were folded or dropped.
    pub removed: Vec<NodeId>,
    /// The calls of the last profiled run.
    pub calls: Vec<Call>,
}

/// Of a session without the profiler.
#[derive(Clone, Serialize, Deserialize)]
pub struct Timing {
    pub load_ms: f64,
    /// What the process has grown by, once the session has loaded and run.
    pub memory_bytes: Option<u64>,
    /// Sorted, and never empty.
    pub runs_ms: Vec<f64>,
}

impl Timing {
    pub fn percentile(&self, percent: usize) -> f64 {
        self.runs_ms[(self.runs_ms.len() * percent / 100).min(self.runs_ms.len() - 1)]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub op: String,
    pub provider: String,
    /// The nodes that it stands for, its product first. A call stands for its function's nodes.
    pub nodes: Vec<NodeId>,
    /// Of its outputs, in its first call.
    pub shapes: Vec<Vec<i64>>,
    /// Its own time in one run, without that of its subgraphs: the median over the runs.
    pub ms: f64,
    pub calls: u64,
    /// A float product whose inputs are dequantised for it, so that it pays for both.
    pub is_unfused_qdq: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    pub kernel: usize,
    pub start_us: u64,
    pub duration_us: u64,
}
