//! Collects the fields of one protobuf message.

use prost::encoding::{WireType, double, encode_key, encode_varint, float, int64};

#[derive(Default)]
pub struct Fields(Vec<u8>);

impl Fields {
    pub fn int(&mut self, number: u32, value: i64) {
        int64::encode(number, &value, &mut self.0);
    }

    pub fn float(&mut self, number: u32, value: f32) {
        float::encode(number, &value, &mut self.0);
    }

    pub fn double(&mut self, number: u32, value: f64) {
        double::encode(number, &value, &mut self.0);
    }

    /// A string, or a message.
    pub fn put(&mut self, number: u32, payload: impl AsRef<[u8]>) {
        let payload = payload.as_ref();
        encode_key(number, WireType::LengthDelimited, &mut self.0);
        encode_varint(payload.len() as u64, &mut self.0);
        self.0.extend(payload);
    }

    /// A message of one such field.
    pub fn of(number: u32, payload: impl AsRef<[u8]>) -> Self {
        let mut fields = Self::default();
        fields.put(number, payload);
        fields
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl AsRef<[u8]> for Fields {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
