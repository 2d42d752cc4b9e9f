//! What every layer needs: errors, safe text, file access, protobuf framing, threads and index arithmetic.

pub mod error;
pub mod external;
pub mod index;
pub mod memory;
pub mod problem;
pub mod source;
pub mod text;
pub mod threads;
pub mod wire;
