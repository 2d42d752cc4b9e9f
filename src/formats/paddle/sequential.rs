//! `meta_version` 0, in which every field of every record follows the one before.

use super::{Block, Op, Port, Weight};
use crate::base::error::{Error, Result};
use crate::formats::flat::Image;
use crate::ir::{DType, StoredValue, Strings};

pub struct Bytes<'a>(pub &'a [u8]);

fn truncated() -> Error {
    Error::malformed("the file is truncated or damaged: a length runs past its end")
}

impl<'a> Bytes<'a> {
    pub fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        self.0
            .split_off(..usize::try_from(len).unwrap_or(usize::MAX))
            .ok_or_else(truncated)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N as u64)?.try_into().map_err(|_| truncated())
    }

    /// A length, and that many bytes.
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let len = u64::from_le_bytes(self.array()?);
        self.take(len)
    }

    fn text(&mut self) -> Result<Vec<u8>> {
        self.counted().map(Vec::from)
    }

    fn int(&mut self) -> Result<i64> {
        Ok(i32::from_le_bytes(self.array()?).into())
    }

    fn long(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    fn float(&mut self) -> Result<f32> {
        self.array().map(f32::from_le_bytes)
    }

    fn flag(&mut self) -> Result<bool> {
        Ok(self.array::<1>()? != [0])
    }

    /// Every item takes at least a byte, so a false count soon meets the end.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..u64::from_le_bytes(self.array()?))
            .map(|_| item(self))
            .collect()
    }

    fn tensor_info(&mut self) -> Result<(i64, Vec<i64>)> {
        Ok((self.int()?, self.list(Self::long)?))
    }

    fn skip_leveled_tensor(&mut self) -> Result<()> {
        self.tensor_info().and_then(|_| self.int()).map(drop)
    }

    /// Variables have neither type nor shape in this version.
    fn skip_variable(&mut self) -> Result<()> {
        let _ = (
            self.counted()?,
            self.int()?,
            self.tensor_info()?,
            self.skip_leveled_tensor()?,
            self.skip_leveled_tensor()?,
        );
        let _ = (
            self.list(Self::skip_leveled_tensor)?,
            self.list(Self::int)?,
            self.flag()?,
        );
        Ok(())
    }

    fn port(&mut self) -> Result<Port> {
        Ok((self.text()?, self.list(Self::text)?))
    }

    /// A slot for every kind is there, in the order of the kinds' numbers.
    fn attribute(&mut self) -> Result<(Vec<u8>, StoredValue)> {
        let name = self.text()?;
        let kind = self.int()?;
        let slots = [
            StoredValue::Int(self.int()?),
            StoredValue::Float(self.float()?),
            StoredValue::String(self.counted()?.into()),
            StoredValue::Ints(self.list(Self::int)?.into()),
            StoredValue::Floats(self.list(Self::float)?.into()),
            StoredValue::Strings(Strings::of(&self.list(Self::text)?).into()),
            StoredValue::Bool(self.flag()?),
            StoredValue::Bools(self.list(Self::flag)?.into()),
            StoredValue::Int(self.int()?),
            StoredValue::Int(self.long()?),
            StoredValue::Ints(self.list(Self::int)?.into()),
            StoredValue::Ints(self.list(Self::long)?.into()),
        ];
        Ok((
            name,
            slots
                .into_iter()
                .nth(kind as usize)
                .unwrap_or(StoredValue::Unknown),
        ))
    }

    fn op(&mut self) -> Result<Op> {
        let op = Op {
            kind: self.text()?,
            inputs: self.list(Self::port)?,
            outputs: self.list(Self::port)?,
            attributes: self.list(Self::attribute)?,
        };
        self.flag().map(|_is_target| op)
    }
}

pub fn blocks(mut bytes: Bytes<'_>) -> Result<Vec<Block>> {
    bytes.list(|bytes| {
        let _index = bytes.int()?;
        let _parent = bytes.int()?;
        let _ = bytes.list(Bytes::skip_variable)?;
        let ops = bytes.list(Bytes::op)?;
        let _forward = bytes.int()?;
        Ok(Block {
            ops,
            types: Vec::new(),
        })
    })
}

pub fn weights(image: &Image, mut bytes: Bytes<'_>) -> Result<Vec<Weight>> {
    bytes.list(|bytes| {
        let name = bytes.text()?;
        let _model_version = bytes.int()?;
        let _lod_level = bytes.long()?;
        let _lod = bytes.list(|bytes| bytes.list(Bytes::long))?;
        let _tensor_version = bytes.int()?;
        let (element, dims) = bytes.tensor_info()?;
        // The later versions moved the byte types from 8 and 9 to 20 and 21.
        let dtype = DType::from_paddle(if matches!(element, 8 | 9) {
            element + 12
        } else {
            element
        });
        Ok(Weight {
            name,
            dtype,
            dims,
            data: image.span_of(bytes.counted()?),
        })
    })
}
