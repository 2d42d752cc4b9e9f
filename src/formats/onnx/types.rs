//! Declared types.

use super::proto::{self, axis, r#type::Form};
use crate::ir::{DType, Size, TensorType, Type};
use crate::text::decode;

pub fn convert(declared: Option<&proto::Type>) -> Type {
    let inner = |inner: &Option<Box<proto::Type>>| Box::new(convert(inner.as_deref()));
    match declared.and_then(|declared| declared.form.as_ref()) {
        None => Type::Unknown,
        Some(Form::Tensor(tensor)) => Type::Tensor(tensor_type(tensor)),
        Some(Form::SparseTensor(tensor)) => Type::SparseTensor(tensor_type(tensor)),
        Some(Form::Sequence(sequence)) => Type::Sequence(inner(&sequence.elem_type)),
        Some(Form::Optional(optional)) => Type::Optional(inner(&optional.elem_type)),
        Some(Form::Map(map)) => Type::Map(DType::from_onnx(map.key_type().into()), inner(&map.value_type)),
        Some(Form::Opaque(opaque)) => Type::Opaque(format!("{}.{}", decode(opaque.domain()), decode(opaque.name()))),
    }
}

fn tensor_type(tensor: &proto::TensorType) -> TensorType {
    let shape = tensor.shape.as_ref().map(|shape| shape.dim.iter().map(size).collect());
    TensorType { dtype: DType::from_onnx(tensor.elem_type().into()), shape }
}

fn size(axis: &proto::Axis) -> Size {
    match &axis.size {
        Some(axis::Size::DimValue(size)) => Size::declared(*size),
        Some(axis::Size::DimParam(name)) => Size::named(name),
        None => Size::Unknown,
    }
}
