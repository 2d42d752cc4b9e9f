//! Attributes.

use smallvec::SmallVec;

use super::numbers::attribute::*;
use super::{Decoder, proto, types};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::wire::{damaged, leading_varint};
use crate::ir::{AttributeData, Name, StoredValue, Strings, Type};

/// Every field that an attribute has. Its kind says which one counts.
#[derive(Default)]
struct Fields {
    name: Name,
    reference: Name,
    kind: i64,
    float: Option<f32>,
    int: Option<i64>,
    string: Option<Box<[u8]>>,
    floats: Vec<f32>,
    ints: Vec<i64>,
    strings: Strings,
    /// Tensors, graphs and types, each with the number of its field.
    nested: SmallVec<[(u32, Span); 1]>,
}

impl Fields {
    /// IR 1 had no kind, and some later exporters leave it out.
    fn filled(&self) -> Option<u32> {
        let plain = [
            (FLOATS, !self.floats.is_empty()),
            (INTS, !self.ints.is_empty()),
            (STRINGS, self.strings.iter().len() > 0),
            (STRING, self.string.is_some()),
            (INT, self.int.is_some()),
            (FLOAT, self.float.is_some()),
        ];
        let nested = self.nested.first().map(|&(number, _)| number);
        nested.or_else(|| Some(plain.iter().find(|(_, filled)| *filled)?.0))
    }
}

impl Decoder<'_> {
    fn attribute_fields(&mut self, mut rest: Span) -> Result<Fields> {
        let mut fields = Fields::default();
        while let Some(field) = self.reader.field(&mut rest)? {
            match field.number {
                INTS if field.is_packed() => {
                    let mut run = field.payload;
                    while run.len() > 0 {
                        fields.ints.push(self.reader.varint(&mut run)? as i64);
                    }
                }
                FLOATS if field.is_packed() => {
                    let (items, []) = self.reader.string(field)?.as_chunks() else {
                        return Err(damaged(field.start, "a list of floats ends within one"));
                    };
                    let floats = items.iter().copied().map(f32::from_le_bytes);
                    fields.floats.extend(floats);
                }
                INTS => {
                    fields.ints.push(field.int()?);
                    self.reader.take_run(field, &mut rest, |bytes| {
                        let (value, len) = leading_varint(bytes)?;
                        fields.ints.push(value as i64);
                        Some(len)
                    });
                }
                FLOATS => {
                    fields.floats.push(field.float()?);
                    self.reader.take_run(field, &mut rest, |bytes| {
                        let float = f32::from_le_bytes(*bytes.first_chunk()?);
                        fields.floats.push(float);
                        Some(size_of::<f32>())
                    });
                }
                STRINGS => {
                    fields.strings.push(self.reader.string(field)?);
                    self.reader.take_run(field, &mut rest, |bytes| {
                        let (len, prefix) = leading_varint(bytes)?;
                        let text = bytes[prefix..].get(..usize::try_from(len).ok()?)?;
                        fields.strings.push(text);
                        Some(prefix + text.len())
                    });
                }
                NAME => fields.name = self.name(field)?,
                REFERENCE => fields.reference = self.name(field)?,
                KIND => fields.kind = field.int()?,
                FLOAT => fields.float = Some(field.float()?),
                INT => fields.int = Some(field.int()?),
                STRING => fields.string = Some(self.reader.string(field)?.into()),
                TENSOR | GRAPH | TENSORS | GRAPHS | SPARSE | SPARSES | TYPE | TYPES => {
                    fields.nested.push((field.number, field.delimited()?));
                }
                _ => {}
            }
        }
        Ok(fields)
    }

    fn declared_type(&mut self, parts: &[Span]) -> Result<Type> {
        let mut declared = proto::Type::default();
        parts
            .iter()
            .try_for_each(|&part| self.reader.merge(part, &mut declared))?;
        Ok(types::convert(Some(&declared)))
    }

    pub(super) fn attribute(&mut self, span: Span) -> Result<AttributeData> {
        let fields = self.attribute_fields(span)?;
        let kind = match fields.kind {
            0 => fields.filled(),
            kind => usize::try_from(kind)
                .ok()
                .and_then(|kind| OF_KIND.get(kind - 1).copied()),
        };
        let of_kind = |&(number, span): &(u32, Span)| (Some(number) == kind).then_some(span);
        let spans: SmallVec<[_; 1]> = fields.nested.iter().filter_map(of_kind).collect();
        let each = spans.chunks(1);
        let value = match kind {
            _ if fields.reference != Name::EMPTY => StoredValue::Reference(fields.reference),
            Some(FLOAT) => StoredValue::Float(fields.float.unwrap_or_default()),
            Some(INT) => StoredValue::Int(fields.int.unwrap_or_default()),
            Some(STRING) => StoredValue::String(fields.string.unwrap_or_default()),
            Some(FLOATS) => StoredValue::Floats(fields.floats.into()),
            Some(INTS) => StoredValue::Ints(fields.ints.into()),
            Some(STRINGS) => StoredValue::Strings(fields.strings.into()),
            Some(TYPE) => StoredValue::Type(self.declared_type(&spans)?.into()),
            Some(TYPES) => StoredValue::Types(
                each.map(|span| self.declared_type(span))
                    .collect::<Result<_>>()?,
            ),
            Some(TENSORS) => {
                StoredValue::Tensors(each.map(|span| self.tensor(span)).collect::<Result<_>>()?)
            }
            Some(SPARSES) => StoredValue::Tensors(
                each.map(|span| self.sparse_tensor(span))
                    .collect::<Result<_>>()?,
            ),
            Some(GRAPHS) => {
                StoredValue::Graphs(each.map(|span| self.graph(span)).collect::<Result<_>>()?)
            }
            Some(TENSOR) if !spans.is_empty() => StoredValue::Tensor(self.tensor(&spans)?),
            Some(SPARSE) if !spans.is_empty() => StoredValue::Tensor(self.sparse_tensor(&spans)?),
            Some(GRAPH) if !spans.is_empty() => StoredValue::Graph(self.graph(&spans)?),
            _ => StoredValue::Unknown,
        };
        Ok(AttributeData {
            name: fields.name,
            value,
            is_untyped: fields.kind == 0,
        })
    }
}
