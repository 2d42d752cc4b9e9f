//! numpy's files: `.npy` for one array, and `.npz` for several by name.

mod read;
mod write;

pub use read::{read_npy, read_npz, type_in_python};
pub use write::{NPZ_COMMENT, write_npy, write_npz};

pub const NPY_START: &[u8] = b"\x93NUMPY";
