//! What lies over the tabs: help, search and dialogs. None imports another.

pub mod convert;
pub mod form;
pub mod help;
pub mod quit;
pub mod reload;
pub mod search;
pub mod write;

use super::keys::Keys;

/// For the help screen and the manual.
pub const KEYS: &[&Keys] = &[
    &form::KEYS,
    &convert::KEYS,
    &write::KEYS,
    &quit::KEYS,
    &reload::KEYS,
    &search::KEYS,
];
