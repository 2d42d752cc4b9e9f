//! `onnxtui check`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use hashbrown::HashMap;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::progress::Meter;
use crate::base::problem::Severity;
use crate::base::text::grouped;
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

/// Problems that are printed as one.
struct Alike<'p> {
    first: &'p Problem,
    count: usize,
}

/// Notes that differ only in the name of what they are about count as one.
fn gathered<'p>(model: &Model, problems: &'p [Problem]) -> Vec<Alike<'p>> {
    let mut groups: Vec<Alike<'p>> = Vec::new();
    let mut positions = HashMap::new();
    for problem in problems {
        let mut position = groups.len();
        if problem.severity() == Severity::Note {
            let of_value = problem.value.map(|value| model.value(value).name());
            let name = of_value.or(problem.node().map(|node| model.node(node).label()));
            let wording = problem.message().replacen(name.unwrap_or_default(), "", 1);
            position = *positions
                .entry((problem.code(), wording))
                .or_insert(position);
        }
        match groups.get_mut(position) {
            Some(group) => group.count += 1,
            None => groups.push(Alike {
                first: problem,
                count: 1,
            }),
        }
    }
    groups
}

pub fn text(out: &mut dyn Write, model: &Model, problems: &[Problem]) -> io::Result<()> {
    for Alike { first, count } in gathered(model, problems) {
        write!(
            out,
            "{}: {}",
            first.severity().name(),
            output::problem_line(model, first)
        )?;
        if count > 1 {
            write!(out, " ({} like this; --json lists each)", grouped(count))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{}", Problem::tally(problems))
}
