//! Types and tensors in ONNX's text syntax.

use prost::Message;

use super::MAX_NESTING;
use super::scanner::Scanner;
use crate::base::error::Result;
use crate::base::text::decode;
use crate::base::wire::Fields;
use crate::formats::onnx::numbers::tensor;
use crate::formats::onnx::{proto, typed_field, types};
use crate::ir::{DType, Size, TensorType, Type};

const CONTAINERS: [&str; 5] = ["seq", "optional", "map", "sparse_tensor", "opaque"];

pub fn is_type_name(word: &str) -> bool {
    CONTAINERS.contains(&word) || word == "undefined" || dtype_named(word).is_some()
}

/// Only lower case counts, so that a value may be called `Float`.
fn dtype_named(word: &str) -> Option<DType> {
    if word.contains(char::is_uppercase) {
        return None;
    }
    DType::from_onnx_name(word)
}

fn element_type(s: &mut Scanner<'_>) -> Result<Option<DType>> {
    let start = *s;
    match s.word().unwrap_or_default() {
        "undefined" => Ok(None),
        word => dtype_named(word)
            .map(Some)
            .ok_or_else(|| start.expected("a type")),
    }
}

fn size(s: &mut Scanner<'_>) -> Result<Size> {
    Ok(match s.peek() {
        _ if s.eat("?") => Size::Unknown,
        Some(b'0'..=b'9' | b'-') => s
            .number::<i64>()?
            .try_into()
            .map_or(Size::Unknown, Size::Fixed),
        _ => Size::Symbol(decode(&s.name()?).into()),
    })
}

/// With no brackets it is a scalar, and with empty ones its rank is unknown.
fn tensor_type(s: &mut Scanner<'_>) -> Result<TensorType> {
    let dtype = element_type(s)?;
    let mut sizes = Vec::new();
    let has_brackets = s.eat("[");
    if has_brackets {
        s.list("]", |s| size(s).map(|size| sizes.push(size)))?;
    }
    let has_rank = !has_brackets || !sizes.is_empty();
    Ok(TensorType {
        dtype,
        shape: has_rank.then_some(sizes),
    })
}

/// Types that the IR does not tell apart in full are written as they are.
fn any_type(s: &mut Scanner<'_>, depth: usize) -> Result<proto::Type> {
    use proto::r#type::Form;
    if depth > MAX_NESTING {
        return Err(s.too_deep(MAX_NESTING));
    }
    let mut ahead = *s;
    let Some(container) = ahead.word().filter(|word| CONTAINERS.contains(word)) else {
        return Ok(types::encode(&Type::Tensor(tensor_type(s)?)));
    };
    *s = ahead;
    s.expect("(")?;
    let inner = |s: &mut Scanner<'_>| any_type(s, depth + 1).map(Box::new).map(Some);
    let wrapped = |elem_type| proto::Wrapped { elem_type };
    let form = match container {
        "seq" => Form::Sequence(wrapped(inner(s)?).into()),
        "optional" => Form::Optional(wrapped(inner(s)?).into()),
        "map" => {
            let key_type = element_type(s)?.map(DType::onnx_code);
            s.expect(",")?;
            let value_type = inner(s)?;
            Form::Map(Box::new(proto::MapType {
                key_type,
                value_type,
            }))
        }
        "opaque" => {
            let mut name = Some(s.name()?);
            let mut domain = None;
            if s.eat(",") {
                domain = name.replace(s.name()?);
            }
            Form::Opaque(proto::OpaqueType { domain, name })
        }
        _ => match inner(s)?.and_then(|dense| dense.form) {
            Some(Form::Tensor(dense)) => Form::SparseTensor(dense),
            _ => return Err(s.expected("a tensor's type")),
        },
    };
    s.expect(")")?;
    Ok(proto::Type {
        form: Some(form),
        denotation: None,
    })
}

pub fn r#type(s: &mut Scanner<'_>) -> Result<proto::Type> {
    any_type(s, 0)
}

/// `["key": "value", ...]`, as repeated entries.
pub fn entries(s: &mut Scanner<'_>, number: u32, into: &mut Fields) -> Result<()> {
    s.expect("[")?;
    s.list("]", |s| {
        let key = Some(s.string()?);
        s.expect(":")?;
        let value = Some(s.string()?);
        into.put(number, proto::Entry { key, value }.encode_to_vec());
        Ok(())
    })
}

/// The elements in braces, or the place of external data in brackets.
pub fn tensor(s: &mut Scanner<'_>, declared: &proto::Type, name: &[u8]) -> Result<Fields> {
    let declared = types::convert(Some(declared));
    let sizes = declared
        .shape()
        .and_then(|shape| shape.iter().map(Size::fixed).collect::<Option<Vec<_>>>());
    let (dtype, sizes) = declared
        .dtype()
        .zip(sizes)
        .ok_or_else(|| s.expected("a tensor's type, with fixed sizes, before this"))?;
    let mut fields = Fields::default();
    for size in sizes {
        fields.int(tensor::DIMS, size as i64);
    }
    fields.int(tensor::DATA_TYPE, dtype.onnx_code().into());
    fields.put(tensor::NAME, name);

    // The printer leaves out the elements of some types. Such a weight then counts as damaged.
    if s.eat("...") {
        return Ok(fields);
    }
    if s.peek() == Some(b'[') {
        entries(s, tensor::EXTERNAL_DATA, &mut fields)?;
        fields.int(tensor::DATA_LOCATION, tensor::IS_EXTERNAL.into());
        return Ok(fields);
    }
    let number = typed_field(dtype);
    s.expect("{")?;
    s.list("}", |s| {
        match number {
            tensor::FLOAT_DATA => fields.float(number, s.number()?),
            tensor::DOUBLE_DATA => fields.double(number, s.number()?),
            tensor::STRING_DATA => fields.put(number, s.string()?),
            tensor::UINT64_DATA => fields.int(number, s.number::<u64>()? as i64),
            _ => fields.int(number, s.number()?),
        }
        Ok(())
    })?;
    Ok(fields)
}
