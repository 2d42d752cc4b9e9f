//! Statistics, cost and checks: functions of a model that return plain data.

pub mod cost;
pub mod dequantise;
mod macs;
pub mod signature;
pub mod statistics;
pub mod structure;
pub mod weight_scan;

/// Told the share of a long job that is done. The job stops if it returns false.
pub type Progress<'a> = &'a dyn Fn(f64) -> bool;
