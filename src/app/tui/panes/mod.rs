//! What several tabs show.

pub mod axes;
pub mod detail;
pub mod edges;
pub mod marks;
pub mod tensor;
