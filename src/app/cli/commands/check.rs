//! `onnxtui check`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::gate::{GateArgs, RequirementArgs};
use crate::app::cli::output;
use crate::app::cli::progress::Meter;
use crate::base::problem::Severity;
use crate::base::text::grouped;
use crate::inspect::check::{self, Alike};
use crate::ir::{Model, Problem};

/// Errors and warnings that are alike are listed one by one up to this many.
const MAX_LISTED: usize = 5;

/// Say whether the model loads; exits 1 if it has an error
#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    requirements: RequirementArgs,
}

impl Run for Check {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let requirements = self.requirements.read()?;
        let model = self.model.load()?;
        let mut problems = check::graph(model, &requirements);
        let meter = Meter::of_shares();
        problems.extend(
            check::weights(model, &|share| meter.reach(share))
                .into_iter()
                .flatten(),
        );
        drop(meter);
        problems.retain(|problem| !self.gate.allows(problem));
        problems.sort_by_key(Problem::severity);
        output::unless_closed(if self.model.json {
            json(out, model, &problems)
        } else {
            text(out, model, &problems)
        })?;
        Ok(ExitCode::from(u8::from(
            problems.iter().any(|problem| self.gate.denies(problem)),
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
    let line = |index: usize| {
        let problem = &problems[index];
        format!(
            "{}: {}",
            problem.severity().name(),
            output::problem_line(model, problem)
        )
    };
    for Alike(group) in check::gathered(model, problems) {
        let most = if problems[group[0]].severity() == Severity::Note {
            1
        } else {
            MAX_LISTED
        };
        if group.len() > most {
            writeln!(
                out,
                "{} ({} like this; --json lists each)",
                line(group[0]),
                grouped(group.len())
            )?;
        } else {
            group
                .into_iter()
                .try_for_each(|index| writeln!(out, "{}", line(index)))?;
        }
    }
    writeln!(out, "{}", Problem::tally(problems))
}
