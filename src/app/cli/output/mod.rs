//! What the commands' text and JSON share.

pub mod json;
pub mod nodes;
pub mod prediction;
pub mod written;

use std::io::{self, Write};

use crate::base::text::{printable, width};
use crate::ir::Problem;
use crate::loader::LoadedModel;

/// A longer cell pushes its own row to the right, and leaves the other rows alone.
const MAX_COLUMN_WIDTH: usize = 80;

/// Writes rows with their columns aligned. `rows` is called twice, so that none need be held.
pub fn table<const N: usize, I: Iterator<Item = [String; N]>>(
    out: &mut dyn Write,
    indent: &str,
    rows: impl Fn() -> I,
) -> io::Result<()> {
    let mut widths = [0; N];
    for row in rows().take(5000) {
        for (widest, cell) in widths.iter_mut().zip(&row) {
            *widest = width(&printable(cell)).min(MAX_COLUMN_WIDTH).max(*widest);
        }
    }
    let mut line = String::new();
    rows().try_for_each(|row| {
        indent.clone_into(&mut line);
        for (cell, widest) in row.iter().map(|cell| printable(cell)).zip(widths) {
            line += &cell;
            line.extend(std::iter::repeat_n(
                ' ',
                widest.saturating_sub(width(&cell)) + 2,
            ));
        }
        writeln!(out, "{}", line.trim_end())
    })
}

pub fn problem_line(model: &crate::ir::Model, problem: &Problem) -> String {
    let node = problem
        .node()
        .map(|node| format!(" at {}", model.node(node).label()))
        .unwrap_or_default();
    printable(&format!("{}{node}: {}", problem.code(), problem.message())).into_owned()
}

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
