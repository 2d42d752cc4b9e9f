//! Replaces the elements of an initializer or a Constant.

use super::pending::{Notes, PendingEdits};
use super::{attribute, literal};
use crate::base::error::{Error, Result};
use crate::ir::{Storage, Tensor, Value};

pub fn set(pending: &mut PendingEdits, value: Value<'_>, text: &str) -> Result<Notes> {
    let tensor = value
        .tensor()
        .ok_or_else(|| Error::input("it is neither an initializer nor the output of a Constant"))?;
    let is_from_list =
        tensor.origin().is_empty() && !matches!(tensor.storage(), Storage::Sparse { .. });
    match value.producer() {
        // The Constant holds a number or a list, whose kind must stay what its name says.
        Some((node, _)) if is_from_list => {
            let mut names = node.attributes().map(|attribute| attribute.name());
            let holder = names.find(|name| name.starts_with("value_"));
            attribute::set(pending, node, holder.unwrap_or("value"), text)?;
        }
        _ => set_tensor(pending, tensor, text)?,
    }
    let mut notes = Notes::new();
    if let readers @ 2.. = value.consumers().len() {
        notes.push(format!(
            "{} is read in {readers} places, and changes in all",
            pending.plan.name(value)
        ));
    }
    Ok(notes)
}

pub fn set_tensor(pending: &mut PendingEdits, tensor: Tensor<'_>, text: &str) -> Result<()> {
    if matches!(tensor.storage(), Storage::Sparse { .. }) {
        return Err(Error::unsupported("a sparse tensor cannot be replaced"));
    }
    let dtype = tensor
        .dtype()
        .ok_or_else(|| Error::unsupported("its element type is unknown"))?;
    let array = literal::array(dtype, tensor.dims(), text)?;
    pending.plan.set_tensor(tensor.id(), &array);
    Ok(())
}
