//! Results as text and as JSON.

pub mod cost;
pub mod diff;
pub mod explanation;
pub mod info;
mod json;
pub mod nodes;
pub mod prediction;
pub mod problems;
pub mod tensor;
pub mod values;
pub mod written;

use std::io::{self, Write};

use crate::base::text::{printable, width};
use crate::ir::Problem;

/// A longer cell pushes its own row to the right, and leaves the other rows alone.
const MAX_COLUMN_WIDTH: usize = 80;

/// Writes rows with their columns aligned. `rows` is called twice, so that none need be held.
fn table<const N: usize, I: Iterator<Item = [String; N]>>(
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
