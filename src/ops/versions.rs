//! How far the tables reach. These follow the releases that `assets/operators.tsv` names.

use super::{BLOCKED, CHANNELS_LAST, MICROSOFT, ML, STANDARD};

pub const RUNTIME: &str = "onnxruntime 1.32";
pub const NEWEST_IR_VERSION: i64 = 14;

#[derive(Clone, Copy)]
pub struct Newest {
    pub in_tables: i64,
    /// onnxruntime also supplies this version to a model that imports none.
    pub in_runtime: i64,
}

/// `None` for a domain that onnxruntime does not bring along.
pub fn newest(domain: &str) -> Option<Newest> {
    let (in_tables, in_runtime) = match domain {
        STANDARD => (29, 28),
        CHANNELS_LAST => (28, 28),
        ML => (5, 5),
        MICROSOFT | BLOCKED => (1, 1),
        _ => return None,
    };
    Some(Newest {
        in_tables,
        in_runtime,
    })
}
