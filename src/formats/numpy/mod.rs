//! numpy's files: `.npy` for one array, and `.npz` for several by name.

mod read;
mod write;

#[cfg(feature = "run")]
pub use read::type_in_python;
pub use read::{read_npy, read_npz};
#[cfg(feature = "cli")]
pub use write::NPZ_COMMENT;
pub use write::{write_npy, write_npz};

pub const NPY_START: &[u8] = b"\x93NUMPY";
