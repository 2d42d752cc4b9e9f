//! Declared types.

use super::proto::{self, axis, r#type::Form};
use crate::base::text::decode;
use crate::ir::{DType, Size, TensorType, Type};

pub fn convert(declared: Option<&proto::Type>) -> Type {
    let inner = |inner: &Option<Box<proto::Type>>| Box::new(convert(inner.as_deref()));
    match declared.and_then(|declared| declared.form.as_ref()) {
        None => Type::Unknown,
        Some(Form::Tensor(tensor)) => Type::Tensor(tensor_type(tensor)),
        Some(Form::SparseTensor(tensor)) => Type::SparseTensor(tensor_type(tensor)),
        Some(Form::Sequence(sequence)) => Type::Sequence(inner(&sequence.elem_type)),
        Some(Form::Optional(optional)) => Type::Optional(inner(&optional.elem_type)),
        Some(Form::Map(map)) => Type::Map(
            DType::from_onnx(map.key_type().into()),
            inner(&map.value_type),
        ),
        Some(Form::Opaque(opaque)) => Type::Opaque(format!(
            "{}.{}",
            decode(opaque.domain()),
            decode(opaque.name())
        )),
    }
}

fn tensor_type(tensor: &proto::TensorType) -> TensorType {
    let sizes = |shape: &proto::Shape| shape.dim.iter().map(size).collect();
    TensorType {
        dtype: DType::from_onnx(tensor.elem_type().into()),
        shape: tensor.shape.as_ref().map(sizes),
    }
}

fn size(axis: &proto::Axis) -> Size {
    match &axis.size {
        Some(axis::Size::DimValue(size)) => Size::declared(*size),
        Some(axis::Size::DimParam(name)) => Size::named(name),
        None => Size::Unknown,
    }
}

/// The inverse of [`convert`].
pub fn encode(known: &Type) -> proto::Type {
    let code = |dtype: Option<DType>| dtype.map(DType::onnx_code);
    let tensor = |tensor: &TensorType| proto::TensorType {
        elem_type: code(tensor.dtype),
        shape: tensor.shape().map(|sizes| proto::Shape {
            dim: sizes.iter().map(axis).collect(),
        }),
    };
    let wrapped = |inner: &Type| {
        Box::new(proto::Wrapped {
            elem_type: Some(encode(inner).into()),
        })
    };
    let form = match known {
        Type::Unknown => None,
        Type::Tensor(inner) => Some(Form::Tensor(tensor(inner))),
        Type::SparseTensor(inner) => Some(Form::SparseTensor(tensor(inner))),
        Type::Sequence(inner) => Some(Form::Sequence(wrapped(inner))),
        Type::Optional(inner) => Some(Form::Optional(wrapped(inner))),
        Type::Map(key, value) => Some(Form::Map(Box::new(proto::MapType {
            key_type: code(*key),
            value_type: Some(encode(value).into()),
        }))),
        Type::Opaque(text) => text.rsplit_once('.').map(|(domain, name)| {
            Form::Opaque(proto::OpaqueType {
                domain: Some(domain.into()),
                name: Some(name.into()),
            })
        }),
    };
    proto::Type {
        form,
        denotation: None,
    }
}

fn axis(size: &Size) -> proto::Axis {
    let size = match size {
        Size::Fixed(size) => i64::try_from(*size).ok().map(axis::Size::DimValue),
        Size::Symbol(name) => Some(axis::Size::DimParam(name.as_str().into())),
        Size::Unknown => None,
    };
    proto::Axis {
        size,
        denotation: None,
    }
}

/// Keeps the denotations of the `old` type.
pub fn encode_like(known: &Type, old: proto::Type) -> proto::Type {
    let mut new = encode(known);
    if let (Some(Form::Tensor(new)), Some(Form::Tensor(old))) = (&mut new.form, old.form)
        && let (Some(new), Some(old)) = (&mut new.shape, old.shape)
        && new.dim.len() == old.dim.len()
    {
        for (new, old) in new.dim.iter_mut().zip(old.dim) {
            new.denotation = old.denotation;
        }
    }
    proto::Type {
        denotation: old.denotation,
        ..new
    }
}

/// The checker refuses a tensor type without an element type.
pub fn can_declare(known: &Type) -> bool {
    match known {
        Type::Unknown => false,
        Type::Tensor(tensor) | Type::SparseTensor(tensor) => tensor.dtype.is_some(),
        Type::Sequence(inner) | Type::Optional(inner) | Type::Map(_, inner) => can_declare(inner),
        Type::Opaque(_) => true,
    }
}
