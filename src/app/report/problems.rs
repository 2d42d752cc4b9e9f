//! `check`.

use std::io::{self, Write};

use serde::Serialize;

use crate::ir::Model;
use crate::ir::Problem;

#[derive(Serialize)]
struct ProblemJson<'m> {
    code: &'static str,
    severity: &'static str,
    node: Option<&'m str>,
    graph: Option<String>,
    message: &'m str,
}

pub fn json(out: &mut dyn Write, model: &Model, problems: &[Problem]) -> io::Result<()> {
    let items = problems.iter().map(|problem| {
        let node = problem.node().map(|node| model.node(node));
        let label = node.map(|node| node.label());
        let graph = node.map(|node| node.graph().path());
        ProblemJson {
            code: problem.code(),
            severity: problem.severity().name(),
            node: label,
            graph,
            message: problem.message(),
        }
    });
    super::json::list(out, items)
}

pub fn text(out: &mut dyn Write, model: &Model, problems: &[Problem]) -> io::Result<()> {
    problems.iter().try_for_each(|problem| {
        writeln!(
            out,
            "{}: {}",
            problem.severity().name(),
            super::problem_line(model, problem)
        )
    })?;
    writeln!(out, "{}", Problem::tally(problems))
}
