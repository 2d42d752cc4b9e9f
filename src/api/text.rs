//! What the commands' text shares.

use std::io::{self, Write};

use crate::base::text::{printable, width};
use crate::ir::{Model, Problem};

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

pub fn problem_line(model: &Model, problem: &Problem) -> String {
    let node = problem
        .node()
        .map(|node| format!(" at {}", model.node(node).label()))
        .unwrap_or_default();
    printable(&format!("{}{node}: {}", problem.code(), problem.message())).into_owned()
}
