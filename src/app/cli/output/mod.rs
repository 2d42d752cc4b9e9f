//! What the commands' text and JSON share.

pub mod json;
pub mod nodes;
pub mod prediction;
pub mod written;

use std::io::{self, Write};

pub use crate::api::text::{problem_line, table};
use crate::base::text::printable;
use crate::loader::LoadedModel;

/// For a command whose exit status is a verdict, which must not depend on how much of its report is
/// read.
pub fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// One line on standard error, which may be closed.
pub fn say(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "onnxtui: {}", printable(&message.to_string()));
}

pub fn say_shape_problems(model: &LoadedModel) {
    for problem in model.shapes().problems() {
        say(problem_line(model, problem));
    }
}
