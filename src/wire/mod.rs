//! Protobuf framing: steps from field to field, so that large payloads can stay on disk.

mod patches;

use prost::Message;

use crate::error::{Error, Result};
use crate::source::{Source, Span};
pub use patches::{Patches, delimited, encoded};

const WINDOW_BYTES: u64 = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireType {
    Varint,
    Fixed64,
    Delimited,
    GroupStart,
    GroupEnd,
    Fixed32,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub number: u32,
    pub wire_type: WireType,
    /// Where the tag starts.
    pub start: u64,
    pub payload: Span,
}

/// Reads a source through a sliding window.
pub struct Reader<'s> {
    source: &'s Source,
    /// Nothing is read ahead of this offset.
    horizon: u64,
    window: Vec<u8>,
    window_start: u64,
}

impl<'s> Reader<'s> {
    pub fn new(source: &'s Source, horizon: u64) -> Self {
        Self { source, horizon, window: Vec::new(), window_start: 0 }
    }

    #[inline]
    pub fn bytes(&mut self, span: Span) -> Result<&[u8]> {
        if span.start < self.window_start || span.end > self.window_start + self.window.len() as u64 {
            self.slide_to(span)?;
        }
        Ok(&self.window[(span.start - self.window_start) as usize..(span.end - self.window_start) as usize])
    }

    #[cold]
    fn slide_to(&mut self, span: Span) -> Result<()> {
        let end = span.end.max((span.start + WINDOW_BYTES).min(self.horizon));
        self.window.resize((end - span.start) as usize, 0);
        self.window_start = span.start;
        Ok(self.source.read_at(span.start, &mut self.window)?)
    }

    /// Takes a varint from the front of `rest`.
    #[inline]
    pub fn varint(&mut self, rest: &mut Span) -> Result<u64> {
        let start = rest.start;
        let mut value = 0;
        for (index, &byte) in self.bytes(Span { start, end: rest.end.min(start + 10) })?.iter().enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                rest.start += index as u64 + 1;
                return Ok(value);
            }
        }
        Err(if rest.len() < 10 { self.overrun(*rest, 1) } else { damaged(start, "a number never ends") })
    }

    /// Takes the next field from the front of `rest`. A group is taken whole.
    #[inline]
    pub fn field(&mut self, rest: &mut Span) -> Result<Option<Field>> {
        if rest.start == rest.end {
            return Ok(None);
        }
        let mut field = self.token(rest)?;
        let mut open_groups = u64::from(field.wire_type == WireType::GroupStart);
        while open_groups > 0 {
            match self.token(rest)?.wire_type {
                WireType::GroupStart => open_groups += 1,
                WireType::GroupEnd => open_groups -= 1,
                _ => {}
            }
            field.payload.end = rest.start;
        }
        Ok(Some(field))
    }

    #[inline]
    fn token(&mut self, rest: &mut Span) -> Result<Field> {
        let start = rest.start;
        let tag = self.varint(rest)?;
        let number = u32::try_from(tag >> 3).unwrap_or(0);
        let (wire_type, len) = match tag & 7 {
            _ if number == 0 => return Err(damaged(start, "a field has no number")),
            0 => {
                let mut after = *rest;
                self.varint(&mut after)?;
                (WireType::Varint, after.start - rest.start)
            }
            1 => (WireType::Fixed64, 8),
            2 => (WireType::Delimited, self.varint(rest)?),
            3 => (WireType::GroupStart, 0),
            4 => (WireType::GroupEnd, 0),
            5 => (WireType::Fixed32, 4),
            _ => return Err(damaged(start, "a field has no valid wire type")),
        };
        if len > rest.len() {
            return Err(self.overrun(*rest, len - rest.len()));
        }
        let payload = Span { start: rest.start, end: rest.start + len };
        rest.start = payload.end;
        Ok(Field { number, wire_type, start, payload })
    }

    #[cold]
    fn overrun(&self, rest: Span, missing: u64) -> Error {
        if rest.end == self.source.len() {
            let (has, lacks) = (crate::text::grouped(rest.end), crate::text::grouped(missing));
            return Error::malformed(format!(
                "the file is truncated: it has {has} bytes and needs at least {lacks} more"
            ));
        }
        damaged(rest.start, "a field is longer than the message that holds it")
    }

    /// Hands the fields at the front of `rest` to prost, up to the next one whose number is `held`, and returns that.
    #[inline]
    pub fn next_held(&mut self, rest: &mut Span, held: &[u32], message: &mut impl Message) -> Result<Option<Field>> {
        let start = rest.start;
        loop {
            let field = self.field(rest)?;
            if field.is_none_or(|field| held.contains(&field.number)) {
                let end = field.map_or(rest.end, |field| field.start);
                if start < end {
                    self.merge(Span { start, end }, message)?;
                }
                return Ok(field);
            }
        }
    }

    pub fn merge(&mut self, span: Span, message: &mut impl Message) -> Result<()> {
        message.merge(self.bytes(span)?).map_err(|error| damaged(span.start, &error.to_string()))
    }
}

impl Field {
    /// The bytes of a field that must hold a message or a string.
    pub fn delimited(self) -> Result<Span> {
        match self.wire_type {
            WireType::Delimited => Ok(self.payload),
            _ => Err(damaged(self.start, "a field holds a number where a message belongs")),
        }
    }
}

#[cold]
fn damaged(offset: u64, cause: &str) -> Error {
    Error::malformed(format!("the file is damaged at byte {offset}: {cause}"))
}
