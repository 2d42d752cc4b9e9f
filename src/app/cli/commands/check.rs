//! `onnxtui check`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::progress::Meter;
use crate::base::problem::Severity;
use crate::inspect::check;
use crate::ir::{Model, Problem};

/// List problems; exits 1 if one is an error
#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    model: ModelArgs,
}

impl Run for Check {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let mut problems = [
            model.shape_problems(model.shapes()),
            check::structure(model),
        ]
        .concat();
        let meter = Meter::of_shares();
        problems.extend(
            check::weights(model, &|share| meter.reach(share))
                .into_iter()
                .flatten(),
        );
        drop(meter);
        problems.sort_by_key(Problem::severity);
        output::unless_closed(if self.model.json {
            json(out, model, &problems)
        } else {
            text(out, model, &problems)
        })?;
        Ok(ExitCode::from(u8::from(
            problems
                .iter()
                .any(|problem| problem.severity() == Severity::Error),
        )))
    }
}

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
    output::json::list(out, items)
}

pub fn text(out: &mut dyn Write, model: &Model, problems: &[Problem]) -> io::Result<()> {
    problems.iter().try_for_each(|problem| {
        writeln!(
            out,
            "{}: {}",
            problem.severity().name(),
            output::problem_line(model, problem)
        )
    })?;
    writeln!(out, "{}", Problem::tally(problems))
}
