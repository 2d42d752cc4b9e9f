//! Reads the file of onnxruntime's profiler.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::base::error::{Error, Result};

/// One call of a kernel. It includes those of its subgraphs.
#[derive(Deserialize)]
pub struct Event {
    pub name: String,
    #[serde(rename = "ts")]
    pub start_us: u64,
    #[serde(rename = "dur")]
    pub duration_us: u64,
    #[serde(default)]
    pub args: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments {
    pub op_name: String,
    pub provider: String,
    pub node_index: String,
    /// For each output, its type with its shape.
    pub output_type_shape: Vec<BTreeMap<String, Vec<i64>>>,
}

/// The kernels' events of each whole run, in the order in which they end.
pub fn read(path: &Path) -> Result<Vec<Vec<Event>>> {
    let events: Vec<Event> = serde_json::from_slice(&std::fs::read(path)?).map_err(|error| {
        Error::malformed(format!("onnxruntime's profile cannot be read: {error}"))
    })?;
    let (mut runs, mut run) = (Vec::new(), Vec::new());
    for mut event in events {
        if let Some(node) = event.name.strip_suffix("_kernel_time") {
            event.name.truncate(node.len());
            run.push(event);
        } else if event.name == "model_run" {
            runs.push(std::mem::take(&mut run));
        }
    }
    if runs.is_empty() {
        return Err(Error::limit(
            "one run makes more calls than onnxruntime's profiler records",
        ));
    }
    // The first run allocates, and packs weights.
    if runs.len() > 1 {
        runs.remove(0);
    }
    Ok(runs)
}
