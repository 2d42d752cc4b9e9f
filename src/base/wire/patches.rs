//! Changes to single fields of a protobuf file. The lengths of the messages around them follow, and
//! every other byte is kept, whether or not its field is known.

use std::collections::BTreeMap;

use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint, int64};

use super::{Field, Reader};
use crate::base::error::Result;
use crate::base::source::{Rope, Source, Span};

/// The fields that are set in `message`.
pub fn encoded(message: &impl Message) -> Rope {
    message.encode_to_vec().into()
}

/// One field that holds a message or a string.
pub fn delimited(number: u32, payload: Rope) -> Rope {
    let mut head = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut head);
    encode_varint(payload.len(), &mut head);
    let mut field = Rope::from(head);
    field.append(payload);
    field
}

/// One field that holds an integer.
pub fn integer(number: u32, value: i64) -> Rope {
    let mut field = Vec::new();
    int64::encode(number, &value, &mut field);
    field.into()
}

/// One field that holds a string.
pub fn string(number: u32, text: &[u8]) -> Rope {
    delimited(number, text.to_vec().into())
}

#[derive(Clone)]
pub struct Patches<'s> {
    reader: Reader<'s>,
    whole: Span,
    /// New fields, by the offset of the field's tag.
    replaced: BTreeMap<u64, Rope>,
    /// Added fields, by the offset at which the message starts.
    appended: BTreeMap<u64, Rope>,
    /// All fields of a message anew, by the offset at which it starts.
    rewritten: BTreeMap<u64, Rope>,
}

impl<'s> Patches<'s> {
    pub fn new(source: &'s Source) -> Self {
        let whole = Span::new(0, source.len());
        Self {
            reader: Reader::new(source, whole.end),
            whole,
            replaced: BTreeMap::new(),
            appended: BTreeMap::new(),
            rewritten: BTreeMap::new(),
        }
    }

    /// The outermost message.
    pub fn whole(&self) -> Span {
        self.whole
    }

    /// The fields that the file has in a message, which may come in several parts.
    pub fn fields(&mut self, parts: &[Span]) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        for mut rest in parts.iter().copied() {
            while let Some(field) = self.reader.field(&mut rest)? {
                fields.push(field);
            }
        }
        Ok(fields)
    }

    pub fn fields_numbered(&mut self, parts: &[Span], numbers: &[u32]) -> Result<Vec<Field>> {
        let mut fields = self.fields(parts)?;
        fields.retain(|field| numbers.contains(&field.number));
        Ok(fields)
    }

    pub fn bytes(&mut self, field: Field) -> Result<&[u8]> {
        self.reader.string(field)
    }

    /// The string with this number in the message that `field` holds.
    pub fn string_in(&mut self, field: Field, number: u32) -> Result<Vec<u8>> {
        let strings = self.fields_numbered(&[field.delimited()?], &[number])?;
        match strings.last() {
            Some(&last) => Ok(self.bytes(last)?.to_vec()),
            None => Ok(Vec::new()),
        }
    }

    pub fn decode<M: Message + Default>(&mut self, field: Field) -> Result<M> {
        let mut message = M::default();
        self.reader.merge(field.delimited()?, &mut message)?;
        Ok(message)
    }

    pub fn replace(&mut self, field: Field, with: Rope) {
        self.replaced.insert(field.start, with);
    }

    pub fn remove(&mut self, field: Field) {
        self.replace(field, Rope::default());
    }

    /// Gives a message these fields in place of all that it has. Those can still be
    /// [had](Self::patched) one by one. What was appended to it stays.
    pub fn rewrite(&mut self, parts: &[Span], fields: Rope) {
        let mut fields = Some(fields);
        for part in parts {
            self.rewritten
                .insert(part.start, fields.take().unwrap_or_default());
        }
    }

    pub fn append(&mut self, message: Span, fields: Rope) {
        let appended = self.appended.entry(message.start).or_default();
        appended.append(fields);
    }

    /// Puts `fields` in the place of all the message's fields with these numbers.
    pub fn set(&mut self, parts: &[Span], numbers: &[u32], fields: Rope) -> Result<()> {
        let old = self.fields_numbered(parts, numbers)?;
        for &field in &old {
            self.remove(field);
        }
        match (old.first(), parts.last()) {
            (Some(&first), _) => self.replace(first, fields),
            (None, Some(&last)) => self.append(last, fields),
            (None, None) => {}
        }
        Ok(())
    }

    /// A field as it is with the patches so far.
    pub fn patched(&mut self, field: Field) -> Result<Rope> {
        let mut rope = Rope::default();
        self.copy_field(field, &mut rope).map(|()| rope)
    }

    /// The whole file with its patches.
    pub fn finish(mut self) -> Result<Rope> {
        self.message(self.whole)
    }

    fn copy_field(&mut self, field: Field, out: &mut Rope) -> Result<()> {
        let Span { start, end } = field.payload;
        if let Some(replacement) = self.replaced.get(&field.start) {
            out.append(replacement.clone());
        } else if self.replaced.range(start..end).next().is_some()
            || self.appended.range(start..=end).next().is_some()
            || self.rewritten.range(start..=end).next().is_some()
        {
            out.append(delimited(field.number, self.message(field.payload)?));
        } else {
            out.keep(Span::new(field.start, end));
        }
        Ok(())
    }

    fn message(&mut self, span: Span) -> Result<Rope> {
        let mut rope = Rope::default();
        let mut rest = span;
        if let Some(fields) = self.rewritten.get(&span.start) {
            rope = fields.clone();
        } else {
            while let Some(field) = self.reader.field(&mut rest)? {
                self.copy_field(field, &mut rope)?;
            }
        }
        rope.append(self.appended.get(&span.start).cloned().unwrap_or_default());
        Ok(rope)
    }
}
