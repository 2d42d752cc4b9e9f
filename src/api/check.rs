//! Whether a model loads.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::text::problem_line;
use crate::base::error::{Error, Result};
use crate::base::problem::{Code, Severity};
use crate::base::text::grouped;
use crate::inspect::Progress;
use crate::inspect::check::{self, Requirements, SimilarProblems};
use crate::ir::{Model, Problem};
use crate::loader::LoadedModel;

/// Errors and warnings that are alike are listed one by one up to this many.
const MAX_LISTED: usize = 5;

/// What [`LoadedModel::check`] found. It serialises as the list of its [`entries`](Self::entries).
#[derive(Debug)]
pub struct CheckReport<'m> {
    model: &'m Model,
    /// The errors come first.
    pub problems: Vec<Problem>,
}

/// A [`Problem`] with its place in words.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckEntry<'m> {
    /// A stable name for the kind of problem.
    pub code: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// The label of the node at fault.
    pub node: Option<&'m str>,
    /// The path of that node's graph.
    pub graph: Option<String>,
    /// What is wrong, and how to mend it.
    pub message: &'m str,
}

impl LoadedModel {
    /// Lists every fault that keeps the model from loading, or from meeting `requirements`. It
    /// reads the weights too.
    ///
    /// ```
    /// use onnxtui::{Loader, Requirements, Target};
    ///
    /// let model = Loader::new().load_path("assets/tagger.onnx")?;
    /// assert!(model.check(&Requirements::new().target(Target::ONNXRUNTIME_CPU)).passes());
    /// assert_eq!(model.check(&Requirements::new().max_opset(13)).problems[0].code(), "max-opset");
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn check(&self, requirements: &Requirements) -> CheckReport<'_> {
        self.check_reporting(requirements, &|_| true)
    }

    pub(crate) fn check_reporting(
        &self,
        requirements: &Requirements,
        progress: Progress<'_>,
    ) -> CheckReport<'_> {
        let mut problems = check::graph(self, requirements);
        problems.extend(check::weights(self, progress).into_iter().flatten());
        problems.sort_by_key(Problem::severity);
        CheckReport {
            model: self,
            problems,
        }
    }
}

impl CheckReport<'_> {
    /// Leaves out the problems with this code. It fails if there is no such code.
    pub fn allow(&mut self, code: &str) -> Result<()> {
        if !Code::ALL.iter().any(|known| known.name() == code) {
            return Err(Error::input(format!("there is no code \"{code}\"")));
        }
        self.problems.retain(|problem| problem.code() != code);
        Ok(())
    }

    /// Whether there is no error.
    pub fn passes(&self) -> bool {
        !self.problems.iter().any(Problem::is_error)
    }

    /// The problems, with their nodes by name.
    pub fn entries(&self) -> impl Iterator<Item = CheckEntry<'_>> {
        self.problems.iter().map(|problem| {
            let node = problem.node().map(|node| self.model.node(node));
            CheckEntry {
                code: problem.code(),
                severity: problem.severity(),
                node: node.map(|node| node.label()),
                graph: node.map(|node| node.graph().path()),
                message: problem.message(),
            }
        })
    }

    /// Writes what `onnxtui check` prints.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { model, problems } = self;
        let line = |index: usize| {
            let problem = &problems[index];
            format!(
                "{}: {}",
                problem.severity().name(),
                problem_line(model, problem)
            )
        };
        for SimilarProblems(group) in check::group_similar(model, problems) {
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
}

impl Serialize for CheckReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries())
    }
}
