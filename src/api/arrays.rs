//! Arrays to and from numpy's and ONNX's files.

use std::io::{Read, Seek, Write};

use crate::base::error::Result;
use crate::base::source::Source;
use crate::formats::{numpy, onnx};
use crate::weights::{Array, TensorRef};

impl Array {
    /// Reads what `numpy.save` writes.
    ///
    /// ```
    /// use onnxtui::Array;
    ///
    /// let (array, mut file) = (Array::new([3], &[1_i64, 2, 3])?, Vec::new());
    /// array.write_npy(&mut file)?;
    /// assert_eq!(Array::read_npy(&file[..])?, array);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn read_npy(file: impl Read) -> Result<Self> {
        numpy::read_npy(file, None)
    }

    /// Reads what `numpy.savez` writes: arrays with their names.
    pub fn read_npz(file: impl Read + Seek) -> Result<Vec<(String, Self)>> {
        numpy::read_npz(file, |_| None)
    }

    /// Reads a `TensorProto`, as the `.pb` files of ONNX's test data hold it.
    pub fn from_tensor_proto(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        onnx::read_tensor(Source::Bytes(bytes.into())).map(|(_, array)| array)
    }

    /// Writes it for `numpy.load`. Types that numpy lacks are widened without loss.
    pub fn write_npy(&self, out: &mut dyn Write) -> Result<()> {
        numpy::write_npy(TensorRef::Array(self), out)
    }

    /// Writes several for `numpy.load`, each under its name.
    pub fn write_npz<'a>(
        arrays: impl IntoIterator<Item = (String, &'a Self)>,
        out: &mut dyn Write,
    ) -> Result<()> {
        numpy::write_npz(arrays.into_iter(), out)
    }
}
