//! The options of `save` that are edits. They are made in the order in which they are given.

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::lookup;
use crate::ir::NodeId;
use crate::rewrite::Editor;
use crate::rewrite::edit::options::{EditOption, OPTIONS, Parse};

/// Nodes go by their labels in the file, whatever the edits so far have done.
fn node(editor: &Editor, text: &str) -> Result<NodeId> {
    if let (origin, Some(ids)) = editor.origin()
        && let Ok(node) = lookup::node(origin, text)
    {
        return ids
            .node(node.id())
            .with_context(|| format!("an earlier edit has removed {text}"));
    }
    lookup::node(editor.subject(), text).map(|node| node.id())
}

struct Given {
    /// Among the words of the command line.
    position: usize,
    option: &'static EditOption,
    values: Vec<String>,
}

pub struct EditArgs(Vec<Given>);

impl EditArgs {
    /// Makes the edits, and returns the remarks on them.
    pub fn apply(&self, editor: &mut Editor) -> Result<Vec<String>> {
        let edit_at = |index: usize, editor: &Editor| {
            let Given { option, values, .. } = &self.0[index];
            anyhow::Ok(match option.parse {
                Parse::Node(parse) => parse(node(editor, &values[0])?, &values[1..]),
                Parse::Value(parse) => {
                    let value =
                        lookup::value(editor.subject().main_graph(), &values[0], Some(editor))?;
                    parse(value.graph().id(), editor.name_of(value), &values[1..])
                }
                Parse::Port(parse) => parse(&values[0])?,
                Parse::Model(parse) => parse(editor.overrides(), values)?,
            })
        };
        editor.apply_all(self.0.len(), &edit_at).map_err(|failure| {
            let option = self.0[failure.index].option.name;
            failure.cause.context(format!("--{option}"))
        })
    }
}

impl Args for EditArgs {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|option| {
            let argument = Arg::new(option.name)
                .long(option.name)
                .help(option.help)
                .help_heading("Edits, made in order")
                .action(ArgAction::Append);
            match option.values {
                // Each use of a bare option needs a value, to have a position.
                [] => argument.num_args(0).default_missing_value(""),
                names => argument.value_names(names).allow_hyphen_values(true),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for EditArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut edits = Vec::new();
        for option in OPTIONS {
            let words = matches.indices_of(option.name).into_iter().flatten();
            let occurrences = matches.get_occurrences(option.name).into_iter().flatten();
            for (position, values) in words.step_by(option.values.len().max(1)).zip(occurrences) {
                edits.push(Given {
                    position,
                    option,
                    values: values.cloned().collect(),
                });
            }
        }
        // An opset may lower the IR version, so one that is asked for comes last.
        edits.sort_by_key(|given| (given.option.name == "ir-version", given.position));
        Ok(Self(edits))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|edits| *self = edits)
    }
}
