//! One file for each subcommand: its arguments, its call, and its text and JSON.

pub mod check;
mod compare;
mod completions;
pub mod cost;
pub mod diff;
mod draw;
mod explain;
mod explore;
mod extract;
mod find;
pub mod info;
mod man;
mod nodes;
mod predict;
mod run;
mod save;
mod simplify;
mod tensor;
pub mod tree;
pub mod values;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

pub trait Run {
    /// An error gives the status 2.
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode>;
}

macro_rules! commands {
    ($($name:ident($arguments:ty),)*) => {
        #[derive(Subcommand)]
        enum Command {
            $($name($arguments),)*
        }

        impl Run for Cli {
            fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
                match &self.command {
                    $(Some(Command::$name(command)) => command.run(out),)*
                    None => self.explore.run(out),
                }
            }
        }
    };
}

// In the order of `--help`, which quotes the comment on each one's arguments.
commands! {
    Info(info::Info),
    Tree(tree::Tree),
    Draw(draw::Draw),
    Nodes(nodes::Nodes),
    Values(values::Values),
    Find(find::Find),
    Tensor(tensor::TensorCommand),
    Cost(cost::CostCommand),
    Check(check::Check),
    Run(run::RunCommand),
    Compare(compare::Compare),
    Predict(predict::Predict),
    Explain(explain::Explain),
    Diff(diff::DiffCommand),
    Extract(extract::Extract),
    Save(save::Save),
    Simplify(simplify::Simplify),
    Completions(completions::Completions),
    Man(man::Manual),
}

const EXAMPLES: &str = "\
Examples:
  onnxtui model.onnx                         explore it; ? shows the keys
  onnxtui model.onnx other.onnx              what differs between the two
  onnxtui models/                            choose among a folder's models
  onnxtui draw model.onnx -o model.svg       a picture of its data flow
  onnxtui values model.onnx --axis batch=4   every shape at that size
  onnxtui find model.onnx 'op:Conv layer3'   search
  onnxtui run model.onnx                     every value's range, and where a NaN starts
  onnxtui compare model.onnx int8.onnx       which step a conversion broke
  onnxtui predict forest.onnx rows.csv       run a tree ensemble
  onnxtui save model.onnx --axis batch=1 -o fixed.onnx";

/// A terminal explorer for ONNX models.
#[derive(Parser)]
#[command(name = "onnxtui", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Explore,
}

/// What a call with no arguments gets.
pub fn greeting() -> ExitCode {
    let command = Cli::command();
    let names =
        crate::base::text::join(command.get_subcommands().map(clap::Command::get_name), " ");
    let about = command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    let usage = "Usage: onnxtui MODEL [OTHER]\n       onnxtui COMMAND MODEL ...";
    let _ = writeln!(
        std::io::stderr(),
        "{about}\n\n{usage}\n\n{EXAMPLES}\n\nCommands:\n  {names}\n\n--help says more, also after \
         a command."
    );
    ExitCode::from(2)
}
