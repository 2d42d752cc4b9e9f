//! Attributes.

use super::numbers::attribute::*;
use super::{Decoder, proto, types};
use crate::error::Result;
use crate::ir::{AttributeData, StoredValue, Strings};
use crate::source::Span;

impl Decoder<'_> {
    pub(super) fn attribute(&mut self, mut rest: Span) -> Result<AttributeData> {
        let (mut attribute, mut strings, mut nested) = (proto::Attribute::default(), Strings::default(), Vec::new());
        let held = [STRINGS, TENSOR, GRAPH, TENSORS, GRAPHS, SPARSE, SPARSES];
        while let Some(field) = self.reader.next_held(&mut rest, &held, &mut attribute)? {
            match field.number {
                STRINGS => strings.push(self.reader.bytes(field.delimited()?)?),
                number => nested.push((number, field.delimited()?)),
            }
        }
        let name = self.builder.name(attribute.name());
        if !attribute.ref_attr_name().is_empty() {
            return Ok(AttributeData {
                name,
                value: StoredValue::Reference(self.builder.name(attribute.ref_attr_name())),
            });
        }
        let kind = match attribute.kind() {
            0 => nested.first().map(|&(number, _)| number).or_else(|| filled_field(&attribute, &strings)),
            kind => usize::try_from(kind).ok().and_then(|kind| OF_KIND.get(kind - 1).copied()),
        };
        let spans: Vec<_> = nested.iter().filter(|&&(number, _)| Some(number) == kind).map(|&(_, span)| span).collect();
        let each = spans.chunks(1);
        let value = match kind {
            Some(FLOAT) => StoredValue::Float(attribute.f()),
            Some(INT) => StoredValue::Int(attribute.i()),
            Some(STRING) => StoredValue::String(attribute.s.unwrap_or_default().into()),
            Some(FLOATS) => StoredValue::Floats(attribute.floats.into()),
            Some(INTS) => StoredValue::Ints(attribute.ints.into()),
            Some(STRINGS) => StoredValue::Strings(strings.into()),
            Some(TYPE) => StoredValue::Type(types::convert(attribute.tp.as_deref()).into()),
            Some(TYPES) => StoredValue::Types(attribute.type_protos.iter().map(Some).map(types::convert).collect()),
            Some(TENSORS) => StoredValue::Tensors(each.map(|span| self.tensor(span)).collect::<Result<_>>()?),
            Some(SPARSES) => StoredValue::Tensors(each.map(|span| self.sparse_tensor(span)).collect::<Result<_>>()?),
            Some(GRAPHS) => StoredValue::Graphs(each.map(|span| self.graph(span)).collect::<Result<_>>()?),
            Some(TENSOR) if !spans.is_empty() => StoredValue::Tensor(self.tensor(&spans)?),
            Some(SPARSE) if !spans.is_empty() => StoredValue::Tensor(self.sparse_tensor(&spans)?),
            Some(GRAPH) if !spans.is_empty() => StoredValue::Graph(self.graph(&spans)?),
            _ => StoredValue::Unknown,
        };
        Ok(AttributeData { name, value })
    }
}

/// IR 1 had no kind, and some later exporters leave it out.
fn filled_field(attribute: &proto::Attribute, strings: &Strings) -> Option<u32> {
    let fields = [
        (FLOATS, !attribute.floats.is_empty()),
        (INTS, !attribute.ints.is_empty()),
        (STRINGS, strings.iter().len() > 0),
        (TYPES, !attribute.type_protos.is_empty()),
        (TYPE, attribute.tp.is_some()),
        (STRING, attribute.s.is_some()),
        (INT, attribute.i.is_some()),
        (FLOAT, attribute.f.is_some()),
    ];
    fields.into_iter().find_map(|(number, filled)| filled.then_some(number))
}
