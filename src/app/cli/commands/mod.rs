//! One file for each subcommand: its arguments, its call, and its text and JSON.

mod check;
mod compare;
mod completions;
mod convert;
mod cost;
mod diff;
mod draw;
mod explain;
mod explore;
mod extract;
mod find;
pub mod info;
mod man;
mod nodes;
mod predict;
mod profile;
mod run;
mod save;
mod simplify;
mod tensor;
mod tree;
pub mod values;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser, Subcommand};

use crate::app::model_file::is_stdin;
use crate::base::text::suggestion;

pub trait Run {
    /// An error gives the status 2.
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode>;
}

/// The commands for one kind of work, each by its name and with an example.
struct Job {
    title: &'static str,
    commands: &'static [[&'static str; 2]],
}

macro_rules! commands {
    ($($job:literal { $($name:ident($arguments:ty) = $example:literal,)* })*) => {
        #[derive(Subcommand)]
        enum Command {
            $($(
                #[command(after_help = concat!("Example:\n  onnxtui ", $example))]
                $name($arguments),
            )*)*
        }

        const JOBS: &[Job] = &[$(Job { title: $job, commands: &[$([stringify!($name), $example],)*] },)*];

        impl Run for Cli {
            fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
                match &self.command {
                    $($(Some(Command::$name(command)) => command.run(out),)*)*
                    None => self.explore.run(out),
                }
            }
        }
    };
}

// In the order of `--help`, which quotes the comment on each one's arguments.
commands! {
    "Understand a model" {
        Info(info::Info) = "info model.onnx",
        Tree(tree::Tree) = "tree model.onnx --depth 2",
        Draw(draw::Draw) = "draw model.onnx -o model.svg",
        Nodes(nodes::Nodes) = "nodes model.onnx --json",
        Find(find::Find) = "find model.onnx 'op:Conv layer3'",
        Tensor(tensor::TensorCommand) = "tensor model.onnx head.weight",
        Cost(cost::CostCommand) = "cost model.onnx --axis batch=1",
    }
    "Find a shape error, or gate CI" {
        Values(values::Values) = "values model.onnx --axis batch=4",
        Check(check::Check) = "check model.onnx --target onnxruntime-cpu",
    }
    "Find where the numbers go wrong" {
        Run(run::RunCommand) = "run model.onnx --inputs batch.npz",
        Compare(compare::Compare) = "compare model.onnx int8.onnx",
        Diff(diff::DiffCommand) = "diff model.onnx model.safetensors",
    }
    "Find where the time goes" {
        Profile(profile::Profile) = "profile model.onnx int8.onnx",
    }
    "Slim or repair a model" {
        Simplify(simplify::Simplify) = "simplify model.onnx -o slim.onnx --verify",
        Convert(convert::Convert) = "convert model.onnx --to int8 --inputs samples/ -o int8.onnx",
        Save(save::Save) = "save model.onnx --axis batch=1 -o fixed.onnx",
        Extract(extract::Extract) = "extract model.onnx --to hidden -o part.onnx",
    }
    "Predict with a tree ensemble" {
        Predict(predict::Predict) = "predict forest.onnx rows.csv",
        Explain(explain::Explain) = "explain forest.onnx --row 6,3,4.9,1.6",
    }
    "Set up a shell" {
        Completions(completions::Completions) = "completions bash > onnxtui.bash",
        Man(man::Manual) = "man > onnxtui.1",
    }
}

const EXPLORING: &str = "\
Explore:
  onnxtui model.onnx              Open it; ? shows the keys
  onnxtui model.onnx other.onnx   Open it beside another
  onnxtui models/                 Choose among a folder's models";

/// The commands by job, each with what it does and an example.
fn overview() -> String {
    let all = Command::augment_subcommands(clap::Command::new(""));
    let mut text = String::from(EXPLORING);
    for Job { title, commands } in JOBS {
        text += &format!("\n\n{title}:");
        for [name, example] in *commands {
            let name = name.to_lowercase();
            let about = all
                .find_subcommand(&name)
                .and_then(clap::Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            text += &format!("\n  {name:12} {about}\n{:17}onnxtui {example}", "");
        }
    }
    text
}

fn help_template() -> String {
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}\n\nArguments of the \
         explorer:\n{{positionals}}\n\nIts options:\n{{options}}",
        overview()
    )
}

/// A terminal explorer for ONNX models.
#[derive(Parser)]
#[command(name = "onnxtui", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, help_template = help_template())]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Explore,
}

/// Fails if the word in the model's place is no file, and was likely meant as a command.
fn require_no_command(word: &Path) -> Result<()> {
    if is_stdin(word) || word.symlink_metadata().is_ok() {
        return Ok(());
    }
    let typed = word.to_string_lossy();
    let command = Cli::command();
    let close = suggestion(
        &typed,
        command.get_subcommands().map(clap::Command::get_name),
    );
    if !close.is_empty() {
        bail!("there is no command or file \"{typed}\"{close}");
    }
    if !typed.contains(['.', '/', '\\']) {
        bail!("there is no command or file \"{typed}\"; --help lists the commands");
    }
    Ok(())
}

/// Ends the program if the arguments ask for help or do not fit, unless an unknown command is why.
pub fn parse() -> Result<Cli> {
    Cli::try_parse().or_else(|error| {
        let first = std::env::args_os().nth(1).unwrap_or_default();
        let is_known = first.as_encoded_bytes().starts_with(b"-")
            || first == "help"
            || Cli::command().find_subcommand(&first).is_some();
        if !is_known {
            require_no_command(first.as_ref())?;
        }
        error.exit()
    })
}

/// What a call with no arguments gets.
pub fn greeting() -> ExitCode {
    let about = Cli::command()
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    let usage = "Usage: onnxtui MODEL [OTHER]\n       onnxtui COMMAND MODEL ...";
    let names = |job: &Job| {
        crate::base::text::join(
            job.commands.iter().map(|[name, _]| name.to_lowercase()),
            " ",
        )
    };
    let jobs: String = JOBS
        .iter()
        .map(|job| format!("  {:34}{}\n", job.title, names(job)))
        .collect();
    let _ = writeln!(
        std::io::stderr(),
        "{about}\n\n{usage}\n\n{EXPLORING}\n\nCommands:\n{jobs}\n--help says more, also after a \
         command."
    );
    ExitCode::from(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_the_commands_as_the_help_does() {
        let program = Cli::command();
        let rows = program.get_subcommands().map(|command| {
            let arguments = command.get_positionals().map(|argument| {
                let name = argument.get_value_names().unwrap()[0].to_string();
                if argument.is_required_set() {
                    format!(" {name}")
                } else if matches!(argument.get_action(), clap::ArgAction::Append) {
                    format!(" [{name}]...")
                } else {
                    format!(" [{name}]")
                }
            });
            [
                format!("`{}{}`", command.get_name(), String::from_iter(arguments)),
                command.get_about().unwrap().to_string(),
            ]
        });
        crate::tests::manual::assert_table("docs/commands.md", ["Command", "Does"], rows);
    }
}
