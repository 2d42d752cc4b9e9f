//! Corrects the declared shapes that contradict what a value certainly is, and declares the sizes
//! that need names of their own.

use hashbrown::HashMap;

use super::facts::Facts;
use super::shared_axes;
use crate::base::error::Result;
use crate::base::wire::{Field, Patches};
use crate::formats::onnx::numbers::value_info;
use crate::formats::onnx::proto::{self, axis, r#type::Form};
use crate::ir::{Size, TensorType, Type, Value};
use crate::rewrite::plan::listing::Listing;
use crate::rewrite::plan::{Plan, Rewritten, set_type};
use crate::rewrite::write::value_info_entry;
use crate::shape::dim::Dim;

/// The model with its declarations corrected, or `None` if all are right.
pub fn corrected(facts: &Facts<'_>) -> Result<Option<Rewritten>> {
    let model = facts.model;
    let mut patches = Patches::new(&model.source);
    let mut own_names = shared_axes::names(facts);
    let mut has_changed = !own_names.is_empty();
    for graph in model.graphs().filter(|graph| graph.function().is_none()) {
        let listing = Listing::of(&mut patches, graph)?;
        let named: HashMap<_, _> = graph
            .defined()
            .map(|value| (value.name_bytes(), value))
            .collect();
        let outputs = listing.outputs.iter().copied();
        let mut entries: Vec<_> = outputs.zip(graph.outputs()).collect();
        for &field in &listing.value_infos {
            let name = patches.string_in(field, value_info::NAME)?;
            entries.extend(named.get(name.as_slice()).map(|&value| (field, value)));
        }
        for (field, value) in entries {
            let names = own_names.remove(&value.id()).unwrap_or_default();
            has_changed |= correct(&mut patches, facts, field, value, &names)?;
        }
        for value in graph.defined() {
            if let Some(names) = own_names.remove(&value.id())
                && let Some(dtype) = facts.dtype(value)
                && let Some(&message) = graph.origin().last()
            {
                let size = |name: Option<String>| name.map_or(Size::Unknown, Size::Symbol);
                let declared = Type::Tensor(TensorType {
                    dtype: Some(dtype),
                    shape: Some(names.into_iter().map(size).collect()),
                });
                patches.append(message, value_info_entry(value, &declared));
            }
        }
    }
    if !has_changed {
        return Ok(None);
    }
    Plan::default().apply_traced(model, patches).map(Some)
}

/// Returns whether the declaration was wrong.
fn correct(
    patches: &mut Patches<'_>,
    facts: &Facts<'_>,
    field: Field,
    value: Value<'_>,
    names: &[Option<String>],
) -> Result<bool> {
    let Some(sizes) = facts.shape(value) else {
        return Ok(false);
    };
    let Some(mut declared) = patches.decode::<proto::ValueInfo>(field)?.r#type else {
        return Ok(false);
    };
    let shape = match &mut declared.form {
        Some(Form::Tensor(tensor)) if tensor.shape.is_some() || !names.is_empty() => {
            tensor.shape.get_or_insert_default()
        }
        _ => return Ok(false),
    };
    let before = shape.clone();
    let as_declared = |size: &Dim| size.constant().map(axis::Size::DimValue);
    if shape.dim.len() != sizes.len() {
        let axis = |size| proto::Axis {
            size: as_declared(size),
            denotation: None,
        };
        shape.dim = sizes.iter().map(axis).collect();
    }
    for (axis, size) in shape.dim.iter_mut().zip(sizes) {
        // Exporters write -1 for a free axis, and onnx's checker takes it for a number.
        if let Some(axis::Size::DimValue(number)) = axis.size
            && (number < 0 || size.constant().is_some_and(|size| size != number))
        {
            axis.size = as_declared(size);
        }
    }
    for (axis, name) in shape.dim.iter_mut().zip(names) {
        if let Some(name) = name {
            axis.size = Some(axis::Size::DimParam(name.as_str().into()));
        }
    }
    if *shape == before {
        return Ok(false);
    }
    set_type(patches, field, &declared)?;
    Ok(true)
}
