//! The library and the program, used from outside.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod analysis;
mod architecture;
mod checkpoints;
mod commands;
mod comparing;
mod converting;
mod drawing;
mod external;
mod graph;
mod habits;
mod hostile;
mod keeping;
mod library;
mod manual;
mod nameless;
mod predictions;
mod reporting;
mod restructuring;
mod retargeting;
mod rows;
mod running;
mod runtime;
mod shapes;
mod simplifying;
mod sparing;
mod structure;
mod support;
#[cfg(unix)]
mod terminal;
mod text_forms;
mod validity;
mod verifying;
mod windows;
mod writing;
