//! `onnxtui check`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::api::check::CheckReport;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::gate::{GateArgs, RequirementArgs};
use crate::app::cli::output;
use crate::app::cli::progress::Meter;
use crate::app::model_file::{ModelFile, is_stdin};
use crate::app::shell_words::Words;
use crate::base::text::printable;
use crate::inspect::check::Requirements;
use crate::loader::LoadedModel;

/// Say whether the model loads; exits 1 if it has an error
#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    model: ModelArgs,
    /// More models, each of which is checked by itself
    #[arg(value_name = "MODEL")]
    others: Vec<PathBuf>,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    requirements: RequirementArgs,
}

#[derive(Serialize)]
struct EntryOf<E> {
    model: String,
    #[serde(flatten)]
    entry: E,
}

impl Run for Check {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let requirements = self.requirements.read()?;
        if !self.others.is_empty() {
            return self.check_all(&requirements, out);
        }
        let report = self.report(self.model.load()?, &requirements)?;
        output::unless_closed(if self.model.json {
            output::json::list(out, report.entries())
        } else {
            write_text(&report, self.model.path(), out)
        })?;
        Ok(ExitCode::from(u8::from(self.denies(&report))))
    }
}

impl Check {
    fn report<'m>(
        &self,
        model: &'m LoadedModel,
        requirements: &Requirements,
    ) -> Result<CheckReport<'m>> {
        let mut report = Meter::during(|progress| model.check_reporting(requirements, progress));
        for allowed in self.gate.allowed() {
            report.allow(allowed)?;
        }
        Ok(report)
    }

    fn denies(&self, report: &CheckReport<'_>) -> bool {
        let mut problems = report.problems.iter();
        problems.any(|problem| self.gate.denies(problem))
    }

    /// A file that cannot be read does not keep the others from being checked.
    fn check_all(&self, requirements: &Requirements, out: &mut dyn Write) -> Result<ExitCode> {
        let others = self.others.iter().map(PathBuf::as_path);
        let paths: Vec<_> = [self.model.path()].into_iter().chain(others).collect();
        let piped = paths.iter().filter(|path| is_stdin(path));
        ensure!(piped.count() < 2, "standard input holds only one model");
        let mut entries = Vec::new();
        let mut statuses = Vec::new();
        for path in paths {
            let file = ModelFile {
                path: path.into(),
                ..self.model.file()
            };
            let model = match file.load(&|_| {}) {
                Ok(model) => model,
                Err(error) => {
                    output::say(error);
                    statuses.push(2);
                    continue;
                }
            };
            let report = self.report(&model, requirements)?;
            statuses.push(u8::from(self.denies(&report)));
            let name = path.display().to_string();
            if self.model.json {
                for entry in report.entries() {
                    let model = name.clone();
                    let entry = EntryOf { model, entry };
                    entries.push(serde_json::to_value(&entry)?);
                }
            } else {
                let heading = writeln!(out, "{}:", printable(&name));
                let text = heading.and_then(|()| write_text(&report, path, out));
                output::unless_closed(text.and_then(|()| writeln!(out)))?;
            }
        }
        let passed = statuses.iter().filter(|&&status| status == 0).count();
        output::unless_closed(if self.model.json {
            output::json::list(out, entries.iter())
        } else {
            writeln!(out, "{passed} of {} models pass", statuses.len())
        })?;
        Ok(ExitCode::from(statuses.into_iter().max().unwrap_or(0)))
    }
}

fn write_text(report: &CheckReport<'_>, path: &Path, out: &mut dyn Write) -> std::io::Result<()> {
    let command = report.remedy().and_then(|options| {
        let mut words = Words(vec!["onnxtui".into(), "save".into()]);
        words.path(path);
        words.0.extend(options);
        words.0.extend(["-o", "converted.onnx"].map(String::from));
        words.quoted()
    });
    report.write_with_command(out, command.as_deref())
}
