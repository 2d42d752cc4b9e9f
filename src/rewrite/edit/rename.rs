//! Renames a value.

use super::pending::{Notes, PendingEdits};
use crate::base::error::{Error, Result};
use crate::ir::{Graph, Value};

pub fn rename(pending: &mut PendingEdits, value: Value<'_>, name: &str) -> Result<Notes> {
    if name.is_empty() {
        return Err(Error::input("a name cannot be empty"));
    }
    let sees = |inner: Graph<'_>, outer: Graph<'_>| inner.scopes().any(|scope| scope == outer);
    let is_related =
        |other: Value<'_>| sees(other.graph(), value.graph()) || sees(value.graph(), other.graph());
    let mut namesakes = pending.named(value.model, name).into_iter();
    if namesakes.any(|other| other != value && is_related(other)) {
        return Err(Error::input(format!(
            "another value is called \"{name}\" already"
        )));
    }
    pending.rename(value.id(), name);
    Ok(Notes::new())
}
