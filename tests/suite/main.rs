//! The library and the program, used from outside.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod analysis;
mod architecture;
mod commands;
mod comparing;
mod external;
mod graph;
mod hostile;
mod manual;
mod predictions;
mod rows;
mod shapes;
mod support;
#[cfg(unix)]
mod terminal;
mod writing;
