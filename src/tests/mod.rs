//! What the unit tests of several layers share.

pub mod coverage;
pub mod flatbuffers;
pub mod manual;
