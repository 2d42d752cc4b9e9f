//! Whether a model loads.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::text::problem_line;
use crate::base::error::{Error, Result};
use crate::base::problem::{Code, Severity};
use crate::base::text::grouped;
use crate::inspect::Progress;
use crate::inspect::check::{self, Requirements, SimilarProblems};
use crate::ir::{Fix, Model, Problem};
use crate::loader::LoadedModel;
use crate::ops::{Releases, Target};

/// Errors and warnings that are alike are listed one by one up to this many.
const MAX_LISTED: usize = 5;

/// What [`LoadedModel::check`] found. It serialises as the list of its [`entries`](Self::entries).
#[derive(Debug)]
pub struct CheckReport<'m> {
    model: &'m Model,
    /// The errors come first.
    pub problems: Vec<Problem>,
    releases: Releases,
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
        let (mut problems, mut releases) = check::graph_and_releases(self, requirements);
        let of_weights = check::weights(self, progress).unwrap_or_default();
        if of_weights
            .iter()
            .any(|problem| problem.is_error() && problem.code != Code::NonFiniteWeight)
        {
            releases = Releases::default();
        }
        problems.extend(of_weights);
        problems.sort_by_key(Problem::severity);
        CheckReport {
            model: self,
            problems,
            releases,
        }
    }
}

impl CheckReport<'_> {
    /// Leaves out the problems with this code or, for `CODE:NAME`, only those at the node or the value
    /// of that name. It fails if there is no such code.
    pub fn allow(&mut self, finding: &str) -> Result<()> {
        let (code, name) = match finding.split_once(':') {
            Some((code, name)) => (code, Some(name)),
            None => (finding, None),
        };
        if !Code::ALL.iter().any(|known| known.name() == code) {
            return Err(Error::input(format!("there is no code \"{code}\"")));
        }
        let model = self.model;
        let is_at = |problem: &Problem, name: &str| {
            let node = problem.node().map(|node| model.node(node));
            node.is_some_and(|node| {
                node.label() == name || node.graph().qualify(node.label()) == name
            }) || problem
                .value
                .is_some_and(|value| model.value(value).name() == name)
        };
        self.problems.retain(|problem| {
            problem.code() != code || name.is_some_and(|name| !is_at(problem, name))
        });
        Ok(())
    }

    /// The oldest release of onnxruntime that loads the model on the CPU, of those from 1.17 on.
    pub fn oldest_target(&self) -> Option<Target> {
        self.releases.iter().next().map(Target::at)
    }

    /// The options of `onnxtui save` that mend the problems of the whole model, if any do.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn remedy(&self) -> Option<Vec<String>> {
        let fixes = self
            .problems
            .iter()
            .filter_map(|problem| problem.fix.as_deref());
        let mut options: Vec<Vec<String>> = Vec::new();
        for option in fixes.map(Fix::options).filter(|option| !option.is_empty()) {
            if options.iter().all(|earlier| earlier[0] != option[0]) {
                options.push(option);
            }
        }
        // Freeing the batch may need newer operators than a conversion leaves.
        options.sort_by_key(|option| (option[0] != "--free-batch", option[0] == "--for"));
        (!options.is_empty()).then(|| options.concat())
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
        self.write_with_command(out, None)
    }

    /// `command` makes the [remedy](Self::remedy).
    pub(crate) fn write_with_command(
        &self,
        out: &mut dyn Write,
        command: Option<&str>,
    ) -> io::Result<()> {
        let Self {
            model,
            problems,
            releases,
        } = self;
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
        if let Some(command) = command {
            writeln!(out, "mend it with: {command}")?;
        }
        if self.oldest_target().is_some() {
            writeln!(out, "it loads in onnxruntime {releases}")?;
        }
        writeln!(out, "{}", Problem::tally(problems))
    }
}

impl Serialize for CheckReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.entries())
    }
}
