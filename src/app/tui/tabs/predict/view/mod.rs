//! Draws the Predict tab, a pane to a file.

pub mod contributions;
pub mod inputs;
pub mod result;
pub mod trees;
pub mod what_if;
