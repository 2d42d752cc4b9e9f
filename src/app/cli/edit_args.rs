//! The options of `save` that are edits. They are made in the order in which they are given.

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::lookup;
use crate::ir::{GraphId, Model, NodeId};
use crate::rewrite::{Edit, Editor};

struct EditOption {
    name: &'static str,
    values: &'static [&'static str],
    help: &'static str,
    edit: fn(&Names<'_>, &[String]) -> Result<Edit>,
}

const OPTIONS: &[EditOption] = &[
    EditOption {
        name: "set-op",
        values: &["NODE", "OP"],
        help: "Make a node another operator, such as Gelu or com.microsoft.Gelu",
        edit: |names, given| Ok(Edit::op_type(names.node(&given[0])?, &given[1])),
    },
    EditOption {
        name: "set-input",
        values: &["NODE", "PORT", "VALUE"],
        help: "Make a node read VALUE at PORT, a position or a name; \"\" skips it",
        edit: |names, given| Ok(Edit::input(names.node(&given[0])?, &given[1], &given[2])),
    },
    EditOption {
        name: "rename",
        values: &["VALUE", "NAME"],
        help: "Rename a value everywhere",
        edit: |names, given| {
            let (graph, name) = names.value(&given[0])?;
            Ok(Edit::rename(graph, name, &given[1]))
        },
    },
    EditOption {
        name: "set-attr",
        values: &["NODE", "NAME", "TEXT"],
        help: "Set or add an attribute, as in 1, 0.5, linear or [0,2,1]",
        edit: |names, given| {
            Ok(Edit::attribute(
                names.node(&given[0])?,
                &given[1],
                &given[2],
            ))
        },
    },
    EditOption {
        name: "remove-attr",
        values: &["NODE", "NAME"],
        help: "Remove an attribute",
        edit: |names, given| Ok(Edit::remove_attribute(names.node(&given[0])?, &given[1])),
    },
    EditOption {
        name: "set-const",
        values: &["VALUE", "TEXT"],
        help: "Replace the elements of an initializer or a Constant, as in [0,0,12,32]",
        edit: |names, given| {
            let (graph, name) = names.value(&given[0])?;
            Ok(Edit::constant(graph, name, &given[1]))
        },
    },
];

/// Nodes go by their labels in the file, and values by their names after the edits so far.
struct Names<'a> {
    model: &'a Model,
    editor: &'a Editor,
}

impl Names<'_> {
    fn node(&self, text: &str) -> Result<NodeId> {
        lookup::node(self.model, text).map(|node| node.id())
    }

    /// The value's graph, and its name there.
    fn value(&self, text: &str) -> Result<(GraphId, &str)> {
        let value = lookup::value(self.model.main_graph(), text, Some(self.editor))?;
        Ok((value.graph().id(), self.editor.name_of(value)))
    }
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
    pub fn apply(&self, model: &Model, editor: &mut Editor) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for Given { option, values, .. } in &self.0 {
            let edit = (option.edit)(&Names { model, editor }, values);
            let applied = edit.and_then(|edit| Ok(editor.apply(edit)?));
            notes.extend(applied.with_context(|| format!("--{}", option.name))?);
        }
        Ok(notes)
    }
}

impl Args for EditArgs {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|option| {
            Arg::new(option.name)
                .long(option.name)
                .value_names(option.values)
                .help(option.help)
                .help_heading("Edits, made in order")
                .action(ArgAction::Append)
                .allow_hyphen_values(true)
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
            for (position, values) in words.step_by(option.values.len()).zip(occurrences) {
                edits.push(Given {
                    position,
                    option,
                    values: values.cloned().collect(),
                });
            }
        }
        edits.sort_by_key(|given| given.position);
        Ok(Self(edits))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|edits| *self = edits)
    }
}
