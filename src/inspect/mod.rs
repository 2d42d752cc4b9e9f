//! Structure, cost, checks, search and diff: functions of a model that return plain data.

pub mod caption;
pub mod check;
pub mod checkpoint;
pub mod cost;
pub mod dequantise;
pub mod diff;
pub mod drawing;
pub mod outline;
pub mod overview;
pub mod parameters;
pub mod search;
pub mod statistics;
pub mod structure;
pub mod summary;

/// Told the share of a long job that is done. The job stops if it returns false.
pub type Progress<'a> = &'a dyn Fn(f64) -> bool;
