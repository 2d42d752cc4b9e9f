//! Keeps an invalid model from replacing the only good copy.

use std::path::Path;

use crate::base::error::Error;
use crate::inspect::check;
use crate::loader::LoadedModel;
use crate::rewrite::write::may_hold_original;

/// Why `result`, with its overrides, may not be written to `path`.
pub fn objection(original: &LoadedModel, result: &LoadedModel, path: &Path) -> Option<Error> {
    if !may_hold_original(original, path) {
        return None;
    }
    // Overrides are declared in what is written, so a conflict that they bring is new too.
    let as_stored = LoadedModel::new(original.shared_model());
    let errors = check::new_errors(&as_stored, result);
    let error = errors.first()?;
    let place = error
        .node()
        .map(|node| format!("{}: ", result.node(node).label()));
    Some(Error::input(format!(
        "the result is invalid, so it cannot replace the original; give another name. {}{}",
        place.unwrap_or_default(),
        error.message()
    )))
}
