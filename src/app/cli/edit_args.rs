//! The options of `save` that are edits. They are made in the order in which they are given.

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::lookup;
use crate::ir::{DType, GraphId, NodeId};
use crate::rewrite::edit::literal;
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
    EditOption {
        name: "remove",
        values: &["NODE"],
        help: "Remove a node; its readers read its first input instead",
        edit: |names, given| Ok(Edit::remove(names.node(&given[0])?)),
    },
    EditOption {
        name: "add-output",
        values: &["VALUE"],
        help: "Return this value too",
        edit: |_, given| Ok(Edit::add_output(&given[0])),
    },
    EditOption {
        name: "remove-output",
        values: &["NAME"],
        help: "Stop returning an output",
        edit: |_, given| Ok(Edit::remove_output(&given[0])),
    },
    EditOption {
        name: "input-type",
        values: &["NAME=TYPE"],
        help: "Take an input in another element type, as in input_ids=int32",
        edit: |_, given| typed(&given[0]).map(|(name, dtype)| Edit::input_type(name, dtype)),
    },
    EditOption {
        name: "output-type",
        values: &["NAME=TYPE"],
        help: "Return an output in another element type",
        edit: |_, given| typed(&given[0]).map(|(name, dtype)| Edit::output_type(name, dtype)),
    },
    EditOption {
        name: "bind",
        values: &["INPUT=LITERAL"],
        help: "Turn an input into a constant, as in use_cache=true or scale=[0.5,2]",
        edit: |_, given| {
            let (name, text) = given[0]
                .split_once('=')
                .context("expected an input, then = and a literal")?;
            Ok(Edit::bind(name, text))
        },
    },
    EditOption {
        name: "prune",
        values: &[],
        help: "Drop the nodes and weights that no output needs",
        edit: |_, _| Ok(Edit::prune()),
    },
    EditOption {
        name: "simplify",
        values: &[],
        help: "Do what the command simplify does",
        edit: |names, _| Ok(Edit::simplify(names.editor.overrides().clone())),
    },
];

fn typed(text: &str) -> Result<(&str, DType)> {
    let (name, dtype) = text
        .rsplit_once('=')
        .context("expected a name, then = and an element type")?;
    Ok((name, literal::dtype(dtype).map_err(|error| error.at(name))?))
}

/// Nodes go by their labels in the file, and values by their names after the edits so far.
struct Names<'a> {
    editor: &'a Editor,
}

impl Names<'_> {
    fn node(&self, text: &str) -> Result<NodeId> {
        let (origin, Some(ids)) = self.editor.origin() else {
            return lookup::node(self.editor.subject(), text).map(|node| node.id());
        };
        match lookup::node(origin, text) {
            Ok(node) => ids
                .node(node.id())
                .with_context(|| format!("an earlier edit has removed {text}")),
            Err(_) => lookup::node(self.editor.subject(), text).map(|node| node.id()),
        }
    }

    /// The value's graph, and its name there.
    fn value(&self, text: &str) -> Result<(GraphId, &str)> {
        let value = lookup::value(self.editor.subject().main_graph(), text, Some(self.editor))?;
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
    pub fn apply(&self, editor: &mut Editor) -> Result<Vec<String>> {
        let edit_at = |index: usize, editor: &Editor| {
            let Given { option, values, .. } = &self.0[index];
            (option.edit)(&Names { editor }, values)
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
        edits.sort_by_key(|given| given.position);
        Ok(Self(edits))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|edits| *self = edits)
    }
}
