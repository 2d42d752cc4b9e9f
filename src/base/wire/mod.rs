//! Protobuf framing: steps from field to field, so that large payloads can stay on disk.

mod fields;
mod patches;

use prost::Message;

use crate::base::error::{Error, Result};
use crate::base::source::{Source, Span};
pub use fields::Fields;
pub use patches::{Patches, delimited, encoded, integer, string};

const MIN_WINDOW_BYTES: u64 = 4 * 1024;
const MAX_WINDOW_BYTES: u64 = 64 * 1024;
const MAX_VARINT_BYTES: u64 = 10;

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
    /// The bits of a number.
    value: u64,
}

/// Reads a source through a sliding window.
#[derive(Clone)]
pub struct Reader<'s> {
    source: &'s Source,
    /// Nothing is read ahead of this offset.
    horizon: u64,
    window: Vec<u8>,
    window_start: u64,
}

/// The number and its length.
#[inline(always)]
pub fn leading_varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate().take(MAX_VARINT_BYTES as usize) {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some((value, index + 1));
        }
    }
    None
}

impl<'s> Reader<'s> {
    pub fn new(source: &'s Source, horizon: u64) -> Self {
        Self {
            source,
            horizon,
            window: Vec::new(),
            window_start: 0,
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self, span: Span) -> Result<&[u8]> {
        if span.start < self.window_start || span.end > self.window_start + self.window.len() as u64
        {
            self.slide_to(span)?;
        }
        Ok(&self.window
            [(span.start - self.window_start) as usize..(span.end - self.window_start) as usize])
    }

    #[cold]
    fn slide_to(&mut self, span: Span) -> Result<()> {
        // After a jump over a weight, the next is likely too, so little is read ahead.
        let size = (2 * self.window.len() as u64).clamp(MIN_WINDOW_BYTES, MAX_WINDOW_BYTES);
        let reach = self.window_start + self.window.len() as u64 + MIN_WINDOW_BYTES;
        let goes_on = (self.window_start..reach).contains(&span.start);
        let ahead = if goes_on { size } else { MIN_WINDOW_BYTES };
        let end = span.end.max((span.start + ahead).min(self.horizon));
        self.window.resize((end - span.start) as usize, 0);
        self.window_start = span.start;
        Ok(self.source.read_at(span.start, &mut self.window)?)
    }

    /// Takes a varint from the front of `rest`.
    #[inline]
    pub fn varint(&mut self, rest: &mut Span) -> Result<u64> {
        let end = rest.end.min(rest.start + MAX_VARINT_BYTES);
        let found = leading_varint(self.bytes(Span::new(rest.start, end))?);
        let (value, len) = found.ok_or_else(|| self.endless(*rest))?;
        rest.start += len as u64;
        Ok(value)
    }

    /// Takes the next field from the front of `rest`. A group is taken whole.
    #[inline(always)]
    pub fn field(&mut self, rest: &mut Span) -> Result<Option<Field>> {
        if rest.start == rest.end {
            return Ok(None);
        }
        let mut field = self.token(rest)?;
        if field.wire_type == WireType::GroupStart {
            *rest = self.after_group(*rest)?;
            field.payload.end = rest.start;
        }
        Ok(Some(field))
    }

    #[cold]
    fn after_group(&mut self, mut rest: Span) -> Result<Span> {
        let mut open_groups = 1_u64;
        while open_groups > 0 {
            match self.token(&mut rest)?.wire_type {
                WireType::GroupStart => open_groups += 1,
                WireType::GroupEnd => open_groups -= 1,
                _ => {}
            }
        }
        Ok(rest)
    }

    #[inline(always)]
    fn token(&mut self, rest: &mut Span) -> Result<Field> {
        let start = rest.start;
        let end = rest.end.min(start + 2 * MAX_VARINT_BYTES);
        let head = self.bytes(Span { start, end })?;
        let Some((tag, tag_len)) = leading_varint(head) else {
            return Err(self.endless(*rest));
        };
        let number = u32::try_from(tag >> 3).unwrap_or(0);
        let after = &head[tag_len..];
        rest.start += tag_len as u64;
        let fixed = |len: usize| {
            let highest_first = after.iter().take(len).rev();
            highest_first.fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        let (wire_type, value, len) = match tag & 7 {
            _ if number == 0 => return Err(damaged(start, "a field has no number")),
            0 | 2 => match (tag & 7, leading_varint(after)) {
                (_, None) => return Err(self.endless(*rest)),
                (0, Some((value, len))) => (WireType::Varint, value, len as u64),
                (_, Some((len, prefix))) => {
                    rest.start += prefix as u64;
                    (WireType::Delimited, 0, len)
                }
            },
            1 => (WireType::Fixed64, fixed(8), 8),
            3 => (WireType::GroupStart, 0, 0),
            4 => (WireType::GroupEnd, 0, 0),
            5 => (WireType::Fixed32, fixed(4), 4),
            _ => return Err(damaged(start, "a field has no valid wire type")),
        };
        if len > rest.len() {
            return Err(self.overrun(*rest, len - rest.len()));
        }
        let payload = Span::new(rest.start, rest.start + len);
        rest.start = payload.end;
        Ok(Field {
            number,
            wire_type,
            start,
            payload,
            value,
        })
    }

    #[cold]
    fn endless(&self, rest: Span) -> Error {
        if rest.len() < MAX_VARINT_BYTES {
            self.overrun(rest, 1)
        } else {
            damaged(rest.start, "a number never ends")
        }
    }

    /// Takes the fields at the front of `rest` that have the one-byte tag of `field`, as far as
    /// they have been fetched. Lists of numbers are written like that by default. `take` gets the
    /// bytes after a tag, and says how many it used.
    #[inline(always)]
    pub fn take_run(
        &mut self,
        field: Field,
        rest: &mut Span,
        mut take: impl FnMut(&[u8]) -> Option<usize>,
    ) {
        let fetched = |offset: u64| {
            (offset.saturating_sub(self.window_start) as usize).min(self.window.len())
        };
        if field.start < self.window_start {
            return;
        }
        let Some(tag @ ..0x80) = self.window.get(fetched(field.start)) else {
            return;
        };
        let mut run = &self.window[fetched(rest.start)..fetched(rest.end)];
        let before = run.len();
        while let Some((first, after)) = run.split_first()
            && first == tag
            && let Some(len) = take(after)
        {
            run = &run[1 + len..];
        }
        rest.start += (before - run.len()) as u64;
    }

    /// The bytes of a field that must hold a string.
    #[inline]
    pub fn string(&mut self, field: Field) -> Result<&[u8]> {
        self.bytes(field.delimited()?)
    }

    #[cold]
    fn overrun(&self, rest: Span, missing: u64) -> Error {
        if rest.end == self.source.len() {
            let has = crate::base::text::grouped(rest.end);
            let lacks = crate::base::text::grouped(missing);
            return Error::malformed(format!(
                "the file is truncated: it has {has} bytes and needs at least {lacks} more"
            ));
        }
        let cause = "a field is longer than the message that holds it";
        damaged(rest.start, cause)
    }

    /// Hands the fields at the front of `rest` to prost, up to the next one whose number is `held`,
    /// and returns that.
    #[inline]
    pub fn next_held(
        &mut self,
        rest: &mut Span,
        held: &[u32],
        message: &mut impl Message,
    ) -> Result<Option<Field>> {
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
        message
            .merge(self.bytes(span)?)
            .map_err(|error| damaged(span.start, &error.to_string()))
    }
}

impl Field {
    #[inline]
    pub fn int(self) -> Result<i64> {
        self.bits(WireType::Varint).map(|bits| bits as i64)
    }

    #[inline]
    pub fn float(self) -> Result<f32> {
        self.bits(WireType::Fixed32)
            .map(|bits| f32::from_bits(bits as u32))
    }

    #[inline]
    fn bits(self, wanted: WireType) -> Result<u64> {
        if self.wire_type == wanted {
            Ok(self.value)
        } else {
            Err(damaged(self.start, "a field holds the wrong kind of value"))
        }
    }

    /// Whether a field of a list of numbers holds a run of them, and not just one.
    pub fn is_packed(self) -> bool {
        self.wire_type == WireType::Delimited
    }

    /// The bytes of a field that must hold a message or a string.
    #[inline]
    pub fn delimited(self) -> Result<Span> {
        match self.wire_type {
            WireType::Delimited => Ok(self.payload),
            _ => Err(damaged(
                self.start,
                "a field holds a number where a message belongs",
            )),
        }
    }
}

#[cold]
pub fn damaged(offset: u64, cause: &str) -> Error {
    Error::malformed(format!("the file is damaged at byte {offset}: {cause}"))
}
