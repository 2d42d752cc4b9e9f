//! The operators on optional values. onnxruntime cannot hand an empty one from step to step.
//!
//! An optional that holds something is simply that.

use super::datum::{Content, Datum};
use crate::base::error::{Error, Result};
use crate::ir::{AttributeValue, Attributes, DType, Node, Type};
use crate::ops::Standard;
use crate::weights::Array;

/// The node's result, given its first input. `None` if that is for the engine to compute.
pub fn compute(node: Node<'_>, input: Option<&Datum>) -> Option<Result<Datum>> {
    let held = input.filter(|datum| !matches!(*datum.content, Content::Nothing(_)));
    Some(Ok(match (node.standard()?, held) {
        (Standard::Optional | Standard::OptionalGetElement, Some(held)) => held.clone(),
        (Standard::Optional, None) => {
            let known = match node.attribute_value("type") {
                Some(AttributeValue::Type(known)) => known.clone(),
                _ => Type::Unknown,
            };
            Datum::new(Content::Nothing(Type::Optional(known.into())))
        }
        (Standard::OptionalGetElement, None) => {
            return Some(Err(Error::input("its optional input holds nothing")));
        }
        (Standard::OptionalHasElement, _) => {
            Array::of_buffer(DType::Bool, Vec::new(), vec![held.is_some().into()]).into()
        }
        (Standard::Identity, None) => input?.clone(),
        _ => return None,
    }))
}
