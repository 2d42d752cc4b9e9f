//! How far the tables reach. These follow the releases that `assets/operators.tsv` names.

use super::{Release, STANDARD};

pub const RUNTIME: &str = "onnxruntime 1.32";
pub const NEWEST_OPSET: i64 = 29;
/// Models are converted down to this.
pub const OLDEST_WRITTEN_OPSET: i64 = 11;
pub const NEWEST_IR_VERSION: i64 = 14;

#[derive(Clone, Copy)]
pub struct Newest {
    pub in_tables: i64,
    /// onnxruntime also supplies this version to a model that imports none.
    pub in_runtime: i64,
}

/// `None` for a domain that onnxruntime does not bring along.
pub fn newest(domain: &str) -> Option<Newest> {
    let in_runtime = Release::NEWEST.newest_opset(domain)?;
    let in_tables = if domain == STANDARD {
        NEWEST_OPSET
    } else {
        in_runtime
    };
    Some(Newest {
        in_tables,
        in_runtime,
    })
}
